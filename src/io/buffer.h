/* Memory for stored bytes. Its size comes from a file, so asking for too much is an error and no crash. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. */
struct buffer {
    uint8_t *bytes; /* aligned for vector loads */
    size_t capacity;
};

/* Loses the contents. */
bool buffer_reserve(struct buffer *buffer, size_t size, GError **error);
void buffer_clear(struct buffer *buffer);
