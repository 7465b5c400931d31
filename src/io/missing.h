/* The values that mark missing points. */
#pragma once

#include "io/reader.h"

#define NETCDF_DEFAULT_FILL 9.9692099683868690e+36

/* Does nothing if the marker is there already, or if there is no room for more. */
void markers_add(struct markers *markers, struct number value);
/* The markers as values of a numeric type. A float takes the nearest, as `1e20` is meant for an f32. A marker
 * that the type cannot hold is dropped, since its nearest value may well be data. */
struct markers markers_for_type(const struct markers *markers, const struct datatype *type);
/* `markers` come from markers_for_type, and `value` is of that type. */
bool markers_hold(const struct markers *markers, struct number value);
