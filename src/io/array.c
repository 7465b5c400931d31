#include "io/array.h"

#include "base/error.h"
#include "io/convert.h"
#include "io/decode.h"
#include "io/encode.h"
#include "io/formats/format.h"
#include "io/formats/hdf5.h"
#include "io/formats/raw.h"
#include "io/h5.h"

#include <math.h>
#include <string.h>

static struct reader *open_listed(const struct catalog *catalog, const char *path, const char *name,
                                  GError **error)
{
    const struct catalog_entry *entry =
        catalog->is_lone ? catalog->entries->pdata[0] : catalog_find(catalog, name);
    if (!entry) {
        g_autofree char *hint = catalog_suggest(catalog, name);
        fail(error, "%s has no dataset %s%s", path, name, hint);
        return NULL;
    }
    struct reader *reader = entry_open(entry, error);
    if (!reader)
        g_prefix_error(error, "%s: %s ", path, name);
    return reader;
}

static struct reader *open_whole(const char *path, const char *name, GError **error)
{
    const struct file_format *format = format_of(path);
    if (format == &hdf5_format)
        return hdf5_open_array(path, name, error);
    struct raw_layout layout;
    g_autofree char *type = g_strndup(name, strcspn(name, "/"));
    const bool is_raw = !format && raw_layout_parse(&layout, type);
    if (!is_raw && is_unknown_binary(path)) {
        fail(error,
             "%s is binary of no known format; give its type in place of a name, as in \"f32\" or "
             "\"fortran:f64\"",
             path);
        return NULL;
    }
    g_autoptr(Catalog) catalog = is_raw ? raw_open(path, &layout, error) : catalog_open(path, error);
    return catalog ? open_listed(catalog, path, is_raw ? name + strlen(type) : name, error) : NULL;
}

/* A name that is not there may be that of a member. */
static struct reader *open_array(const char *path, const char *name, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Reader) whole = open_whole(path, name, &cause);
    const char *dot = strrchr(name, '.');
    if (dot && (!whole || whole->type->kind == DATATYPE_COMPOUND)) {
        g_autofree char *owner_name = g_strndup(name, (size_t)(dot - name));
        g_autoptr(Reader) owner = open_array(path, owner_name, NULL);
        const struct datatype *member = owner ? datatype_member(owner->type, dot + 1) : NULL;
        if (member)
            return convert_reinterpreted(owner, (struct datatype *)member, member->offset);
        struct reader *members =
            owner && owner->type->kind == DATATYPE_ARRAY ? convert_member_of_each(owner, dot + 1) : NULL;
        if (members)
            return members;
    }
    if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    return g_steal_pointer(&whole);
}

/* The axes of an array type follow those of the array. Returns the type of the numbers, or NULL. */
static const struct datatype *find_shape(const struct reader *reader, struct shape *shape, GError **error)
{
    const struct datatype *type = reader->type;
    const int inner_rank = type->kind == DATATYPE_ARRAY ? type->rank : 0,
              rank = reader->whole.rank + inner_rank;
    const struct datatype *number = inner_rank ? type->parts->pdata[0] : type;
    if (reader->null || !(datatype_is_number(number) || number->kind == DATATYPE_ENUM)) {
        fail(error, "is not an array of plain numbers");
        return NULL;
    }
    if (rank > SHAPE_MAX_RANK) {
        fail(error, "has more than %d dimensions", SHAPE_MAX_RANK);
        return NULL;
    }
    *shape = (struct shape){.rank = MAX(rank, 1), .extent = {1}};
    for (int axis = 0; axis < rank; axis++)
        shape->extent[axis] =
            axis < reader->whole.rank ? reader->whole.count[axis] : type->extent[axis - reader->whole.rank];
    return number;
}

/* Returns false if an integer type cannot hold the value. */
static bool store(const struct datatype *type, struct number value, uint8_t *out)
{
    if (type->kind == DATATYPE_FLOAT) {
        encode_float(type, value, out);
        return true;
    }
    const long double exact = number_value(value),
                      limit = ldexpl(1, (int)type->digits.width - type->is_signed);
    if (exact != truncl(exact) || exact >= limit || exact < (type->is_signed ? -limit : 0))
        return false;
    const uint64_t magnitude = (uint64_t)fabsl(exact);
    encode_bits(type, value.negative ? -(uint128)magnitude : magnitude, out);
    return true;
}

static bool convert_all(const struct datatype *from, const uint8_t *stored, size_t count,
                        const struct datatype *to, uint8_t *out)
{
    if (datatype_stored_alike(from, to)) {
        memcpy(out, stored, count * to->size);
        return true;
    }
    for (size_t i = 0; i < count; i++)
        if (!store(to, decode_number(from, stored + i * from->size), out + i * to->size))
            return false;
    return true;
}

/* Reads slabs of the first axis, so that little memory is needed beside the result. */
static bool read_slabs(const struct reader *reader, const struct datatype *from, const struct datatype *to,
                       uint8_t *out, bool *lost, GError **error)
{
    enum { SLAB_BYTES = 16 << 20 };
    const uint64_t rows = reader->whole.rank ? reader->whole.count[0] : 1;
    const uint64_t row_size = box_volume(&reader->whole) / rows * reader->type->size;
    const uint64_t grain = reader->storage.chunked ? reader->storage.chunk[0] : 1;
    const uint64_t step = MAX(SLAB_BYTES / row_size / grain, 1) * grain;
    g_auto(Cursor) cursor = {0};
    struct buffer buffer = {0};
    bool ok = true;
    for (struct box slab = reader->whole; ok && !*lost && slab.start[0] < rows;
         slab.start[0] += slab.count[0]) {
        slab.count[0] = MIN(step, rows - slab.start[0]);
        const uint8_t *stored = reader_read(reader, &cursor, &slab, &buffer, error);
        const size_t count = slab.count[0] * row_size / from->size;
        ok = stored;
        *lost = ok && !convert_all(from, stored, count, to, out);
        out += count * to->size;
    }
    buffer_clear(&buffer);
    return ok;
}

static void *read_values(const struct reader *reader, enum element_type type, struct shape *shape,
                         GError **error)
{
    const struct datatype *from = find_shape(reader, shape, error);
    if (!from)
        return NULL;
    g_autofree uint8_t *values = g_try_malloc_n(MAX(shape_count(shape), 1), element_size(type));
    if (!values) {
        fail(error, "does not fit in memory");
        return NULL;
    }
    g_autoptr(Datatype) to = datatype_named(element_name(type), NATIVE_ORDER);
    bool lost = false;
    if (shape_count(shape) > 0 && !read_slabs(reader, from, to, values, &lost, error))
        return NULL;
    return !lost || fail(error, "has values that %s cannot hold", element_name(type))
               ? g_steal_pointer(&values)
               : NULL;
}

void *array_read(const char *path, const char *name, enum element_type type, struct shape *shape,
                 GError **error)
{
    h5_guard(path);
    struct reader *reader = open_array(path, name, error);
    void *values = reader ? read_values(reader, type, shape, error) : NULL;
    if (reader && !values)
        g_prefix_error(error, "%s: %s ", path, name);
    reader_unref(reader);
    h5_guard(NULL);
    return values;
}
