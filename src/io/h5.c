#include "io/h5.h"

#include "base/error.h"
#include "base/last_resort.h"
#include "base/suggest.h"
#include "base/text.h"
#include "io/hdf5/filters.h"
#include "io/signature.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void h5_release(hid_t id)
{
    if (id > 0)
        H5Idec_ref(id);
}

void h5_prepare(void)
{
    /* After a failed read the library may be unable to shut down, and would say so at length. */
    H5dont_atexit();
}

void h5_silence(void)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *cause)
{
    if (depth == 0 && entry->desc)
        *(char **)cause = g_strndup(entry->desc, strcspn(entry->desc, "\n"));
    return 0;
}

static char *last_cause(void)
{
    char *cause = NULL;
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
    return cause ? cause : g_strdup("HDF5 gives no cause");
}

bool h5_fail(GError **error, const char *format, ...)
{
    g_autofree char *cause = last_cause();
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail(error, "%s (%s)", what, cause);
}

void h5_guard(const char *files)
{
    g_autofree char *shown = g_strescape(files ? files : "", NULL);
    g_autofree char *cause =
        g_strdup_printf("crashed while reading %.800s; a file is damaged, or needs a newer HDF5", shown);
    last_resort_blame(files ? cause : NULL);
}

static bool holds_at(int descriptor, off_t offset, const char *signature)
{
    char bytes[16];
    size_t size = strlen(signature);
    return pread(descriptor, bytes, size, offset) == (ssize_t)size && memcmp(bytes, signature, size) == 0;
}

static bool find_signature(int descriptor)
{
    /* The header of a tar archive would pass for a user block, and its first member for all of it. */
    if (holds_at(descriptor, 257, "ustar"))
        return false;
    off_t size = lseek(descriptor, 0, SEEK_END);
    for (off_t offset = 0; offset < size && offset < (off_t)1 << 40; offset = MAX(512, 2 * offset))
        if (holds_at(descriptor, offset, "\211HDF\r\n\032\n"))
            return true;
    return false;
}

bool h5_has_signature(const char *path)
{
    int descriptor = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY) : -1;
    if (descriptor < 0)
        return false;
    bool found = find_signature(descriptor);
    close(descriptor);
    return found;
}

/* Returns NULL for an HDF5 file. */
static const char *what_else(int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return "not a regular file, which HDF5 needs";
    if (find_signature(descriptor))
        return NULL;
    char start[SIGNATURE_BYTES];
    ssize_t size = pread(descriptor, start, sizeof start, 0);
    if (size <= 0)
        return "empty, not an HDF5 file";
    const struct signature *other = signature_of(start, (size_t)size);
    return other ? text_format("not HDF5 but %s", signature_text(other)) : "not an HDF5 file";
}

void h5_set_locking(hid_t access, bool locking)
{
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 12, 0))
    H5Pset_file_locking(access, locking, true);
#else
    (void)access;
    (void)locking;
#endif
}

static hid_t open_with_locking(const char *path, bool locking)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_sec2(access); /* the fast readers use its file descriptor */
    h5_set_locking(access, locking);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access);
    /* Closing the list would clear the error stack. */
    hid_t stack = H5Eget_current_stack();
    h5_release(access);
    H5Eset_current_stack(stack);
    return file;
}

hid_t h5_open(const char *path, GError **error)
{
    int descriptor = open(path, O_RDONLY | O_NONBLOCK);
    const char *problem = descriptor < 0 ? g_strerror(errno) : what_else(descriptor);
    if (descriptor >= 0)
        close(descriptor);
    if (problem) {
        fail(error, "%s: %s", path, problem);
        return H5I_INVALID_HID;
    }

    h5_silence();
    h5_register_filters();
    hid_t file = open_with_locking(path, true);
    if (file >= 0)
        return file;
    g_autofree char *cause = last_cause();
    bool lock_failed = strstr(cause, "lock file");
    /* Some cluster file systems have no locks at all. */
    if (lock_failed && !strstr(cause, "errno = " G_STRINGIFY(EWOULDBLOCK) ",") &&
        (file = open_with_locking(path, false)) >= 0)
        return file;
    if (lock_failed)
        fail(error, "%s: another program is writing it; wait until that has closed it", path);
    else if (strstr(cause, "open for write"))
        fail(error, "%s: still being written, or its writer died; in that case run `h5clear -s` on it", path);
    else if (strstr(cause, "truncated"))
        fail(error, "%s: cut short (%s)", path, cause);
    else
        fail(error, "%s: damaged, or written by a newer HDF5 (%s)", path, cause);
    return H5I_INVALID_HID;
}

