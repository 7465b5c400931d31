#include "recording/recording.h"

#include "program/user_file.h"

#include <string.h>

static void code_free(void *data)
{
    struct recorded_code *code = data;
    g_free(code->name);
    program_module_free(code->live);
    g_ptr_array_unref(code->kernels);
    g_ptr_array_unref(code->variables);
    g_array_unref(code->launches);
    g_hash_table_unref(code->ptx);
    g_free(code);
}

struct recording *recording_new(const char *name)
{
    struct recording *recording = g_new(struct recording, 1);
    *recording = (struct recording){.trace = trace_new(name),
                                    .codes = g_ptr_array_new_with_free_func(code_free),
                                    .sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                    .log = launch_log_new(),
                                    .arithmetic = {.fma = true},
                                    .refusals = g_array_new(FALSE, FALSE, sizeof(struct refused_call))};
    return recording;
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    trace_free(recording->trace);
    launch_log_free(recording->log);
    g_ptr_array_unref(recording->codes);
    g_hash_table_unref(recording->sources);
    g_array_unref(recording->refusals);
    g_clear_pointer(&recording->last_reads, g_hash_table_unref);
    g_clear_pointer(&recording->cpu_reads, g_hash_table_unref);
    g_clear_pointer(&recording->reference_reads, g_hash_table_unref);
    g_free(recording->command);
    g_free(recording->output);
    g_free(recording->failure);
    g_free(recording);
}

struct recorded_code *recording_add_code(struct recording *recording, const char *name)
{
    struct recorded_code *code = g_new(struct recorded_code, 1);
    *code =
        (struct recorded_code){.name = g_strdup(name),
                               .kernels = g_ptr_array_new_with_free_func(g_free),
                               .variables = g_ptr_array_new_with_free_func(g_free),
                               .launches = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
                               .ptx = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref)};
    g_ptr_array_add(recording->codes, code);
    trace_add_module(recording->trace, NULL, 0);
    return code;
}

void recording_number_kernels(struct recording *recording)
{
    struct trace *trace = recording->trace;
    trace->kernel_count = 0;
    for (guint i = 0; i < trace->modules->len; i++) {
        struct trace_module *module = trace->modules->pdata[i];
        module->first_kernel = trace->kernel_count;
        trace->kernel_count += module->kernels->len;
    }
}

const char *variant_name(const struct variant *variant)
{
    const struct arithmetic *arithmetic = &variant->arithmetic;
    g_autoptr(GString) name = g_string_new(NULL);
    if (variant->kind == BUILD_DEVICE)
        g_string_printf(name, "device%s%s%s%s ftz=%s", arithmetic->fma ? "" : " nofma",
                        arithmetic->fast_math ? " fast-math" : "",
                        arithmetic->approximate_division ? " approximate-division" : "",
                        arithmetic->approximate_sqrt ? " approximate-sqrt" : "", ftz_names[arithmetic->ftz]);
    else
        g_string_assign(name, variant->kind == BUILD_HOST ? "host" : "debug");
    if (variant->cuda_function)
        g_string_append_printf(name, " with CUDA's %s", variant->cuda_function);
    return g_intern_string(name->str);
}

/* Flushing can be added to PTX afterwards, so the same variant without it serves too. */
static struct build *build_from_stored(const struct recorded_code *code, const struct toolkit *toolkit,
                                       const struct variant *variant, GError **error)
{
    struct variant unflushed = *variant;
    unflushed.arithmetic.ftz = FTZ_OFF;
    GBytes *exact = g_hash_table_lookup(code->ptx, variant_name(variant));
    GBytes *text = exact ? exact : g_hash_table_lookup(code->ptx, variant_name(&unflushed));
    if (!text) {
        fail(error, "the recording has no build of %s for '%s'; record the program with those options",
             code->name, variant_name(variant));
        return NULL;
    }
    struct ptx_origin origin = {code->name, code->is_given || !exact, user_file_name, NULL};
    char *ptx = g_strndup(g_bytes_get_size(text) ? g_bytes_get_data(text, NULL) : "", g_bytes_get_size(text));
    return build_from_ptx(toolkit, ptx, &origin, variant, error);
}

static void set_symbols(GPtrArray *list, const GPtrArray *symbols)
{
    g_ptr_array_set_size(list, 0);
    for (guint i = 0; i < symbols->len; i++)
        g_ptr_array_add(list, g_strdup(symbols->pdata[i]));
}

static bool has_all_symbols(const struct build *build, GError **error)
{
    for (guint i = 0; i < build->kernels->len; i++)
        if (!ptx_find_function(build->module, build->kernels->pdata[i]))
            return fail(error, "%s has no kernel %s", build->name, (const char *)build->kernels->pdata[i]);
    return true;
}

struct build *recorded_code_build(const struct recorded_code *code, const struct toolkit *toolkit,
                                  const struct variant *variant, GError **error)
{
    struct build *build = code->live ? program_module_build(code->live, toolkit, variant, error)
                                     : build_from_stored(code, toolkit, variant, error);
    if (!build)
        return NULL;
    set_symbols(build->kernels, code->kernels);
    set_symbols(build->variables, code->variables);
    if (!has_all_symbols(build, error))
        g_clear_pointer(&build, build_free);
    return build;
}
