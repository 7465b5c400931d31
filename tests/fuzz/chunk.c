/* The decoder of chunks, on any stored bytes under any pipeline. It gives the whole chunk or an error. */
#include "io/codec.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { MOST_CODECS = 3 };
    enum { COUNT = MOST_CODECS, SKIPPED, WIDTH, SIZE_LOW, SIZE_HIGH, HEADER };
    if (size < HEADER)
        return 0;
    struct pipeline pipeline = {.count = data[COUNT] % (MOST_CODECS + 1)};
    for (int i = 0; i < pipeline.count; i++)
        pipeline.codecs[i] = (struct codec){data[i] % CODEC_COUNT, (size_t)data[WIDTH] + 1};
    size_t stored = size - HEADER, wanted = data[SIZE_LOW] | (size_t)data[SIZE_HIGH] << 8;
    struct chunk_decoder decoder = {0};
    g_autoptr(GError) error = NULL;
    buffer_reserve(&decoder.chunk, stored, NULL);
    memcpy(decoder.chunk.bytes, data + HEADER, stored);
    bool decoded = decoder_run(&decoder, &pipeline, data[SKIPPED], stored, wanted, &error);
    g_assert(decoded ? !error && decoder.chunk.capacity >= wanted : error != NULL);
    decoder_clear(&decoder);
    return 0;
}
