/* Runs nvcc on a unit, or takes what it wrote last time from the cache.
 *
 * What nvcc writes depends on its command, and on inputs that show only once it has run. So the command's key
 * leads to the list of those inputs, and the digest of their present state leads to the output. No name of a
 * temporary folder is part of a key or of an output. Failures are not kept, since a full disk causes them
 * too. */
#include "compile/cache.h"
#include "compile/inputs.h"
#include "compile/unit.h"

#include <glib/gstdio.h>
#include <string.h>

GBytes *nvcc_recall(const char *folder, const char *key)
{
    g_autofree char *list = cache_get_text(key);
    g_autofree char *digest = list ? inputs_digest(folder, key, list, &(gint64){0}) : NULL;
    return digest ? cache_get(digest) : NULL;
}

/* With --keep, nvcc leaves a file NAME.ii for each run of the preprocessor. With -E that is the output.
 * They take a megabyte each, so they are removed once they are read. */
static char *take_preprocessed(const char *folder, GBytes *output)
{
    GString *all = g_string_new(NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (!g_str_has_suffix(name, ".ii"))
            continue;
        g_autofree char *text = scratch_read(folder, name, NULL, NULL);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_string_append(all, text ? text : "");
        g_unlink(path);
    }
    if (all->len == 0)
        g_string_append_len(all, g_bytes_get_data(output, NULL), (gssize)g_bytes_get_size(output));
    return g_string_free(all, false);
}

/* Preprocesses an empty file, for the programs and the search path that the same options lead to. The macro
 * is the guard of the one header that nvcc always includes. */
static char *verbose_log(const struct toolkit *toolkit, const char *folder, const char *options)
{
    g_autofree char *arguments =
        g_strconcat("-E -v -Xcompiler -v -D__CUDA_RUNTIME_H__ -x cu /dev/null -o /dev/null ", options, NULL);
    g_autofree char *log = toolkit_log(toolkit, folder, "nvcc", arguments);
    /* The log leaves out a script that stands in for nvcc. */
    return log ? g_strjoin("\n", log, toolkit->nvcc, NULL) : NULL;
}

/* Builds with the same options share one log. Its relative paths mean the same in each of their folders. */
static const char *shared_log(const struct toolkit *toolkit, const char *folder, const char *options)
{
    G_LOCK_DEFINE_STATIC(logs);
    G_LOCK(logs);
    if (!g_hash_table_contains(toolkit->search_logs, options))
        g_hash_table_insert(toolkit->search_logs, g_strdup(options), verbose_log(toolkit, folder, options));
    const char *log = g_hash_table_lookup(toolkit->search_logs, options);
    G_UNLOCK(logs);
    return log;
}

/* A file that changed after nvcc started may have been read before the change, so nothing is kept then. */
void nvcc_remember(const struct toolkit *toolkit, const char *folder, const char *key, const char *options,
                   GBytes *output, gint64 started)
{
    g_autofree char *preprocessed = take_preprocessed(folder, output);
    const char *log = shared_log(toolkit, folder, options);
    g_autofree char *list = log ? inputs_list(folder, preprocessed, log) : NULL;
    gint64 last_change;
    g_autofree char *digest = list ? inputs_digest(folder, key, list, &last_change) : NULL;
    if (digest && last_change < started) {
        cache_put(digest, output);
        cache_put_text(key, list);
    }
}

/* PTX names its files by their full paths, which lead through the unit's folder. */
static char *read_output(const struct unit *unit, GError **error)
{
    g_autofree char *output = scratch_read(unit->folder, "output", NULL, error);
    const char *random_part = unit->folder + strlen(unit->folder) - SCRATCH_RANDOM_TAIL;
    g_autofree char *pattern = g_strdup_printf("^(\\s*\\.file\\s+\\d+ \").*%s/", random_part);
    g_autoptr(GRegex) in_folder = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    return output ? g_regex_replace(in_folder, output, -1, 0, "\\1", 0, error) : NULL;
}

static bool try_nvcc(const struct unit *unit, const char *arguments, const char *more, char **complaint,
                     GError **error)
{
    g_autofree char *all = g_strconcat(arguments, more, NULL);
    g_clear_pointer(complaint, g_free);
    return toolkit_run(unit->toolkit, unit->folder, "nvcc", all, complaint, error);
}

/* Only a complaint about the source with all its headers counts. The flag for lambdas adds half to the time
 * of nvcc, so only a source that asks for it gets it. */
static char *run_nvcc(const struct unit *unit, const char *arguments, const char *users_part,
                      char **complaint, GError **error)
{
    g_autofree char *fewer_headers = unit_unused_headers(unit, users_part);
    bool ran = try_nvcc(unit, arguments, fewer_headers, complaint, error);
    if (ran && *complaint && *fewer_headers && !strstr(*complaint, "extended-lambda"))
        ran = try_nvcc(unit, arguments, "", complaint, error);
    if (ran && *complaint && strstr(*complaint, "extended-lambda"))
        ran = try_nvcc(unit, arguments, " --extended-lambda", complaint, error);
    return ran && !*complaint ? read_output(unit, error) : NULL;
}

char *nvcc_compile(const struct unit *unit, const struct nvcc_request *request, char **complaint,
                   GError **error)
{
    g_autofree char *arguments =
        g_strconcat(request->step, request->search_flags, request->flags, cache_is_on() ? " --keep" : "",
                    " " WRAPPER_NAME " -o output", NULL);
    g_autofree char *wrapper = g_strconcat(request->own_part, request->users_part, NULL);
    /* The source is among the inputs. In the key it keeps projects with like names from sharing one list. */
    g_autofree char *text = g_strconcat(wrapper, g_bytes_get_data(unit->source, NULL), NULL);
    g_autofree char *key = toolkit_key(unit->toolkit, "nvcc", arguments, text);
    *complaint = NULL;
    if (!scratch_write(unit->folder, WRAPPER_NAME, wrapper, error))
        return NULL;
    g_autoptr(GBytes) bytes = key ? nvcc_recall(unit->folder, key) : NULL;
    if (bytes)
        return g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    gint64 started = g_get_real_time();
    char *output = run_nvcc(unit, arguments, request->users_part, complaint, error);
    if (output && key) {
        bytes = g_bytes_new_static(output, strlen(output));
        nvcc_remember(unit->toolkit, unit->folder, key, request->search_flags + 1, bytes, started);
    }
    return output;
}
