/* HDF5 lets only one thread work at a time, so the library is asked for as little as possible. Contiguous
 * data is read straight from the file. Chunks are fetched as they are stored, and decoded outside the
 * library. Only the rest goes through H5Dread. */
#include "io/hdf5/dataset.h"

#include "base/error.h"
#include "io/chunked.h"
#include "io/flat.h"
#include "io/hdf5/filters.h"
#include "io/hdf5/parts.h"
#include "io/hdf5/type.h"

#include <string.h>
#include <sys/stat.h>

/* The library reads parts of a larger unfiltered chunk without holding all of it. */
enum { MAX_RAW_CHUNK = 8 << 20 };
/* Listing chunks takes time in proportion to the square of their number. */
enum { MAX_LISTED_CHUNKS = 4096 };

/* Most builds of HDF5 must not be entered by two threads, and the rest make them take turns. */
static GMutex library;

/* A dataset or an attribute. */
struct h5_reader {
    struct reader base;
    hid_t id, stored_type;
    struct reader *flat;      /* of contiguous data, or NULL */
    struct pipeline pipeline; /* empty unless chunks are decoded here */
    bool raw_edges;           /* partial chunks are stored unfiltered */
};

/* 0 for a chunk that was never written, or cannot be found. */
static size_t stored_size(const struct h5_reader *dataset, const hsize_t *start)
{
    hsize_t size = 0;
    return H5Dget_chunk_storage_size(dataset->id, start, &size) < 0 ? 0 : size;
}

static GArray *written_parts(const struct reader *reader)
{
    const struct h5_reader *dataset = (const void *)reader;
    g_autoptr(GArray) parts = g_array_new(false, true, sizeof(struct box));
    if (dataset->flat || reader->storage.indivisible)
        return NULL;
    g_auto(h5_id) space = H5Dget_space(dataset->id);
    g_auto(h5_id) creation = H5Dget_create_plist(dataset->id);
    H5D_space_status_t status = H5D_SPACE_STATUS_ERROR;
    if (H5Pget_external_count(creation) > 0)
        return NULL;
    if (H5Pget_layout(creation) == H5D_CONTIGUOUS && H5Dget_space_status(dataset->id, &status) >= 0)
        return status == H5D_SPACE_STATUS_NOT_ALLOCATED ? g_steal_pointer(&parts) : NULL;

    struct box cells;
    hsize_t count = 0;
    if (!reader->storage.chunked || H5Dget_num_chunks(dataset->id, space, &count) < 0 ||
        count > MAX_LISTED_CHUNKS)
        return NULL;
    box_cells(&cells, &reader->whole, reader->storage.chunk);
    if (count > box_volume(&cells) / 2)
        return NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (hsize_t i = 0; i < count; i++) {
        struct box part = {.rank = reader->whole.rank};
        memcpy(part.count, reader->storage.chunk, sizeof part.count);
        /* Some releases misplace the chunks of some indexes, so each must be where it is said to be. */
        bool sound = H5Dget_chunk_info(dataset->id, space, i, part.start, NULL, NULL, NULL) >= 0;
        for (int axis = 0; axis < part.rank; axis++)
            sound &= part.start[axis] < reader->whole.count[axis];
        if (!sound || !stored_size(dataset, part.start) ||
            !g_hash_table_add(seen, GSIZE_TO_POINTER(box_offset(&reader->whole, part.start))))
            return NULL;
        box_intersect(&part, &part, &reader->whole);
        g_array_append_val(parts, part);
    }
    return g_steal_pointer(&parts);
}

/* Elements that point into memory which the library has allocated. */
struct allocated {
    hid_t type;
    hsize_t count;
    _Alignas(8) uint8_t elements[];
};

static void reclaim(void *data)
{
    g_autofree struct allocated *allocated = data;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&library);
    g_auto(h5_id) space = H5Screate_simple(1, &allocated->count, NULL);
#if H5_VERSION_GE(1, 12, 0)
    H5Treclaim(allocated->type, space, H5P_DEFAULT, allocated->elements);
#else
    H5Dvlen_reclaim(allocated->type, space, H5P_DEFAULT, allocated->elements);
#endif
    h5_release(allocated->type);
}

static void hold_allocated(const struct h5_reader *dataset, const uint8_t *elements, uint64_t count)
{
    size_t size = count * dataset->base.type->size;
    struct allocated *allocated = g_malloc(sizeof *allocated + size);
    *allocated = (struct allocated){dataset->stored_type, count};
    H5Iinc_ref(allocated->type);
    memcpy(allocated->elements, elements, size);
    cursor_hold(allocated, reclaim);
}

