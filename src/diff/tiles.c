#include "diff/tiles.h"

#include <math.h>
#include <omp.h>
#include <string.h>

/* Two tiles of the usual size stay in a core's cache. Larger ones spare decoding a chunk twice. */
#define USUAL_TILE (128.0 * 1024)
#define LARGEST_TILE (12.0 * 1024 * 1024)
/* The two sides of a sequential array are read by a thread each, which meet after every tile. */
#define SEQUENTIAL_TILE (4.0 * 1024 * 1024)
#define MEMORY_FOR_THREADS (72.0 * 1024 * 1024)
#define CHUNK_CACHE (1024.0 * 1024)
/* What one more call to read costs, as the bytes that could be read in that time. */
#define CALL_COST 4096.0
/* Inflating a byte against copying it. */
#define DECODING_COST 8.0

enum { FEW_TILES = 64, TINY_CHUNK = 1024 };

struct planner {
    struct reader *const *reader;
    int rank;
    const hsize_t *extent;
    hsize_t *shape;
    double element_size;
};

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static double bytes_of(const hsize_t *shape, int rank, double element_size)
{
    for (int axis = 0; axis < rank; axis++)
        element_size *= (double)shape[axis];
    return element_size;
}

static double tile_bytes(const struct planner *planner)
{
    return bytes_of(planner->shape, planner->rank, planner->element_size);
}

static double chunk_bytes(const struct reader *reader)
{
    return reader->storage.chunked
               ? bytes_of(reader->storage.chunk, reader->whole.rank, (double)reader->type->size)
               : 0;
}

/* A whole chunk of pointers may lead to too much at once, so those are left to the library's cache if they
 * fit. */
static bool reads_whole_chunks(const struct reader *reader)
{
    return chunk_bytes(reader) > (reader->type->indirect ? CHUNK_CACHE : 0);
}

/* How many times over a side is read with the planner's tiles. */
static double side_cost(const struct planner *planner, const struct reader *reader)
{
    if (!reads_whole_chunks(reader)) {
        double run = planner->element_size;
        for (int axis = planner->rank - 1; axis >= 0; axis--) {
            run *= (double)planner->shape[axis];
            if (planner->shape[axis] < planner->extent[axis])
                break;
        }
        return 1 + CALL_COST / run;
    }
    double cost = reader->storage.compressed ? DECODING_COST : 1;
    for (int axis = 0; axis < planner->rank; axis++) {
        uint64_t tile = planner->shape[axis], chunk = MIN(reader->storage.chunk[axis], planner->extent[axis]);
        /* Each cut between tiles that falls inside a chunk has that chunk read once more. */
        uint64_t cuts = (planner->extent[axis] - 1) / tile, chunks = (planner->extent[axis] - 1) / chunk + 1;
        uint64_t clean_cuts = cuts / (chunk / common_divisor(tile, chunk));
        cost *= 1 + (double)(cuts - clean_cuts) / (double)chunks;
    }
    return cost;
}

static double cost_of(const struct planner *planner)
{
    return side_cost(planner, planner->reader[A]) + side_cost(planner, planner->reader[B]);
}

static hsize_t grain(const struct planner *planner, int side, int axis)
{
    const struct reader *reader = planner->reader[side];
    hsize_t size = MIN(reader->storage.chunk[axis], planner->extent[axis]);
    return reads_whole_chunks(reader) ? MAX(size, 1) : 1;
}

/* Makes the one change of an axis that saves the most for the bytes it adds, or loses the least for those it
 * frees. Returns false if none is worth making. */
static bool resize(struct planner *planner, bool grow, double limit)
{
    const double cost = cost_of(planner), bytes = tile_bytes(planner);
    double best_gain = grow ? 0.03 : -INFINITY;
    int best_axis = -1;
    hsize_t best_size = 0;
    for (int axis = planner->rank - 1; axis >= 0; axis--) {
        const hsize_t size = planner->shape[axis], a = grain(planner, A, axis), b = grain(planner, B, axis);
        guint64 both;
        if (!g_uint64_checked_mul(&both, a / common_divisor(a, b), b))
            both = size;
        const hsize_t candidates[] = {both, grow ? 2 * size : (size + 1) / 2, (size / a + grow) * a,
                                      (size / b + grow) * b, planner->extent[axis]};
        for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
            planner->shape[axis] = CLAMP(candidates[i], 1, planner->extent[axis]);
            if (grow ? planner->shape[axis] <= size || tile_bytes(planner) > limit
                     : planner->shape[axis] >= size)
                continue;
            double gain = log(cost / cost_of(planner)) / fabs(log(tile_bytes(planner) / bytes));
            if (gain > best_gain) {
                best_gain = gain;
                best_axis = axis;
                best_size = planner->shape[axis];
            }
        }
        planner->shape[axis] = size;
    }
    if (best_axis >= 0)
        planner->shape[best_axis] = best_size;
    return best_axis >= 0;
}

/* From the last axis back, so that tiles are runs of the file where they can be. */
static void grow_to(struct planner *planner, double bytes)
{
    for (int axis = planner->rank - 1; axis >= 0; axis--) {
        hsize_t times = (hsize_t)fmax(bytes / tile_bytes(planner), 1);
        planner->shape[axis] = MIN(planner->shape[axis] * times, planner->extent[axis]);
    }
}

