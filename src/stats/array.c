#include "stats/array.h"

#include "base/floats.h"
#include "base/parallel.h"
#include "stats/bits.h"
#include "stats/elements.h"

/* What the threads share, with a place for each piece's result. */
struct measuring {
    const struct array_pair *pair;
    struct measure measure;
    double *scales;
    struct stats *parts;
};

VECTORISED static void find_scale(void *context, size_t first, size_t end)
{
    const struct measuring *job = context;
    const struct array_pair *pair = job->pair;
    int64_t largest = 0;
    union widened room;
    for (size_t at = first; element_is_float(pair->type) && at < end; at += BLOCK_SIZE) {
        size_t count = MIN(BLOCK_SIZE, end - at);
        const double *b = widen_block(&room, pair->type, pair->b, pair->written, at, count);
        for (size_t i = 0; i < count; i++)
            largest = MAX(largest, bits_of(finite_magnitude(b[i])));
    }
    job->scales[first / PIECE_LENGTH] = double_of(largest);
}

static void measure_block_at(struct stats *stats, const struct measure *measure,
                             const struct array_pair *pair, size_t at)
{
    size_t count = MIN(BLOCK_SIZE, pair->count - at);
    union widened room[3];
    const void *a = widen_block(&room[0], pair->type, pair->a, pair->written, at, count);
    const void *b = widen_block(&room[1], pair->type, pair->b, pair->written, at, count);
    if (!element_is_float(pair->type))
        measure_integers(stats, measure, a, b, pair->type == ELEMENT_U64, count, at);
    else if (!pair->residual)
        measure_floats(stats, measure, a, b, count, at);
    else
        measure_against_reference(
            stats, measure, a, b,
            widen_block(&room[2], ELEMENT_F64, pair->residual, pair->written, at, count), count, at);
}

static void measure_piece(void *context, size_t first, size_t end)
{
    G_STATIC_ASSERT(PIECE_LENGTH % BLOCK_SIZE == 0);
    const struct measuring *job = context;
    struct stats stats = {.format = job->measure.format};
    for (size_t at = first; at < end; at += BLOCK_SIZE)
        measure_block_at(&stats, &job->measure, job->pair, at);
    job->parts[first / PIECE_LENGTH] = stats;
}

struct stats stats_of_judged_arrays(const struct array_pair *pair, struct tolerance tolerance,
                                    const uint8_t *beyond)
{
    size_t pieces = MAX(piece_count(pair->count), 1);
    g_autofree double *scales = g_new(double, pieces);
    g_autofree struct stats *parts = g_new(struct stats, pieces);
    struct measuring job = {pair,
                            {.format = element_format(pair->type), .tolerance = tolerance, .beyond = beyond},
                            scales,
                            parts};
    for_each_piece(pair->count, find_scale, &job);
    for (size_t piece = 0; piece < pieces; piece++)
        job.measure.scale = MAX(job.measure.scale, scales[piece]);
    for_each_piece(pair->count, measure_piece, &job);
    struct stats stats = parts[0];
    for (size_t piece = 1; piece < pieces; piece++)
        stats_merge(&stats, &parts[piece]);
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
