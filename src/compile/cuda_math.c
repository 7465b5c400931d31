/* A host build in which one math function is CUDA's own code, for each function in turn.
 *
 * To run nvcc on the user's source once for each would take seconds. Instead nvcc compiles CUDA's code for
 * all the functions once, by itself. That PTX is put after the host build's, in which the calls of one
 * function are renamed so that they reach it. */
#include "compile/compile.h"
#include "number/numbers.h"

char *cuda_math_compile(const struct toolkit *toolkit, const char *const *functions, GError **error)
{
    g_autofree char *source = cuda_math_source(functions);
    g_autofree char *options = g_strdup_printf("-arch=%s -rdc=true -fmad=false", toolkit->arch);
    return toolkit_compile_own(toolkit, source, options, "CUDA's math functions", error);
}

static gboolean rename_call(const GMatchInfo *match, GString *result, void *name)
{
    g_autofree char *symbol = g_match_info_fetch(match, 0);
    const struct math_function *function = math_function_find(symbol);
    if (function && g_str_equal(math_function_name(function), name))
        g_string_append(result, CUDA_MATH_PREFIX);
    g_string_append(result, symbol);
    return false;
}

static void *copy_text(const void *text, G_GNUC_UNUSED void *context)
{
    return g_strdup(text);
}

struct build *cuda_math_link(const struct toolkit *toolkit, const struct build *host, const char *library,
                             const char *function, GError **error)
{
    g_autoptr(GRegex) identifier = g_regex_new("\\b__\\w+", G_REGEX_RAW, 0, NULL);
    g_autofree char *renamed =
        g_regex_replace_eval(identifier, host->ptx, -1, 0, 0, rename_call, (void *)function, error);
    if (!renamed)
        return NULL;
    const struct ptx_origin origin = {.name = host->name};
    struct build *build = build_from_ptx(toolkit, g_strconcat(renamed, library, NULL), &origin,
                                         &(struct variant){.kind = BUILD_HOST}, error);
    if (build) {
        g_ptr_array_extend(build->kernels, host->kernels, copy_text, NULL);
        g_ptr_array_extend(build->variables, host->variables, copy_text, NULL);
    }
    return build;
}
