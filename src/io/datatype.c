#include "io/datatype.h"

#include <string.h>

struct datatype *datatype_new(enum datatype_kind kind, size_t size)
{
    struct datatype *type = g_atomic_rc_box_new0(struct datatype);
    type->kind = kind;
    type->size = size;
    type->parts = g_ptr_array_new_with_free_func((GDestroyNotify)datatype_unref);
    return type;
}

struct datatype *datatype_ref(struct datatype *type)
{
    return g_atomic_rc_box_acquire(type);
}

static void clear_datatype(void *data)
{
    struct datatype *type = data;
    g_free(type->name);
    g_free(type->tag);
    g_ptr_array_unref(type->parts);
    g_clear_pointer(&type->labels, g_hash_table_unref);
}

void datatype_unref(struct datatype *type)
{
    if (type)
        g_atomic_rc_box_release_full(type, clear_datatype);
}

struct datatype *datatype_integer(size_t size, bool is_signed, H5T_order_t order)
{
    struct datatype *type = datatype_new(DATATYPE_INTEGER, size);
    type->order = order;
    type->digits.width = 8 * (unsigned)size;
    type->is_signed = is_signed;
    return type;
}

void datatype_derive_format(struct datatype *type)
{
    /* Of the OCP formats, E4M3 has one NaN and no infinity, and those under 8 bits have neither. */
    unsigned bits = 1 + type->exponent.width + type->digits.width;
    if (bits < 8 || type->order == H5T_ORDER_VAX)
        type->specials = SPECIALS_NONE;
    else
        type->specials = bits == 8 && type->exponent.width == 4 ? SPECIALS_ONE_NAN : SPECIALS_IEEE;
    int top_field = (1 << type->exponent.width) - 1 - (type->specials == SPECIALS_IEEE);
    type->format = (struct number_format){(int)type->digits.width + type->implied_bit, 1 - type->bias,
                                          top_field - type->bias};
}

struct datatype *datatype_float(size_t size, unsigned exponent_bits, unsigned mantissa_bits,
                                H5T_order_t order)
{
    enum { X87_MANTISSA = 64 };
    struct datatype *type = datatype_new(DATATYPE_FLOAT, size);
    type->order = order;
    type->digits = (struct bit_field){0, mantissa_bits};
    type->exponent = (struct bit_field){mantissa_bits, exponent_bits};
    type->sign = (struct bit_field){mantissa_bits + exponent_bits, 1};
    type->implied_bit = mantissa_bits != X87_MANTISSA;
    type->bias = (1 << (exponent_bits - 1)) - 1;
    datatype_derive_format(type);
    return type;
}

void datatype_add_label(struct datatype *type, const void *value, const char *label)
{
    if (!type->labels)
        type->labels =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    if (value)
        g_hash_table_insert(type->labels, g_bytes_new(value, type->size), g_strdup(label));
}

void datatype_add_part(struct datatype *type, struct datatype *part, const char *name, size_t offset)
{
    part->name = g_strdup(name);
    part->offset = offset;
    type->indirect |= part->indirect;
    g_ptr_array_add(type->parts, part);
}

/* As h5py stores it, so that the two compare. */
static struct datatype *boolean_type(void)
{
    struct datatype *type = datatype_integer(1, true, H5T_ORDER_LE);
    type->kind = DATATYPE_ENUM;
    datatype_add_label(type, "\0", "FALSE");
    datatype_add_label(type, "\1", "TRUE");
    return type;
}

struct datatype *datatype_named(const char *name, H5T_order_t order)
{
    static const struct {
        const char *name, *complex_name;
        unsigned size, exponent_bits, mantissa_bits;
    } floats[] = {{"f64", "c128", 8, 11, 52},  {"f32", "c64", 4, 8, 23},     {"f16", "c32", 2, 5, 10},
                  {"bf16", NULL, 2, 8, 7},     {"e4m3", NULL, 1, 4, 3},      {"e5m2", NULL, 1, 5, 2},
                  {"f80", "c160", 16, 15, 64}, {"f128", "c256", 16, 15, 112}};
    for (size_t i = 0; i < G_N_ELEMENTS(floats); i++) {
        size_t size = floats[i].size;
        if (g_str_equal(name, floats[i].name))
            return datatype_float(size, floats[i].exponent_bits, floats[i].mantissa_bits, order);
        if (g_strcmp0(name, floats[i].complex_name) == 0) {
            struct datatype *pair = datatype_new(DATATYPE_COMPOUND, 2 * size);
            datatype_add_part(pair, datatype_named(floats[i].name, order), "r", 0);
            datatype_add_part(pair, datatype_named(floats[i].name, order), "i", size);
            return pair;
        }
    }
    static const char *const widths[] = {"8", "16", "32", "64"};
    for (size_t i = 0; (*name == 'i' || *name == 'u') && i < G_N_ELEMENTS(widths); i++)
        if (g_str_equal(name + 1, widths[i]))
            return datatype_integer((size_t)1 << i, *name == 'i', order);
    return g_str_equal(name, "bool") ? boolean_type() : NULL;
}

