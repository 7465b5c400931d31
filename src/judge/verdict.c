/* The verdict, and the facts that its headline gives. */
#include "judge/judge.h"
#include "run/study.h"

#include <math.h>

/* Half the digits are lost, or for a double all but six. */
static double ruinous_error(enum element_type type)
{
    enum { BITS_LEFT = 20 };
    return ldexp(1, -MIN(precision_of(type) / 2, BITS_LEFT));
}

double study_ruin(const struct study *study, unsigned index)
{
    enum { SUBNORMAL_STEPS = 1024 };
    const struct envelope *envelope = &study->envelopes[index];
    enum element_type type = trace_view(study->trace, index)->type;
    if (envelope->is_zero || envelope->cpu_error == 0)
        return 0;
    /* Values that fade into the subnormals lose digits, but only as they cease to matter. */
    double most_digits = fmax(ruinous_error(type) * envelope->scale, SUBNORMAL_STEPS * spacing_at(type, 0));
    /* A count is off by one whenever a value falls on the edge of its bin. */
    return envelope->cpu_error / (element_is_float(type) ? most_digits : fmax(0.05 * envelope->scale, 1));
}

const char *study_ruined_array(const struct study *study)
{
    const char *ruined = NULL;
    double worst = 1;
    FOR_EACH_COMPARED(index, study) {
        if (study_ruin(study, index) > worst) {
            worst = study_ruin(study, index);
            ruined = trace_view(study->trace, index)->name;
        }
    }
    return ruined;
}

/* The largest error that rounding explains in any element, relative to the array's largest value. */
static double relative_envelope(struct study *study, unsigned index)
{
    const struct envelope *envelope = &study->envelopes[index];
    if (envelope->scale == 0 || envelope->is_zero)
        return NAN;
    return largest_allowed_error(study, index) / envelope->scale;
}

static enum verdict verdict_of(const struct study *study)
{
    if (study->cpu && trial_has_defect(study->cpu))
        return VERDICT_DEFECT;
    if (!study->cpu || study->record->arrays->len == 0)
        return VERDICT_NONE;
    FOR_EACH_COMPARED(index, study)
        if (study_array(study, index)->device_unexplained || study_array(study, index)->expected_unexplained)
            return VERDICT_UNEXPLAINED;
    if (study->order_changes_truth)
        return VERDICT_ORDER_DEPENDENT;
    bool is_identical = trials_agree(study->device, study->cpu) && study->record->distinct_results <= 1;
    return is_identical ? VERDICT_IDENTICAL : VERDICT_ROUNDING;
}

void give_verdict(struct study *study)
{
    struct record *record = study->record;
    record->verdict = verdict_of(study);
    if (record->verdict == VERDICT_DEFECT || record->verdict == VERDICT_NONE)
        return;
    FOR_EACH_COMPARED(index, study)
        study_array(study, index)->envelope = relative_envelope(study, index);
    struct judgement *judgement = &record->judgement;
    judgement->ruined_array = g_intern_string(study_ruined_array(study));
    judgement->cpu_equals_reference = record->verdict == VERDICT_IDENTICAL && study->reference &&
                                      trials_agree(study->cpu, study->reference);
    if (study->device_adds_error)
        judgement->device_distance = study_distance(study, study->device, study->cpu);
}
