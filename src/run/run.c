/* The order of the sides. The CPU goes first, since its checks say whether the GPU can safely follow. */
#include "run/run.h"

#include "base/progress.h"
#include "base/text.h"
#include "budget/shares.h"
#include "defects/defects.h"
#include "device/gpu.h"
#include "exact/exact.h"
#include "judge/judge.h"
#include "rounding/envelope.h"
#include "run/printed.h"
#include "run/scale.h"
#include "side/own_error.h"
#include "side/recompute.h"

#include <math.h>

static struct side_spec checked_cpu(bool explains, struct own_errors *own_errors)
{
    return (struct side_spec){.label = "CPU",
                              .variant = HOST_BUILD,
                              .machine = {.finds_races = true, .finds_unwritten = true},
                              .takes_snapshots = true,
                              .launch_hook = own_errors_noting(own_errors),
                              .stops_after_defect = explains};
}

static bool finish_cpu(struct analysis *analysis, struct side *cpu, GError **error)
{
    analysis->cpu = side_finish(cpu, error);
    if (!analysis->cpu)
        return false;
    analysis->decoded_kernels =
        runner_decoded_kernels(analysis->runner, analysis->runner->workload, HOST_BUILD, NULL);
    if (analysis->runner->workload->step_limit) {
        analysis->record->judgement.planned_steps = analysis->trace->steps;
        analysis->record->judgement.steps_after_defect = STEPS_AFTER_DEFECT;
    }
    if (analysis->runner->is_sampled)
        record_coverage(analysis);
    recheck_findings(analysis);
    analysis->record->order_dependent = side_result_finding(analysis->cpu, FINDING_RACE) ||
                                        side_result_finding(analysis->cpu, FINDING_DIVERGENT_BARRIER);
    begin_envelopes(analysis);
    analysis->runner->loop_limit = runner_loop_limit_after(analysis->runner, analysis->cpu->work);
    return true;
}

static bool endangers_gpu(const struct side_result *cpu)
{
    return side_result_finding(cpu, FINDING_OUT_OF_BOUNDS) || side_result_finding(cpu, FINDING_MISALIGNED) ||
           side_result_finding(cpu, FINDING_DIVERGENT_BARRIER) ||
           side_result_finding(cpu, FINDING_FAILED_LAUNCH);
}

static struct side_spec device_side(const struct analysis *analysis, unsigned repeat)
{
    struct arithmetic arithmetic = analysis->record->arithmetic;
    if (!analysis->record->emulated)
        return on_gpu(arithmetic);
    struct side_spec device = emulation(arithmetic, 1 + repeat);
    /* Without the CPU side, nothing else would learn which kernels must keep their order. */
    device.machine.finds_races = !analysis->cpu;
    return device;
}

static bool run_repeats(struct analysis *analysis, GError **error)
{
    analysis->record->distinct_results = 1;
    if (analysis->record->repeat == 1)
        return true;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(seen, side_result_digest(analysis->device));
    for (unsigned repeat = 1; repeat < analysis->record->repeat; repeat++) {
        g_autoptr(side_result_t) again =
            run_side(analysis->runner, analysis->runner->workload, device_side(analysis, repeat), error);
        if (!again)
            return false;
        g_hash_table_add(seen, side_result_digest(again));
        FOR_EACH_COMPARED(index, analysis) {
            struct recorded_array *array = analysis_array(analysis, index);
            array->repeat_spread =
                fmax(array->repeat_spread, gap_ratio(side_result_gap(again, analysis->device, index)));
        }
    }
    analysis->record->distinct_results = g_hash_table_size(seen);
    return true;
}

static void choose_device(struct analysis *analysis)
{
    struct runner *runner = analysis->runner;
    /* A sampled run ends before its defect. */
    bool is_in_danger = analysis->cpu && endangers_gpu(analysis->cpu) && !runner->workload->event_limit;
    analysis->record->emulated = !runner->gpu || (is_in_danger && !runner->settings->force);
    analysis->record->judgement.spares_gpu = runner->gpu && analysis->record->emulated;
}

static bool has_reference(const struct analysis *analysis)
{
    const struct settings *settings = analysis->runner->settings;
    return settings->cpu && settings->reference != REFERENCE_NONE && !analysis->record->order_dependent &&
           !analysis->runner->workload->event_limit;
}

static bool run_device(struct analysis *analysis, struct own_errors *own_errors, GError **error)
{
    choose_device(analysis);
    if (!analysis->record->emulated)
        announce_gpu_printing(analysis->cpu);
    struct side_spec device = device_side(analysis, 0);
    device.takes_snapshots = analysis->cpu != NULL;
    bool measures = has_reference(analysis) && !side_result_has_defect(analysis->cpu);
    g_autoptr(recomputation_t) sampled =
        measures && analysis->runner->is_sampled
            ? recomputation_new(analysis->runner, SHARE_OF_OWN_ERRORS * analysis->runner->budget)
            : NULL;
    if (measures)
        device.launch_hook = sampled ? recomputation_of_device(sampled, analysis->record->kernels)
                                     : own_errors_measuring(own_errors);
    analysis->device = run_side(analysis->runner, analysis->runner->workload, device, error);
    if (analysis->record->emulated)
        show_printed(analysis->cpu, analysis->device);
    return analysis->device != NULL;
}

/* The reference takes longest, so it follows the CPU side closely, and goes on while the device runs. They
 * share one team of threads, and each fills the other's gaps. */
