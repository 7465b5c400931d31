#include "pairs/code.h"

#include "compile/cache.h"
#include "pairs/tails.h"

#include <string.h>

extern const char pair_operations_source[];

/* operations.cu, with the math functions that these kernels call. */
static char *operations_source(const struct pair_kernel *kernels, size_t count)
{
    GString *source = g_string_new(pair_operations_source);
    g_autoptr(GHashTable) added = g_hash_table_new(g_str_hash, g_str_equal);
    for (const struct pair_kernel *kernel = kernels; kernel < kernels + count; kernel++) {
        if (!kernel->program)
            continue;
        FOR_EACH_KERNEL_CODE(instruction, kernel->program)
        {
            const char *symbol =
                instruction->kind == INSTRUCTION_FLOAT ? pair_function_for(&instruction->real) : NULL;
            if (symbol && g_hash_table_add(added, (void *)symbol))
                g_string_append_printf(source, "MATH_OPERATION(%s)\n", symbol);
        }
    }
    return g_string_free(source, false);
}

static char *run_nvcc(const struct toolkit *toolkit, const char *arguments, const char *source,
                      GError **error)
{
    g_autofree char *folder = scratch_make_folder(&toolkit->scratch, error), *complaint = NULL;
    if (!folder || !scratch_write(folder, "operations.cu", source, error) ||
        !toolkit_run(toolkit, folder, "nvcc", arguments, &complaint, error))
        return NULL;
    if (complaint) {
        fail(error, "nvcc cannot compile the arithmetic of the reference on the GPU: %.*s",
             (int)strcspn(complaint, "\n"), complaint);
        return NULL;
    }
    return scratch_read(folder, "operations.ptx", NULL, error);
}

/* The source includes only nvcc's own headers, so its text and nvcc decide the result. Recipes that are made
 * at once need the same, so they take turns, and the later ones find it in the cache. */
static char *compile_operations(const struct toolkit *toolkit, const char *source, GError **error)
{
    static GMutex lock;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_autofree char *arguments =
        g_strdup_printf("-ptx -w -fmad=false -arch=%s operations.cu -o operations.ptx", toolkit->arch);
    g_autofree char *key = toolkit_key(toolkit, "nvcc", arguments, source);
    g_autoptr(GBytes) kept = key ? cache_get(key) : NULL;
    if (kept)
        return g_strndup(g_bytes_get_data(kept, NULL), g_bytes_get_size(kept));
    char *ptx = run_nvcc(toolkit, arguments, source, error);
    if (ptx && key) {
        g_autoptr(GBytes) bytes = g_bytes_new_static(ptx, strlen(ptx));
        cache_put(key, bytes);
    }
    return ptx;
}

static bool find_kernels(const struct trace *trace, const struct image *image, struct pair_kernel *kernels,
                         GError **error)
{
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        if (event->kind != EVENT_LAUNCH || event->launch.module != image->module->number)
            continue;
        struct pair_kernel *kernel = &kernels[event->launch.kernel];
        kernel->block_size = MAX(kernel->block_size, (unsigned)launch_block_size(&event->launch));
        kernel->program = image_decoded_kernel(image, event->launch.kernel, error);
        if (!kernel->program)
            return false;
    }
    return true;
}

/* A variable that holds an address, or whose address another holds, has to stay in the module. */
static bool can_move(const struct ptx_module *module, const struct ptx_variable *variable)
{
    for (guint i = 0; i < module->variables->len; i++) {
        const GArray *relocations = ((const struct ptx_variable *)module->variables->pdata[i])->relocations;
        for (guint k = 0; relocations && k < relocations->len; k++)
            if (g_str_equal(g_array_index(relocations, struct ptx_relocation, k).symbol, variable->name))
                return false;
    }
    return variable->space == SPACE_GLOBAL && !variable->is_extern && !variable->relocations;
}

static void move_variables(const struct image *image, struct pair_module *module)
{
    enum { ALIGNMENT = 256 };
    const struct build *build = image->build;
    for (guint i = 0; i < build->module->variables->len; i++) {
        struct moved_variable moved = {build->module->variables->pdata[i],
                                       module->hidden_address + module->hidden_size};
        guint known = 0;
        if (!can_move(build->module, moved.variable))
            continue;
        if (g_ptr_array_find_with_equal_func(build->variables, moved.variable->name, g_str_equal, &known))
            moved.address = g_array_index(image->module->variables, struct module_variable, known).address;
        else
            module->hidden_size += (moved.variable->size / ALIGNMENT + 1) * ALIGNMENT;
        g_array_append_val(module->moved, moved);
    }
}

