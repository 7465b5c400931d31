#include "dump/own_file.h"

#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Of fixed length: HDF5 keeps other strings in a heap that has no checksum. */
static hid_t text_type(size_t size)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

bool attribute_write(hid_t owner, const char *name, hid_t type, hid_t space, const void *values)
{
    g_auto(h5_id) attribute = H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return attribute >= 0 && H5Awrite(attribute, type, values) >= 0;
}

bool attribute_write_scalar(hid_t owner, const char *name, hid_t type, const void *value)
{
    g_auto(h5_id) space = H5Screate(H5S_SCALAR);
    return attribute_write(owner, name, type, space, value);
}

bool attribute_write_text(hid_t owner, const char *name, const char *text)
{
    if (!text)
        return true;
    g_auto(h5_id) type = text_type(strlen(text) + 1);
    return attribute_write_scalar(owner, name, type, text);
}

bool attribute_write_texts(hid_t owner, const char *name, const GPtrArray *texts)
{
    size_t size = 1;
    for (guint i = 0; i < texts->len; i++)
        size = MAX(size, strlen(texts->pdata[i]) + 1);
    char *rows = g_malloc0_n(texts->len + 1, size);
    for (guint i = 0; i < texts->len; i++)
        g_strlcpy(rows + i * size, texts->pdata[i], size);
    g_auto(h5_id) type = text_type(size);
    g_auto(h5_id) space = H5Screate_simple(1, &(hsize_t){texts->len}, NULL);
    bool written = attribute_write(owner, name, type, space, rows);
    g_free(rows);
    return written;
}

static hssize_t attribute_length(hid_t attribute)
{
    g_auto(h5_id) space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space);
}

hssize_t attribute_read_numbers(hid_t owner, const char *name, hid_t type, void *values, hssize_t most)
{
    g_auto(h5_id) attribute = H5Aopen(owner, name, H5P_DEFAULT);
    hssize_t length = attribute_length(attribute);
    return length >= 0 && length <= most && H5Aread(attribute, type, values) >= 0 ? length : -1;
}

bool attribute_read_number(hid_t owner, const char *name, hid_t type, void *value)
{
    return attribute_read_numbers(owner, name, type, value, 1) == 1;
}

bool attribute_read_texts(hid_t owner, const char *name, GPtrArray *texts)
{
    g_auto(h5_id) attribute = H5Aopen(owner, name, H5P_DEFAULT);
    g_auto(h5_id) type = H5Aget_type(attribute);
    hssize_t length = attribute_length(attribute);
    if (length < 0 || H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type))
        return false;
    size_t size = H5Tget_size(type);
    g_autofree char *rows = g_try_malloc_n((size_t)length + 1, size);
    if (!rows || H5Aread(attribute, type, rows) < 0)
        return false;
    for (size_t i = 0; i < (size_t)length; i++)
        g_ptr_array_add(texts, g_strndup(rows + i * size, size));
    return true;
}

char *attribute_read_text(hid_t owner, const char *name)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    return attribute_read_texts(owner, name, texts) && texts->len == 1 ? g_ptr_array_steal_index(texts, 0)
                                                                       : NULL;
}

static bool write_file(const char *path, struct own_format format, own_file_filler *fill,
                       const void *contents)
{
    h5_silence();
    g_auto(h5_id) access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110); /* all metadata has checksums */
    /* Nobody else knows the draft's name, and some clusters' file systems have no locks. */
    h5_set_locking(access, false);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    /* After a truncation, ext4 makes the next close wait for the disk. Now there is nothing to wait for. */
    close(open(path, O_RDONLY | O_CLOEXEC));
    bool is_filled = file >= 0 && attribute_write_text(file, "format", format.mark) &&
                     attribute_write_scalar(file, "format_version", H5T_NATIVE_UINT, &format.version) &&
                     attribute_write_text(file, "written_by", "fpcompare " FPCOMPARE_VERSION) &&
                     fill(file, contents);
    /* HDF5 does not survive a close that fails, so a file that cannot be flushed stays open. */
    return is_filled && H5Fflush(file, H5F_SCOPE_LOCAL) >= 0 && H5Fclose(file) >= 0;
}

bool own_file_write(const char *path, struct own_format format, own_file_filler *fill, const void *contents,
                    GError **error)
{
    struct draft draft;
    if (!draft_open(&draft, path, error))
        return false;
    errno = 0;
    if (write_file(draft.path, format, fill, contents))
        return draft_commit(&draft, error);
    fail(error, "cannot write %s: %s", path, errno ? g_strerror(errno) : "HDF5 failed");
    draft_discard(&draft);
    return false;
}

bool own_file_bears(hid_t file, const char *mark)
{
    g_autofree char *found = attribute_read_text(file, "format");
    return g_strcmp0(found, mark) == 0;
}

unsigned own_file_version(hid_t file)
{
    unsigned version = 0;
    return attribute_read_number(file, "format_version", H5T_NATIVE_UINT, &version) ? version : 0;
}
