#include "io/catalog.h"

#include "base/suggest.h"
#include "base/text.h"
#include "io/flat.h"

#include <string.h>

static void entry_free(void *data)
{
    struct catalog_entry *entry = data;
    entry->free_data(entry->data);
    g_free(entry->name);
    g_free(entry);
}

struct catalog *catalog_new(void)
{
    struct catalog catalog = {.entries = g_ptr_array_new_with_free_func(entry_free),
                              .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                              .notes = g_ptr_array_new_with_free_func(g_free),
                              .prefix = g_string_new(NULL),
                              .open_files = g_ptr_array_new_with_free_func(g_free)};
    return g_memdup2(&catalog, sizeof catalog);
}

void catalog_free(struct catalog *catalog)
{
    if (!catalog)
        return;
    g_hash_table_unref(catalog->by_name);
    g_ptr_array_unref(catalog->entries);
    g_ptr_array_unref(catalog->notes);
    g_ptr_array_unref(catalog->open_files);
    g_string_free(catalog->prefix, true);
    g_free(catalog);
}

void catalog_add_lazily(struct catalog *catalog, const char *name, const char *attribute, entry_opener *open,
                        void *data, GDestroyNotify free_data)
{
    GString *full = g_string_new(catalog->prefix->str);
    name += strspn(name, "/");
    if (*name || !full->len)
        g_string_append_printf(full, "/%s", name);
    size_t owner_length = full->len;
    if (attribute)
        g_string_append_printf(full, "@%s", attribute);
    /* The count of entries is the number that is most likely free, however many share the name. */
    for (size_t length = full->len, copy = 2; g_hash_table_contains(catalog->by_name, full->str);
         copy = copy < 9 ? copy + 1 : MAX(copy + 1, catalog->entries->len))
        g_string_append_printf(g_string_truncate(full, length), " (%zu)", copy);
    struct catalog_entry *entry = g_new(struct catalog_entry, 1);
    *entry = (struct catalog_entry){g_string_free(full, false), NULL, open, data, free_data, catalog->file};
    entry->attribute = attribute ? entry->name + owner_length + 1 : NULL;
    g_ptr_array_add(catalog->entries, entry);
    g_hash_table_insert(catalog->by_name, entry->name, entry);
}

static struct reader *open_ready(const void *reader, GError **error G_GNUC_UNUSED)
{
    return reader_ref((struct reader *)reader);
}

static struct reader *open_failed(const void *cause, GError **error)
{
    g_propagate_error(error, g_error_copy(cause));
    return NULL;
}

void catalog_add(struct catalog *catalog, const char *name, const char *attribute, struct reader *reader,
                 GError **error)
{
    g_assert(reader || (error && *error));
    if (reader)
        catalog_add_lazily(catalog, name, attribute, open_ready, reader, (GDestroyNotify)reader_unref);
    else
        catalog_add_lazily(catalog, name, attribute, open_failed, g_steal_pointer(error),
                           (GDestroyNotify)g_error_free);
}

void catalog_add_text(struct catalog *catalog, const char *name, const char *attribute, const char *text)
{
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(double));
    const char *at = text;
    for (char *end; *at; at = end + strspn(end, " \t\r\n")) {
        double value = g_ascii_strtod(at, &end);
        if (end == at || (*end && !g_ascii_isspace(*end)))
            break;
        g_array_append_val(numbers, value);
    }
    bool is_numbers = !*at && numbers->len;
    catalog_add(catalog, name, attribute,
                is_numbers ? reader_of_doubles((double *)numbers->data, numbers->len)
                           : reader_of_string(text, strlen(text)),
                NULL);
}

void catalog_add_note(struct catalog *catalog, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(catalog->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

struct reader *entry_open(const struct catalog_entry *entry, GError **error)
{
    struct reader *reader = entry->open(entry->data, error);
    if (reader && entry->file.path)
        reader_add_part_file(reader, entry->file);
    return reader;
}

char *entry_owner(const struct catalog_entry *entry)
{
    return g_strndup(entry->name, (size_t)(entry->attribute - 1 - entry->name));
}

const struct catalog_entry *catalog_find(const struct catalog *catalog, const char *name)
{
    g_autofree char *path = g_canonicalize_filename(name + strspn(name, "/"), "/");
    const struct catalog_entry *found = g_hash_table_lookup(catalog->by_name, path);
    if (found)
        return found;
    for (guint i = 0; i < catalog->entries->len; i++) {
        const struct catalog_entry *entry = catalog->entries->pdata[i];
        if (entry->attribute || !g_str_has_suffix(entry->name, path))
            continue;
        if (found)
            return NULL;
        found = entry;
    }
    return found;
}

char *catalog_suggest(const struct catalog *catalog, const char *name)
{
    enum { NAMES_SHOWN = 6 };
    g_autoptr(GPtrArray) paths = g_ptr_array_new(), names = g_ptr_array_new();
    for (guint i = 0; i < catalog->entries->len; i++) {
        const struct catalog_entry *entry = catalog->entries->pdata[i];
        if (!entry->attribute) {
            g_ptr_array_add(paths, entry->name);
            g_ptr_array_add(names, strrchr(entry->name, '/') + 1);
        }
    }
    g_autofree char *path = g_canonicalize_filename(name, "/");
    const char *nearest = suggest_nearest(path, (const char *const *)paths->pdata, paths->len);
    const char *like_own =
        suggest_nearest(strrchr(path, '/') + 1, (const char *const *)names->pdata, names->len);
    guint index;
    if (!nearest && g_ptr_array_find(names, like_own, &index))
        nearest = paths->pdata[index];
    if (nearest || !paths->len)
        return suggest_instead(nearest);
    return g_strconcat("; it has ", text_first_few(paths, paths->len, NAMES_SHOWN), NULL);
}

char *path_of_part(const char *naming_path, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(naming_path);
    if (g_path_is_absolute(name) && g_file_test(name, G_FILE_TEST_EXISTS))
        return g_strdup(name);
    /* A run that was moved still names its parts by their old place. */
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *real = realpath(folder, NULL);
    return g_build_filename(real ? real : folder, g_path_is_absolute(name) ? base : name, NULL);
}
