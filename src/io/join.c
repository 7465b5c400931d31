#include "io/join.h"

#include "base/error.h"
#include "io/pieces.h"

struct joined_entry {
    GPtrArray *pieces;
    const char *name, *axis;
};

static void free_joined(void *joined)
{
    g_ptr_array_unref(((struct joined_entry *)joined)->pieces);
    g_free(joined);
}

/* A negative number counts from the last. Returns -1 if the array does not have the axis. */
static int find_axis(const struct reader *reader, const char *axis)
{
    const int rank = reader->whole.rank;
    gint64 number;
    if (g_ascii_string_to_signed(axis, 10, -rank, MAX(rank - 1, 0), &number, NULL) && rank > 0)
        return (int)(number < 0 ? number + rank : number);
    for (int i = 0; reader->meaning.axes && i < rank; i++)
        if (g_strcmp0(reader->meaning.axes[i], axis) == 0)
            return i;
    return -1;
}

static struct reader *open_joined(const void *data, GError **error)
{
    const struct joined_entry *joined = data;
    g_autoptr(GPtrArray) readers = g_ptr_array_new_with_free_func((GDestroyNotify)reader_unref);
    bool is_attribute = false;
    for (guint i = 0; i < joined->pieces->len; i++) {
        const struct catalog *piece = joined->pieces->pdata[i];
        const struct catalog_entry *entry = g_hash_table_lookup(piece->by_name, joined->name);
        struct reader *reader = entry ? entry_open(entry, error) : NULL;
        if (entry && !reader) {
            g_prefix_error(error, "has a piece, number %u of %u, that ", i + 1, joined->pieces->len);
            return NULL;
        }
        if (reader)
            g_ptr_array_add(readers, reader);
        is_attribute |= entry && entry->attribute;
    }
    const int axis = is_attribute ? -1 : find_axis(readers->pdata[0], joined->axis);
    return axis < 0 ? pieces_repeated(readers, error) : pieces_along(readers, axis, error);
}

static bool any_array_has_axis(const GPtrArray *pieces, const char *axis)
{
    for (guint i = 0; i < pieces->len; i++) {
        const GPtrArray *entries = ((const struct catalog *)pieces->pdata[i])->entries;
        for (guint j = 0; j < entries->len; j++) {
            const struct catalog_entry *entry = entries->pdata[j];
            g_autoptr(Reader) reader = entry->attribute ? NULL : entry_open(entry, NULL);
            /* One that cannot be opened gives its own error later. */
            if (!entry->attribute && (!reader || find_axis(reader, axis) >= 0))
                return true;
        }
    }
    return false;
}

struct catalog *catalog_join(GPtrArray *pieces, const char *axis, GError **error)
{
    if (!any_array_has_axis(pieces, axis)) {
        fail(
            error,
            "--join: no array has the axis '%s'; give its number, counted from 0, or the name of a dimension",
            axis);
        return NULL;
    }
    const struct catalog *first = pieces->pdata[0];
    struct catalog *catalog = catalog_new();
    catalog->format = first->format;
    catalog->is_lone = true;
    for (guint i = 0; i < pieces->len; i++) {
        const struct catalog *piece = pieces->pdata[i];
        catalog->is_lone &= piece->is_lone;
        for (guint j = 0; j < piece->entries->len; j++) {
            const struct catalog_entry *entry = piece->entries->pdata[j];
            if (g_hash_table_contains(catalog->by_name, entry->name))
                continue;
            g_autofree char *name = entry->attribute ? entry_owner(entry) : g_strdup(entry->name);
            struct joined_entry joined = {g_ptr_array_ref(pieces), entry->name, axis};
            catalog_add_lazily(catalog, name, entry->attribute, open_joined,
                               g_memdup2(&joined, sizeof joined), free_joined);
        }
    }
    return catalog;
}