struct datatype *datatype_string(size_t size)
{
    struct datatype *type = datatype_new(DATATYPE_STRING, size);
    type->padding = H5T_STR_NULLPAD;
    return type;
}

struct datatype *datatype_string_pointer(void)
{
    struct datatype *type = datatype_string(sizeof(char *));
    type->indirect = true;
    return type;
}

bool datatype_is_number(const struct datatype *type)
{
    return type->kind == DATATYPE_INTEGER || type->kind == DATATYPE_FLOAT;
}

bool datatype_same_kind(const struct datatype *a, const struct datatype *b)
{
    /* h5py keeps the unit of NumPy's dates in the tag. */
    return a->kind == b->kind &&
           (a->kind != DATATYPE_OPAQUE ||
            (a->size == b->size && (!a->tag || !b->tag || g_str_equal(a->tag, b->tag))));
}

const struct datatype *datatype_member(const struct datatype *compound, const char *name)
{
    for (guint i = 0; i < compound->parts->len; i++) {
        const struct datatype *part = compound->parts->pdata[i];
        if (g_strcmp0(part->name, name) == 0)
            return part;
    }
    return NULL;
}

static gboolean has_label(void *value G_GNUC_UNUSED, void *label, void *wanted)
{
    return g_strcmp0(label, wanted) == 0;
}

static gboolean label_is_missing(void *value G_GNUC_UNUSED, void *label, void *labels)
{
    return !g_hash_table_find(labels, has_label, label);
}

bool datatype_equivalent(const struct datatype *a, const struct datatype *b)
{
    if (!datatype_same_kind(a, b) || a->digits.width != b->digits.width || a->is_signed != b->is_signed ||
        !format_equal(a->format, b->format) || a->parts->len != b->parts->len || a->style != b->style ||
        a->rank != b->rank || memcmp(a->extent, b->extent, sizeof a->extent) != 0)
        return false;
    if (a->kind == DATATYPE_ENUM)
        return g_hash_table_size(a->labels) == g_hash_table_size(b->labels) &&
               !g_hash_table_find(a->labels, label_is_missing, b->labels);
    if (a->kind == DATATYPE_STRING)
        return a->size == b->size && a->indirect == b->indirect && a->is_utf32 == b->is_utf32;
    for (guint i = 0; i < a->parts->len; i++) {
        const struct datatype *part = a->parts->pdata[i], *other = datatype_member(b, part->name);
        if (!other || !datatype_equivalent(part, other))
            return false;
    }
    return true;
}

static gboolean is_labelled_otherwise(void *value, void *label, void *labels)
{
    return g_strcmp0(g_hash_table_lookup(labels, value), label) != 0;
}

bool datatype_stored_alike(const struct datatype *a, const struct datatype *b)
{
    bool same_order = a->order == b->order || a->size == 1;
    if (a->size != b->size || !same_order || a->padding != b->padding || !datatype_equivalent(a, b) ||
        (a->labels && g_hash_table_find(a->labels, is_labelled_otherwise, b->labels)))
        return false;
    for (guint i = 0; i < a->parts->len; i++) {
        const struct datatype *part = a->parts->pdata[i], *other = datatype_member(b, part->name);
        if (part->offset != other->offset || !datatype_stored_alike(part, other))
            return false;
    }
    return true;
}

char *datatype_describe(const struct datatype *type)
{
    switch (type->kind) {
    case DATATYPE_INTEGER:
        return g_strdup_printf("integer (%c%u)", "ui"[type->is_signed], type -> digits.width);
    case DATATYPE_FLOAT: return g_strdup_printf("float (%s)", format_name(type->format));
    case DATATYPE_BITFIELD: return g_strdup("bit field");
    case DATATYPE_TIME: return g_strdup("time");
    case DATATYPE_ENUM: return g_strdup("enum");
    case DATATYPE_STRING: return g_strdup("string");
    case DATATYPE_OPAQUE:
        return g_strdup_printf("opaque (%zu bytes%s%s)", type->size, type->tag ? ", " : "",
                               type->tag ? type->tag : "");
    case DATATYPE_REFERENCE: return g_strdup("reference");
    case DATATYPE_COMPOUND: return g_strdup("compound");
    case DATATYPE_ARRAY: return g_strdup("array");
    default: return g_strdup("variable-length sequence");
    }
}
