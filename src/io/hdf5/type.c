#include "io/hdf5/type.h"

#include "base/error.h"

enum { MAX_NUMBER_SIZE = 16, MAX_EXPONENT_BITS = 15 };
/* HDF5's time to read a type doubles with each array or sequence that lies within another. */
enum { MAX_DEPTH = 256, MAX_NESTED_ARRAYS = 16 };

static bool lies_within(struct bit_field field, const struct datatype *type)
{
    return field.width > 0 && (size_t)field.position + field.width <= 8 * type->size;
}

static bool read_integer(struct datatype *type, hid_t id, GError **error)
{
    type->order = H5Tget_order(id);
    type->digits = (struct bit_field){(unsigned)MAX(H5Tget_offset(id), 0), (unsigned)H5Tget_precision(id)};
    type->is_signed =
        type->kind == DATATYPE_TIME || (type->kind != DATATYPE_BITFIELD && H5Tget_sign(id) == H5T_SGN_2);
    return (type->size <= MAX_NUMBER_SIZE && lies_within(type->digits, type)) ||
           fail(error, "has an integer type of %u bits in %zu bytes, which is not supported",
                type->digits.width, type->size);
}

static bool read_float(struct datatype *type, hid_t id, GError **error)
{
    size_t sign = 0, exponent = 0, exponent_bits = 0, mantissa = 0, mantissa_bits = 0;
    H5Tget_fields(id, &sign, &exponent, &exponent_bits, &mantissa, &mantissa_bits);
    size_t bias = H5Tget_ebias(id);
    type->order = H5Tget_order(id);
    type->sign = (struct bit_field){(unsigned)sign, 1};
    type->exponent = (struct bit_field){(unsigned)exponent, (unsigned)exponent_bits};
    type->digits = (struct bit_field){(unsigned)mantissa, (unsigned)mantissa_bits};
    type->implied_bit = H5Tget_norm(id) == H5T_NORM_IMPLIED;
    if (type->size > MAX_NUMBER_SIZE || exponent_bits > MAX_EXPONENT_BITS || bias >> MAX_EXPONENT_BITS ||
        mantissa_bits >= NUMBER_MAX_PRECISION || !lies_within(type->sign, type) ||
        !lies_within(type->exponent, type) || !lies_within(type->digits, type) ||
        (type->order == H5T_ORDER_VAX && type->size % 2))
        return fail(error, "has a floating-point type of %zu bytes that is not supported", type->size);

    type->bias = (int)bias;
    datatype_derive_format(type);
    return true;
}

static bool read_enum(struct datatype *type, hid_t id, GError **error)
{
    g_auto(h5_id) base = H5Tget_super(id);
    if (!read_integer(type, base, error))
        return false;
    if (H5Tget_size(base) != type->size)
        return fail(error, "has a damaged enum type");
    datatype_add_label(type, NULL, NULL);
    for (int i = 0, count = H5Tget_nmembers(id); i < count; i++) {
        char value[MAX_NUMBER_SIZE] = {0}, *label = H5Tget_member_name(id, (unsigned)i);
        H5Tget_member_value(id, (unsigned)i, value);
        datatype_add_label(type, value, label);
        H5free_memory(label);
    }
    return true;
}

static struct datatype *read_type(hid_t id, const struct datatype *owner, GError **error);

/* Takes `id` over. */
static bool add_part(struct datatype *type, hid_t id, const char *name, size_t offset, GError **error)
{
    struct datatype *part = read_type(id, type, error);
    h5_release(id);
    if (!part)
        return false;
    datatype_add_part(type, part, name, offset);
    return type->kind == DATATYPE_SEQUENCE || (offset <= type->size && part->size <= type->size - offset) ||
           fail(error, "has a damaged type, with a part that lies outside it");
}

static bool read_members(struct datatype *type, hid_t id, GError **error)
{
    bool ok = true;
    for (unsigned i = 0, count = (unsigned)MAX(H5Tget_nmembers(id), 0); ok && i < count; i++) {
        char *name = H5Tget_member_name(id, i);
        ok = add_part(type, H5Tget_member_type(id, i), name ? name : "", H5Tget_member_offset(id, i), error);
        H5free_memory(name);
    }
    return ok;
}

