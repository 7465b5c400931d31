/* Atomics can hand out tickets and places, as in a queue. That is no race, but then even the exact result
 * moves with the order of threads, and the distance between two runs is no error. */
#include "judge/judge.h"
#include "run/study.h"

#include <math.h>

static bool moves_beyond_rounding(struct study *study, unsigned index, const struct trial *a,
                                  const struct trial *b)
{
    const struct view *array = trace_view(study->trace, index);
    g_autofree double *errors =
        element_errors(array->type, array->count, &a->arrays[index], &b->arrays[index]);
    for (size_t i = 0; i < array->count; i++)
        if (errors[i] > 0 && errors[i] > allowed_error(study, index, i))
            return true;
    return false;
}

bool find_order_dependence(struct study *study, GError **error)
{
    if (study->order_was_tried || !study_has_atomics(study))
        return true;
    study->order_was_tried = true;
    const struct trial *exact = study_exact(study, error);
    if (!exact)
        return false;
    /* With few warps, one other order can happen to be the CPU's. */
    unsigned orders = work_of(study->cpu) < LONG_RUN_WORK / 1000 ? THREAD_ORDERS : 1;
    for (unsigned seed = 1; seed <= orders; seed++) {
        struct simulation other_order = reference_simulation(study);
        other_order.machine.seed = seed;
        g_autoptr(trial_t) shuffled = simulate(study->lab, study->lab->stage, other_order, error);
        if (!shuffled)
            return false;
        FOR_EACH_COMPARED(index, study) {
            if (moves_beyond_rounding(study, index, shuffled, exact)) {
                study_array(study, index)->judgement.follows_order = true;
                study->order_changes_truth = true;
            }
        }
    }
    return true;
}
