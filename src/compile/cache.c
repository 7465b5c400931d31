/* An entry is one file: the checksum of the bytes, then the bytes. It is renamed into place, so a reader sees
 * a whole entry or none, and the checksum catches what a crash or a full disk has damaged. Reading an entry
 * renews its time, and from time to time a write removes the entries that have gone unused longest, down to
 * the limit. */
#include "compile/cache.h"

#include <glib/gstdio.h>
#include <string.h>
#include <utime.h>

enum { DEFAULT_MEGABYTES = 256, SHA256_DIGITS = 64 };
/* How often the cache is trimmed while as much is written as it may hold. It exceeds its limit by about that
 * part. */
enum { TRIMS_PER_LIMIT = 1000 };

struct cache_entry {
    char *path;
    double bytes, last_used;
};

static double limit_in_bytes(void)
{
    const char *megabytes = g_getenv("FPCOMPARE_CACHE_MB");
    return 1e6 * (megabytes && *megabytes ? g_ascii_strtod(megabytes, NULL) : DEFAULT_MEGABYTES);
}

bool cache_is_on(void)
{
    return limit_in_bytes() > 0;
}

/* With a NULL name, the folder itself. */
static char *path_of(const char *name)
{
    return g_build_filename(g_get_user_cache_dir(), "fpcompare", name, NULL);
}

GBytes *cache_get(const char *name)
{
    g_autofree char *path = path_of(name);
    char *contents;
    size_t size;
    if (!g_file_get_contents(path, &contents, &size, NULL))
        return NULL;
    g_autoptr(GBytes) entry = g_bytes_new_take(contents, size);
    if (size < SHA256_DIGITS)
        return NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_from_bytes(entry, SHA256_DIGITS, size - SHA256_DIGITS);
    g_autofree char *checksum = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    if (memcmp(checksum, contents, SHA256_DIGITS) != 0)
        return NULL;
    g_utime(path, NULL);
    return g_steal_pointer(&bytes);
}

static void clear_entry(void *entry)
{
    g_free(((struct cache_entry *)entry)->path);
}

static int most_recent_first(const void *first, const void *second)
{
    const struct cache_entry *a = first, *b = second;
    return (a->last_used < b->last_used) - (a->last_used > b->last_used);
}

/* The drafts that a killed writer left behind begin with an entry's name, so they count and age too. */
static GArray *list_entries(const char *folder)
{
    GArray *entries = g_array_new(false, false, sizeof(struct cache_entry));
    g_array_set_clear_func(entries, clear_entry);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        GStatBuf status;
        if (strspn(name, "0123456789abcdef") != SHA256_DIGITS || g_lstat(path, &status) != 0)
            continue;
        struct cache_entry entry = {g_steal_pointer(&path), (double)status.st_size,
                                    (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec};
        g_array_append_val(entries, entry);
    }
    return entries;
}

static void trim(const char *folder)
{
    g_autoptr(GArray) entries = list_entries(folder);
    g_array_sort(entries, most_recent_first);
    double room = limit_in_bytes();
    for (unsigned i = 0; i < entries->len; i++) {
        const struct cache_entry *entry = &g_array_index(entries, struct cache_entry, i);
        room -= entry->bytes;
        if (room < 0)
            g_unlink(entry->path);
    }
}

void cache_put(const char *name, GBytes *bytes)
{
    g_autofree char *folder = path_of(NULL), *path = path_of(name);
    g_autofree char *checksum = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    g_autoptr(GString) entry = g_string_new(checksum);
    g_string_append_len(entry, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
    if ((double)entry->len > limit_in_bytes() || g_mkdir_with_parents(folder, 0700) != 0)
        return;
    g_file_set_contents_full(path, entry->str, (gssize)entry->len,
                             G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, NULL);
    /* Looking at every entry takes milliseconds, so a write does that by chance, in proportion to its size.
     */
    if (g_random_double() * limit_in_bytes() < TRIMS_PER_LIMIT * (double)entry->len)
        trim(folder);
}
