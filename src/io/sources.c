#include "io/sources.h"

#include "error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_NESTING = 16 };

static char *mapping_name(ssize_t (*get)(hid_t, size_t, char *, size_t), hid_t creation, size_t mapping)
{
    size_t size = (size_t)MAX(get(creation, mapping, NULL, 0), 0) + 1;
    char *pattern = g_strnfill(size, '\0'), *out = pattern;
    get(creation, mapping, pattern, size);
    /* "%b" numbers a series of sources. It may end anywhere, but is missing without its first. */
    for (const char *in = pattern; *in; in++) {
        bool escaped = in[0] == '%' && (in[1] == 'b' || in[1] == '%');
        in += escaped;
        *out++ = (char)(escaped && *in == 'b' ? '0' : *in);
    }
    *out = '\0';
    return pattern;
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

static hid_t open_source_file(hid_t dataset, const char *name, GPtrArray *files)
{
    if (strcmp(name, ".") == 0)
        return H5Iget_file_id(dataset);
    g_autofree char *path = h5_locate(dataset, name, "HDF5_VDS_PREFIX");
    if (path && files)
        g_ptr_array_add(files, g_strdup(path));
    return path ? h5_open(path, NULL) : H5I_INVALID_HID;
}

/* HDF5 keeps all the sources open, and the usual limit is 1,024 files. */
static void allow_many_open_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* The library opens external storage by its bare name, and so from the current folder. */
static void list_storage(hid_t creation, GPtrArray *files)
{
    for (int i = 0; i < H5Pget_external_count(creation); i++) {
        char name[PATH_MAX] = "";
        H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, NULL, NULL);
        g_ptr_array_add(files, g_strdup(name));
    }
}

static bool check_nested(hid_t dataset, hid_t creation, int depth, GPtrArray *files, GError **error)
{
    if (files && !g_getenv("HDF5_EXTFILE_PREFIX"))
        list_storage(creation, files);
    size_t count = 0;
    if (H5Pget_layout(creation) != H5D_VIRTUAL || H5Pget_virtual_count(creation, &count) < 0)
        return true;
    if (depth == MAX_NESTING)
        return fail(error, "is virtual, and its sources form a loop");
    allow_many_open_files();
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = mapping_name(H5Pget_virtual_filename, creation, i);
        g_autofree char *name = mapping_name(H5Pget_virtual_dsetname, creation, i);
        g_auto(h5_id) file = open_source_file(dataset, path, files);
        g_auto(h5_id) source = file < 0 ? H5I_INVALID_HID : H5Dopen2(file, name, H5P_DEFAULT);
        if (source < 0)
            return fail(error, "is virtual, and its source %s:%s is missing or cannot be read", path, name);
        g_auto(h5_id) source_creation = H5Dget_create_plist(source);
        if (!check_nested(source, source_creation, depth + 1, files, error))
            return false;
    }
    return true;
}

bool h5_check_sources(hid_t dataset, hid_t creation, GPtrArray *files, GError **error)
{
    return check_nested(dataset, creation, 0, files, error);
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
