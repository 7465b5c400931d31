/* The order of the sides. The CPU goes first, since its checks say whether the GPU can safely follow. */
#include "run/run.h"

#include "base/progress.h"
#include "base/text.h"
#include "budget/recompute.h"
#include "device/gpu.h"
#include "run/own_error.h"
#include "run/printed.h"
#include "run/scale.h"

#include <math.h>

static struct simulation checked_cpu(bool explains, struct own_errors *own_errors)
{
    return (struct simulation){.label = "CPU",
                               .variant = HOST_BUILD,
                               .machine = {.finds_races = true, .finds_unwritten = true},
                               .samples = true,
                               .launch_hook = own_errors_noting(own_errors),
                               .stops_after_defect = explains};
}

static bool finish_cpu(struct study *study, struct side *cpu, GError **error)
{
    study->cpu = side_finish(cpu, error);
    if (!study->cpu)
        return false;
    study->programs = lab_programs(study->lab, study->lab->stage, HOST_BUILD, NULL);
    if (study->lab->stage->step_limit) {
        study->record->judgement.planned_steps = study->trace->steps;
        study->record->judgement.steps_after_defect = STEPS_AFTER_DEFECT;
    }
    if (study->lab->is_sampled)
        record_coverage(study);
    recheck_findings(study);
    study->record->order_dependent =
        trial_finding(study->cpu, FINDING_RACE) || trial_finding(study->cpu, FINDING_DIVERGENT_BARRIER);
    begin_envelopes(study);
    study->lab->loop_limit = lab_loop_limit_after(study->lab, study->cpu->work);
    return true;
}

static bool endangers_gpu(const struct trial *cpu)
{
    return trial_finding(cpu, FINDING_OUT_OF_BOUNDS) || trial_finding(cpu, FINDING_MISALIGNED) ||
           trial_finding(cpu, FINDING_DIVERGENT_BARRIER) || trial_finding(cpu, FINDING_FAILED_LAUNCH);
}

static struct simulation device_side(const struct study *study, unsigned repeat)
{
    struct arithmetic arithmetic = study->record->arithmetic;
    if (!study->record->emulated)
        return on_gpu(arithmetic);
    struct simulation device = emulation(arithmetic, 1 + repeat);
    /* Without the CPU side, nothing else would learn which kernels must keep their order. */
    device.machine.finds_races = !study->cpu;
    return device;
}

static bool run_repeats(struct study *study, GError **error)
{
    study->record->distinct_results = 1;
    if (study->record->repeat == 1)
        return true;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(seen, trial_digest(study->device));
    for (unsigned repeat = 1; repeat < study->record->repeat; repeat++) {
        g_autoptr(trial_t) again = simulate(study->lab, study->lab->stage, device_side(study, repeat), error);
        if (!again)
            return false;
        g_hash_table_add(seen, trial_digest(again));
        FOR_EACH_COMPARED(index, study) {
            struct recorded_array *array = study_array(study, index);
            array->repeat_spread =
                fmax(array->repeat_spread, gap_ratio(trial_gap(again, study->device, index)));
        }
    }
    study->record->distinct_results = g_hash_table_size(seen);
    return true;
}

static void choose_device(struct study *study)
{
    struct lab *lab = study->lab;
    /* A sampled run ends before its defect. */
    bool is_in_danger = study->cpu && endangers_gpu(study->cpu) && !lab->stage->event_limit;
    study->record->emulated = !lab->gpu || (is_in_danger && !lab->settings->force);
    study->record->judgement.spares_gpu = lab->gpu && study->record->emulated;
}

static bool has_reference(const struct study *study)
{
    const struct settings *settings = study->lab->settings;
    return settings->cpu && settings->reference != REFERENCE_NONE && !study->record->order_dependent &&
           !study->lab->stage->event_limit;
}

static bool run_device(struct study *study, struct own_errors *own_errors, GError **error)
{
    choose_device(study);
    if (!study->record->emulated)
        announce_gpu_printing(study->cpu);
    struct simulation device = device_side(study, 0);
    device.samples = study->cpu != NULL;
    bool measures = has_reference(study) && !trial_has_defect(study->cpu);
    g_autoptr(recomputation_t) sampled =
        measures && study->lab->is_sampled
            ? recomputation_new(study->lab, SHARE_OF_OWN_ERRORS * study->lab->budget)
            : NULL;
    if (measures)
        device.launch_hook = sampled ? recomputation_of_device(sampled, study->record->kernels)
                                     : own_errors_measuring(own_errors);
    study->device = simulate(study->lab, study->lab->stage, device, error);
    if (study->record->emulated)
        show_printed(study->cpu, study->device);
    return study->device != NULL;
}

/* The reference takes longest, so it follows the CPU side closely, and goes on while the device runs. They
 * share one team of threads, and each fills the other's gaps. */
