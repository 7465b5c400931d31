/* Adds a stream of pairs to statistics. `first` is the index of the first pair of a call. */
#pragma once

#include "stats/stats.h"
#include "stats/tolerance.h"

#include <stddef.h>

enum { BLOCK_SIZE = 512 };

/* The errors of a few consecutive pairs. A pair that is not finite has zeros here. */
struct block {
    _Alignas(64) double ulp[BLOCK_SIZE]; /* of A - B, with its sign */
    double gap[BLOCK_SIZE];              /* |A - B| */
    double base[BLOCK_SIZE];             /* |B| */
    double rel[BLOCK_SIZE];              /* gap / base */
    size_t count, differing, mismatched;
    uint64_t first;
    const void *a, *b;
    struct number (*number_at)(const void *values, size_t index);
};

struct measure {
    struct number_format format;
    struct tolerance tolerance;
    double scale; /* the largest magnitude of B, to count elements near zero apart; 0 when not known */
    const uint8_t *beyond; /* by pair, 1 where rounding does not explain the error; may be NULL */
    /* Optional. Sees each block that holds an error, before those near zero are taken out. */
    void (*observe)(void *observer, const struct measure *measure, const struct block *block);
    void *observer;
};

/* Whether every value of the format is a double, so that measure_floats can take it. */
bool format_fits_double(struct number_format format);
/* Rounds in place to a format that fits a double. */
void round_floats(double *values, size_t count, struct number_format format);

/* The values belong to the format. */
void measure_floats(struct stats *stats, const struct measure *measure, const double *a, const double *b,
                    size_t count, uint64_t first);
/* B is `rounded` + `residual` ULPs. */
void measure_against_reference(struct stats *stats, const struct measure *measure, const double *a,
                               const double *rounded, const double *residual, size_t count, uint64_t first);
void measure_integers(struct stats *stats, const struct measure *measure, const int64_t *a, const int64_t *b,
                      bool is_unsigned, size_t count, uint64_t first);
/* Slow, and good for any format. Floats are rounded to it. Unlike integers differ by at least one ULP, also
 * when `exact_integers` are measured in a floating-point format that cannot tell them apart. */
void measure_numbers(struct stats *stats, const struct measure *measure, const struct number *a,
                     const struct number *b, bool exact_integers, size_t count, uint64_t first);

bool block_mismatches(const struct block *block, const struct measure *measure, size_t index);
/* |A - B| for each pair; infinite for a mismatch. */
void block_errors(const struct block *block, const struct measure *measure, double *errors);
/* Mismatches, or is beyond the tolerance. */
bool block_fails(const struct block *block, const struct measure *measure, size_t index);
