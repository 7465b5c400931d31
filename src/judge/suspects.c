#include "judge/suspects.h"

#include "base/parallel.h"
#include "rounding/envelope.h"

#include <math.h>

struct suspects suspects_new(double margin)
{
    return (struct suspects){g_array_new(FALSE, FALSE, sizeof(struct suspect)), margin};
}

void suspects_clear(struct suspects *suspects)
{
    g_clear_pointer(&suspects->list, g_array_unref);
}

/* Both are finite, both are NaN, or both are the same infinity. */
static bool is_of_a_kind(double a, double b)
{
    return (isfinite(a) && isfinite(b)) || (isnan(a) && isnan(b)) || a == b;
}

void suspects_find(struct suspects *suspects, struct analysis *analysis, unsigned array,
                   const struct array_values *side, const struct array_values *peer, double least_share)
{
    const struct view *source = trace_view(analysis->trace, array);
    enum element_type type = source->type;
    const void *truth = analysis_truth(analysis)->arrays[array].values,
               *cpu = analysis->cpu->arrays[array].values;
    g_autofree double *errors = errors_against_truth(analysis, array, side);
    /* The first call makes the envelope, which the threads then only read. They clear the errors that are
     * excused. */
    if (source->count)
        allowed_error(analysis, array, 0);
#pragma omp parallel for if (source->count > PIECE_LENGTH)
    for (size_t i = 0; i < source->count; i++) {
        if (errors[i] == 0)
            continue;
        double value = element_value(type, side->values, i);
        bool is_excused;
        if (isinf(errors[i]) && !(isfinite(value) && isfinite(element_value(type, truth, i))))
            is_excused = is_of_a_kind(value, element_value(type, cpu, i)) ||
                         (peer && is_of_a_kind(value, element_value(type, peer->values, i)));
        else
            is_excused = errors[i] <= least_share * fabs(value) ||
                         errors[i] <= suspects->margin * allowed_error(analysis, array, i);
        if (is_excused)
            errors[i] = 0;
    }
    for (size_t i = 0; i < source->count; i++)
        if (errors[i] != 0)
            g_array_append_val(suspects->list,
                               ((struct suspect){array, i, element_value(type, side->values, i), errors[i]}));
}

void suspects_review(struct suspects *suspects, struct analysis *analysis)
{
    guint kept = 0;
    for (guint i = 0; i < suspects->list->len; i++) {
        struct suspect suspect = *suspect_at(suspects, i);
        if (isinf(suspect.error) ||
            suspect.error > suspects->margin * allowed_error(analysis, suspect.array, suspect.element))
            g_array_index(suspects->list, struct suspect, kept++) = suspect;
    }
    g_array_set_size(suspects->list, kept);
}

void suspects_drop_array(struct suspects *suspects, unsigned array)
{
    guint kept = 0;
    for (guint i = 0; i < suspects->list->len; i++)
        if (suspect_at(suspects, i)->array != array)
            g_array_index(suspects->list, struct suspect, kept++) = *suspect_at(suspects, i);
    g_array_set_size(suspects->list, kept);
}

static bool any_can_be_cleared(const struct suspects *suspects)
{
    for (guint i = 0; i < suspects->list->len; i++)
        if (isfinite(suspect_at(suspects, i)->error))
            return true;
    return false;
}

/* A correct element is cleared by each run with a fair chance, which is lowest, about one in three, where it
 * hangs on a branch. So as long as runs clear a fair share, the rest may be correct too. */
void suspects_try(struct suspects *suspects, struct analysis *analysis, bool (*widen)(struct analysis *),
                  unsigned patience)
{
    enum { MOST_FAILURES = 3, MOST_RUNS_IN_PATIENCES = 6, LEAST_SHARE = 32 };
    unsigned idle = 0, failures = 0;
    for (unsigned run = 0; run < MOST_RUNS_IN_PATIENCES * patience; run++) {
        if (idle == patience || failures == MOST_FAILURES || !any_can_be_cleared(suspects))
            return;
        guint before = suspects->list->len;
        if (!widen(analysis)) {
            failures++;
            continue;
        }
        suspects_review(suspects, analysis);
        bool has_helped = (uint64_t)(before - suspects->list->len) * LEAST_SHARE >= before;
        idle = has_helped ? 0 : idle + 1;
    }
}

static void enclose(struct outliers *outliers, const struct shape *shape, uint64_t element)
{
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        uint64_t place = element % shape->extent[axis];
        element /= shape->extent[axis];
        outliers->lowest[axis] = outliers->count ? MIN(outliers->lowest[axis], place) : place;
        outliers->highest[axis] = MAX(outliers->highest[axis], place);
    }
}

struct outliers suspects_summary(const struct suspects *suspects, struct analysis *analysis, unsigned array)
{
    const struct view *source = trace_view(analysis->trace, array);
    const uint8_t *written = analysis->cpu->arrays[array].written;
    struct outliers outliers = {0};
    double furthest = -1;
    for (guint i = 0; i < suspects->list->len; i++) {
        const struct suspect *suspect = suspect_at(suspects, i);
        if (suspect->array != array)
            continue;
        enclose(&outliers, &source->shape, suspect->element);
        bool is_written = !written || written[suspect->element];
        outliers.count++;
        outliers.never_written += !is_written;
        outliers.nonfinite += is_written && isinf(suspect->error);
        double allowed = allowed_error(analysis, array, suspect->element);
        double excess = suspect->error / (element_is_float(source->type) ? allowed : allowed + 1);
        if (is_written && excess > furthest) {
            furthest = excess;
            outliers.worst = suspect->element;
            outliers.value = suspect->value;
            outliers.truth =
                element_value(source->type, analysis_truth(analysis)->arrays[array].values, suspect->element);
            outliers.allowed = allowed;
        }
    }
    return outliers;
}

uint8_t *suspects_marks(const struct suspects *suspects, const struct analysis *analysis, unsigned array)
{
    uint8_t *marks = NULL;
    for (guint i = 0; i < suspects->list->len; i++) {
        if (suspect_at(suspects, i)->array != array)
            continue;
        if (!marks)
            marks = g_new0(uint8_t, trace_view(analysis->trace, array)->count);
        marks[suspect_at(suspects, i)->element] = 1;
    }
    return marks;
}

unsigned patience_for(const struct analysis *analysis, double cost)
{
    enum { LEAST = 3, MOST = 16 };
    const double BUDGET = 4e9;
    return (unsigned)CLAMP(BUDGET / (cost * (work_of(analysis->cpu) + 1)), LEAST, MOST);
}
