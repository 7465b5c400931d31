/* Atomics can hand out tickets and places, as in a queue. That is no race, but then even the exact result
 * moves with the order of threads, and the distance between two runs is no error. */
#include "analysis/analysis.h"
#include "defects/defects.h"
#include "exact/exact.h"
#include "judge/judge.h"
#include "rounding/envelope.h"

#include <math.h>

static bool moves_beyond_rounding(struct analysis *analysis, unsigned index, const struct side_result *a,
                                  const struct side_result *b)
{
    const struct view *array = trace_view(analysis->trace, index);
    g_autofree double *errors =
        element_errors(array->type, array->count, &a->arrays[index], &b->arrays[index]);
    for (size_t i = 0; i < array->count; i++)
        if (errors[i] > 0 && errors[i] > allowed_error(analysis, index, i))
            return true;
    return false;
}

bool find_order_dependence(struct analysis *analysis, GError **error)
{
    if (analysis->order_was_tried || !analysis_has_atomics(analysis))
        return true;
    analysis->order_was_tried = true;
    const struct side_result *exact = exact_result(analysis, error);
    if (!exact)
        return false;
    /* With few warps, one other order can happen to be the CPU's. */
    unsigned orders = work_of(analysis->cpu) < LONG_RUN_WORK / 1000 ? THREAD_ORDERS : 1;
    for (unsigned seed = 1; seed <= orders; seed++) {
        struct side_spec other_order = reference_spec(analysis);
        other_order.machine.seed = seed;
        g_autoptr(side_result_t) shuffled =
            run_side(analysis->runner, analysis->runner->workload, other_order, error);
        if (!shuffled)
            return false;
        FOR_EACH_COMPARED(index, analysis) {
            if (moves_beyond_rounding(analysis, index, shuffled, exact)) {
                analysis_array(analysis, index)->judgement.follows_order = true;
                analysis->order_changes_truth = true;
            }
        }
    }
    return true;
}
