/* Reads boxes of a dataset, or a whole attribute, as stored. Several threads may read at once. */
#pragma once

#include "io/box.h"
#include "io/filters.h"
#include "io/object.h"

enum read_method { READ_BY_LIBRARY, READ_ATTRIBUTE, READ_CONTIGUOUS, READ_EXTERNAL, READ_CHUNKS };

struct reader {
    hid_t id, stored_type;
    struct datatype *type;
    struct box whole;
    bool null; /* the dataspace has no elements and no shape */
    enum read_method method;
    bool chunked, is_virtual;
    hsize_t chunk[H5S_MAX_RANK];
    GPtrArray *other_files; /* paths, from h5_locate, of those that hold its data; may be NULL */

    int descriptor;
    uint64_t position; /* of contiguous data */
    GArray *segments;  /* of external storage */
    struct pipeline pipeline;
    bool raw_edges; /* partial chunks are stored unfiltered */
};

/* `id` is `object` itself or one of its attributes, and stays open. Clear the reader on failure too. */
bool reader_open(struct reader *reader, const struct object *object, hid_t id, GError **error);
void reader_clear(struct reader *reader);

/* If the written parts are few, and all else reads as one value, returns them (struct box); or else NULL. */
GArray *reader_written_parts(const struct reader *reader);

/* One thread's view of the box that it read last. Starts zeroed. */
struct cursor {
    const uint8_t *elements;
    struct buffer buffer;
    struct unfilter unfilter;
    uint64_t indirect_count; /* elements that hold the library's memory */
};

bool reader_read(const struct reader *reader, struct cursor *cursor, const struct box *box, GError **error);
void cursor_clear(struct cursor *cursor, const struct reader *reader);
