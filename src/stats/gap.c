#include "stats/gap.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "stats/array.h"
#include "stats/bits.h"

#include <float.h>
#include <math.h>
#include <string.h>

int precision_of(enum element_type type)
{
    return element_is_float(type) ? element_format(type).precision : DBL_MANT_DIG;
}

double spacing_at(enum element_type type, double magnitude)
{
    if (!element_is_float(type))
        return 0;
    struct number_format format = element_format(type);
    int64_t binade = CLAMP(bits_of(magnitude) & EXPONENT_BITS, bits_of(power_of_two(format.emin)),
                           bits_of(power_of_two(format.emax)));
    return double_of(binade) * power_of_two(1 - format.precision);
}

/* Two sides as the statistics take them, with the memory that it took to put them so. */
struct joined {
    struct array_pair pair;
    double *residual;
    uint8_t *written;
};

/* The statistics know one mask, and a residual on B alone. A's residual moves over to B with the other sign.
 */
static struct joined join(enum element_type type, size_t count, const struct array_values *a,
                          const struct array_values *b)
{
    struct joined joined = {.pair = {.type = type,
                                     .count = count,
                                     .a = a->values,
                                     .b = b->values,
                                     .residual = b->residual,
                                     .written = b->written ? b->written : a->written}};
    if (a->written && b->written) {
        joined.pair.written = joined.written = g_new(uint8_t, count);
        for (size_t i = 0; i < count; i++)
            joined.written[i] = a->written[i] && b->written[i];
    }
    if (a->residual) {
        joined.pair.residual = joined.residual = large_zeros(count, sizeof(double));
#pragma omp parallel for if (count > PIECE_LENGTH)
        for (size_t i = 0; i < count; i++) {
            if (a->residual[i] == 0 && (!b->residual || b->residual[i] == 0))
                continue;
            double units = spacing_at(type, fabs(element_value(type, a->values, i))) /
                           spacing_at(type, fabs(element_value(type, b->values, i)));
            joined.residual[i] = (b->residual ? b->residual[i] : 0) - a->residual[i] * units;
        }
    }
    return joined;
}

static void joined_clear(struct joined *joined)
{
    g_free(joined->residual);
    g_free(joined->written);
}

struct unlike_count {
    const struct array_pair *pair;
    _Atomic uint64_t count;
};

static void count_unlike_piece(void *context, size_t first, size_t end)
{
    struct unlike_count *unlike = context;
    const struct array_pair *pair = unlike->pair;
    size_t size = element_size(pair->type);
    const char *a = pair->a, *b = pair->b;
    if (first == end || memcmp(a + first * size, b + first * size, (end - first) * size) == 0)
        return;
    uint64_t count = 0;
    for (size_t i = first; i < end; i++) {
        if ((pair->written && !pair->written[i]) || memcmp(a + i * size, b + i * size, size) == 0)
            continue;
        count += !isnan(element_value(pair->type, a, i)) || !isnan(element_value(pair->type, b, i));
    }
    unlike->count += count;
}

/* The statistics count +0 and -0 as equal, and bits tell them apart. */
static uint64_t count_unlike_bits(const struct array_pair *pair)
{
    struct unlike_count unlike = {.pair = pair};
    for_each_piece(pair->count, count_unlike_piece, &unlike);
    return unlike.count;
}

struct gap gap_of(enum element_type type, size_t count, const struct array_values *a,
                  const struct array_values *b)
{
    struct joined joined = join(type, count, a, b);
    struct stats stats = stats_of_arrays(&joined.pair, NO_TOLERANCE);
    struct gap gap = {stats.max_abs, stats.scale, stats.nonfinite_mismatch, count_unlike_bits(&joined.pair)};
    joined_clear(&joined);
    return gap;
}

static void keep_errors(void *all, uint64_t first, const double *errors, size_t count)
{
    memcpy((double *)all + first, errors, count * sizeof *errors);
}

double *element_errors(enum element_type type, size_t count, const struct array_values *a,
                       const struct array_values *b)
{
    double *errors = large_zeros(count + 1, sizeof(double));
    struct joined joined = join(type, count, a, b);
    errors_of_arrays(&joined.pair, keep_errors, errors);
    joined_clear(&joined);
    return errors;
}

double gap_ratio(struct gap gap)
{
    if (gap.mismatched)
        return INFINITY;
    return gap.largest > 0 ? gap.largest / gap.scale : 0;
}
