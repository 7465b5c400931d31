/* A safetensors file is the length of a header, the header, and the data. The header is JSON that gives each
 * tensor's type, shape, and the range of its bytes within the data. */
#include "io/formats/format.h"

#include "base/error.h"
#include "io/flat.h"
#include "io/formats/json.h"

#include <string.h>

static struct reader *open_tensor(struct source *file, uint64_t data_start, const json_object *tensor,
                                  GError **error)
{
    const char *dtype = json_string(json_member(tensor, "dtype"));
    g_autofree char *name = g_ascii_strdown(dtype + (g_str_has_prefix(dtype, "F8_") ? strlen("F8_") : 0), -1);
    g_autoptr(Datatype) type = datatype_named(name, H5T_ORDER_LE);
    if (!type) {
        fail(error, "has the type '%.40s', which is not read", dtype);
        return NULL;
    }
    struct box shape, range;
    uint64_t size;
    bool is_sound = json_shape(json_member(tensor, "shape"), &shape) &&
                    array_size(type, &shape, &size, NULL) &&
                    json_shape(json_member(tensor, "data_offsets"), &range) && range.rank == 2 &&
                    range.count[0] + size == range.count[1];
    if (!is_sound) {
        fail(error, "is damaged: its shape does not fit the range of its bytes");
        return NULL;
    }
    return reader_of_flat(type, &shape, file, data_start + range.count[0], error);
}

static bool list_safetensors(struct catalog *catalog, const char *path, GError **error)
{
    uint8_t length[8];
    g_autoptr(Source) file = source_of_file(path, error);
    if (!file || !source_read_once(file, 0, sizeof length, length, error))
        return false;
    struct byte_range range = {file, sizeof length, load_unsigned(length, sizeof length, false)};
    g_autoptr(json_object) header = json_parse_range(range, error);
    for (struct lh_entry *member = json_first_member(header); member; member = member->next) {
        GError *cause = NULL;
        if (g_str_equal(member->k, "__metadata__"))
            json_add_attributes(catalog, "/", (json_object *)member->v);
        else
            catalog_add(catalog, member->k, NULL,
                        open_tensor(file, range.offset + range.size, member->v, &cause), &cause);
    }
    return header;
}

const struct file_format safetensors_format = {"safetensors", list_safetensors, false, false};
