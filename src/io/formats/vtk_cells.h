/* Legacy VTK before version 5 lists each cell as its count of points and then the points. Later versions, and
 * XML, keep the points of all cells in one array and where each cell ends in another. */
#pragma once

#include "io/reader.h"

/* One of those two arrays, from a list of `cell_count` cells. The list is no shorter than that. */
struct reader *vtk_cells_split(struct reader *list, uint64_t cell_count, bool wants_offsets);
