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
static GPtrArray *functions_called(const struct study *study)
{
    GPtrArray *names = g_ptr_array_new();
    FOR_EACH_KERNEL_INSTRUCTION(instruction, study) {
        const char *name = function_called(instruction);
        if (name && !g_ptr_array_find(names, name, NULL))
            g_ptr_array_add(names, (void *)name);
    }
    g_ptr_array_add(names, NULL);
    g_ptr_array_set_size(names, (int)names->len - 1);
    return names;
}

void prepare_math_builds(const struct study *study)
{
    g_autoptr(GPtrArray) called = functions_called(study);
    if (called->len > 1)
        lab_prepare(study->lab, (struct variant){.kind = BUILD_CUDA_MATH,
                                                 .math_functions = (const char **)called->pdata});
}

/* Finds none if CUDA's code cannot be had for one function alone. */
static void find_differing_functions(struct study *study, const GPtrArray *called, GPtrArray *differing)
{
    struct simulation swapped = {
        .variant = {.kind = BUILD_HOST, .math_functions = (const char **)called->pdata}};
    for (guint i = 0; i < called->len; i++) {
        swapped.label = swapped.variant.cuda_function = called->pdata[i];
        g_autoptr(trial_t) trial = simulate(study->lab, study->lab->stage, swapped, NULL);
        if (!trial) {
            g_ptr_array_set_size(differing, 0);
            return;
        }
        if (!trials_agree(trial, study->cpu))
            g_ptr_array_add(differing, called->pdata[i]);
    }
}

static void blame_functions(struct study *study, GPtrArray *called, const struct trial *plain)
{
    GPtrArray *named = study->record->explanation->functions;
    if (called->len > 1)
        find_differing_functions(study, called, named);
    /* Where no single function shows it, all that is known is that it is among them. */
    bool is_certain = named->len > 0 || called->len == 1;
    if (named->len == 0)
        g_ptr_array_extend(named, called, NULL, NULL);
    struct cause *cause = add_effect(study, is_certain ? EFFECT_MATH_FUNCTIONS : EFFECT_SOME_MATH_FUNCTIONS,
                                     true, plain, study->cpu);
    FOR_EACH_KERNEL_INSTRUCTION(instruction, study)
        if (g_ptr_array_find(named, function_called(instruction), NULL))
            cause_add_line(study, cause, instruction->location);
}

static void blame_approximation(struct study *study, const struct finding *approximate,
                                const struct trial *plain)
{
    struct cause *cause = add_effect(study, EFFECT_APPROXIMATION, true, plain, study->cpu);
    cause_add_line(study, cause, approximate->sites[0].location);
    g_ptr_array_add(study->record->explanation->functions,
                    (void *)g_intern_string(approximate->sites[0].opcode));
}

static bool test_fast_math(struct device_runs *runs, GError **error)
{
    struct arithmetic without = runs->chosen;
    without.fast_math = without.approximate_division = without.approximate_sqrt = false;
    /* Fast math also flushes, which is another cause. */
    if (runs->chosen.fast_math)
        without.ftz = flushing_arithmetic(runs->chosen).ftz;
    const struct trial *fast = repeatable_device_with(runs, runs->chosen, error);
    if (!fast)
        return false;
    const struct trial *careful = repeatable_device_with(runs, without, error);
    if (!careful)
        return false;
    add_effect(runs->study, EFFECT_FAST_MATH, true, fast, careful);
    return true;
}

bool test_math_library(struct device_runs *runs, GError **error)
{
    struct study *study = runs->study;
    struct explanation *explanation = study->record->explanation;
    bool approximates =
        runs->chosen.fast_math || runs->chosen.approximate_division || runs->chosen.approximate_sqrt;
    if (approximates && !test_fast_math(runs, error))
        return false;
    g_autoptr(GPtrArray) called = functions_called(study);
    const struct finding *approximate = trial_finding(study->cpu, FINDING_APPROXIMATE);
    if (called->len == 0 && !approximate)
        return true;

    /* Where atomics flush or change the order, the comparison is made on the executor, without either. */
    g_autoptr(trial_t) emulated = NULL;
    const struct trial *plain = NULL;
    if (explanation->order_matters || explanation->effects[EFFECT_FLUSHED_ATOMICS].is_found) {
        if (study->lab->is_sampled && study->lab->rewriting)
            return true;
        struct simulation unflushed = emulation(runs->plain, 0);
        unflushed.machine.flushes_atomics = false;
        emulated = simulate(study->lab, study->lab->stage, unflushed, error);
        plain = emulated;
    } else {
        plain = device_with(runs, runs->plain, error);
    }
    if (!plain)
        return false;
    if (trials_agree(plain, study->cpu))
        return true;
    if (called->len > 0)
        blame_functions(study, called, plain);
    else
        blame_approximation(study, approximate, plain);
    return true;
}
