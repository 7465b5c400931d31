#include "io/chunked.h"

/* The chunk that a thread decoded last, which neighbouring boxes often need again. */
struct chunk_cache {
    struct chunk_decoder decoder;
    struct box chunk;
    bool is_loaded;
};

static void clear_cache(void *cache)
{
    decoder_clear(&((struct chunk_cache *)cache)->decoder);
}

const uint8_t *chunked_fetch(const struct chunk_methods *methods, const struct reader *reader,
                             struct cursor *cursor, const struct box *box, uint8_t *out, GError **error)
{
    struct chunk_cache *cache = cursor_state(cursor, reader->serial, sizeof *cache, clear_cache);
    const size_t size = reader->type->size;
    struct box cells, chunk;
    hsize_t cell[H5S_MAX_RANK];
    box_cells(&cells, box, reader->storage.chunk);
    box_point(&cells, 0, cell);
    do {
        box_of_cell(&chunk, box->rank, cell, reader->storage.chunk);
        enum chunk_status status = CHUNK_LOADED;
        /* What pointers lead to is released after each tile. */
        if (!cache->is_loaded || !box_equal(&chunk, &cache->chunk) || reader->type->indirect)
            status = methods->load(reader, cursor_inner(cursor), &chunk, &cache->decoder, error);
        cache->chunk = chunk;
        cache->is_loaded = status == CHUNK_LOADED;
        if (status == CHUNK_FAILED)
            return NULL;
        struct buffer *elements = &cache->decoder.chunk;
        if (status == CHUNK_ABSENT) {
            box_intersect(&chunk, &chunk, box);
            if (!buffer_reserve(elements, box_volume(&chunk) * size, error) ||
                !methods->read_absent(reader, &chunk, elements->bytes, error))
                return NULL;
        }
        /* A box that is one chunk is served from the cache, and `out` stays untouched. */
        if (box_equal(&chunk, box))
            return elements->bytes;
        box_copy(out, box, elements->bytes, &chunk, size);
    } while (box_advance(&cells, cells.rank, cell));
    return out;
}
