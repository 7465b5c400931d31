/* A box is read from each piece that meets it. To find those among many thousands, the whole is cut into
 * cells as large as the largest piece, and each cell lists the pieces that meet it. A piece then meets at
 * most two cells along each axis. */
#include "io/mosaic.h"

#include <string.h>

/* Sequential pieces that are read in turns each keep their place, as do this many of them at most. */
enum { PIECE_CURSORS = 64 };
enum { LARGEST_CHUNK = 1 << 19, MAX_WRITTEN_PARTS = 1 << 15 };

struct piece_placement {
    struct box whole;
    GArray *bounds; /* hsize_t: for each piece, its start and then its count */
    size_t count;
    uint64_t covered; /* the sum of the pieces' volumes */
    hsize_t cell_shape[H5S_MAX_RANK];
    struct box cells;
    GHashTable *by_cell; /* a cell's number -> GArray of the pieces (guint) that meet it */
};

struct piece_placement *placement_new(const struct box *whole)
{
    struct piece_placement *placement = g_atomic_rc_box_new0(struct piece_placement);
    placement->whole = *whole;
    placement->bounds = g_array_new(false, false, sizeof(hsize_t));
    for (int axis = 0; axis < whole->rank; axis++)
        placement->cell_shape[axis] = 1;
    return placement;
}

void placement_add(struct piece_placement *placement, const struct box *box)
{
    g_assert(!placement->by_cell && box->rank == placement->whole.rank);
    g_array_append_vals(placement->bounds, box->start, (guint)box->rank);
    g_array_append_vals(placement->bounds, box->count, (guint)box->rank);
    placement->count++;
    placement->covered += MIN(box_volume(box), UINT64_MAX - placement->covered);
    for (int axis = 0; axis < box->rank; axis++)
        placement->cell_shape[axis] = MAX(placement->cell_shape[axis], box->count[axis]);
}

const struct box *placement_whole(const struct piece_placement *placement)
{
    return &placement->whole;
}

static void clear_placement(void *data)
{
    struct piece_placement *placement = data;
    g_array_unref(placement->bounds);
    g_clear_pointer(&placement->by_cell, g_hash_table_unref);
}

void placement_unref(struct piece_placement *placement)
{
    g_atomic_rc_box_release_full(placement, clear_placement);
}

static void box_of_piece(const struct piece_placement *placement, size_t index, struct box *box)
{
    box->rank = placement->whole.rank;
    for (int axis = 0; axis < box->rank; axis++) {
        const hsize_t *bounds = &g_array_index(placement->bounds, hsize_t, 2 * index * (size_t)box->rank);
        box->start[axis] = bounds[axis];
        box->count[axis] = bounds[box->rank + axis];
    }
}

static void index_pieces(struct piece_placement *placement)
{
    placement->by_cell = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    box_cells(&placement->cells, &placement->whole, placement->cell_shape);
    for (guint piece = 0; piece < placement->count; piece++) {
        struct box box, cells;
        hsize_t cell[H5S_MAX_RANK];
        box_of_piece(placement, piece, &box);
        if (box_volume(&box) == 0)
            continue;
        box_cells(&cells, &box, placement->cell_shape);
        box_point(&cells, 0, cell);
        do {
            void *number = GSIZE_TO_POINTER(box_offset(&placement->cells, cell));
            GArray *pieces = g_hash_table_lookup(placement->by_cell, number);
            if (!pieces)
                g_hash_table_insert(placement->by_cell, number,
                                    pieces = g_array_new(false, false, sizeof piece));
            g_array_append_val(pieces, piece);
        } while (box_advance(&cells, cells.rank, cell));
    }
}

static int ascending(const void *a, const void *b)
{
    return (*(const guint *)a > *(const guint *)b) - (*(const guint *)a < *(const guint *)b);
}

/* The pieces that may meet the box, in order. One may be there several times. */
static GArray *pieces_near(const struct piece_placement *placement, const struct box *box)
{
    GArray *near = g_array_new(false, false, sizeof(guint));
    struct box cells;
    hsize_t cell[H5S_MAX_RANK];
    box_cells(&cells, box, placement->cell_shape);
    box_point(&cells, 0, cell);
    do {
        const GArray *pieces =
            g_hash_table_lookup(placement->by_cell, GSIZE_TO_POINTER(box_offset(&placement->cells, cell)));
        if (pieces)
            g_array_append_vals(near, pieces->data, pieces->len);
    } while (box_advance(&cells, cells.rank, cell));
    g_array_sort(near, ascending);
    return near;
}

struct mosaic {
    struct reader base;
    struct piece_placement *placement;
    piece_opener *open;
    void *pieces;
    GDestroyNotify free_pieces;
    uint8_t gap[];
};

