#include "io/hdf5/parts.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NESTING = 16 };

typedef ssize_t name_getter(hid_t creation, size_t mapping, char *name, size_t size);

/* "%b" numbers a series of sources, and stands for `number`. */
static char *mapping_name(name_getter *get, hid_t creation, size_t mapping, unsigned number, bool *numbered)
{
    size_t size = (size_t)MAX(get(creation, mapping, NULL, 0), 0) + 1;
    g_autofree char *pattern = g_strnfill(size, '\0');
    get(creation, mapping, pattern, size);
    GString *name = g_string_new(NULL);
    *numbered = false;
    for (const char *in = pattern; *in; in++) {
        bool escaped = in[0] == '%' && (in[1] == 'b' || in[1] == '%');
        in += escaped;
        *numbered |= escaped && *in == 'b';
        if (escaped && *in == 'b')
            g_string_append_printf(name, "%u", number);
        else
            g_string_append_c(name, *in);
    }
    return g_string_free(name, false);
}

char *h5_file_path(hid_t location)
{
    size_t size = (size_t)MAX(H5Fget_name(location, NULL, 0), 0) + 1;
    char *path = g_strnfill(size, '\0');
    H5Fget_name(location, path, size);
    return path;
}

static char *existing(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}

char *h5_locate(hid_t location, const char *name, const char *variable)
{
    if (g_path_is_absolute(name)) {
        if (g_file_test(name, G_FILE_TEST_EXISTS))
            return g_strdup(name);
        name = strrchr(name, '/') + 1;
    }
    g_autofree char *own_path = h5_file_path(location), *as_given = g_path_get_dirname(own_path);
    g_autofree char *folder = realpath(as_given, NULL), *target = realpath(own_path, NULL);
    if (!folder || !target)
        return NULL;
    const char *prefixes = g_getenv(variable);
    g_auto(GStrv) listed = g_strsplit(prefixes ? prefixes : "", ":", -1);
    char *path = NULL;
    for (char **prefix = listed; !path && *prefix; prefix++) {
        g_autoptr(GString) expanded = g_string_new(*prefix);
        g_string_replace(expanded, "${ORIGIN}", folder, 1);
        path = existing(expanded->str, name);
    }
    g_autofree char *target_folder = g_path_get_dirname(target);
    const char *const last_places[] = {folder, ".", target_folder};
    for (size_t i = 0; !path && i < G_N_ELEMENTS(last_places); i++)
        path = existing(last_places[i], name);
    return path;
}

struct source_check {
    struct reader *reader;
    int depth;
};

static hid_t open_source_file(hid_t dataset, const char *name, struct reader *reader, bool *exists)
{
    *exists = true;
    if (strcmp(name, ".") == 0)
        return H5Iget_file_id(dataset);
    g_autofree char *path = h5_locate(dataset, name, "HDF5_VDS_PREFIX");
    *exists = path;
    if (path)
        reader_add_part_file(reader, (struct part_file){path, g_path_is_absolute(name)});
    return path ? h5_open(path, NULL) : H5I_INVALID_HID;
}

void h5_allow_many_open_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Where the library will look. Without a prefix that is in the current folder. */
static char *storage_path(hid_t dataset, const char *name)
{
    g_auto(h5_id) access = H5Dget_access_plist(dataset);
    char prefix[PATH_MAX] = "";
    H5Pget_efile_prefix(access, prefix, sizeof prefix - 1);
    return g_build_filename(g_path_is_absolute(name) ? "" : prefix, name, NULL);
}

/* The library reads zeros past the end of a file. */
static bool check_storage(hid_t dataset, hid_t creation, struct reader *reader, GError **error)
{
    g_auto(h5_id) type = H5Dget_type(dataset);
    g_auto(h5_id) space = H5Dget_space(dataset);
    uint64_t left = (uint64_t)H5Sget_simple_extent_npoints(space) * H5Tget_size(type);
    for (int i = 0; i < H5Pget_external_count(creation); i++) {
        char name[PATH_MAX] = "";
        int64_t position = 0;
        hsize_t size = 0;
        H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, (void *)&position, &size);
        g_autofree char *path = storage_path(dataset, name);
        uint64_t used = MIN(size, left);
        left -= used;
        struct stat file;
        if (used && stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
            (uint64_t)file.st_size < (uint64_t)position + used)
            return fail(error, "is stored in %s, which is cut short", path);
        reader_add_part_file(reader, (struct part_file){path, g_path_is_absolute(name)});
    }
    return true;
}

