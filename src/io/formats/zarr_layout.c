#include "io/formats/zarr_layout.h"

#include "base/error.h"
#include "io/encode.h"
#include "io/formats/dtype.h"

#include <string.h>

enum { MAX_FILL_SIZE = 1 << 24 };

/* In version 3, a thing is either its name or an object with a name and a configuration. */
static const char *name_of(const json_object *thing)
{
    return json_string(json_member(thing, "name") ? json_member(thing, "name") : thing);
}

static json_object *setting(const json_object *thing, const char *name)
{
    return json_member(json_member(thing, "configuration"), name);
}

/* Adds a codec that turns bytes into bytes. `settings` holds its parameters. */
static bool add_codec(struct pipeline *pipeline, const char *name, const json_object *settings,
                      GError **error)
{
    static const char *const names[CODEC_COUNT] = {[CODEC_ZLIB] = "zlib",
                                                   [CODEC_SHUFFLE] = "shuffle",
                                                   [CODEC_CRC32C] = "crc32c",
                                                   [CODEC_GZIP] = "gzip",
                                                   [CODEC_ZSTD] = "zstd",
                                                   [CODEC_BLOSC] = "blosc",
                                                   [CODEC_LZ4_SIZED] = "lz4",
                                                   [CODEC_XZ] = "lzma",
                                                   [CODEC_BZIP2] = "bz2",
                                                   [CODEC_DELTA] = "delta",
                                                   [CODEC_FLETCHER32] = "fletcher32"};
    name += g_str_has_prefix(name, "numcodecs.") ? strlen("numcodecs.") : 0;
    /* These two lose digits on the way in, and have nothing to undo. */
    const char *dtype = json_string(json_member(settings, "dtype")),
               *astype = json_string(json_member(settings, "astype"));
    bool keeps_type = !*astype || g_str_equal(astype, dtype);
    if (g_str_equal(name, "bitround") || (g_str_equal(name, "quantize") && keeps_type))
        return true;
    struct codec codec = {0, 1};
    while (codec.id < CODEC_COUNT && g_strcmp0(name, names[codec.id]) != 0)
        codec.id++;
    if (codec.id == CODEC_SHUFFLE)
        codec.width = (size_t)MAX(json_object_get_int(json_member(settings, "elementsize")), 1);
    if (codec.id == CODEC_DELTA) {
        g_autoptr(Datatype) type = dtype_from_string(dtype, NULL);
        bool is_plain = type && type->kind == DATATYPE_INTEGER && type->order == H5T_ORDER_LE && keeps_type;
        codec = is_plain ? (struct codec){CODEC_DELTA, type->size} : (struct codec){CODEC_COUNT, 0};
    }
    if (codec.id == CODEC_COUNT || pipeline->count == PIPELINE_MAX_CODECS)
        return fail(error, "is encoded with '%.40s', which is not read", name);
    pipeline->codecs[pipeline->count++] = codec;
    return codec_is_built(codec.id, error);
}

static bool read_version_2(struct zarr_layout *layout, const json_object *metadata, GError **error)
{
    const json_object *filters = json_member(metadata, "filters"),
                      *compressor = json_member(metadata, "compressor");
    bool has_strings = g_str_equal(json_string(json_member(json_item(filters, 0), "id")), "vlen-utf8");
    layout->type =
        has_strings ? datatype_string_pointer() : dtype_read(json_member(metadata, "dtype"), error);
    if (!layout->type)
        return false;
    if (!json_shape(json_member(metadata, "chunks"), &layout->chunk))
        return fail(error, "has a damaged chunk shape");
    layout->separator =
        g_str_equal(json_string(json_member(metadata, "dimension_separator")), "/") ? '/' : '.';
    if (g_str_equal(json_string(json_member(metadata, "order")), "F"))
        for (int axis = 0; axis < layout->whole.rank; axis++)
            layout->order[axis] = layout->whole.rank - 1 - axis;
    for (size_t i = has_strings; i <= json_length(filters); i++) {
        const json_object *codec = i < json_length(filters) ? json_item(filters, i) : compressor;
        if (codec && !add_codec(&layout->pipeline, json_string(json_member(codec, "id")), codec, error))
            return false;
    }
    return true;
}

static bool add_transpose(struct zarr_layout *layout, const json_object *codec, GError **error)
{
    struct box order;
    int before[H5S_MAX_RANK];
    memcpy(before, layout->order, sizeof before);
    uint64_t seen = 0;
    bool is_sound = json_shape(setting(codec, "order"), &order) && order.rank == layout->whole.rank;
    for (int axis = 0; is_sound && axis < order.rank; axis++) {
        is_sound = order.count[axis] < (hsize_t)order.rank && !(seen >> order.count[axis] & 1);
        if (is_sound) {
            seen |= UINT64_C(1) << order.count[axis];
            layout->order[axis] = before[order.count[axis]];
        }
    }
    return is_sound || fail(error, "has a damaged order of axes");
}

