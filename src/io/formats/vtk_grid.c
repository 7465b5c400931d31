#include "io/formats/vtk_grid.h"

#include "base/error.h"
#include "io/pieces.h"
#include "io/view.h"

struct grid_array {
    char *name;
    enum vtk_place place;
    GPtrArray *readers;
    GArray *extents; /* one for each reader, in a structured grid */
    GError *error;
};

struct vtk_grid {
    GPtrArray *arrays;
    GHashTable *by_name;
    struct vtk_extent bounds;
    bool has_bounds;
};

static void free_array(void *data)
{
    struct grid_array *array = data;
    g_free(array->name);
    g_ptr_array_unref(array->readers);
    g_array_unref(array->extents);
    g_clear_error(&array->error);
    g_free(array);
}

struct vtk_grid *vtk_grid_new(void)
{
    struct vtk_grid *grid = g_new0(struct vtk_grid, 1);
    grid->arrays = g_ptr_array_new_with_free_func(free_array);
    grid->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    return grid;
}

static void widen_bounds(struct vtk_grid *grid, const struct vtk_extent *extent)
{
    if (!grid->has_bounds)
        grid->bounds = *extent;
    grid->has_bounds = true;
    for (int axis = 0; axis < VTK_AXES; axis++) {
        grid->bounds.low[axis] = MIN(grid->bounds.low[axis], extent->low[axis]);
        grid->bounds.high[axis] = MAX(grid->bounds.high[axis], extent->high[axis]);
    }
}

void vtk_grid_add(struct vtk_grid *grid, const char *name, enum vtk_place place,
                  const struct vtk_extent *extent, struct reader *reader, GError **error)
{
    struct grid_array *array = g_hash_table_lookup(grid->by_name, name);
    if (!array) {
        array = g_new(struct grid_array, 1);
        *array = (struct grid_array){g_strdup(name), place,
                                     g_ptr_array_new_with_free_func((GDestroyNotify)reader_unref),
                                     g_array_new(false, false, sizeof *extent), NULL};
        g_ptr_array_add(grid->arrays, array);
        g_hash_table_insert(grid->by_name, array->name, array);
    }
    if (!reader) {
        if (!array->error)
            array->error = g_steal_pointer(error);
        g_clear_error(error);
        return;
    }
    g_ptr_array_add(array->readers, reader);
    if (extent && place < VTK_IN_SEQUENCE) {
        g_array_append_val(array->extents, *extent);
        widen_bounds(grid, extent);
    }
}

/* Where the tuples of a piece lie within those of `bounds`. */
static struct box place_of(const struct vtk_extent *extent, const struct vtk_extent *bounds,
                           enum vtk_place place)
{
    struct box box = {0};
    for (int axis = VTK_AXES - 1; axis >= 0; axis--) {
        if (place >= VTK_ALONG_X && axis != (int)(place - VTK_ALONG_X))
            continue;
        hsize_t steps = (hsize_t)(extent->high[axis] - extent->low[axis]);
        box.start[box.rank] = (hsize_t)(extent->low[axis] - bounds->low[axis]);
        box.count[box.rank++] = place == VTK_AT_CELLS ? MAX(steps, 1) : steps + 1;
    }
    return box;
}

struct box vtk_tuples(const struct vtk_extent *extent, enum vtk_place place)
{
    return place_of(extent, extent, place);
}

static struct reader *without_flat_axes(struct reader *reader, const struct vtk_extent *bounds)
{
    struct box kept = {0};
    for (int axis = 0; axis < reader->whole.rank; axis++) {
        const int of_grid = VTK_AXES - 1 - axis;
        const bool is_flat = of_grid >= 0 && bounds->low[of_grid] == bounds->high[of_grid];
        if (!is_flat || (of_grid == 0 && kept.rank == 0))
            kept.count[kept.rank++] = reader->whole.count[axis];
    }
    return kept.rank == reader->whole.rank ? reader_ref(reader) : view_reshaped(reader, &kept);
}

/* Returns NULL, with no error, if a piece does not have the shape of its extent. */
static struct reader *place_pieces(const struct vtk_grid *grid, const struct grid_array *array,
                                   GError **error)
{
    struct reader *first = array->readers->pdata[0];
    struct box whole = vtk_tuples(&grid->bounds, array->place);
    const int tuple_rank = whole.rank;
    if (first->whole.rank == tuple_rank + 1)
        whole.count[whole.rank++] = first->whole.count[tuple_rank];
    g_autoptr(Placement) placement = placement_new(&whole);
    for (guint i = 0; i < array->readers->len; i++) {
        struct box place =
            place_of(&g_array_index(array->extents, struct vtk_extent, i), &grid->bounds, array->place);
        place.rank = whole.rank;
        place.count[tuple_rank] = whole.count[tuple_rank];
        const struct box *own = &((const struct reader *)array->readers->pdata[i])->whole;
        for (int axis = 0; axis < whole.rank; axis++)
            if (own->rank != whole.rank || own->count[axis] != place.count[axis] ||
                place.start[axis] + place.count[axis] > whole.count[axis])
                return NULL;
        placement_add(placement, &place);
    }
    g_autoptr(Reader) placed = array->readers->len == 1 && box_equal(&whole, &first->whole)
                                   ? reader_ref(first)
                                   : pieces_placed(placement, array->readers, NULL, error);
    if (!placed || tuple_rank < VTK_AXES)
        return g_steal_pointer(&placed);
    return without_flat_axes(placed, &grid->bounds);
}

static struct reader *join_pieces(const struct vtk_grid *grid, struct grid_array *array)
{
    if (array->place == VTK_IN_EACH_PIECE)
        return pieces_repeated(array->readers, &array->error);
    struct reader *placed =
        array->extents->len == array->readers->len ? place_pieces(grid, array, &array->error) : NULL;
    return placed || array->error ? placed : pieces_along(array->readers, 0, &array->error);
}

void vtk_grid_finish(struct vtk_grid *grid, struct catalog *catalog)
{
    for (guint i = 0; catalog && i < grid->arrays->len; i++) {
        struct grid_array *array = grid->arrays->pdata[i];
        catalog_add(catalog, array->name, NULL, array->error ? NULL : join_pieces(grid, array),
                    &array->error);
    }
    if (catalog && grid->has_bounds) {
        const int64_t *low = grid->bounds.low;
        g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT,
                                                low[0], low[1], low[2]);
        catalog_add_text(catalog, "/", "FirstPoint", text);
    }
    g_hash_table_unref(grid->by_name);
    g_ptr_array_unref(grid->arrays);
    g_free(grid);
}
