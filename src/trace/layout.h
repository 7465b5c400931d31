/* How one element of an array is laid out: a number, or a struct of numbers. */
#pragma once

#include "base/element.h"

struct layout_member {
    const char *name; /* interned; "" for a plain number, and "position.x" for a nested member */
    uint64_t offset;
    enum element_type type;
    uint64_t count; /* more than 1 for a member array */
};

/* Pointers and padding are in no member. */
struct element_layout {
    uint64_t size;
    size_t member_count;
    const struct layout_member *members;
};

/* A copy that lasts as long as the process. Equal layouts are one object. */
const struct element_layout *element_layout_intern(const struct element_layout *layout);
/* Of `count` numbers side by side, as in a float3; they are called x, y, z and w if there are several. */
const struct element_layout *element_layout_of_vector(enum element_type type, unsigned count);
