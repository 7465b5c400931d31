#include "base/spool.h"
#include "dump/own_file.h"
#include "recording/decode.h"

bool is_recording(const char *path)
{
    h5_guard(path);
    g_auto(h5_id) file = h5_has_signature(path) ? h5_open(path, NULL) : H5I_INVALID_HID;
    bool bears_mark = file >= 0 && own_file_bears(file, RECORDING_MARK);
    h5_guard(NULL);
    return bears_mark;
}

/* Its values must be in this file itself, so that reading opens no other, and stored as large as they claim
 * to be. */
static bool is_self_contained(hid_t dataset, size_t size)
{
    g_auto(h5_id) properties = H5Dget_create_plist(dataset);
    g_auto(h5_id) file = H5Iget_file_id(dataset);
    hsize_t file_size = 0;
    return H5Pget_layout(properties) != H5D_VIRTUAL && H5Pget_external_count(properties) == 0 &&
           H5Dget_storage_size(dataset) >= size && H5Fget_filesize(file, &file_size) >= 0 &&
           file_size >= size;
}

static GBytes *read_dataset(hid_t file, const char *name, hid_t type, GError **error)
{
    H5L_info_t link;
    bool is_here = H5Lget_info(file, name, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_HARD;
    g_auto(h5_id) dataset = is_here ? H5Dopen2(file, name, H5P_DEFAULT) : H5I_INVALID_HID;
    g_auto(h5_id) space = H5Dget_space(dataset);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    size_t size = 0;
    if (count < 0 || !g_size_checked_mul(&size, (size_t)count, H5Tget_size(type)) ||
        !is_self_contained(dataset, size)) {
        fail(error, "/%s is missing or incomplete", name);
        return NULL;
    }
    void *values = spool_alloc(size);
    if (size == 0 || H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0)
        return g_bytes_new_with_free_func(values, size, spool_free, values);
    spool_free(values);
    h5_fail(error, "/%s cannot be read", name);
    return NULL;
}

static bool read_log(hid_t file, struct recording *recording, GError **error)
{
    if (H5Lexists(file, "launches", H5P_DEFAULT) <= 0)
        return true;
    g_autoptr(GBytes) stored = read_dataset(file, "launches", H5T_NATIVE_UINT8, error);
    struct launch_log *log = stored ? launch_log_decode(stored) : NULL;
    if (!log)
        return stored && fail(error, "its log of launches makes no sense");
    launch_log_free(recording->log);
    recording->log = log;
    return true;
}

static struct recording *read_contents(hid_t file, GError **error)
{
    struct stored_recording stored = {0};
    const struct {
        const char *name;
        hid_t type;
        GBytes **bytes;
    } parts[] = {{"description", H5T_NATIVE_UINT8, &stored.description},
                 {"events", H5T_NATIVE_UINT64, &stored.events},
                 {"order", H5T_NATIVE_UINT32, &stored.order},
                 {"blob_ends", H5T_NATIVE_UINT64, &stored.blob_ends},
                 {"blobs", H5T_NATIVE_UINT8, &stored.blobs}};
    bool good = true;
    for (size_t i = 0; good && i < G_N_ELEMENTS(parts); i++) {
        *parts[i].bytes = read_dataset(file, parts[i].name, parts[i].type, error);
        good = *parts[i].bytes != NULL;
    }
    struct recording *recording = good ? recording_decode(&stored, error) : NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_bytes_unref(*parts[i].bytes);
    if (recording && !read_log(file, recording, error))
        g_clear_pointer(&recording, recording_free);
    return recording;
}

static struct recording *read_file(const char *path, GError **error)
{
    g_auto(h5_id) file = h5_open(path, error);
    if (file < 0)
        return NULL;
    unsigned version = own_file_version(file);
    if (!own_file_bears(file, RECORDING_MARK)) {
        fail(error,
             "%s is not a recording; 'fpcompare record' makes one, and 'fpcompare report' prints a dump",
             path);
        return NULL;
    }
    if (version > RECORDING_VERSION) {
        fail(error, "%s is a recording of format %u, which needs a newer fpcompare", path, version);
        return NULL;
    }
    struct recording *recording = read_contents(file, error);
    if (!recording)
        g_prefix_error(error, "the recording %s is damaged: ", path);
    return recording;
}

struct recording *recording_read(const char *path, GError **error)
{
    h5_guard(path);
    struct recording *recording = read_file(path, error);
    h5_guard(NULL);
    return recording;
}
