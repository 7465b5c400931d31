#include "io/reader.h"

#include "error.h"
#include "io/sources.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The library reads parts of a larger unfiltered chunk without holding all of it. */
enum { MAX_RAW_CHUNK = 8 << 20 };
/* Listing chunks takes time in proportion to the square of their number. */
enum { MAX_LISTED_CHUNKS = 4096 };

/* Most builds of HDF5 must not be entered by two threads, and the rest make them take turns. */
static GMutex library;

struct segment {
    char *path;
    uint64_t position, size;
};

static void clear_segment(void *segment)
{
    g_free(((struct segment *)segment)->path);
}

static bool read_extent(struct reader *reader, hid_t space, GError **error)
{
    /* Another call would clear the cause, which may lie in a source of a virtual dataset. */
    int rank = space < 0 ? -1 : H5Sget_simple_extent_ndims(space);
    if (rank < 0 || rank > H5S_MAX_RANK || H5Sget_simple_extent_dims(space, reader->whole.count, NULL) < 0)
        return h5_fail(error, "has no readable shape");
    reader->whole.rank = rank;
    reader->null = H5Sget_simple_extent_type(space) == H5S_NULL;
    guint64 bytes = reader->type->size;
    for (int axis = 0; axis < rank; axis++)
        if (!g_uint64_checked_mul(&bytes, bytes, reader->whole.count[axis]) || bytes > INT64_MAX)
            return fail(error, "has more than 2^63 bytes");
    return true;
}

static bool read_pipeline(struct pipeline *pipeline, hid_t creation)
{
    pipeline->count = H5Pget_nfilters(creation);
    unsigned seen = 0;
    for (int i = 0; i < pipeline->count; i++) {
        unsigned value = 0;
        size_t value_count = 1;
        H5Z_filter_t id = H5Pget_filter2(creation, (unsigned)i, NULL, &value_count, &value, 0, NULL, NULL);
        if (id < FILTER_DEFLATE || id > FILTER_FLETCHER32 || seen >> id & 1 ||
            (id == FILTER_SHUFFLE && !value))
            return false;
        seen |= 1U << id;
        pipeline->filters[i] = (enum filter_id)id;
        pipeline->shuffle_size = id == FILTER_SHUFFLE ? value : pipeline->shuffle_size;
    }
    return pipeline->count >= 0;
}

static bool open_chunks(struct reader *reader, hid_t creation, GError **error)
{
    guint64 bytes = reader->type->size;
    bool sound = H5Pget_chunk(creation, H5S_MAX_RANK, reader->chunk) == reader->whole.rank;
    for (int axis = 0; sound && axis < reader->whole.rank; axis++)
        sound = g_uint64_checked_mul(&bytes, bytes, reader->chunk[axis]) && bytes && bytes <= INT64_MAX;
    if (!sound)
        return fail(error, "has a damaged chunk shape");
    reader->chunked = H5Pget_nfilters(creation) > 0 || bytes <= MAX_RAW_CHUNK;
    unsigned flags = 0;
    H5Pget_chunk_opts(creation, &flags);
    reader->raw_edges = flags & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
    /* Unfiltered chunks need no decoding, and the library does not tell their true stored size. */
    if (reader->chunked && !reader->type->indirect && read_pipeline(&reader->pipeline, creation) &&
        reader->pipeline.count)
        reader->method = READ_CHUNKS;
    return true;
}

/* The library would look in the current folder only, and take a short file for zeros. */
static void open_external(struct reader *reader, hid_t creation)
{
    reader->method = READ_EXTERNAL;
    reader->segments = g_array_new(false, false, sizeof(struct segment));
    g_array_set_clear_func(reader->segments, clear_segment);
    for (int i = 0; i < H5Pget_external_count(creation); i++) {
        char name[4096] = "";
        int64_t position = 0;
        hsize_t size = 0;
        H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, (void *)&position, &size);
        char *path = h5_locate(reader->id, name, "HDF5_EXTFILE_PREFIX");
        if (path)
            g_ptr_array_add(reader->other_files, g_strdup(path));
        struct segment segment = {path ? path : g_strdup(name), (uint64_t)position, size};
        g_array_append_val(reader->segments, segment);
    }
}

