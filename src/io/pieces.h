/* Mosaics of pieces that are at hand as readers. There is at least one. They may differ in type, if all are
 * numbers of one kind. */
#pragma once

#include "io/mosaic.h"

/* With a NULL `gap`, points that no piece covers are zero. */
struct reader *pieces_placed(struct piece_placement *placement, const GPtrArray *readers, const void *gap,
                             GError **error);
/* The readers one after another along `axis`. They must agree along the other axes. */
struct reader *pieces_along(const GPtrArray *readers, int axis, GError **error);
/* For what each piece may repeat, such as the time: the first if all hold the same, or else all of them one
 * after another along the first axis. */
struct reader *pieces_repeated(const GPtrArray *readers, GError **error);
