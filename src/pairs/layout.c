/* Where variables go, so that any pointer leads to its tails by one rule for its space.
 *
 * All shared variables of a kernel lie in one dynamic array: first those that device functions name, which
 * must be at the same offsets for every kernel, then the kernel's own, then what the launch asks for. The
 * launch makes the array longer for the tails. Every local variable is longer by the same stride for each
 * tail word. */
#include "pairs/rewriter.h"

#include <inttypes.h>

enum { ALIGNMENT = 16, DYNAMIC_ALIGNMENT = 128 };

static size_t round_up(size_t size, size_t multiple)
{
    return (size + multiple - 1) / multiple * multiple;
}

size_t parameter_stride(const struct ptx_variable *parameter)
{
    return round_up(parameter->size, parameter->align);
}

size_t parameter_size_with_tails(const struct ptx_variable *parameter, void *rewriter)
{
    return parameter->size + ((const struct rewriter *)rewriter)->recipe.words * parameter_stride(parameter);
}

size_t pair_shared_bytes(const struct pair_kernel *kernel, size_t dynamic_bytes, unsigned words)
{
    return (1 + words) * round_up(kernel->shared_bytes + dynamic_bytes, ALIGNMENT);
}

/* The variables other than registers that a function names, each once and in their order. */
static GPtrArray *variables_of(const struct ptx_function *function)
{
    GPtrArray *variables = g_ptr_array_new();
    FOR_EACH_STATEMENT(statement, function->statements) {
        for (size_t i = 0; i < statement->operand_count; i++) {
            const struct ptx_variable *variable = statement->operands[i].variable;
            bool is_in_memory = variable && variable->space != SPACE_REG && variable->space != SPACE_PARAM;
            if (is_in_memory && !g_ptr_array_find(variables, variable, NULL))
                g_ptr_array_add(variables, (void *)variable);
        }
    }
    return variables;
}

static void reach(struct rewriter *rewriter, GHashTable *seen, const char *name)
{
    const struct ptx_function *function = ptx_find_function(rewriter->source->module, name);
    if (!function || !function->is_defined || !g_hash_table_add(seen, (void *)function))
        return;
    FOR_EACH_STATEMENT(statement, function->statements)
        for (size_t i = 0; i < statement->operand_count; i++)
            if (statement->operands[i].kind == OPERAND_NAME && statement->operands[i].name[0] != '%')
                reach(rewriter, seen, statement->operands[i].name);
    g_ptr_array_add(rewriter->layout.functions, (void *)function);
}

static void find_functions(struct rewriter *rewriter)
{
    const struct pair_source *source = rewriter->source;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < source->module->variables->len; i++) {
        const GArray *relocations =
            ((const struct ptx_variable *)source->module->variables->pdata[i])->relocations;
        for (guint k = 0; relocations && k < relocations->len; k++)
            reach(rewriter, seen, g_array_index(relocations, struct ptx_relocation, k).symbol);
    }
    for (size_t i = 0; i < source->kernel_count; i++)
        if (source->kernels[i].program)
            reach(rewriter, seen, source->kernels[i].program->name);
}

static bool is_dynamic(const struct ptx_variable *variable)
{
    return variable->space == SPACE_SHARED && variable->size == 0;
}

/* Adds the function's shared variables that have no place yet, from `bytes` on. Returns their end. */
static size_t place_shared(const struct variable_layout *layout, const struct ptx_function *function,
                           GHashTable *offsets, size_t bytes)
{
    g_autoptr(GPtrArray) variables = variables_of(function);
    for (guint i = 0; i < variables->len; i++) {
        const struct ptx_variable *variable = variables->pdata[i];
        if (variable->space != SPACE_SHARED || is_dynamic(variable) ||
            g_hash_table_contains(layout->common_shared, variable))
            continue;
        bytes = round_up(bytes, variable->align);
        g_hash_table_insert(offsets, (void *)variable, GSIZE_TO_POINTER(bytes));
        bytes += variable->size;
    }
    return bytes;
}

static bool names_dynamic_shared(const struct ptx_function *function)
{
    g_autoptr(GPtrArray) variables = variables_of(function);
    for (guint i = 0; i < variables->len; i++)
        if (is_dynamic(variables->pdata[i]))
            return true;
    return false;
}

