/* The cause `block-size`: the kernel is wrong at the chosen size, as a tree that halves 96 threads is. */
#pragma once

#include "run/study.h"

/* A run of the reference at another block size. */
struct exact_at_size {
    unsigned tpb;
    struct trial *trial;
};

/* Whether one run leaves an element of the array unwritten that the other writes. */
bool writes_other_elements(const struct study *study, unsigned array, const struct trial *a,
                           const struct trial *b);
/* Whether two runs of the reference differ in an array by more than their own precision explains. */
bool exact_results_differ(const struct study *study, unsigned array, const struct trial *a,
                          const struct trial *b);

/* `moved` lists the struct exact_at_size of all the sizes at which some exact result is another. Adds the
 * cause if they outvote the chosen size. */
void judge_block_size(struct study *study, const GArray *moved);
