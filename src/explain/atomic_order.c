#include "explain/atomic_order.h"

#include "defects/defects.h"
#include "explain/evidence.h"
#include "rounding/envelope.h"

static bool is_atomic_sum(const struct machine_instruction *instruction)
{
    return instruction->kind == INSTRUCTION_ATOMIC &&
           (instruction->atomic == ATOMIC_FLOAT || instruction->atomic == ATOMIC_COMPARE_AND_SWAP);
}

/* A GPU often keeps one order from run to run, so the CPU side is run in other orders as well. */
bool test_atomic_order(struct device_runs *runs, GError **error)
{
    struct analysis *analysis = runs->analysis;
    if (!analysis_has_atomics(analysis))
        return true;
    const struct side_result *again = device_again(runs, error);
    if (!again)
        return false;
    g_autoptr(side_result_t) first_moved = NULL;
    uint64_t orders = work_of(analysis->cpu) < LONG_RUN_WORK ? THREAD_ORDERS : 1;
    for (uint64_t seed = 1; seed <= orders; seed++) {
        struct side_spec other = {
            .label = "another thread order", .variant = HOST_BUILD, .machine.seed = seed};
        g_autoptr(side_result_t) result =
            run_side(analysis->runner, analysis->runner->workload, other, error);
        if (!result)
            return false;
        widen_envelopes(analysis, result);
        if (!first_moved && !side_results_agree(result, analysis->cpu))
            first_moved = g_steal_pointer(&result);
    }

    const struct side_result *moved = first_moved ? first_moved : again;
    const struct side_result *from = first_moved ? analysis->cpu : analysis->device;
    analysis->record->explanation->order_matters = !side_results_agree(moved, from);
    if (analysis->order_changes_truth)
        return true; /* which is more than rounding, and the verdict says so */
    struct cause *cause = add_effect(analysis, EFFECT_ATOMIC_ORDER, true, moved, from);
    if (cause)
        cause_add_lines_of(analysis, cause, is_atomic_sum);
    return true;
}
