/* A cursor keeps the piece of the stream that it pulled last. Reading further on pulls more, and reading
 * further back starts the stream again. That is fine for a header that is read twice, but a transposed array
 * would start again for every tile. So after a few restarts the stream is copied to a temporary file, which
 * serves all later reads. */
#include "io/stream.h"

#include "base/error.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

enum { RESTARTS_BEFORE_COPYING = 2 };

struct stream_source {
    struct source base;
    const struct stream_methods *methods;
    void *data;
    bool size_is_exact;
};

struct stream_position {
    void *pass;
    GDestroyNotify clear_pass;
    uint64_t start, end; /* of `piece` within the stream */
    int restarts;
    bool has_copy;
    int copy; /* a file that holds all bytes before `end` */
    uint8_t piece[STREAM_PIECE];
};

static void end_pass(struct stream_position *position)
{
    if (position->pass)
        position->clear_pass(position->pass);
    g_clear_pointer(&position->pass, g_free);
    position->start = position->end = 0;
}

static void clear_position(void *state)
{
    struct stream_position *position = state;
    end_pass(position);
    if (position->has_copy)
        close(position->copy);
}

static bool restart(struct stream_position *position, GError **error)
{
    end_pass(position);
    if (position->restarts++ < RESTARTS_BEFORE_COPYING)
        return true;
    g_autofree char *path = NULL;
    position->copy = g_file_open_tmp("fpcompare-XXXXXX", &path, NULL);
    position->has_copy = position->copy >= 0;
    if (!position->has_copy)
        return fail(error, "needs a temporary file, which cannot be made; set TMPDIR");
    g_unlink(path);
    return true;
}

static bool pull_piece(const struct stream_source *source, struct stream_position *position, GError **error)
{
    if (!position->pass) {
        position->pass = g_malloc0(source->methods->state_size);
        position->clear_pass = source->methods->clear_state;
    }
    gssize got = source->methods->pull(source->data, position->pass, position->piece, error);
    if (got <= 0)
        return got == 0 && fail(error, "is cut short");
    position->start = position->end;
    position->end += (uint64_t)got;
    if (position->has_copy && write(position->copy, position->piece, (size_t)got) != got)
        return fail(error, "does not fit in a temporary file; set TMPDIR to a folder with more room");
    if (!source->size_is_exact || position->end < source->base.size)
        return true;
    /* The end is also where a checksum is checked. */
    g_autofree uint8_t *rest = g_malloc(STREAM_PIECE);
    got = source->methods->pull(source->data, position->pass, rest, error);
    bool ends_here = got == 0 && position->end == source->base.size;
    return ends_here || (got >= 0 && fail(error, "holds more data than its shape allows"));
}

static bool read_stream(const struct source *base, struct cursor *cursor, uint64_t offset, size_t size,
                        uint8_t *out, GError **error)
{
    const struct stream_source *source = (const void *)base;
    struct stream_position *position = cursor_state(cursor, base->serial, sizeof *position, clear_position);
    if (offset < position->start && !position->has_copy && !restart(position, error))
        return false;
    while (size > 0) {
        while (offset >= position->end)
            if (!pull_piece(source, position, error))
                return false;
        size_t part = MIN(size, position->end - offset);
        if (offset >= position->start)
            memcpy(out, position->piece + (offset - position->start), part);
        else if (!read_fully(position->copy, offset, part, out, error))
            return false;
        out += part;
        offset += part;
        size -= part;
    }
    return true;
}

static void clear_stream(struct source *base)
{
    struct stream_source *source = (void *)base;
    source->methods->free_data(source->data);
}

struct source *source_of_stream(const struct stream_methods *methods, void *data, uint64_t size,
                                bool size_is_exact)
{
    static const struct source_methods own = {read_stream, clear_stream};
    struct stream_source *source = source_new(sizeof *source, &own, size);
    source->base.sequential = true;
    source->methods = methods;
    source->data = data;
    source->size_is_exact = size_is_exact;
    return &source->base;
}

struct base64_pass {
    struct cursor cursor;
    uint64_t offset;
    int phase;
    guint carried;
    char text[STREAM_PIECE];
};

static gssize pull_base64(const void *data, void *state, uint8_t *out, GError **error)
{
    const struct source *text = data;
    struct base64_pass *pass = state;
    size_t made = 0;
    while (made == 0 && pass->offset < text->size) {
        size_t length = MIN(sizeof pass->text, text->size - pass->offset);
        if (!source_read(text, &pass->cursor, pass->offset, length, pass->text, error))
            return -1;
        pass->offset += length;
        made = g_base64_decode_step(pass->text, length, out, &pass->phase, &pass->carried);
    }
    return (gssize)made;
}

static void clear_base64(void *state)
{
    cursor_clear(&((struct base64_pass *)state)->cursor);
}

struct source *source_of_base64(struct byte_range text)
{
    static const struct stream_methods methods = {sizeof(struct base64_pass), pull_base64, clear_base64,
                                                  (GDestroyNotify)source_unref};
    return source_of_stream(&methods, source_of_ranges(&text, 1), text.size / 4 * 3, false);
}
