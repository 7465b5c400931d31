#include "explain/atomic_order.h"

#include "explain/evidence.h"

static bool is_atomic_sum(const struct machine_instruction *instruction)
{
    return instruction->kind == INSTRUCTION_ATOMIC &&
           (instruction->atomic == ATOMIC_FLOAT || instruction->atomic == ATOMIC_COMPARE_AND_SWAP);
}

/* A GPU often keeps one order from run to run, so the CPU side is run in other orders as well. */
bool test_atomic_order(struct device_runs *runs, GError **error)
{
    struct study *study = runs->study;
    if (!study_has_atomics(study))
        return true;
    const struct trial *again = device_again(runs, error);
    if (!again)
        return false;
    g_autoptr(trial_t) first_moved = NULL;
    uint64_t orders = work_of(study->cpu) < LONG_RUN_WORK ? THREAD_ORDERS : 1;
    for (uint64_t seed = 1; seed <= orders; seed++) {
        struct simulation other = {
            .label = "another thread order", .variant = HOST_BUILD, .machine.seed = seed};
        g_autoptr(trial_t) trial = simulate(study->lab, study->lab->stage, other, error);
        if (!trial)
            return false;
        widen_envelopes(study, trial);
        if (!first_moved && !trials_agree(trial, study->cpu))
            first_moved = g_steal_pointer(&trial);
    }

    const struct trial *moved = first_moved ? first_moved : again;
    const struct trial *from = first_moved ? study->cpu : study->device;
    study->record->explanation->order_matters = !trials_agree(moved, from);
    if (study->order_changes_truth)
        return true; /* which is more than rounding, and the verdict says so */
    struct cause *cause = add_effect(study, EFFECT_ATOMIC_ORDER, true, moved, from);
    if (cause)
        cause_add_lines_of(study, cause, is_atomic_sum);
    return true;
}
