/* Judges the arrays that the user's own program wrote. That program may round, contract and call its math
 * library in its own way, and it may add in one loop what the kernel adds as a tree. Anything else is another
 * computation. */
#include "judge/judge.h"
#include "judge/outliers.h"
#include "rounding/envelope.h"

#include <math.h>
#include <stdlib.h>

static struct array_values expected_of(const struct analysis *analysis, unsigned index)
{
    return (struct array_values){.values = trace_view(analysis->trace, index)->expected};
}

/* Adds the elements for which the kernel has no number to offer, though one is expected. An expected NaN asks
 * for none. Nor does a zero where a launch copied unwritten bytes over written ones, as it does a struct's
 * padding. */
static void find_missing(struct outliers *outliers, struct analysis *analysis, unsigned index)
{
    const struct view *array = trace_view(analysis->trace, index);
    const struct array_values *cpu = &analysis->cpu->arrays[index];
    const void *truth = analysis_truth(analysis)->arrays[index].values,
               *device = analysis->device->arrays[index].values;
    bool starts_unwritten = view_starts_unwritten(analysis->trace, array);
    for (size_t i = 0; i < array->count; i++) {
        double value = element_value(array->type, array->expected, i);
        bool is_missing;
        if (cpu->written && !cpu->written[i])
            is_missing = !isnan(value) && (starts_unwritten || value != 0);
        else
            is_missing =
                isfinite(value) && !isfinite(element_value(array->type, cpu->values, i)) &&
                !isfinite(element_value(array->type, device, i)) &&
                fabs(value - element_value(array->type, truth, i)) <= allowed_error(analysis, index, i);
        if (is_missing)
            g_array_append_val(outliers->list, ((struct outlier){index, i, value, INFINITY}));
    }
}

struct ranked {
    double value, allowed;
};

/* NaNs come last. */
static int by_value(const void *a, const void *b)
{
    double x = ((const struct ranked *)a)->value, y = ((const struct ranked *)b)->value;
    return isnan(x) || isnan(y) ? !!isnan(x) - !!isnan(y) : (x > y) - (x < y);
}

/* Whether the expected array holds the truth's values in another order: sorted, they agree within rounding.
 */
static bool is_permutation(struct analysis *analysis, unsigned index)
{
    const struct view *array = trace_view(analysis->trace, index);
    const struct array_values *truth = &analysis_truth(analysis)->arrays[index];
    g_autofree struct ranked *own = g_new(struct ranked, array->count + 1),
                             *theirs = g_new(struct ranked, array->count + 1);
    size_t count = 0;
    for (size_t i = 0; i < array->count; i++) {
        if (truth->written && !truth->written[i])
            continue;
        own[count] =
            (struct ranked){element_value(array->type, truth->values, i), allowed_error(analysis, index, i)};
        theirs[count++] = (struct ranked){element_value(array->type, array->expected, i), 0};
    }
    qsort(own, count, sizeof *own, by_value);
    qsort(theirs, count, sizeof *theirs, by_value);
    for (size_t i = 0; i < count; i++) {
        /* Close values can swap ranks, so a neighbour's error counts too. */
        double allowed =
            fmax(own[i].allowed, fmax(own[i - (i > 0)].allowed, own[MIN(i + 1, count - 1)].allowed));
        if (by_value(&own[i], &theirs[i]) != 0 && !(fabs(own[i].value - theirs[i].value) <= allowed))
            return false;
    }
    return true;
}

static bool drop_permuted(struct outliers *outliers, struct analysis *analysis, GError **error)
{
    if (outliers->list->len == 0)
        return true;
    if (!find_order_dependence(analysis, error))
        return false;
    FOR_EACH_COMPARED(index, analysis) {
        struct array_judgement *judgement = &analysis_array(analysis, index)->judgement;
        if (judgement->follows_order && outliers_summary(outliers, analysis, index).count &&
            is_permutation(analysis, index)) {
            judgement->is_permuted = true;
            outliers_drop_array(outliers, index);
        }
    }
    return true;
}

/* The allowance for the order of sums comes last, so that the report can say which matches rest on it. */
static void allow_for_order(struct outliers *outliers, struct analysis *analysis)
{
    FOR_EACH_COMPARED(index, analysis)
        analysis_array(analysis, index)->judgement.reordered = outliers_summary(outliers, analysis, index);
    outliers_try(outliers, analysis, widen_by_reordering, patience_for(analysis, REORDERING_COST));
}

/* Among many correct elements the worst is further out. The margin is 1 up to 4,096 of them, and 2 at 16
 * million. */
static double margin_for_many(const struct analysis *analysis)
{
    enum { FEW_BITS = 12 };
    double count = 1;
    FOR_EACH_COMPARED(index, analysis)
        if (expected_of(analysis, index).values)
            count += (double)trace_view(analysis->trace, index)->count;
    return fmax(1, log2(count) / FEW_BITS);
}

bool judge_expected(struct analysis *analysis, GError **error)
{
    g_auto(outliers_t) outliers = outliers_new(margin_for_many(analysis));
    FOR_EACH_COMPARED(index, analysis) {
        struct array_values expected = expected_of(analysis, index);
        const struct recorded_array *array = analysis_array(analysis, index);
        const struct array_values *device = &analysis->device->arrays[index];
        if (!expected.values)
            continue;
        /* The expected array may come from a GPU, or from a compiler that contracts as nvcc does. */
        if (!array->device_unexplained && !array->judgement.follows_order)
            widen_envelope(analysis, index, device);
        outliers_find(&outliers, analysis, index, &expected, device, 0);
    }
    outliers_try(&outliers, analysis, widen_by_random_rounding, patience_for(analysis, RANDOM_ROUNDING_COST));
    const struct rounding_runs *runs = &analysis->rounding_runs;
    analysis->record->judgement.rounding_is_unmeasured = runs->random > 0 && runs->failed == runs->random;
    if (!drop_permuted(&outliers, analysis, error))
        return false;
    allow_for_order(&outliers, analysis);

    FOR_EACH_COMPARED(index, analysis) {
        struct recorded_array *array = analysis_array(analysis, index);
        if (!expected_of(analysis, index).values)
            continue;
        find_missing(&outliers, analysis, index);
        array->judgement.expected = outliers_summary(&outliers, analysis, index);
        array->expected_unexplained = array->judgement.expected.count > 0;
        array->expected_beyond = outliers_marks(&outliers, analysis, index);
    }
    return true;
}
