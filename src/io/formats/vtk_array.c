/* Binary data is its length in bytes and then the bytes. Compressed data begins with the count of its blocks,
 * the size of one, the size of the last if that is shorter, and the stored size of each. Either may be in
 * base64. */
#include "io/formats/vtk_array.h"

#include "base/error.h"
#include "io/flat.h"
#include "io/formats/ascii.h"
#include "io/input.h"
#include "io/stream.h"

#include <string.h>

/* No codec of VTK's makes more bytes than this of one. */
enum { MOST_INFLATION = 1 << 13 };
/* Each thread would decode all of a block for its own part of it, so larger ones are left to one thread. */
enum { LARGE_BLOCK = 4 << 20 };

static bool find_appended(struct vtk_encoding *encoding, const struct xml_document *document, GError **error)
{
    const struct xml_element *appended = xml_child(document->root, "AppendedData");
    if (!appended)
        return true;
    struct input input;
    input_open(&input, document->file);
    input_seek(&input, document->end);
    input_find(&input, '_');
    input_skip(&input, input_left(&input) > 0);
    encoding->appended = (struct byte_range){document->file, input_offset(&input), input_left(&input)};
    encoding->appended_is_base64 = g_str_equal(xml_attribute(appended, "encoding", ""), "base64");
    return input_close(&input, error);
}

bool vtk_encoding_read(struct vtk_encoding *encoding, const struct xml_document *document, GError **error)
{
    const struct xml_element *root = document->root;
    const char *compressor = xml_attribute(root, "compressor", "");
    *encoding = (struct vtk_encoding){
        .is_big_endian = g_str_equal(xml_attribute(root, "byte_order", ""), "BigEndian"),
        .length_size = g_str_equal(xml_attribute(root, "header_type", ""), "UInt64") ? 8 : 4,
        .is_compressed = *compressor};
    if (g_str_equal(compressor, "vtkLZ4DataCompressor"))
        encoding->codec = CODEC_LZ4;
    else if (g_str_equal(compressor, "vtkLZMADataCompressor"))
        encoding->codec = CODEC_XZ;
    else if (!*compressor || g_str_equal(compressor, "vtkZLibDataCompressor"))
        encoding->codec = CODEC_ZLIB;
    else
        return fail(error, "is compressed by %.40s, which is not read", compressor);
    return find_appended(encoding, document, error);
}

struct blocks {
    struct source base;
    struct source *stored;
    struct pipeline pipeline;
    uint64_t block_size;
    GArray *offsets; /* uint64_t: where each block is stored, and where the last ends */
};

struct block_cache {
    struct chunk_decoder decoder;
    uint64_t start, end; /* of the decoded block */
};

static void clear_block_cache(void *cache)
{
    decoder_clear(&((struct block_cache *)cache)->decoder);
}

static bool load_block(const struct blocks *blocks, struct cursor *cursor, struct block_cache *cache,
                       uint64_t number, GError **error)
{
    const uint64_t *offset = &g_array_index(blocks->offsets, uint64_t, number),
                   stored = offset[1] - offset[0];
    cache->start = cache->end = number * blocks->block_size;
    const uint64_t size = MIN(blocks->block_size, blocks->base.size - cache->start);
    if (!buffer_reserve(&cache->decoder.chunk, stored, error) ||
        !source_read(blocks->stored, cursor_inner(cursor), *offset, stored, cache->decoder.chunk.bytes,
                     error) ||
        !decoder_run(&cache->decoder, &blocks->pipeline, 0, stored, size, error))
        return false;
    cache->end += size;
    return true;
}

