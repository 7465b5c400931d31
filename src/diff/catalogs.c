#include "diff/catalogs.h"

#include "base/error.h"
#include "base/text.h"
#include "diff/arrays.h"
#include "diff/keys.h"
#include "diff/part_files.h"
#include "io/formats/format.h"

#include <string.h>

/* The entries that one name has on the two sides. One of them may be NULL. */
struct entry_pair {
    char *name;
    const struct catalog_entry *entry[SIDES];
    bool is_unpacked;
};

struct catalog_match {
    struct file_comparison comparison;
    struct catalog *const *catalog;
    char *object[SIDES];            /* the path of what is compared on each side; empty for all */
    char *root;                     /* its name in the result */
    GPtrArray *arrays, *attributes; /* struct entry_pair */
    GHashTable *by_name;            /* name -> struct entry_pair */
    GHashTable *by_entry;           /* an array's entry -> struct entry_pair */
};

static void pair_free(void *pair)
{
    g_free(((struct entry_pair *)pair)->name);
    g_free(pair);
}

/* The name in the result of a side's array or group, or NULL if it lies outside what is compared. */
static char *shown_name(const struct catalog_match *match, int side, const char *own)
{
    const char *rest = own + strlen(match->object[side]);
    if (!g_str_has_prefix(own, match->object[side]) || !strchr("/", *rest))
        return NULL;
    return g_strconcat(match->root, *match->root && g_str_equal(rest, "/") ? "" : rest, NULL);
}

static bool is_excluded(const struct diff_options *options, const char *name)
{
    bool excluded = any_glob_matches(options->excluded, name);
    g_autofree char *path = g_strdup(name);
    for (char *slash; options->excluded_paths && !excluded && (slash = strrchr(path, '/')); *slash = '\0')
        excluded = any_path_equals(options->excluded_paths, path);
    return excluded;
}

/* Takes `name` over. */
static void add_to_pair(struct catalog_match *match, int side, const struct catalog_entry *entry, char *name)
{
    struct entry_pair *pair = g_hash_table_lookup(match->by_name, name);
    if (pair) {
        g_free(name);
    } else {
        pair = g_new0(struct entry_pair, 1);
        g_hash_table_insert(match->by_name, pair->name = name, pair);
        g_ptr_array_add(entry->attribute ? match->attributes : match->arrays, pair);
    }
    pair->entry[side] = entry;
    g_hash_table_insert(match->by_entry, (void *)entry, pair);
}

static void pair_arrays(struct catalog_match *match, int side)
{
    const GPtrArray *entries = match->catalog[side]->entries;
    for (guint i = 0; i < entries->len; i++) {
        const struct catalog_entry *entry = entries->pdata[i];
        g_autofree char *name = entry->attribute ? NULL : shown_name(match, side, entry->name);
        if (name && !is_excluded(match->comparison.options, name))
            add_to_pair(match, side, entry, g_steal_pointer(&name));
    }
}

/* Where a format puts arrays into groups of its own, /PointData/p is the other's /p, if each is the only p
 * that is left. */
static void pair_by_last_names(struct catalog_match *match)
{
    static struct entry_pair several;
    g_autoptr(GHashTable) in_a = g_hash_table_new(g_str_hash, g_str_equal),
                          in_b = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < match->arrays->len; i++) {
        struct entry_pair *pair = match->arrays->pdata[i];
        GHashTable *alone = pair->entry[A] ? in_a : in_b;
        char *last = strrchr(pair->name, '/');
        if (!pair->entry[A] || !pair->entry[B])
            g_hash_table_insert(alone, last, g_hash_table_contains(alone, last) ? &several : pair);
    }
    for (guint i = 0; i < match->arrays->len; i++) {
        struct entry_pair *pair = match->arrays->pdata[i],
                          *other = g_hash_table_lookup(in_b, strrchr(pair->name, '/'));
        if (g_hash_table_lookup(in_a, strrchr(pair->name, '/')) == pair && other && other != &several) {
            pair->entry[B] = g_steal_pointer(&other->entry[B]);
            g_hash_table_insert(match->by_entry, (void *)pair->entry[B], pair);
        }
    }
}

