/* Rectangular parts of arrays in C order. */
#pragma once

#include <hdf5.h>
#include <stdbool.h>
#include <stdint.h>

struct box {
    int rank;
    hsize_t start[H5S_MAX_RANK], count[H5S_MAX_RANK];
};

uint64_t box_volume(const struct box *box);
bool box_equal(const struct box *a, const struct box *b);
/* The boxes must meet. */
void box_intersect(struct box *result, const struct box *a, const struct box *b);
/* How many elements of the box come before `point`. */
uint64_t box_offset(const struct box *box, const hsize_t *point);
void box_point(const struct box *box, uint64_t offset, hsize_t *point);
/* Moves `point` on along the first `axes` axes. Returns false, back at the start, after the last. */
bool box_advance(const struct box *box, int axes, hsize_t *point);
/* The cells of a grid with this spacing that a box touches, as a box of cell numbers. */
void box_cells(struct box *cells, const struct box *box, const hsize_t *spacing);
/* The cell with these numbers, whole. */
void box_of_cell(struct box *box, int rank, const hsize_t *cell, const hsize_t *spacing);
/* The trailing axes along which `part` is one run of memory both in `a` and in `b`, which hold it.
 * Returns how many axes come before them. */
int box_runs(const struct box *part, const struct box *a, const struct box *b, uint64_t *run_length);
bool box_meets(const struct box *a, const struct box *b);
/* Copies the elements, of `size` bytes each, that the two boxes share. They must meet. */
void box_copy(uint8_t *to, const struct box *to_box, const uint8_t *from, const struct box *from_box,
              size_t size);
/* Fills `to` in C order. A step along an axis of the box moves `from` on by that axis's stride, in bytes. */
void box_gather(uint8_t *to, const struct box *box, const uint8_t *from, const uint64_t *strides,
                size_t size);
/* The strides of a box in C order, for elements of this size. */
void box_strides(const struct box *box, uint64_t size, uint64_t *strides);
/* Repeats one element. */
void fill_elements(uint8_t *to, uint64_t count, const void *element, size_t size);
