#include "io/hdf5/filters.h"

#include <string.h>

/* X(the filter's registered number, its codec) */
#define PLUGINS(X) X(307, BZIP2) X(32000, LZF) X(32001, BLOSC) X(32004, LZ4_FRAMED) X(32015, ZSTD)

static enum codec_id codec_of(H5Z_filter_t filter)
{
    switch (filter) {
    case H5Z_FILTER_DEFLATE: return CODEC_ZLIB;
    case H5Z_FILTER_SHUFFLE: return CODEC_SHUFFLE;
    case H5Z_FILTER_FLETCHER32: return CODEC_FLETCHER32;
#define AS_CASE(number, codec) \
    case number: return CODEC_##codec;
        PLUGINS(AS_CASE)
    default: return CODEC_COUNT;
    }
}

bool h5_read_pipeline(struct pipeline *pipeline, hid_t creation)
{
    pipeline->count = H5Pget_nfilters(creation);
    if (pipeline->count < 0 || pipeline->count > PIPELINE_MAX_CODECS)
        return false;
    for (int i = 0; i < pipeline->count; i++) {
        unsigned width = 0;
        size_t value_count = 1;
        enum codec_id id =
            codec_of(H5Pget_filter2(creation, (unsigned)i, NULL, &value_count, &width, 0, NULL, NULL));
        if (id == CODEC_COUNT || !codec_is_built(id, NULL) || (id == CODEC_SHUFFLE && !width))
            return false;
        pipeline->codecs[i] = (struct codec){id, width};
    }
    return true;
}

/* Replaces the library's buffer by the decoded bytes. Returns how many there are, or 0 on failure. */
static size_t decode_for_library(enum codec_id id, size_t size, size_t *capacity, void **buffer)
{
    struct chunk_decoder decoder = {0};
    void *decoded = NULL;
    if (buffer_reserve(&decoder.chunk, size, NULL)) {
        memcpy(decoder.chunk.bytes, *buffer, size);
        if (decoder_run_unsized(&decoder, &(struct pipeline){1, {{id, 0}}}, &size, NULL))
            decoded = H5allocate_memory(size, false);
    }
    if (decoded) {
        H5free_memory(*buffer);
        *buffer = memcpy(decoded, decoder.chunk.bytes, size);
        *capacity = size;
    }
    decoder_clear(&decoder);
    return decoded ? size : 0;
}

#define AS_FUNCTION(number, codec) \
    static size_t filter_##number(unsigned flags, size_t value_count G_GNUC_UNUSED, \
                                  const unsigned *values G_GNUC_UNUSED, size_t size, size_t *capacity, \
                                  void **buffer) \
    { \
        return flags & H5Z_FLAG_REVERSE ? decode_for_library(CODEC_##codec, size, capacity, buffer) : 0; \
    }
PLUGINS(AS_FUNCTION)

void h5_register_filters(void)
{
#define AS_CLASS(number, codec) {H5Z_CLASS_T_VERS, number, false, true, #codec, NULL, NULL, filter_##number},
    static const H5Z_class2_t classes[] = {PLUGINS(AS_CLASS)};
    static bool done;
    for (size_t i = 0; !done && i < G_N_ELEMENTS(classes); i++)
        if (codec_is_built(codec_of(classes[i].id), NULL))
            H5Zregister(&classes[i]);
    done = true;
}
