/* Readers of HDF5's datasets and attributes, as they are stored. Each keeps its object open. */
#pragma once

#include "io/hdf5/object.h"
#include "io/reader.h"

struct reader *h5_open_dataset(const struct object *object, GError **error);
struct reader *h5_open_attribute(const struct object *object, const char *name, GError **error);
/* For a reader from one of those two, which owns the type. */
hid_t h5_stored_type(const struct reader *reader);
