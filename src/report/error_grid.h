/* Where in an array the error sits, in memory that does not grow with the array.
 *
 * The grid covers the two longest axes, or one axis that is folded into rows. Each cell holds the largest
 * error of the elements that it covers. The grid alone would hide an error that sits at one index of a
 * further axis, such as one of nine directions, so each of those has a profile: a grid of one row. */
#pragma once

#include "report/histogram.h"

#include <stddef.h>

/* One axis of the array, cut into cells. */
struct grid_axis {
    int axis;                /* -1 if the array has no such axis */
    uint64_t extent, stride; /* of that axis */
    uint64_t step;           /* positions along it that a cell covers */
    int cells;
};

struct profile {
    struct grid_axis along;
    _Atomic double *cells;
};

struct error_grid {
    bool folded; /* only one axis is long: its cells fill the rows one after another */
    struct grid_axis down, across;
    _Atomic double *cells; /* row by row */
    struct profile *profiles;
    int profile_count;
};

/* The most cells that a picture has room for. */
struct grid_room {
    int rows, folded_rows, columns, profile_cells;
};

/* The last index that can label a row. */
uint64_t error_grid_last_label(int rank, const uint64_t *extent);

struct error_grid *error_grid_new(int rank, const uint64_t *extent, struct grid_room room);
void error_grid_free(struct error_grid *grid);
/* Adds to the grid `context` the errors of `count` elements from index `first` on, in C order: none negative,
 * and infinite for a mismatch that has no size. Several threads may add at once. */
void error_grid_add(void *context, uint64_t first, const double *errors, size_t count);

enum { MOST_SHADES = 8 };

/* The largest error of each shade. The edges are all 0 where no error is finite. */
struct shading {
    int count;
    double edge[MOST_SHADES];
    bool mismatch; /* some cell is infinite */
};

struct shading error_grid_shading(const struct error_grid *grid, int count);
/* For the profiles alone, whose range is often far narrower. */
struct shading profiles_shading(const struct error_grid *grid, int count);
/* Of an error above 0. A mismatch has the shade `count`. */
int shade_of(const struct shading *shading, double error);
bool shading_is_blank(const struct shading *shading);

/* What errors are divided by when they are shown, and the words for that: "GPU vs CPU, error rel. to max". */
double error_grid_scale(const struct plotted_comparison *comparison);
const char *error_grid_measure(const struct plotted_comparison *comparison);
/* "axis 0 down, axis 1 across, 2x2 a cell" */
const char *error_grid_layout(const struct error_grid *grid);
bool profile_is_even(const struct profile *profile);
/* "largest at index 3, 12 times the next", "only at index 3", or "about even" */
const char *profile_summary(const struct profile *profile);
