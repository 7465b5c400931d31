/* From an HDF5 type to plain data. */
#pragma once

#include "io/datatype.h"
#include "io/h5.h"

/* Returns NULL for a type that makes no sense or cannot be compared. */
struct datatype *h5_read_type(hid_t id, GError **error);
