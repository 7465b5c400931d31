/* Bytes kept between runs, by name, in the user's cache folder.
 *
 * The cache only saves time, so nothing here fails: what cannot be read is a miss, and what cannot be written
 * is not kept. Any number of threads and processes may use it at once. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* FPCOMPARE_CACHE_MB=0 turns it off. */
bool cache_is_on(void);
/* `name` is a SHA-256 in hexadecimal. */
GBytes *cache_get(const char *name);
void cache_put(const char *name, GBytes *bytes);
