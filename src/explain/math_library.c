/* Without contraction and flushing, the math library is all that sets the device apart from the CPU. If they
 * still differ, the CPU side runs with CUDA's code for one function at a time. */
#include "explain/math_library.h"

#include "explain/evidence.h"
#include "explain/flushing.h"

/* NULL if the instruction is no call to the math library. */
static const char *function_called(const struct machine_instruction *instruction)
{
    return instruction->real.function ? g_intern_string(math_function_name(instruction->real.function))
                                      : NULL;
}

/* The list ends with NULL, beyond its length. */
static GPtrArray *functions_called(const struct analysis *analysis)
{
    GPtrArray *names = g_ptr_array_new();
    FOR_EACH_KERNEL_INSTRUCTION(instruction, analysis) {
        const char *name = function_called(instruction);
        if (name && !g_ptr_array_find(names, name, NULL))
            g_ptr_array_add(names, (void *)name);
    }
    g_ptr_array_add(names, NULL);
    g_ptr_array_set_size(names, (int)names->len - 1);
    return names;
}

void prepare_math_builds(const struct analysis *analysis)
{
    g_autoptr(GPtrArray) called = functions_called(analysis);
    if (called->len > 1)
        runner_prepare(analysis->runner, (struct variant){.kind = BUILD_CUDA_MATH,
                                                          .math_functions = (const char **)called->pdata});
}

/* Finds none if CUDA's code cannot be had for one function alone. */
static void find_differing_functions(struct analysis *analysis, const GPtrArray *called, GPtrArray *differing)
{
    struct side_spec swapped = {
        .variant = {.kind = BUILD_HOST, .math_functions = (const char **)called->pdata}};
    for (guint i = 0; i < called->len; i++) {
        swapped.label = swapped.variant.cuda_function = called->pdata[i];
        g_autoptr(side_result_t) result =
            run_side(analysis->runner, analysis->runner->workload, swapped, NULL);
        if (!result) {
            g_ptr_array_set_size(differing, 0);
            return;
        }
        if (!side_results_agree(result, analysis->cpu))
            g_ptr_array_add(differing, called->pdata[i]);
    }
}

static void blame_functions(struct analysis *analysis, GPtrArray *called, const struct side_result *plain)
{
    GPtrArray *named = analysis->record->explanation->functions;
    if (called->len > 1)
        find_differing_functions(analysis, called, named);
    /* Where no single function shows it, all that is known is that it is among them. */
    bool is_certain = named->len > 0 || called->len == 1;
    if (named->len == 0)
        g_ptr_array_extend(named, called, NULL, NULL);
    struct cause *cause =
        add_effect(analysis, is_certain ? EFFECT_MATH_FUNCTIONS : EFFECT_SOME_MATH_FUNCTIONS, true, plain,
                   analysis->cpu);
    FOR_EACH_KERNEL_INSTRUCTION(instruction, analysis)
        if (g_ptr_array_find(named, function_called(instruction), NULL))
            cause_add_line(analysis, cause, instruction->location);
}

static void blame_approximation(struct analysis *analysis, const struct finding *approximate,
                                const struct side_result *plain)
{
    struct cause *cause = add_effect(analysis, EFFECT_APPROXIMATION, true, plain, analysis->cpu);
    cause_add_line(analysis, cause, approximate->sites[0].location);
    g_ptr_array_add(analysis->record->explanation->functions,
                    (void *)g_intern_string(approximate->sites[0].opcode));
}

static bool test_fast_math(struct device_runs *runs, GError **error)
{
    struct arithmetic without = runs->chosen;
    without.fast_math = without.approximate_division = without.approximate_sqrt = false;
    /* Fast math also flushes, which is another cause. */
    if (runs->chosen.fast_math)
        without.ftz = flushing_arithmetic(runs->chosen).ftz;
    const struct side_result *fast = repeatable_device_with(runs, runs->chosen, error);
    if (!fast)
        return false;
    const struct side_result *careful = repeatable_device_with(runs, without, error);
    if (!careful)
        return false;
    add_effect(runs->analysis, EFFECT_FAST_MATH, true, fast, careful);
    return true;
}

bool test_math_library(struct device_runs *runs, GError **error)
{
    struct analysis *analysis = runs->analysis;
    struct explanation *explanation = analysis->record->explanation;
    bool approximates =
        runs->chosen.fast_math || runs->chosen.approximate_division || runs->chosen.approximate_sqrt;
    if (approximates && !test_fast_math(runs, error))
        return false;
    g_autoptr(GPtrArray) called = functions_called(analysis);
    const struct finding *approximate = side_result_finding(analysis->cpu, FINDING_APPROXIMATE);
    if (called->len == 0 && !approximate)
        return true;

    /* Where atomics flush or change the order, or tensor cores differ, the comparison is made on the
     * executor, without those. */
    bool tensor_sums_differ = explanation->effects[EFFECT_TENSOR_SUMS].is_found;
    g_autoptr(side_result_t) emulated = NULL;
    const struct side_result *plain = NULL;
    if (explanation->order_matters || explanation->effects[EFFECT_FLUSHED_ATOMICS].is_found ||
        tensor_sums_differ) {
        if (analysis->runner->is_sampled && analysis->runner->rewriting)
            return true;
        struct side_spec unflushed = emulation(runs->plain, 0);
        unflushed.machine.flushes_atomics = false;
        unflushed.variant.swaps_tensor_sums = tensor_sums_differ;
        emulated = run_side(analysis->runner, analysis->runner->workload, unflushed, error);
        plain = emulated;
    } else {
        plain = device_with(runs, runs->plain, error);
    }
    if (!plain)
        return false;
    if (side_results_agree(plain, analysis->cpu))
        return true;
    if (called->len > 0)
        blame_functions(analysis, called, plain);
    else
        blame_approximation(analysis, approximate, plain);
    return true;
}
