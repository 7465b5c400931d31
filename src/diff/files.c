#include "diff/files.h"

#include "base/error.h"
#include "diff/catalogs.h"
#include "diff/diff.h"
#include "diff/dumps.h"
#include "diff/hdf5.h"
#include "diff/text/text.h"
#include "dump/dump.h"
#include "io/folder.h"
#include "io/formats/format.h"
#include "io/h5.h"
#include "io/join.h"

static bool is_raw(const char *path, const struct diff_options *options)
{
    return options->raw &&
           (options->is_within_folders ? is_unknown_binary(path)
                                       : !format_of(path) && !g_file_test(path, G_FILE_TEST_IS_DIR));
}

bool diff_reads_as_arrays(const char *path, const struct diff_options *options)
{
    const struct file_format *format = format_of(path);
    const bool is_text_too = format == &vtk_xml_format || format == &vtk_legacy_format ||
                             format == &xdmf_format || format == &json_index_format;
    return format ? !(options->as_log && is_text_too) : is_raw(path, options);
}

/* The paths of a side's pieces, and then NULL. Only under --join are there several. */
static GPtrArray *list_pieces(const char *path, const struct diff_options *options, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    const bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR) && !format_of(path);
    g_autoptr(GPtrArray) names = is_folder ? folder_list(path, error) : NULL;
    if (!is_folder)
        g_ptr_array_add(paths, g_strdup(path));
    for (guint i = 0; names && i < names->len; i++)
        if (*(const char *)names->pdata[i] != '.' && !any_glob_matches(options->excluded, names->pdata[i]))
            g_ptr_array_add(paths, g_build_filename(path, names->pdata[i], NULL));
    for (guint i = 1; i < paths->len && !*error; i++)
        if (format_of(paths->pdata[i]) != format_of(paths->pdata[0]))
            fail(error, "--join: %s and %s are of unlike kinds; leave out what is no piece with --exclude",
                 (const char *)paths->pdata[0], (const char *)paths->pdata[i]);
    if (!paths->len && !*error)
        fail(error, "--join: %s holds no files", path);
    g_ptr_array_add(paths, NULL);
    return *error ? NULL : g_steal_pointer(&paths);
}

static struct catalog *open_side(const char *const *paths, const struct diff_options *options, GError **error)
{
    g_autoptr(GPtrArray) pieces = g_ptr_array_new_with_free_func((GDestroyNotify)catalog_free);
    for (; *paths; paths++) {
        struct catalog *piece =
            is_raw(*paths, options) ? raw_open(*paths, options->raw, error) : catalog_open(*paths, error);
        if (!piece)
            return NULL;
        g_ptr_array_add(pieces, piece);
    }
    return pieces->len == 1 ? g_ptr_array_steal_index(pieces, 0) : catalog_join(pieces, options->join, error);
}

static bool compare_as_catalogs(const char *const *const paths[SIDES], const struct diff_inputs *inputs,
                                const struct diff_options *options, struct diff_result *result,
                                GError **error)
{
    bool has_hdf5 = false;
    for (int side = A; side < SIDES; side++)
        has_hdf5 |= format_of(*paths[side]) == &hdf5_format || format_of(*paths[side]) == &xdmf_format;
    g_autofree char *both = g_strdup_printf("%s or %s", inputs->path[A], inputs->path[B]);
    h5_guard(has_hdf5 ? both : NULL);
    struct catalog *catalog[SIDES] = {open_side(paths[A], options, error), NULL};
    catalog[B] = catalog[A] ? open_side(paths[B], options, error) : NULL;
    const bool ok = catalog[B] && diff_catalogs(catalog, inputs, options, result, error);
    cursor_release_held();
    catalog_free(catalog[A]);
    catalog_free(catalog[B]);
    h5_guard(NULL);
    return ok;
}

static bool compare_hdf5(const struct diff_inputs *inputs, const struct diff_options *options,
                         struct diff_result *result, GError **error)
{
    bool dumps = !inputs->object[A] && dump_is_dump(inputs->path[A]) && dump_is_dump(inputs->path[B]);
    return (dumps ? diff_dumps : diff_hdf5)(inputs, options, result, error);
}

bool diff_files(const struct diff_inputs *inputs, const struct diff_options *options,
                struct diff_result *result, GError **error)
{
    if (format_of(inputs->path[A]) == &hdf5_format && format_of(inputs->path[B]) == &hdf5_format &&
        !options->key)
        return compare_hdf5(inputs, options, result, error);
    g_autoptr(GPtrArray) in_a = list_pieces(inputs->path[A], options, error);
    g_autoptr(GPtrArray) in_b = in_a ? list_pieces(inputs->path[B], options, error) : NULL;
    if (!in_b)
        return false;
    const char *const *const paths[SIDES] = {(const char *const *)in_a->pdata,
                                             (const char *const *)in_b->pdata};
    const bool joins_columns = options->join && !g_str_equal(options->join, "0");
    if (diff_reads_as_arrays(*paths[A], options) || diff_reads_as_arrays(*paths[B], options) || joins_columns)
        return compare_as_catalogs(paths, inputs, options, result, error);
    if (inputs->object[A])
        return fail(error, "%s is text, so it has no object %s; --only picks columns and fields",
                    inputs->path[A], inputs->object[A]);
    if (options->is_within_folders || !(options->slices || options->transpose))
        return diff_text(paths, options, result, error);
    return compare_as_catalogs(paths, inputs, options, result, error);
}