static bool is_big_endian(const json_object *bytes_codec)
{
    return g_str_equal(json_string(setting(bytes_codec, "endian")), "big");
}

static bool read_index_codecs(struct zarr_layout *layout, const json_object *codecs, GError **error)
{
    layout->index_is_big_endian = is_big_endian(json_item(codecs, 0));
    bool has_checksum = json_length(codecs) == 2 && g_str_equal(name_of(json_item(codecs, 1)), "crc32c");
    if (has_checksum)
        layout->index_pipeline = (struct pipeline){1, {{CODEC_CRC32C, 0}}};
    return (g_str_equal(name_of(json_item(codecs, 0)), "bytes") &&
            json_length(codecs) == 1U + has_checksum) ||
           fail(error, "has shards whose index is encoded in a way that is not read");
}

static bool read_codecs(struct zarr_layout *layout, const json_object *codecs, H5T_order_t *order,
                        GError **error)
{
    for (size_t i = 0; i < json_length(codecs); i++) {
        const json_object *codec = json_item(codecs, i);
        const char *name = name_of(codec);
        bool ok = true;
        if (g_str_equal(name, "sharding_indexed")) {
            if (layout->is_sharded || json_length(codecs) > 1)
                return fail(error, "has shards that are nested or encoded as a whole, which are not read");
            layout->is_sharded = true;
            layout->shard = layout->chunk;
            layout->index_comes_first = g_str_equal(json_string(setting(codec, "index_location")), "start");
            ok = (json_shape(setting(codec, "chunk_shape"), &layout->chunk) ||
                  fail(error, "has a damaged chunk shape")) &&
                 read_index_codecs(layout, setting(codec, "index_codecs"), error) &&
                 read_codecs(layout, setting(codec, "codecs"), order, error);
        } else if (g_str_equal(name, "transpose")) {
            ok = add_transpose(layout, codec, error);
        } else if (g_str_equal(name, "bytes")) {
            *order = is_big_endian(codec) ? H5T_ORDER_BE : H5T_ORDER_LE;
        } else if (!g_str_equal(name, "vlen-utf8")) {
            ok = add_codec(&layout->pipeline, name, json_member(codec, "configuration"), error);
        }
        if (!ok)
            return false;
    }
    return true;
}

static struct datatype *read_data_type(const json_object *data_type, H5T_order_t order, GError **error);

static struct datatype *read_structure(const json_object *fields, H5T_order_t order, GError **error)
{
    g_autoptr(Datatype) compound = datatype_new(DATATYPE_COMPOUND, 0);
    for (size_t i = 0; i < json_length(fields); i++) {
        const json_object *field = json_item(fields, i);
        bool is_pair = json_length(field);
        struct datatype *member =
            read_data_type(is_pair ? json_item(field, 1) : json_member(field, "data_type"), order, error);
        if (!member)
            return NULL;
        datatype_add_part(compound, member, name_of(is_pair ? json_item(field, 0) : field), compound->size);
        compound->size += member->size;
    }
    bool is_sound = compound->size > 0 && !compound->indirect;
    return is_sound || fail(error, "has a damaged type") ? g_steal_pointer(&compound) : NULL;
}

static struct datatype *read_data_type(const json_object *data_type, H5T_order_t order, GError **error)
{
    static const char *const short_forms[][2] = {{"bfloat", "bf"}, {"float8_", ""}, {"float", "f"},
                                                 {"uint", "u"},    {"int", "i"},    {"complex", "c"}};
    const char *name = name_of(data_type), mark = order == H5T_ORDER_BE ? '>' : '<';
    const int length = json_object_get_int(setting(data_type, "length_bytes"));
    g_autoptr(GString) text = g_string_new(name);
    if (g_str_equal(name, "string"))
        return datatype_string_pointer();
    if (g_str_equal(name, "structured") || g_str_equal(name, "struct"))
        return read_structure(setting(data_type, "fields"), order, error);
    if (g_str_equal(name, "fixed_length_utf32"))
        g_string_printf(text, "%cU%d", mark, length / 4);
    else if (g_str_equal(name, "null_terminated_bytes") || g_str_equal(name, "raw_bytes"))
        g_string_printf(text, "|%c%d", *name == 'n' ? 'S' : 'V', length);
    else if (g_str_equal(name, "numpy.datetime64") || g_str_equal(name, "numpy.timedelta64"))
        g_string_printf(text, "%c%c8[%.0d%s]", mark, strstr(name, "delta") ? 'm' : 'M',
                        json_object_get_int(setting(data_type, "scale_factor")) == 1
                            ? 0
                            : json_object_get_int(setting(data_type, "scale_factor")),
                        json_string(setting(data_type, "unit")));
    if (!g_str_equal(text->str, name))
        return dtype_from_string(text->str, error);
    for (size_t i = 0; i < G_N_ELEMENTS(short_forms); i++)
        g_string_replace(text, short_forms[i][0], short_forms[i][1], 1);
    struct datatype *type = datatype_named(text->str, order);
    if (!type)
        fail(error, "has the type '%.40s', which is not read", name);
    return type;
}

