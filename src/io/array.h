/* A whole array in memory, for a case. */
#pragma once

#include "base/element.h"

#include <glib.h>

/* Reads a numeric array of a file in any format as `type`. `name` may go on to a member, as in "/p.x". A file
 * of one array takes any name. For binary of no known format the name is what --raw takes, and may end with
 * the array of a record: "fortran:f64/record2".
 *
 * Floats are rounded, and a value that an integer type cannot hold is an error. A scalar has the shape {1}.
 * Returns NULL on failure; free the values with g_free. */
void *array_read(const char *path, const char *name, enum element_type type, struct shape *shape,
                 GError **error);
