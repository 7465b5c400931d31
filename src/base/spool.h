/* Memory that lies in temporary files, for what grows with the length of a program's run.
 *
 * It is used like any other, but it takes next to no room in the machine's own memory: the kernel may write
 * its pages out at any time, and they leave this process moments after each use. The files have no names, so
 * they never outlive it. Any thread may call these functions. */
#pragma once

#include <glib.h>

/* As g_malloc and g_free. */
void *spool_alloc(size_t size);
void spool_free(void *memory);
/* As g_bytes_new. */
GBytes *spool_bytes(const void *data, size_t size);

/* An array that only grows. All zeros is an empty one. */
struct spooled_array {
    void *data;
    size_t len;      /* in elements */
    size_t capacity; /* in bytes */
};

void spooled_array_append(struct spooled_array *array, const void *elements, size_t count,
                          size_t element_size);
void spooled_array_clear(struct spooled_array *array);