static herr_t collect_path(G_GNUC_UNUSED hid_t group, const char *path, G_GNUC_UNUSED const H5L_info_t *info,
                           void *paths)
{
    enum { MOST_PATHS = 100000 };
    g_ptr_array_add(paths, g_strconcat("/", path, NULL));
    return ((GPtrArray *)paths)->len == MOST_PATHS;
}

char *h5_suggest(hid_t file, const char *name)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free), names = g_ptr_array_new();
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, collect_path, paths);
    for (guint i = 0; i < paths->len; i++)
        g_ptr_array_add(names, strrchr(paths->pdata[i], '/') + 1);
    /* The whole path may be a slip, or the name may lie in another group. */
    g_autofree char *path = g_canonicalize_filename(name, "/");
    const char *nearest = suggest_nearest(path, (const char *const *)paths->pdata, paths->len);
    const char *own = strrchr(path, '/') + 1;
    const char *like_own = suggest_nearest(own, (const char *const *)names->pdata, names->len);
    guint index;
    if (!nearest && g_ptr_array_find(names, like_own, &index))
        nearest = paths->pdata[index];
    return suggest_instead(g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL) ? NULL : nearest);
}

void h5_bound_cache(hid_t file)
{
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Fget_mdc_config(file, &cache);
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = 32 << 10;
    cache.max_size = 4 << 20;
    /* Most entries are read once, so misses are no reason to grow. A large entry still is. */
    cache.incr_mode = H5C_incr__off;
    cache.decr_mode = H5C_decr__off;
    H5Fset_mdc_config(file, &cache);
}

bool h5_fail_to_read(hid_t dataset, GError **error)
{
    g_autofree char *cause = last_cause();
    g_auto(h5_id) creation = H5Dget_create_plist(dataset);
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[40] = "";
        H5Z_filter_t id = H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (id >= 0 && H5Zfilter_avail(id) <= 0)
            return fail(error, "needs filter %d%s%.*s, which is missing; set HDF5_PLUGIN_PATH to its folder",
                        id, *name ? " " : "", (int)strcspn(name, ";"), name);
    }
    return fail(error, "cannot be read (%s)", cause);
}

/* A float of 16 bits in IEEE's layout, made the first time that it is needed. */
static hid_t half_type(hid_t *type, size_t fraction_bits)
{
    enum { SIGN_BIT = 15 };
    if (H5Iis_valid(*type) > 0)
        return *type;
    size_t exponent_bits = SIGN_BIT - fraction_bits;
    *type = H5Tcopy(H5T_NATIVE_FLOAT);
    H5Tset_fields(*type, SIGN_BIT, fraction_bits, exponent_bits, 0, fraction_bits);
    H5Tset_size(*type, sizeof(uint16_t));
    H5Tset_ebias(*type, ((size_t)1 << (exponent_bits - 1)) - 1);
    return *type;
}

hid_t h5_native_type(enum element_type type)
{
    static hid_t f16 = H5I_INVALID_HID, bf16 = H5I_INVALID_HID;
    switch (type) {
    case ELEMENT_F16: return half_type(&f16, 10);
    case ELEMENT_BF16: return half_type(&bf16, 7);
    case ELEMENT_F64: return H5T_NATIVE_DOUBLE;
    case ELEMENT_F32: return H5T_NATIVE_FLOAT;
    case ELEMENT_I64: return H5T_NATIVE_INT64;
    case ELEMENT_U64: return H5T_NATIVE_UINT64;
    case ELEMENT_I32: return H5T_NATIVE_INT32;
    case ELEMENT_U32: return H5T_NATIVE_UINT32;
    case ELEMENT_I16: return H5T_NATIVE_INT16;
    case ELEMENT_U16: return H5T_NATIVE_UINT16;
    case ELEMENT_I8: return H5T_NATIVE_INT8;
    default: return H5T_NATIVE_UINT8;
    }
}
