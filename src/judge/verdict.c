/* The verdict, and the facts that its headline gives. */
#include "analysis/analysis.h"
#include "judge/judge.h"
#include "rounding/envelope.h"

#include <math.h>

/* Half the digits are lost, or for a double all but six. */
static double error_that_loses_digits(enum element_type type)
{
    enum { BITS_LEFT = 20 };
    return ldexp(1, -MIN(precision_of(type) / 2, BITS_LEFT));
}

double digit_loss(const struct analysis *analysis, unsigned index)
{
    enum { SUBNORMAL_STEPS = 1024 };
    const struct envelope *envelope = &analysis->envelopes[index];
    enum element_type type = trace_view(analysis->trace, index)->type;
    if (envelope->is_zero || envelope->cpu_error == 0)
        return 0;
    /* Values that fade into the subnormals lose digits, but only as they cease to matter. */
    double most_digits =
        fmax(error_that_loses_digits(type) * envelope->scale, SUBNORMAL_STEPS * spacing_at(type, 0));
    /* A count is off by one whenever a value falls on the edge of its bin. */
    return envelope->cpu_error / (element_is_float(type) ? most_digits : fmax(0.05 * envelope->scale, 1));
}

const char *find_array_losing_digits(const struct analysis *analysis)
{
    const char *worst_array = NULL;
    double worst = 1;
    FOR_EACH_COMPARED(index, analysis) {
        if (digit_loss(analysis, index) > worst) {
            worst = digit_loss(analysis, index);
            worst_array = trace_view(analysis->trace, index)->name;
        }
    }
    return worst_array;
}

/* The largest error that rounding explains in any element, relative to the array's largest value. */
static double relative_envelope(struct analysis *analysis, unsigned index)
{
    const struct envelope *envelope = &analysis->envelopes[index];
    if (envelope->scale == 0 || envelope->is_zero)
        return NAN;
    return largest_allowed_error(analysis, index) / envelope->scale;
}

static enum verdict verdict_of(const struct analysis *analysis)
{
    if (analysis->cpu && side_result_has_defect(analysis->cpu))
        return VERDICT_DEFECT;
    if (!analysis->cpu || analysis->record->arrays->len == 0)
        return VERDICT_NONE;
    FOR_EACH_COMPARED(index, analysis)
        if (analysis_array(analysis, index)->device_unexplained ||
            analysis_array(analysis, index)->expected_unexplained)
            return VERDICT_UNEXPLAINED;
    if (analysis->order_changes_truth)
        return VERDICT_ORDER_DEPENDENT;
    bool is_identical =
        side_results_agree(analysis->device, analysis->cpu) && analysis->record->distinct_results <= 1;
    return is_identical ? VERDICT_IDENTICAL : VERDICT_ROUNDING;
}

void give_verdict(struct analysis *analysis)
{
    struct record *record = analysis->record;
    record->verdict = verdict_of(analysis);
    if (record->verdict == VERDICT_DEFECT || record->verdict == VERDICT_NONE)
        return;
    FOR_EACH_COMPARED(index, analysis)
        analysis_array(analysis, index)->envelope = relative_envelope(analysis, index);
    struct judgement *judgement = &record->judgement;
    judgement->array_losing_digits = g_intern_string(find_array_losing_digits(analysis));
    judgement->cpu_equals_reference = record->verdict == VERDICT_IDENTICAL && analysis->reference &&
                                      side_results_agree(analysis->cpu, analysis->reference);
    if (analysis->device_adds_error)
        judgement->device_distance = analysis_distance(analysis, analysis->device, analysis->cpu);
}
