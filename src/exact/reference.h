/* What the parts of the reference side share. reference.c chooses and runs it; settling.c repeats it at
 * higher precisions; absorption.c and precision_loops.c look for the errors that no such repeat would show.
 * They leave what they learn in the record's reference_facts. */
#pragma once

#include "exact/exact.h"

/* In floating-point operations at 256 bits: what goes unnoticed, and what a doubtful result is worth. */
#define SMALL_WORK 2e7
#define SETTLING_BUDGET 6e8

/* reference.c */
/* Whether a run of the whole case at this precision fits the budget. */
bool is_affordable(const struct analysis *analysis, unsigned precision, double budget);
struct side_spec mpfr_spec(unsigned precision);
struct side_result *run_mpfr(struct analysis *analysis, unsigned precision, GError **error);
/* Takes the run over, as the analysis's reference. */
void adopt_reference(struct analysis *analysis, struct side_result *reference, enum reference_kind kind,
                     unsigned precision);
/* The precision of MPFR that checks this one. */
unsigned next_precision(const struct analysis *analysis, unsigned precision);

/* settling.c */
/* Whether two references agree far below the last place of each array's largest value, or else far below the
 * CPU's error, which is all that can be asked of an array that holds only their own rounding. */
bool references_agree(const struct analysis *analysis, const struct side_result *a,
                      const struct side_result *b);
/* Raises the precision until the results hold still. `zero_budget` is the work that may go into telling
 * whether an array is truly zero. */
bool check_reference(struct analysis *analysis, double zero_budget, GError **error);
enum settling settling_of(const struct reference_facts *facts);

/* precision_loops.c */
/* Whether some result is a measure of the precision, by the reference and its repeat at a higher one. */
bool measures_precision(struct analysis *analysis, const struct side_result *repeat);

/* absorption.c */
/* What becomes of the terms that a reference of this precision would absorb. */
struct absorbed_terms find_absorbed_terms(struct analysis *analysis, unsigned precision);
