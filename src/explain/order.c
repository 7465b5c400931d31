/* The order of sums: of atomics within a run, and of trees that follow the block size. */
#include "explain/inquiry.h"

enum { SMALLEST_SWEPT = 32 };

static bool is_atomic_sum(const struct instruction *instruction)
{
    return instruction->code == OP_ATOMIC &&
           (instruction->atomic == ATOMIC_FLOAT || instruction->atomic == ATOMIC_COMPARE_AND_SWAP);
}

bool test_thread_order(struct inquiry *inquiry, GError **error)
{
    struct study *study = inquiry->study;
    if (!study_has_atomics(study))
        return true;
    const struct trial *again = device_again(inquiry, error), *moved = again, *from = study->device;
    if (!again)
        return false;
    g_autoptr(trial_t) shuffled = NULL;
    for (uint64_t seed = 1; seed <= THREAD_ORDERS && (seed == 1 || work_of(study->cpu) < LONG_RUN_WORK);
         seed++) {
        struct simulation other = {
            .label = "another thread order", .variant = HOST_BUILD, .machine.seed = seed};
        g_autoptr(trial_t) trial = simulate(study->lab, study->lab->stage, other, error);
        if (!trial)
            return false;
        widen_envelopes(study, trial);
        if (!shuffled && !trials_agree(trial, study->cpu)) {
            moved = shuffled = g_steal_pointer(&trial);
            from = study->cpu;
        }
    }
    inquiry->order_matters = !trials_agree(moved, from);
    if (!inquiry->order_matters || study->order_changes_truth)
        return true;
    struct cause *cause = cause_if_moved(inquiry, CAUSE_SUMMATION_ORDER, true, moved, from);
    cause_add_lines_of(inquiry, cause, is_atomic_sum);
    cause_explain(cause, "For the same bits on every run, add in a fixed order: gather, or reduce as a tree.",
                  "Atomics add in another order each run, moving the result %s.",
                  distance_text(inquiry, moved, from));
    return true;
}

static GArray *other_block_sizes(const struct inquiry *inquiry)
{
    const struct plan *plan = inquiry->study->plan;
    GArray *sizes = g_array_copy(plan->block_sizes);
    for (unsigned tpb = SMALLEST_SWEPT; plan->block_sizes->len == 0 && tpb <= MAX_TPB; tpb *= 2)
        g_array_append_val(sizes, tpb);
    for (guint i = sizes->len; i-- > 0;)
        if (!plan->reads_tpb || g_array_index(sizes, unsigned, i) == inquiry->chosen.tpb)
            g_array_remove_index(sizes, i);
    return sizes;
}

static bool can_launch(struct lab *lab, struct stage *stage)
{
    const GPtrArray *programs = lab_programs(lab, stage, HOST_BUILD, NULL);
    for (guint i = 0; programs && i < stage->plan->launches->len; i++) {
        const struct plan_launch *launch = stage->plan->launches->pdata[i];
        unsigned most = ((const struct program *)programs->pdata[launch->kernel])->max_threads;
        if (most && launch->block[0] * launch->block[1] * launch->block[2] > most)
            return false;
    }
    return programs != NULL;
}

/* The CPU side with its checks at another block size; NULL where the case cannot run with that. */
static struct trial *check_block_size(struct inquiry *inquiry, unsigned tpb)
{
    struct lab *lab = inquiry->study->lab;
    struct stage *stage = lab_stage(lab, tpb, NULL);
    struct simulation cpu = {.label = text_format("%u threads a block", tpb),
                             .variant = HOST_BUILD,
                             .machine = {.finds_races = true, .finds_unwritten = true}};
    return stage && can_launch(lab, stage) ? simulate(lab, stage, cpu, NULL) : NULL;
}

static void add_size(GPtrArray *sizes, unsigned tpb)
{
    g_ptr_array_add(sizes, (void *)text_format("%u", tpb));
}

void note_where_defect_hides(struct inquiry *inquiry)
{
    struct study *study = inquiry->study;
    g_autoptr(GArray) sizes = other_block_sizes(inquiry);
    g_autoptr(GPtrArray) clean = g_ptr_array_new();
    for (guint i = 0; i < sizes->len && work_of(study->cpu) < LONG_RUN_WORK / 100; i++) {
        g_autoptr(trial_t) trial = check_block_size(inquiry, g_array_index(sizes, unsigned, i));
        if (trial && !trial_has_defect(trial) && !trial_finding(trial, FINDING_MARKING) &&
            !trial_finding(trial, FINDING_STEERING))
            add_size(clean, g_array_index(sizes, unsigned, i));
    }
    if (clean->len)
        inquiry_advise(
            inquiry,
            "With %s threads a block the checks find nothing, but that only hides the defect: it is back "
            "when the problem outgrows such a block, or no longer fits it.",
            text_listed(clean));
    else if (trial_finding(study->cpu, FINDING_RACE) && sizes->len)
        inquiry_advise(
            inquiry, "Another block size is no cure: a larger block only hides a race, by making it rarer.");
}

