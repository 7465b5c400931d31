/* `fpcompare run`: a case on the device, on the CPU and in high precision, with a verdict. */
#pragma once

#include "analysis/analysis.h"
#include "result/record.h"

/* The builds that an analysis needs, as struct variant, in the order in which it needs them. */
GArray *analysis_variants(const struct settings *settings);
/* Starts them. */
void prepare_analysis(struct runner *runner);
/* Takes the runner over. `explains` cuts a long run short after a defect. */
struct analysis *run_analysis(struct runner *runner, bool explains, GError **error);
/* Frees the analysis and its runner, and returns its record with the sides' arrays moved in. */
struct record *finish_analysis(struct analysis *analysis);
/* The same, but for a failure; returns NULL. */
struct record *abandon_analysis(struct analysis *analysis);

/* The whole of `run`. It takes the runner over. */
struct record *run_subject(struct runner *runner, GError **error);
