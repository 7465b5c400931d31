#include "explain/summary.h"

#include "explain/evidence.h"
#include "rounding/envelope.h"

#include <math.h>

bool errs_only_around_zero(const struct analysis *analysis)
{
    if (!analysis->reference)
        return false;
    struct distance cpu = distance_between(analysis, analysis->cpu, analysis->reference);
    struct distance device = distance_between(analysis, analysis->device, analysis->reference);
    bool has_relative = (cpu.size > 0 && !cpu.is_absolute) || (device.size > 0 && !device.is_absolute);
    return (cpu.is_absolute || device.is_absolute) && !has_relative;
}

/* NaN where there is no one exact result, or the error is not of the kind that the table shows. */
static double error_for_table(const struct analysis *analysis, const struct side_result *result)
{
    if (!analysis->reference || (analysis->order_changes_truth && result != analysis->cpu))
        return NAN;
    struct distance error = distance_between(analysis, result, analysis->reference);
    bool has_no_unit = error.size == 0 || isinf(error.size);
    return has_no_unit || error.is_absolute == analysis->record->errors_are_absolute ? error.size : NAN;
}

/* `classes` has one run for each distinct result so far. */
static void add_row(const struct analysis *analysis, GPtrArray *classes, struct setting_run row,
                    const struct side_result *result)
{
    while (row.bits_class < classes->len && !side_results_agree(result, classes->pdata[row.bits_class]))
        row.bits_class++;
    if (row.bits_class == classes->len)
        g_ptr_array_add(classes, (void *)result);
    row.error = error_for_table(analysis, result);
    row.gpu_seconds = result->gpu_seconds;
    g_array_append_val(analysis->record->explanation->runs, row);
}

static void fill_table(const struct device_runs *runs)
{
    g_autoptr(GPtrArray) classes = g_ptr_array_new();
    add_row(runs->analysis, classes, (struct setting_run){.kind = RUN_CPU}, runs->analysis->cpu);
    for (guint i = 0; i < runs->runs->len; i++) {
        const struct device_run *run = &g_array_index(runs->runs, struct device_run, i);
        struct setting_run row = {.kind = run->is_repeat ? RUN_REPEAT : RUN_OTHER,
                                  .arithmetic = run->arithmetic};
        if (i == 0)
            row.kind = RUN_CHOSEN;
        add_row(runs->analysis, classes, row, run->result);
    }
}

/* The mean square of an array's exact values. */
static long double mean_square(const struct analysis *analysis, unsigned index)
{
    const struct view *array = trace_view(analysis->trace, index);
    const struct array_values *exact = &analysis->reference->arrays[index];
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
static void add_array(const struct analysis *analysis, unsigned index, struct square_sums *relative,
                      struct square_sums *absolute)
{
    const struct view *array = trace_view(analysis->trace, index);
    const struct array_values *on_device = &analysis->device->arrays[index],
                              *on_cpu = &analysis->cpu->arrays[index];
    g_autofree double *apart = element_errors(array->type, array->count, on_device, on_cpu);
    g_autofree double *device_errors = errors_against_truth(analysis, index, on_device);
    g_autofree double *cpu_errors = errors_against_truth(analysis, index, on_cpu);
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

    long double size = analysis->envelopes[index].is_zero ? 0 : mean_square(analysis, index);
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
    const struct analysis *analysis = runs->analysis;
    fill_table(runs);
    if (!analysis->reference || analysis->record->settling == SETTLING_UNSETTLED)
        return;
    struct square_sums relative = {0}, absolute = {0};
    FOR_EACH_COMPARED(index, analysis)
        add_array(analysis, index, &relative, &absolute);
    analysis->record->explanation->relative_rms = roots_of(relative);
    analysis->record->explanation->absolute_rms = roots_of(absolute);
}
