/* How far the emulated device stands for a GPU. It is called exact only where nothing speaks against that. */
#include "analysis/analysis.h"
#include "judge/judge.h"
#include "trace/trace.h"

/* The architecture of the GPU against which docs/conformance.md tests the emulation. */
static const char CONFORMING_ARCH[] = "sm_90";

static bool can_reorder_bits(const struct machine_instruction *instruction)
{
    return instruction->kind == INSTRUCTION_ATOMIC &&
           (instruction->atomic != ATOMIC_INTEGER || instruction->is_result_read);
}

/* The first reason in the order of enum fidelity stays. */
static void lower(struct emulation_facts *facts, enum fidelity fidelity, const char *culprit,
                  struct location place)
{
    if (fidelity < facts->fidelity)
        *facts = (struct emulation_facts){fidelity, g_intern_string(culprit), place.file, place.line,
                                          facts->has_atomics};
}

static void assess_kernel(struct emulation_facts *facts, const struct machine_kernel *decoded)
{
    if (decoded->hardware_register)
        lower(facts, FIDELITY_HARDWARE_STATE, decoded->hardware_register, (struct location){0});
    if (decoded->is_fused)
        lower(facts, FIDELITY_FUSED, NULL, (struct location){0});
    FOR_EACH_KERNEL_CODE(instruction, decoded)
    {
        facts->has_atomics |= can_reorder_bits(instruction);
        if (instruction->kind == INSTRUCTION_ACTIVE_MASK)
            lower(facts, FIDELITY_HARDWARE_STATE, "the mask of active lanes", instruction->location);
        if (instruction->is_tensor_sum)
            lower(facts, FIDELITY_TENSOR_CORES, NULL, instruction->location);
        if (instruction->kind == INSTRUCTION_MALLOC)
            lower(facts, FIDELITY_HEAP, NULL, instruction->location);
    }
}

static bool holds_address(const struct trace *trace, const uint64_t *words, size_t count)
{
    uint64_t lowest = UINT64_MAX, highest = 0;
    for (guint i = 0; i < trace->views->len; i++) {
        const struct view *view = trace_view(trace, i);
        lowest = MIN(lowest, view->address);
        highest = MAX(highest, view->address + view_extent(view));
    }
    for (size_t i = 0; i < count; i++) {
        for (guint k = 0; words[i] >= lowest && words[i] <= highest && k < trace->views->len; k++)
            if (words[i] - trace_view(trace, k)->address <= view_extent(trace_view(trace, k)))
                return true;
    }
    return false;
}

static void assess_results(struct emulation_facts *facts, const struct analysis *analysis)
{
    FOR_EACH_COMPARED(index, analysis) {
        const struct view *array = trace_view(analysis->trace, index);
        bool fits_address = array->type == ELEMENT_U64 || array->type == ELEMENT_I64;
        if (fits_address &&
            holds_address(analysis->device->trace, analysis->device->arrays[index].values, array->count))
            lower(facts, FIDELITY_ADDRESSES, array->name, (struct location){0});
    }
}

void assess_emulation(struct analysis *analysis)
{
    if (!analysis->record->emulated || (analysis->cpu && side_result_has_defect(analysis->cpu)))
        return;
    struct emulation_facts *facts = &analysis->record->judgement.emulation;
    *facts = (struct emulation_facts){.fidelity = FIDELITY_EXACT};
    struct runner *runner = analysis->runner;
    const GPtrArray *decoded_kernels =
        runner_decoded_kernels(runner, runner->workload, device_build(analysis->record->arithmetic), NULL);
    for (guint i = 0; i < decoded_kernels->len; i++)
        assess_kernel(facts, decoded_kernels->pdata[i]);
    assess_results(facts, analysis);

    const struct finding *approximate = side_result_finding(analysis->device, FINDING_APPROXIMATE);
    if (approximate)
        lower(facts, FIDELITY_APPROXIMATE, approximate->sites[0].opcode, approximate->sites[0].location);
    /* Without the CPU side, a defect shows only among the device's own findings. */
    const GArray *findings = (analysis->cpu ? analysis->cpu : analysis->device)->findings;
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        if (finding_is_defect(finding->kind) || finding_is_suspect(finding->kind))
            lower(facts, FIDELITY_UNDEFINED, NULL, finding->sites[0].location);
    }
    if (!g_str_has_prefix(analysis->record->arch, CONFORMING_ARCH))
        lower(facts, FIDELITY_OTHER_ARCH, NULL, (struct location){0});
}
