#include "io/formats/zarr_array.h"

#include "base/error.h"
#include "io/chunked.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_CHUNK_SIZE = INT32_MAX, MAX_INDEX_SIZE = 64 << 20, MAX_LISTED_FILES = 1 << 14 };
enum { INDEX_FIELD = 8, INDEX_ENTRY = 2 * INDEX_FIELD, CHECKSUM_SIZE = 4 };

struct zarr_array {
    struct reader base;
    char *folder;
    struct zarr_layout layout;
    const struct box *file_shape; /* that of a shard, or else of a chunk */
    struct box chunks_in_file;
    bool is_permuted;
};

/* The file that a thread read last. */
struct stored_file {
    char *path;
    struct source *source; /* NULL if it does not exist */
    struct chunk_decoder index;
};

static void clear_stored_file(void *state)
{
    struct stored_file *file = state;
    g_free(file->path);
    source_unref(file->source);
    decoder_clear(&file->index);
}

static char *path_of_chunk(const struct zarr_array *array, const struct box *chunk)
{
    GString *path = g_string_new(array->folder);
    g_string_append(path, array->layout.has_prefix ? "/c" : "/");
    for (int axis = 0; axis < chunk->rank; axis++) {
        if (axis > 0 || array->layout.has_prefix)
            g_string_append_c(path, array->layout.separator);
        g_string_append_printf(path, "%" G_GUINT64_FORMAT,
                               (uint64_t)(chunk->start[axis] / array->file_shape->count[axis]));
    }
    if (chunk->rank == 0 && !array->layout.has_prefix)
        g_string_append_c(path, '0');
    return g_string_free(path, false);
}

static bool read_stored(struct chunk_decoder *decoder, struct cursor *cursor, struct byte_range range,
                        GError **error)
{
    if (range.size > range.source->size)
        return fail(error, "is cut short");
    return buffer_reserve(&decoder->chunk, range.size, error) &&
           source_read(range.source, cursor, range.offset, range.size, decoder->chunk.bytes, error);
}

static bool read_index(const struct zarr_array *array, struct stored_file *file, struct cursor *cursor,
                       GError **error)
{
    const struct zarr_layout *layout = &array->layout;
    const size_t size = box_volume(&array->chunks_in_file) * INDEX_ENTRY;
    struct byte_range range = {file->source, 0, size + (size_t)layout->index_pipeline.count * CHECKSUM_SIZE};
    range.offset = layout->index_comes_first ? 0 : file->source->size - range.size;
    return read_stored(&file->index, cursor, range, error) &&
           decoder_run(&file->index, &layout->index_pipeline, 0, range.size, size, error);
}

/* Takes `path` over. */
static bool open_stored_file(const struct zarr_array *array, struct stored_file *file, char *path,
                             struct cursor *cursor, GError **error)
{
    g_clear_pointer(&file->source, source_unref);
    g_free(file->path);
    file->path = path;
    /* A link that leads nowhere is a chunk that was lost, and not one that was never written. */
    struct stat status;
    if (lstat(path, &status) != 0 && errno == ENOENT)
        return true;
    file->source = source_of_file(path, error);
    return file->source && (!array->layout.is_sharded || read_index(array, file, cursor, error));
}

/* Returns false for a chunk that the shard does not hold. */
static bool find_in_shard(const struct zarr_array *array, const struct stored_file *file,
                          const struct box *chunk, struct byte_range *range)
{
    hsize_t cell[H5S_MAX_RANK];
    for (int axis = 0; axis < chunk->rank; axis++)
        cell[axis] = chunk->start[axis] % array->file_shape->count[axis] / chunk->count[axis];
    const uint8_t *entry = file->index.chunk.bytes + box_offset(&array->chunks_in_file, cell) * INDEX_ENTRY;
    range->offset = load_unsigned(entry, INDEX_FIELD, array->layout.index_is_big_endian);
    range->size = load_unsigned(entry + INDEX_FIELD, INDEX_FIELD, array->layout.index_is_big_endian);
    return range->offset != UINT64_MAX || range->size != UINT64_MAX;
}

static void swap_buffers(struct chunk_decoder *decoder)
{
    struct buffer chunk = decoder->chunk;
    decoder->chunk = decoder->spare;
    decoder->spare = chunk;
}

