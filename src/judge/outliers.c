#include "judge/outliers.h"

#include "base/parallel.h"
#include "rounding/envelope.h"

#include <math.h>

struct outliers outliers_new(double margin)
{
    return (struct outliers){g_array_new(FALSE, FALSE, sizeof(struct outlier)), margin};
}

void outliers_clear(struct outliers *outliers)
{
    g_clear_pointer(&outliers->list, g_array_unref);
}

/* Both are finite, both are NaN, or both are the same infinity. */
static bool is_of_a_kind(double a, double b)
{
    return (isfinite(a) && isfinite(b)) || (isnan(a) && isnan(b)) || a == b;
}

/* What the threads share while they search one array. */
struct search {
    unsigned array;
    struct allowance allowance;
    const void *values, *cpu, *peer;
    double least_share, margin;
    GArray **found; /* by piece; NULL where there is none */
};

static bool is_excused(const struct search *search, size_t element, double value, double error)
{
    enum element_type type = search->allowance.type;
    if (isinf(error) && !(isfinite(value) && isfinite(element_value(type, search->allowance.truth, element))))
        return is_of_a_kind(value, element_value(type, search->cpu, element)) ||
               (search->peer && is_of_a_kind(value, element_value(type, search->peer, element)));
    return error == 0 || error <= search->least_share * fabs(value) ||
           error <= search->margin * allowance_at(search->allowance, element);
}

static void search_stretch(void *context, uint64_t first, const double *errors, size_t count)
{
    const struct search search = *(const struct search *)context;
    GArray **found = &search.found[first / PIECE_LENGTH];
    for (size_t i = 0; i < count; i++) {
        double value = element_value(search.allowance.type, search.values, first + i);
        if (is_excused(&search, first + i, value, errors[i]))
            continue;
        if (!*found)
            *found = g_array_new(FALSE, FALSE, sizeof(struct outlier));
        g_array_append_val(*found, ((struct outlier){search.array, first + i, value, errors[i]}));
    }
}

void outliers_find(struct outliers *outliers, struct analysis *analysis, unsigned array,
                   const struct array_values *side, const struct array_values *peer, double least_share)
{
    const struct view *source = trace_view(analysis->trace, array);
    g_autofree GArray **found = g_new0(GArray *, piece_count(source->count) + 1);
    struct search search = {.array = array,
                            .allowance = allowance_of(analysis, array),
                            .values = side->values,
                            .cpu = analysis->cpu->arrays[array].values,
                            .peer = peer ? peer->values : NULL,
                            .least_share = least_share,
                            .margin = outliers->margin,
                            .found = found};
    for_each_error(source->type, source->count, side, &analysis_truth(analysis)->arrays[array],
                   search_stretch, &search);
    for (size_t piece = 0; piece < piece_count(source->count); piece++) {
        g_autoptr(GArray) part = found[piece];
        if (part)
            g_array_append_vals(outliers->list, part->data, part->len);
    }
}

void outliers_review(struct outliers *outliers, struct analysis *analysis)
{
    guint kept = 0;
    for (guint i = 0; i < outliers->list->len; i++) {
        struct outlier outlier = *outlier_at(outliers, i);
        if (isinf(outlier.error) ||
            outlier.error > outliers->margin * allowed_error(analysis, outlier.array, outlier.element))
            g_array_index(outliers->list, struct outlier, kept++) = outlier;
    }
    g_array_set_size(outliers->list, kept);
}

void outliers_drop_array(struct outliers *outliers, unsigned array)
{
    guint kept = 0;
    for (guint i = 0; i < outliers->list->len; i++)
        if (outlier_at(outliers, i)->array != array)
            g_array_index(outliers->list, struct outlier, kept++) = *outlier_at(outliers, i);
    g_array_set_size(outliers->list, kept);
}

static bool any_can_be_cleared(const struct outliers *outliers)
{
    for (guint i = 0; i < outliers->list->len; i++)
        if (isfinite(outlier_at(outliers, i)->error))
            return true;
    return false;
}

/* A correct element is cleared by each run with a fair chance, which is lowest, about one in three, where it
 * hangs on a branch. So as long as runs clear a fair share, the rest may be correct too. */
void outliers_try(struct outliers *outliers, struct analysis *analysis, bool (*widen)(struct analysis *),
                  unsigned patience)
{
    enum { MOST_FAILURES = 3, MOST_RUNS_IN_PATIENCES = 6, LEAST_SHARE = 32 };
    unsigned idle = 0, failures = 0;
    for (unsigned run = 0; run < MOST_RUNS_IN_PATIENCES * patience; run++) {
        if (idle == patience || failures == MOST_FAILURES || !any_can_be_cleared(outliers))
            return;
        guint before = outliers->list->len;
        if (!widen(analysis)) {
            failures++;
            continue;
        }
        outliers_review(outliers, analysis);
        bool has_helped = (uint64_t)(before - outliers->list->len) * LEAST_SHARE >= before;
        idle = has_helped ? 0 : idle + 1;
    }
}

static void enclose(struct outlier_summary *summary, const struct shape *shape, uint64_t element)
{
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        uint64_t place = element % shape->extent[axis];
        element /= shape->extent[axis];
        summary->lowest[axis] = summary->count ? MIN(summary->lowest[axis], place) : place;
        summary->highest[axis] = MAX(summary->highest[axis], place);
    }
}

struct outlier_summary outliers_summary(const struct outliers *outliers, struct analysis *analysis,
                                        unsigned array)
{
    const struct view *source = trace_view(analysis->trace, array);
    const uint8_t *written = analysis->cpu->arrays[array].written;
    struct outlier_summary summary = {0};
    double furthest = -1;
    for (guint i = 0; i < outliers->list->len; i++) {
        const struct outlier *outlier = outlier_at(outliers, i);
        if (outlier->array != array)
            continue;
        enclose(&summary, &source->shape, outlier->element);
        bool is_written = !written || written[outlier->element];
        summary.count++;
        summary.never_written += !is_written;
        summary.nonfinite += is_written && isinf(outlier->error);
        double allowed = allowed_error(analysis, array, outlier->element);
        double excess = outlier->error / (element_is_float(source->type) ? allowed : allowed + 1);
        if (is_written && excess > furthest) {
            furthest = excess;
            summary.worst = outlier->element;
            summary.value = outlier->value;
            summary.truth =
                element_value(source->type, analysis_truth(analysis)->arrays[array].values, outlier->element);
            summary.allowed = allowed;
        }
    }
    return summary;
}

uint8_t *outliers_marks(const struct outliers *outliers, const struct analysis *analysis, unsigned array)
{
    uint8_t *marks = NULL;
    for (guint i = 0; i < outliers->list->len; i++) {
        if (outlier_at(outliers, i)->array != array)
            continue;
        if (!marks)
            marks = g_new0(uint8_t, trace_view(analysis->trace, array)->count);
        marks[outlier_at(outliers, i)->element] = 1;
    }
    return marks;
}

unsigned patience_for(const struct analysis *analysis, double cost)
{
    enum { LEAST = 3, MOST = 16 };
    const double BUDGET = 4e9;
    return (unsigned)CLAMP(BUDGET / (cost * (work_of(analysis->cpu) + 1)), LEAST, MOST);
}