/* The rewritten build has the kernels of the host build, and those of its variables that stayed. */
static void list_symbols(const struct image *image, struct pair_module *module)
{
    const struct build *host = image->build;
    for (guint i = 0; i < host->kernels->len; i++)
        g_ptr_array_add(module->build->kernels, g_strdup(host->kernels->pdata[i]));
    for (guint i = 0; i < host->variables->len; i++) {
        if (!ptx_find_variable(module->build->module, host->variables->pdata[i]))
            continue;
        g_ptr_array_add(module->build->variables, g_strdup(host->variables->pdata[i]));
        g_array_append_val(module->module.variables,
                           g_array_index(image->module->variables, struct module_variable, i));
    }
}

static char *rewrite_module(const struct toolkit *toolkit, const struct image *image,
                            const struct pair_module *module, struct pair_recipe recipe, GPtrArray *switched,
                            GError **error)
{
    size_t kernel_count = image->module->kernels->len;
    g_autofree char *source = operations_source(module->kernels, kernel_count);
    g_autofree char *library = compile_operations(toolkit, source, error);
    struct ptx_module *operations =
        library ? ptx_parse(library, "the PTX of operations.cu", NULL, NULL, error) : NULL;
    if (!operations)
        return NULL;
    const char *version = strstr(library, "\n.version");
    g_autofree char *header = g_strdup_printf("%.*s\n.target %s\n.address_size 64\n",
                                              (int)strcspn(version + 1, "\n"), version + 1, toolkit->arch);
    struct pair_source parts = {image->build->module, module->kernels, kernel_count,
                                module->moved,        operations,      header};
    char *text = pair_rewrite(&parts, recipe, switched, error);
    ptx_module_free(operations);
    return text;
}

static bool make_module(const struct toolkit *toolkit, const struct trace *trace, const struct image *image,
                        struct pair_recipe recipe, struct pair_module *module, GPtrArray *switched,
                        GError **error)
{
    move_variables(image, module);
    char *text = find_kernels(trace, image, module->kernels, error)
                     ? rewrite_module(toolkit, image, module, recipe, switched, error)
                     : NULL;
    g_autofree char *name = g_strdup_printf("%s, rewritten for the reference", image->build->name);
    const struct variant unfused = {.kind = BUILD_DEVICE};
    module->build =
        text ? build_from_ptx(toolkit, text, &(struct ptx_origin){.name = name}, &unfused, error) : NULL;
    if (!module->build)
        return false;
    list_symbols(image, module);
    module->image = image_new(module->build, BUILD_HOST, &module->module);
    return true;
}

static void pair_module_free(void *data)
{
    struct pair_module *module = data;
    image_free(module->image);
    build_free(module->build);
    g_array_unref(module->module.variables);
    g_array_unref(module->moved);
    g_free(module->kernels);
    g_free(module);
}

struct pair_code *pair_code_new(const struct toolkit *toolkit, const struct trace *trace,
                                const GPtrArray *images, struct pair_recipe recipe, GError **error)
{
    G_STATIC_ASSERT(TRACE_FIRST_ADDRESS == TAILED_START && TRACE_END_ADDRESS == PAIR_STATUS_ADDRESS);
    struct pair_code *code = g_new(struct pair_code, 1);
    *code =
        (struct pair_code){recipe.words, g_ptr_array_new_with_free_func(pair_module_free), g_ptr_array_new()};
    G_STATIC_ASSERT(sizeof(struct pair_status) + PAIR_MOST_SWITCHES <= ALLOCATION_ALIGNMENT);
    uint64_t next_address = PAIR_STATUS_ADDRESS + ALLOCATION_ALIGNMENT;
    for (guint number = 0; number < images->len; number++) {
        const struct image *image = images->pdata[number];
        struct pair_module *module = g_new(struct pair_module, 1);
        *module = (struct pair_module){.module = *image->module,
                                       .kernels = g_new0(struct pair_kernel, image->module->kernels->len + 1),
                                       .moved = g_array_new(FALSE, FALSE, sizeof(struct moved_variable)),
                                       .hidden_address = next_address};
        module->module.variables = g_array_new(FALSE, FALSE, sizeof(struct module_variable));
        g_ptr_array_add(code->modules, module);
        if (!make_module(toolkit, trace, image, recipe, module, code->switched, error)) {
            pair_code_free(code);
            return NULL;
        }
        next_address += (module->hidden_size / ALLOCATION_ALIGNMENT + 1) * ALLOCATION_ALIGNMENT;
    }
    return code;
}

void pair_code_free(struct pair_code *code)
{
    if (!code)
        return;
    g_ptr_array_unref(code->modules);
    g_ptr_array_unref(code->switched);
    g_free(code);
}
