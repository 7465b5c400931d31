#include "explain/lost_digits.h"

#include "base/parallel.h"
#include "judge/judge.h"
#include "rounding/envelope.h"
#include "stats/quantile.h"

#include <math.h>

/* The elements of one array on one side, beside the reference's. */
struct elements {
    const struct view *described;
    const struct array_values *side, *exact;
    const double *errors;
};

static double exact_size(struct elements elements, size_t index)
{
    return fabs(element_value(elements.described->type, elements.exact->values, index));
}

/* The error, in ULPs, at which a share of the type's digits is lost. */
static double ulps_for(enum element_type type, double share)
{
    return exp2(share * precision_of(type));
}

/* The size of the small values that the side does resolve: the lower quartile of the elements that keep three
 * quarters of their digits, in a sample. It is 0 if there is no such element. */
static double resolved_size(struct elements elements)
{
    enum { SAMPLE = 4096 };
    enum element_type type = elements.described->type;
    size_t count = elements.described->count, sampled = MIN(count, SAMPLE);
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(double));
    for (size_t i = 0; i < sampled; i++) {
        size_t index = i * count / sampled;
        double size = exact_size(elements, index), error = elements.errors[index];
        /* An element without any error, such as a constant, says nothing about what rounding leaves. */
        if (error > 0 && error <= ulps_for(type, 0.25) * spacing_at(type, size))
            g_array_append_val(sizes, size);
    }
    return quantile_of((const double *)(void *)sizes->data, sizes->len, 0.25);
}

/* Beside its largest elements an array may look fine, while many others have lost three quarters of their
 * digits. But so has every element of a field at rest, which holds only the rounding of its neighbours' last
 * places, and that is harmless. An element therefore counts only if it reaches the upper half of the digits
 * of the array's largest value, or if its error reaches that of the values that the array does resolve. */
static double share_without_digits(struct elements elements, double scale)
{
    enum element_type type = elements.described->type;
    double resolved = resolved_size(elements), lost_ulps = ulps_for(type, 0.75);
    double visible_value = scale / ulps_for(type, 0.5);
    double visible_error = resolved > 0 ? resolved / ulps_for(type, 0.5) : INFINITY;
    size_t count = elements.described->count, lost = 0, written = 0;
#pragma omp parallel for if (count > PIECE_LENGTH) reduction(+ : lost, written)
    for (size_t i = 0; i < count; i++) {
        double size = exact_size(elements, i), error = elements.errors[i];
        bool is_visible = size + error > visible_value || error > visible_error;
        lost += is_visible && error > lost_ulps * spacing_at(type, size);
        written += !elements.side->written || elements.side->written[i];
    }
    return (double)lost / (double)MAX(written, 1);
}

/* A NaN or an infinity on both sides is no loss, even if they are not the same. */
static struct accuracy_loss nonfinite_loss(struct elements elements)
{
    struct accuracy_loss loss = {.kind = LOSS_NONE};
    for (size_t i = 0; i < elements.described->count && loss.kind != LOSS_NONFINITE; i++) {
        if (!isinf(elements.errors[i]))
            continue;
        if (isfinite(exact_size(elements, i)))
            loss.kind = LOSS_NONFINITE;
        else if (isfinite(element_value(elements.described->type, elements.side->values, i)))
            loss.kind = LOSS_HIDDEN_SINGULARITY;
    }
    return loss;
}

struct accuracy_loss loss_in_array(const struct analysis *analysis, const struct side_result *side,
                                   unsigned array)
{
    const double MANY_ELEMENTS = 0.05;
    const struct envelope *envelope = &analysis->envelopes[array];
    g_autofree double *errors = errors_against_truth(analysis, array, &side->arrays[array]);
    struct elements elements = {trace_view(analysis->trace, array), &side->arrays[array],
                                &analysis->reference->arrays[array], errors};
    struct gap gap = side_result_gap(side, analysis->reference, array);
    struct accuracy_loss loss = gap.mismatched ? nonfinite_loss(elements) : (struct accuracy_loss){0};
    loss.array = g_intern_string(elements.described->name);
    if (loss.kind != LOSS_NONE || envelope->is_zero || gap.largest == 0)
        return loss;

    /* The measure is the CPU's, and grows in proportion to the error. */
    bool is_large = digit_loss(analysis, array) * gap.largest > envelope->cpu_error;
    if (is_large) {
        loss.kind = LOSS_LARGE_ERROR;
        loss.size = gap.largest / envelope->scale;
    } else if (element_is_float(elements.described->type)) {
        loss.size = share_without_digits(elements, envelope->scale);
        loss.kind = loss.size >= MANY_ELEMENTS ? LOSS_MANY_ELEMENTS : LOSS_NONE;
    }
    return loss;
}
