/* The reader of one Zarr array, from what its metadata says. */
#pragma once

#include "io/codec.h"
#include "io/reader.h"

struct zarr_layout {
    struct datatype *type; /* a string pointer stands for strings of variable length */
    struct box whole, chunk;
    GBytes *fill;            /* one element, or the text of a string of variable length with its NUL */
    char separator;          /* between the numbers in a chunk's file name */
    bool has_prefix;         /* the name begins with "c" */
    int order[H5S_MAX_RANK]; /* axis i of a stored chunk is axis order[i] of the array */
    struct pipeline pipeline;

    /* A shard is a file of several chunks, with an index of their offsets and sizes. */
    bool is_sharded, index_comes_first, index_is_big_endian;
    struct box shard;
    struct pipeline index_pipeline;
};

struct reader *zarr_array_new(const char *folder, const struct zarr_layout *layout, GError **error);