/* Strings of variable length are stored as their count, and then each one's length and bytes. */
static bool point_to_strings(struct chunk_decoder *decoder, size_t size, uint64_t count, GError **error)
{
    enum { LENGTH = 4 };
    const uint8_t *bytes = decoder->chunk.bytes;
    if (size / LENGTH <= count || load_unsigned(bytes, LENGTH, false) != count)
        return fail(error, "has a damaged chunk of strings");
    if (!buffer_reserve(&decoder->spare, count * sizeof(char *), error))
        return false;
    GStringChunk *texts = g_string_chunk_new(size);
    cursor_hold(texts, (GDestroyNotify)g_string_chunk_free);
    for (size_t i = 0, at = LENGTH; i < count; i++) {
        size_t length = size - at < LENGTH ? SIZE_MAX / 2 : load_unsigned(bytes + at, LENGTH, false);
        if (LENGTH + length > size - at || memchr(bytes + at + LENGTH, '\0', length))
            return fail(error, "has a chunk of strings that is damaged or holds a NUL");
        ((char **)decoder->spare.bytes)[i] =
            g_string_chunk_insert_len(texts, (const char *)bytes + at + LENGTH, (gssize)length);
        at += LENGTH + length;
    }
    swap_buffers(decoder);
    return true;
}

static bool restore_order(const struct zarr_array *array, struct chunk_decoder *decoder, GError **error)
{
    const struct box *chunk = &array->layout.chunk;
    uint64_t strides[H5S_MAX_RANK], size = array->base.type->size;
    for (int axis = chunk->rank - 1; axis >= 0; axis--) {
        strides[array->layout.order[axis]] = size;
        size *= chunk->count[array->layout.order[axis]];
    }
    if (!buffer_reserve(&decoder->spare, size, error))
        return false;
    box_gather(decoder->spare.bytes, chunk, decoder->chunk.bytes, strides, array->base.type->size);
    swap_buffers(decoder);
    return true;
}

static bool decode_chunk(const struct zarr_array *array, struct chunk_decoder *decoder, size_t stored,
                         GError **error)
{
    const struct zarr_layout *layout = &array->layout;
    const uint64_t count = box_volume(&layout->chunk);
    bool ok = layout->type->indirect
                  ? decoder_run_unsized(decoder, &layout->pipeline, &stored, error) &&
                        point_to_strings(decoder, stored, count, error)
                  : decoder_run(decoder, &layout->pipeline, 0, stored, count * layout->type->size, error);
    return ok && (!array->is_permuted || restore_order(array, decoder, error));
}

static enum chunk_status load_chunk(const struct reader *reader, struct cursor *cursor,
                                    const struct box *chunk, struct chunk_decoder *decoder, GError **error)
{
    const struct zarr_array *array = (const void *)reader;
    struct stored_file *file = cursor_state(cursor, reader->serial, sizeof *file, clear_stored_file);
    g_autofree char *path = path_of_chunk(array, chunk);
    bool ok = g_strcmp0(path, file->path) == 0 ||
              open_stored_file(array, file, g_steal_pointer(&path), cursor_inner(cursor), error);
    if (ok && !file->source)
        return CHUNK_ABSENT;
    struct byte_range range = {file->source, 0, ok ? file->source->size : 0};
    if (ok && array->layout.is_sharded && !find_in_shard(array, file, chunk, &range))
        return CHUNK_ABSENT;
    if (ok && read_stored(decoder, cursor_inner(cursor), range, error) &&
        decode_chunk(array, decoder, range.size, error))
        return CHUNK_LOADED;
    g_prefix_error(error, "is stored in %s, which ", file->path);
    g_clear_pointer(&file->path, g_free);
    return CHUNK_FAILED;
}

static bool read_fill(const struct reader *reader, const struct box *part, uint8_t *out,
                      GError **error G_GNUC_UNUSED)
{
    const void *fill = g_bytes_get_data(((const struct zarr_array *)reader)->layout.fill, NULL);
    fill_elements(out, box_volume(part), reader->type->indirect ? (const void *)&fill : fill,
                  reader->type->size);
    return true;
}

