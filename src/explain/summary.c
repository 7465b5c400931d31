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

/* The mean square of an array's exact values. */
static long double mean_square(const struct study *study, unsigned index)
{
    const struct view *array = trace_view(study->trace, index);
    const struct array_values *exact = &study->reference->arrays[index];
    long double squares = 0;
    size_t count = 0;
    for (size_t i = 0; i < array->count; i++) {
        long double value = element_value(array->type, exact->values, i);
        if (isfinite(value) && (!exact->written || exact->written[i])) {
            squares += value * value;
            count++;
        }
    }
    return squares / MAX(count, 1);
}

/* Sums of mean square errors, over some arrays. */
struct square_sums {
    long double device, cpu;
    unsigned arrays;
};

/* Elements in which the sides agree say nothing about which is nearer, and would drown the others. */
static void add_array(const struct study *study, unsigned index, struct square_sums *relative,
                      struct square_sums *absolute)
{
    const struct view *array = trace_view(study->trace, index);
    const struct array_values *on_device = &study->device->arrays[index],
                              *on_cpu = &study->cpu->arrays[index];
    g_autofree double *apart = element_errors(array->type, array->count, on_device, on_cpu);
    g_autofree double *device_errors = errors_against_truth(study, index, on_device);
    g_autofree double *cpu_errors = errors_against_truth(study, index, on_cpu);
    long double device = 0, cpu = 0;
    size_t differing = 0;
    for (size_t i = 0; i < array->count; i++) {
        if (apart[i] == 0)
            continue;
        device += (long double)device_errors[i] * device_errors[i];
        cpu += (long double)cpu_errors[i] * cpu_errors[i];
        differing++;
    }
    if (differing == 0)
        return;

    long double size = study->envelopes[index].is_zero ? 0 : mean_square(study, index);
    struct square_sums *sums = size > 0 ? relative : absolute;
    long double unit = differing * (size > 0 ? size : 1);
    sums->device += device / unit;
    sums->cpu += cpu / unit;
    sums->arrays++;
}

static struct rms_errors roots_of(struct square_sums sums)
{
    if (sums.arrays == 0)
        return (struct rms_errors){0};
    return (struct rms_errors){true, (double)sqrtl(sums.device / sums.arrays),
                               (double)sqrtl(sums.cpu / sums.arrays)};
}

void summarise_runs(const struct device_runs *runs)
{
    const struct study *study = runs->study;
    fill_table(runs);
    if (!study->reference || study->record->settling == SETTLING_UNSETTLED)
        return;
    struct square_sums relative = {0}, absolute = {0};
    FOR_EACH_COMPARED(index, study)
        add_array(study, index, &relative, &absolute);
    study->record->explanation->relative_rms = roots_of(relative);
    study->record->explanation->absolute_rms = roots_of(absolute);
}
