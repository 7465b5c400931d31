#include "io/formats/format.h"

#include "base/error.h"
#include "io/h5.h"
#include "io/signature.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { HEAD_SIZE = 4096, MAX_NESTING = 8, MAX_ENTRIES = 1 << 20 };

/* The first bytes of a regular file, followed by a NUL. Empty for anything else. */
struct head {
    char bytes[HEAD_SIZE + 1];
    size_t size;
    uint64_t file_size;
};

static void read_head(struct head *head, const char *path)
{
    g_autoptr(Source) file = source_of_file(path, NULL);
    head->file_size = file ? file->size : 0;
    head->size = MIN(head->file_size, HEAD_SIZE);
    if (!file || !source_read_once(file, 0, head->size, head->bytes, NULL))
        head->size = 0;
    head->bytes[head->size] = '\0';
}

static bool refuse_adios(struct catalog *catalog G_GNUC_UNUSED, const char *path G_GNUC_UNUSED,
                         GError **error)
{
    return fail(error, "is ADIOS2 data, which is not read; write it with ADIOS2's HDF5 engine");
}

const struct file_format adios_format = {"ADIOS2", refuse_adios, false, false};

static bool holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static const struct file_format *format_of_folder(const char *path)
{
    if (holds(path, "zarr.json") || holds(path, ".zarray") || holds(path, ".zgroup"))
        return &zarr_format;
    if (holds(path, "md.idx") && holds(path, "md.0"))
        return &adios_format;
    struct head head;
    g_autofree char *header = g_build_filename(path, "Header", NULL);
    read_head(&head, header);
    bool is_plotfile = g_str_has_prefix(head.bytes, "HyperCLaw") ||
                       (head.size && !strcasestr(head.bytes, "checkpoint") && holds(path, "Level_0/Cell_H"));
    return is_plotfile ? &amrex_format : NULL;
}

/* The first member of an archive follows a header of 30 bytes, which holds the length of its name. */
static bool begins_with_npy_member(const struct head *head)
{
    enum { NAME_LENGTH = 26, NAME = 30, SUFFIX = 4 };
    size_t end =
        head->size < NAME ? 0 : NAME + load_unsigned((const uint8_t *)head->bytes + NAME_LENGTH, 2, false);
    return end >= NAME + SUFFIX && end <= head->size &&
           memcmp(head->bytes + end - SUFFIX, ".npy", SUFFIX) == 0;
}

static const struct file_format *format_by_signature(const struct head *head)
{
    const struct signature *signature = signature_of(head->bytes, head->size);
    switch (signature ? signature->id : SIGNATURE_NOT_READ) {
    case SIGNATURE_HDF5: return &hdf5_format;
    case SIGNATURE_NETCDF: return &netcdf_format;
    case SIGNATURE_NPY: return &npy_format;
    case SIGNATURE_VTK_LEGACY: return &vtk_legacy_format;
    case SIGNATURE_ZIP: return begins_with_npy_member(head) ? &npz_format : NULL;
    default: return NULL;
    }
}

static const struct file_format *format_by_structure(const struct head *head)
{
    enum { LENGTH = 8 };
    if (head->size > LENGTH + 1 && head->bytes[LENGTH] == '{' && head->bytes[LENGTH + 1] == '"' &&
        load_unsigned((const uint8_t *)head->bytes, LENGTH, false) <= head->file_size - LENGTH)
        return &safetensors_format;
    const char *text = head->bytes + strspn(head->bytes, "\357\273\277 \t\r\n");
    if (*text == '<' && strstr(text, "<VTKFile"))
        return &vtk_xml_format;
    if (*text == '<' && strstr(text, "<Xdmf"))
        return &xdmf_format;
    if (*text == '{' && (strstr(text, "\"file-series-version\"") || strstr(text, "\"weight_map\"")))
        return &json_index_format;
    return NULL;
}

static const struct file_format *format_by_name(const char *path)
{
    static const struct {
        const char *suffixes;
        const struct file_format *format;
    } known[] = {
        {" .h5 .hdf5 .hdf .he5 .nc .nc4 .jld2 ", &hdf5_format},
        {" .npy ", &npy_format},
        {" .npz ", &npz_format},
        {" .safetensors ", &safetensors_format},
        {" .vtk ", &vtk_legacy_format},
        {" .vtu .vti .vtr .vts .vtp .vtm .pvd .pvtu .pvti .pvtr .pvts .pvtp ", &vtk_xml_format},
        {" .xmf .xdmf ", &xdmf_format},
        {" .series ", &json_index_format},
        {" .bp .bp4 .bp5 ", &adios_format},
    };
    const char *suffix = strrchr(path, '.');
    g_autofree char *word = g_strdup_printf(" %s ", suffix ? suffix : "none");
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (strstr(known[i].suffixes, word))
            return known[i].format;
    return NULL;
}

const struct file_format *format_of(const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return format_of_folder(path);
    struct head head;
    read_head(&head, path);
    const struct file_format *format = format_by_signature(&head);
    format = format ? format : format_by_structure(&head);
    if (!format && h5_has_signature(path))
        return &hdf5_format;
    return format ? format : format_by_name(path);
}

bool is_unknown_binary(const char *path)
{
    struct head head;
    read_head(&head, path);
    return looks_binary(head.bytes, head.size) && !signature_of(head.bytes, head.size) && !format_of(path);
}

/* Each file that is being listed is on the catalog's list, so that one that names itself is caught. */
static bool list_file(struct catalog *catalog, const struct file_format *format, const char *path,
                      GError **error)
{
    char *real = realpath(path, NULL);
    if (!real)
        return fail(error, "%s: %s", path, g_strerror(errno));
    bool is_open = g_ptr_array_find_with_equal_func(catalog->open_files, real, g_str_equal, NULL);
    g_ptr_array_add(catalog->open_files, real);
    bool ok = false;
    if (is_open || catalog->open_files->len > MAX_NESTING)
        fail(error, "is one of several files that name one another in a loop");
    else if (catalog->entries->len > MAX_ENTRIES)
        fail(error, "is one too many: the files before it hold more than a million arrays");
    else
        ok = format->list(catalog, path, error);
    g_ptr_array_remove_index(catalog->open_files, catalog->open_files->len - 1);
    if (!ok && error && !g_str_has_prefix((*error)->message, path))
        g_prefix_error(error, "%s ", path);
    return ok;
}

struct catalog *catalog_open(const char *path, GError **error)
{
    g_autoptr(Catalog) catalog = catalog_new();
    const struct file_format *format = format_of(path);
    catalog->format = format ? format : &table_format;
    return list_file(catalog, catalog->format, path, error) ? g_steal_pointer(&catalog) : NULL;
}

bool catalog_nest(struct catalog *catalog, const char *group, const char *naming_path, const char *name,
                  GError **error)
{
    g_autofree char *path = path_of_part(naming_path, name);
    const struct file_format *format = format_of(path);
    const struct part_file outer_file = catalog->file;
    const size_t outer_length = catalog->prefix->len;
    catalog->file = (struct part_file){g_intern_string(path), g_path_is_absolute(name)};
    g_string_append(catalog->prefix, group);
    /* A pipe or a device could keep the reader waiting for ever. */
    const bool is_odd =
        !format && g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR);
    bool ok = is_odd ? fail(error, "%s is not a regular file", path)
                     : list_file(catalog, format ? format : &table_format, path, error);
    g_string_truncate(catalog->prefix, outer_length);
    catalog->file = outer_file;
    catalog->is_lone = false;
    if (!ok)
        g_prefix_error(error, "names a part that cannot be read: ");
    return ok;
}
