#include "case/files.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE_MIB = 256 };

char **built_in_cases(void)
{
    GPtrArray *names = g_ptr_array_new();
    for (const struct built_in_file *file = built_in_files; file->name; file++)
        if (g_str_has_suffix(file->name, ".lua"))
            g_ptr_array_add(names, g_strndup(file->name, strlen(file->name) - strlen(".lua")));
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, false);
}

static bool check_readable(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return fail(error, "cannot read %s: %s", path, g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        return fail(error, "cannot read %s: it is not a plain file", path);
    if (status.st_size > MAX_FILE_MIB << 20)
        return fail(error, "cannot read %s: it is larger than %d MiB", path, MAX_FILE_MIB);
    return true;
}

static GBytes *read_from_disk(const char *path, GError **error)
{
    static const char mark[] = "\xef\xbb\xbf";
    g_autofree char *text = NULL;
    size_t size;
    if (!check_readable(path, error) || !g_file_get_contents(path, &text, &size, error))
        return NULL;
    if (strlen(text) != size) {
        fail(error, "cannot read %s: it is binary or UTF-16; save it as UTF-8 text", path);
        return NULL;
    }
    size_t skipped = g_str_has_prefix(text, mark) ? strlen(mark) : 0;
    return g_bytes_new_take(g_strdup(text + skipped), size - skipped);
}

GBytes *case_file_read(const char *path, bool built_in, GError **error)
{
    if (!built_in)
        return read_from_disk(path, error);
    for (const struct built_in_file *file = built_in_files; file->name; file++)
        if (g_str_equal(file->name, path))
            return g_bytes_new_static(file->text, strlen(file->text));
    fail(error, "there is no built-in file %s", path);
    return NULL;
}

char *path_beside(const char *anchor, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(anchor);
    if (g_path_is_absolute(path) || g_str_equal(folder, "."))
        return g_strdup(path);
    return g_build_filename(folder, path, NULL);
}
