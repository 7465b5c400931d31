#include "explain/tensor_cores.h"

#include "explain/evidence.h"

static bool is_tensor_sum(const struct machine_instruction *instruction)
{
    return instruction->is_tensor_sum;
}

bool test_tensor_cores(struct analysis *analysis, GError **error)
{
    struct side_spec as_on_gpu = {.label = "a GPU's tensor cores", .variant = HOST_BUILD};
    as_on_gpu.variant.swaps_tensor_sums = true;
    return test_against_cpu(analysis, EFFECT_TENSOR_SUMS, as_on_gpu, is_tensor_sum, error);
}