static bool read_by_library(const struct reader *reader, const struct box *box, uint8_t *out, GError **error)
{
    const struct h5_reader *dataset = (const void *)reader;
    /* The library may leave what was never written as it finds it. */
    memset(out, 0, box_volume(box) * reader->type->size);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&library);
    h5_silence();
    if (reader->storage.indivisible) {
        g_assert(box_equal(box, &reader->whole));
        if (H5Aread(dataset->id, dataset->stored_type, out) < 0)
            return h5_fail(error, "cannot be read");
    } else {
        g_auto(h5_id) selection = H5Dget_space(dataset->id);
        g_auto(h5_id) memory = H5Screate_simple(box->rank, box->count, NULL);
        if (box->rank > 0)
            H5Sselect_hyperslab(selection, H5S_SELECT_SET, box->start, NULL, box->count, NULL);
        if (H5Dread(dataset->id, dataset->stored_type, memory, selection, H5P_DEFAULT, out) < 0)
            return h5_fail_to_read(dataset->id, error);
    }
    if (reader->type->indirect)
        hold_allocated(dataset, out, box_volume(box));
    return !reader->storage.hidden_chunks || h5_check_sources_were_read(error);
}

/* Returns the chunk's stored size, or 0 to leave the chunk to the library. */
static size_t fetch_stored_chunk(const struct h5_reader *dataset, struct buffer *buffer, const hsize_t *start,
                                 size_t expected, uint32_t *skipped)
{
    g_mutex_lock(&library);
    h5_silence();
    size_t size = stored_size(dataset, start);
    bool fetched =
        size > 0 && buffer_reserve(buffer, MAX(size, expected), NULL) &&
#if H5_VERSION_GE(2, 0, 0)
        H5Dread_chunk2(dataset->id, H5P_DEFAULT, start, skipped, buffer->bytes, &(size_t){size}) >= 0;
#else
        H5Dread_chunk(dataset->id, H5P_DEFAULT, start, skipped, buffer->bytes) >= 0;
#endif
    g_mutex_unlock(&library);
    return fetched ? size : 0;
}

static enum chunk_status load_chunk(const struct reader *reader, struct cursor *cursor G_GNUC_UNUSED,
                                    const struct box *chunk, struct chunk_decoder *decoder, GError **error)
{
    const struct h5_reader *dataset = (const void *)reader;
    uint32_t skipped = 0;
    size_t size = box_volume(chunk) * reader->type->size;
    size_t stored = fetch_stored_chunk(dataset, &decoder->chunk, chunk->start, size, &skipped);
    if (!stored)
        return CHUNK_ABSENT;
    struct box inside;
    box_intersect(&inside, chunk, &reader->whole);
    if (dataset->raw_edges && !box_equal(&inside, chunk))
        skipped = UINT32_MAX;
    return decoder_run(decoder, &dataset->pipeline, skipped, stored, size, error) ? CHUNK_LOADED
                                                                                  : CHUNK_FAILED;
}

static const uint8_t *fetch_dataset(const struct reader *reader, struct cursor *cursor, const struct box *box,
                                    uint8_t *out, GError **error)
{
    static const struct chunk_methods chunks = {load_chunk, read_by_library};
    const struct h5_reader *dataset = (const void *)reader;
    if (dataset->flat)
        return reader_fetch(dataset->flat, cursor, box, out, error);
    if (dataset->pipeline.count)
        return chunked_fetch(&chunks, reader, cursor, box, out, error);
    return read_by_library(reader, box, out, error) ? out : NULL;
}

static void clear_dataset(struct reader *reader)
{
    struct h5_reader *dataset = (void *)reader;
    reader_unref(dataset->flat);
    h5_release(dataset->stored_type);
    h5_release(dataset->id);
}

static bool open_chunks(struct h5_reader *dataset, hid_t creation, GError **error)
{
    struct reader *reader = &dataset->base;
    struct storage *storage = &reader->storage;
    guint64 bytes = reader->type->size;
    bool sound = H5Pget_chunk(creation, H5S_MAX_RANK, storage->chunk) == reader->whole.rank;
    for (int axis = 0; sound && axis < reader->whole.rank; axis++)
        sound = g_uint64_checked_mul(&bytes, bytes, storage->chunk[axis]) && bytes && bytes <= INT64_MAX;
    if (!sound)
        return fail(error, "has a damaged chunk shape");
    storage->compressed = H5Pget_nfilters(creation) > 0;
    storage->chunked = storage->compressed || bytes <= MAX_RAW_CHUNK;
    unsigned flags = 0;
    H5Pget_chunk_opts(creation, &flags);
    dataset->raw_edges = flags & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
    /* Unfiltered chunks need no decoding, and the library does not tell their true stored size. */
    if (reader->type->indirect || !h5_read_pipeline(&dataset->pipeline, creation))
        dataset->pipeline.count = 0;
    return true;
}

