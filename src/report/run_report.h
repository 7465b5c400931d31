/* What `run`, `explain` and `report` print. */
#pragma once

#include "report/json.h"
#include "report/junit.h"
#include "report/outcome.h"

void run_report_print(const struct outcome *outcome);
/* The lines that say what ran, where, and against what. */
void run_report_print_heading(const struct record *record);
/* The outcome in a word or three: "rounding only". */
const char *run_report_result(const struct outcome *outcome);
/* "lbm: rounding only", for the last line after several cases. */
const char *run_report_summary(const struct outcome *outcome);
/* One entry of "cases". The growth over time can be long, so it is left out unless asked for. */
json_object *run_report_json(const struct outcome *outcome, bool growth);
/* A test for the verdict, and one for each array. */
void run_report_junit(const struct outcome *outcome, struct junit *junit);
