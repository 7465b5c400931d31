#include "stats/tally.h"

#include "base/floats.h"
#include "stats/bits.h"

#include <math.h>

/* A sanitiser's checks keep a loop scalar, which clang would warn of. */
#if defined(__clang__) && defined(SANITISED)
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

struct sums {
    double max_ulp, max_gap, max_rel, ulp, signed_ulp, gap_squares;
    size_t failing;
};

/* Half an ULP is no error: the value is correctly rounded. */
static inline bool exceeds(struct tolerance tolerance, double ulp, double gap, double rel)
{
    /* `rel` and not rtol * base, so that an error of exactly the decimal bound rounds as the bound did. */
    return (ulp > 0.5) & (ulp > tolerance.ulp) & (gap > tolerance.atol) & (rel > tolerance.rtol);
}

static struct witness witness_at(const struct block *block, const struct measure *measure, size_t index)
{
    return (struct witness){number_round(block->number_at(block->a, index), measure->format),
                            number_round(block->number_at(block->b, index), measure->format),
                            block->first + index};
}

bool block_mismatches(const struct block *block, const struct measure *measure, size_t index)
{
    if (!block->mismatched || block->ulp[index] != 0 || block->base[index] != 0)
        return false;
    struct witness pair = witness_at(block, measure, index);
    return pair.a.kind != pair.b.kind ||
           (pair.a.kind == NUMBER_INFINITE && pair.a.negative != pair.b.negative);
}

void block_errors(const struct block *block, const struct measure *measure, double *errors)
{
    memcpy(errors, block->gap, block->count * sizeof *errors);
    for (size_t i = 0; block->mismatched && i < block->count; i++)
        if (block_mismatches(block, measure, i))
            errors[i] = INFINITY;
}

static bool is_near_zero(const struct block *block, const struct measure *measure, size_t index)
{
    /* An element that is merely small, and wrong, is not near zero. */
    if (measure->beyond && measure->beyond[block->first + index])
        return false;
    double ulp = fabs(block->ulp[index]);
    return stats_is_near_zero(measure->format, measure->scale, block->base[index], ulp) &&
           stats_is_near_zero(measure->format, measure->scale,
                              fabs((double)number_value(block->number_at(block->a, index))), ulp);
}

bool block_fails(const struct block *block, const struct measure *measure, size_t index)
{
    return exceeds(measure->tolerance, fabs(block->ulp[index]), block->gap[index], block->rel[index]) ||
           block_mismatches(block, measure, index);
}

VECTORISED static struct sums sum_errors(const struct block *block, const struct tolerance *bounds,
                                         uint8_t *restrict bins)
{
    const struct tolerance tolerance = *bounds;
    const size_t count = block->count;
    int64_t max_ulp = 0, max_gap = 0, max_rel = 0, failing = 0;
    double ulp_sum = 0, signed_sum = 0, squares = 0;
#pragma omp simd reduction(max : max_ulp, max_gap, max_rel) reduction(+ : failing, ulp_sum, signed_sum, squares)
    for (size_t i = 0; i < count; i++) {
        double ulp = fabs(block->ulp[i]), gap = block->gap[i], rel = block->rel[i];
        max_ulp = MAX(max_ulp, bits_of(ulp));
        max_gap = MAX(max_gap, bits_of(gap));
        max_rel = MAX(max_rel, bits_of(rel));
        ulp_sum += ulp;
        signed_sum += block->ulp[i];
        squares += gap * gap;
        failing += exceeds(tolerance, ulp, gap, rel);
    }
    for (size_t i = 0; i < count; i++) {
        int64_t above_half = bits_of(fabs(block->ulp[i])) - bits_of(0.5) + (INT64_C(1) << 52) - 1;
        int32_t bin = (int32_t)((uint64_t)above_half >> 32) >> 20;
        bins[i] = (uint8_t)CLAMP(bin, 0, STATS_BINS - 1);
    }
    return (struct sums){
        double_of(max_ulp), double_of(max_gap), double_of(max_rel), ulp_sum, signed_sum, squares,
        (size_t)failing};
}

/* One vector pass for each bin in use is faster than one scattered increment for each element. */
VECTORISED static void count_bins(uint64_t *histogram, const uint8_t *bins, size_t count, int top)
{
    for (size_t i = 0; count < BLOCK_SIZE && i < count; i++)
        histogram[bins[i]]++;
    for (size_t left = count; count == BLOCK_SIZE && left > 0; top--) {
        uint16_t found = 0;
        for (size_t i = 0; i < BLOCK_SIZE; i++)
            found = (uint16_t)(found + (bins[i] == (uint8_t)top));
        histogram[top] += found;
        left -= found;
    }
}

