#include "io/box.h"

#include <glib.h>
#include <string.h>

uint64_t box_volume(const struct box *box)
{
    uint64_t volume = 1;
    for (int axis = 0; axis < box->rank; axis++)
        volume *= box->count[axis];
    return volume;
}

bool box_equal(const struct box *a, const struct box *b)
{
    bool equal = a->rank == b->rank;
    for (int axis = 0; equal && axis < a->rank; axis++)
        equal = a->start[axis] == b->start[axis] && a->count[axis] == b->count[axis];
    return equal;
}

void box_intersect(struct box *result, const struct box *a, const struct box *b)
{
    result->rank = a->rank;
    for (int axis = 0; axis < a->rank; axis++) {
        hsize_t end = MIN(a->start[axis] + a->count[axis], b->start[axis] + b->count[axis]);
        result->start[axis] = MAX(a->start[axis], b->start[axis]);
        result->count[axis] = end - result->start[axis];
    }
}

uint64_t box_offset(const struct box *box, const hsize_t *point)
{
    uint64_t offset = 0;
    for (int axis = 0; axis < box->rank; axis++)
        offset = offset * box->count[axis] + point[axis] - box->start[axis];
    return offset;
}

void box_point(const struct box *box, uint64_t offset, hsize_t *point)
{
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        point[axis] = box->start[axis] + offset % box->count[axis];
        offset /= box->count[axis];
    }
}

bool box_advance(const struct box *box, int axes, hsize_t *point)
{
    for (int axis = axes - 1; axis >= 0; axis--) {
        if (++point[axis] < box->start[axis] + box->count[axis])
            return true;
        point[axis] = box->start[axis];
    }
    return false;
}

void box_cells(struct box *cells, const struct box *box, const hsize_t *spacing)
{
    cells->rank = box->rank;
    for (int axis = 0; axis < box->rank; axis++) {
        cells->start[axis] = box->start[axis] / spacing[axis];
        cells->count[axis] =
            (box->start[axis] + box->count[axis] - 1) / spacing[axis] + 1 - cells->start[axis];
    }
}

void box_of_cell(struct box *box, int rank, const hsize_t *cell, const hsize_t *spacing)
{
    box->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        box->start[axis] = cell[axis] * spacing[axis];
        box->count[axis] = spacing[axis];
    }
}

int box_runs(const struct box *part, const struct box *a, const struct box *b, uint64_t *run_length)
{
    int axis = part->rank;
    *run_length = 1;
    while (axis > 0) {
        *run_length *= part->count[--axis];
        if (part->count[axis] != a->count[axis] || part->count[axis] != b->count[axis])
            break;
    }
    return axis;
}

bool box_meets(const struct box *a, const struct box *b)
{
    bool meets = true;
    for (int axis = 0; meets && axis < a->rank; axis++)
        meets = MAX(a->start[axis], b->start[axis]) <
                MIN(a->start[axis] + a->count[axis], b->start[axis] + b->count[axis]);
    return meets;
}

void box_copy(uint8_t *to, const struct box *to_box, const uint8_t *from, const struct box *from_box,
              size_t size)
{
    struct box part;
    box_intersect(&part, to_box, from_box);
    uint64_t run;
    int axes = box_runs(&part, to_box, from_box, &run);
    hsize_t point[H5S_MAX_RANK];
    box_point(&part, 0, point);
    do
        memcpy(to + box_offset(to_box, point) * size, from + box_offset(from_box, point) * size, run * size);
    while (box_advance(&part, axes, point));
}

/* Inlined with a constant size, for which the copy is one instruction. */
__attribute__((always_inline)) static inline void gather_row(uint8_t *to, const uint8_t *from, uint64_t count,
                                                             uint64_t stride, size_t size)
{
    for (uint64_t i = 0; i < count; i++)
        memcpy(to + i * size, from + i * stride, size);
}

void box_gather(uint8_t *to, const struct box *box, const uint8_t *from, const uint64_t *strides, size_t size)
{
    const int last = box->rank - 1;
    const uint64_t count = last < 0 ? 1 : box->count[last], stride = last < 0 ? size : strides[last];
    hsize_t point[H5S_MAX_RANK];
    box_point(box, 0, point);
    do {
        const uint8_t *row = from;
        for (int axis = 0; axis < last; axis++)
            row += (point[axis] - box->start[axis]) * strides[axis];
        if (stride == size)
            memcpy(to, row, count * size);
        else if (size == 8)
            gather_row(to, row, count, stride, 8);
        else if (size == 4)
            gather_row(to, row, count, stride, 4);
        else
            gather_row(to, row, count, stride, size);
        to += count * size;
    } while (box_advance(box, last, point));
}

void box_strides(const struct box *box, uint64_t size, uint64_t *strides)
{
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        strides[axis] = size;
        size *= box->count[axis];
    }
}

void fill_elements(uint8_t *to, uint64_t count, const void *element, size_t size)
{
    const uint64_t total = count * size;
    if (total)
        memcpy(to, element, size);
    for (uint64_t done = size; done < total; done *= 2)
        memcpy(to + done, to, MIN(done, total - done));
}
