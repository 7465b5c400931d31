#include "io/formats/json.h"

#include "base/error.h"
#include "io/conventions.h"
#include "io/flat.h"

#include <string.h>

/* The limit that safetensors sets. */
enum { MAX_JSON_SIZE = 100000000 };

json_object *json_parse(const char *text, size_t size, GError **error)
{
    json_tokener *tokener = json_tokener_new();
    g_autoptr(json_object) value = json_tokener_parse_ex(tokener, text, (int)MIN(size, MAX_JSON_SIZE));
    json_tokener_free(tokener);
    if (json_object_is_type(value, json_type_object))
        return g_steal_pointer(&value);
    fail(error, "has a header that is damaged or cut short");
    return NULL;
}

json_object *json_parse_range(struct byte_range range, GError **error)
{
    if (range.size > MAX_JSON_SIZE || range.size > range.source->size) {
        fail(error, "is damaged or cut short: it claims a header of %" G_GUINT64_FORMAT " bytes", range.size);
        return NULL;
    }
    g_autofree char *text = g_malloc(range.size + 1);
    if (!source_read_once(range.source, range.offset, range.size, text, error))
        return NULL;
    return json_parse(text, range.size, error);
}

json_object *json_parse_file(const char *path, GError **error)
{
    g_autoptr(Source) file = source_of_file(path, error);
    return file ? json_parse_range((struct byte_range){file, 0, file->size}, error) : NULL;
}

json_object *json_member(const json_object *object, const char *name)
{
    return json_object_object_get(object, name);
}

const char *json_string(const json_object *value)
{
    return json_object_is_type(value, json_type_string) ? json_object_get_string((json_object *)value) : "";
}

size_t json_length(const json_object *list)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

json_object *json_item(const json_object *list, size_t index)
{
    return index < json_length(list) ? json_object_array_get_idx(list, index) : NULL;
}

struct lh_entry *json_first_member(const json_object *object)
{
    return json_object_is_type(object, json_type_object) ? json_object_get_object(object)->head : NULL;
}

static bool all_are(const json_object *list, json_type type, json_type other_type)
{
    bool all = json_object_is_type(list, json_type_array);
    for (size_t i = 0; all && i < json_length(list); i++)
        all = json_object_is_type(json_item(list, i), type) ||
              json_object_is_type(json_item(list, i), other_type);
    return all;
}

bool json_shape(const json_object *list, struct box *shape)
{
    if (!all_are(list, json_type_int, json_type_int) || json_length(list) > H5S_MAX_RANK)
        return false;
    *shape = (struct box){.rank = (int)json_length(list)};
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t extent = json_object_get_int64(json_item(list, (size_t)axis));
        if (extent < 0)
            return false;
        shape->count[axis] = (hsize_t)extent;
    }
    return true;
}

static struct reader *numbers_as_reader(const json_object *list)
{
    const size_t count = json_length(list);
    bool are_integers = all_are(list, json_type_int, json_type_int), are_large = false;
    g_autofree union {
        double real;
        uint64_t integer;
    } *values = g_malloc_n(count + 1, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        const json_object *item = json_item(list, i);
        int64_t integer = json_object_get_int64(item);
        are_large |= integer == INT64_MAX;
        if (are_integers)
            values[i].integer = integer < 0 ? (uint64_t)integer : json_object_get_uint64(item);
        else
            values[i].real = json_object_get_double(item);
    }
    g_autoptr(Datatype) type = are_integers ? datatype_integer(sizeof(uint64_t), !are_large, NATIVE_ORDER)
                                            : datatype_named("f64", NATIVE_ORDER);
    struct reader *reader = reader_of_memory(type, &(struct box){.rank = 1, .count = {count}}, values);
    reader->meaning.is_untyped = true;
    return reader;
}

struct reader *json_as_reader(json_object *value)
{
    g_autoptr(json_object) list = json_object_is_type(value, json_type_array) ? json_object_get(value) : NULL;
    if (!list) {
        list = json_object_new_array();
        json_object_array_add(list, json_object_get(value));
    }
    if (all_are(list, json_type_int, json_type_double))
        return numbers_as_reader(list);
    if (all_are(list, json_type_string, json_type_string)) {
        g_autoptr(GPtrArray) strings = g_ptr_array_new();
        for (size_t i = 0; i < json_length(list); i++)
            g_ptr_array_add(strings, (char *)json_string(json_item(list, i)));
        return reader_of_strings(strings);
    }
    const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN);
    return reader_of_string(text, strlen(text));
}

void json_add_attributes(struct catalog *catalog, const char *owner, json_object *attributes)
{
    for (struct lh_entry *member = json_first_member(attributes); member; member = member->next)
        if (!attribute_is_bookkeeping(member->k))
            catalog_add(catalog, owner, member->k, json_as_reader((json_object *)member->v), NULL);
}
