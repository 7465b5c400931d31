/* Undoes the compression and the other encodings of chunks, for all formats. */
#pragma once

#include "io/buffer.h"

enum codec_id {
    CODEC_ZLIB,
    CODEC_SHUFFLE,
    CODEC_FLETCHER32,
    CODEC_CRC32C,
    CODEC_GZIP,
    CODEC_LZF,
    CODEC_ZSTD,
    CODEC_BLOSC,
    CODEC_LZ4,        /* a bare block, as in VTK */
    CODEC_LZ4_SIZED,  /* the decoded size and then a block, as in Zarr */
    CODEC_LZ4_FRAMED, /* a series of blocks with their sizes, as in HDF5 */
    CODEC_XZ,
    CODEC_BZIP2,
    CODEC_DELTA, /* differences of little-endian integers */
    CODEC_COUNT
};

struct codec {
    enum codec_id id;
    size_t width; /* of an element, for shuffle and delta */
};

enum { PIPELINE_MAX_CODECS = 6 };

/* In the order of writing. */
struct pipeline {
    int count;
    struct codec codecs[PIPELINE_MAX_CODECS];
};

/* Fails, naming the library, if this build lacks it. */
bool codec_is_built(enum codec_id id, GError **error);

/* The checksum of HDF5's chunks. */
uint32_t fletcher32(const uint8_t *bytes, size_t size);

/* One thread's working memory. Starts zeroed. */
struct chunk_decoder {
    struct buffer chunk, spare;
    struct libdeflate_decompressor *inflater;
    struct ZSTD_DCtx_s *zstd;
};

void decoder_clear(struct chunk_decoder *decoder);
/* Replaces the `stored_size` bytes of `decoder->chunk` by the `size` bytes that they encode. Bit i of
 * `skipped` is set if codec i was not applied. */
bool decoder_run(struct chunk_decoder *decoder, const struct pipeline *pipeline, uint32_t skipped,
                 size_t stored_size, size_t size, GError **error);
/* The same where the decoded size is not known beforehand. `size` is the stored one, and then that. */
bool decoder_run_unsized(struct chunk_decoder *decoder, const struct pipeline *pipeline, size_t *size,
                         GError **error);
