/* Points a kernel's calls of the runtime at device_runtime.cu, and replaces the addresses of kernels as
 * child_queue.h says. A call that is not there stays as it is, and the executor then names it. */
#include "program/child_queue.h"
#include "program/lower.h"

#define CALLS \
    "\\b__cudaCDP2(GetParameterBufferV2|LaunchDeviceV2|MemcpyAsync|MemsetAsync|Malloc|Free|" \
    "StreamCreateWithFlags|" \
    "StreamDestroy|StreamWaitEvent|EventCreateWithFlags|EventRecord|EventDestroy|GetDevice|GetLastError|" \
    "PeekAtLastError|GetErrorString)(?:_ptsz)?\\b"

static GHashTable *number_kernels(const struct ptx_module *module)
{
    GHashTable *handles = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < module->functions->len; i++) {
        const struct ptx_function *function = module->functions->pdata[i];
        if (!function->is_kernel || !function->is_defined)
            continue;
        uint32_t bytes = 0;
        for (unsigned j = 0; j < function->parameters->len; j++)
            place_parameter(function->parameters->pdata[j], &bytes);
        size_t handle = (size_t)g_hash_table_size(handles) << CHILD_KERNEL_SHIFT | bytes;
        g_hash_table_insert(handles, (char *)function->name, GSIZE_TO_POINTER(handle));
    }
    return handles;
}

static gboolean replace_address(const GMatchInfo *match, GString *code, void *handles)
{
    g_autofree char *name = g_match_info_fetch(match, 0);
    void *handle;
    if (g_hash_table_lookup_extended(handles, name, NULL, &handle))
        g_string_append_printf(code, "%zu", GPOINTER_TO_SIZE(handle));
    else
        g_string_append(code, name);
    return false;
}

char *lower_children(const char *ptx)
{
    struct ptx_module *module = strstr(ptx, "__cudaCDP2") ? ptx_parse(ptx, "", NULL, NULL, NULL) : NULL;
    if (!module)
        return NULL;
    g_autoptr(GRegex) calls = g_regex_new(CALLS, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) moved =
        g_regex_new("\\bmov\\.[ub]64\\s+%\\w+,\\s*\\K[A-Za-z_$][\\w$]*(?=;)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) handles = number_kernels(module);
    g_autofree char *numbered = g_regex_replace_eval(moved, ptx, -1, 0, 0, replace_address, handles, NULL);
    ptx_module_free(module);
    return g_regex_replace(calls, numbered, -1, 0, "fpcompare_\\1", 0, NULL);
}
