/* The NaNs and infinities of a result, and where they come from. */
#pragma once

#include "result/position.h"

#include <stdbool.h>

/* Which sides have a NaN or an infinity in one and the same element. */
enum nonfinite_sides {
    NONFINITE_ON_CPU,       /* the reference has a number there, or there is no reference */
    NONFINITE_ON_DEVICE,    /* and not on the CPU */
    NONFINITE_IN_REFERENCE, /* and not on the CPU */
    NONFINITE_IN_BOTH,      /* the CPU and the reference, so that precision plays no part */
    NONFINITE_SIDES_COUNT
};

enum nonfinite_source {
    SOURCE_OVERFLOW,
    SOURCE_ZERO_OPERAND, /* as in 1 / 0, 0 / 0 and log(0) */
    SOURCE_OUTSIDE_DOMAIN,
    SOURCE_INPUT,    /* no operation makes it, and an array holds one from the start */
    SOURCE_CONSTANT, /* no operation makes it, and no array holds one from the start */
};

struct nonfinite {
    const char *array; /* the first with such an element, interned; NULL if there is none */
    enum nonfinite_source source;
    struct position origin; /* the first operation whose NaN or infinity reaches such an element */
    bool is_nan;            /* what that operation gives */
};
