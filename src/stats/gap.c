/* An analysis asks for gaps many times over, so these loops leave out the ULPs and ratios of the full
 * statistics, and with them every division. */
#include "stats/gap.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <math.h>
#include <string.h>

/* One side's part of a block, as widen_block gives it. */
struct side_block {
    const void *values;
    const double *residuals;
    union widened rooms[2];
};

/* What a value lacks of the exact one. */
static inline double lacking(double value, double residual, struct number_format format)
{
    return masked(residual * unit_of_exact(value, residual, format), mask_if(is_finite(residual)));
}

VECTORISED static struct gap float_gaps(double *restrict errors, const struct side_block *side_a,
                                        const struct side_block *side_b, size_t count,
                                        struct number_format format)
{
    const double *a = side_a->values, *b = side_b->values;
    const double *a_residuals = side_a->residuals, *b_residuals = side_b->residuals;
    int64_t largest = 0, scale = 0, mismatched = 0, differing = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t finite = mask_if(is_finite(a[i])) & mask_if(is_finite(b[i])),
                unlike = ~mask_if_alike(a[i], b[i]);
        double beyond = lacking(b[i], b_residuals[i], format) - lacking(a[i], a_residuals[i], format);
        double gap = masked(fabs(a[i] - b[i] - beyond), finite);
        errors[i] = either(unlike & ~finite, INFINITY, gap);
        largest = MAX(largest, bits_of(gap));
        scale = MAX(scale, bits_of(fabs(b[i])) & finite);
        mismatched -= unlike & ~finite;
        differing -= unlike;
    }
    return (struct gap){double_of(largest), double_of(scale), (uint64_t)mismatched, (uint64_t)differing};
}

VECTORISED static struct gap integer_gaps(double *restrict errors, const int64_t *a, const int64_t *b,
                                          size_t count, uint64_t flip)
{
    int64_t largest = 0, scale = 0;
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++) {
        errors[i] = unsigned_distance((uint64_t)a[i] ^ flip, (uint64_t)b[i] ^ flip);
        largest = MAX(largest, bits_of(errors[i]));
        scale = MAX(scale, bits_of(integer_magnitude(b[i], flip)));
        differing += a[i] != b[i];
    }
    return (struct gap){double_of(largest), double_of(scale), 0, differing};
}

static void merge_gaps(struct gap *whole, struct gap part)
{
    *whole = (struct gap){MAX(whole->largest, part.largest), MAX(whole->scale, part.scale),
                          whole->mismatched + part.mismatched, whole->differing + part.differing};
}

/* What the threads share. */
struct measuring {
    enum element_type type;
    struct array_values a, b; /* both with the elements that both have written */
    error_taker *take;        /* or NULL */
    void *context;
    struct gap *gaps; /* by piece */
};

static void load_block(struct side_block *block, enum element_type type, const struct array_values *side,
                       size_t first, size_t count)
{
    static const double zeros[BLOCK_SIZE];
    block->values = widen_block(&block->rooms[0], type, side->values, side->written, first, count);
    block->residuals = side->residual ? widen_block(&block->rooms[1], ELEMENT_F64, side->residual,
                                                    side->written, first, count)
                                      : zeros;
}

static void measure_piece(void *context, size_t first, size_t end)
{
    const struct measuring *job = context;
    struct gap whole = {0};
    for (size_t at = first; at < end; at += BLOCK_SIZE) {
        size_t count = MIN(BLOCK_SIZE, end - at);
        struct side_block a, b;
        load_block(&a, job->type, &job->a, at, count);
        load_block(&b, job->type, &job->b, at, count);
        double errors[BLOCK_SIZE];
        struct gap gap =
            element_is_float(job->type)
                ? float_gaps(errors, &a, &b, count, element_format(job->type))
                : integer_gaps(errors, a.values, b.values, count, flip_for(job->type == ELEMENT_U64));
        if (job->take && (gap.largest > 0 || gap.mismatched))
            job->take(job->context, at, errors, count);
        merge_gaps(&whole, gap);
    }
    job->gaps[first / PIECE_LENGTH] = whole;
}

static struct gap measure(struct measuring job, size_t count)
{
    g_autofree uint8_t *in_both = job.a.written && job.b.written ? g_new(uint8_t, count) : NULL;
    for (size_t i = 0; in_both && i < count; i++)
        in_both[i] = job.a.written[i] && job.b.written[i];
    uint8_t *in_one = job.a.written ? job.a.written : job.b.written;
    job.a.written = job.b.written = in_both ? in_both : in_one;

    g_autofree struct gap *gaps = job.gaps = g_new(struct gap, piece_count(count) + 1);
    for_each_piece(count, measure_piece, &job);
    struct gap whole = {0};
    for (size_t piece = 0; piece < piece_count(count); piece++)
        merge_gaps(&whole, gaps[piece]);
    return whole;
}

struct gap gap_of(enum element_type type, size_t count, const struct array_values *a,
                  const struct array_values *b)
{
    return measure((struct measuring){.type = type, .a = *a, .b = *b}, count);
}

void for_each_error(enum element_type type, size_t count, const struct array_values *a,
                    const struct array_values *b, error_taker *take, void *context)
{
    measure((struct measuring){.type = type, .a = *a, .b = *b, .take = take, .context = context}, count);
}

void errors_of_arrays(const struct array_pair *pair, error_taker *take, void *context)
{
    struct array_values a = {.values = (void *)pair->a},
                        b = {(void *)pair->b, (double *)pair->residual, (uint8_t *)pair->written};
    for_each_error(pair->type, pair->count, &a, &b, take, context);
}

static void keep_errors(void *all, uint64_t first, const double *errors, size_t count)
{
    memcpy((double *)all + first, errors, count * sizeof *errors);
}

double *element_errors(enum element_type type, size_t count, const struct array_values *a,
                       const struct array_values *b)
{
    double *errors = large_zeros(count + 1, sizeof(double));
    for_each_error(type, count, a, b, keep_errors, errors);
    return errors;
}

double gap_ratio(struct gap gap)
{
    if (gap.mismatched)
        return INFINITY;
    return gap.largest > 0 ? gap.largest / gap.scale : 0;
}