static bool read_version_3(struct zarr_layout *layout, const json_object *metadata, GError **error)
{
    const json_object *grid = json_member(metadata, "chunk_grid"),
                      *keys = json_member(metadata, "chunk_key_encoding");
    if (!g_str_equal(name_of(grid), "regular") || !json_shape(setting(grid, "chunk_shape"), &layout->chunk))
        return fail(error, "has a grid of chunks that is damaged or not regular");
    layout->has_prefix = g_str_equal(name_of(keys), "default");
    if ((!layout->has_prefix && !g_str_equal(name_of(keys), "v2")) ||
        json_length(json_member(metadata, "storage_transformers")))
        return fail(error, "names its chunks in a way that is not read");
    const char *separator = json_string(setting(keys, "separator"));
    layout->separator = (*separator ? *separator == '/' : layout->has_prefix) ? '/' : '.';
    H5T_order_t order = H5T_ORDER_LE;
    if (!read_codecs(layout, json_member(metadata, "codecs"), &order, error))
        return false;
    layout->type = read_data_type(json_member(metadata, "data_type"), order, error);
    return layout->type;
}

/* A float may be a number, "NaN", "Infinity", "-Infinity", or its bits in hexadecimal. */
static void encode_json_number(const struct datatype *type, const json_object *value, uint8_t *out)
{
    const char *text = json_string(value);
    if (g_str_has_prefix(text, "0x"))
        encode_bits(type, g_ascii_strtoull(text, NULL, 16), out);
    else if (type->kind == DATATYPE_FLOAT)
        encode_float(type,
                     number_from_double(*text ? g_ascii_strtod(text, NULL) : json_object_get_double(value)),
                     out);
    else if (json_object_get_int64(value) < 0)
        encode_bits(type, (uint64_t)json_object_get_int64(value), out);
    else
        encode_bits(type, json_object_get_uint64(value), out);
}

static void encode_fill(const struct datatype *type, const json_object *value, uint8_t *out)
{
    const char *text = json_string(value);
    if (datatype_is_number(type) || type->kind == DATATYPE_ENUM) {
        encode_json_number(type, value, out);
    } else if (type->tag && json_object_is_type(value, json_type_int)) {
        g_autoptr(Datatype) count = datatype_integer(MIN(type->size, 8), true, H5T_ORDER_LE);
        encode_json_number(count, value, out);
    } else if (type->is_utf32) {
        g_autoptr(Datatype) code = datatype_integer(sizeof(gunichar), false, type->order);
        const bool is_valid = g_utf8_validate(text, -1, NULL);
        for (size_t at = 0; is_valid && *text && at < type->size;
             at += code->size, text = g_utf8_next_char(text))
            encode_bits(code, g_utf8_get_char(text), out + at);
    } else if (*text) {
        size_t size;
        g_autofree uint8_t *bytes = g_base64_decode(text, &size);
        memcpy(out, bytes, MIN(size, type->size));
    } else {
        for (guint i = 0; type->kind == DATATYPE_COMPOUND && i < type->parts->len; i++) {
            const struct datatype *part = type->parts->pdata[i];
            encode_fill(part, json_length(value) ? json_item(value, i) : json_member(value, part->name),
                        out + part->offset);
        }
    }
}

static bool read_fill(struct zarr_layout *layout, const json_object *value, GError **error)
{
    const struct datatype *type = layout->type;
    if (type->indirect) {
        layout->fill = g_bytes_new(json_string(value), strlen(json_string(value)) + 1);
        return true;
    }
    if (type->size > MAX_FILL_SIZE)
        return fail(error, "has elements of more than 16 MiB");
    uint8_t *fill = g_malloc0(type->size);
    encode_fill(type, value, fill);
    layout->fill = g_bytes_new_take(fill, type->size);
    return true;
}

bool zarr_layout_read(struct zarr_layout *layout, const json_object *metadata, GError **error)
{
    *layout = (struct zarr_layout){0};
    for (int axis = 0; axis < H5S_MAX_RANK; axis++)
        layout->order[axis] = axis;
    if (!json_shape(json_member(metadata, "shape"), &layout->whole))
        return fail(error, "has a damaged shape");
    int version = json_object_get_int(json_member(metadata, "zarr_format"));
    if (version != 2 && version != 3)
        return fail(error, "is of Zarr version %d, and only 2 and 3 are read", version);
    return (version == 2 ? read_version_2 : read_version_3)(layout, metadata, error) &&
           read_fill(layout, json_member(metadata, "fill_value"), error);
}

void zarr_layout_clear(struct zarr_layout *layout)
{
    datatype_unref(layout->type);
    g_clear_pointer(&layout->fill, g_bytes_unref);
}
