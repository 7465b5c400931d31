/* Bytes kept between runs, by name, in the user's cache folder.
 *
 * The cache only saves time, so nothing here fails: what cannot be read is a miss, and what cannot be written
 * is not kept. Any number of threads and processes may use it at once. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* FPCOMPARE_CACHE_MB=0 turns it off. */
bool cache_is_on(void);
/* `name` is a SHA-256 in hexadecimal. */
GBytes *cache_get(const char *name);
void cache_put(const char *name, GBytes *bytes);

static inline void cache_put_text(const char *name, const char *text)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(text, strlen(text));
    cache_put(name, bytes);
}

static inline char *cache_get_text(const char *name)
{
    g_autoptr(GBytes) bytes = cache_get(name);
    return bytes ? g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
}