static void clear_cursors(void *state)
{
    for (int i = 0; i < PIECE_CURSORS; i++)
        cursor_clear((struct cursor *)state + i);
}

/* Fetches `part`, in the mosaic's coordinates, from a piece that lies at `place`. */
static const uint8_t *fetch_piece(const struct mosaic *mosaic, struct cursor *cursor, guint index,
                                  const struct box *place, struct box part, uint8_t *out, GError **error)
{
    struct cursor *own = cursor_inner(cursor);
    if (mosaic->base.storage.sequential) {
        struct cursor *all =
            cursor_state(cursor, mosaic->base.serial, PIECE_CURSORS * sizeof *all, clear_cursors);
        own = &all[index % PIECE_CURSORS];
    }
    g_autoptr(Reader) piece = mosaic->open(mosaic->pieces, index, own, error);
    for (int axis = 0; axis < part.rank; axis++)
        part.start[axis] -= place->start[axis];
    return piece ? reader_fetch(piece, own, &part, out, error) : NULL;
}

static const uint8_t *fetch_mosaic(const struct reader *base, struct cursor *cursor, const struct box *box,
                                   uint8_t *out, GError **error)
{
    const struct mosaic *mosaic = (const void *)base;
    const size_t size = base->type->size;
    g_autoptr(GArray) near = pieces_near(mosaic->placement, box);
    g_autoptr(GArray) meeting = g_array_new(false, false, sizeof(guint));
    struct box place, part;
    for (guint i = 0; i < near->len; i++) {
        guint index = g_array_index(near, guint, i);
        box_of_piece(mosaic->placement, index, &place);
        if (box_meets(&place, box) && (i == 0 || index != g_array_index(near, guint, i - 1)))
            g_array_append_val(meeting, index);
    }
    for (guint i = 0; i < meeting->len; i++) {
        guint index = g_array_index(meeting, guint, i);
        box_of_piece(mosaic->placement, index, &place);
        box_intersect(&part, &place, box);
        if (meeting->len == 1 && box_equal(&part, box))
            return fetch_piece(mosaic, cursor, index, &place, part, out, error);
        if (i == 0)
            fill_elements(out, box_volume(box), mosaic->gap, size);
        if (!buffer_reserve(&cursor->scratch, box_volume(&part) * size, error))
            return NULL;
        const uint8_t *elements =
            fetch_piece(mosaic, cursor, index, &place, part, cursor->scratch.bytes, error);
        if (!elements)
            return NULL;
        box_copy(out, box, elements, &part, size);
    }
    if (meeting->len == 0)
        fill_elements(out, box_volume(box), mosaic->gap, size);
    return out;
}

static GArray *written_pieces(const struct reader *base)
{
    const struct piece_placement *placement = ((const struct mosaic *)base)->placement;
    if (placement->covered > box_volume(&base->whole) / 2 || placement->count > MAX_WRITTEN_PARTS)
        return NULL;
    GArray *parts = g_array_new(false, false, sizeof(struct box));
    for (size_t i = 0; i < placement->count; i++) {
        struct box part;
        box_of_piece(placement, i, &part);
        if (box_volume(&part))
            g_array_append_val(parts, part);
    }
    return parts;
}

static void clear_mosaic(struct reader *base)
{
    struct mosaic *mosaic = (void *)base;
    placement_unref(mosaic->placement);
    mosaic->free_pieces(mosaic->pieces);
}

struct reader *mosaic_new(struct datatype *type, struct piece_placement *placement, const void *gap,
                          piece_opener *open, void *pieces, GDestroyNotify free_pieces)
{
    static const struct reader_methods methods = {fetch_mosaic, written_pieces, clear_mosaic};
    if (!placement->by_cell)
        index_pieces(placement);
    struct mosaic *mosaic = reader_new(sizeof *mosaic + type->size, &methods, type, &placement->whole);
    mosaic->placement = g_atomic_rc_box_acquire(placement);
    mosaic->open = open;
    mosaic->pieces = pieces;
    mosaic->free_pieces = free_pieces;
    if (gap)
        memcpy(mosaic->gap, gap, type->size);
    uint64_t volume = box_volume(&placement->whole);
    mosaic->base.meaning.gap_count = volume - MIN(placement->covered, volume);
    /* Small pieces are best read whole. Of a large one, any box can be read, so a slab of it will do. */
    struct storage *storage = &mosaic->base.storage;
    uint64_t left = MAX(LARGEST_CHUNK / type->size, 1);
    storage->chunked = true;
    for (int axis = placement->whole.rank - 1; axis >= 0; axis--) {
        storage->chunk[axis] = MIN(placement->cell_shape[axis], left);
        left /= storage->chunk[axis];
    }
    return &mosaic->base;
}
