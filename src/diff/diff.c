#include "diff/diff.h"

#include "diff/dumps.h"
#include "diff/folders.h"
#include "diff/text.h"
#include "diff/walk.h"
#include "dump/dump.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

bool diff_takes_for_hdf5(const char *path)
{
    static const char *const suffixes[] = {".h5", ".hdf5", ".hdf", ".he5", ".nc", ".nc4", ".jld2", NULL};
    const char *suffix = strrchr(path, '.');
    return (suffix && g_strv_contains(suffixes, suffix)) || h5_has_signature(path);
}

static bool compare_hdf5(const struct diff_inputs *inputs, const struct diff_options *options,
                         struct diff_result *result, GError **error)
{
    bool dumps = !inputs->object[A] && dump_is_dump(inputs->path[A]) && dump_is_dump(inputs->path[B]);
    return (dumps ? diff_dumps : diff_hdf5)(inputs, options, result, error);
}

static bool look_at(const char *path, struct stat *status, GError **error)
{
    return stat(path, status) == 0 || fail(error, "%s: %s", path, g_strerror(errno));
}

static bool is_unchanged(const char *path, const struct stat *before, GError **error)
{
    struct stat after;
    return !S_ISREG(before->st_mode) ||
           (stat(path, &after) == 0 && after.st_size == before->st_size &&
            after.st_mtim.tv_sec == before->st_mtim.tv_sec &&
            after.st_mtim.tv_nsec == before->st_mtim.tv_nsec) ||
           fail(error, "%s: changed while it was read; wait until its writer has finished", path);
}

static bool compare_files(const struct diff_inputs *inputs, const struct diff_options *options,
                          struct diff_result *result, GError **error)
{
    if (diff_takes_for_hdf5(inputs->path[A]) || diff_takes_for_hdf5(inputs->path[B]))
        return compare_hdf5(inputs, options, result, error);
    if (inputs->object[A])
        return fail(error, "%s is not an HDF5 file, so it has no object %s", inputs->path[A],
                    inputs->object[A]);
    return diff_text(inputs, options, result, error);
}

/* The errors of one side against the reference, in the wider type so that rounding hides none. */
static struct diff_result *compare_with_reference(const struct diff_inputs *inputs, int side,
                                                  const struct diff_options *options, bool dumps,
                                                  GError **error)
{
    const char *object = dumps ? "/device" : inputs->object[A];
    bool exact_side = dumps && dump_is_dump(options->reference);
    struct diff_inputs pair = {{inputs->path[side], options->reference},
                               {dumps ? object : inputs->object[side], exact_side ? "/reference"
                                                                       : dumps    ? "/"
                                                                                  : object},
                               object};
    struct diff_options plain = *options;
    plain.reference = NULL;
    plain.widen = plain.keep_all = true;
    plain.list_limit = 0;
    struct diff_result *result = diff_compare(&pair, &plain, error);
    if (result && result->error_count) {
        fail(error, "%s", result->first_error);
        g_clear_pointer(&result, diff_result_free);
    }
    return result;
}

static GHashTable *stats_by_name(const struct diff_result *result)
{
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < result->arrays->len; i++) {
        struct diff_array *array = result->arrays->pdata[i];
        g_hash_table_insert(table, array->name, &array->tally.stats);
    }
    return table;
}

static bool judge_by_reference(const struct diff_inputs *inputs, const struct diff_options *options,
                               struct diff_result *result, GError **error)
{
    g_autoptr(diff_result) a = compare_with_reference(inputs, A, options, result->settings, error);
    g_autoptr(diff_result) b = a ? compare_with_reference(inputs, B, options, result->settings, error) : NULL;
    if (!b)
        return false;
    g_autoptr(GHashTable) of_a = stats_by_name(a), of_b = stats_by_name(b);
    for (guint i = 0; i < result->arrays->len; i++) {
        struct diff_array *array = result->arrays->pdata[i];
        diff_judge(result, array, g_hash_table_lookup(of_a, array->name),
                   g_hash_table_lookup(of_b, array->name));
    }
    return true;
}

struct diff_result *diff_compare(const struct diff_inputs *inputs, const struct diff_options *options,
                                 GError **error)
{
    struct stat a, b, reference;
    if (!look_at(inputs->path[A], &a, error) || !look_at(inputs->path[B], &b, error) ||
        (options->reference && !look_at(options->reference, &reference, error)))
        return NULL;
    bool folders = S_ISDIR(a.st_mode);
    g_autoptr(diff_result) result = diff_result_new(options->keep_all || options->reference);
    bool ok;
    if (folders != S_ISDIR(b.st_mode) || (options->reference && folders != S_ISDIR(reference.st_mode)))
        ok = fail(error, "a folder cannot be compared with a file; name only files or only folders");
    else if (options->reference &&
             (S_ISFIFO(a.st_mode) || S_ISFIFO(b.st_mode) || S_ISFIFO(reference.st_mode)))
        ok = fail(error, "--ref reads each input twice, which a pipe does not allow; name files");
    else if (folders)
        ok = diff_folders(inputs, options, result, error);
    else
        ok = compare_files(inputs, options, result, error) &&
             (!options->reference || judge_by_reference(inputs, options, result, error)) &&
             is_unchanged(inputs->path[A], &a, error) && is_unchanged(inputs->path[B], &b, error);
    diff_result_sort(result);
    return ok ? g_steal_pointer(&result) : NULL;
}
