#include "io/codec.h"

#include "base/error.h"
#include "base/floats.h"
#include "io/source.h"

#include <libdeflate.h>
#include <string.h>

#ifdef HAVE_BLOSC
#include <blosc.h>
#endif
#ifdef HAVE_BZIP2
#include <bzlib.h>
#endif
#ifdef HAVE_LZ4
#include <lz4.h>
#endif
#ifdef HAVE_LZF
#include <lzf.h>
#endif
#ifdef HAVE_XZ
#include <lzma.h>
#endif
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

enum { CHECKSUM_SIZE = 4 };

/* The input of one codec, and the room for its output. */
struct transfer {
    uint8_t *in, *out;
    size_t size, room, width;
    struct chunk_decoder *decoder;
};

/* Returns the decoded size, or a negative number for data that is damaged or does not fit the room. */
typedef gssize decode_function(const struct transfer *transfer);

void decoder_clear(struct chunk_decoder *decoder)
{
    libdeflate_free_decompressor(decoder->inflater);
#ifdef HAVE_ZSTD
    ZSTD_freeDCtx(decoder->zstd);
#endif
    buffer_clear(&decoder->chunk);
    buffer_clear(&decoder->spare);
}

__attribute__((always_inline)) static inline void
interleave(uint8_t *restrict out, const uint8_t *restrict in, size_t count, size_t width)
{
    for (size_t i = 0; i < count; i++)
#pragma GCC unroll 16
        for (size_t byte = 0; byte < width; byte++)
            out[i * width + byte] = in[byte * count + i];
}

VECTORISED static void unshuffle(uint8_t *restrict out, const uint8_t *restrict in, size_t size, size_t width)
{
    size_t count = size / width;
    switch (width) {
    case 2: interleave(out, in, count, 2); break;
    case 4: interleave(out, in, count, 4); break;
    case 8: interleave(out, in, count, 8); break;
    case 16: interleave(out, in, count, 16); break;
    default: interleave(out, in, count, width); break;
    }
    memcpy(out + count * width, in + count * width, size % width);
}

/* In ones' complement arithmetic, which keeps a sum that is not zero from becoming zero. */
static uint64_t fold(uint64_t sum)
{
    return sum ? (sum - 1) % 0xffff + 1 : 0;
}

VECTORISED uint32_t fletcher32(const uint8_t *bytes, size_t size)
{
    enum { RUN = 256 }; /* words whose weighted sum fits 32 bits */
    uint64_t plain = 0, weighted = 0;
    for (size_t at = 0; at < size / 2; at += RUN) {
        uint32_t count = (uint32_t)MIN(RUN, size / 2 - at), run_plain = 0, run_weighted = 0;
        const uint8_t *run = bytes + 2 * at;
        for (size_t i = 0; i < count; i++) {
            uint32_t word = (uint32_t)run[2 * i] << 8 | run[2 * i + 1];
            run_plain += word;
            run_weighted += (count - (uint32_t)i) * word;
        }
        weighted = fold(weighted + count * plain + run_weighted);
        plain = fold(plain + run_plain);
    }
    if (size % 2) {
        plain = fold(plain + ((uint64_t)bytes[size - 1] << 8));
        weighted = fold(weighted + plain);
    }
    return (uint32_t)(weighted << 16 | plain);
}

static uint32_t crc32c(const uint8_t *bytes, size_t size)
{
    enum { POLYNOMIAL = (int)0x82f63b78 };
    uint32_t table[256], sum = UINT32_MAX;
    for (uint32_t byte = 0; byte < G_N_ELEMENTS(table); byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (-(table[byte] & 1) & (uint32_t)POLYNOMIAL);
    }
    for (size_t i = 0; i < size; i++)
        sum = sum >> 8 ^ table[(sum ^ bytes[i]) & 0xff];
    return ~sum;
}

static bool checksum_holds(enum codec_id id, const uint8_t *bytes, size_t size)
{
    if (size < CHECKSUM_SIZE)
        return false;
    size -= CHECKSUM_SIZE;
    uint64_t stored = load_unsigned(bytes + size, CHECKSUM_SIZE, false);
    if (id == CODEC_CRC32C)
        return stored == crc32c(bytes, size);
    /* Releases of HDF5 before 1.6.3 swapped the bytes of each half. */
    uint32_t sum = fletcher32(bytes, size);
    return stored == sum || stored == ((sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff));
}

static gssize decode_shuffle(const struct transfer *transfer)
{
    unshuffle(transfer->out, transfer->in, transfer->size, transfer->width);
    return (gssize)transfer->size;
}

static gssize decode_delta(const struct transfer *transfer)
{
    const size_t width = transfer->width;
    if (width > sizeof(uint64_t) || transfer->size % width)
        return -1;
    uint64_t sum = 0;
    for (size_t at = 0; at < transfer->size; at += width) {
        sum += load_unsigned(transfer->in + at, width, false);
        memcpy(transfer->out + at, &(uint64_t){GUINT64_TO_LE(sum)}, width);
    }
    return (gssize)transfer->size;
}

