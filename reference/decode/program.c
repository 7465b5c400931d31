#include "base/splitmix.h"
#include "decode/address.h"
#include "decode/decoder.h"
#include "decode/fuse.h"

#include <string.h>

/* A function's address follows from its name alone. A pointer that the host took from one build of a module
 * then means the same function in every other build. */
static uint64_t function_address(const char *name)
{
    enum { ALIGNMENT = 16 };
    uint64_t hash = 0;
    for (const char *at = name; *at; at++)
        hash = scramble(hash + (uint8_t)*at);
    return zone_start(ZONE_FUNCTIONS) + hash % zone_start(1) / ALIGNMENT * ALIGNMENT;
}

uint64_t symbol_address(const struct ptx_module *module, const uint64_t *variable_addresses, const char *name)
{
    guint index = 0;
    if (g_ptr_array_find(module->variables, ptx_find_variable(module, name), &index))
        return variable_addresses ? variable_addresses[index] : VARIABLES_START;
    return ptx_find_function(module, name) ? function_address(name) : 0;
}

static void routine_free(void *data)
{
    struct routine *routine = data;
    g_array_unref(routine->instructions);
    g_free(routine);
}

struct routine *routine_for(struct decoder *decoder, const struct ptx_function *function)
{
    for (guint i = 0; i < decoder->routines->len; i++)
        if (((struct routine *)decoder->routines->pdata[i])->function == function)
            return decoder->routines->pdata[i];
    struct routine *routine = g_new(struct routine, 1);
    bool is_fused = false;
    *routine = (struct routine){.function = function,
                                .statements = decoder->options.fuse
                                                  ? ptx_fuse(function, decoder->program->owned, &is_fused)
                                                  : g_array_ref(function->statements),
                                .instructions = g_array_new(FALSE, FALSE, sizeof(struct instruction)),
                                .caller = decoder->location};
    decoder->program->is_fused |= is_fused;
    g_ptr_array_add(decoder->program->statements, routine->statements);
    g_ptr_array_add(decoder->routines, routine);
    return routine;
}

/* Returns the bytes of the fixed windows. Dynamic shared memory follows them. */
static size_t lay_out(GArray *windows)
{
    size_t bytes = 0;
    for (guint i = 0; i < windows->len; i++) {
        struct window *window = &g_array_index(windows, struct window, i);
        window->offset += bytes;
        bytes = (window->offset + window->size + 15) / 16 * 16;
    }
    for (guint i = 0; i < windows->len; i++)
        if (g_array_index(windows, struct window, i).is_dynamic)
            g_array_index(windows, struct window, i).offset = bytes;
    return bytes;
}

/* ptxas packs a kernel's shared variables in an order of its own, so a variable is only as aligned as it is
 * declared, or as the sizes of all the others make it. Each gets an address that is no better than that. */
static void skew_shared_variables(struct program *program)
{
    GArray *windows = program->shared_windows;
    for (guint number = 1; number < windows->len; number++) {
        struct window *window = &g_array_index(windows, struct window, number);
        size_t sizes = WIDEST_ACCESS;
        for (guint other = 1; other < windows->len; other++)
            sizes |= other == number ? 0 : g_array_index(windows, struct window, other).size;
        size_t assured = MAX(window->align, sizes & -sizes);
        if (!window->align || window->is_dynamic || assured >= WIDEST_ACCESS)
            continue;
        window->offset = window->skew = (unsigned)assured;
        for (guint i = 0; i < program->presets->len; i++) {
            struct preset *preset = &g_array_index(program->presets, struct preset, i);
            if (preset->is_address && preset->value == window_address(number))
                preset->value += window->skew;
        }
    }
}

static void summarise(struct program *program)
{
    skew_shared_variables(program);
    program->shared_bytes = lay_out(program->shared_windows);
    program->frame_bytes = lay_out(program->local_windows);
    FOR_EACH_INSTRUCTION(instruction, program->instructions) {
        program->has_barrier |= instruction->code == OP_BARRIER;
        program->has_heap |= instruction->code == OP_MALLOC || instruction->code == OP_FREE;
        program->has_atomic |= instruction->code == OP_ATOMIC;
        program->is_narrow |= computes_floats(instruction) && is_float(instruction->real.result) &&
                              instruction->real.result.bits < 64;
    }
    program_settle_order(program);
    program_study_phases(program);
    program_find_shared_addresses(program);
}

