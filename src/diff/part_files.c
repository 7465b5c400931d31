#include "diff/part_files.h"

#include "base/text.h"
#include "io/folder.h"
#include "io/reader.h"

#include <stdlib.h>
#include <string.h>

enum { NAMES_SHOWN = 3 };

/* The file itself may be a symbolic link, which its user put there on purpose. */
static char *real_folder(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path), *real = realpath(folder, NULL);
    return g_build_filename(real ? real : folder, "/", NULL);
}

/* The side's own copy of a part file: the file within its folder that has the longest end of the same path.
 */
static char *find_own_copy(const char *part_folder, const char *part, const char *own_folder, const char *own)
{
    g_autofree char *name = g_path_get_basename(part), *own_name = g_path_get_basename(own);
    for (const char *slash = part_folder; slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *copy = g_strconcat(own_folder, slash + 1, name, NULL);
        const bool is_main_file = !slash[1] && g_str_equal(name, own_name);
        if (!is_main_file && g_file_test(copy, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&copy);
    }
    return NULL;
}

/* Returns why a part file of the input `own` cannot be taken for its own, or NULL. */
static const char *objection_to(struct part_file part, const char *own, const char *other)
{
    g_autofree char *folder = real_folder(part.path), *ours = real_folder(own), *theirs = real_folder(other);
    const bool is_with_theirs = g_str_has_prefix(folder, theirs);
    const bool is_with_ours =
        g_str_has_prefix(folder, ours) && (!is_with_theirs || strlen(ours) >= strlen(theirs));
    /* A name such as ../other/grid.h5 says where it means to go. */
    const bool is_meant =
        g_str_has_prefix(part.path, ours) && g_str_has_prefix(part.path + strlen(ours), "../");
    if (is_with_ours || is_meant)
        return NULL;
    const char *of_other =
        is_with_theirs ? "is the other side's own" : "differs from the copy in its own folder";
    g_autofree char *copy = find_own_copy(folder, part.path, ours, own);
    if (copy)
        return same_bytes(copy, part.path) ? NULL : of_other;
    /* A relative path was found from the current folder, for want of a copy. */
    return is_with_theirs && !g_path_is_absolute(part.path) ? of_other : NULL;
}

static bool check_part_file(struct file_comparison *comparison, int side, struct part_file part,
                            const char *name)
{
    GHashTable **own_files = &comparison->own_files[side];
    if (!*own_files)
        *own_files = g_hash_table_new(NULL, NULL);
    if (g_hash_table_contains(*own_files, part.path))
        return true;
    const char *objection =
        objection_to(part, comparison->inputs->path[side], comparison->inputs->path[!side]);
    if (!objection)
        return g_hash_table_add(*own_files, (char *)part.path);
    g_autofree char *what = g_strdup_printf(
        "takes its data from %s, which %s; compare the two runs' copies of that file themselves", part.path,
        objection);
    comparison_fail(comparison, side, name, what);
    return false;
}

/* Whether the two sides name the same files, all by absolute paths, and neither has a copy of its own. */
static bool are_shared(const struct file_comparison *comparison, const GArray *const files[SIDES])
{
    bool are = files[A] && files[B] && files[A]->len && files[A]->len == files[B]->len;
    for (guint i = 0; are && i < files[A]->len; i++) {
        const struct part_file a = g_array_index(files[A], struct part_file, i),
                               b = g_array_index(files[B], struct part_file, i);
        are = a.has_absolute_name && b.has_absolute_name && a.path == b.path;
    }
    if (!are)
        return false;
    const char *const *path = comparison->inputs->path,
                      *part = g_array_index(files[A], struct part_file, 0).path;
    g_autofree char *real_a = realpath(path[A], NULL), *real_b = realpath(path[B], NULL);
    g_autofree char *folder = real_folder(part), *in_a = real_folder(path[A]), *in_b = real_folder(path[B]);
    g_autofree char *copy_a = find_own_copy(folder, part, in_a, path[A]),
                    *copy_b = find_own_copy(folder, part, in_b, path[B]);
    const bool each_has_copy = copy_a && copy_b && !g_str_equal(copy_a, copy_b);
    return !each_has_copy && g_strcmp0(real_a, real_b) != 0;
}

bool check_part_files(struct file_comparison *comparison, const GArray *const files[SIDES], const char *name)
{
    for (int side = A; side < SIDES; side++)
        for (guint i = 0; files[side] && i < files[side]->len; i++)
            if (!check_part_file(comparison, side, g_array_index(files[side], struct part_file, i), name))
                return false;
    if (!are_shared(comparison, files))
        return true;
    if (!comparison->shared_files) {
        comparison->shared_files = g_ptr_array_new();
        comparison->shared_names = g_ptr_array_new_with_free_func(g_free);
    }
    const char *path = g_array_index(files[A], struct part_file, 0).path;
    if (!g_ptr_array_find(comparison->shared_files, path, NULL))
        g_ptr_array_add(comparison->shared_files, (char *)path);
    g_ptr_array_add(comparison->shared_names, g_strdup(name));
    return true;
}

void count_compared_array(struct file_comparison *comparison, const char *name)
{
    /* What lies in a shared group is compared right after the link to it is checked. */
    const GPtrArray *shared = comparison->shared_names;
    const char *last = shared ? shared->pdata[shared->len - 1] : NULL;
    const bool is_shared = last && g_str_has_prefix(name, last) && strchr("/", name[strlen(last)]);
    comparison->own_array_count += !is_shared;
}

void report_shared_files(struct file_comparison *comparison)
{
    const GPtrArray *files = comparison->shared_files, *names = comparison->shared_names;
    if (!files)
        return;
    const char *paths = text_first_few(files, files->len, NAMES_SHOWN);
    if (comparison->own_array_count)
        diff_add_note(comparison->result,
                      "Both sides take %s from %s, so that data was compared with itself.",
                      text_first_few(names, names->len, NAMES_SHOWN), paths);
    else
        diff_add_finding(
            comparison->result, FINDING_ERROR, names->pdata[0],
            "both sides take all their arrays from %s, by its absolute path, so nothing was compared", paths);
}