static gssize inflate_with(__typeof__(libdeflate_zlib_decompress) *inflate, const struct transfer *transfer)
{
    struct chunk_decoder *decoder = transfer->decoder;
    if (!decoder->inflater)
        decoder->inflater = libdeflate_alloc_decompressor();
    size_t size;
    enum libdeflate_result result =
        inflate(decoder->inflater, transfer->in, transfer->size, transfer->out, transfer->room, &size);
    return result == LIBDEFLATE_SUCCESS ? (gssize)size : -1;
}

static gssize decode_zlib(const struct transfer *transfer)
{
    return inflate_with(libdeflate_zlib_decompress, transfer);
}

static gssize decode_gzip(const struct transfer *transfer)
{
    return inflate_with(libdeflate_gzip_decompress, transfer);
}

/* For the libraries that count in ints. */
G_GNUC_UNUSED static int as_int(size_t size)
{
    return (int)MIN(size, INT_MAX);
}

#ifdef HAVE_LZF
static gssize decode_lzf(const struct transfer *transfer)
{
    if (transfer->size == 0)
        return -1;
    unsigned size = lzf_decompress(transfer->in, (unsigned)as_int(transfer->size), transfer->out,
                                   (unsigned)as_int(transfer->room));
    return size ? (gssize)size : -1;
}
#else
#define decode_lzf NULL
#endif

#ifdef HAVE_ZSTD
static gssize decode_zstd(const struct transfer *transfer)
{
    struct chunk_decoder *decoder = transfer->decoder;
    if (!decoder->zstd)
        decoder->zstd = ZSTD_createDCtx();
    size_t size =
        ZSTD_decompressDCtx(decoder->zstd, transfer->out, transfer->room, transfer->in, transfer->size);
    return ZSTD_isError(size) ? -1 : (gssize)size;
}
#else
#define decode_zstd NULL
#endif

#ifdef HAVE_BLOSC
static gssize decode_blosc(const struct transfer *transfer)
{
    size_t size;
    if (blosc_cbuffer_validate(transfer->in, transfer->size, &size) != 0 || size > transfer->room)
        return -1;
    return blosc_decompress_ctx(transfer->in, transfer->out, size, 1);
}
#else
#define decode_blosc NULL
#endif

#ifdef HAVE_LZ4
static gssize decode_lz4_block(const uint8_t *in, size_t size, uint8_t *out, size_t room)
{
    return LZ4_decompress_safe((const char *)in, (char *)out, as_int(size), as_int(room));
}

static gssize decode_lz4(const struct transfer *transfer)
{
    return decode_lz4_block(transfer->in, transfer->size, transfer->out, transfer->room);
}

static gssize decode_lz4_sized(const struct transfer *transfer)
{
    enum { HEADER = 4 };
    if (transfer->size < HEADER)
        return -1;
    return decode_lz4_block(transfer->in + HEADER, transfer->size - HEADER, transfer->out, transfer->room);
}

/* The decoded size and that of a block come first. Each block then follows its own stored size, and is
 * stored as it is if it would not shrink. All sizes are big-endian. */
static gssize decode_lz4_framed(const struct transfer *transfer)
{
    enum { TOTAL_SIZE = 8, BLOCK_SIZE = 4 };
    if (transfer->size < TOTAL_SIZE + BLOCK_SIZE)
        return -1;
    size_t total = load_unsigned(transfer->in, TOTAL_SIZE, true);
    size_t block = load_unsigned(transfer->in + TOTAL_SIZE, BLOCK_SIZE, true), at = TOTAL_SIZE + BLOCK_SIZE;
    if (total > transfer->room || block == 0)
        return -1;
    for (size_t done = 0; done < total; done += block) {
        if (transfer->size - at < BLOCK_SIZE)
            return -1;
        size_t wanted = MIN(block, total - done), stored = load_unsigned(transfer->in + at, BLOCK_SIZE, true);
        at += BLOCK_SIZE;
        if (stored > transfer->size - at)
            return -1;
        if (stored == wanted)
            memcpy(transfer->out + done, transfer->in + at, wanted);
        else if (decode_lz4_block(transfer->in + at, stored, transfer->out + done, wanted) != (gssize)wanted)
            return -1;
        at += stored;
    }
    return (gssize)total;
}
#else
#define decode_lz4 NULL
#define decode_lz4_sized NULL
#define decode_lz4_framed NULL
#endif

#ifdef HAVE_XZ
static gssize decode_xz(const struct transfer *transfer)
{
    uint64_t most_memory = 256 << 20; /* four times what the highest preset takes */
    size_t taken = 0, size = 0;
    lzma_ret result = lzma_stream_buffer_decode(&most_memory, 0, NULL, transfer->in, &taken, transfer->size,
                                                transfer->out, &size, transfer->room);
    return result == LZMA_OK ? (gssize)size : -1;
}
#else
#define decode_xz NULL
#endif