static bool read_blocks(const struct source *base, struct cursor *cursor, uint64_t offset, size_t size,
                        uint8_t *out, GError **error)
{
    const struct blocks *blocks = (const void *)base;
    struct block_cache *cache = cursor_state(cursor, base->serial, sizeof *cache, clear_block_cache);
    for (size_t part; size > 0; out += part, offset += part, size -= part) {
        bool is_cached = offset >= cache->start && offset < cache->end;
        if (!is_cached && !load_block(blocks, cursor, cache, offset / blocks->block_size, error))
            return false;
        part = MIN(size, cache->end - offset);
        memcpy(out, cache->decoder.chunk.bytes + (offset - cache->start), part);
    }
    return true;
}

static void clear_blocks(struct source *base)
{
    struct blocks *blocks = (void *)base;
    source_unref(blocks->stored);
    g_array_unref(blocks->offsets);
}

/* Reads the next `count` lengths of a header into `lengths`. */
static bool read_lengths(const struct vtk_encoding *encoding, const struct source *stored,
                         struct cursor *cursor, uint64_t first, uint64_t count, uint64_t *lengths,
                         GError **error)
{
    const size_t size = encoding->length_size;
    uint8_t *bytes = (uint8_t *)lengths;
    if (!source_read(stored, cursor, first * size, count * size, bytes, error))
        return false;
    for (uint64_t i = count; i-- > 0;)
        lengths[i] = load_unsigned(bytes + i * size, size, encoding->is_big_endian);
    return true;
}

static struct source *open_blocks(const struct vtk_encoding *encoding, struct source *stored, GError **error)
{
    enum { COUNT, BLOCK_SIZE, LAST_SIZE, FIELDS };
    static const struct source_methods methods = {read_blocks, clear_blocks};
    g_auto(Cursor) cursor = {0};
    uint64_t header[FIELDS] = {0};
    if (!read_lengths(encoding, stored, &cursor, COUNT, 1, header, error) ||
        (header[COUNT] &&
         !read_lengths(encoding, stored, &cursor, BLOCK_SIZE, 2, header + BLOCK_SIZE, error)))
        return NULL;
    const uint64_t count = header[COUNT],
                   last_size = header[LAST_SIZE] ? header[LAST_SIZE] : header[BLOCK_SIZE];
    bool is_sound =
        count <= MIN(stored->size / encoding->length_size, INT32_MAX) && last_size <= header[BLOCK_SIZE];
    struct blocks *blocks = source_new(sizeof *blocks, &methods, 0);
    g_autoptr(Source) source = &blocks->base;
    blocks->stored = source_ref(stored);
    blocks->pipeline = (struct pipeline){1, {{encoding->codec, 0}}};
    blocks->block_size = header[BLOCK_SIZE];
    blocks->offsets = g_array_new(false, false, sizeof(uint64_t));
    uint64_t offset = (FIELDS + count) * encoding->length_size;
    g_array_append_val(blocks->offsets, offset);
    for (uint64_t done = 0, sizes[1024]; is_sound && done < count; done++) {
        const size_t at = done % G_N_ELEMENTS(sizes);
        if (at == 0 && !read_lengths(encoding, stored, &cursor, FIELDS + done,
                                     MIN(count - done, G_N_ELEMENTS(sizes)), sizes, error))
            return NULL;
        const uint64_t size = done + 1 < count ? blocks->block_size : last_size;
        is_sound =
            offset <= stored->size && sizes[at] <= stored->size - offset && size / MOST_INFLATION < sizes[at];
        offset += sizes[at];
        source->size += size;
        g_array_append_val(blocks->offsets, offset);
    }
    source->sequential = stored->sequential || blocks->block_size > LARGE_BLOCK;
    return is_sound || fail(error, "is cut short, or its header claims more than the file holds")
               ? g_steal_pointer(&source)
               : NULL;
}

static struct source *open_uncompressed(const struct vtk_encoding *encoding, struct source *stored,
                                        GError **error)
{
    g_auto(Cursor) cursor = {0};
    uint64_t size;
    if (!read_lengths(encoding, stored, &cursor, 0, 1, &size, error))
        return NULL;
    if (size <= stored->size - encoding->length_size)
        return source_of_ranges(&(struct byte_range){stored, encoding->length_size, size}, 1);
    fail(error, "is cut short, or its header claims more than the file holds");
    return NULL;
}