static bool read_array(struct datatype *type, hid_t id, GError **error)
{
    hsize_t extent[H5S_MAX_RANK];
    type->rank = H5Tget_array_ndims(id);
    if (type->rank < 1 || type->rank > H5S_MAX_RANK || H5Tget_array_dims2(id, extent) < 0)
        return fail(error, "has a damaged array type");
    if (!add_part(type, H5Tget_super(id), NULL, 0, error))
        return false;
    size_t size = ((struct datatype *)type->parts->pdata[0])->size;
    for (int axis = 0; axis < type->rank; axis++) {
        type->extent[axis] = extent[axis];
        if (!g_size_checked_mul(&size, size, extent[axis]))
            size = 0;
    }
    return size == type->size || fail(error, "has a damaged array type");
}

static bool read_tag(struct datatype *type, hid_t id)
{
    char *tag = H5Tget_tag(id);
    type->tag = tag && *tag ? g_strdup(tag) : NULL;
    H5free_memory(tag);
    return true;
}

static bool read_reference(struct datatype *type, hid_t id, GError **error)
{
    type->indirect = true;
    type->style = H5Tequal(id, H5T_STD_REF_OBJ) > 0       ? REFERENCE_TO_OBJECT
                  : H5Tequal(id, H5T_STD_REF_DSETREG) > 0 ? REFERENCE_TO_REGION
                                                          : REFERENCE_REVISED;
#if H5_VERSION_GE(1, 12, 0)
    if (H5Tequal(id, H5T_STD_REF) > 0)
        return true;
#endif
    return type->style != REFERENCE_REVISED || fail(error, "has references that need a newer HDF5");
}

static bool read_class(struct datatype *type, hid_t id, GError **error)
{
    switch (H5Tget_class(id)) {
    case H5T_INTEGER: type->kind = DATATYPE_INTEGER; return read_integer(type, id, error);
    case H5T_BITFIELD: type->kind = DATATYPE_BITFIELD; return read_integer(type, id, error);
    case H5T_TIME: type->kind = DATATYPE_TIME; return read_integer(type, id, error);
    case H5T_FLOAT: type->kind = DATATYPE_FLOAT; return read_float(type, id, error);
    case H5T_ENUM: type->kind = DATATYPE_ENUM; return read_enum(type, id, error);
    case H5T_OPAQUE: type->kind = DATATYPE_OPAQUE; return read_tag(type, id);
    case H5T_REFERENCE: type->kind = DATATYPE_REFERENCE; return read_reference(type, id, error);
    case H5T_COMPOUND: type->kind = DATATYPE_COMPOUND; return read_members(type, id, error);
    case H5T_ARRAY: type->kind = DATATYPE_ARRAY; return read_array(type, id, error);
    case H5T_STRING:
        type->kind = DATATYPE_STRING;
        type->indirect = H5Tis_variable_str(id) > 0;
        type->padding = H5Tget_strpad(id);
        return true;
    case H5T_VLEN:
        type->kind = DATATYPE_SEQUENCE;
        type->indirect = true;
        return add_part(type, H5Tget_super(id), NULL, 0, error);
#if H5_VERSION_GE(2, 0, 0)
    case H5T_COMPLEX:
        type->kind = DATATYPE_COMPOUND;
        return add_part(type, H5Tget_super(id), "r", 0, error) &&
               add_part(type, H5Tget_super(id), "i", type->size / 2, error);
#endif
    default: return fail(error, "has a type that is damaged or needs a newer HDF5");
    }
}

static bool check_nesting(const struct datatype *type, GError **error)
{
    int depth = 0, arrays = 0;
    for (const struct datatype *owner = type->owner; owner; owner = owner->owner, depth++)
        arrays += owner->kind != DATATYPE_COMPOUND;
    if (arrays > MAX_NESTED_ARRAYS)
        return fail(error, "has a type with more than %d arrays or rows within one another",
                    MAX_NESTED_ARRAYS);
    return depth <= MAX_DEPTH || fail(error, "has a type that is nested more than %d deep", MAX_DEPTH);
}

static struct datatype *read_type(hid_t id, const struct datatype *owner, GError **error)
{
    struct datatype *type = datatype_new(DATATYPE_OPAQUE, H5Tget_size(id));
    type->owner = owner;
    if (check_nesting(type, error) && read_class(type, id, error) &&
        (type->size > 0 || fail(error, "has a type of no size")))
        return type;
    datatype_unref(type);
    return NULL;
}

struct datatype *h5_read_type(hid_t id, GError **error)
{
    return read_type(id, NULL, error);
}
