#include "diff/folders.h"

#include "base/progress.h"
#include "diff/diff.h"
#include "error.h"
#include "io/bytes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct listing {
    const struct diff_options *options;
    GHashTable *sides;     /* a file's path within the folder -> a bit for each side that has it */
    GHashTable *ancestors; /* real paths, since links can form a loop */
    int side;
};

static bool list_files(struct listing *listing, const char *folder, const char *within, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);
    if (!entries)
        return false;
    g_autofree char *real = realpath(folder, NULL);
    if (!real)
        return fail(error, "%s: %s", folder, g_strerror(errno));
    if (g_hash_table_contains(listing->ancestors, real))
        return true;
    g_hash_table_add(listing->ancestors, real);
    bool ok = true;
    for (const char *entry; ok && (entry = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, entry, NULL),
                        *name = g_build_filename(within, entry, NULL);
        if (any_glob_matches(listing->options->excluded, name))
            continue;
        guint sides = GPOINTER_TO_UINT(g_hash_table_lookup(listing->sides, name)) | 1U << listing->side;
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            ok = list_files(listing, path, name, error);
        else
            g_hash_table_insert(listing->sides, g_steal_pointer(&name), GUINT_TO_POINTER(sides));
    }
    g_hash_table_remove(listing->ancestors, real);
    return ok;
}

/* step9 comes before step10. */
static int in_series(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static struct diff_result *compare_member(const struct diff_inputs *inputs,
                                          const struct diff_options *options, const char *name, guint sides)
{
    g_autofree char *a = g_build_filename(inputs->path[A], name, NULL);
    g_autofree char *b = g_build_filename(inputs->path[B], name, NULL);
    g_autofree char *reference = options->reference ? g_build_filename(options->reference, name, NULL) : NULL;
    struct diff_options own = *options;
    own.reference = reference && g_file_test(reference, G_FILE_TEST_IS_REGULAR) ? reference : NULL;
    bool hdf5 = diff_takes_for_hdf5(a), both = sides == (1U << A | 1U << B);
    struct diff_inputs files = {
        {a, b}, {hdf5 ? inputs->object[A] : NULL, hdf5 ? inputs->object[B] : NULL}, NULL};

    g_autoptr(GError) error = NULL;
    bool regular = g_file_test(a, G_FILE_TEST_IS_REGULAR) && g_file_test(b, G_FILE_TEST_IS_REGULAR);
    struct diff_result *result = regular ? diff_compare(&files, &own, &error) : NULL;
    if (result)
        return result;
    result = diff_result_new(options->keep_all);
    result->one_sided = !both;
    if (!both)
        diff_add_only_in(result, sides == 1U << A ? A : B, name, "a file");
    else if (!regular)
        diff_add_finding(result, FINDING_ERROR, name, "%s: not a regular file on both sides", name);
    else if (hdf5 || !same_bytes(a, b)) /* equal pictures and programs need not be understood */
        diff_add_finding(result, FINDING_ERROR, name, "%s", error->message);
    return result;
}

bool diff_folders(const struct diff_inputs *inputs, const struct diff_options *options,
                  struct diff_result *result, GError **error)
{
    g_autoptr(GHashTable) sides = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) ancestors = g_hash_table_new(g_str_hash, g_str_equal);
    for (int side = A; side < SIDES; side++)
        if (!list_files(&(struct listing){options, sides, ancestors, side}, inputs->path[side], "", error))
            return false;
    guint count;
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(sides, &count);
    if (count == 0)
        return fail(error, "%s and %s hold no files to compare", inputs->path[A], inputs->path[B]);
    qsort(names, count, sizeof *names, in_series);

    result->files = g_ptr_array_new_with_free_func((GDestroyNotify)diff_result_free);
    struct progress *progress = progress_start(count, "comparing %u files", count);
    for (guint i = 0; i < count; i++) {
        struct diff_result *file =
            compare_member(inputs, options, names[i], GPOINTER_TO_UINT(g_hash_table_lookup(sides, names[i])));
        file->name = g_strdup(names[i]);
        diff_add_file(result, file);
        progress_advance(progress, 1);
    }
    progress_finish(progress);
    return true;
}
