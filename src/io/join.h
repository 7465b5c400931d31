/* The files of a folder as the pieces of one, such as a file for each rank. */
#pragma once

#include "io/catalog.h"

/* Takes a reference to `pieces` (struct catalog), which has at least one. Each array is its pieces one after
 * another along `axis`, which is a number or the name of a dimension. Returns a catalog of those, or NULL if
 * no array has that axis. */
struct catalog *catalog_join(GPtrArray *pieces, const char *axis, GError **error);