static struct program *program_new(const struct ptx_function *kernel)
{
    struct program *program = g_new(struct program, 1);
    *program = (struct program){.name = kernel->name,
                                .instructions = g_array_new(FALSE, FALSE, sizeof(struct instruction)),
                                .owned = g_ptr_array_new_with_free_func(g_free),
                                .statements = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                                .presets = g_array_new(FALSE, FALSE, sizeof(struct preset)),
                                .shared_windows = g_array_new(FALSE, TRUE, sizeof(struct window)),
                                .local_windows = g_array_new(FALSE, TRUE, sizeof(struct window)),
                                .max_threads = kernel->max_threads};
    struct preset workspace = {.kind = PRESET_WORKSPACE};
    for (int slot = 0; slot < WORKSPACE_SLOTS; slot++)
        g_array_append_val(program->presets, workspace);
    g_array_set_size(program->shared_windows, 1);
    g_array_set_size(program->local_windows, 1);
    return program;
}

static bool decode_routines(struct decoder *decoder, GError **error)
{
    /* The list grows as calls are met. */
    for (guint i = 0; i < decoder->routines->len; i++) {
        struct routine *routine = decoder->routines->pdata[i];
        if (!decode_routine(decoder, routine, error))
            return false;
        routine_simplify(routine);
    }
    if (decoder->module->is_debug)
        routines_drop_unused_returns(decoder->routines);
    for (guint i = 0; i < decoder->routines->len; i++) {
        struct routine *routine = decoder->routines->pdata[i];
        routine_trace_addresses(routine, decoder->program);
        routine_find_polls(routine, decoder->program);
        routine_find_updates(routine);
        routine_find_idioms(routine);
        if (routine->function->is_kernel)
            routine_find_counted_loops(routine);
        if (decoder->module->is_debug)
            routine_find_struct_copies(routine, decoder->program);
        routine_find_rounding_idioms(routine, decoder->program);
        routine_assign_slots(routine);
    }
    link_routines(decoder);
    g_autofree char *refusal = decoder->refusal;
    return !refusal ||
           fail(error, "%s: the CPU executor does not support %s", decoder->program->name, refusal);
}

struct program *program_decode(const struct ptx_module *module, const char *kernel,
                               struct decode_options options, GError **error)
{
    const struct ptx_function *function = ptx_find_function(module, kernel);
    if (!function || !function->is_kernel || !function->is_defined) {
        fail(error, "the PTX has no kernel named %s", kernel);
        return NULL;
    }
    g_autoptr(GPtrArray) routines = g_ptr_array_new_with_free_func(routine_free);
    g_autoptr(GHashTable) windows = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) presets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct decoder decoder = {.module = module,
                              .options = options,
                              .program = program_new(function),
                              .routines = routines,
                              .windows = windows,
                              .presets = presets};
    decoder.program->is_debug = module->is_debug;
    routine_for(&decoder, function);
    if (!decode_routines(&decoder, error)) {
        program_free(decoder.program);
        return NULL;
    }
    summarise(decoder.program);
    program_describe(decoder.program);
    return decoder.program;
}

void program_free(struct program *program)
{
    if (!program)
        return;
    g_free((void *)program->description.code);
    g_array_unref(program->instructions);
    g_ptr_array_unref(program->owned);
    g_ptr_array_unref(program->statements);
    g_array_unref(program->presets);
    g_array_unref(program->shared_windows);
    g_array_unref(program->local_windows);
    g_free(program);
}

bool machine_can_run(const struct ptx_module *module, const char *kernel, GError **error)
{
    struct program *program = program_decode(module, kernel, (struct decode_options){0}, error);
    bool is_supported = program != NULL;
    program_free(program);
    return is_supported;
}
