/* Gives types to untyped bytes. The floats that kernels computed are known for certain, and a declared type
 * is believed as far as it agrees with them. */
#pragma once

#include "infer/usage.h"

/* Bytes [begin, end) of an allocation, which hold elements of one layout. */
struct piece {
    uint64_t begin, end;
    const struct element_layout *layout;
};

/* Appends a struct piece for each part of the range that has a type of its own. `declared` holds the layouts
 * that the source gives it, the most trusted first. */
void split_into_pieces(const struct usage *usage, uint64_t begin, uint64_t end, const GPtrArray *declared,
                       GArray *pieces);