/* `sum` was taken in doubles, where the squares of very large and very small values are lost. */
static long double safe_squares(double sum, double largest, const double *values, size_t count)
{
    if (largest == 0 || (largest > 1e-140 && largest < 1e140))
        return sum;
    long double wide = 0;
    for (size_t i = 0; i < count; i++)
        wide += (long double)values[i] * values[i];
    return wide;
}

VECTORISED static void add_norms(struct stats *stats, const struct block *block)
{
    const size_t count = block->count;
    int64_t largest = 0;
    double squares = 0;
#pragma omp simd reduction(max : largest) reduction(+ : squares)
    for (size_t i = 0; i < count; i++) {
        largest = MAX(largest, bits_of(block->base[i]));
        squares += block->base[i] * block->base[i];
    }
    stats->scale = MAX(stats->scale, double_of(largest));
    stats->value_squares += safe_squares(squares, double_of(largest), block->base, count);
}

static size_t set_near_zero_apart(struct stats *stats, const struct measure *measure, struct block *block)
{
    size_t found = 0;
    for (size_t i = 0; i < block->count; i++) {
        if (!is_near_zero(block, measure, i))
            continue;
        bool fails = block_fails(block, measure, i);
        stats->failing += fails;
        stats->near_zero_failing += fails;
        block->ulp[i] = block->rel[i] = 0;
        found++;
    }
    stats->near_zero += found;
    return found;
}

static void note_worst(struct stats *stats, const struct measure *measure, const struct block *block,
                       double max_ulp)
{
    /* Above 2^53, unlike distances can round to the same double. */
    bool ties_hide = !stats->fractional && max_ulp >= 0x1p53;
    if (max_ulp < stats->max_ulp || (max_ulp == stats->max_ulp && !ties_hide))
        return;
    for (size_t i = 0; i < block->count; i++) {
        if (fabs(block->ulp[i]) != max_ulp)
            continue;
        struct witness pair = witness_at(block, measure, i);
        uint128 steps =
            ties_hide ? number_distance(pair.a, pair.b, measure->format) : (uint64_t)fmin(max_ulp, 0x1p63);
        steps = MIN(steps, UINT64_MAX);
        if (max_ulp > stats->max_ulp || steps > stats->max_steps) {
            stats->max_ulp = max_ulp;
            stats->max_steps = (uint64_t)steps;
            stats->worst = pair;
        }
        if (!ties_hide)
            break;
    }
}

static void note_mismatches(struct stats *stats, const struct measure *measure, const struct block *block)
{
    if (block->mismatched && !stats->nonfinite_mismatch) {
        size_t i = 0;
        while (i + 1 < block->count && !block_mismatches(block, measure, i))
            i++;
        stats->first_mismatch = witness_at(block, measure, i);
    }
    stats->nonfinite_mismatch += block->mismatched;
    stats->failing += block->mismatched;
}

void tally_block(struct stats *stats, const struct measure *measure, struct block *block)
{
    if (measure->observe)
        measure->observe(measure->observer, measure, block);
    note_mismatches(stats, measure, block);

    _Alignas(64) uint8_t bins[BLOCK_SIZE];
    struct sums sums = sum_errors(block, &measure->tolerance, bins);
    /* Most blocks have no error large enough to be near zero, whatever the element's size. */
    bool suspect = measure->scale > 0 && stats_is_near_zero(measure->format, measure->scale, 0, sums.max_ulp);
    size_t near_zero = suspect ? set_near_zero_apart(stats, measure, block) : 0;
    if (near_zero)
        sums = sum_errors(block, &measure->tolerance, bins);
    count_bins(stats->histogram, bins, block->count, stats_bin_of(sums.max_ulp));
    stats->histogram[0] -= block->mismatched + near_zero;
    note_worst(stats, measure, block, sums.max_ulp);
    add_norms(stats, block);

    stats->format = measure->format;
    stats->count += block->count;
    stats->differing += block->differing;
    stats->failing += sums.failing;
    stats->max_abs = MAX(stats->max_abs, sums.max_gap);
    stats->max_rel = MAX(stats->max_rel, sums.max_rel);
    stats->ulp_sum += sums.ulp;
    stats->signed_ulp_sum += sums.signed_ulp;
    stats->error_squares += safe_squares(sums.gap_squares, sums.max_gap, block->gap, block->count);
}

void tally_equal_block(struct stats *stats, const struct measure *measure, const struct block *block)
{
    add_norms(stats, block);
    stats->format = measure->format;
    stats_add_unmeasured(stats, block->count, 0);
}
