/* A picture of where in an array the error sits. Its two longest axes are drawn, or one axis is folded
 * into rows, and each character shows the largest error of the elements that it covers. */
#pragma once

#include "report/histogram.h"

#include <stddef.h>

struct map;

/* Sized for the terminal; its memory does not grow with the array. */
struct map *map_new(int rank, const uint64_t *extent);
/* Adds to the map `context` the errors of `count` elements from index `first` on, in C order: none negative,
 * and infinite for a mismatch that has no size. Several threads may add at once. */
void map_add(void *context, uint64_t first, const double *errors, size_t count);
/* Prints the errors relative to the largest value of the comparison's B, and frees the map. */
void map_finish(struct map *map, const struct comparison *comparison);
void map_free(struct map *map);