static void lay_out_shared(struct rewriter *rewriter)
{
    struct variable_layout *layout = &rewriter->layout;
    const struct pair_source *source = rewriter->source;
    bool shares_dynamic_offset = false;
    for (guint i = 0; i < layout->functions->len; i++) {
        const struct ptx_function *function = layout->functions->pdata[i];
        if (!function->is_kernel) {
            layout->common_bytes =
                place_shared(layout, function, layout->common_shared, layout->common_bytes);
            shares_dynamic_offset |= names_dynamic_shared(function);
        }
    }
    for (struct pair_kernel *kernel = source->kernels; kernel < source->kernels + source->kernel_count;
         kernel++) {
        if (!kernel->program)
            continue;
        g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
        const struct ptx_function *function = ptx_find_function(source->module, kernel->program->name);
        kernel->shared_bytes =
            round_up(place_shared(layout, function, own, layout->common_bytes), DYNAMIC_ALIGNMENT);
        layout->dynamic_offset = MAX(layout->dynamic_offset, kernel->shared_bytes);
    }
    for (size_t i = 0; shares_dynamic_offset && i < source->kernel_count; i++)
        source->kernels[i].shared_bytes = layout->dynamic_offset;
}

static size_t largest_local(const GPtrArray *variables, enum ptx_space space)
{
    size_t largest = 0;
    for (guint i = 0; i < variables->len; i++) {
        const struct ptx_variable *variable = variables->pdata[i];
        if (variable->space == space)
            largest = MAX(largest, variable->size);
    }
    return round_up(largest, ALIGNMENT);
}

void layout_make(struct rewriter *rewriter)
{
    struct variable_layout *layout = &rewriter->layout;
    *layout = (struct variable_layout){.functions = g_ptr_array_new(),
                                       .common_shared = g_hash_table_new(NULL, NULL)};
    find_functions(rewriter);
    lay_out_shared(rewriter);
    for (guint i = 0; i < layout->functions->len; i++) {
        const struct ptx_function *function = layout->functions->pdata[i];
        size_t copied = function->is_kernel ? 0 : largest_local(function->parameters, SPACE_PARAM);
        layout->local_stride =
            MAX(layout->local_stride, MAX(largest_local(function->locals, SPACE_LOCAL), copied));
    }
}

void layout_clear(struct variable_layout *layout)
{
    g_ptr_array_unref(layout->functions);
    g_hash_table_unref(layout->common_shared);
}

const char *place_local(struct rewriter *rewriter, const struct ptx_variable *variable)
{
    const char *name = printer_name_anew(&rewriter->printer, variable, false);
    size_t size = variable->size + rewriter->recipe.words * rewriter->layout.local_stride;
    g_string_append_printf(rewriter->printer.declarations, "%s;\n",
                           declaration_text(&rewriter->printer, variable, name, size));
    return name;
}

/* A register holds the address of a moved variable, and is its name from then on. */
static void place_global(struct rewriter *rewriter, const struct ptx_variable *variable)
{
    const GArray *moved = rewriter->source->moved;
    for (guint i = 0; i < moved->len; i++) {
        if (g_array_index(moved, struct moved_variable, i).variable != variable)
            continue;
        const char *name = printer_name_anew(&rewriter->printer, variable, true);
        declare_register(&rewriter->printer, name, 64);
        EMIT(rewriter, "mov.u64 %s, 0x%" PRIx64 ";", name,
             g_array_index(moved, struct moved_variable, i).address);
    }
}

static void measure_shared_array(struct rewriter *rewriter)
{
    for (const char *const *name = TEXTS("%shared_start", "%shared_size", "%shared_tails"); *name; name++)
        declare_register(&rewriter->printer, *name, 32);
    EMIT(rewriter, "mov.u32 %%shared_start, " SHARED_ARENA ";");
    EMIT(rewriter, "mov.u32 %%shared_size, %%dynamic_smem_size;");
    EMIT(rewriter, "div.u32 %%shared_size, %%shared_size, %u;", 1 + rewriter->recipe.words);
    EMIT(rewriter, "add.u32 %%shared_tails, %%shared_start, %%shared_size;");
}

void place_variables(struct rewriter *rewriter, const struct pair_kernel *kernel)
{
    const struct variable_layout *layout = &rewriter->layout;
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) variables = variables_of(rewriter->function);
    place_shared(layout, rewriter->function, own, layout->common_bytes);
    measure_shared_array(rewriter);
    for (guint i = 0; i < variables->len; i++) {
        const struct ptx_variable *variable = variables->pdata[i];
        if (variable->space == SPACE_LOCAL) {
            place_local(rewriter, variable);
        } else if (variable->space == SPACE_GLOBAL) {
            place_global(rewriter, variable);
        } else if (variable->space == SPACE_SHARED) {
            GHashTable *offsets = g_hash_table_contains(own, variable) ? own : layout->common_shared;
            size_t offset = GPOINTER_TO_SIZE(g_hash_table_lookup(offsets, variable));
            if (is_dynamic(variable))
                offset = kernel ? kernel->shared_bytes : layout->dynamic_offset;
            g_hash_table_insert(rewriter->printer.names, (void *)variable,
                                (void *)PART(rewriter, SHARED_ARENA "+%zu", offset));
        }
    }
}
