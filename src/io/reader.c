#include "io/reader.h"

#include "base/error.h"

#include <string.h>

void *reader_new(size_t struct_size, const struct reader_methods *methods, struct datatype *type,
                 const struct box *whole)
{
    struct reader *reader = g_atomic_rc_box_alloc0(struct_size);
    reader->methods = methods;
    reader->serial = cursor_new_owner();
    reader->type = datatype_ref(type);
    reader->whole.rank = whole->rank;
    memcpy(reader->whole.count, whole->count, (size_t)whole->rank * sizeof *whole->count);
    return reader;
}

struct reader *reader_ref(struct reader *reader)
{
    return g_atomic_rc_box_acquire(reader);
}

static void clear_reader(void *data)
{
    struct reader *reader = data;
    reader->methods->clear(reader);
    datatype_unref(reader->type);
    g_free(reader->meaning.axes);
    g_clear_pointer(&reader->part_files, g_array_unref);
}

void reader_unref(struct reader *reader)
{
    if (reader)
        g_atomic_rc_box_release_full(reader, clear_reader);
}

bool array_size(const struct datatype *type, const struct box *whole, uint64_t *size, GError **error)
{
    guint64 bytes = type->size;
    bool is_empty = false;
    for (int axis = 0; axis < whole->rank; axis++) {
        is_empty |= whole->count[axis] == 0;
        if (!g_uint64_checked_mul(&bytes, bytes, MAX(whole->count[axis], 1)) || bytes > INT64_MAX)
            return fail(error, "has more than 2^63 bytes");
    }
    *size = is_empty ? 0 : bytes;
    return true;
}

void reader_name_axis(struct reader *reader, int axis, const char *name)
{
    g_assert(axis < reader->whole.rank);
    if (!name)
        return;
    if (!reader->meaning.axes)
        reader->meaning.axes = g_new0(const char *, (size_t)reader->whole.rank);
    reader->meaning.axes[axis] = g_intern_string(name);
}

void reader_add_part_file(struct reader *reader, struct part_file file)
{
    if (!reader->part_files)
        reader->part_files = g_array_new(false, false, sizeof file);
    file.path = g_intern_string(file.path);
    g_array_append_val(reader->part_files, file);
}

void reader_inherit(struct reader *view, const struct reader *below, bool same_axes)
{
    g_free(view->meaning.axes);
    view->meaning = below->meaning;
    view->meaning.axes = NULL;
    if (box_volume(&view->whole) != box_volume(&below->whole))
        view->meaning.gap_count = 0;
    for (int axis = 0; same_axes && below->meaning.axes && axis < view->whole.rank; axis++)
        reader_name_axis(view, axis, below->meaning.axes[axis]);
    for (guint i = 0; below->part_files && i < below->part_files->len; i++)
        reader_add_part_file(view, g_array_index(below->part_files, struct part_file, i));
}

const uint8_t *reader_fetch(const struct reader *reader, struct cursor *cursor, const struct box *box,
                            uint8_t *out, GError **error)
{
    return reader->methods->fetch(reader, cursor, box, out, error);
}

const uint8_t *reader_read(const struct reader *reader, struct cursor *cursor, const struct box *box,
                           struct buffer *buffer, GError **error)
{
    if (!buffer_reserve(buffer, box_volume(box) * reader->type->size, error))
        return NULL;
    return reader_fetch(reader, cursor, box, buffer->bytes, error);
}

bool reader_read_all(const struct reader *reader, struct buffer *buffer, GError **error)
{
    size_t size = reader->null ? 0 : box_volume(&reader->whole) * reader->type->size;
    if (size == 0)
        return buffer_reserve(buffer, 0, error);
    g_auto(Cursor) cursor = {0};
    const uint8_t *elements = reader_read(reader, &cursor, &reader->whole, buffer, error);
    if (elements && elements != buffer->bytes)
        memcpy(buffer->bytes, elements, size);
    return elements;
}

GArray *reader_written_parts(const struct reader *reader)
{
    return reader->methods->written_parts ? reader->methods->written_parts(reader) : NULL;
}
