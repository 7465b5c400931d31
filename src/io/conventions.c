#include "io/conventions.h"

#include "io/convert.h"
#include "io/decode.h"
#include "io/missing.h"

struct attributes {
    attribute_opener *open;
    const void *array;
};

/* Returns the attribute, with its elements in `values`, if it has a few; or else NULL. */
static struct reader *read_small(const struct attributes *attributes, const char *name, struct buffer *values)
{
    g_autoptr(Reader) attribute = attributes->open(attributes->array, name);
    uint64_t count = attribute && !attribute->null ? box_volume(&attribute->whole) : 0;
    bool is_read = count > 0 && count <= MAX_MARKERS && reader_read_all(attribute, values, NULL);
    return is_read ? g_steal_pointer(&attribute) : NULL;
}

/* Returns how many numbers the attribute holds. */
static int read_numbers(const struct attributes *attributes, const char *name, struct number *numbers)
{
    struct buffer values = {0};
    g_autoptr(Reader) attribute = read_small(attributes, name, &values);
    size_t count = attribute && datatype_is_number(attribute->type) ? box_volume(&attribute->whole) : 0;
    if (count)
        decode_numbers(attribute->type, (struct strided){values.bytes, attribute->type->size}, count,
                       numbers);
    buffer_clear(&values);
    return (int)count;
}

static bool says_true(const struct attributes *attributes, const char *name)
{
    struct buffer values = {0};
    g_autoptr(Reader) attribute = read_small(attributes, name, &values);
    bool is_true = false;
    if (attribute && attribute->type->kind == DATATYPE_STRING) {
        size_t length;
        g_autofree char *spare = NULL;
        const char *text = decode_string(attribute->type, values.bytes, &length, &spare);
        is_true = length == 4 && g_ascii_strncasecmp(text, "true", length) == 0;
    }
    buffer_clear(&values);
    return is_true;
}

static void add_markers(struct reader *reader, const struct attributes *attributes, const char *name)
{
    struct number numbers[MAX_MARKERS];
    for (int i = 0, count = read_numbers(attributes, name, numbers); i < count; i++)
        markers_add(&reader->meaning.missing, numbers[i]);
}

/* Classic NetCDF has no unsigned types, so `_Unsigned` marks them. The markers are stored signed as well. */
static struct reader *as_unsigned(struct reader *stored)
{
    g_autoptr(Datatype) type = datatype_integer(stored->type->size, false, stored->type->order);
    struct reader *reader = convert_reinterpreted(stored, type, 0);
    struct markers *markers = &reader->meaning.missing;
    *markers = markers_for_type(markers, stored->type);
    for (struct number *marker = markers->value; marker < markers->value + markers->count; marker++)
        if (marker->negative)
            *marker =
                (struct number){.significand = ((uint128)1 << type->digits.width) - marker->significand};
    return reader;
}

struct reader *conventions_apply(struct reader *stored, attribute_opener *open, const void *array)
{
    const struct attributes attributes = {open, array};
    const struct datatype *type = stored->type;
    if (!datatype_is_number(type))
        return reader_ref(stored);
    add_markers(stored, &attributes, "_FillValue");
    add_markers(stored, &attributes, "missing_value");
    bool is_integer = type->kind == DATATYPE_INTEGER;
    bool is_unsigned =
        is_integer && type->is_signed && type->size <= 8 && says_true(&attributes, "_Unsigned");
    g_autoptr(Reader) counts = is_unsigned ? as_unsigned(stored) : reader_ref(stored);

    struct number scale[MAX_MARKERS], offset[MAX_MARKERS];
    bool has_scale = read_numbers(&attributes, "scale_factor", scale) == 1;
    bool has_offset = read_numbers(&attributes, "add_offset", offset) == 1;
    double factor = has_scale ? (double)number_value(scale[0]) : 1;
    double term = has_offset ? (double)number_value(offset[0]) : 0;
    /* Floats outside NetCDF may have a `scale_factor` of another meaning, such as that of the universe. And
     * where packing changes nothing, a double would only hide an f32's spacing or an i64's last digits. */
    bool may_be_packed = is_integer || stored->meaning.axes;
    bool is_best_as_stored = factor == 1 && term == 0 && (!is_integer || type->size >= 8);
    if (!(has_scale || has_offset) || !may_be_packed || is_best_as_stored)
        return g_steal_pointer(&counts);
    if (!is_integer && counts->meaning.is_netcdf)
        markers_add(&counts->meaning.missing, number_from_double(NETCDF_DEFAULT_FILL));
    struct reader *values = convert_scaled(counts, factor, term);
    values->meaning.is_unpacked = true;
    return values;
}

bool attribute_defines_values(const char *name)
{
    static const char *const names[] = {"scale_factor", "add_offset", "_FillValue", "missing_value", NULL};
    return g_strv_contains(names, name);
}

bool attribute_describes_packing(const char *name)
{
    static const char *const names[] = {"_Unsigned", "valid_min", "valid_max", "valid_range", NULL};
    return attribute_defines_values(name) || g_strv_contains(names, name);
}

bool attribute_is_bookkeeping(const char *name)
{
    static const char *const names[] = {
        "_NCProperties",  "_Netcdf4Dimid",  "_Netcdf4Coordinates", "_nc3_strict",
        "DIMENSION_LIST", "REFERENCE_LIST", "_ARRAY_DIMENSIONS",   NULL};
    return g_strv_contains(names, name);
}
