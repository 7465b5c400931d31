/* Finds out which bytes of memory are floats, and of which type.
 *
 * It is a number system: the kernel's own arithmetic, with one tail word in which every result carries the
 * tag of its type. Tails go wherever their bytes go, so the tag survives struct copies, shuffles and integer
 * registers. A float that no kernel computed has no tag, but then it is the same on every side. */
#pragma once

#include "base/element.h"
#include "machine.h"

/* One for every two bytes. 0 is no float; otherwise it is the element type plus 1. */
typedef uint8_t float_tag;
enum { BYTES_A_TAG = 2 };

struct number_system tagging_numbers(void);
/* Adds the tags of an allocation, in a machine with those numbers, to `tags`. A known tag is never taken
 * away. */
void read_float_tags(const struct machine *machine, uint64_t address, size_t size, float_tag *tags);

static inline enum element_type type_of_tag(float_tag tag)
{
    return (enum element_type)(tag - 1);
}