#ifdef HAVE_BZIP2
static gssize decode_bzip2(const struct transfer *transfer)
{
    unsigned size = (unsigned)as_int(transfer->room);
    int result = BZ2_bzBuffToBuffDecompress((char *)transfer->out, &size, (char *)transfer->in,
                                            (unsigned)as_int(transfer->size), 0, 0);
    return result == BZ_OK ? (gssize)size : -1;
}
#else
#define decode_bzip2 NULL
#endif

static const struct {
    decode_function *decode;
    const char *library; /* one that a build may lack */
} codecs[CODEC_COUNT] = {
    [CODEC_ZLIB] = {decode_zlib, NULL},
    [CODEC_SHUFFLE] = {decode_shuffle, NULL},
    [CODEC_GZIP] = {decode_gzip, NULL},
    [CODEC_DELTA] = {decode_delta, NULL},
    [CODEC_LZF] = {decode_lzf, "liblzf"},
    [CODEC_ZSTD] = {decode_zstd, "libzstd"},
    [CODEC_BLOSC] = {decode_blosc, "libblosc"},
    [CODEC_LZ4] = {decode_lz4, "liblz4"},
    [CODEC_LZ4_SIZED] = {decode_lz4_sized, "liblz4"},
    [CODEC_LZ4_FRAMED] = {decode_lz4_framed, "liblz4"},
    [CODEC_XZ] = {decode_xz, "liblzma"},
    [CODEC_BZIP2] = {decode_bzip2, "libbz2"},
};

bool codec_is_built(enum codec_id id, GError **error)
{
    return codecs[id].decode || !codecs[id].library ||
           fail(error, "needs %s, and this fpcompare was built without it", codecs[id].library);
}

enum outcome { DECODED, DAMAGED_OR_TOO_LARGE, FAILED };

/* Undoes one codec on the `*size` bytes of the decoder's chunk. Unless that succeeds, they stay as they are.
 */
static enum outcome undo(struct chunk_decoder *decoder, struct codec codec, size_t *size, size_t room,
                         GError **error)
{
    if (codec.id == CODEC_FLETCHER32 || codec.id == CODEC_CRC32C) {
        if (!checksum_holds(codec.id, decoder->chunk.bytes, *size)) {
            fail(error, "has a chunk with a bad checksum");
            return FAILED;
        }
        *size -= CHECKSUM_SIZE;
        return DECODED;
    }
    if (!codec_is_built(codec.id, error) || !buffer_reserve(&decoder->spare, MAX(*size, room), error))
        return FAILED;
    struct buffer in = decoder->chunk, out = decoder->spare;
    gssize decoded =
        codecs[codec.id].decode(&(struct transfer){in.bytes, out.bytes, *size, room, codec.width, decoder});
    if (decoded < 0)
        return DAMAGED_OR_TOO_LARGE;
    *size = (size_t)decoded;
    decoder->chunk = out;
    decoder->spare = in;
    return DECODED;
}

static bool fail_for(enum outcome outcome, GError **error)
{
    return outcome != FAILED && fail(error, "has a chunk whose compressed data is damaged");
}

bool decoder_run(struct chunk_decoder *decoder, const struct pipeline *pipeline, uint32_t skipped,
                 size_t stored_size, size_t size, GError **error)
{
    g_assert(decoder->chunk.bytes);
    /* What lies between two codecs may hold checksums, or have grown in a first compression. */
    size_t held = stored_size, room = size + size / 128 + 1024;
    for (int i = pipeline->count - 1; i >= 0; i--) {
        enum outcome outcome =
            skipped >> i & 1 ? DECODED : undo(decoder, pipeline->codecs[i], &held, room, error);
        if (outcome != DECODED)
            return fail_for(outcome, error);
    }
    return held == size || fail(error, "has a damaged chunk, of %zu bytes where %zu belong", held, size);
}

bool decoder_run_unsized(struct chunk_decoder *decoder, const struct pipeline *pipeline, size_t *size,
                         GError **error)
{
    enum { GROWTH = 8, FIRST_ROOM = 1 << 12, MOST_INFLATION = 1 << 16, MOST_ROOM = 1 << 30 };
    for (int i = pipeline->count - 1; i >= 0; i--) {
        size_t room = MAX(FIRST_ROOM, GROWTH * *size);
        enum outcome outcome = undo(decoder, pipeline->codecs[i], size, room, error);
        while (outcome == DAMAGED_OR_TOO_LARGE && room < MIN(MOST_ROOM, (*size + 1) * MOST_INFLATION)) {
            room = MIN(room * GROWTH, MOST_ROOM);
            outcome = undo(decoder, pipeline->codecs[i], size, room, error);
        }
        if (outcome != DECODED)
            return fail_for(outcome, error);
    }
    return true;
}
