/* The bytes of a file or a pipe, a page at a time. Gzipped data is inflated. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { PAGE_BYTES = 1 << 18 };

/* The message of an error, here and below, is the cause alone. */
struct pages *pages_open(const char *path, GError **error);
void pages_close(struct pages *pages);
/* Replaces `*page` by the next one, which is shorter than PAGE_BYTES only at the end. None may be read after
 * that. */
bool pages_read(struct pages *pages, GString **page, GError **error);
