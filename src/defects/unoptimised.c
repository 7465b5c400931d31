/* The optimiser may erase a bad use of a local array or variable. It may merge the copies of several elements
 * into one that looks like a struct's. And it may give an early return the same store as the kernel's end, or
 * copy the code after a barrier into the way round it. So a -G build runs the start of the case too. Where
 * that build cannot be made or run, the record says so and the run goes on. */
#include "defects/defects.h"
#include "trace/query.h"

#include <math.h>

/* Whether the optimised run took anything in a result for padding, or left it unwritten. */
static bool has_undefined_result(const struct analysis *analysis)
{
    FOR_EACH_COMPARED(index, analysis)
        if (analysis->cpu->arrays[index].written)
            return true;
    return false;
}

/* The two builds meet an unwritten variable at different lines. */
static bool is_known(const struct side_result *cpu, const struct finding *finding)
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

static bool has_defect_in(const struct side_result *result, const char *kernel)
{
    FOR_EACH_FINDING(finding, result)
        if (finding_is_defect(finding->kind) && g_str_equal(finding->kernel, kernel))
            return true;
    return false;
}

static bool may_have_been_erased(const struct analysis *analysis, const struct finding *finding)
{
    if (!finding_is_defect(finding->kind) || finding->kind == FINDING_INVALID_CONVERSION)
        return false;
    if (finding->kind == FINDING_DIVERGENT_BARRIER)
        return finding->divergence == DIVERGENCE_PASSED_BY && !has_defect_in(analysis->cpu, finding->kernel);
    /* Thrust's and CUB's own kernels compute on the unset end of a tile on purpose, and keep that from their
     * results. */
    bool is_within_library = !finding->sites[0].location.file && !finding->sites[1].location.file;
    if (finding->kind == FINDING_UNWRITTEN && is_within_library && finding->place.space != SPACE_GLOBAL)
        return false;
    bool is_variable = finding->place.space == SPACE_REG && !ptx_is(finding->sites[0].opcode, "shfl");
    bool passed_for_padding = finding->kind == FINDING_UNWRITTEN && has_undefined_result(analysis) &&
                              !has_defect_in(analysis->cpu, finding->kernel);
    return finding->place.space == SPACE_LOCAL || is_variable || passed_for_padding;
}

static bool is_passed_by(const struct side_result *result, const char *kernel)
{
    FOR_EACH_FINDING(finding, result)
        if (finding->kind == FINDING_DIVERGENT_BARRIER && finding->divergence == DIVERGENCE_PASSED_BY &&
            g_str_equal(finding->kernel, kernel))
            return true;
    return false;
}

/* Optimised code alone cannot tell the two apart, so without a -G run they stay suspects. */
static void judge_suspect_barriers(struct analysis *analysis, const struct side_result *debug)
{
    FOR_EACH_FINDING(finding, analysis->cpu)
        if (finding->kind == FINDING_SUSPECT_BARRIER)
            finding->kind =
                is_passed_by(debug, finding->kernel) ? FINDING_DIVERGENT_BARRIER : FINDING_EARLY_RETURN;
}

/* In optimised code, the copy of a struct with an unset member can look just like that of an unwritten
 * element. */
static bool may_be_unset_member(const struct finding *finding)
{
    bool is_from_memory = finding->place.space == SPACE_SHARED || finding->place.space == SPACE_GLOBAL;
    return finding->kind == FINDING_UNWRITTEN && is_from_memory && finding->sites[1].access == ACCESS_WRITE;
}

static bool is_borne_out(const struct side_result *debug, const struct finding *finding)
{
    FOR_EACH_FINDING(other, debug)
        if (other->kind == FINDING_UNWRITTEN &&
            (g_str_equal(other->kernel, finding->kernel) || findings_share_line(other, finding)))
            return true;
    return false;
}

/* `debug` must have run the whole case. */
static void drop_unset_members(struct analysis *analysis, const struct side_result *debug)
{
    GArray *findings = analysis->cpu->findings;
    for (guint i = findings->len; i-- > 0;) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        if (may_be_unset_member(finding) && !is_borne_out(debug, finding))
            g_array_remove_index(findings, i);
    }
}

/* The run goes at least as far as the launches with a suspect barrier. It goes to the end for what may be an
 * unset member, unless the case is long. 0 stands for the whole case. */
static uint64_t threads_to_run(const struct analysis *analysis)
{
    enum { BUDGET = 3000000, SHARE = 1000 };
    uint64_t threads = analysis_threads_for(analysis, fmax(BUDGET, work_of(analysis->cpu) / SHARE));
    FOR_EACH_FINDING(finding, analysis->cpu) {
        if (may_be_unset_member(finding) && work_of(analysis->cpu) < LONG_RUN_WORK)
            return 0;
        if (threads == 0 || finding->kind != FINDING_SUSPECT_BARRIER)
            continue;
        size_t events =
            MIN(trace_find_launch(analysis->trace, finding->launch) + 1, analysis->trace->events->len);
        uint64_t needed = trace_threads_within(analysis->trace, events);
        threads = MAX(threads, needed);
    }
    return threads;
}

void recheck_unoptimised(struct analysis *analysis)
{
    struct runner *runner = analysis->runner;
    g_autoptr(GError) error = NULL;
    const GPtrArray *decoded_kernels = runner_decoded_kernels(runner, runner->workload, DEBUG_BUILD, &error);
    bool has_absent_threads = side_result_finding(analysis->cpu, FINDING_SUSPECT_BARRIER) ||
                              side_result_finding(analysis->cpu, FINDING_EARLY_RETURN);
    bool can_hide = decoded_kernels && (has_undefined_result(analysis) || has_absent_threads);
    for (guint i = 0; decoded_kernels && i < decoded_kernels->len; i++) {
        struct machine_kernel *decoded = decoded_kernels->pdata[i];
        const struct machine_kernel *optimised = analysis->decoded_kernels->pdata[i];
        can_hide |= decoded->has_unset_storage;
        /* Without inlining, a wait is hard to tell. */
        if (optimised->has_polling)
            machine_expect_polling(decoded);
    }

    /* Its kernels stay in order where the real ones do, but what it learns is its own. */
    struct workload workload = *runner->workload;
    g_autofree bool *in_order =
        g_memdup2(workload.in_order, (workload.trace->kernel_count + 1) * sizeof *in_order);
    workload.in_order = in_order;
    /* The optimiser aligns an array that is cast to float4, or keeps it in registers; -G does neither. */
    struct side_spec debug = {.label = "local arrays",
                              .variant = DEBUG_BUILD,
                              .machine = {.finds_unwritten = true, .forgives_misaligned_locals = true},
                              .thread_limit = threads_to_run(analysis)};
    g_autoptr(side_result_t) result = can_hide ? run_side(runner, &workload, debug, &error) : NULL;
    if (error)
        analysis->record->defects->debug_build_error = g_intern_string(error->message);
    bool is_from_source = result && decoded_kernels->len &&
                          ((const struct machine_kernel *)decoded_kernels->pdata[0])->is_debug;
    if (is_from_source)
        judge_suspect_barriers(analysis, result);
    if (!result)
        return;
    try_suspect_values(runner, &workload, debug, result);
    if (is_from_source && debug.thread_limit == 0)
        drop_unset_members(analysis, result);
    FOR_EACH_FINDING(finding, result)
        if (may_have_been_erased(analysis, finding) && !is_known(analysis->cpu, finding))
            g_array_append_val(analysis->cpu->findings, *finding);
}
