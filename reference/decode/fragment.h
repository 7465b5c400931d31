/* A fragment is a small matrix whose elements are spread over the registers of a warp, as tensor cores want
 * them. They compute D = A B + C.
 *
 * A fragment consists of *lines*: the rows of A, C and D, and the columns of B. It is cut into *tiles* of
 * eight lines. The four lanes of a *quad* share one line of each tile, and each holds a *run* of neighbouring
 * elements from it. A run fills one register in A and B, and has two elements in C and D. A lane's elements
 * are numbered run by run, in the order of the tiles.
 *
 * PTX prescribes this layout for mma. For wmma it leaves the layout open, and the same one serves. */
#pragma once

#include "decode/decoder.h"

enum { TILE_LINES = 8, QUAD_LANES = 4, MOST_FRAGMENT_ELEMENTS = 32 };

enum matrix_role { MATRIX_A, MATRIX_B, MATRIX_C };

/* A is m by k, and B is k by n. */
struct matrix_shape {
    unsigned m, n, k;
};

struct fragment {
    struct scalar_type type; /* of an element; tf32 counts as f32, and 32 single bits as one element */
    bool is_single_bits;
    unsigned run;
    unsigned tiles_across, tiles_along; /* the lines */
    bool counts_along_first;            /* the order of its tiles */
};

struct matrix_shape take_matrix_shape(struct decoder *decoder);
/* Takes the next type. After a refusal the result has no elements. */
struct fragment take_fragment(struct decoder *decoder, enum matrix_role role, struct matrix_shape shape);
struct fragment fragment_of(enum matrix_role role, struct matrix_shape shape, struct scalar_type type);

static inline unsigned fragment_elements(const struct fragment *fragment)
{
    return fragment->tiles_across * fragment->tiles_along * fragment->run;
}

/* The number of a lane's first element in a tile. */
static inline unsigned fragment_run_start(const struct fragment *fragment, unsigned across, unsigned along)
{
    unsigned tile = fragment->counts_along_first ? across * fragment->tiles_along + along
                                                 : along * fragment->tiles_across + across;
    return tile * fragment->run;
}

/* Between a list of registers and a lane's elements. */
void read_fragment(struct decoder *decoder, size_t operand, const struct fragment *fragment,
                   slot_index *elements);
void write_fragment(struct decoder *decoder, const struct fragment *fragment, const slot_index *elements);

/* The number of a lane's quad, which is its line in each tile, and its place within the quad. */
slot_index emit_quad(struct decoder *decoder);
slot_index emit_place_in_quad(struct decoder *decoder);
/* value * factor + term, in 32 bits. */
slot_index emit_scaled(struct decoder *decoder, slot_index value, unsigned factor, slot_index term);

/* decode_matrix_memory.c: wmma.load and wmma.store. */
void decode_fragment_access(struct decoder *decoder, bool stores);
void decode_matrix_rows(struct decoder *decoder);
void decode_matrix_transpose(struct decoder *decoder);