/* The library does not check this, and reads fill values or whatever comes next in the file. */
static bool holds_mapped_part(hid_t source, hid_t creation, size_t mapping)
{
    g_auto(h5_id) mapped = H5Pget_virtual_srcspace(creation, mapping);
    hsize_t first[H5S_MAX_RANK], last[H5S_MAX_RANK], extent[H5S_MAX_RANK];
    if (H5Sget_select_type(mapped) != H5S_SEL_HYPERSLABS || H5Sget_select_npoints(mapped) <= 0 ||
        H5Sget_select_bounds(mapped, first, last) < 0)
        return true;
    g_auto(h5_id) space = H5Dget_space(source);
    int rank = H5Sget_simple_extent_dims(space, extent, NULL);
    bool holds = rank == H5Sget_simple_extent_ndims(mapped);
    for (int axis = 0; holds && axis < rank; axis++)
        holds = last[axis] < extent[axis];
    return holds;
}

static bool check_nested(hid_t dataset, hid_t creation, struct source_check check, GError **error);

static bool check_mapping(hid_t dataset, hid_t creation, size_t mapping, struct source_check check,
                          GError **error)
{
    bool many_files = true, many_names = true;
    for (unsigned number = 0; many_files || many_names; number++) {
        g_autofree char *path = mapping_name(H5Pget_virtual_filename, creation, mapping, number, &many_files);
        g_autofree char *name = mapping_name(H5Pget_virtual_dsetname, creation, mapping, number, &many_names);
        bool exists;
        g_auto(h5_id) file = open_source_file(dataset, path, check.reader, &exists);
        /* A series may end anywhere, but the library also ends it at a source that it cannot read. */
        if (number > 0 && (many_files ? !exists : H5Lexists(file, name, H5P_DEFAULT) <= 0))
            break;
        g_auto(h5_id) source = file < 0 ? H5I_INVALID_HID : H5Dopen2(file, name, H5P_DEFAULT);
        if (source < 0)
            return fail(error, "is virtual, and its source %s:%s is missing or cannot be read", path, name);
        g_auto(h5_id) source_creation = H5Dget_create_plist(source);
        if (!check_nested(source, source_creation, check, error))
            return false;
        if (!holds_mapped_part(source, creation, mapping))
            return fail(error, "is virtual, and its source %s:%s lacks part of what is mapped", path, name);
    }
    return true;
}

static bool check_nested(hid_t dataset, hid_t creation, struct source_check check, GError **error)
{
    if (H5Pget_external_count(creation) > 0)
        return check_storage(dataset, creation, check.reader, error);
    size_t count = 0;
    if (H5Pget_layout(creation) != H5D_VIRTUAL || H5Pget_virtual_count(creation, &count) < 0)
        return true;
    if (check.depth++ == MAX_NESTING)
        return fail(error, "is virtual, and its sources form a loop");
    h5_allow_many_open_files();
    for (size_t i = 0; i < count; i++)
        if (!check_mapping(dataset, creation, i, check, error))
            return false;
    return true;
}

bool h5_check_sources(hid_t dataset, hid_t creation, struct reader *reader, GError **error)
{
    return check_nested(dataset, creation, (struct source_check){reader, 0}, error);
}

/* The sources are still open, so if they used up the descriptors, none is left now. */
bool h5_check_sources_were_read(GError **error)
{
    int descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        close(descriptor);
    return descriptor >= 0 || (errno != EMFILE && errno != ENFILE) ||
           fail(error, "is virtual, with more sources than may be open at once; raise `ulimit -Hn`");
}
