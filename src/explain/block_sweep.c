/* Each size runs on the CPU side first, with its checks. A defect at another size is no fault of the case: a
 * kernel with `__shared__ float s[256]` is fine until 512 is tried. If the bits move, the reference runs at
 * that size too. Where it stays the same, only the rounding has changed. Where it moves, the array holds
 * another computation at that size, and is left out of every comparison; block_size.c then says whether that
 * is a bug. */
#include "explain/block_sweep.h"

#include "exact/exact.h"
#include "explain/block_size.h"
#include "explain/evidence.h"
#include "rounding/envelope.h"

static bool can_launch(struct runner *runner, struct workload *workload)
{
    const GPtrArray *decoded_kernels = runner_decoded_kernels(runner, workload, HOST_BUILD, NULL);
    for (size_t at = 0; decoded_kernels && at < workload->trace->events->len; at++) {
        const struct event *event = trace_event(workload->trace, at);
        if (event->kind != EVENT_LAUNCH)
            continue;
        const struct machine_kernel *decoded =
            decoded_kernels->pdata[trace_kernel_of(workload->trace, &event->launch)];
        if (decoded->max_threads && launch_block_size(&event->launch) > decoded->max_threads)
            return false;
    }
    return decoded_kernels != NULL;
}

/* The CPU side with its checks; NULL where the case cannot run at that size, or has a defect there. */
static struct side_result *run_checked(struct analysis *analysis, unsigned tpb)
{
    struct workload *workload = runner_workload(analysis->runner, tpb, NULL);
    if (!workload || !can_launch(analysis->runner, workload))
        return NULL;
    struct side_spec cpu = {.label = "another block size",
                            .variant = HOST_BUILD,
                            .machine = {.finds_races = true, .finds_unwritten = true}};
    struct side_result *result = run_side(analysis->runner, workload, cpu, NULL);
    if (result && side_result_has_defect(result))
        g_clear_pointer(&result, side_result_free);
    return result;
}

void sweep_for_hidden_defect(struct analysis *analysis)
{
    struct block_sweep *sweep = &analysis->record->explanation->sweep;
    const GArray *sizes = analysis->runner->subject->other_block_sizes;
    bool is_quick = work_of(analysis->cpu) < LONG_RUN_WORK / 100;
    sweep->is_complete = is_quick || sizes->len == 0;
    for (guint i = 0; is_quick && i < sizes->len; i++) {
        unsigned tpb = g_array_index(sizes, unsigned, i);
        g_autoptr(side_result_t) result = run_checked(analysis, tpb);
        bool is_clean = result && !side_result_finding(result, FINDING_SUSPECT_RACE) &&
                        !side_result_finding(result, FINDING_SUSPECT_READ) &&
                        !side_result_finding(result, FINDING_SUSPECT_BARRIER) &&
                        !side_result_finding(result, FINDING_SUSPECT_CONVERSION);
        g_array_append_val(is_clean ? sweep->clean : sweep->invalid, tpb);
    }
}

struct sweeper {
    struct device_runs *runs;
    GArray *moved;        /* struct exact_at_size: the sizes at which the exact result is another */
    bool exact_is_steady; /* it was the same at the last size for which it was computed */
};

/* Adds to `dependent` the names of the arrays whose exact value is another at that size. */
static bool compare_exact_results(struct sweeper *sweeper, unsigned tpb, GPtrArray *dependent, GError **error)
{
    struct analysis *analysis = sweeper->runs->analysis;
    const struct side_result *exact = exact_result(analysis, error);
    if (!exact)
        return false;
    struct exact_at_size other = {tpb,
                                  run_side(analysis->runner, runner_workload(analysis->runner, tpb, NULL),
                                           reference_spec(analysis), error)};
    if (!other.result)
        return false;
    FOR_EACH_COMPARED(index, analysis)
        if (exact_results_differ(analysis, index, other.result, exact))
            g_ptr_array_add(dependent, (void *)g_intern_string(trace_view(analysis->trace, index)->name));
    sweeper->exact_is_steady = dependent->len == 0;
    if (sweeper->exact_is_steady) {
        side_result_free(other.result);
    } else {
        g_array_append_val(sweeper->moved, other);
        g_array_append_val(analysis->record->explanation->sweep.differing, tpb);
    }
    return true;
}

