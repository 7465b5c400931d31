/* Readers that show the elements of another reader in another arrangement. */
#pragma once

#include "io/reader.h"

/* Every `step`-th element along each axis, as many as `part` counts, from where `part` starts. */
struct reader *view_sliced(struct reader *below, const struct box *part, const uint64_t *step);
/* Axis i of the view is axis `order[i]` below. */
struct reader *view_permuted(struct reader *below, const int *order);
/* All axes in reverse, as between Fortran and C order. */
struct reader *view_transposed(struct reader *below);
/* If `view` is a permuted one, returns the reader below it and sets `order`; or else returns NULL. */
struct reader *view_unpermuted(const struct reader *view, int *order);
/* The same elements in the same order, under a shape of the same volume. */
struct reader *view_reshaped(struct reader *below, const struct box *whole);
/* Position i along `axis` is position `picks[i]` below. Holds all of the array below in memory. Takes a
 * reference to `picks` (uint64_t). */
struct reader *view_picked(struct reader *below, int axis, GArray *picks, GError **error);