static bool choose_method(struct reader *reader, GError **error)
{
    /* Without storage, the offset is that of the end of the user block, less one. */
    reader->position = reader->type->indirect ? HADDR_UNDEF : H5Dget_offset(reader->id);
    if (reader->position != HADDR_UNDEF && reader->descriptor >= 0 &&
        H5Dget_storage_size(reader->id) == box_volume(&reader->whole) * reader->type->size) {
        reader->method = READ_CONTIGUOUS;
        return true;
    }
    g_auto(h5_id) creation = H5Dget_create_plist(reader->id);
    if (creation < 0)
        return h5_fail(error, "has no readable layout");
    if (H5Pget_layout(creation) == H5D_CHUNKED)
        return open_chunks(reader, creation, error);
    reader->other_files = g_ptr_array_new_with_free_func(g_free);
    reader->is_virtual = H5Pget_layout(creation) == H5D_VIRTUAL;
    if (H5Pget_external_count(creation) <= 0 || reader->type->indirect)
        return h5_check_sources(reader->id, creation, H5P_DEFAULT, reader->other_files, error);
    open_external(reader, creation);
    return true;
}

bool reader_open(struct reader *reader, const struct object *object, hid_t id, GError **error)
{
    bool attribute = id != object->id;
    *reader = (struct reader){.id = id,
                              .stored_type = attribute ? H5Aget_type(id) : H5Dget_type(id),
                              .method = attribute ? READ_ATTRIBUTE : READ_BY_LIBRARY,
                              .descriptor = object->descriptor};
    reader->type = datatype_new(reader->stored_type, error);
    if (!reader->type)
        return false;
    g_auto(h5_id) space = attribute ? H5Aget_space(id) : H5Dget_space(id);
    return read_extent(reader, space, error) && (attribute || choose_method(reader, error));
}

void reader_clear(struct reader *reader)
{
    h5_release(reader->stored_type);
    datatype_free(reader->type);
    g_clear_pointer(&reader->segments, g_array_unref);
    g_clear_pointer(&reader->other_files, g_ptr_array_unref);
}

/* 0 for a chunk that was never written, or cannot be found. */
static size_t stored_size(const struct reader *reader, const hsize_t *start)
{
    hsize_t size = 0;
    return H5Dget_chunk_storage_size(reader->id, start, &size) < 0 ? 0 : size;
}

GArray *reader_written_parts(const struct reader *reader)
{
    g_autoptr(GArray) parts = g_array_new(false, true, sizeof(struct box));
    if (reader->method != READ_BY_LIBRARY && reader->method != READ_CHUNKS)
        return NULL;
    g_auto(h5_id) space = H5Dget_space(reader->id);
    g_auto(h5_id) creation = H5Dget_create_plist(reader->id);
    H5D_space_status_t status = H5D_SPACE_STATUS_ERROR;
    if (H5Pget_external_count(creation) > 0)
        return NULL;
    if (H5Pget_layout(creation) == H5D_CONTIGUOUS && H5Dget_space_status(reader->id, &status) >= 0)
        return status == H5D_SPACE_STATUS_NOT_ALLOCATED ? g_steal_pointer(&parts) : NULL;

    struct box cells;
    hsize_t count = 0;
    if (!reader->chunked || H5Dget_num_chunks(reader->id, space, &count) < 0 || count > MAX_LISTED_CHUNKS)
        return NULL;
    box_cells(&cells, &reader->whole, reader->chunk);
    if (count > box_volume(&cells) / 2)
        return NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (hsize_t i = 0; i < count; i++) {
        struct box part = {.rank = reader->whole.rank};
        memcpy(part.count, reader->chunk, sizeof part.count);
        /* Some releases misplace the chunks of some indexes, so each must be where it is said to be. */
        bool sound = H5Dget_chunk_info(reader->id, space, i, part.start, NULL, NULL, NULL) >= 0;
        for (int axis = 0; axis < part.rank; axis++)
            sound &= part.start[axis] < reader->whole.count[axis];
        if (!sound || !stored_size(reader, part.start) ||
            !g_hash_table_add(seen, GSIZE_TO_POINTER(box_offset(&reader->whole, part.start))))
            return NULL;
        box_intersect(&part, &part, &reader->whole);
        g_array_append_val(parts, part);
    }
    return g_steal_pointer(&parts);
}

