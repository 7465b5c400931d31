#include "io/view.h"

#include <string.h>

/* A slice with steps reads all that lies between its elements, but no more than this many bytes at once. */
enum { MAX_COVERED = 4 << 20 };

struct stacked_reader {
    struct reader base;
    struct reader *below;
};

static void clear_view(struct reader *base)
{
    reader_unref(((struct stacked_reader *)base)->below);
}

static void *new_view(size_t struct_size, const struct reader_methods *methods, struct reader *below,
                      const struct box *whole, bool same_axes)
{
    struct stacked_reader *view = reader_new(struct_size, methods, below->type, whole);
    view->below = reader_ref(below);
    view->base.storage = below->storage;
    reader_inherit(&view->base, below, same_axes);
    return view;
}

/* As reader_fetch, but the elements always end up in `out`. */
static bool fetch_into(const struct reader *reader, struct cursor *cursor, const struct box *box,
                       uint8_t *out, GError **error)
{
    const uint8_t *elements = reader_fetch(reader, cursor, box, out, error);
    if (elements && elements != out)
        memcpy(out, elements, box_volume(box) * reader->type->size);
    return elements;
}

struct sliced_view {
    struct stacked_reader view;
    uint64_t start[H5S_MAX_RANK], step[H5S_MAX_RANK];
};

static const uint8_t *fetch_sliced(const struct reader *base, struct cursor *cursor, const struct box *box,
                                   uint8_t *out, GError **error)
{
    const struct sliced_view *slice = (const void *)base;
    const size_t size = base->type->size;
    struct box covered = {.rank = box->rank};
    int outermost = -1; /* axis with more than one element */
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        covered.start[axis] = slice->start[axis] + box->start[axis] * slice->step[axis];
        covered.count[axis] = (box->count[axis] - 1) * slice->step[axis] + 1;
        outermost = box->count[axis] > 1 ? axis : outermost;
    }
    if (box_volume(&covered) == box_volume(box))
        return reader_fetch(slice->view.below, cursor, &covered, out, error);
    if (box_volume(&covered) * size > MAX_COVERED) {
        g_assert(outermost >= 0);
        struct box first = *box, second = *box;
        first.count[outermost] /= 2;
        second.start[outermost] += first.count[outermost];
        second.count[outermost] -= first.count[outermost];
        bool ok = fetch_into(base, cursor, &first, out, error) &&
                  fetch_into(base, cursor, &second, out + box_volume(&first) * size, error);
        return ok ? out : NULL;
    }
    const uint8_t *all =
        reader_read(slice->view.below, cursor_inner(cursor), &covered, &cursor->scratch, error);
    if (!all)
        return NULL;
    uint64_t strides[H5S_MAX_RANK];
    box_strides(&covered, size, strides);
    for (int axis = 0; axis < box->rank; axis++)
        strides[axis] *= slice->step[axis];
    box_gather(out, box, all, strides, size);
    return out;
}

struct reader *view_sliced(struct reader *below, const struct box *part, const uint64_t *step)
{
    static const struct reader_methods methods = {fetch_sliced, NULL, clear_view};
    struct sliced_view *slice = new_view(sizeof *slice, &methods, below, part, true);
    for (int axis = 0; axis < part->rank; axis++) {
        slice->start[axis] = part->start[axis];
        slice->step[axis] = step[axis];
    }
    return &slice->view.base;
}

struct permuted_view {
    struct stacked_reader view;
    int order[H5S_MAX_RANK];
};

static const uint8_t *fetch_permuted(const struct reader *base, struct cursor *cursor, const struct box *box,
                                     uint8_t *out, GError **error)
{
    const struct permuted_view *permuted = (const void *)base;
    struct box stored = {.rank = box->rank};
    for (int axis = 0; axis < box->rank; axis++) {
        stored.start[permuted->order[axis]] = box->start[axis];
        stored.count[permuted->order[axis]] = box->count[axis];
    }
    const uint8_t *elements =
        reader_read(permuted->view.below, cursor_inner(cursor), &stored, &cursor->scratch, error);
    if (!elements)
        return NULL;
    uint64_t stored_strides[H5S_MAX_RANK], strides[H5S_MAX_RANK];
    box_strides(&stored, base->type->size, stored_strides);
    for (int axis = 0; axis < box->rank; axis++)
        strides[axis] = stored_strides[permuted->order[axis]];
    box_gather(out, box, elements, strides, base->type->size);
    return out;
}

static GArray *written_parts_permuted(const struct reader *base)
{
    const struct permuted_view *permuted = (const void *)base;
    GArray *parts = reader_written_parts(permuted->view.below);
    for (guint i = 0; parts && i < parts->len; i++) {
        struct box *part = &g_array_index(parts, struct box, i), stored = *part;
        for (int axis = 0; axis < part->rank; axis++) {
            part->start[axis] = stored.start[permuted->order[axis]];
            part->count[axis] = stored.count[permuted->order[axis]];
        }
    }
    return parts;
}

static const struct reader_methods permuted_methods = {fetch_permuted, written_parts_permuted, clear_view};

/* Without chunks below, a box is cheap if it has long runs along the last axis there. Such a run is passed
 * off as a chunk, so that tiles are made of whole ones. */
static void describe_runs(struct storage *storage, const struct reader *below)
{
    enum { RUN_BYTES = 4096 };
    uint64_t left = MAX(RUN_BYTES / below->type->size, 1);
    storage->chunked = true;
    for (int axis = below->whole.rank - 1; axis >= 0; axis--) {
        storage->chunk[axis] = CLAMP(below->whole.count[axis], 1, left);
        left /= storage->chunk[axis];
    }
}

