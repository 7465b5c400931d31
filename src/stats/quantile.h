#pragma once

#include <stddef.h>

/* The value that this share of the values lie below, or 0 if there are none. Of many values, an evenly spaced
 * sample stands for all. None may be NaN. */
double quantile_of(const double *values, size_t count, double share);
