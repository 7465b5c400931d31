/* Sources whose bytes can only be made in order: inflated data, base64, or numbers parsed from text. */
#pragma once

#include "io/source.h"

enum { STREAM_PIECE = 1 << 16 };

struct stream_methods {
    size_t state_size; /* the state of one pass, which starts zeroed */
    /* Puts up to STREAM_PIECE further bytes into `out`. Returns how many: 0 at the end, -1 on failure. */
    gssize (*pull)(const void *data, void *state, uint8_t *out, GError **error);
    GDestroyNotify clear_state, free_data;
};

/* Takes `data` over. If `size` is exact, reading the last byte fails unless the stream ends there. Otherwise
 * it is only an upper bound. */
struct source *source_of_stream(const struct stream_methods *methods, void *data, uint64_t size,
                                bool size_is_exact);

/* The bytes that a range of base64 text stands for. White space, and padding in the middle, are allowed. */
struct source *source_of_base64(struct byte_range text);