static bool run_sides(struct study *study, bool explains, struct own_errors *own_errors, GError **error)
{
    struct lab *lab = study->lab;
    if (!lab->settings->cpu)
        return run_device(study, own_errors, error);
    struct side *cpu = side_new(lab, lab->stage, checked_cpu(explains, own_errors), error), *reference = NULL;
    if (!cpu)
        return false;
    if (has_reference(study) && !lab->is_sampled && !lab->rewriting) {
        reference = side_new(lab, lab->stage, first_reference(study), NULL);
        g_assert(reference); /* It runs the programs that the CPU side has decoded. */
    }
    bool good = false;
#pragma omp parallel
#pragma omp master
    {
        if (reference)
            side_lead(cpu, reference);
            /* A task of its own, or its launches would wait for the reference too. */
#pragma omp task if (false)
        good = finish_cpu(study, cpu, error) && run_device(study, own_errors, error);
        if (reference && !(good && has_reference(study)))
            side_abandon(reference);
    }
    if (good && has_reference(study))
        return compute_reference(study, reference, error);
    side_free(reference);
    return good;
}

static bool run_sides_and_kernels(struct study *study, bool explains, GError **error)
{
    struct simulation reference = first_reference(study);
    struct own_errors *own_errors =
        own_errors_new(study->lab, has_reference(study) ? &reference : NULL, study->record->kernels);
    bool good = run_sides(study, explains, own_errors, error);
    if (good && study->reference && !trial_has_defect(study->cpu))
        own_errors_from_sides(own_errors, study->device, study->reference);
    own_errors_free(own_errors);
    return good;
}

static bool record_device(struct study *study, GError **error)
{
    struct lab *lab = study->lab;
    struct record *record = study->record;
    const struct build *build = lab_build(lab, lab->stage, device_build(lab->settings->arithmetic), NULL);
    record->device_name = g_strdup(record->emulated ? "emulated device" : gpu_info(lab->gpu)->name);
    record->driver = g_strdup(record->emulated ? "" : gpu_info(lab->gpu)->driver);
    record->compiler = g_strdup(build->compiler);
    record->arch = g_strdup(build->arch);
    record->source_hash = g_strdup(build->source_hash);
    record->nvcc_flags = g_strdup(build->flags);
    record->environment_flags = g_strdup(build->environment_flags);
    record->gpu_seconds = study->device->gpu_seconds;
    record->steps = study->device->steps;
    FOR_EACH_COMPARED(index, study) {
        const struct view *source = trace_view(study->trace, index);
        struct recorded_array *array = record_add_array(record, source->name);
        array->type = source->type;
        array->shape = source->shape;
    }
    if (record->arrays->len == 0 && !study->cpu)
        return fail(error, "%s: no launch wrote to any array, so there is nothing to compare",
                    lab->subject->path);
    return run_repeats(study, error);
}

static struct record *begin_record(const struct lab *lab)
{
    const struct subject *subject = lab->subject;
    struct record *record = record_new();
    record->name = g_strdup(subject->name);
    record->source_path = g_strdup(subject->source_path);
    record->arithmetic = lab->settings->arithmetic;
    record->repeat = MAX(lab->settings->repeat, 1);
    record->reference = REFERENCE_NONE;
    for (guint i = 0; i < subject->parameters->len; i++)
        g_ptr_array_add(record->parameters, g_strdup(subject->parameters->pdata[i]));
    return record;
}

static bool judge(struct study *study, GError **error)
{
    if (!trial_has_defect(study->cpu))
        return judge_device(study, error) && judge_expected(study, error) && note_nonfinite(study, error);
    report_defects(study);
    return true;
}

void study_prepare(struct lab *lab)
{
    if (lab->settings->cpu)
        lab_prepare(lab, HOST_BUILD);
    lab_prepare(lab, device_build(lab->settings->arithmetic));
    if (lab->settings->cpu)
        lab_prepare(lab, DEBUG_BUILD);
}

struct study *study_run(struct lab *lab, bool explains, GError **error)
{
    lab->stage = lab_stage(lab, lab->settings->arithmetic.tpb, error);
    if (!lab->stage) {
        lab_close(lab);
        return NULL;
    }
    struct study *study = g_new(struct study, 1);
    *study = (struct study){.lab = lab,
                            .trace = lab->stage->trace,
                            .record = begin_record(lab),
                            .envelopes = g_new0(struct envelope, lab->stage->trace->views->len)};
    bool has_cpu = lab->settings->cpu;
    bool good = choose_scale(study, error) && run_sides_and_kernels(study, explains, error) &&
                record_device(study, error) && (!has_cpu || judge(study, error));
    if (!good) {
        study_abandon(study);
        return NULL;
    }
    assess_emulation(study);
    give_verdict(study);
    return study;
}

struct record *run_subject(struct lab *lab, GError **error)
{
    study_prepare(lab);
    struct study *study = study_run(lab, false, error);
    return study ? study_finish(study) : NULL;
}
