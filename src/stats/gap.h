/* How far one side's array is from another's, in brief or element by element. */
#pragma once

#include "stats/array.h"
#include "stats/elements.h"

/* What one side has for an array. */
struct array_values {
    void *values;     /* NULL for an array that is not compared */
    double *residual; /* of a reference: (exact - value) / ulp(exact); else NULL */
    uint8_t *written; /* 0 for an element that nothing wrote; NULL: all are written */
};

struct gap {
    double largest; /* among finite pairs */
    double scale;   /* the largest magnitude in B, likewise */

    uint64_t mismatched; /* a NaN or an infinity on one side only */
    uint64_t differing;  /* in their bits, but that all NaNs are alike */
};

/* In all of these, an element that either side left unwritten does not count. */
struct gap gap_of(enum element_type type, size_t count, const struct array_values *a,
                  const struct array_values *b);
/* |A - B| for each element, or infinity for a mismatch. Free it with g_free. */
double *element_errors(enum element_type type, size_t count, const struct array_values *a,
                       const struct array_values *b);

/* Takes those errors for `count` elements from `first` on. */
typedef void error_taker(void *context, uint64_t first, const double *errors, size_t count);
/* Hands over each stretch that holds an error, from several threads at once. One thread takes all those of a
 * piece (base/parallel.h), in order. */
void for_each_error(enum element_type type, size_t count, const struct array_values *a,
                    const struct array_values *b, error_taker *take, void *context);
void errors_of_arrays(const struct array_pair *pair, error_taker *take, void *context);

/* `largest` over `scale`; infinite after a mismatch. */
double gap_ratio(struct gap gap);
