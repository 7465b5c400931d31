#include "trace/view.h"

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

void *view_gather(const struct view *view, const uint8_t *memory)
{
    size_t size = element_size(view->type);
    if (is_evenly_spaced(view) && view_extent(view) == view->count * size)
        return large_copy(memory, view->count * size);
    uint8_t *elements = g_malloc_n(view->count, size);
    for (size_t i = 0; i < view->count; i++)
        memcpy(elements + i * size, memory + view_offset(view, i), size);
    return elements;
}
