/* JSON files that only name others: ParaView's file series, and the index of a model in several safetensors
 * files.
 */
#include "io/formats/format.h"

#include "base/error.h"
#include "io/formats/json.h"

static bool list_series(struct catalog *catalog, const char *path, const json_object *files, GError **error)
{
    for (size_t i = 0; i < json_length(files); i++) {
        g_autofree char *group = g_strdup_printf("/%zu", i);
        json_object *time = json_member(json_item(files, i), "time");
        if (time)
            catalog_add(catalog, group, "time", json_as_reader(time), NULL);
        if (!catalog_nest(catalog, group, path, json_string(json_member(json_item(files, i), "name")), error))
            return false;
    }
    return true;
}

static bool list_shards(struct catalog *catalog, const char *path, const json_object *map, GError **error)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    for (struct lh_entry *tensor = json_first_member(map); tensor; tensor = tensor->next) {
        const char *name = json_string(tensor->v);
        if (g_hash_table_add(listed, (char *)name) && !catalog_nest(catalog, "", path, name, error))
            return false;
    }
    return true;
}

static bool list_index(struct catalog *catalog, const char *path, GError **error)
{
    g_autoptr(json_object) index = json_parse_file(path, error);
    if (!index)
        return false;
    if (json_member(index, "weight_map"))
        return list_shards(catalog, path, json_member(index, "weight_map"), error);
    if (json_member(index, "files"))
        return list_series(catalog, path, json_member(index, "files"), error);
    return fail(error, "names no files");
}

const struct file_format json_index_format = {"an index of files", list_index, false, false};