static bool read_fully(int descriptor, uint8_t *out, uint64_t size, uint64_t position, GError **error)
{
    while (size > 0) {
        ssize_t got = pread(descriptor, out, size, (off_t)position);
        if (got <= 0)
            return got ? fail(error, "cannot be read (%s)", g_strerror(errno)) : fail(error, "is cut short");
        out += got;
        size -= (uint64_t)got;
        position += (uint64_t)got;
    }
    return true;
}

static bool read_segments(GArray *segments, uint8_t *out, uint64_t size, uint64_t position, GError **error)
{
    for (guint i = 0; size > 0 && i < segments->len; i++) {
        const struct segment *segment = &g_array_index(segments, struct segment, i);
        if (position >= segment->size) {
            position -= segment->size;
            continue;
        }
        uint64_t part = MIN(size, segment->size - position);
        int descriptor = open(segment->path, O_RDONLY | O_NONBLOCK);
        bool ok = descriptor >= 0 ? read_fully(descriptor, out, part, segment->position + position, error)
                                  : fail(error, "cannot be opened (%s)", g_strerror(errno));
        if (descriptor >= 0)
            close(descriptor);
        if (!ok) {
            g_prefix_error(error, "is stored in %s, which ", segment->path);
            return false;
        }
        out += part;
        size -= part;
        position = 0;
    }
    return size == 0 || fail(error, "is larger than its external storage");
}

static bool read_runs(const struct reader *reader, uint8_t *out, const struct box *box, GError **error)
{
    uint64_t run;
    int axes = box_runs(box, box, &reader->whole, &run);
    uint64_t size = run * reader->type->size;
    hsize_t point[H5S_MAX_RANK];
    box_point(box, 0, point);
    do {
        uint64_t position = box_offset(&reader->whole, point) * reader->type->size;
        if (!(reader->segments
                  ? read_segments(reader->segments, out, size, position, error)
                  : read_fully(reader->descriptor, out, size, reader->position + position, error)))
            return false;
        out += size;
    } while (box_advance(box, axes, point));
    return true;
}

static bool read_by_library(const struct reader *reader, struct cursor *cursor, const struct box *box,
                            GError **error)
{
    /* The library may leave what was never written as it finds it. */
    memset(cursor->buffer.bytes, 0, box_volume(box) * reader->type->size);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&library);
    h5_silence();
    if (reader->method == READ_ATTRIBUTE) {
        if (H5Aread(reader->id, reader->stored_type, cursor->buffer.bytes) < 0)
            return h5_fail(error, "cannot be read");
    } else {
        g_auto(h5_id) selection = H5Dget_space(reader->id);
        g_auto(h5_id) memory = H5Screate_simple(box->rank, box->count, NULL);
        if (box->rank > 0)
            H5Sselect_hyperslab(selection, H5S_SELECT_SET, box->start, NULL, box->count, NULL);
        if (H5Dread(reader->id, reader->stored_type, memory, selection, H5P_DEFAULT, cursor->buffer.bytes) <
            0)
            return h5_fail_to_read(reader->id, error);
    }
    cursor->indirect_count = reader->type->indirect ? box_volume(box) : 0;
    return !reader->is_virtual || h5_check_sources_were_read(error);
}

