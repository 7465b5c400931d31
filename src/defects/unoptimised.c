/* The optimiser may erase a bad use of a local array or variable. It may merge the copies of several elements
 * into one that looks like a struct's. And it may give an early return the same store as the kernel's end, or
 * copy the code after a barrier into the way round it. So a -G build runs the start of the case too. Where
 * that build cannot be made or run, the record says so and the run goes on. */
#include "defects/defects.h"
#include "trace/query.h"

#include <math.h>

/* Whether the optimised run took anything in a result for padding, or left it unwritten. */
static bool has_undefined_result(const struct study *study)
{
    FOR_EACH_COMPARED(index, study)
        if (study->cpu->arrays[index].written)
            return true;
    return false;
}

/* The two builds meet an unwritten variable at different lines. */
static bool is_known(const struct trial *cpu, const struct finding *finding)
{
    FOR_EACH_FINDING(known, cpu) {
        bool same_origin = location_equal(known->sites[0].location, finding->sites[0].location);
        bool same_use = known->kind == FINDING_UNWRITTEN &&
                        location_equal(known->sites[1].location, finding->sites[1].location);
        if (known->kind == finding->kind && (same_origin || same_use))
            return true;
    }
    return false;
}

static bool has_defect_in(const struct trial *trial, const char *kernel)
{
    FOR_EACH_FINDING(finding, trial)
        if (finding_is_defect(finding->kind) && g_str_equal(finding->kernel, kernel))
            return true;
    return false;
}

static bool may_have_been_erased(const struct study *study, const struct finding *finding)
{
    if (!finding_is_defect(finding->kind) || finding->kind == FINDING_INVALID_CONVERSION)
        return false;
    if (finding->kind == FINDING_DIVERGENT_BARRIER)
        return finding->divergence == DIVERGENCE_PASSED_BY && !has_defect_in(study->cpu, finding->kernel);
    bool is_variable = finding->place.space == SPACE_REG && !ptx_is(finding->sites[0].opcode, "shfl");
    bool passed_for_padding = finding->kind == FINDING_UNWRITTEN && has_undefined_result(study) &&
                              !has_defect_in(study->cpu, finding->kernel);
    return finding->place.space == SPACE_LOCAL || is_variable || passed_for_padding;
}

static bool is_passed_by(const struct trial *trial, const char *kernel)
{
    FOR_EACH_FINDING(finding, trial)
        if (finding->kind == FINDING_DIVERGENT_BARRIER && finding->divergence == DIVERGENCE_PASSED_BY &&
            g_str_equal(finding->kernel, kernel))
            return true;
    return false;
}

/* `debug` is NULL if there was no -G run, and then the optimised code is all there is to go by. */
static void judge_suspect_barriers(struct study *study, const struct trial *debug)
{
    FOR_EACH_FINDING(finding, study->cpu)
        if (finding->kind == FINDING_SUSPECT_BARRIER)
            finding->kind = !debug || is_passed_by(debug, finding->kernel) ? FINDING_DIVERGENT_BARRIER
                                                                           : FINDING_EARLY_RETURN;
}

/* The run goes at least as far as the launches with a suspect barrier. 0 stands for the whole case. */
static uint64_t threads_to_run(const struct study *study)
{
    enum { BUDGET = 3000000, SHARE = 1000 };
    uint64_t threads = study_threads_for(study, fmax(BUDGET, work_of(study->cpu) / SHARE));
    FOR_EACH_FINDING(finding, study->cpu) {
        if (threads == 0 || finding->kind != FINDING_SUSPECT_BARRIER)
            continue;
        size_t events = MIN(trace_find_launch(study->trace, finding->launch) + 1, study->trace->events->len);
        uint64_t needed = trace_threads_within(study->trace, events);
        threads = MAX(threads, needed);
    }
    return threads;
}

void recheck_unoptimised(struct study *study)
{
    struct lab *lab = study->lab;
    g_autoptr(GError) error = NULL;
    const GPtrArray *programs = lab_programs(lab, lab->stage, DEBUG_BUILD, &error);
    bool has_absent_threads =
        trial_finding(study->cpu, FINDING_SUSPECT_BARRIER) || trial_finding(study->cpu, FINDING_EARLY_RETURN);
    bool can_hide = programs && (has_undefined_result(study) || has_absent_threads);
    for (guint i = 0; programs && i < programs->len; i++) {
        struct machine_kernel *program = programs->pdata[i];
        const struct machine_kernel *optimised = study->programs->pdata[i];
        can_hide |= program->has_unset_storage;
        /* Without inlining, a wait is hard to tell. */
        if (optimised->has_polling)
            machine_expect_polling(program);
    }

    /* Its kernels stay in order where the real ones do, but what it learns is its own. */
    struct stage stage = *lab->stage;
    g_autofree bool *in_order = g_memdup2(stage.in_order, (stage.trace->kernel_count + 1) * sizeof *in_order);
    stage.in_order = in_order;
    struct simulation debug = {.label = "local arrays",
                               .variant = DEBUG_BUILD,
                               .machine = {.finds_unwritten = true},
                               .thread_limit = threads_to_run(study)};
    g_autoptr(trial_t) trial = can_hide ? simulate(lab, &stage, debug, &error) : NULL;
    if (error)
        study->record->defects->debug_build_error = g_intern_string(error->message);
    bool is_from_source =
        trial && programs->len && ((const struct machine_kernel *)programs->pdata[0])->is_debug;
    judge_suspect_barriers(study, is_from_source ? trial : NULL);
    if (!trial)
        return;
    try_suspect_values(lab, &stage, debug, trial);
    FOR_EACH_FINDING(finding, trial)
        if (may_have_been_erased(study, finding) && !is_known(study->cpu, finding))
            g_array_append_val(study->cpu->findings, *finding);
}
