#include "program/module.h"

#include "program/fatbin.h"
#include "program/link.h"
#include "program/lower.h"
#include "program/recompile.h"
#include "program/user_file.h"

/* One source file's device code. It has one of these. */
struct module_file {
    struct kept_file *kept;
    GBytes *ptx; /* from its fat binary */
};

static void free_file(void *pointer)
{
    struct module_file *file = pointer;
    kept_file_free(file->kept);
    g_bytes_unref(file->ptx);
    g_free(file);
}

void program_module_free(struct program_module *module)
{
    if (!module)
        return;
    g_free(module->name);
    g_ptr_array_unref(module->files);
    g_bytes_unref(module->machine_code);
    g_clear_pointer(&module->kernels, g_ptr_array_unref);
    g_ptr_array_unref(module->variables);
    g_free(module);
}

/* The runtime for launches from device code, which nvcc links by itself. Ours takes its place. */
static bool is_device_runtime(GBytes *ptx)
{
    return ptx && strstr(g_bytes_get_data(ptx, NULL), "cuda_device_runtime_cu");
}

static bool add_file(struct program_module *module, const char *path, GBytes *fatbin, GError **error)
{
    struct module_file file = {.kept = kept_file_find(path, fatbin)};
    if (!file.kept && !fatbin_read(fatbin, IMAGE_PTX, &file.ptx, error))
        return false;
    if (!file.kept && (!file.ptx || is_device_runtime(file.ptx))) {
        g_bytes_unref(file.ptx);
        return true;
    }
    if (file.kept)
        module->arithmetic = program_module_arithmetic(module, kept_file_arithmetic(file.kept));
    module->is_kept &= file.kept != NULL;
    g_ptr_array_add(module->files, g_memdup2(&file, sizeof file));
    return true;
}

static bool add_files(struct program_module *module, const char *path, const GPtrArray *fatbins,
                      GError **error)
{
    for (unsigned i = 0; i < fatbins->len; i++)
        if (!add_file(module, path, fatbins->pdata[i], error))
            return false;
    if (module->files->len == 0)
        return fail(
            error, "%s holds machine code but no PTX; build it with 'fpcompare nvcc' in place of nvcc", path);
    return fatbins->len > 1 ||
           fatbin_read(fatbins->pdata[0], IMAGE_MACHINE_CODE, &module->machine_code, error);
}

static struct program_module *empty_module(const char *path)
{
    struct program_module *module = g_new(struct program_module, 1);
    *module = (struct program_module){.name = g_path_get_basename(path),
                                      .files = g_ptr_array_new_with_free_func(free_file),
                                      .arithmetic = {.fma = true},
                                      .is_kept = true,
                                      .variables = g_ptr_array_new_with_free_func(g_free)};
    return module;
}

struct program_module *program_module_of_ptx(const char *name, const GPtrArray *texts)
{
    struct program_module *module = empty_module(name);
    module->is_kept = false;
    for (unsigned i = 0; i < texts->len; i++) {
        struct module_file file = {.ptx = g_bytes_new(texts->pdata[i], strlen(texts->pdata[i]) + 1)};
        g_ptr_array_add(module->files, g_memdup2(&file, sizeof file));
    }
    return module;
}

struct program_module *program_module_new(const char *path, const GPtrArray *fatbins,
                                          const GPtrArray *variables, GError **error)
{
    struct program_module *module = empty_module(path);
    for (unsigned i = 0; i < variables->len; i++)
        g_ptr_array_add(module->variables, g_strdup(variables->pdata[i]));
    if (!add_files(module, path, fatbins, error))
        g_clear_pointer(&module, program_module_free);
    return module;
}

struct arithmetic program_module_arithmetic(const struct program_module *module, struct arithmetic asked)
{
    return arithmetic_combined(module->arithmetic, asked);
}

/* Linked files may differ in their flags. A setting that the variant leaves as the module has it stays, in
 * each file, as that file has it. */
