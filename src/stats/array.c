#include "stats/array.h"

#include "reference/floats.h"
#include "stats/bits.h"
#include "stats/measure.h"

struct number_format element_format(enum element_type type)
{
    switch (type) {
    case ELEMENT_F64: return FORMAT_F64;
    case ELEMENT_F32: return FORMAT_F32;
    case ELEMENT_F16: return FORMAT_F16;
    case ELEMENT_BF16: return FORMAT_BF16;
    default: return FORMAT_INTEGER;
    }
}

union widened {
    double floats[BLOCK_SIZE];
    int64_t integers[BLOCK_SIZE];
};

/* The block from `first` on, as doubles or 64-bit integers: in `room`, unless it is stored so. Elements
 * that are left out become zeros. */
static const void *widen(union widened *room, enum element_type type, const void *values,
                         const uint8_t *written, size_t first, size_t count)
{
#define AS_CASE(id, name, c_type) \
    case ELEMENT_##id: \
        for (size_t i = 0; i < count && is_float; i++) \
            room->floats[i] = (double)((const c_type *)values)[first + i]; \
        for (size_t i = 0; i < count && !is_float; i++) \
            room->integers[i] = (int64_t)((const c_type *)values)[first + i]; \
        break;
    if (type == ELEMENT_F64 && !written)
        return (const double *)values + first;
    const bool is_float = element_is_float(type);
    switch (type) {
        ELEMENT_TYPES(AS_CASE)
    default:
        for (size_t i = 0; i < count; i++)
            room->floats[i] = element_value(type, values, first + i);
    }
    for (size_t i = 0; written && i < count; i++)
        if (!written[first + i])
            room->integers[i] = 0;
    return room;
}

VECTORISED static double scale_of(const struct array_pair *pair)
{
    int64_t largest = 0;
    union widened room;
    for (size_t at = 0; element_is_float(pair->type) && at < pair->count; at += BLOCK_SIZE) {
        size_t count = MIN(BLOCK_SIZE, pair->count - at);
        const double *b = widen(&room, pair->type, pair->b, pair->written, at, count);
        for (size_t i = 0; i < count; i++)
            largest = MAX(largest, bits_of(finite_magnitude(b[i])));
    }
    return double_of(largest);
}

static void measure_block_at(struct stats *stats, const struct measure *measure,
                             const struct array_pair *pair, size_t at)
{
    size_t count = MIN(BLOCK_SIZE, pair->count - at);
    union widened room[3];
    const void *a = widen(&room[0], pair->type, pair->a, pair->written, at, count);
    const void *b = widen(&room[1], pair->type, pair->b, pair->written, at, count);
    if (!element_is_float(pair->type))
        measure_integers(stats, measure, a, b, pair->type == ELEMENT_U64, count, at);
    else if (!pair->residual)
        measure_floats(stats, measure, a, b, count, at);
    else
        measure_against_reference(stats, measure, a, b,
                                  widen(&room[2], ELEMENT_F64, pair->residual, pair->written, at, count),
                                  count, at);
}

struct stats stats_of_judged_arrays(const struct array_pair *pair, struct tolerance tolerance,
                                    const uint8_t *beyond)
{
    struct measure measure = {.format = element_format(pair->type),
                              .tolerance = tolerance,
                              .scale = scale_of(pair),
                              .beyond = beyond};
    struct stats stats = {.format = measure.format};
    for (size_t at = 0; at < pair->count; at += BLOCK_SIZE)
        measure_block_at(&stats, &measure, pair, at);
    size_t left_out = 0;
    for (size_t i = 0; pair->written && i < pair->count; i++)
        left_out += !pair->written[i];
    stats.count -= left_out;
    stats.histogram[0] -= left_out;
    return stats;
}

struct stats stats_of_arrays(const struct array_pair *pair, struct tolerance tolerance)
{
    return stats_of_judged_arrays(pair, tolerance, NULL);
}

struct recipient {
    error_taker *take;
    void *context;
};

static void hand_over(void *observer, const struct measure *measure, const struct block *block)
{
    const struct recipient *recipient = observer;
    double errors[BLOCK_SIZE];
    block_errors(block, measure, errors);
    recipient->take(recipient->context, block->first, errors, block->count);
}

void errors_of_arrays(const struct array_pair *pair, error_taker *take, void *context)
{
    struct measure measure = {.format = element_format(pair->type),
                              .tolerance = NO_TOLERANCE,
                              .observe = hand_over,
                              .observer = &(struct recipient){take, context}};
#pragma omp parallel
    {
        struct stats unused = {0};
#pragma omp for
        for (size_t at = 0; at < pair->count; at += BLOCK_SIZE)
            measure_block_at(&unused, &measure, pair, at);
    }
}