static const uint8_t *fetch_zarr(const struct reader *reader, struct cursor *cursor, const struct box *box,
                                 uint8_t *out, GError **error)
{
    static const struct chunk_methods methods = {load_chunk, read_fill};
    return chunked_fetch(&methods, reader, cursor, box, out, error);
}

/* Adds the box of each file below `folder`, whose name gives its place from `axis` on. Returns false if there
 * are too many, or if they cannot be listed. */
static bool list_files(const struct zarr_array *array, const char *folder, struct box part, int axis,
                       GArray *parts)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        const char *at = name + (axis == 0 && *name == 'c' ? 1 + (name[1] == '.') : 0);
        int next = axis;
        for (char *end; g_ascii_isdigit(*at) && next < part.rank; next++, at = end + (*end == '.'))
            part.start[next] = g_ascii_strtoull(at, &end, 10) * part.count[next];
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (*at || (next == axis && !g_str_equal(name, "c")))
            continue;
        if (next < part.rank && !list_files(array, path, part, next, parts))
            return false;
        if (next == part.rank && box_meets(&part, &array->base.whole)) {
            struct box inside;
            box_intersect(&inside, &part, &array->base.whole);
            g_array_append_val(parts, inside);
        }
        if (parts->len > MAX_LISTED_FILES)
            return false;
    }
    return entries;
}

static GArray *written_files(const struct reader *reader)
{
    const struct zarr_array *array = (const void *)reader;
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(struct box));
    struct box files;
    box_cells(&files, &reader->whole, array->file_shape->count);
    bool are_few = list_files(array, array->folder, *array->file_shape, 0, parts) &&
                   parts->len <= box_volume(&files) / 2;
    return are_few ? g_steal_pointer(&parts) : NULL;
}

static void clear_zarr(struct reader *reader)
{
    struct zarr_array *array = (void *)reader;
    g_free(array->folder);
    g_bytes_unref(array->layout.fill);
}

/* Sets how many chunks a file has along each axis. */
static bool check_shapes(const struct zarr_layout *layout, struct box *chunks_in_file, GError **error)
{
    const struct box *file = layout->is_sharded ? &layout->shard : &layout->chunk;
    *chunks_in_file = (struct box){.rank = layout->whole.rank};
    bool is_sound = layout->chunk.rank == layout->whole.rank && file->rank == layout->whole.rank;
    double index_size = INDEX_ENTRY;
    for (int axis = 0; is_sound && axis < file->rank; axis++) {
        is_sound = layout->chunk.count[axis] && file->count[axis] &&
                   file->count[axis] % layout->chunk.count[axis] == 0;
        chunks_in_file->count[axis] = is_sound ? file->count[axis] / layout->chunk.count[axis] : 0;
        index_size *= (double)chunks_in_file->count[axis];
    }
    uint64_t size;
    if (!is_sound)
        return fail(error, "has a damaged chunk shape");
    if (!array_size(layout->type, &layout->chunk, &size, NULL) || size > MAX_CHUNK_SIZE)
        return fail(error, "has chunks of more than 2 GiB");
    if (index_size > MAX_INDEX_SIZE)
        return fail(error, "has shards of more than 4 million chunks");
    return array_size(layout->type, &layout->whole, &size, error);
}

struct reader *zarr_array_new(const char *folder, const struct zarr_layout *layout, GError **error)
{
    static const struct reader_methods methods = {fetch_zarr, written_files, clear_zarr};
    struct box chunks_in_file;
    if (!check_shapes(layout, &chunks_in_file, error))
        return NULL;
    struct zarr_array *array = reader_new(sizeof *array, &methods, layout->type, &layout->whole);
    array->folder = g_strdup(folder);
    array->layout = *layout;
    g_bytes_ref(layout->fill);
    array->file_shape = layout->is_sharded ? &array->layout.shard : &array->layout.chunk;
    array->chunks_in_file = chunks_in_file;
    array->base.storage = (struct storage){.chunked = true, .compressed = layout->pipeline.count > 0};
    for (int axis = 0; axis < layout->whole.rank; axis++) {
        array->base.storage.chunk[axis] = layout->chunk.count[axis];
        array->is_permuted |= layout->order[axis] != axis;
    }
    return &array->base;
}
