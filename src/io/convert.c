#include "io/convert.h"

#include "io/decode.h"
#include "io/missing.h"

#include <math.h>
#include <string.h>

struct converter {
    struct reader base;
    struct reader *below;
    void (*convert)(const struct converter *converter, struct strided elements, size_t count, uint8_t *out);
    double scale, offset;
    uint64_t shift; /* of an integer's value, or of a member within its element */
};

static const uint8_t *fetch_converted(const struct reader *base, struct cursor *cursor, const struct box *box,
                                      uint8_t *out, GError **error)
{
    const struct converter *converter = (const void *)base;
    const uint8_t *elements =
        reader_read(converter->below, cursor_inner(cursor), box, &cursor->scratch, error);
    if (!elements)
        return NULL;
    converter->convert(converter, (struct strided){elements, converter->below->type->size}, box_volume(box),
                       out);
    return out;
}

static GArray *written_parts_below(const struct reader *base)
{
    return reader_written_parts(((const struct converter *)base)->below);
}

static void clear_converter(struct reader *base)
{
    reader_unref(((struct converter *)base)->below);
}

static struct converter *new_converter(struct reader *below, struct datatype *type)
{
    static const struct reader_methods methods = {fetch_converted, written_parts_below, clear_converter};
    struct converter *converter = reader_new(sizeof *converter, &methods, type, &below->whole);
    converter->below = reader_ref(below);
    converter->base.null = below->null;
    converter->base.storage = below->storage;
    reader_inherit(&converter->base, below, true);
    return converter;
}

static void scale_elements(const struct converter *converter, struct strided elements, size_t count,
                           uint8_t *out)
{
    const struct reader *below = converter->below;
    struct markers markers = markers_for_type(&below->meaning.missing, below->type);
    const double scale = converter->scale, offset = converter->offset;
    double *values = (double *)out;
    decode_doubles(below->type, elements, count, values);
    for (int marker = 0; marker < markers.count; marker++) {
        const double missing = (double)number_value(markers.value[marker]);
        for (size_t i = 0; i < count; i++)
            values[i] = values[i] == missing ? NAN : values[i];
    }
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] * scale + offset;
}

struct reader *convert_scaled(struct reader *below, double scale, double offset)
{
    g_autoptr(Datatype) type = datatype_named("f64", NATIVE_ORDER);
    struct converter *converter = new_converter(below, type);
    converter->convert = scale_elements;
    converter->scale = scale;
    converter->offset = offset;
    converter->base.meaning.missing =
        (struct markers){below->meaning.missing.count > 0, {{.kind = NUMBER_NAN}}};
    return &converter->base;
}

static void shift_elements(const struct converter *converter, struct strided elements, size_t count,
                           uint8_t *out)
{
    const uint64_t *lanes = decode_lanes(converter->below->type, elements, count, out);
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)out)[i] = lanes[i] + converter->shift;
}

struct reader *convert_shifted(struct reader *below, uint64_t offset)
{
    g_assert(below->type->kind == DATATYPE_INTEGER && decode_has_lanes(below->type));
    g_autoptr(Datatype) type = datatype_named("i64", NATIVE_ORDER);
    struct converter *converter = new_converter(below, type);
    converter->convert = shift_elements;
    converter->shift = offset;
    return &converter->base;
}

static void copy_parts(const struct converter *converter, struct strided elements, size_t count, uint8_t *out)
{
    box_gather(out, &(struct box){.rank = 1, .count = {count}}, elements.bytes + converter->shift,
               &(uint64_t){elements.stride}, converter->base.type->size);
}

struct reader *convert_reinterpreted(struct reader *below, struct datatype *type, size_t offset)
{
    g_assert(offset + type->size <= below->type->size);
    struct converter *converter = new_converter(below, type);
    converter->convert = copy_parts;
    converter->shift = offset;
    return &converter->base;
}

static void copy_members(const struct converter *converter, struct strided elements, size_t count,
                         uint8_t *out)
{
    const struct datatype *array = converter->below->type, *compound = array->parts->pdata[0];
    const size_t size = converter->base.type->size, compounds = array->size / compound->size;
    box_gather(out, &(struct box){.rank = 2, .count = {count, compounds}}, elements.bytes + converter->shift,
               (const uint64_t[]){elements.stride, compound->size}, size / compounds);
}

struct reader *convert_member_of_each(struct reader *below, const char *name)
{
    const struct datatype *outer = below->type, *compound = outer->parts->pdata[0];
    const struct datatype *member =
        compound->kind == DATATYPE_COMPOUND ? datatype_member(compound, name) : NULL;
    const int inner_rank = member && member->kind == DATATYPE_ARRAY ? member->rank : 0;
    if (!member || member->indirect || outer->rank + inner_rank > H5S_MAX_RANK)
        return NULL;
    g_autoptr(Datatype) type = datatype_new(DATATYPE_ARRAY, outer->size / compound->size * member->size);
    type->rank = outer->rank + inner_rank;
    for (int axis = 0; axis < type->rank; axis++)
        type->extent[axis] = axis < outer->rank ? outer->extent[axis] : member->extent[axis - outer->rank];
    g_ptr_array_add(type->parts,
                    datatype_ref(inner_rank ? member->parts->pdata[0] : (struct datatype *)member));
    struct converter *converter = new_converter(below, type);
    converter->convert = copy_members;
    converter->shift = member->offset;
    return &converter->base;
}
