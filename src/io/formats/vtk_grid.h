/* Collects the arrays of the pieces of one VTK dataset, and joins them.
 *
 * The pieces of a structured grid are put at their extents, and its arrays have the axes z, y and x, less
 * those that are one point thick. The pieces of any other follow one another, and their cells are renumbered
 * to fit. */
#pragma once

#include "io/catalog.h"

enum { VTK_AXES = 3 };

/* The first and last point along x, y and z. */
struct vtk_extent {
    int64_t low[VTK_AXES], high[VTK_AXES];
};

enum vtk_place {
    VTK_AT_POINTS,
    VTK_AT_CELLS,
    VTK_ALONG_X, /* the coordinates of a rectilinear grid; y and z follow */
    VTK_IN_SEQUENCE = VTK_ALONG_X + VTK_AXES,
    VTK_IN_EACH_PIECE, /* field data */
};

struct vtk_grid;

struct vtk_grid *vtk_grid_new(void);
/* Takes `reader` over, or `*error` if that is NULL. `extent` is NULL unless the grid is structured. */
void vtk_grid_add(struct vtk_grid *grid, const char *name, enum vtk_place place,
                  const struct vtk_extent *extent, struct reader *reader, GError **error);
/* Adds the arrays to the catalog, unless that is NULL, and frees the grid. */
void vtk_grid_finish(struct vtk_grid *grid, struct catalog *catalog);

/* The tuples of a piece, with all three axes. */
struct box vtk_tuples(const struct vtk_extent *extent, enum vtk_place place);
