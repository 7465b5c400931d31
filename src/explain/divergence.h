/* Where the CPU and the reference decide differently, and which subtractions cancel. One pass over each side
 * shows both. */
#pragma once

#include "analysis/analysis.h"

/* A line with a comparison, or a rounding to an integer, that comes out differently. */
struct divergence {
    struct location location;
    uint64_t launch; /* the first in which it does */
};

struct side_comparison {
    GArray *divergences; /* struct divergence, the earliest first */
    GArray
        *cancellations; /* struct weighted_line, by the decimal digits that a sum's terms share on average */
};

/* `thread_limit` is that of struct side_spec. Clear the comparison whatever the outcome. */
bool compare_sides(struct analysis *analysis, uint64_t thread_limit, struct side_comparison *comparison,
                   GError **error);
void side_comparison_clear(struct side_comparison *comparison);
