#include "trace/view.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <glib.h>
#include <string.h>

void view_lay_out(struct view *view, uint64_t spacing)
{
    view->count = shape_count(&view->shape);
    for (int axis = view->shape.rank; axis-- > 0;) {
        view->strides[axis] = spacing;
        spacing *= view->shape.extent[axis];
    }
}

/* Whether each element lies the same distance after the last, also from one row to the next. */
static bool is_evenly_spaced(const struct view *view)
{
    for (int axis = 1; axis < view->shape.rank; axis++)
        if (view->strides[axis - 1] != view->strides[axis] * view->shape.extent[axis])
            return false;
    return view->shape.rank > 0;
}

uint64_t view_offset(const struct view *view, size_t index)
{
    if (is_evenly_spaced(view))
        return index * view->strides[view->shape.rank - 1];
    uint64_t offset = 0;
    for (int axis = view->shape.rank; axis-- > 0;) {
        offset += index % view->shape.extent[axis] * view->strides[axis];
        index /= view->shape.extent[axis];
    }
    return offset;
}

uint64_t view_extent(const struct view *view)
{
    return view->count ? view_offset(view, view->count - 1) + element_size(view->type) : 0;
}

struct gathering {
    const struct view *view;
    const uint8_t *memory;
    uint8_t *elements;
};

static void gather_piece(void *context, size_t first, size_t end)
{
    const struct gathering job = *(const struct gathering *)context;
    const struct view view = *job.view;
    size_t size = element_size(view.type);
    for (size_t i = first; i < end; i++)
        memcpy(job.elements + i * size, job.memory + view_offset(&view, i), size);
}

void *view_gather(const struct view *view, const uint8_t *memory)
{
    size_t size = element_size(view->type);
    if (is_evenly_spaced(view) && view_extent(view) == view->count * size)
        return large_copy(memory, view->count * size);
    uint8_t *elements = large_zeros(view->count, size);
    for_each_piece(view->count, gather_piece, &(struct gathering){view, memory, elements});
    return elements;
}