/* Whether high precision, too, gives another result at that block size, in any array. */
static bool moves_the_truth(struct inquiry *inquiry, unsigned tpb, GPtrArray *moved, GError **error)
{
    struct study *study = inquiry->study;
    struct lab *lab = study->lab;
    const struct trial *exact = study_exact(study, error);
    g_autoptr(trial_t) other =
        exact ? simulate(lab, lab_stage(lab, tpb, NULL), reference_simulation(study), error) : NULL;
    if (!other)
        return false;
    FOR_EACH_COMPARED(index, study) {
        const struct plan_array *array = plan_array(study->plan, index);
        struct gap gap = trial_gap(other, exact, index);
        if (!study->envelopes[index].is_zero &&
            (gap.mismatched || gap.largest > spacing_at(array->type, gap.scale)))
            g_ptr_array_add(moved, array->name);
    }
    return true;
}

struct sweep {
    GPtrArray *defective; /* block sizes, as text */
    unsigned smallest_defective, largest_valid;
    GPtrArray *own_work; /* arrays whose exact value follows the block size */
    bool truth_holds;    /* at the last size that was tested */
    bool has_cause;
    bool is_at_end; /* of the sizes */
};

/* An array whose exact value has moved holds another computation at that block size, which is no error of
 * this one. */
static void forget_arrays(const struct trial *trial, const GPtrArray *names)
{
    for (guint i = 0; i < trial->plan->arrays->len; i++)
        if (is_among(names, plan_array(trial->plan, i)->name))
            g_clear_pointer(&trial->arrays[i].values, g_free);
}

static bool try_block_size(struct inquiry *inquiry, unsigned tpb, struct sweep *sweep, GError **error)
{
    struct study *study = inquiry->study;
    g_autoptr(trial_t) cpu = check_block_size(inquiry, tpb);
    if (!cpu || trial_has_defect(cpu)) {
        add_size(sweep->defective, tpb);
        sweep->smallest_defective = MIN(sweep->smallest_defective, tpb);
        return true;
    }
    sweep->largest_valid = MAX(sweep->largest_valid, tpb);
    g_autoptr(GPtrArray) own_work = g_ptr_array_new();
    if (!trials_agree(cpu, study->cpu) && (!sweep->truth_holds || study_exceeds_rounding(study, cpu))) {
        if (!moves_the_truth(inquiry, tpb, own_work, error))
            return false;
        sweep->truth_holds = own_work->len == 0;
    }
    forget_arrays(cpu, own_work);
    for (guint i = 0; i < own_work->len; i++)
        if (!is_among(sweep->own_work, own_work->pdata[i]))
            g_ptr_array_add(sweep->own_work, own_work->pdata[i]);
    widen_envelopes(study, cpu);
    struct cause *cause = cause_if_moved(inquiry, CAUSE_SUMMATION_ORDER, false, cpu, study->cpu);
    if (cause && !sweep->has_cause)
        cause_explain(cause,
                      "For the same bits at any block size, fix the shape of the sum, or add in fixed point.",
                      "A sum's shape follows the block size: --tpb %u moves the result %s.", tpb,
                      distance_text(inquiry, cpu, study->cpu));
    sweep->has_cause |= cause != NULL;

    /* The emulator would only repeat what the CPU side has shown, unless the bits moved. */
    if (study->record->emulated && (inquiry->order_matters || (!cause && !sweep->is_at_end)))
        return true;
    /* A GPU may lack the registers for a large block, which is no fault of the case. */
    struct arithmetic arithmetic = inquiry->chosen;
    arithmetic.tpb = tpb;
    const struct trial *device = device_with(inquiry, arithmetic, NULL);
    if (device)
        forget_arrays(device, own_work);
    return true;
}

bool test_block_sizes(struct inquiry *inquiry, GError **error)
{
    g_autoptr(GArray) sizes = other_block_sizes(inquiry);
    g_autoptr(GPtrArray) defective = g_ptr_array_new(), own_work = g_ptr_array_new();
    struct sweep sweep = {.defective = defective,
                          .smallest_defective = UINT_MAX,
                          .largest_valid = inquiry->chosen.tpb,
                          .own_work = own_work};
    bool only_ends = work_of(inquiry->study->cpu) > LONG_RUN_WORK;
    for (guint i = 0; i < sizes->len; i++) {
        sweep.is_at_end = i == 0 || i + 1 == sizes->len;
        if ((!only_ends || sweep.is_at_end) &&
            !try_block_size(inquiry, g_array_index(sizes, unsigned, i), &sweep, error))
            return false;
    }

    /* A size that was left out of a long run is not known to be valid. */
    if (defective->len && !only_ends && sweep.smallest_defective > sweep.largest_valid)
        study_note(inquiry->study, "The case is valid up to %u threads a block, not with %s.",
                   sweep.largest_valid, text_listed(defective));
    else if (defective->len)
        study_note(inquiry->study, "The case is valid at this block size, but not with %s threads a block.",
                   text_listed(defective));
    if (own_work->len)
        study_note(
            inquiry->study,
            "The computation itself depends on the block size: even the reference moves with it, in %s.",
            text_listed(own_work));
    return true;
}