/* A tile may hold a few megabytes of what elements of variable length point to. */
static double element_bytes(const struct reader *reader)
{
    return (double)reader->type->size + reader->storage.bytes_behind / 32;
}

static void choose_shape(struct tiling *tiling, struct reader *const reader[SIDES])
{
    struct planner planner = {reader, tiling->whole.rank, tiling->whole.count, tiling->shape,
                              fmax(element_bytes(reader[A]), element_bytes(reader[B]))};
    memcpy(tiling->shape, tiling->whole.count, sizeof tiling->shape);
    tiling->threads = 1;
    tiling->is_sequential = false;
    if (tile_bytes(&planner) <= USUAL_TILE || reader[A]->storage.indivisible ||
        reader[B]->storage.indivisible)
        return;

    double chunks[] = {chunk_bytes(reader[A]), chunk_bytes(reader[B])};
    double limit = fmax(LARGEST_TILE, fmax(chunks[A], chunks[B]));
    for (int axis = 0; axis < planner.rank; axis++)
        tiling->shape[axis] = MAX(grain(&planner, A, axis), grain(&planner, B, axis));
    while (tile_bytes(&planner) > limit && resize(&planner, false, limit))
        continue;
    /* A virtual dataset's chunks are hidden, and may be large. */
    bool hidden = reader[A]->storage.hidden_chunks || reader[B]->storage.hidden_chunks;
    tiling->is_sequential = reader[A]->storage.sequential || reader[B]->storage.sequential;
    grow_to(&planner, hidden ? LARGEST_TILE : USUAL_TILE);
    if (tiling->is_sequential)
        grow_to(&planner, SEQUENTIAL_TILE);
    while (resize(&planner, true, limit))
        continue;

    double each = 2 * (tile_bytes(&planner) + chunks[A] + chunks[B]);
    double affordable = fmax(MEMORY_FOR_THREADS / each, 1);
    /* With tiny chunks nearly all the time is spent in the library, where threads only hinder each other. */
    bool tiny = (chunks[A] > 0 && chunks[A] < TINY_CHUNK) || (chunks[B] > 0 && chunks[B] < TINY_CHUNK);
    if (!tiny && !reader[A]->type->indirect && !reader[B]->type->indirect)
        tiling->threads = (int)fmin(omp_get_max_threads(), affordable);
}

static int ascending(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void box_of_tile(const struct tiling *tiling, uint64_t number, struct box *box)
{
    hsize_t cell[H5S_MAX_RANK];
    box_point(&tiling->cells, number, cell);
    box_of_cell(box, tiling->whole.rank, cell, tiling->shape);
    box_intersect(box, box, &tiling->whole);
}

static void choose_tiles_of(struct tiling *tiling, GArray *parts, GHashTable *seen)
{
    for (guint i = 0; i < parts->len; i++) {
        struct box cells;
        hsize_t cell[H5S_MAX_RANK];
        box_cells(&cells, &g_array_index(parts, struct box, i), tiling->shape);
        box_point(&cells, 0, cell);
        do {
            uint64_t number = box_offset(&tiling->cells, cell);
            if (g_hash_table_add(seen, GSIZE_TO_POINTER(number)))
                g_array_append_val(tiling->chosen, number);
        } while (box_advance(&cells, cells.rank, cell));
    }
}

/* A few chunks can stand for terabytes of fill values. */
static void skip_blanks(struct tiling *tiling, struct reader *const reader[SIDES])
{
    g_autoptr(GArray) in_a = reader_written_parts(reader[A]);
    g_autoptr(GArray) in_b = in_a ? reader_written_parts(reader[B]) : NULL;
    if (!in_b)
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    tiling->chosen = g_array_new(false, false, sizeof(uint64_t));
    choose_tiles_of(tiling, in_a, seen);
    choose_tiles_of(tiling, in_b, seen);
    g_array_sort(tiling->chosen, ascending);
    tiling->count = tiling->chosen->len;
    tiling->blank_count = box_volume(&tiling->whole);
    for (uint64_t tile = 0; tile < tiling->count; tile++) {
        tiling_box(tiling, tile, &tiling->blank);
        tiling->blank_count -= box_volume(&tiling->blank);
    }
    uint64_t first_blank = 0;
    while (g_hash_table_contains(seen, GSIZE_TO_POINTER(first_blank)))
        first_blank++;
    box_of_tile(tiling, first_blank, &tiling->blank);
    for (int axis = 0; axis < tiling->blank.rank; axis++)
        tiling->blank.count[axis] = 1;
}

void tiling_plan(struct tiling *tiling, struct reader *const reader[SIDES], bool may_skip_blanks)
{
    tiling->whole = reader[A]->whole;
    tiling->chosen = NULL;
    tiling->blank_count = 0;
    choose_shape(tiling, reader);
    box_cells(&tiling->cells, &tiling->whole, tiling->shape);
    tiling->count = box_volume(&tiling->cells);
    if (may_skip_blanks && tiling->count > FEW_TILES)
        skip_blanks(tiling, reader);
}

void tiling_clear(struct tiling *tiling)
{
    g_clear_pointer(&tiling->chosen, g_array_unref);
}

void tiling_box(const struct tiling *tiling, uint64_t tile, struct box *box)
{
    box_of_tile(tiling, tiling->chosen ? g_array_index(tiling->chosen, uint64_t, tile) : tile, box);
}