/* The bytes of an array that is not in ASCII. */
static struct source *open_bytes(const struct vtk_encoding *encoding, const struct xml_element *array,
                                 GError **error)
{
    g_autoptr(Source) content = xml_content(array);
    struct byte_range range = {content, 0, content->size};
    const bool is_appended = g_ascii_strcasecmp(xml_attribute(array, "format", ""), "appended") == 0;
    if (is_appended) {
        int64_t offset;
        range = encoding->appended;
        if (!range.source || xml_integers(xml_attribute(array, "offset", ""), &offset, 1) != 1 ||
            (uint64_t)offset > range.size) {
            fail(error, "lies outside the appended data, which is absent or cut short");
            return NULL;
        }
        range.offset += (uint64_t)offset;
        range.size -= (uint64_t)offset;
    } else if (range.size == 0) {
        return source_ref(content);
    }
    g_autoptr(Source) stored =
        !is_appended || encoding->appended_is_base64 ? source_of_base64(range) : source_of_ranges(&range, 1);
    return (encoding->is_compressed ? open_blocks : open_uncompressed)(encoding, stored, error);
}

/* Bits and strings are compared as the bytes that hold them. */
static struct datatype *type_named(const char *name, bool is_big_endian, bool *is_packed)
{
    const char *digits = name + strcspn(name, G_CSET_DIGITS);
    *is_packed = g_str_equal(name, "Bit") || g_str_equal(name, "String");
    g_autofree char *short_name = g_strdup_printf("%c%s", g_ascii_tolower(*name), digits);
    return datatype_named(*is_packed ? "u8" : short_name, is_big_endian ? H5T_ORDER_BE : H5T_ORDER_LE);
}

/* Sets the shape of `count` values. Those that do not fit the grid are one tuple after another. */
static bool find_shape(struct box *whole, uint64_t count, const struct box *tuples, int64_t components,
                       GError **error)
{
    if (components < 1 || count % (uint64_t)components)
        return fail(error, "is cut short, or has a damaged number of components");
    count /= (uint64_t)components;
    if (tuples && count < box_volume(tuples))
        return fail(error, "has %" G_GUINT64_FORMAT " tuples where its grid has %" G_GUINT64_FORMAT, count,
                    box_volume(tuples));
    *whole = tuples && count == box_volume(tuples) ? *tuples : (struct box){.rank = 1, .count = {count}};
    if (components > 1)
        whole->count[whole->rank++] = (hsize_t)components;
    return true;
}

struct reader *vtk_array_open(const struct vtk_encoding *encoding, const struct xml_element *array,
                              const struct box *tuples, GError **error)
{
    bool is_packed;
    const char *type_name = xml_attribute(array, "type", "");
    g_autoptr(Datatype) type = type_named(type_name, encoding->is_big_endian, &is_packed);
    if (!type || !datatype_is_number(type)) {
        fail(error, "has the type '%.40s', which is not read", type_name);
        return NULL;
    }
    int64_t components = 1;
    if (!is_packed && xml_integers(xml_attribute(array, "NumberOfComponents", ""), &components, 1) < 0)
        components = 0;
    const bool is_ascii = g_ascii_strcasecmp(xml_attribute(array, "format", "ascii"), "ascii") == 0;
    g_autoptr(Source) data = is_ascii ? xml_content(array) : open_bytes(encoding, array, error);
    if (!data ||
        (!is_ascii && data->size % type->size && !fail(error, "has a length that does not fit its type")))
        return NULL;
    struct box whole;
    if (!find_shape(&whole, is_ascii ? ascii_count(data) : data->size / type->size, is_packed ? NULL : tuples,
                    components, error))
        return NULL;
    return is_ascii ? ascii_reader(data, type, &whole, error) : reader_of_flat(type, &whole, data, 0, error);
}
