/* --slice: a part of each array, written as in NumPy. */
#pragma once

#include "io/box.h"

#include <glib.h>

struct slice_axis {
    int64_t start, stop, step;
    bool has_start, has_stop;
    bool is_index; /* `start` alone */
};

struct array_slice {
    const char *text; /* the whole argument, which is borrowed */
    char *glob;       /* NULL for all arrays */
    int count;
    int ellipsis; /* how many axes stand before "...", or all of them */
    struct slice_axis axes[H5S_MAX_RANK];
};

/* `argument` is "1:-1,::2" or "GLOB=1:-1,::2". */
struct array_slice *slice_parse(const char *argument, GError **error);
void slice_free(struct array_slice *slice);
/* The last of `slices` whose glob matches, or else the last without one. `slices` may be NULL. */
const struct array_slice *slice_for(const GPtrArray *slices, const char *name);
/* Sets the start, count and step along each axis. The elements are taken in rising order whatever the step's
 * sign. Returns false if the array has too few axes, or if nothing of it would be left. */
bool slice_resolve(const struct array_slice *slice, const struct box *whole, struct box *part,
                   uint64_t *steps);
