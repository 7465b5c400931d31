#include "io/flat.h"

#include "base/error.h"

#include <string.h>

/* Runs that lie no further apart than this are read together with the gaps between them, up to a window at a
 * time, since a call to read costs as much as copying that many bytes. */
enum { SMALL_GAP = 2048, WINDOW = 1 << 18 };

struct flat_reader {
    struct reader base;
    struct source *source;
    uint64_t offset;
    uint64_t record_size; /* the stride of the first axis */
};

static uint64_t offset_of(const struct flat_reader *reader, const uint64_t *strides, const hsize_t *point)
{
    uint64_t offset = reader->offset;
    for (int axis = 0; axis < reader->base.whole.rank; axis++)
        offset += point[axis] * strides[axis];
    return offset;
}

/* Reads `count` runs of `size` bytes that lie `stride` apart. */
static bool read_runs(const struct flat_reader *reader, struct cursor *cursor, uint64_t offset,
                      uint64_t count, uint64_t size, uint64_t stride, uint8_t *out, GError **error)
{
    const uint64_t together = stride - size <= SMALL_GAP ? MAX(WINDOW / stride, 1) : 1;
    for (uint64_t done = 0; done < count; done += together) {
        uint64_t runs = MIN(together, count - done), covered = (runs - 1) * stride + size;
        if (runs > 1 && !buffer_reserve(&cursor->scratch, WINDOW, error))
            return false;
        uint8_t *target = runs > 1 ? cursor->scratch.bytes : out + done * size;
        if (!source_read(reader->source, cursor_inner(cursor), offset + done * stride, covered, target,
                         error))
            return false;
        if (runs > 1)
            box_gather(out + done * size, &(struct box){.rank = 1, .count = {runs}}, target, &stride, size);
    }
    return true;
}

static const uint8_t *fetch_flat(const struct reader *base, struct cursor *cursor, const struct box *box,
                                 uint8_t *out, GError **error)
{
    const struct flat_reader *reader = (const void *)base;
    uint64_t strides[H5S_MAX_RANK], size = base->type->size;
    box_strides(&base->whole, size, strides);
    strides[0] = reader->record_size;
    /* The trailing axes that leave no gap make up a run, and the axis before them repeats it. */
    int axis = box->rank - 1;
    for (; axis >= 0 && strides[axis] == size; axis--)
        size *= box->count[axis];
    const uint64_t count = axis < 0 ? 1 : box->count[axis], stride = axis < 0 ? size : strides[axis];
    hsize_t point[H5S_MAX_RANK];
    box_point(box, 0, point);
    uint8_t *next = out;
    do {
        if (!read_runs(reader, cursor, offset_of(reader, strides, point), count, size, stride, next, error))
            return NULL;
        next += count * size;
    } while (box_advance(box, axis, point));
    return out;
}

static void clear_flat(struct reader *base)
{
    source_unref(((struct flat_reader *)base)->source);
}

struct reader *reader_of_records(struct datatype *type, const struct box *whole, struct source *source,
                                 uint64_t offset, uint64_t record_size, GError **error)
{
    static const struct reader_methods methods = {fetch_flat, NULL, clear_flat};
    uint64_t size;
    if (!array_size(type, whole, &size, error))
        return NULL;
    const uint64_t records = whole->rank ? whole->count[0] : 1, used = size ? size / records : 0;
    record_size = MAX(record_size, used);
    if (size && offset + (uint128)(records - 1) * record_size + used > source->size) {
        fail(error, "is cut short, or its header claims more than the file holds");
        return NULL;
    }
    struct flat_reader *reader = reader_new(sizeof *reader, &methods, type, whole);
    reader->base.storage.sequential = source->sequential;
    reader->source = source_ref(source);
    reader->offset = offset;
    reader->record_size = record_size;
    return &reader->base;
}

struct reader *reader_of_flat(struct datatype *type, const struct box *whole, struct source *source,
                              uint64_t offset, GError **error)
{
    return reader_of_records(type, whole, source, offset, 0, error);
}

struct reader *reader_of_memory(struct datatype *type, const struct box *whole, const void *elements)
{
    g_autoptr(Source) source = source_of_memory(elements, box_volume(whole) * type->size);
    return reader_of_flat(type, whole, source, 0, NULL);
}

struct reader *reader_of_string(const char *text, size_t length)
{
    g_autoptr(Datatype) type = datatype_string(MAX(length, 1));
    return reader_of_memory(type, &(struct box){0}, length ? text : "");
}

struct strings_reader {
    struct reader base;
    char **strings;
};

static const uint8_t *fetch_strings(const struct reader *base, struct cursor *cursor G_GNUC_UNUSED,
                                    const struct box *box, uint8_t *out G_GNUC_UNUSED,
                                    GError **error G_GNUC_UNUSED)
{
    return (const uint8_t *)(((const struct strings_reader *)base)->strings + box->start[0]);
}

static void clear_strings(struct reader *base)
{
    g_strfreev(((struct strings_reader *)base)->strings);
}

struct reader *reader_of_strings(const GPtrArray *strings)
{
    static const struct reader_methods methods = {fetch_strings, NULL, clear_strings};
    g_autoptr(Datatype) type = datatype_string_pointer();
    struct strings_reader *reader =
        reader_new(sizeof *reader, &methods, type, &(struct box){.rank = 1, .count = {strings->len}});
    reader->strings = g_new0(char *, strings->len + 1);
    for (guint i = 0; i < strings->len; i++)
        reader->strings[i] = g_strdup(strings->pdata[i]);
    return &reader->base;
}

struct reader *reader_of_doubles(const double *values, size_t count)
{
    g_autoptr(Datatype) type = datatype_named("f64", NATIVE_ORDER);
    struct reader *reader = reader_of_memory(type, &(struct box){.rank = 1, .count = {count}}, values);
    reader->meaning.is_untyped = true;
    return reader;
}
