/* CUDA's math functions against the host's. One at a time, the CPU side runs CUDA's code for a function. */
#include "explain/inquiry.h"

static const char *const REMEDY =
    "Neither rounds correctly: compare within a tolerance, or use one implementation on both sides.";

/* NULL if the instruction is no call to the math library. */
static const char *function_called(const struct instruction *instruction)
{
    return instruction->real.function ? math_function_name(instruction->real.function) : NULL;
}

static struct variant with_cuda_function(const char *const name[2])
{
    return (struct variant){.kind = BUILD_HOST, .left_inline = name};
}

void prepare_math_builds(struct inquiry *inquiry)
{
    FOR_EACH_KERNEL_INSTRUCTION(instruction, inquiry->study) {
        const char *name = function_called(instruction);
        if (name && !is_among(inquiry->functions, name))
            g_ptr_array_add(inquiry->functions, (void *)name);
    }
    for (guint i = 0; inquiry->functions->len > 1 && i < inquiry->functions->len; i++)
        lab_prepare(inquiry->study->lab,
                    with_cuda_function((const char *[]){inquiry->functions->pdata[i], NULL}));
}

static bool find_differing_functions(struct inquiry *inquiry, GPtrArray *differing, GError **error)
{
    struct study *study = inquiry->study;
    for (guint i = 0; inquiry->functions->len > 1 && i < inquiry->functions->len; i++) {
        const char *name[] = {inquiry->functions->pdata[i], NULL};
        struct simulation swapped = {.label = text_format("CUDA's %s", name[0]),
                                     .variant = with_cuda_function(name)};
        g_autoptr(trial_t) trial = simulate(study->lab, study->lab->stage, swapped, error);
        if (!trial)
            return false;
        if (!trials_agree(trial, study->cpu))
            g_ptr_array_add(differing, (void *)name[0]);
    }
    return true;
}

static void name_functions(struct inquiry *inquiry, struct cause *cause, const GPtrArray *differing,
                           const char *distance)
{
    /* Where no single swap shows it, all that is known is that it is among them. */
    bool is_certain = differing->len > 0 || inquiry->functions->len == 1;
    const GPtrArray *named = differing->len ? differing : inquiry->functions;
    FOR_EACH_KERNEL_INSTRUCTION(instruction, inquiry->study)
        if (function_called(instruction) && is_among(named, function_called(instruction)))
            cause_add_line(inquiry->study, cause, instruction->location);
    cause_explain(cause, REMEDY, "%s %s round%s differently from the host's, which moves the result %s.",
                  is_certain ? "CUDA's" : "Some of CUDA's", text_listed(named), named->len == 1 ? "s" : "",
                  distance);
}

static bool test_fast_math(struct inquiry *inquiry, GError **error)
{
    struct arithmetic exact = inquiry->chosen;
    exact.fast_math = false;
    exact.ftz = flushing_arithmetic(inquiry).ftz;
    const struct trial *fast = steady_device_with(inquiry, inquiry->chosen, error);
    const struct trial *careful = fast ? steady_device_with(inquiry, exact, error) : NULL;
    struct cause *cause = careful ? cause_if_moved(inquiry, CAUSE_MATH_LIBRARY, true, fast, careful) : NULL;
    if (cause)
        cause_explain(
            cause, "Build without --use_fast_math where that matters.",
            "--fast-math approximates float division, roots and functions, which moves the result %s.",
            distance_text(inquiry, fast, careful));
    return careful != NULL;
}

bool test_math_library(struct inquiry *inquiry, GError **error)
{
    struct study *study = inquiry->study;
    if (inquiry->chosen.fast_math && !test_fast_math(inquiry, error))
        return false;
    const struct finding *approximate = trial_finding(study->cpu, FINDING_APPROXIMATE);
    if (inquiry->functions->len == 0 && !approximate)
        return true;

    /* Where atomics flush or change the order, the comparison is made on the executor, without either. */
    struct simulation unflushed = emulation(inquiry->plain, 0);
    unflushed.machine.flushes_atomics = false;
    bool is_hidden = inquiry->plain_is_explained || inquiry->order_matters;
    g_autoptr(trial_t) own = is_hidden ? simulate(study->lab, study->lab->stage, unflushed, error) : NULL;
    const struct trial *plain = is_hidden ? own : device_with(inquiry, inquiry->plain, error);
    if (!plain || trials_agree(plain, study->cpu))
        return plain != NULL;

    g_autoptr(GPtrArray) differing = g_ptr_array_new();
    if (!find_differing_functions(inquiry, differing, error))
        return false;
    inquiry->plain_is_explained = true;
    struct cause *cause = cause_if_moved(inquiry, CAUSE_MATH_LIBRARY, true, plain, study->cpu);
    if (inquiry->functions->len > 0) {
        name_functions(inquiry, cause, differing, distance_text(inquiry, plain, study->cpu));
    } else {
        cause_add_line(study, cause, approximate->sites[0].location);
        cause_explain(cause, REMEDY, "The GPU only approximates %s, which moves the result %s.",
                      approximate->sites[0].opcode, distance_text(inquiry, plain, study->cpu));
    }
    return true;
}
