/* A Zarr store is a tree of folders, each a group or an array. In version 2 the files .zgroup, .zarray and
 * .zattrs describe a folder, and in version 3 the one file zarr.json does. */
#include "io/formats/format.h"

#include "base/error.h"
#include "io/conventions.h"
#include "io/flat.h"
#include "io/folder.h"
#include "io/formats/zarr_layout.h"

#include <stdlib.h>
#include <string.h>

struct node {
    const char *folder;
    json_object *metadata, *attributes;
    struct reader *declared_fill; /* what stands for the attribute _FillValue, or NULL */
};

/* Returns NULL, with no error, if there is no such file. */
static json_object *read_json(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (*error || !g_file_test(path, G_FILE_TEST_EXISTS))
        return NULL;
    json_object *value = json_parse_file(path, error);
    if (!value)
        g_prefix_error(error, "is described by %s, which ", path);
    return value;
}

static struct reader *open_attribute(const void *data, const char *name)
{
    const struct node *node = data;
    if (node->declared_fill && g_str_equal(name, "_FillValue"))
        return reader_ref(node->declared_fill);
    json_object *value = json_member(node->attributes, name);
    return value ? json_as_reader(value) : NULL;
}

/* xarray keeps _FillValue as the array's fill value in version 2. In version 3 it is an attribute, which for
 * a float is a double in base64. */
static struct reader *find_declared_fill(const struct node *node, const struct zarr_layout *layout)
{
    const struct box single = {.rank = 1, .count = {1}};
    const json_object *attribute = json_member(node->attributes, "_FillValue");
    if (!attribute && json_member(node->attributes, "_ARRAY_DIMENSIONS") &&
        datatype_is_number(layout->type) && json_member(node->metadata, "fill_value"))
        return reader_of_memory(layout->type, &single, g_bytes_get_data(layout->fill, NULL));
    size_t size;
    g_autofree uint8_t *bytes = g_base64_decode(json_string(attribute), &size);
    g_autoptr(Datatype) type = datatype_named("f64", H5T_ORDER_LE);
    return layout->type->kind == DATATYPE_FLOAT && size == type->size ? reader_of_memory(type, &single, bytes)
                                                                      : NULL;
}

static struct reader *open_array(struct node *node, GError **error)
{
    struct zarr_layout layout;
    g_autoptr(Reader) stored = zarr_layout_read(&layout, node->metadata, error)
                                   ? zarr_array_new(node->folder, &layout, error)
                                   : NULL;
    node->declared_fill = stored ? find_declared_fill(node, &layout) : NULL;
    zarr_layout_clear(&layout);
    if (!stored)
        return NULL;
    const json_object *names = json_member(node->metadata, "dimension_names");
    names = names ? names : json_member(node->attributes, "_ARRAY_DIMENSIONS");
    for (int axis = 0; axis < stored->whole.rank; axis++) {
        const char *name = json_string(json_item(names, (size_t)axis));
        reader_name_axis(stored, axis, *name ? name : NULL);
    }
    return conventions_apply(stored, open_attribute, node);
}

static void list_array(struct catalog *catalog, struct node *node, const char *name)
{
    GError *cause = NULL;
    catalog_add(catalog, name, NULL, open_array(node, &cause), &cause);
    if (node->declared_fill) {
        json_object_object_del(node->attributes, "_FillValue");
        catalog_add(catalog, name, "_FillValue", node->declared_fill, NULL);
    }
    json_add_attributes(catalog, name, node->attributes);
}

/* `visited` holds the real paths of the folders so far, since links can form a loop. */
static bool list_node(struct catalog *catalog, const char *folder, const char *name, GHashTable *visited,
                      GError **error)
{
    char *real = realpath(folder, NULL);
    if (!real || !g_hash_table_add(visited, real))
        return true;
    g_autoptr(json_object) version_3 = read_json(folder, "zarr.json", error);
    g_autoptr(json_object) version_2 = version_3 ? NULL : read_json(folder, ".zarray", error);
    g_autoptr(json_object) attributes = version_3 ? json_object_get(json_member(version_3, "attributes"))
                                                  : read_json(folder, ".zattrs", error);
    if (*error)
        return false;
    if (attributes && !json_object_is_type(attributes, json_type_object))
        return fail(error, "has damaged attributes in %s", folder);
    if (version_2 || g_str_equal(json_string(json_member(version_3, "node_type")), "array")) {
        catalog->is_lone = !*name;
        struct node node = {folder, version_2 ? version_2 : version_3, attributes, NULL};
        list_array(catalog, &node, *name ? name : LONE_ARRAY);
        return true;
    }
    json_add_attributes(catalog, name, attributes);
    g_autoptr(GPtrArray) members = folder_list(folder, error);
    for (guint i = 0; members && i < members->len; i++) {
        const char *member = members->pdata[i];
        g_autofree char *path = g_build_filename(folder, member, NULL),
                        *inner = g_strconcat(name, "/", member, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_DIR) && !list_node(catalog, path, inner, visited, error))
            return false;
        /* Chunks whose description is lost must not pass for an empty group. */
        if (g_ascii_isdigit(*member) && !member[strspn(member, G_CSET_DIGITS ".")] &&
            g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return fail(error, "has chunks in %s, but no .zarray or zarr.json that describes them", folder);
    }
    return members;
}

static bool list_zarr(struct catalog *catalog, const char *path, GError **error)
{
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    return list_node(catalog, path, "", visited, error);
}

const struct file_format zarr_format = {"Zarr", list_zarr, .has_user_attributes = true};
