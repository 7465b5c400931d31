/* What rounding can do to each element. One bound for a whole array would hide any bug in its small or calm
 * elements, so each element has its own: a margin on the largest error that correct runs have shown there. */
#pragma once

#include "analysis/analysis.h"

/* Starts every envelope anew, from the CPU side's errors against the present truth. */
void begin_envelopes(struct analysis *analysis);
/* Takes in the errors of a run that is known to be correct. */
void widen_envelopes(struct analysis *analysis, const struct side_result *result);
void widen_envelope(struct analysis *analysis, unsigned array, const struct array_values *side);

/* |side - truth| for each element, or infinity where only one is finite. Free it with g_free. */
double *errors_against_truth(const struct analysis *analysis, unsigned array,
                             const struct array_values *side);

/* One array's envelope, for a loop over its elements. It lasts until the envelopes begin anew. */
struct allowance {
    enum element_type type;
    const void *truth;
    const double *spread;
};

struct allowance allowance_of(struct analysis *analysis, unsigned array);

/* Random rounding already makes errors five times too large, so the margin on top of it is small. The floor
 * is for what no run of this kernel shows, such as a quotient that another program forms by a reciprocal. */
static inline double error_allowed_by(double spread, enum element_type type, double magnitude)
{
    enum { MARGIN = 2, FLOOR_ULPS = 4 };
    return MAX(MARGIN * spread, FLOOR_ULPS * spacing_at(type, magnitude));
}

static inline double allowance_at(struct allowance allowance, size_t element)
{
    return error_allowed_by(allowance.spread[element], allowance.type,
                            fabs(element_value(allowance.type, allowance.truth, element)));
}

/* The largest error that rounding is so far known to explain in an element. */
double allowed_error(struct analysis *analysis, unsigned array, size_t element);
/* The largest of those in an array. */
double largest_allowed_error(const struct analysis *analysis, unsigned array);

/* Each of these makes one more run, with its own seed, and widens the envelopes by it. They return false if
 * the run did not get to its end. */
bool widen_by_random_rounding(struct analysis *analysis);
bool widen_by_reordering(struct analysis *analysis);
/* Sees to it that enough runs with random rounding were made for allowed_error to be a fair estimate. */
void measure_rounding(struct analysis *analysis);
/* Whether a run is clearly further from the truth, in any element, than rounding takes it. */
bool exceeds_rounding(struct analysis *analysis, const struct side_result *result);
