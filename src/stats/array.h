/* Statistics of whole arrays in memory. Elements near zero are counted apart. */
#pragma once

#include "base/element.h"
#include "stats/stats.h"
#include "stats/tolerance.h"

struct number_format element_format(enum element_type type);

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

/* Takes the errors of `count` elements from `first` on: |A - B|, or infinity for a non-finite mismatch. */
typedef void error_taker(void *context, uint64_t first, const double *errors, size_t count);

/* Hands over each stretch that holds an error, from several threads at once. */
void errors_of_arrays(const struct array_pair *pair, error_taker *take, void *context);
