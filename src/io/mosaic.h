/* One array that is made of pieces: the files of several ranks, the patches of a mesh, and the like. */
#pragma once

#include "io/reader.h"

/* Returns a new reference to the reader of a piece, or NULL on failure. Any thread may call it. */
typedef struct reader *piece_opener(const void *pieces, size_t index, struct cursor *cursor, GError **error);

/* Where the pieces lie. It can serve many arrays, and counts its references. */
struct piece_placement;

struct piece_placement *placement_new(const struct box *whole);
/* The box lies within the whole. Where pieces overlap, the later one is read. */
void placement_add(struct piece_placement *placement, const struct box *box);
const struct box *placement_whole(const struct piece_placement *placement);
void placement_unref(struct piece_placement *placement);
typedef struct piece_placement Placement;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Placement, placement_unref)

/* Piece i has `type`, and the shape of box i. Takes `pieces` over. The placement must not change afterwards.
 * Points that no piece covers hold `gap`, which is one element. */
struct reader *mosaic_new(struct datatype *type, struct piece_placement *placement, const void *gap,
                          piece_opener *open, void *pieces, GDestroyNotify free_pieces);
