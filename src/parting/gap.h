/* How far two versions of some untyped memory are apart. */
#pragma once

#include "base/element.h"

#include <glib.h>

struct value_gap {
    enum element_type type;
    bool type_is_guessed;
    uint64_t count, differing;
    uint64_t first, worst; /* elements; the worst has the largest difference, where NaN counts as infinite */
    double a, b;           /* at the worst */
    double steps;          /* between those two, in ULPs; NaN for integers and where either is not finite */
    double scale;          /* the largest finite magnitude in either */
};

/* Both are filled up with zeros to `size` bytes, and must differ. ELEMENT_TYPE_COUNT stands for an unknown
 * type. */
struct value_gap value_gap_between(GBytes *a, GBytes *b, uint64_t size, enum element_type type);
