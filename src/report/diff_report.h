/* The result of `diff` for the terminal, as JSON and as JUnit, and the plots of `hist A B`. */
#pragma once

#include "diff/result.h"
#include "report/junit.h"

/* With `verbose`, nothing is left out, and equal arrays are listed too. */
void diff_report_print(const struct diff_inputs *inputs, const struct diff_result *result, bool verbose);
void diff_report_json(const struct diff_inputs *inputs, const struct diff_result *result);
void diff_report_junit(const struct diff_inputs *inputs, const struct diff_result *result,
                       struct junit *junit);

/* For diff_options. The result then holds a map for each array, which diff_plots_print uses up. */
extern const struct error_sink diff_map_sink;
void diff_plots_print(const struct diff_inputs *inputs, const struct diff_result *result, guint most_arrays);

/* The verdict in one sentence, and its name for scripts. */
const char *diff_headline(const struct diff_result *result);
const char *diff_verdict_name(const struct diff_result *result);
/* Whether timings or banners differ beside the results of a log. */
bool diff_has_asides(const struct diff_result *result);
const char *diff_hint_text(const struct hint *hint);
/* The paths and the verdict. */
void diff_print_heading(const struct diff_inputs *inputs, const struct diff_result *result);
/* The findings, and a table of the arrays with their worst elements. */
void diff_print_findings(const struct diff_result *result, bool verbose);
void diff_print_arrays(const struct diff_result *result, bool verbose);
