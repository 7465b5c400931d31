#include "stats/measure.h"

#include "base/floats.h"
#include "stats/bits.h"
#include "stats/tally.h"

#include <float.h>
#include <math.h>

/* So that sums of errors in ULPs stay finite. */
#define ULP_CEILING 1e300

static struct number double_at(const void *values, size_t index)
{
    return number_from_double(((const double *)values)[index]);
}

static struct number signed_at(const void *values, size_t index)
{
    return number_from_signed(((const int64_t *)values)[index]);
}

static struct number unsigned_at(const void *values, size_t index)
{
    return number_from_unsigned(((const uint64_t *)values)[index]);
}

static struct number number_at(const void *values, size_t index)
{
    return ((const struct number *)values)[index];
}

static void start_block(struct block *block, const void *a, const void *b, size_t left, uint64_t first)
{
    block->a = a;
    block->b = b;
    block->count = MIN(left, BLOCK_SIZE);
    block->first = first;
    block->differing = block->mismatched = 0;
}

bool format_fits_double(struct number_format format)
{
    /* Room for the sums of round_floats and the factor of fill_from_finite. */
    return format_equal(format, FORMAT_F64) ||
           (format.precision > 1 && format.precision < 52 && format.emin > -900 && format.emin <= 0 &&
            format.emax >= 0 && format.emax < 900);
}

VECTORISED static void round_to_narrower(double *values, size_t count, struct number_format format)
{
    const int64_t lowest = bits_of(power_of_two(format.emin)), limit = bits_of(power_of_two(format.emax + 1));
    const double widen = power_of_two(53 - format.precision);
    for (size_t i = 0; i < count; i++) {
        /* Adding a number whose last place is the format's pushes the other bits out. */
        int64_t binade = bits_of(values[i]) & EXPONENT_BITS;
        double pusher = double_of(CLAMP(binade, lowest, limit)) * widen;
        int64_t rounded = bits_of(fabs(values[i]) + pusher - pusher);
        rounded = rounded >= limit && rounded < EXPONENT_BITS ? EXPONENT_BITS : rounded;
        values[i] = copysign(double_of(rounded), values[i]);
    }
}

void round_floats(double *values, size_t count, struct number_format format)
{
    if (!format_equal(format, FORMAT_F64))
        round_to_narrower(values, count, format);
}

VECTORISED static void fill_magnitudes(struct block *restrict block, const double *restrict values)
{
    for (size_t i = 0, count = block->count; i < count; i++)
        block->base[i] = finite_magnitude(values[i]);
}

/* Returns false if a difference is not finite. */
VECTORISED static bool fill_from_finite(struct block *restrict block, const double *restrict a,
                                        const double *restrict b, struct number_format format)
{
    /* The factor makes the format's subnormals a double's. Its bits then count the steps from zero. */
    const double factor = power_of_two(-1022 - format.emin);
    const int shift = 53 - format.precision;
    const size_t count = block->count;
    int64_t differing = 0, widest = 0;
    for (size_t i = 0; i < count; i++) {
        double difference = a[i] - b[i];
        int64_t from = bits_of(fabs(a[i]) * factor), to = bits_of(fabs(b[i]) * factor);
        uint64_t steps =
            (bits_of(a[i]) ^ bits_of(b[i])) < 0 ? (uint64_t)from + (uint64_t)to : (uint64_t)llabs(from - to);
        block->ulp[i] = copysign(unsigned_to_double(steps >> shift), difference);
        block->gap[i] = fabs(difference);
        block->base[i] = fabs(b[i]);
        block->rel[i] = masked(fabs(difference) / fabs(b[i]), mask_if(steps != 0));
        differing += steps != 0;
        widest = MAX(widest, bits_of(fabs(difference)));
    }
    block->differing = (size_t)differing;
    return widest < EXPONENT_BITS;
}

/* Copies the pairs that are finite, with zeros for the others. Returns how many of those mismatch. */
VECTORISED static size_t keep_finite(double *restrict x, double *restrict y, const double *restrict a,
                                     const double *restrict b, size_t count)
{
    int64_t mismatched = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t in_a = bits_of(fabs(a[i])), in_b = bits_of(fabs(b[i]));
        int64_t finite = mask_if(MAX(in_a, in_b) < EXPONENT_BITS);
        x[i] = masked(a[i], finite);
        y[i] = masked(b[i], finite);
        mismatched -= ~(finite | mask_if_alike(a[i], b[i]));
    }
    return (size_t)mismatched;
}