/* An attribute goes by the name that its array has in the result, and only if both sides have that array. */
static void pair_attributes(struct catalog_match *match, int side)
{
    const struct diff_options *options = match->comparison.options;
    const struct catalog *catalog = match->catalog[side];
    for (guint i = 0; !options->no_attributes && i < catalog->entries->len; i++) {
        const struct catalog_entry *entry = catalog->entries->pdata[i];
        if (!entry->attribute)
            continue;
        g_autofree char *own = entry_owner(entry);
        const struct catalog_entry *array = g_hash_table_lookup(catalog->by_name, own);
        const struct entry_pair *pair = g_hash_table_lookup(match->by_entry, array);
        if (array && !(pair && pair->entry[A] && pair->entry[B]))
            continue;
        g_autofree char *owner = pair ? g_strdup(pair->name) : shown_name(match, side, own);
        if (!owner || is_excluded(options, owner) || any_path_equals(options->bare_paths, owner))
            continue;
        g_autofree char *name = g_strconcat(owner, "@", entry->attribute, NULL);
        if (attribute_counts(options, entry->attribute, name, pair && pair->is_unpacked))
            add_to_pair(match, side, entry, g_steal_pointer(&name));
    }
}

/* Returns the side that cannot be opened, or SIDES. */
static int open_pair(const struct entry_pair *pair, struct reader *reader[SIDES], GError **error)
{
    int side = A;
    reader[A] = reader[B] = NULL;
    while (side < SIDES && (!pair->entry[side] || (reader[side] = entry_open(pair->entry[side], error))))
        side++;
    return side;
}

static void compare_pair(struct catalog_match *match, struct entry_pair *pair, const struct row_keys *keys)
{
    struct file_comparison *comparison = &match->comparison;
    const int present = pair->entry[A] ? A : B;
    if (!pair->entry[present])
        return;
    struct array_sides sides = {pair->name, pair->entry[present]->attribute, .has_loose_shape = true,
                                .keys = keys};
    g_autoptr(GError) error = NULL;
    const int failed = open_pair(pair, sides.reader, &error);
    if (!pair->entry[A] || !pair->entry[B]) {
        if (diff_picks(comparison->options, pair->name, error ? NULL : sides.reader[present]->type))
            diff_add_only_in(comparison->result, present, pair->name,
                             sides.attribute ? "an attribute" : "an array");
    } else if (!error) {
        pair->is_unpacked = sides.reader[A]->meaning.is_unpacked || sides.reader[B]->meaning.is_unpacked;
        compare_arrays(comparison, &sides);
    } else if (diff_picks(comparison->options, pair->name, NULL)) {
        comparison_fail(comparison, failed, pair->name, error->message);
    }
    reader_unref(sides.reader[A]);
    reader_unref(sides.reader[B]);
}

/* Between formats, an attribute that one of them has no place for is no difference. */
static void compare_attribute_pairs(struct catalog_match *match)
{
    enum { NAMES_SHOWN = 4 };
    const struct file_format *a = match->catalog[A]->format, *b = match->catalog[B]->format;
    const bool all_count = a == b || (a->has_user_attributes && b->has_user_attributes);
    g_autoptr(GPtrArray) left_out = g_ptr_array_new();
    for (guint i = 0; i < match->attributes->len; i++) {
        struct entry_pair *pair = match->attributes->pdata[i];
        if (all_count || (pair->entry[A] && pair->entry[B]))
            compare_pair(match, pair, NULL);
        else
            g_ptr_array_add(left_out, pair->name);
    }
    if (left_out->len)
        diff_add_note(match->comparison.result,
                      "The formats differ, so attributes on one side only are left out: %s.",
                      text_first_few(left_out, left_out->len, NAMES_SHOWN));
}

/* A key serves even if it is not compared itself. */
static struct row_keys *find_keys(struct catalog_match *match)
{
    const char *key = match->comparison.options->key;
    struct row_keys *keys = key ? keys_new() : NULL;
    const GPtrArray *entries = match->catalog[A]->entries;
    for (guint i = 0; key && i < entries->len; i++) {
        const struct catalog_entry *entry = entries->pdata[i];
        const struct entry_pair *paired = g_hash_table_lookup(match->by_entry, entry);
        struct entry_pair pair = {
            entry->name, {entry, g_hash_table_lookup(match->catalog[B]->by_name, entry->name)}, false};
        pair = paired ? *paired : pair;
        struct reader *reader[SIDES] = {NULL, NULL};
        if (!entry->attribute && pair.entry[B] && key_may_name(key, pair.name) &&
            open_pair(&pair, reader, NULL) == SIDES)
            keys_add(keys, &match->comparison, pair.name, reader);
        reader_unref(reader[A]);
        reader_unref(reader[B]);
    }
    return keys;
}