/* Returns the chunk's stored size, or 0 to leave the chunk to the library. */
static size_t fetch_chunk(const struct reader *reader, struct buffer *buffer, const hsize_t *start,
                          size_t expected, uint32_t *skipped)
{
    g_mutex_lock(&library);
    h5_silence();
    size_t size = stored_size(reader, start);
    bool fetched =
        size > 0 && buffer_reserve(buffer, MAX(size, expected), NULL) &&
#if H5_VERSION_GE(2, 0, 0)
        H5Dread_chunk2(reader->id, H5P_DEFAULT, start, skipped, buffer->bytes, &(size_t){size}) >= 0;
#else
        H5Dread_chunk(reader->id, H5P_DEFAULT, start, skipped, buffer->bytes) >= 0;
#endif
    g_mutex_unlock(&library);
    return fetched ? size : 0;
}

/* `to` may be `from`, if that holds all of `to_box`. */
static void copy_overlap(uint8_t *to, const struct box *to_box, const uint8_t *from,
                         const struct box *from_box, size_t size)
{
    struct box part;
    box_intersect(&part, to_box, from_box);
    uint64_t run;
    int axes = box_runs(&part, to_box, from_box, &run);
    hsize_t point[H5S_MAX_RANK];
    box_point(&part, 0, point);
    do
        memmove(to + box_offset(to_box, point) * size, from + box_offset(from_box, point) * size, run * size);
    while (box_advance(&part, axes, point));
}

static bool read_chunks(const struct reader *reader, struct cursor *cursor, const struct box *box,
                        GError **error)
{
    struct box cells, chunk, inside;
    hsize_t cell[H5S_MAX_RANK];
    box_cells(&cells, box, reader->chunk);
    box_point(&cells, 0, cell);
    do {
        box_of_cell(&chunk, box->rank, cell, reader->chunk);
        uint32_t skipped = 0;
        size_t size = box_volume(&chunk) * reader->type->size;
        size_t stored = fetch_chunk(reader, &cursor->unfilter.chunk, chunk.start, size, &skipped);
        if (!stored)
            return read_by_library(reader, cursor, box, error);
        box_intersect(&inside, &chunk, &reader->whole);
        if (reader->raw_edges && !box_equal(&inside, &chunk))
            skipped = UINT32_MAX;
        if (!unfilter_chunk(&cursor->unfilter, &reader->pipeline, skipped, stored, size, error))
            return false;
        /* A box within one chunk is served from there, and the cursor's own memory stays untouched. */
        uint8_t *decoded = cursor->unfilter.chunk.bytes,
                *out = box_volume(&cells) == 1 ? decoded : cursor->buffer.bytes;
        if (!box_equal(&chunk, box))
            copy_overlap(out, box, decoded, &chunk, reader->type->size);
        cursor->elements = out;
    } while (box_advance(&cells, cells.rank, cell));
    return true;
}

static void reclaim(struct cursor *cursor, const struct reader *reader)
{
    if (!cursor->indirect_count)
        return;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&library);
    g_auto(h5_id) space = H5Screate_simple(1, &(hsize_t){cursor->indirect_count}, NULL);
#if H5_VERSION_GE(1, 12, 0)
    H5Treclaim(reader->stored_type, space, H5P_DEFAULT, cursor->buffer.bytes);
#else
    H5Dvlen_reclaim(reader->stored_type, space, H5P_DEFAULT, cursor->buffer.bytes);
#endif
    cursor->indirect_count = 0;
}

bool reader_read(const struct reader *reader, struct cursor *cursor, const struct box *box, GError **error)
{
    reclaim(cursor, reader);
    if (!buffer_reserve(&cursor->buffer, box_volume(box) * reader->type->size, error))
        return false;
    cursor->elements = cursor->buffer.bytes;
    switch (reader->method) {
    case READ_CONTIGUOUS:
    case READ_EXTERNAL: return read_runs(reader, cursor->buffer.bytes, box, error);
    case READ_CHUNKS: return read_chunks(reader, cursor, box, error);
    default: return read_by_library(reader, cursor, box, error);
    }
}

void cursor_clear(struct cursor *cursor, const struct reader *reader)
{
    reclaim(cursor, reader);
    buffer_clear(&cursor->buffer);
    unfilter_clear(&cursor->unfilter);
}