static void fill_from_floats(struct block *block, struct number_format format)
{
    if (fill_from_finite(block, block->a, block->b, format))
        return;
    _Alignas(64) double x[BLOCK_SIZE] = {0}, y[BLOCK_SIZE] = {0};
    block->mismatched = keep_finite(x, y, block->a, block->b, block->count);
    bool overflow = !fill_from_finite(block, x, y, format);
    block->differing += block->mismatched;
    for (size_t i = 0; overflow && i < block->count; i++)
        if (isinf(block->gap[i]))
            block->rel[i] = fabs((x[i] / 2 - y[i] / 2) / (y[i] / 2));
}

void measure_floats(struct stats *stats, const struct measure *measure, const double *a, const double *b,
                    size_t count, uint64_t first)
{
    struct block block;
    block.number_at = double_at;
    for (size_t at = 0; at < count; at += BLOCK_SIZE) {
        start_block(&block, a + at, b + at, count - at, first + at);
        if (memcmp(block.a, block.b, block.count * sizeof *a) == 0) {
            fill_magnitudes(&block, b + at);
            tally_equal_block(stats, measure, &block);
            continue;
        }
        fill_from_floats(&block, measure->format);
        tally_block(stats, measure, &block);
    }
}

/* Turns a block's errors against the rounded reference into those against the exact one. */
VECTORISED static void add_residuals(struct block *restrict block, const double *restrict a,
                                     const double *restrict rounded, const double *restrict residual,
                                     struct number_format format)
{
    for (size_t i = 0, count = block->count; i < count; i++) {
        double x = a[i], r = rounded[i], dropped = residual[i], unit = unit_of_exact(r, dropped, format);
        double shrink = is_finite(x - r) ? 1 : 0.5;
        double ulp = (x * shrink - r * shrink) / (unit * shrink) - dropped;
        /* Correct rounding to zero loses all of a value, yet nothing could be nearer. */
        double rel = masked(fabs(ulp / (r / unit + dropped)), mask_if(x != 0) | mask_if(r != 0));
        int64_t finite = mask_if(is_finite(x)) & mask_if(is_finite(r)) & mask_if(is_finite(dropped));
        double bounded = copysign(double_of(MIN(bits_of(fabs(ulp)), bits_of(ULP_CEILING))), ulp);
        block->ulp[i] = either(finite, bounded, block->ulp[i]);
        block->gap[i] = either(finite, fabs(x - r - dropped * unit), block->gap[i]);
        block->rel[i] = either(finite, rel, block->rel[i]);
    }
}

void measure_against_reference(struct stats *stats, const struct measure *measure, const double *a,
                               const double *rounded, const double *residual, size_t count, uint64_t first)
{
    struct block block;
    block.number_at = double_at;
    stats->fractional = true;
    for (size_t at = 0; at < count; at += BLOCK_SIZE) {
        start_block(&block, a + at, rounded + at, count - at, first + at);
        fill_from_floats(&block, measure->format);
        add_residuals(&block, a + at, rounded + at, residual + at, measure->format);
        tally_block(stats, measure, &block);
    }
}

VECTORISED static void fill_integer_magnitudes(struct block *restrict block, const int64_t *restrict values,
                                               uint64_t flip)
{
    for (size_t i = 0, count = block->count; i < count; i++)
        block->base[i] = integer_magnitude(values[i], flip);
}

VECTORISED static void fill_from_integers(struct block *restrict block, const int64_t *restrict a,
                                          const int64_t *restrict b, uint64_t flip)
{
    size_t differing = 0;
    for (size_t i = 0, count = block->count; i < count; i++) {
        uint64_t x = (uint64_t)a[i] ^ flip, y = (uint64_t)b[i] ^ flip;
        double gap = unsigned_distance(x, y);
        block->ulp[i] = double_of(bits_of(gap) | (mask_if(x < y) & INT64_MIN));
        block->gap[i] = gap;
        block->rel[i] = masked(gap / block->base[i], mask_if(x != y));
        differing += x != y;
    }
    block->differing = differing;
}

