/* Runs nvcc and ptxas, or takes what they wrote last time from the cache.
 *
 * A key stands for a command: the program, its arguments, its environment, and the text that we give it.
 * That settles what ptxas writes. What nvcc writes also depends on inputs that show only once it has run, so
 * its key leads to their list, and the digest of their present state leads to the output. No name of a
 * temporary folder is part of a key or of an output. Failures are not kept, since a full disk causes them
 * too.
 */
#include "compile/cache.h"
#include "compile/inputs.h"
#include "compile/unit.h"

#include <string.h>

/* Change this whenever the same key or list would come to mean something else. */
#define CACHE_FORMAT "1"

/* The variables that nvcc, its profile, the host compiler or the loader read. */
static const char compilers_variable[] = "^(NVCC\\w*|NVVM\\w*|CICC\\w*|PTXAS\\w*|OCG\\w*|CUDAFE\\w*|(SYSTEM_)"
                                         "?INCLUDES|PATH|CPATH|\\w+_INCLUDE_PATH|"
                                         "GCC_\\w+|COMPILER_PATH|CCC_\\w+|LD_LIBRARY_PATH|LD_PRELOAD)=";

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *key_of(const struct unit *unit, const char *program, const char *arguments, const char *text)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    const char *parts[] = {CACHE_FORMAT, arguments, text};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_checksum_update(digest, (const guchar *)parts[i], (gssize)strlen(parts[i]) + 1);
    /* The source is an input too. Here it keeps projects with like names from sharing one list. */
    g_checksum_update(digest, g_bytes_get_data(unit->source, NULL), (gssize)g_bytes_get_size(unit->source));
    g_autofree char *path = toolkit_program(unit->toolkit, program);
    inputs_stamp(digest, path);
    g_autoptr(GRegex) matters = g_regex_new(compilers_variable, G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) environment = g_get_environ();
    qsort(environment, g_strv_length(environment), sizeof *environment, by_text);
    for (char **variable = environment; *variable; variable++)
        if (g_regex_match(matters, *variable, 0, NULL))
            g_checksum_update(digest, (const guchar *)*variable, (gssize)strlen(*variable) + 1);
    return g_strdup(g_checksum_get_string(digest));
}

static void put_text(const char *name, const char *text)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(text, strlen(text));
    cache_put(name, bytes);
}

static char *get_text(const char *name)
{
    g_autoptr(GBytes) bytes = cache_get(name);
    return bytes ? g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
}

static char *recall(const struct unit *unit, const char *key)
{
    g_autofree char *list = get_text(key);
    g_autofree char *digest = list ? inputs_digest(unit->folder, key, list, &(gint64){0}) : NULL;
    return digest ? get_text(digest) : NULL;
}

/* With --keep, nvcc leaves a file NAME.ii for each run of the preprocessor. With -E that is the output. */
static char *read_preprocessed(const struct unit *unit, const char *output)
{
    GString *all = g_string_new(NULL);
    g_autoptr(GDir) listing = g_dir_open(unit->folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *text =
            g_str_has_suffix(name, ".ii") ? scratch_read(unit->folder, name, NULL, NULL) : NULL;
        g_string_append(all, text ? text : "");
    }
    return g_string_free(all->len ? all : g_string_append(all, output), false);
}

/* Preprocesses an empty file, for the programs and the search path that the same options lead to. The macro
 * is the guard of the one header that nvcc always includes. */
static char *verbose_log(const struct unit *unit, const char *options)
{
    g_autofree char *arguments =
        g_strconcat("-E -v -Xcompiler -v -D__CUDA_RUNTIME_H__ -x cu /dev/null -o /dev/null ", options, NULL);
    g_autofree char *log = toolkit_log(unit, "nvcc", arguments);
    /* These may name files, such as a script to run or more options to read. */
    const char *before = g_getenv("NVCC_PREPEND_FLAGS"), *after = g_getenv("NVCC_APPEND_FLAGS");
    return log ? g_strjoin("\n", log, unit->toolkit->nvcc, before ? before : "", after ? after : "", NULL)
               : NULL;
}

/* A file that changed after nvcc started may have been read before the change, so nothing is kept then. */
static void remember(const struct unit *unit, const char *key, const char *options, const char *output,
                     gint64 started)
{
    g_autofree char *preprocessed = read_preprocessed(unit, output), *log = verbose_log(unit, options);
    g_autofree char *list = log ? inputs_list(unit->folder, preprocessed, log) : NULL;
    gint64 last_change;
    g_autofree char *digest = list ? inputs_digest(unit->folder, key, list, &last_change) : NULL;
    if (digest && last_change < started) {
        put_text(digest, output);
        put_text(key, list);
    }
}

/* PTX names its files by their full paths, which lead through the unit's folder. */
static char *read_output(const struct unit *unit, GError **error)
{
    g_autofree char *output = scratch_read(unit->folder, "output", NULL, error);
    const char *random_part = unit->folder + strlen(unit->toolkit->scratch.path) - strlen("XXXXXX");
    g_autofree char *pattern = g_strdup_printf("^(\\s*\\.file\\s+\\d+ \").*%s/", random_part);
    g_autoptr(GRegex) in_folder = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    return output ? g_regex_replace(in_folder, output, -1, 0, "\\1", 0, error) : NULL;
}

static char *run_nvcc(const struct unit *unit, const char *arguments, char **complaint, GError **error)
{
    bool ran = toolkit_run(unit, "nvcc", arguments, complaint, error);
    /* This flag adds half to the time of nvcc, so only a source that asks for it gets it. */
    if (ran && *complaint && strstr(*complaint, "extended-lambda")) {
        g_autofree char *extended = g_strconcat(arguments, " --extended-lambda", NULL);
        g_clear_pointer(complaint, g_free);
        ran = toolkit_run(unit, "nvcc", extended, complaint, error);
    }
    return ran && !*complaint ? read_output(unit, error) : NULL;
}

char *cached_nvcc(const struct unit *unit, const char *wrapper, const char *step, const char *options,
                  char **complaint, GError **error)
{
    g_autofree char *arguments = g_strdup_printf("%s %s --keep " WRAPPER_NAME " -o output", step, options);
    g_autofree char *key =
        cache_is_on() && unit->toolkit->nvcc ? key_of(unit, "nvcc", arguments, wrapper) : NULL;
    *complaint = NULL;
    if (!scratch_write(unit->folder, WRAPPER_NAME, wrapper, error))
        return NULL;
    char *output = key ? recall(unit, key) : NULL;
    if (output)
        return output;
    gint64 started = g_get_real_time();
    output = run_nvcc(unit, arguments, complaint, error);
    if (output && key)
        remember(unit, key, options, output, started);
    return output;
}

GBytes *cached_ptxas(const struct unit *unit, const char *ptx, const char *options, char **complaint,
                     GError **error)
{
    g_autofree char *arguments = g_strconcat(options, " device.ptx -o cubin", NULL);
    g_autofree char *key =
        cache_is_on() && unit->toolkit->nvcc ? key_of(unit, "ptxas", arguments, ptx) : NULL;
    *complaint = NULL;
    GBytes *cubin = key ? cache_get(key) : NULL;
    if (cubin)
        return cubin;
    if (!scratch_write(unit->folder, "device.ptx", ptx, error) ||
        !toolkit_run(unit, "ptxas", arguments, complaint, error) || *complaint)
        return NULL;
    size_t size;
    char *contents = scratch_read(unit->folder, "cubin", &size, error);
    cubin = contents ? g_bytes_new_take(contents, size) : NULL;
    if (cubin && key)
        cache_put(key, cubin);
    return cubin;
}
