/* Which launches and blocks the CPU looks at. The choice is seeded, so a command takes the same sample each
 * time. */
#pragma once

#include "budget/cost.h"

/* A table from the number of each chosen event to how many of its blocks the time allows. Every kernel has
 * its first launch in it, and its last if there is time for two. `precision` is as for excerpt_seconds. With
 * MPFR, a kernel is left out if even one block would take far too long. */
GHashTable *select_launches(const struct trace *trace, const struct kernel_cost *costs, unsigned precision,
                            double seconds);

/* The numbers of about `count` blocks, rising: the first and the last few, where a kernel meets the ends of
 * its arrays, and a patch of neighbours in between. Blocks that wait for each other can only be the first
 * ones. */
GArray *select_blocks(const struct launch *launch, const struct machine_kernel *decoded, uint64_t count,
                      uint64_t seed);
/* The same, but one stretch of them. */
GArray *select_stretch(const struct launch *launch, const struct machine_kernel *decoded, uint64_t count,
                       uint64_t seed);
/* The same, but in a few stretches all over the grid, for blocks that never meet. */
GArray *select_spread(const struct launch *launch, uint64_t count);
