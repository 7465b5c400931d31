#include "run/placement.h"

#include "device/gpu.h"
#include "pairs/device.h"

/* Code that a stage keeps for all sides with the same recipe. */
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

static void keep_code(struct stage *stage, const GPtrArray *images, struct pair_recipe recipe,
                      struct pair_code *code)
{
    if (!stage->pair_codes)
        stage->pair_codes = g_ptr_array_new_with_free_func(kept_code_free);
    g_ptr_array_add(stage->pair_codes,
                    g_memdup2(&(struct kept_code){images, recipe, code}, sizeof(struct kept_code)));
}

static struct pair_code *find_code(const struct stage *stage, const GPtrArray *images,
                                   struct pair_recipe recipe)
{
    for (guint i = 0; stage->pair_codes && !recipe.rounding_of && i < stage->pair_codes->len; i++) {
        const struct kept_code *kept = stage->pair_codes->pdata[i];
        if (kept->images == images && kept->recipe.words == recipe.words &&
            kept->recipe.rounds_at_random == recipe.rounds_at_random)
            return kept->code;
    }
    return NULL;
}

static unsigned tail_words_for(const GPtrArray *programs)
{
    return (unsigned)numbers_for(&(struct simulation){.numbers = NUMBERS_DOUBLE_DOUBLE}, programs).tail_words;
}

bool prepare_rewritten_code(struct lab *lab, GError **error)
{
    struct stage *stage = lab->stage;
    const GPtrArray *images = lab_images(lab, stage, HOST_BUILD, NULL);
    bool has_reference = lab->settings->reference != REFERENCE_NONE;
    unsigned words = has_reference ? tail_words_for(lab_programs(lab, stage, HOST_BUILD, NULL)) : 0;
    if (lab->gpu && !gpu_check_memory(lab->gpu, lab->subject->path,
                                      (1 + words) * trace_peak_bytes(stage->trace), error)) {
        g_prefix_error(error, "with room for the reference's further digits, ");
        return false;
    }
    lab->rewriting = compiler_new(lab->settings->arch, lab->gpu ? gpu_info(lab->gpu)->arch : NULL, error);
    if (!lab->rewriting)
        return false;

    struct pair_recipe recipes[] = {{.words = words}, {.words = 0}, {.rounds_at_random = true}};
    struct pair_code *codes[G_N_ELEMENTS(recipes)] = {NULL};
    GError *failures[G_N_ELEMENTS(recipes)] = {NULL};
    int count = has_reference && lab->is_sampled ? (int)G_N_ELEMENTS(recipes) : 1;
#pragma omp parallel for num_threads(count)
    for (int i = 0; i < count; i++)
        codes[i] =
            pair_code_new(compiler_toolkit(lab->rewriting), stage->trace, images, recipes[i], &failures[i]);
    bool good = true;
    for (int i = 0; i < count; i++) {
        if (codes[i])
            keep_code(stage, images, recipes[i], codes[i]);
        else if (good)
            good = fail(error, "%s", failures[i]->message);
        g_clear_error(&failures[i]);
    }
    return good;
}

static bool place_rewritten(struct lab *lab, struct stage *stage, const struct simulation *simulation,
                            const GPtrArray *programs, struct placement *placement, GError **error)
{
    struct pair_recipe recipe = simulation->recipe;
    recipe.words = simulation->numbers == NUMBERS_DOUBLE_DOUBLE ? tail_words_for(programs) : 0;
    struct pair_code *code = find_code(stage, placement->images, recipe);
    if (!code) {
        code =
            pair_code_new(compiler_toolkit(lab->rewriting), stage->trace, placement->images, recipe, error);
        if (!code)
            return false;
        if (recipe.rounding_of)
            placement->own_code = code;
        else
            keep_code(stage, placement->images, recipe, code);
    }
    struct machine_options emulating = {
        .numbers = number_native(), .flushes_atomics = true, .loop_limit = loop_limit_for(lab->settings)};
    struct pair_seeds seeds = {simulation->rounding_seed, simulation->machine.seed};
    placement->device =
        pair_device_new(lab->gpu ? gpu_device_new(lab->gpu) : executor_new(&emulating), code, seeds, error);
    if (!placement->device)
        g_clear_pointer(&placement->own_code, pair_code_free);
    return placement->device != NULL;
}

/* Whether only the executor can do what the simulation asks. */
static bool needs_executor(const struct simulation *simulation)
{
    const struct machine_options *machine = &simulation->machine;
    bool has_recipe = simulation->recipe.rounding_of || simulation->recipe.rounds_at_random;
    bool has_own_numbers = simulation->numbers == NUMBERS_MPFR || simulation->numbers == NUMBERS_GIVEN;
    bool watches = machine->observer || machine->suspects || simulation->variant.kind == BUILD_HOST_DEBUG;
    return !has_recipe && (watches || has_own_numbers);
}

bool place_simulation(struct lab *lab, struct stage *stage, const struct simulation *simulation,
                      struct placement *placement, GError **error)
{
    struct machine_options machine = simulation->machine;
    bool has_checks = machine.finds_races || machine.finds_unwritten,
         is_device = simulation->variant.kind == BUILD_DEVICE;
    bool is_too_long = lab->is_sampled && (!simulation->thread_limit || simulation->recipe.rounding_of);
    if (is_too_long && needs_executor(simulation))
        return fail(error, "%s: a whole run on the CPU (%s) does not fit --budget", stage->trace->name,
                    simulation->label);
    *placement = (struct placement){.images = lab_images(lab, stage, simulation->variant, error),
                                    .leaves_checks = is_too_long && has_checks};
    if (!placement->images)
        return false;
    if (simulation->is_on_gpu || (is_too_long && is_device && lab->gpu)) {
        placement->device = gpu_device_new(lab->gpu);
        return true;
    }

    const GPtrArray *programs = lab_programs(lab, stage, simulation->variant, error);
    if (!programs)
        return false;
    if (simulation->is_rewritten || (is_too_long && !is_device && lab->rewriting))
        return place_rewritten(lab, stage, simulation, programs, placement, error);
    machine.numbers = numbers_for(simulation, programs);
    machine.loop_limit = lab->loop_limit;
    machine.is_strict = lab->settings->strict;
    machine.finds_races &= !placement->leaves_checks;
    machine.finds_unwritten &= !placement->leaves_checks;
    placement->device = executor_new(&machine);
    return true;
}
