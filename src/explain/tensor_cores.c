#include "explain/tensor_cores.h"

#include "explain/evidence.h"

static bool is_tensor_sum(const struct machine_instruction *instruction)
{
    return instruction->is_tensor_sum;
}

bool test_tensor_cores(struct analysis *analysis, GError **error)
{
    if (!analysis_has_instruction(analysis, is_tensor_sum))
        return true;
    struct side_spec as_on_gpu = {.label = "a GPU's tensor cores", .variant = HOST_BUILD};
    as_on_gpu.variant.swaps_tensor_sums = true;
    g_autoptr(side_result_t) result =
        run_side(analysis->runner, analysis->runner->workload, as_on_gpu, error);
    if (!result)
        return false;
    struct cause *cause = add_effect(analysis, EFFECT_TENSOR_SUMS, true, result, analysis->cpu);
    if (cause)
        cause_add_lines_of(analysis, cause, is_tensor_sum);
    return true;
}
