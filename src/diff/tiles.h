/* Cuts two arrays of one shape into the boxes that are read and compared at a time. */
#pragma once

#include "diff/options.h"
#include "io/reader.h"

struct tiling {
    hsize_t shape[H5S_MAX_RANK];
    struct box whole, cells;
    GArray *chosen; /* the numbers of the tiles that hold written data; NULL: all are read */
    uint64_t count; /* of tiles to read */
    /* All elements outside those read alike, and `blank` is one of them. */
    uint64_t blank_count;
    struct box blank;
    bool is_sequential; /* the tiles must be read in order */
    int threads;        /* as many as memory allows */
};

/* The arrays are not empty. The tiles do not depend on the number of threads. */
void tiling_plan(struct tiling *tiling, struct reader *const reader[SIDES], bool may_skip_blanks);
void tiling_clear(struct tiling *tiling);
void tiling_box(const struct tiling *tiling, uint64_t tile, struct box *box);
