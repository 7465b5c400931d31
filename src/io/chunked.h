/* What the readers of arrays that are stored as a regular grid of chunks have in common. */
#pragma once

#include "io/codec.h"
#include "io/reader.h"

enum chunk_status { CHUNK_LOADED, CHUNK_ABSENT, CHUNK_FAILED };

struct chunk_methods {
    /* Decodes a chunk, at its full size, into `decoder->chunk`. `cursor` is for its own use. */
    enum chunk_status (*load)(const struct reader *reader, struct cursor *cursor, const struct box *chunk,
                              struct chunk_decoder *decoder, GError **error);
    /* Puts the elements of a part of an absent chunk into `out`. */
    bool (*read_absent)(const struct reader *reader, const struct box *part, uint8_t *out, GError **error);
};

/* As reader_fetch, for a reader whose `storage.chunk` is the shape of the chunks. */
const uint8_t *chunked_fetch(const struct chunk_methods *methods, const struct reader *reader,
                             struct cursor *cursor, const struct box *box, uint8_t *out, GError **error);
