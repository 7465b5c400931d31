#include "side/placement.h"

#include "device/gpu.h"
#include "pairs/device.h"

/* Code that a workload keeps for all sides with the same recipe. */
struct kept_code {
    const GPtrArray *images;
    struct pair_recipe recipe;
    struct pair_code *code;
};

static void kept_code_free(void *data)
{
    pair_code_free(((struct kept_code *)data)->code);
    g_free(data);
}

static void keep_code(struct workload *workload, const GPtrArray *images, struct pair_recipe recipe,
                      struct pair_code *code)
{
    if (!workload->pair_codes)
        workload->pair_codes = g_ptr_array_new_with_free_func(kept_code_free);
    g_ptr_array_add(workload->pair_codes,
                    g_memdup2(&(struct kept_code){images, recipe, code}, sizeof(struct kept_code)));
}

static struct pair_code *find_code(const struct workload *workload, const GPtrArray *images,
                                   struct pair_recipe recipe)
{
    for (guint i = 0; workload->pair_codes && i < workload->pair_codes->len; i++) {
        const struct kept_code *kept = workload->pair_codes->pdata[i];
        if (kept->images == images && kept->recipe.words == recipe.words &&
            kept->recipe.rounds_at_random == recipe.rounds_at_random &&
            kept->recipe.switchable == recipe.switchable)
            return kept->code;
    }
    return NULL;
}

static unsigned tail_words_for(const GPtrArray *decoded_kernels)
{
    return (unsigned)numbers_for(&(struct side_spec){.numbers = NUMBERS_DOUBLE_DOUBLE}, decoded_kernels)
        .tail_words;
}

bool prepare_rewritten_code(struct runner *runner, GError **error)
{
    struct workload *workload = runner->workload;
    const GPtrArray *images = runner_images(runner, workload, HOST_BUILD, NULL);
    bool has_reference = runner->settings->reference != REFERENCE_NONE;
    unsigned words =
        has_reference ? tail_words_for(runner_decoded_kernels(runner, workload, HOST_BUILD, NULL)) : 0;
    if (runner->gpu && !gpu_check_memory(runner->gpu, runner->subject->path,
                                         (1 + words) * trace_peak_bytes(workload->trace), error)) {
        g_prefix_error(error, "with room for the reference's further digits, ");
        return false;
    }
    runner->rewriting =
        compiler_new(runner->settings->arch, runner->gpu ? gpu_info(runner->gpu)->arch : NULL, error);
    if (!runner->rewriting)
        return false;

    struct pair_recipe recipes[] = {{.words = words}, {.words = 0}, {.rounds_at_random = true}};
    struct pair_code *codes[G_N_ELEMENTS(recipes)] = {NULL};
    GError *failures[G_N_ELEMENTS(recipes)] = {NULL};
    int count = has_reference && runner->is_sampled ? (int)G_N_ELEMENTS(recipes) : 1;
#pragma omp parallel for num_threads(count)
    for (int i = 0; i < count; i++)
        codes[i] = pair_code_new(compiler_toolkit(runner->rewriting), workload->trace, images, recipes[i],
                                 &failures[i]);
    bool good = true;
    for (int i = 0; i < count; i++) {
        if (codes[i])
            keep_code(workload, images, recipes[i], codes[i]);
        else if (good)
            good = fail(error, "%s", failures[i]->message);
        g_clear_error(&failures[i]);
    }
    return good;
}

static bool place_rewritten(struct runner *runner, struct workload *workload, const struct side_spec *spec,
                            const GPtrArray *decoded_kernels, struct placement *placement, GError **error)
{
    struct pair_recipe recipe = spec->recipe;
    recipe.words = spec->numbers == NUMBERS_DOUBLE_DOUBLE ? tail_words_for(decoded_kernels) : 0;
    struct pair_code *code = find_code(workload, placement->images, recipe);
    if (!code) {
        code = pair_code_new(compiler_toolkit(runner->rewriting), workload->trace, placement->images, recipe,
                             error);
        if (!code)
            return false;
        keep_code(workload, placement->images, recipe, code);
    }
    struct machine_options emulating = {
        .numbers = number_native(), .flushes_atomics = true, .loop_limit = loop_limit_for(runner->settings)};
    struct pair_choices choices = {spec->rounding_seed, spec->machine.seed, spec->machine.is_observed,
                                   spec->machine.observer_context};
    placement->device = pair_device_new(runner->gpu ? gpu_device_new(runner->gpu) : executor_new(&emulating),
                                        code, choices, error);
    return placement->device != NULL;
}

/* Whether only the executor can do what the spec asks. */
static bool needs_executor(const struct side_spec *spec)
{
    const struct machine_options *machine = &spec->machine;
    bool has_recipe = spec->recipe.switchable || spec->recipe.rounds_at_random;
    bool has_own_numbers = spec->numbers == NUMBERS_MPFR || spec->numbers == NUMBERS_GIVEN;
    bool watches = machine->observer || machine->suspects || spec->variant.kind == BUILD_HOST_DEBUG;
    return !has_recipe && (watches || has_own_numbers);
}

bool place_side(struct runner *runner, struct workload *workload, const struct side_spec *spec,
                struct placement *placement, GError **error)
{
    struct machine_options machine = spec->machine;
    bool has_checks = machine.finds_races || machine.finds_unwritten,
         is_device = spec->variant.kind == BUILD_DEVICE;
    bool is_too_long = runner->is_sampled && !spec->thread_limit;
    if (is_too_long && needs_executor(spec))
        return fail(error, "%s: a whole run on the CPU (%s) does not fit --budget", workload->trace->name,
                    spec->label);
    *placement = (struct placement){.images = runner_images(runner, workload, spec->variant, error),
                                    .leaves_checks = is_too_long && has_checks};
    if (!placement->images)
        return false;
    if (spec->is_on_gpu || (is_too_long && is_device && runner->gpu)) {
        placement->device = gpu_device_new(runner->gpu);
        return true;
    }

    const GPtrArray *decoded_kernels = runner_decoded_kernels(runner, workload, spec->variant, error);
    if (!decoded_kernels)
        return false;
    if (spec->is_rewritten || (is_too_long && !is_device && runner->rewriting))
        return place_rewritten(runner, workload, spec, decoded_kernels, placement, error);
    machine.numbers = numbers_for(spec, decoded_kernels);
    machine.loop_limit = runner->loop_limit;
    machine.is_strict = runner->settings->strict;
    machine.finds_races &= !placement->leaves_checks;
    machine.finds_unwritten &= !placement->leaves_checks;
    placement->device = executor_new(&machine);
    return true;
}