void measure_integers(struct stats *stats, const struct measure *measure, const int64_t *a, const int64_t *b,
                      bool is_unsigned, size_t count, uint64_t first)
{
    const uint64_t flip = flip_for(is_unsigned);
    struct block block;
    block.number_at = is_unsigned ? unsigned_at : signed_at;
    for (size_t at = 0; at < count; at += BLOCK_SIZE) {
        start_block(&block, a + at, b + at, count - at, first + at);
        fill_integer_magnitudes(&block, b + at, flip);
        if (memcmp(block.a, block.b, block.count * sizeof *a) == 0) {
            tally_equal_block(stats, measure, &block);
        } else {
            fill_from_integers(&block, a + at, b + at, flip);
            tally_block(stats, measure, &block);
        }
    }
}

static void fill_from_numbers(struct block *block, size_t i, struct number_format format, bool exact_integers)
{
    struct number a = number_at(block->a, i), b = number_at(block->b, i);
    struct number x = number_round(a, format), y = number_round(b, format);
    block->ulp[i] = block->gap[i] = block->base[i] = block->rel[i] = 0;
    if (x.kind != NUMBER_FINITE || y.kind != NUMBER_FINITE) {
        bool mismatch = x.kind != y.kind || (x.kind == NUMBER_INFINITE && x.negative != y.negative);
        block->mismatched += mismatch;
        block->differing += mismatch;
        return;
    }
    long double base = fabsl(number_value(y));
    block->base[i] = (double)MIN(base, DBL_MAX);
    uint128 steps = number_distance(x, y, format);
    if (steps == 0 && !(exact_integers && number_distance(a, b, FORMAT_INTEGER)))
        return;
    long double difference = exact_integers ? number_difference(a, b) : number_difference(x, y);
    block->ulp[i] = copysign((double)MAX(steps, 1), (double)difference);
    /* A difference too small for a double must not pass a tolerance of zero. */
    block->gap[i] = fmax((double)fabsl(difference), DBL_TRUE_MIN);
    block->rel[i] = fmax((double)(fabsl(difference) / base), DBL_TRUE_MIN);
    block->differing++;
}

/* Most pairs lie close together in one binade, of a size that doubles can measure, and need no rounding.
 * Returns false for any other. */
static inline bool fill_from_close_numbers(struct block *block, size_t i, const struct number *a,
                                           const struct number *b, struct number_format format)
{
    enum { MODERATE = 800 };
    int binade = b->exponent + format.precision - 1;
    bool below = a->significand < b->significand;
    uint128 steps = below ? b->significand - a->significand : a->significand - b->significand;
    if (a->kind != NUMBER_FINITE || b->kind != NUMBER_FINITE || a->negative != b->negative ||
        a->exponent != b->exponent || steps > UINT64_MAX || format.precision == 0)
        return false;
    bool normal = a->significand >> (format.precision - 1) == 1 &&
                  b->significand >> (format.precision - 1) == 1 && binade >= MAX(format.emin, -MODERATE) &&
                  binade <= MIN(format.emax, MODERATE);
    if (!normal && (a->significand || b->significand))
        return false;
    double unit = normal ? power_of_two(b->exponent) : 0, ulp = unsigned_to_double((uint64_t)steps);
    double size = unsigned_to_double((uint64_t)(b->significand >> 64)) * 0x1p64 +
                  unsigned_to_double((uint64_t)b->significand);
    block->ulp[i] = double_of(bits_of(ulp) | (mask_if(below != b->negative) & INT64_MIN));
    block->gap[i] = ulp * unit;
    block->base[i] = size * unit;
    block->rel[i] = normal ? ulp / size : 0;
    block->differing += steps != 0;
    return true;
}

void measure_numbers(struct stats *stats, const struct measure *measure, const struct number *a,
                     const struct number *b, bool exact_integers, size_t count, uint64_t first)
{
    struct block block;
    block.number_at = number_at;
    for (size_t at = 0; at < count; at += BLOCK_SIZE) {
        start_block(&block, a + at, b + at, count - at, first + at);
        for (size_t i = 0; i < block.count; i++)
            if (!fill_from_close_numbers(&block, i, &a[at + i], &b[at + i], measure->format))
                fill_from_numbers(&block, i, measure->format, exact_integers);
        tally_block(stats, measure, &block);
    }
}