static struct variant variant_for_file(const struct program_module *module, const struct kept_file *file,
                                       struct variant variant)
{
    struct arithmetic own = kept_file_arithmetic(file), *wanted = &variant.arithmetic;
#define KEEP_IF_UNCHANGED(setting) \
    wanted->setting = wanted->setting == module->arithmetic.setting ? own.setting : wanted->setting
    KEEP_IF_UNCHANGED(ftz);
    KEEP_IF_UNCHANGED(fast_math);
    KEEP_IF_UNCHANGED(approximate_division);
    KEEP_IF_UNCHANGED(approximate_sqrt);
    return variant;
}

static char *file_ptx(const struct program_module *module, const struct module_file *file,
                      const struct toolkit *toolkit, const struct variant *variant, GError **error)
{
    if (file->kept) {
        struct variant own = variant_for_file(module, file->kept, *variant);
        return kept_file_compile(file->kept, toolkit, &own, error);
    }
    const struct arithmetic *wanted = &variant->arithmetic;
    bool needs_source = wanted->fast_math > module->arithmetic.fast_math ||
                        wanted->approximate_division > module->arithmetic.approximate_division ||
                        wanted->approximate_sqrt > module->arithmetic.approximate_sqrt;
    if (variant->kind == BUILD_DEVICE && needs_source) {
        fail(error, "--fast-math needs %s to be built with 'fpcompare nvcc' in place of nvcc", module->name);
        return NULL;
    }
    return g_strdup(g_bytes_get_data(file->ptx, NULL));
}

static char *whole_ptx(const struct program_module *module, const struct toolkit *toolkit,
                       const struct variant *variant, GError **error)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < module->files->len; i++) {
        char *ptx = file_ptx(module, module->files->pdata[i], toolkit, variant, error);
        if (!ptx)
            return NULL;
        g_ptr_array_add(texts, ptx);
    }
    g_autofree char *linked = texts->len > 1 ? link_ptx(texts) : g_strdup(texts->pdata[0]);
    return lower_ptx(linked, toolkit, error);
}

/* The host may know variables that the device code does not have. */
static void list_symbols(struct program_module *module, const struct ptx_module *ptx)
{
    module->kernels = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < ptx->functions->len; i++) {
        const struct ptx_function *function = ptx->functions->pdata[i];
        if (function->is_kernel && function->is_defined)
            g_ptr_array_add(module->kernels, g_strdup(function->name));
    }
    g_ptr_array_add(module->variables, g_strdup(GRID_WORKSPACE));
    g_ptr_array_add(module->variables, g_strdup(CHILD_QUEUE));
    for (unsigned i = module->variables->len; i-- > 0;) {
        const char *name = module->variables->pdata[i];
        unsigned first = i;
        g_ptr_array_find_with_equal_func(module->variables, name, g_str_equal, &first);
        const struct ptx_variable *variable = ptx_find_variable(ptx, name);
        if (first < i || !variable || variable->size == 0)
            g_ptr_array_remove_index(module->variables, i);
    }
}

static void *copy_symbol(const void *symbol, void *context G_GNUC_UNUSED)
{
    return g_strdup(symbol);
}

struct build *program_module_build(struct program_module *module, const struct toolkit *toolkit,
                                   const struct variant *variant, GError **error)
{
    const struct ptx_origin origin = {module->name, !module->is_kept, user_file_name, NULL};
    char *ptx = whole_ptx(module, toolkit, variant, error);
    struct build *build = ptx ? build_from_ptx(toolkit, ptx, &origin, variant, error) : NULL;
    if (!build)
        return NULL;
    if (!module->kernels)
        list_symbols(module, build->module);
    g_ptr_array_extend(build->kernels, module->kernels, copy_symbol, NULL);
    g_ptr_array_extend(build->variables, module->variables, copy_symbol, NULL);
    return build;
}

const char *program_module_source(const struct program_module *module, const char *file)
{
    g_autofree char *path = g_canonicalize_filename(file, NULL);
    const char *text = NULL;
    for (unsigned i = 0; !text && i < module->files->len; i++) {
        const struct kept_file *kept = ((const struct module_file *)module->files->pdata[i])->kept;
        text = kept ? g_hash_table_lookup(kept->sources, path) : NULL;
    }
    return text;
}
