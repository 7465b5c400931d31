#include "explain/summary.h"

#include "explain/evidence.h"

#include <math.h>

bool errs_only_around_zero(const struct study *study)
{
    if (!study->reference)
        return false;
    struct distance cpu = distance_between(study, study->cpu, study->reference);
    struct distance device = distance_between(study, study->device, study->reference);
    bool has_relative = (cpu.size > 0 && !cpu.is_absolute) || (device.size > 0 && !device.is_absolute);
    return (cpu.is_absolute || device.is_absolute) && !has_relative;
}

/* NaN where there is no one exact result, or the error is not of the kind that the table shows. */
static double error_for_table(const struct study *study, const struct trial *trial)
{
    if (!study->reference || (study->order_changes_truth && trial != study->cpu))
        return NAN;
    struct distance error = distance_between(study, trial, study->reference);
    bool has_no_unit = error.size == 0 || isinf(error.size);
    return has_no_unit || error.is_absolute == study->record->errors_are_absolute ? error.size : NAN;
}

/* `classes` has one trial for each distinct result so far. */
static void add_row(const struct study *study, GPtrArray *classes, struct setting_run row,
                    const struct trial *trial)
{
    while (row.bits_class < classes->len && !trials_agree(trial, classes->pdata[row.bits_class]))
        row.bits_class++;
    if (row.bits_class == classes->len)
        g_ptr_array_add(classes, (void *)trial);
    row.error = error_for_table(study, trial);
    row.gpu_seconds = trial->gpu_seconds;
    g_array_append_val(study->record->explanation->runs, row);
}

static void fill_table(const struct device_runs *runs)
{
    g_autoptr(GPtrArray) classes = g_ptr_array_new();
    add_row(runs->study, classes, (struct setting_run){.kind = RUN_CPU}, runs->study->cpu);
    for (guint i = 0; i < runs->runs->len; i++) {
        const struct device_run *run = &g_array_index(runs->runs, struct device_run, i);
        struct setting_run row = {.kind = run->is_repeat ? RUN_REPEAT : RUN_OTHER,
                                  .arithmetic = run->arithmetic};
        if (i == 0)
            row.kind = RUN_CHOSEN;
        add_row(runs->study, classes, row, run->trial);
    }
}

/* The mean square error of a side in an array: over that of the exact values, or absolute if they are zero.
 */
static long double mean_square_error(const struct study *study, const struct trial *side, unsigned index)
{
    const struct view *array = trace_view(study->trace, index);
    const struct array_values *exact = &study->reference->arrays[index];
    g_autofree double *errors = errors_against_truth(study, index, &side->arrays[index]);
    long double error_squares = 0, value_squares = 0;
    size_t written = 0;
    for (size_t i = 0; i < array->count; i++) {
        if (exact->written && !exact->written[i])
            continue;
        long double error = errors[i];
        long double value = element_value(array->type, exact->values, i);
        error_squares += error * error;
        value_squares += isfinite(value) ? value * value : 0;
        written++;
    }
    bool is_relative = !study->envelopes[index].is_zero && value_squares > 0;
    return error_squares / (is_relative ? value_squares : (long double)MAX(written, 1));
}

/* An array in which the two sides agree says nothing about which is nearer, and would only drown the others.
 */
static struct rms_errors rms_errors_of(const struct study *study, bool around_zero)
{
    long double device = 0, cpu = 0;
    unsigned arrays = 0;
    FOR_EACH_COMPARED(index, study) {
        const struct envelope *envelope = &study->envelopes[index];
        bool is_zero = envelope->is_zero || envelope->scale == 0;
        if (is_zero != around_zero || trial_gap(study->device, study->cpu, index).differing == 0)
            continue;
        device += mean_square_error(study, study->device, index);
        cpu += mean_square_error(study, study->cpu, index);
        arrays++;
    }
    if (arrays == 0)
        return (struct rms_errors){0};
    return (struct rms_errors){true, (double)sqrtl(device / arrays), (double)sqrtl(cpu / arrays)};
}

void summarise_runs(const struct device_runs *runs)
{
    const struct study *study = runs->study;
    fill_table(runs);
    if (!study->reference || study->record->settling == SETTLING_UNSETTLED)
        return;
    study->record->explanation->relative_rms = rms_errors_of(study, false);
    study->record->explanation->absolute_rms = rms_errors_of(study, true);
}
