/* What rounding can do to each element. One bound for a whole array would hide any bug in its small or calm
 * elements, so each element has its own: a margin on the largest error that correct runs have shown there. */
#pragma once

#include "stats/gap.h"

#include <glib.h>

struct study;
struct trial;

/* Of one array. */
struct envelope {
    double scale; /* the largest magnitude of the truth */
    double cpu_error;
    uint64_t cpu_mismatched;
    bool is_zero;   /* exactly, the whole array is zero: what the sides hold is only their rounding */
    double *spread; /* by element, the largest finite error seen; NULL until it is asked for */
};

/* Starts every envelope anew, from the CPU side's errors against the present truth. */
void begin_envelopes(struct study *study);
/* Takes in the errors of a run that is known to be correct. */
void widen_envelopes(struct study *study, const struct trial *trial);
void widen_envelope(struct study *study, unsigned array, const struct array_values *side);

/* |side - truth| for each element, or infinity where only one is finite. Free it with g_free. */
double *errors_against_truth(const struct study *study, unsigned array, const struct array_values *side);
/* The largest error that rounding is so far known to explain in an element. */
double allowed_error(struct study *study, unsigned array, size_t element);
/* The largest of those in an array. */
double largest_allowed_error(const struct study *study, unsigned array);

/* Each of these makes one more run, with its own seed, and widens the envelopes by it. They return false if
 * the run did not get to its end. */
bool widen_by_random_rounding(struct study *study);
bool widen_by_reordering(struct study *study);
/* Sees to it that enough runs with random rounding were made for allowed_error to be a fair estimate. */
void measure_rounding(struct study *study);
/* Whether a trial is clearly further from the truth, in any element, than rounding takes it. */
bool study_exceeds_rounding(struct study *study, const struct trial *trial);

/* The runs that have gone into the envelopes. */
struct rounding_runs {
    unsigned random, reordered;
    unsigned failed; /* of the random ones */
};
