/* A dataset as NetCDF's users see it: with named axes, all its records, missing points, and unpacked. */
#pragma once

#include "io/hdf5/object.h"
#include "io/reader.h"

/* `stored` comes from h5_open_dataset, and nobody else may hold it yet. Returns a new reference. */
struct reader *h5_as_variable(struct reader *stored, const struct object *object, GError **error);

/* Whether NetCDF wrote the file of this root group. */
bool h5_is_netcdf(const struct object *root);
/* Whether it is one of the empty datasets by which NetCDF declares a dimension that has no variable. */
bool h5_is_bare_dimension(const struct object *object);
/* Whether an attribute of the object is kept by a library for itself. */
bool h5_attribute_is_bookkeeping(const struct object *object, const char *attribute);
