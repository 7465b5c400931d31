/* Statistics of whole arrays in memory. Elements near zero are counted apart. */
#pragma once

#include "base/element.h"
#include "stats/stats.h"
#include "stats/tolerance.h"

struct array_pair {
    enum element_type type;
    size_t count;
    const void *a, *b;
    const double *residual; /* makes B a reference: (exact - b) / ulp(exact). NULL: B is as stored */
    const uint8_t *written; /* 0 for an element to leave out. NULL: none is */
};

struct stats stats_of_arrays(const struct array_pair *pair, struct tolerance tolerance);
/* The same where each element's rounding error is known. `beyond` is 1 for an element whose error is larger,
 * so that it is not near zero however small it is. It may be NULL. */
struct stats stats_of_judged_arrays(const struct array_pair *pair, struct tolerance tolerance,
                                    const uint8_t *beyond);