static void leave_out(const struct side_result *result, GPtrArray *names)
{
    for (guint i = 0; i < result->trace->views->len; i++)
        if (g_ptr_array_find(names, g_intern_string(trace_view(result->trace, i)->name), NULL))
            g_clear_pointer(&result->arrays[i].values, g_free);
}

static bool has_comparable_array(const struct analysis *analysis, const struct side_result *result)
{
    FOR_EACH_COMPARED(index, analysis)
        if (side_result_array(result, analysis->trace, index))
            return true;
    return false;
}

/* Once a move of the bits has proved to be rounding, another within rounding needs no proof. */
static bool may_compute_otherwise(const struct sweeper *sweeper, const struct side_result *cpu)
{
    struct analysis *analysis = sweeper->runs->analysis;
    FOR_EACH_COMPARED(index, analysis)
        if (writes_other_elements(analysis, index, cpu, analysis->cpu))
            return true;
    return !side_results_agree(cpu, analysis->cpu) &&
           (!sweeper->exact_is_steady || exceeds_rounding(analysis, cpu));
}

static bool try_block_size(struct sweeper *sweeper, unsigned tpb, bool is_extreme, GError **error)
{
    struct analysis *analysis = sweeper->runs->analysis;
    struct explanation *explanation = analysis->record->explanation;
    struct block_sweep *sweep = &explanation->sweep;
    g_autoptr(side_result_t) cpu = run_checked(analysis, tpb);
    g_array_append_val(cpu ? sweep->clean : sweep->invalid, tpb);
    if (!cpu)
        return true;

    g_autoptr(GPtrArray) dependent = g_ptr_array_new();
    if (may_compute_otherwise(sweeper, cpu) && !compare_exact_results(sweeper, tpb, dependent, error))
        return false;
    leave_out(cpu, dependent);
    for (guint i = 0; i < dependent->len; i++)
        if (!g_ptr_array_find(sweep->dependent, dependent->pdata[i], NULL))
            g_ptr_array_add(sweep->dependent, dependent->pdata[i]);

    widen_envelopes(analysis, cpu);
    bool has_moved = add_effect(analysis, EFFECT_TREE_SHAPE, false, cpu, analysis->cpu) != NULL;
    struct effect *shape = &explanation->effects[EFFECT_TREE_SHAPE];
    if (has_moved && shape->tpb == 0)
        shape->tpb = tpb;

    /* A GPU has a time to show for each size. The emulated device would mostly repeat the CPU side. */
    bool adds_to_table =
        !analysis->record->emulated || (!explanation->order_matters && (has_moved || is_extreme));
    if (!adds_to_table || !has_comparable_array(analysis, cpu))
        return true;
    /* A GPU may lack the registers for a large block, which is no fault of the case. */
    struct arithmetic arithmetic = sweeper->runs->chosen;
    arithmetic.tpb = tpb;
    const struct side_result *device = device_with(sweeper->runs, arithmetic, NULL);
    if (device)
        leave_out(device, dependent);
    return true;
}

static void clear_exact(void *exact)
{
    side_result_free(((struct exact_at_size *)exact)->result);
}

bool sweep_block_sizes(struct device_runs *runs, GError **error)
{
    struct analysis *analysis = runs->analysis;
    struct block_sweep *sweep = &analysis->record->explanation->sweep;
    const GArray *sizes = analysis->runner->subject->other_block_sizes;
    g_autoptr(GArray) moved = g_array_new(false, false, sizeof(struct exact_at_size));
    g_array_set_clear_func(moved, clear_exact);
    struct sweeper sweeper = {.runs = runs, .moved = moved};

    /* A long case tries only the smallest and the largest size, unless its exact result moves. */
    bool is_long = work_of(analysis->cpu) > LONG_RUN_WORK;
    for (guint i = 0; i < sizes->len; i++) {
        bool is_extreme = i == 0 || i + 1 == sizes->len;
        bool is_tried = !is_long || is_extreme || moved->len > 0;
        if (is_tried && !try_block_size(&sweeper, g_array_index(sizes, unsigned, i), is_extreme, error))
            return false;
    }
    sweep->is_complete = sweep->clean->len + sweep->invalid->len == sizes->len;
    if (moved->len > 0 && !analysis->order_changes_truth)
        judge_block_size(analysis, moved);
    return true;
}
