#include "dump/place.h"

#include "base/path.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

static char *seen_from(const char *folder, const char *file)
{
    g_autofree char *parent = g_path_get_dirname(file), *name = g_path_get_basename(file);
    g_autofree char *way = path_between(folder, parent);
    return g_strconcat(way, name, NULL);
}

/* A dump that -o named, or one of the first release, notes only its source. What is no dump at all is left
 * for dump_write to refuse. */
static bool is_another_cases(const char *path, const struct record *record)
{
    g_autofree char *origin = dump_read_text(path, "origin"), *source = dump_read_text(path, "source_path");
    if (origin && *origin)
        return !g_str_equal(origin, record->origin);
    return source && g_strcmp0(source, record->source_path) != 0;
}

char *dump_write_in(struct record *record, const char *folder, const char *stem, const char *origin,
                    GPtrArray *taken, GError **error)
{
    g_free(record->origin);
    record->origin = origin ? seen_from(folder, origin) : g_strdup("built-in");
    /* Two commands that end at once must not both find a name free. */
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(lock, LOCK_EX);
    g_autofree char *base = g_build_filename(folder, stem, NULL), *path = g_strconcat(base, ".h5", NULL);
    for (int number = 2;
         g_ptr_array_find_with_equal_func(taken, path, g_str_equal, NULL) || is_another_cases(path, record);
         number++) {
        g_free(path);
        path = g_strdup_printf("%s.%d.h5", base, number);
    }
    bool written = dump_write(record, path, error);
    close(lock);
    return written ? g_steal_pointer(&path) : NULL;
}
