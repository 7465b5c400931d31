#include "parting/gap.h"

#include <math.h>
#include <string.h>

struct versions {
    uint8_t *a, *b;
    size_t size; /* beyond which both are zero */
};

static bool differs_at(struct versions versions, size_t width, size_t index)
{
    return memcmp(versions.a + index * width, versions.b + index * width, width) != 0;
}

static bool is_everyday(double value)
{
    return value == 0 || (fabs(value) > 1e-20 && fabs(value) < 1e20);
}

/* Whether the bytes look like floats of this type that have drifted apart. The low half of a wider float
 * passes for a number of any size, which jumps when the last bits change. Two narrower floats pass for one,
 * but then its high half changes as often as its low half. */
static bool looks_like(struct versions versions, enum element_type type)
{
    size_t width = element_size(type), count = versions.size / width;
    uint64_t everyday = 0, nonzero = 0, changed_halves[2] = {0};
    for (size_t i = 0; i < count; i++) {
        double value = element_value(type, versions.a, i);
        nonzero += value != 0;
        everyday += value != 0 && is_everyday(value);
        changed_halves[0] += differs_at(versions, width / 2, 2 * i);
        changed_halves[1] += differs_at(versions, width / 2, 2 * i + 1);
    }
    return 10 * everyday >= 9 * nonzero && 2 * changed_halves[1] <= changed_halves[0];
}

/* Rounding changes the low bits of the right type. Where the gap is larger, the sizes of the values decide.
 */
static enum element_type guess_type(struct versions versions, uint64_t size)
{
    const struct versions sizes_only = {versions.a, versions.a, versions.size};
    bool may_be_f64 = size % sizeof(double) == 0;
    if (size % sizeof(float) != 0)
        return ELEMENT_U8;
    if (may_be_f64 && looks_like(versions, ELEMENT_F64))
        return ELEMENT_F64;
    if (looks_like(sizes_only, ELEMENT_F32))
        return ELEMENT_F32;
    return may_be_f64 && looks_like(sizes_only, ELEMENT_F64) ? ELEMENT_F64 : ELEMENT_I32;
}

/* Floats in the order of their values. */
static int64_t rank_of(const uint8_t *values, size_t width, size_t index)
{
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * width - 1);
    memcpy(&bits, values + index * width, width);
    return bits & sign ? -(int64_t)(bits ^ sign) : (int64_t)bits;
}

static void measure(struct versions versions, struct value_gap *gap)
{
    size_t width = element_size(gap->type);
    double largest = -1;
    for (size_t i = 0; i < versions.size / width; i++) {
        double a = element_value(gap->type, versions.a, i), b = element_value(gap->type, versions.b, i);
        gap->scale = fmax(gap->scale, fmax(isfinite(a) ? fabs(a) : 0, isfinite(b) ? fabs(b) : 0));
        if (!differs_at(versions, width, i))
            continue;
        gap->first = gap->differing++ ? gap->first : i;
        double difference = isnan(a - b) ? INFINITY : fabs(a - b);
        if (difference > largest) {
            largest = difference;
            gap->worst = i;
            gap->a = a;
            gap->b = b;
        }
    }
    gap->steps = NAN;
    if (element_is_float(gap->type) && isfinite(gap->a) && isfinite(gap->b))
        gap->steps = (double)fabsl((long double)rank_of(versions.a, width, gap->worst) -
                                   (long double)rank_of(versions.b, width, gap->worst));
}

static uint8_t *filled_up(GBytes *bytes, size_t size)
{
    uint8_t *copy = g_malloc0(size + 1);
    if (g_bytes_get_size(bytes))
        memcpy(copy, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return copy;
}

struct value_gap value_gap_between(GBytes *a, GBytes *b, uint64_t size, enum element_type type)
{
    size_t stored = MAX(g_bytes_get_size(a), g_bytes_get_size(b));
    g_autofree uint8_t *in_a = filled_up(a, stored), *in_b = filled_up(b, stored);
    struct versions versions = {in_a, in_b, stored};
    struct value_gap gap = {.type = type, .type_is_guessed = type == ELEMENT_TYPE_COUNT};
    if (gap.type_is_guessed)
        gap.type = guess_type(versions, size);
    gap.count = size / element_size(gap.type);
    measure(versions, &gap);
    return gap;
}
