#include "io/pieces.h"

#include "base/error.h"
#include "io/convert.h"
#include "io/decode.h"
#include "io/flat.h"
#include "io/missing.h"

#include <string.h>

static struct reader *listed_piece(const void *pieces, size_t index, struct cursor *cursor G_GNUC_UNUSED,
                                   GError **error G_GNUC_UNUSED)
{
    return reader_ref(((const GPtrArray *)pieces)->pdata[index]);
}

/* A reader of the widest type of its kind, or NULL if it has none. */
static struct reader *widened(struct reader *reader)
{
    if (!datatype_is_number(reader->type) || !decode_has_lanes(reader->type))
        return NULL;
    return reader->type->kind == DATATYPE_FLOAT ? convert_scaled(reader, 1, 0) : convert_shifted(reader, 0);
}

static bool same_markers(const struct markers *a, const struct markers *b)
{
    bool same = a->count == b->count;
    for (int i = 0; same && i < a->count; i++)
        same = markers_hold(b, a->value[i]);
    return same;
}

/* New references to the readers, all of one type and with the same markers. */
static GPtrArray *of_one_type(const GPtrArray *readers, GError **error)
{
    const struct reader *first = readers->pdata[0];
    bool alike = true;
    for (guint i = 1; i < readers->len; i++) {
        const struct reader *reader = readers->pdata[i];
        alike &= datatype_stored_alike(first->type, reader->type) &&
                 (first->type->kind != DATATYPE_FLOAT ||
                  same_markers(&first->meaning.missing, &reader->meaning.missing));
    }
    g_autoptr(GPtrArray) pieces = g_ptr_array_new_with_free_func((GDestroyNotify)reader_unref);
    for (guint i = 0; i < readers->len; i++) {
        struct reader *reader = readers->pdata[i], *piece = alike ? reader_ref(reader) : widened(reader);
        if (piece)
            g_ptr_array_add(pieces, piece);
        if (!piece || reader->type->kind != first->type->kind) {
            fail(error, "has pieces of unlike types");
            return NULL;
        }
    }
    return g_steal_pointer(&pieces);
}

struct reader *pieces_placed(struct piece_placement *placement, const GPtrArray *readers, const void *gap,
                             GError **error)
{
    g_assert(readers->len > 0);
    g_autoptr(GPtrArray) pieces = of_one_type(readers, error);
    if (!pieces)
        return NULL;
    const struct reader *first = pieces->pdata[0];
    if (!array_size(first->type, placement_whole(placement), &(uint64_t){0}, error))
        return NULL;
    struct reader *mosaic = mosaic_new(first->type, placement, gap, listed_piece, g_ptr_array_ref(pieces),
                                       (GDestroyNotify)g_ptr_array_unref);
    if (first->storage.chunked)
        mosaic->storage = first->storage;
    /* Backwards, so that the first piece has the last word on what the values mean. */
    for (guint i = pieces->len; i-- > 0;) {
        const struct reader *piece = pieces->pdata[i];
        reader_inherit(mosaic, piece, true);
        mosaic->storage.sequential |= piece->storage.sequential;
        mosaic->storage.hidden_chunks |= piece->storage.hidden_chunks;
    }
    return mosaic;
}

struct reader *pieces_along(const GPtrArray *readers, int axis, GError **error)
{
    struct reader *first = readers->pdata[0];
    if (readers->len == 1)
        return reader_ref(first);
    struct box whole = first->whole, place = first->whole;
    whole.count[axis] = 0;
    for (guint i = 0; i < readers->len; i++) {
        const struct box *own = &((const struct reader *)readers->pdata[i])->whole;
        place.count[axis] = own->count[axis];
        if (!box_equal(own, &place) || own->count[axis] > INT64_MAX - whole.count[axis]) {
            fail(error, "has pieces whose shapes do not fit together along axis %d", axis);
            return NULL;
        }
        whole.count[axis] += own->count[axis];
    }
    g_autoptr(Placement) placement = placement_new(&whole);
    for (guint i = 0; i < readers->len; i++) {
        place.count[axis] = ((const struct reader *)readers->pdata[i])->whole.count[axis];
        placement_add(placement, &place);
        place.start[axis] += place.count[axis];
    }
    return pieces_placed(placement, readers, NULL, error);
}

/* Appends bytes that are the same for the same values: each string with a NUL, or else the stored bytes. */
static bool append_values(GByteArray *values, const struct reader *reader, GError **error)
{
    const struct datatype *type = reader->type;
    const size_t count = reader->null ? 0 : box_volume(&reader->whole);
    if ((type->indirect && type->kind != DATATYPE_STRING) || count * type->size > INT32_MAX)
        return fail(error, "is too large or of too odd a type to be held against its copies in other pieces");
    struct buffer elements = {0};
    bool ok = reader_read_all(reader, &elements, error);
    if (ok && type->kind != DATATYPE_STRING)
        g_byte_array_append(values, elements.bytes, (guint)(count * type->size));
    for (size_t i = 0; ok && type->kind == DATATYPE_STRING && i < count; i++) {
        size_t length;
        g_autofree char *spare = NULL;
        const char *text = decode_string(type, elements.bytes + i * type->size, &length, &spare);
        g_byte_array_append(g_byte_array_append(values, (const guint8 *)text, (guint)length),
                            (const guint8 *)"", 1);
    }
    buffer_clear(&elements);
    return ok;
}

/* Strings may differ in length from piece to piece, so they are listed anew. */
static struct reader *joined_strings(const GByteArray *values)
{
    g_autoptr(GPtrArray) strings = g_ptr_array_new();
    for (size_t at = 0; at < values->len; at += strlen((char *)values->data + at) + 1)
        g_ptr_array_add(strings, values->data + at);
    return reader_of_strings(strings);
}

struct reader *pieces_repeated(const GPtrArray *readers, GError **error)
{
    struct reader *first = readers->pdata[0];
    g_autoptr(GByteArray) values = g_byte_array_new();
    bool are_alike = true, are_strings = true;
    for (guint i = 0, first_size = 0; i < readers->len && readers->len > 1; i++) {
        const struct reader *reader = readers->pdata[i];
        are_strings &= reader->type->kind == DATATYPE_STRING;
        guint start = are_strings || i == 0 ? values->len : first_size;
        if (!append_values(g_byte_array_set_size(values, start), reader, error))
            return NULL;
        first_size = i == 0 ? values->len : first_size;
        are_alike &= box_equal(&reader->whole, &first->whole) && values->len - start == first_size &&
                     (are_strings || datatype_stored_alike(reader->type, first->type)) &&
                     (!first_size || memcmp(values->data, values->data + start, first_size) == 0);
    }
    if (are_alike)
        return reader_ref(first);
    if (are_strings)
        return joined_strings(values);
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)reader_unref);
    for (guint i = 0; i < readers->len; i++) {
        struct reader *reader = readers->pdata[i];
        struct buffer elements = {0};
        struct box row = {.rank = 1, .count = {!reader->null}};
        /* A copy in memory can be read in any boxes, which an attribute cannot. */
        if (reader_read_all(reader, &elements, error))
            g_ptr_array_add(rows, reader_of_memory(reader->type, reader->whole.rank ? &reader->whole : &row,
                                                   elements.bytes));
        buffer_clear(&elements);
        if (rows->len <= i)
            return NULL;
        reader_inherit(rows->pdata[i], reader, reader->whole.rank > 0);
    }
    return pieces_along(rows, 0, error);
}
