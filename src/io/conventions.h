/* The attributes by which NetCDF's users say what stored values mean, as the CF conventions define them.
 * They serve in HDF5 and Zarr too. */
#pragma once

#include "io/reader.h"

/* Returns a new reference to an attribute of the array, or NULL. */
typedef struct reader *attribute_opener(const void *array, const char *name);

/* Notes the markers of missing points in `stored`, which nobody else may hold yet, and returns a reader of
 * the values that are meant: those of a packed array are `stored * scale_factor + add_offset`. */
struct reader *conventions_apply(struct reader *stored, attribute_opener *open, const void *array);

/* Whether an attribute says what every value means, so that a tolerance for values does not cover it. */
bool attribute_defines_values(const char *name);
/* Whether an attribute describes the stored counts of a packed array, and not its values. */
bool attribute_describes_packing(const char *name);
/* Whether a library keeps an attribute for itself. */
bool attribute_is_bookkeeping(const char *name);
