#include "io/buffer.h"

#include "base/error.h"

#include <stdlib.h>

enum { CACHE_LINE = 64 };

bool buffer_reserve(struct buffer *buffer, size_t size, GError **error)
{
    if (buffer->bytes && size <= buffer->capacity)
        return true;
    buffer_clear(buffer);
    void *bytes;
    if (posix_memalign(&bytes, CACHE_LINE, MAX(size, 1)) != 0 || !bytes) {
        fail(error, "needs %zu bytes at once, which is more memory than there is", size);
        return false;
    }
    *buffer = (struct buffer){bytes, size};
    return true;
}

void buffer_clear(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
