/* The cause `block-size`: the kernel is wrong at the chosen size, as a tree that halves 96 threads is. */
#pragma once

#include "analysis/analysis.h"

/* A run of the reference at another block size. */
struct exact_at_size {
    unsigned tpb;
    struct side_result *result;
};

/* Whether one run leaves an element of the array unwritten that the other writes. */
bool writes_other_elements(const struct analysis *analysis, unsigned array, const struct side_result *a,
                           const struct side_result *b);
/* Whether two runs of the reference differ in an array by more than their own precision explains. */
bool exact_results_differ(const struct analysis *analysis, unsigned array, const struct side_result *a,
                          const struct side_result *b);

/* `moved` lists the struct exact_at_size of all the sizes at which some exact result is another. Adds the
 * cause if they outvote the chosen size. */
void judge_block_size(struct analysis *analysis, const GArray *moved);