struct reader *view_permuted(struct reader *below, const int *order)
{
    int first[H5S_MAX_RANK] = {0}, both[H5S_MAX_RANK] = {0};
    struct reader *stored = view_unpermuted(below, first);
    struct box whole = {.rank = below->whole.rank};
    bool moves = false;
    for (int axis = 0; axis < whole.rank; axis++) {
        both[axis] = stored ? first[order[axis]] : order[axis];
        whole.count[axis] = below->whole.count[order[axis]];
        moves |= both[axis] != axis;
    }
    stored = stored ? stored : below;
    if (!moves && stored == below)
        return reader_ref(below);
    struct permuted_view *permuted = new_view(sizeof *permuted, &permuted_methods, stored, &whole, false);
    struct reader *view = &permuted->view.base;
    reader_inherit(view, below, false);
    struct storage storage = stored->storage;
    if (!storage.chunked)
        describe_runs(&storage, stored);
    view->storage = storage;
    for (int axis = 0; axis < whole.rank; axis++) {
        permuted->order[axis] = both[axis];
        view->storage.chunk[axis] = storage.chunk[both[axis]];
        reader_name_axis(view, axis, below->meaning.axes ? below->meaning.axes[order[axis]] : NULL);
    }
    return view;
}

struct reader *view_transposed(struct reader *below)
{
    int order[H5S_MAX_RANK] = {0};
    for (int axis = 0; axis < below->whole.rank; axis++)
        order[axis] = below->whole.rank - 1 - axis;
    return view_permuted(below, order);
}

struct reader *view_unpermuted(const struct reader *view, int *order)
{
    if (view->methods != &permuted_methods)
        return NULL;
    const struct permuted_view *permuted = (const void *)view;
    memcpy(order, permuted->order, sizeof permuted->order);
    return permuted->view.below;
}

/* Reads `count` elements in C order from `first` on, as the few boxes that make up such a run. */
static bool fetch_run(const struct reader *reader, struct cursor *cursor, uint64_t first, uint64_t count,
                      uint8_t *out, GError **error)
{
    while (count > 0) {
        struct box box = {.rank = reader->whole.rank};
        box_point(&reader->whole, first, box.start);
        uint64_t volume = 1;
        bool may_grow = true; /* all later axes are taken whole */
        for (int axis = box.rank - 1; axis >= 0; axis--) {
            box.count[axis] = may_grow ? MIN(count / volume, reader->whole.count[axis] - box.start[axis]) : 1;
            may_grow &= box.count[axis] == reader->whole.count[axis];
            volume *= box.count[axis];
        }
        if (!fetch_into(reader, cursor, &box, out, error))
            return false;
        first += volume;
        count -= volume;
        out += volume * reader->type->size;
    }
    return true;
}

static const uint8_t *fetch_reshaped(const struct reader *base, struct cursor *cursor, const struct box *box,
                                     uint8_t *out, GError **error)
{
    uint64_t run;
    int axes = box_runs(box, box, &base->whole, &run);
    hsize_t point[H5S_MAX_RANK];
    box_point(box, 0, point);
    uint8_t *next = out;
    do {
        if (!fetch_run(((const struct stacked_reader *)base)->below, cursor, box_offset(&base->whole, point),
                       run, next, error))
            return NULL;
        next += run * base->type->size;
    } while (box_advance(box, axes, point));
    return out;
}

struct reader *view_reshaped(struct reader *below, const struct box *whole)
{
    static const struct reader_methods methods = {fetch_reshaped, NULL, clear_view};
    g_assert(box_volume(whole) == box_volume(&below->whole));
    struct stacked_reader *view = new_view(sizeof *view, &methods, below, whole, false);
    view->base.storage.hidden_chunks |= below->storage.chunked;
    view->base.storage.chunked = false;
    return &view->base;
}

struct picked_view {
    struct stacked_reader view;
    int axis;
    GArray *picks;
    struct buffer all;
};

static const uint8_t *fetch_picked(const struct reader *base, struct cursor *cursor G_GNUC_UNUSED,
                                   const struct box *box, uint8_t *out, GError **error G_GNUC_UNUSED)
{
    const struct picked_view *picked = (const void *)base;
    const struct box *stored = &picked->view.below->whole;
    const size_t size = base->type->size;
    /* A run lies within the axes after the picked one. */
    struct box row = *box;
    row.count[picked->axis] = 1;
    uint64_t run;
    int axes = MAX(box_runs(&row, box, stored, &run), picked->axis + 1);
    run = 1;
    for (int axis = axes; axis < box->rank; axis++)
        run *= box->count[axis];
    hsize_t point[H5S_MAX_RANK], below[H5S_MAX_RANK];
    box_point(box, 0, point);
    uint8_t *next = out;
    do {
        memcpy(below, point, (size_t)box->rank * sizeof *point);
        below[picked->axis] = g_array_index(picked->picks, uint64_t, point[picked->axis]);
        memcpy(next, picked->all.bytes + box_offset(stored, below) * size, run * size);
        next += run * size;
    } while (box_advance(box, axes, point));
    return out;
}

static void clear_picked(struct reader *base)
{
    struct picked_view *picked = (void *)base;
    g_array_unref(picked->picks);
    buffer_clear(&picked->all);
    clear_view(base);
}

struct reader *view_picked(struct reader *below, int axis, GArray *picks, GError **error)
{
    static const struct reader_methods methods = {fetch_picked, NULL, clear_picked};
    struct box whole = below->whole;
    whole.count[axis] = picks->len;
    struct picked_view *picked = new_view(sizeof *picked, &methods, below, &whole, true);
    g_autoptr(Reader) view = &picked->view.base;
    view->storage = (struct storage){0};
    picked->axis = axis;
    picked->picks = g_array_ref(picks);
    return reader_read_all(below, &picked->all, error) ? g_steal_pointer(&view) : NULL;
}