static bool has_group(const struct catalog *catalog, const char *path)
{
    g_autofree char *prefix = g_strconcat(path, "/", NULL);
    bool has = false;
    for (guint i = 0; !has && i < catalog->entries->len; i++)
        has = g_str_has_prefix(((const struct catalog_entry *)catalog->entries->pdata[i])->name, prefix);
    return has;
}

/* The array that stands against one without a name: the only one, or the only one that --only picks. */
static const struct catalog_entry *only_array(const struct catalog *catalog,
                                              const struct diff_options *options)
{
    const struct catalog_entry *found = NULL;
    for (guint i = 0; i < catalog->entries->len; i++) {
        const struct catalog_entry *entry = catalog->entries->pdata[i];
        if (entry->attribute || !(catalog->is_lone || diff_wants(options, entry->name, entry->name)))
            continue;
        if (found)
            return NULL;
        found = entry;
    }
    return found;
}

/* Returns the path of what is compared on a side, or NULL. */
static char *find_object(const struct catalog_match *match, int side, GError **error)
{
    const struct catalog *catalog = match->catalog[side], *other = match->catalog[!side];
    const char *path = match->comparison.inputs->path[side], *given = match->comparison.inputs->object[side];
    const bool faces_lone = other->is_lone && other->format != catalog->format;
    if ((catalog->is_lone && (given || other->is_lone || other->format != catalog->format)) ||
        (!given && faces_lone)) {
        const struct catalog_entry *entry = only_array(catalog, match->comparison.options);
        if (!entry)
            fail(error, "%s is one array, so name the one of %s to compare it with, after the two files",
                 match->comparison.inputs->path[!side], path);
        return entry ? g_strdup(entry->name) : NULL;
    }
    g_autofree char *object = g_canonicalize_filename(given ? given + strspn(given, "/") : "", "/");
    if (g_str_equal(object, "/"))
        return g_strdup("");
    if (has_group(catalog, object))
        return g_steal_pointer(&object);
    const struct catalog_entry *entry = catalog_find(catalog, object);
    g_autofree char *hint = entry ? NULL : catalog_suggest(catalog, object);
    if (!entry)
        fail(error, "%s has no object %s%s", path, object, hint);
    return entry ? g_strdup(entry->name) : NULL;
}

static void compare_objects(struct catalog_match *match)
{
    struct catalog *const *catalog = match->catalog;
    const char *name = match->comparison.inputs->name;
    match->root =
        name ? g_canonicalize_filename(name, "/") : g_strdup(match->object[catalog[A]->is_lone ? B : A]);
    if (g_str_equal(match->root, "/"))
        *match->root = '\0';
    for (int side = A; side < SIDES; side++) {
        pair_arrays(match, side);
        for (guint i = 0; i < catalog[side]->notes->len; i++)
            diff_add_note(match->comparison.result, "%s", (const char *)catalog[side]->notes->pdata[i]);
    }
    if (catalog[A]->format != catalog[B]->format &&
        (catalog[A]->format->has_own_groups || catalog[B]->format->has_own_groups))
        pair_by_last_names(match);
    g_autoptr(Keys) keys = find_keys(match);
    for (guint i = 0; i < match->arrays->len; i++)
        compare_pair(match, match->arrays->pdata[i], keys);
    for (int side = A; side < SIDES; side++)
        pair_attributes(match, side);
    compare_attribute_pairs(match);
    report_shared_files(&match->comparison);
}

bool diff_catalogs(struct catalog *const catalog[SIDES], const struct diff_inputs *inputs,
                   const struct diff_options *options, struct diff_result *result, GError **error)
{
    g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func(pair_free),
                         attributes = g_ptr_array_new_with_free_func(pair_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal),
                          by_entry = g_hash_table_new(NULL, NULL);
    struct catalog_match match = {{.inputs = inputs, .options = options, .result = result},
                                  catalog,
                                  .arrays = arrays,
                                  .attributes = attributes,
                                  .by_name = by_name,
                                  .by_entry = by_entry};
    const bool found = (match.object[A] = find_object(&match, A, error)) &&
                       (match.object[B] = find_object(&match, B, error));
    if (found)
        compare_objects(&match);
    comparison_clear(&match.comparison);
    g_free(match.object[A]);
    g_free(match.object[B]);
    g_free(match.root);
    return found;
}