static bool run_sides(struct analysis *analysis, bool explains, struct own_errors *own_errors, GError **error)
{
    struct runner *runner = analysis->runner;
    if (!runner->settings->cpu)
        return run_device(analysis, own_errors, error);
    struct side *cpu = side_new(runner, runner->workload, checked_cpu(explains, own_errors), error),
                *reference = NULL;
    if (!cpu)
        return false;
    if (has_reference(analysis) && !runner->is_sampled && !runner->rewriting) {
        reference = side_new(runner, runner->workload, first_reference(analysis), NULL);
        g_assert(reference); /* It runs the kernels that the CPU side has decoded. */
    }
    bool good = false;
#pragma omp parallel
#pragma omp master
    {
        if (reference)
            side_run_ahead(cpu, reference);
            /* A task of its own, or its launches would wait for the reference too. */
#pragma omp task if (false)
        good = finish_cpu(analysis, cpu, error) && run_device(analysis, own_errors, error);
        if (reference && !(good && has_reference(analysis)))
            side_abandon(reference);
    }
    if (good && has_reference(analysis))
        return compute_reference(analysis, reference, error);
    side_free(reference);
    return good;
}

static bool run_sides_and_kernels(struct analysis *analysis, bool explains, GError **error)
{
    struct side_spec reference = first_reference(analysis);
    struct own_errors *own_errors = own_errors_new(
        analysis->runner, has_reference(analysis) ? &reference : NULL, analysis->record->kernels);
    bool good = run_sides(analysis, explains, own_errors, error);
    if (good && analysis->reference && !side_result_has_defect(analysis->cpu))
        own_errors_from_sides(own_errors, analysis->device, analysis->reference);
    own_errors_free(own_errors);
    return good;
}

static bool record_device(struct analysis *analysis, GError **error)
{
    struct runner *runner = analysis->runner;
    struct record *record = analysis->record;
    const struct build *build =
        runner_build(runner, runner->workload, device_build(runner->settings->arithmetic), NULL);
    record->device_name = g_strdup(record->emulated ? "emulated device" : gpu_info(runner->gpu)->name);
    record->driver = g_strdup(record->emulated ? "" : gpu_info(runner->gpu)->driver);
    record->compiler = g_strdup(build->compiler);
    record->arch = g_strdup(build->arch);
    record->source_hash = g_strdup(build->source_hash);
    record->nvcc_flags = g_strdup(build->flags);
    record->environment_flags = g_strdup(build->environment_flags);
    record->gpu_seconds = analysis->device->gpu_seconds;
    record->steps = analysis->device->steps;
    FOR_EACH_COMPARED(index, analysis) {
        const struct view *source = trace_view(analysis->trace, index);
        struct recorded_array *array = record_add_array(record, source->name);
        array->type = source->type;
        array->shape = source->shape;
    }
    if (record->arrays->len == 0 && !analysis->cpu)
        return fail(error, "%s: no launch wrote to any array, so there is nothing to compare",
                    runner->subject->path);
    return run_repeats(analysis, error);
}

static struct record *begin_record(const struct runner *runner)
{
    const struct subject *subject = runner->subject;
    struct record *record = record_new();
    record->name = g_strdup(subject->name);
    record->source_path = g_strdup(subject->source_path);
    record->arithmetic = runner->settings->arithmetic;
    record->repeat = MAX(runner->settings->repeat, 1);
    record->reference = REFERENCE_NONE;
    for (guint i = 0; i < subject->parameters->len; i++)
        g_ptr_array_add(record->parameters, g_strdup(subject->parameters->pdata[i]));
    return record;
}

static bool judge(struct analysis *analysis, GError **error)
{
    if (!side_result_has_defect(analysis->cpu))
        return judge_device(analysis, error) && judge_expected(analysis, error) &&
               note_nonfinite(analysis, error);
    report_defects(analysis);
    return true;
}

GArray *analysis_variants(const struct settings *settings)
{
    GArray *variants = g_array_new(false, false, sizeof(struct variant));
    if (settings->cpu)
        g_array_append_vals(variants, (struct variant[]){HOST_BUILD, DEBUG_BUILD}, 2);
    struct variant device = device_build(settings->arithmetic);
    return g_array_append_val(variants, device);
}

void prepare_analysis(struct runner *runner)
{
    g_autoptr(GArray) variants = analysis_variants(runner->settings);
    for (guint i = 0; i < variants->len; i++)
        runner_prepare(runner, g_array_index(variants, struct variant, i));
}

struct analysis *run_analysis(struct runner *runner, bool explains, GError **error)
{
    runner->workload = runner_workload(runner, runner->settings->arithmetic.tpb, error);
    if (!runner->workload) {
        runner_close(runner);
        return NULL;
    }
    struct analysis *analysis = g_new(struct analysis, 1);
    *analysis = (struct analysis){.runner = runner,
                                  .trace = runner->workload->trace,
                                  .record = begin_record(runner),
                                  .envelopes = g_new0(struct envelope, runner->workload->trace->views->len)};
    bool has_cpu = runner->settings->cpu;
    bool good = choose_scale(analysis, error) && run_sides_and_kernels(analysis, explains, error) &&
                record_device(analysis, error) && (!has_cpu || judge(analysis, error));
    if (!good) {
        abandon_analysis(analysis);
        return NULL;
    }
    assess_emulation(analysis);
    give_verdict(analysis);
    return analysis;
}

struct record *run_subject(struct runner *runner, GError **error)
{
    prepare_analysis(runner);
    struct analysis *analysis = run_analysis(runner, false, error);
    return analysis ? finish_analysis(analysis) : NULL;
}
