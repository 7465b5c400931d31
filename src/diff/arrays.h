/* Compares two arrays, or two attributes, of any formats. */
#pragma once

#include "diff/comparison.h"
#include "diff/pairing.h"

struct array_sides {
    const char *name;
    const char *attribute; /* its own name, without its owner's; NULL for an array */
    struct reader *reader[SIDES];
    bool has_loose_shape; /* as an attribute of NetCDF, which is the same as a scalar and as a list of one */
    const struct row_keys *keys; /* that match rows; may be NULL */
    /* As in struct array_match. */
    void (*on_references)(void *data, const char *name, const struct datatype *const type[SIDES],
                          const uint8_t *const element[SIDES]);
    void *data;
};

void compare_arrays(struct file_comparison *comparison, const struct array_sides *sides);
