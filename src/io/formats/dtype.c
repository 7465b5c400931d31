#include "io/formats/dtype.h"

#include "base/error.h"

#include <float.h>
#include <string.h>

enum { MAX_ELEMENT_SIZE = 1 << 30 };

static struct datatype *number_type(char kind, size_t size, H5T_order_t order)
{
    /* A file does not say which long double it holds, so it is taken for this machine's, as in NumPy. */
    if (LDBL_MANT_DIG == 64 && ((kind == 'f' && size == 16) || (kind == 'c' && size == 32)))
        return datatype_named(kind == 'f' ? "f80" : "c160", order);
    g_autofree char *name = g_strdup_printf("%c%zu", kind, 8 * size);
    return datatype_named(name, order);
}

struct datatype *dtype_from_string(const char *text, GError **error)
{
    const char *kind = text + (*text && strchr("<>|=", *text));
    const H5T_order_t order = *text == '>' ? H5T_ORDER_BE : H5T_ORDER_LE;
    if (*kind == 'O') {
        fail(error, "holds pickled Python objects, which are not read");
        return NULL;
    }
    char *unit = NULL;
    guint64 size = *kind ? g_ascii_strtoull(kind + 1, &unit, 10) : 0;
    struct datatype *type = NULL;
    switch (size > 0 && size <= MAX_ELEMENT_SIZE ? *kind : '\0') {
    case 'b': type = size == 1 ? datatype_named("bool", order) : NULL; break;
    case 'S': type = datatype_string(size); break;
    case 'V': type = datatype_new(DATATYPE_OPAQUE, size); break;
    case 'U':
        type = datatype_string(size * sizeof(gunichar));
        type->is_utf32 = true;
        type->order = order;
        break;
    case 'M':
    case 'm':
        /* Dates and durations, as h5py stores them. */
        type = datatype_new(DATATYPE_OPAQUE, size);
        type->tag = g_strconcat("NUMPY:", text, NULL);
        break;
    case '\0': break;
    default: type = *unit ? NULL : number_type(*kind, size, order); break;
    }
    if (!type)
        fail(error, "has the type '%.40s', which is not read", text);
    return type;
}

/* Takes `element` over. */
static struct datatype *array_type(struct datatype *element, const json_object *extents, GError **error)
{
    struct box shape;
    uint64_t size = 0;
    if (!json_shape(extents, &shape) || !array_size(element, &shape, &size, NULL) || size == 0 ||
        size > MAX_ELEMENT_SIZE) {
        datatype_unref(element);
        fail(error, "has a member with a shape that is empty, damaged or too large");
        return NULL;
    }
    if (shape.rank == 0)
        return element;
    struct datatype *type = datatype_new(DATATYPE_ARRAY, size);
    type->rank = shape.rank;
    for (int axis = 0; axis < shape.rank; axis++)
        type->extent[axis] = shape.count[axis];
    datatype_add_part(type, element, NULL, 0);
    return type;
}

static bool add_member(struct datatype *compound, const json_object *member, GError **error)
{
    /* A name may come with a title before it. */
    const json_object *label = json_item(member, 0);
    const char *name = json_string(json_length(label) ? json_item(label, 1) : label);
    struct datatype *type = dtype_read(json_item(member, 1), error);
    if (type && json_item(member, 2))
        type = array_type(type, json_item(member, 2), error);
    if (!type)
        return false;
    size_t offset = compound->size;
    compound->size += type->size;
    bool is_padding = !*name && type->kind == DATATYPE_OPAQUE, is_repeated = datatype_member(compound, name);
    if (is_padding)
        datatype_unref(type);
    else
        datatype_add_part(compound, type, name, offset);
    return (!is_repeated && compound->size <= MAX_ELEMENT_SIZE) || fail(error, "has a damaged type");
}

struct datatype *dtype_read(const json_object *description, GError **error)
{
    if (json_length(description) == 0)
        return dtype_from_string(json_string(description), error);
    g_autoptr(Datatype) compound = datatype_new(DATATYPE_COMPOUND, 0);
    for (size_t i = 0; i < json_length(description); i++)
        if (!add_member(compound, json_item(description, i), error))
            return NULL;
    return g_steal_pointer(&compound);
}
