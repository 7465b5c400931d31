/* Types, as debug information describes them. */
#pragma once

#include "case/data_type.h"

#include <elfutils/libdw.h>

#define FOR_EACH_CHILD(child, parent) \
    for (int more_ = dwarf_child(parent, child); more_ == 0; more_ = dwarf_siblingof(child, child))

/* The type that a variable or member has, with what its pointers lead to; of an array, its elements' type.
 * NULL for void and the like. */
const struct data_type *debug_type_of(GPtrArray *pool, Dwarf_Die *owner);
