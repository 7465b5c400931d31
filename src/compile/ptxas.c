#include "compile/ptxas.h"

#include "compile/cache.h"
#include "compile/unit.h"

#include <string.h>

enum product { CUBIN, STATISTICS };

static GBytes *run(const struct toolkit *toolkit, const char *name, const char *ptx, const char *arguments,
                   enum product product, GError **error)
{
    g_autofree char *folder = scratch_make_folder(&toolkit->scratch, error), *complaint = NULL;
    if (!folder || !scratch_write(folder, "device.ptx", ptx, error))
        return NULL;
    char *log = product == STATISTICS ? toolkit_log(toolkit, folder, "ptxas", arguments) : NULL;
    if (log)
        return g_bytes_new_take(log, strlen(log));
    if (!toolkit_run(toolkit, folder, "ptxas", arguments, &complaint, error))
        return NULL;
    if (complaint || product == STATISTICS) {
        diagnose_unlocated(name, complaint ? complaint : "ptxas failed", error);
        return NULL;
    }
    size_t size;
    char *cubin = scratch_read(folder, "cubin", &size, error);
    return cubin ? g_bytes_new_take(cubin, size) : NULL;
}

static GBytes *make(const struct toolkit *toolkit, const char *name, const char *ptx, const char *options,
                    enum product product, GError **error)
{
    bool arch_suits_gpu = !toolkit->gpu_arch || g_str_has_prefix(toolkit->arch, toolkit->gpu_arch);
    g_autofree char *arguments = g_strdup_printf("-arch=%s%s%s device.ptx -o cubin",
                                                 arch_suits_gpu ? toolkit->arch : toolkit->gpu_arch, options,
                                                 product == STATISTICS ? " --verbose" : "");
    g_autofree char *key = toolkit_key(toolkit, "ptxas", arguments, ptx);
    GBytes *made = key ? cache_get(key) : NULL;
    if (made)
        return made;
    made = run(toolkit, name, ptx, arguments, product, error);
    if (made && key)
        cache_put(key, made);
    return made;
}

GBytes *ptxas_assemble(const struct toolkit *toolkit, const char *name, const char *ptx, const char *options,
                       GError **error)
{
    return make(toolkit, name, ptx, options, CUBIN, error);
}

bool ptxas_registers(const struct toolkit *toolkit, const char *name, const char *ptx, const char *options,
                     const char *kernel, unsigned *registers, GError **error)
{
    g_autoptr(GBytes) bytes = make(toolkit, name, ptx, options, STATISTICS, error);
    if (!bytes)
        return false;
    g_autofree char *log = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    g_autofree char *heading = g_strdup_printf("Compiling entry function '%s'", kernel);
    const char *entry = strstr(log, heading), *used = entry ? strstr(entry, ": Used ") : NULL;
    if (!used)
        return fail(error, "%s: ptxas does not say how many registers %s uses", name, kernel);
    *registers = (unsigned)g_ascii_strtoull(used + strlen(": Used "), NULL, 10);
    return true;
}
