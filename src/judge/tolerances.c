#include "judge/tolerances.h"

#include "stats/array.h"
#include "wording/wording.h"

#include <math.h>

static struct stats stats_against_truth(const struct study *study, const struct trial *trial, unsigned index)
{
    const struct plan_array *array = plan_array(study->plan, index);
    const struct trial_array *own = trial_array(trial, study->plan, index),
                             *truth = &study_truth(study)->arrays[index];
    if (!own)
        return (struct stats){0};
    struct array_pair pair = {array->type,   array->count,    own->values,
                              truth->values, truth->residual, truth->written};
    return stats_of_arrays(&pair, NO_TOLERANCE);
}

/* Where every element is right to about as many digits as the largest, a bound relative to each one is
 * as safe as one for the whole array, and does not wave the small ones through. NaN where it is not. */
static double worst_relative_error(const struct study *study, const GPtrArray *trials, unsigned index)
{
    enum { ABOUT_AS_MANY = 16 };
    const struct envelope *envelope = &study->envelopes[index];
    double worst = envelope->error / envelope->scale, limit = fmin(ABOUT_AS_MANY * worst, 1e-3);
    if (!element_is_float(plan_array(study->plan, index)->type))
        return NAN;
    for (guint i = 0; i <= trials->len; i++) {
        struct stats stats =
            stats_against_truth(study, i < trials->len ? trials->pdata[i] : study->cpu, index);
        worst = stats.near_zero ? INFINITY : fmax(worst, stats.max_rel);
    }
    return worst <= limit ? worst : NAN;
}

/* Two results may each be off by the most that was seen, in opposite ways; the rest of the margin is for
 * what was not seen. */
void suggest_tolerances(struct study *study, const GPtrArray *trials, bool order_matters)
{
    enum { MARGIN = 8 };
    for (guint i = 0; i < trials->len; i++)
        widen_envelopes(study, trials->pdata[i]);
    FOR_EACH_COMPARED(index, study) {
        const struct envelope *envelope = &study->envelopes[index];
        struct recorded_array *array = study_array(study, index);
        array->rtol = order_matters ? NAN : MARGIN * worst_relative_error(study, trials, index);
        array->atol = isnan(array->rtol) ? MARGIN * envelope->error : NAN;
        if (!envelope->is_zero && envelope->scale > 0 && array->atol >= envelope->scale)
            add_advice(study->record,
                       "The tolerance for %s is larger than its values, so it would pass a real bug too.",
                       array->name);
    }
}