/* The library would look in the current folder only, and take a short file for zeros. */
static bool open_external(struct h5_reader *dataset, hid_t creation, GError **error)
{
    struct reader *reader = &dataset->base;
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct byte_range));
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)source_unref);
    for (int i = 0; i < H5Pget_external_count(creation); i++) {
        char name[4096] = "";
        int64_t position = 0;
        hsize_t size = 0;
        H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, (void *)&position, &size);
        g_autofree char *path = h5_locate(dataset->id, name, "HDF5_EXTFILE_PREFIX");
        if (path)
            reader_add_part_file(reader, (struct part_file){path, g_path_is_absolute(name)});
        struct byte_range range = {source_of_part_file(path ? path : name), (uint64_t)position, size};
        g_ptr_array_add(files, range.source);
        g_array_append_val(ranges, range);
    }
    g_autoptr(Source) source = source_of_ranges((struct byte_range *)ranges->data, ranges->len);
    dataset->flat = reader_of_flat(reader->type, &reader->whole, source, 0, NULL);
    return dataset->flat || fail(error, "is larger than its external storage");
}

static bool open_storage(struct h5_reader *dataset, int descriptor, GError **error)
{
    struct reader *reader = &dataset->base;
    const uint64_t volume = box_volume(&reader->whole);
    /* What elements of variable length point to is all in the file. */
    struct stat file;
    if (reader->type->indirect && volume && fstat(descriptor, &file) == 0)
        reader->storage.bytes_behind = (double)file.st_size / (double)volume;
    /* Without storage, the offset is that of the end of the user block, less one. */
    haddr_t position = reader->type->indirect ? HADDR_UNDEF : H5Dget_offset(dataset->id);
    if (position != HADDR_UNDEF && descriptor >= 0 &&
        H5Dget_storage_size(dataset->id) == volume * reader->type->size) {
        g_autoptr(Source) source = source_of_descriptor(descriptor);
        return (dataset->flat = reader_of_flat(reader->type, &reader->whole, source, position, error));
    }
    g_auto(h5_id) creation = H5Dget_create_plist(dataset->id);
    if (creation < 0)
        return h5_fail(error, "has no readable layout");
    if (H5Pget_layout(creation) == H5D_CHUNKED)
        return open_chunks(dataset, creation, error);
    reader->storage.hidden_chunks = H5Pget_layout(creation) == H5D_VIRTUAL;
    if (H5Pget_external_count(creation) > 0 && !reader->type->indirect)
        return open_external(dataset, creation, error);
    return h5_check_sources(dataset->id, creation, reader, error);
}

static bool read_extent(hid_t space, const struct datatype *type, struct box *whole, GError **error)
{
    /* Another call would clear the cause, which may lie in a source of a virtual dataset. */
    whole->rank = space < 0 ? -1 : H5Sget_simple_extent_ndims(space);
    if (whole->rank < 0 || whole->rank > H5S_MAX_RANK ||
        H5Sget_simple_extent_dims(space, whole->count, NULL) < 0)
        return h5_fail(error, "has no readable shape");
    return array_size(type, whole, &(uint64_t){0}, error);
}

static struct h5_reader *new_dataset(hid_t id, bool is_attribute, GError **error)
{
    static const struct reader_methods methods = {fetch_dataset, written_parts, clear_dataset};
    g_auto(h5_id) stored_type = is_attribute ? H5Aget_type(id) : H5Dget_type(id);
    g_autoptr(Datatype) type = h5_read_type(stored_type, error);
    if (!type)
        return NULL;
    g_auto(h5_id) space = is_attribute ? H5Aget_space(id) : H5Dget_space(id);
    struct box whole;
    if (!read_extent(space, type, &whole, error))
        return NULL;
    struct h5_reader *dataset = reader_new(sizeof *dataset, &methods, type, &whole);
    dataset->base.null = H5Sget_simple_extent_type(space) == H5S_NULL;
    dataset->base.storage.indivisible = is_attribute;
    H5Iinc_ref(dataset->id = id);
    H5Iinc_ref(dataset->stored_type = stored_type);
    return dataset;
}

struct reader *h5_open_dataset(const struct object *object, GError **error)
{
    struct h5_reader *dataset = new_dataset(object->id, false, error);
    g_autoptr(Reader) reader = dataset ? &dataset->base : NULL;
    return dataset && open_storage(dataset, object->descriptor, error) ? g_steal_pointer(&reader) : NULL;
}

struct reader *h5_open_attribute(const struct object *object, const char *name, GError **error)
{
    g_auto(h5_id) id = H5Aopen(object->id, name, H5P_DEFAULT);
    if (id < 0) {
        h5_fail(error, "cannot be opened");
        return NULL;
    }
    struct h5_reader *dataset = new_dataset(id, true, error);
    return dataset ? &dataset->base : NULL;
}

hid_t h5_stored_type(const struct reader *reader)
{
    g_assert(reader->methods->fetch == fetch_dataset);
    return ((const struct h5_reader *)reader)->stored_type;
}
