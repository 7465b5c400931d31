/* Where the NaNs and infinities in a result come from. All sides may agree on one that a bug made. */
#include "base/text.h"
#include "case/case.h"
#include "run/watch.h"

#include <math.h>

static const char *array_with_nonfinite(const struct study *study, const struct trial *trial)
{
    FOR_EACH_COMPARED(index, study) {
        const struct plan_array *array = plan_array(study->plan, index);
        const uint8_t *written = study->cpu->arrays[index].written;
        for (size_t i = 0; element_is_float(array->type) && i < array->count; i++)
            if (!isfinite(element_value(array->type, trial->arrays[index].values, i)) &&
                (!written || written[i]))
                return array->name;
    }
    return NULL;
}

/* A NaN from operands that are no NaN, or an infinity from finite ones. */
static bool makes_nonfinite(const struct observation *observation, size_t lane)
{
    double result = observed_value(observation, -1, lane);
    bool is_new = !isfinite(result);
    for (int i = 0; is_new && i < observed_operand_count(observation); i++)
        is_new = isnan(result) ? !isnan(observed_value(observation, i, lane))
                               : isfinite(observed_value(observation, i, lane));
    return is_new;
}

/* As in 1 / 0, 0 / 0 and log(0). A zero addend is harmless. */
static bool has_zero_operand(const struct sighting *sighting)
{
    for (int i = 0; sighting->code != FLOAT_FMA && i < sighting->operand_count; i++)
        if (sighting->operands[i] == 0)
            return true;
    return false;
}

/* The infinities of atanh(1) and log1p(-1) are exact. The NaN of inf - inf follows an overflow. */
static bool overflows(const struct sighting *sighting)
{
    if (isnan(sighting->result))
        return isinf(sighting->operands[0]);
    return sighting->operand_count != 1 || fabs(sighting->operands[0]) != 1;
}

static bool input_has_nonfinite(const struct plan *plan)
{
    for (guint index = 0; index < plan->arrays->len; index++) {
        const struct plan_array *array = plan_array(plan, index);
        for (size_t i = 0; array->initial && element_is_float(array->type) && i < array->count; i++)
            if (!isfinite(element_value(array->type, array->initial, i)))
                return true;
    }
    return false;
}

bool note_nonfinite(struct study *study, GError **error)
{
    const char *on_cpu = array_with_nonfinite(study, study->cpu);
    const char *array = on_cpu ? on_cpu : array_with_nonfinite(study, study->device);
    if (!array)
        return true;
    struct simulation side =
        on_cpu ? (struct simulation){.variant = HOST_BUILD} : emulation(study->record->arithmetic, 1);
    side.label = "looking for the first NaN";
    struct sighting first;
    if (!watch_for(study, side, makes_nonfinite, &first, error))
        return false;
    study->nonfinite_array = array;
    study->nonfinite_origin = first.location;
    study->nonfinite_source = has_zero_operand(&first) ? FROM_ZERO
                              : overflows(&first)      ? FROM_OVERFLOW
                                                       : FROM_OUTSIDE_DOMAIN;
    if (first.was_seen) {
        g_autofree char *text = case_source_line(study->plan, first.location.file ? first.location.file : "",
                                                 first.location.line);
        study_note(study, "The first %s%s arises%s at %s: %s", isnan(first.result) ? "NaN" : "infinity",
                   on_cpu ? "" : " on the device", study_step_text(study, first.launch),
                   place_text(first.location), text);
    } else if (input_has_nonfinite(study->plan)) {
        study_note(study, "No operation makes a NaN or an infinity; the input already holds some.");
    } else {
        study_note(
            study,
            "No operation makes the NaN or infinity in %s: it is an argument, or a constant in the compiled "
            "code. The optimiser leaves such a NaN where a variable is read before it is written.",
            array);
    }
    return true;
}
