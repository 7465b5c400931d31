/* A grid of errors as a picture in the terminal, with a character or a few for each cell. */
#pragma once

#include "report/error_grid.h"

/* A grid that fits the terminal. */
struct error_grid *map_new(int rank, const uint64_t *extent);
/* Prints the errors relative to the largest value of the comparison's B, and frees the grid. */
void map_finish(struct error_grid *grid, const struct plotted_comparison *comparison);
