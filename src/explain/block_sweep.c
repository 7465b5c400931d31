/* Each size runs on the CPU side first, with its checks. A defect at another size is no fault of the case: a
 * kernel with `__shared__ float s[256]` is fine until 512 is tried. If the bits move, the reference runs at
 * that size too. Where it stays the same, only the rounding has changed. Where it moves, the array holds
 * another computation at that size, and is left out of every comparison; block_size.c then says whether that
 * is a bug. */
#include "explain/block_sweep.h"

#include "explain/block_size.h"
#include "explain/evidence.h"

static bool can_launch(struct lab *lab, struct stage *stage)
{
    const GPtrArray *programs = lab_programs(lab, stage, HOST_BUILD, NULL);
    for (size_t at = 0; programs && at < stage->trace->events->len; at++) {
        const struct event *event = trace_event(stage->trace, at);
        if (event->kind != EVENT_LAUNCH)
            continue;
        const struct machine_kernel *program = programs->pdata[trace_kernel_of(stage->trace, &event->launch)];
        if (program->max_threads && launch_block_size(&event->launch) > program->max_threads)
            return false;
    }
    return programs != NULL;
}

/* The CPU side with its checks; NULL where the case cannot run at that size, or has a defect there. */
static struct trial *run_checked(struct study *study, unsigned tpb)
{
    struct stage *stage = lab_stage(study->lab, tpb, NULL);
    if (!stage || !can_launch(study->lab, stage))
        return NULL;
    struct simulation cpu = {.label = "another block size",
                             .variant = HOST_BUILD,
                             .machine = {.finds_races = true, .finds_unwritten = true}};
    struct trial *trial = simulate(study->lab, stage, cpu, NULL);
    if (trial && trial_has_defect(trial))
        g_clear_pointer(&trial, trial_free);
    return trial;
}

void sweep_for_hidden_defect(struct study *study)
{
    struct block_sweep *sweep = &study->record->explanation->sweep;
    const GArray *sizes = study->lab->subject->other_block_sizes;
    bool is_quick = work_of(study->cpu) < LONG_RUN_WORK / 100;
    sweep->is_complete = is_quick || sizes->len == 0;
    for (guint i = 0; is_quick && i < sizes->len; i++) {
        unsigned tpb = g_array_index(sizes, unsigned, i);
        g_autoptr(trial_t) trial = run_checked(study, tpb);
        bool is_clean = trial && !trial_finding(trial, FINDING_SUSPECT_RACE) &&
                        !trial_finding(trial, FINDING_SUSPECT_READ) &&
                        !trial_finding(trial, FINDING_SUSPECT_CONVERSION);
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
    struct study *study = sweeper->runs->study;
    const struct trial *exact = study_exact(study, error);
    if (!exact)
        return false;
    struct exact_at_size other = {
        tpb, simulate(study->lab, lab_stage(study->lab, tpb, NULL), reference_simulation(study), error)};
    if (!other.trial)
        return false;
    FOR_EACH_COMPARED(index, study)
        if (exact_results_differ(study, index, other.trial, exact))
            g_ptr_array_add(dependent, (void *)g_intern_string(trace_view(study->trace, index)->name));
    sweeper->exact_is_steady = dependent->len == 0;
    if (sweeper->exact_is_steady) {
        trial_free(other.trial);
    } else {
        g_array_append_val(sweeper->moved, other);
        g_array_append_val(study->record->explanation->sweep.differing, tpb);
    }
    return true;
}

static void leave_out(const struct trial *trial, GPtrArray *names)
{
    for (guint i = 0; i < trial->trace->views->len; i++)
        if (g_ptr_array_find(names, g_intern_string(trace_view(trial->trace, i)->name), NULL))
            g_clear_pointer(&trial->arrays[i].values, g_free);
}

static bool has_comparable_array(const struct study *study, const struct trial *trial)
{
    FOR_EACH_COMPARED(index, study)
        if (trial_array(trial, study->trace, index))
            return true;
    return false;
}

/* Once a move of the bits has proved to be rounding, another within rounding needs no proof. */
static bool may_compute_otherwise(const struct sweeper *sweeper, const struct trial *cpu)
{
    struct study *study = sweeper->runs->study;
    FOR_EACH_COMPARED(index, study)
        if (writes_other_elements(study, index, cpu, study->cpu))
            return true;
    return !trials_agree(cpu, study->cpu) &&
           (!sweeper->exact_is_steady || study_exceeds_rounding(study, cpu));
}

static bool try_block_size(struct sweeper *sweeper, unsigned tpb, bool is_extreme, GError **error)
{
    struct study *study = sweeper->runs->study;
    struct explanation *explanation = study->record->explanation;
    struct block_sweep *sweep = &explanation->sweep;
    g_autoptr(trial_t) cpu = run_checked(study, tpb);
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

    widen_envelopes(study, cpu);
    bool has_moved = add_effect(study, EFFECT_TREE_SHAPE, false, cpu, study->cpu) != NULL;
    struct effect *shape = &explanation->effects[EFFECT_TREE_SHAPE];
    if (has_moved && shape->tpb == 0)
        shape->tpb = tpb;

    /* A GPU has a time to show for each size. The emulated device would mostly repeat the CPU side. */
    bool adds_to_table =
        !study->record->emulated || (!explanation->order_matters && (has_moved || is_extreme));
    if (!adds_to_table || !has_comparable_array(study, cpu))
        return true;
    /* A GPU may lack the registers for a large block, which is no fault of the case. */
    struct arithmetic arithmetic = sweeper->runs->chosen;
    arithmetic.tpb = tpb;
    const struct trial *device = device_with(sweeper->runs, arithmetic, NULL);
    if (device)
        leave_out(device, dependent);
    return true;
}

static void clear_exact(void *exact)
{
    trial_free(((struct exact_at_size *)exact)->trial);
}

bool sweep_block_sizes(struct device_runs *runs, GError **error)
{
    struct study *study = runs->study;
    struct block_sweep *sweep = &study->record->explanation->sweep;
    const GArray *sizes = study->lab->subject->other_block_sizes;
    g_autoptr(GArray) moved = g_array_new(false, false, sizeof(struct exact_at_size));
    g_array_set_clear_func(moved, clear_exact);
    struct sweeper sweeper = {.runs = runs, .moved = moved};

    /* A long case tries only the smallest and the largest size, unless its exact result moves. */
    bool is_long = work_of(study->cpu) > LONG_RUN_WORK;
    for (guint i = 0; i < sizes->len; i++) {
        bool is_extreme = i == 0 || i + 1 == sizes->len;
        bool is_tried = !is_long || is_extreme || moved->len > 0;
        if (is_tried && !try_block_size(&sweeper, g_array_index(sizes, unsigned, i), is_extreme, error))
            return false;
    }
    sweep->is_complete = sweep->clean->len + sweep->invalid->len == sizes->len;
    if (moved->len > 0 && !study->order_changes_truth)
        judge_block_size(study, moved);
    return true;
}
