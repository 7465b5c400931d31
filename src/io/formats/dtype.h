/* NumPy's descriptions of types, which Zarr uses too. */
#pragma once

#include "io/formats/json.h"

/* `description` is a string such as "<f8", or a list of members, each [name, description] or [name,
 * description, shape]. Returns NULL for a type that is not read. */
struct datatype *dtype_read(const json_object *description, GError **error);
struct datatype *dtype_from_string(const char *text, GError **error);
