#include "dump/datasets.h"

#include "dump/layout.h"
#include "io/codec.h"

#include <string.h>

enum { CHUNK_ELEMENTS = 1 << 15, CHUNKS_WORTH_THREADS = 16 };

/* A chunk is whole along the axes after `axis`, and one element thick along those before it. So its elements
 * lie in a row in memory. */
struct chunking {
    int axis;
    hsize_t extent[SHAPE_MAX_RANK];
    size_t slice_elements; /* in one step along the axis */
    size_t along_axis;     /* chunks */
    size_t count;
};

/* Chunks are even in size, since the last along the axis is stored at full size. */
static struct chunking chunking_of(const struct shape *shape)
{
    struct chunking chunking = {.axis = shape->rank - 1, .slice_elements = 1};
    while (chunking.axis > 0 && chunking.slice_elements * shape->extent[chunking.axis] <= CHUNK_ELEMENTS)
        chunking.slice_elements *= shape->extent[chunking.axis--];
    for (int axis = 0; axis < shape->rank; axis++)
        chunking.extent[axis] = axis > chunking.axis ? shape->extent[axis] : 1;
    size_t slices = shape->extent[chunking.axis], most = CHUNK_ELEMENTS / chunking.slice_elements;
    chunking.along_axis = (slices + most - 1) / most;
    chunking.extent[chunking.axis] = (slices + chunking.along_axis - 1) / chunking.along_axis;
    chunking.count = shape_count(shape) / (slices * chunking.slice_elements) * chunking.along_axis;
    return chunking;
}

/* The elements that a chunk holds. */
struct chunk_place {
    hsize_t corner[SHAPE_MAX_RANK];
    size_t first, count;
};

static struct chunk_place place_of(const struct chunking *chunking, const struct shape *shape, size_t chunk)
{
    size_t slices = shape->extent[chunking->axis], thickness = chunking->extent[chunking->axis];
    size_t row = chunk / chunking->along_axis, start = chunk % chunking->along_axis * thickness;
    g_assert(start < slices);
    struct chunk_place place = {.first = (row * slices + start) * chunking->slice_elements,
                                .count = MIN(thickness, slices - start) * chunking->slice_elements};
    place.corner[chunking->axis] = start;
    for (int axis = chunking->axis - 1; axis >= 0; axis--) {
        place.corner[axis] = row % shape->extent[axis];
        row /= shape->extent[axis];
    }
    return place;
}

/* HDF5's own checksums take three times as long as the writing. Here all threads make them for a batch of
 * chunks, and the calling thread writes that batch. */
static bool write_chunks(hid_t dataset, const struct chunking *chunking, const struct shape *shape,
                         const uint8_t *values, size_t element_size)
{
    enum { BATCH = 64 };
    size_t size = chunking->extent[chunking->axis] * chunking->slice_elements * element_size,
           stored_size = size + sizeof(uint32_t);
    g_autofree uint8_t *batch = g_malloc_n(MIN(BATCH, chunking->count), stored_size);
    for (size_t first = 0; first < chunking->count; first += BATCH) {
        size_t count = MIN(BATCH, chunking->count - first);
#pragma omp parallel for if (count >= CHUNKS_WORTH_THREADS)
        for (size_t i = 0; i < count; i++) {
            struct chunk_place place = place_of(chunking, shape, first + i);
            uint8_t *stored = batch + i * stored_size;
            size_t filled = place.count * element_size;
            memcpy(stored, values + place.first * element_size, filled);
            memset(stored + filled, 0, size - filled);
            memcpy(stored + size, &(uint32_t){GUINT32_TO_LE(fletcher32(stored, size))}, sizeof(uint32_t));
        }
        for (size_t i = 0; i < count; i++)
            if (H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, place_of(chunking, shape, first + i).corner,
                               stored_size, batch + i * stored_size) < 0)
                return false;
    }
    return true;
}

bool dataset_write(hid_t file, const char *group, const char *name, hid_t type, const struct shape *shape,
                   const void *values)
{
    hsize_t extent[SHAPE_MAX_RANK] = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        extent[axis] = shape->extent[axis];
    g_autofree char *path = layout_dataset_path(group, name);
    g_auto(h5_id) space = H5Screate_simple(shape->rank, extent, NULL);
    g_auto(h5_id) link = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(link, true);
    g_auto(h5_id) stored = H5Tcopy(type);
    if (H5Tget_class(type) == H5T_COMPOUND)
        H5Tpack(stored);

    bool has_chunks = shape->rank > 0 && shape_count(shape) > 0;
    struct chunking chunking = has_chunks ? chunking_of(shape) : (struct chunking){0};
    g_auto(h5_id) properties = H5Pcreate(H5P_DATASET_CREATE);
    if (has_chunks) {
        H5Pset_chunk(properties, shape->rank, chunking.extent);
        H5Pset_fletcher32(properties);
    }
    hid_t dataset = H5Dcreate2(file, path, stored, space, link, properties, H5P_DEFAULT);
    bool written = chunking.count > 1 && H5Tequal(stored, type) > 0
                       ? write_chunks(dataset, &chunking, shape, values, H5Tget_size(type))
                       : H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
    return H5Dclose(dataset) >= 0 && written; /* closing writes the last chunks */
}
