/* The decoder of recordings, and the rewriting of what it accepts. An input is the five datasets one after
 * another, each but the last with its length before it in four bytes. */
#include "infer/infer.h"
#include "recording/decode.h"

#include <string.h>

static GBytes *take_part(const uint8_t **data, size_t *size, bool is_last)
{
    uint32_t length = 0;
    size_t header = is_last ? 0 : MIN(*size, sizeof length);
    memcpy(&length, *data, header);
    size_t taken = is_last ? *size : MIN(length, *size - header);
    GBytes *part = g_bytes_new(*data + header, taken);
    *data += header + taken;
    *size -= header + taken;
    return part;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) description = take_part(&data, &size, false);
    g_autoptr(GBytes) events = take_part(&data, &size, false);
    g_autoptr(GBytes) order = take_part(&data, &size, false);
    g_autoptr(GBytes) blob_ends = take_part(&data, &size, false);
    g_autoptr(GBytes) blobs = take_part(&data, &size, true);
    g_autoptr(GError) error = NULL;
    g_autoptr(recording_t) recording =
        recording_decode(&(struct stored_recording){blobs, blob_ends, events, order, description}, &error);
    g_assert((recording == NULL) == (error != NULL));
    if (recording)
        trace_free(rewrite_trace(recording, NULL));
    return 0;
}
