/* Compares the elements of one box of two arrays. */
#pragma once

#include "diff/pairing.h"

/* `tallies` has one entry for each leaf, and starts empty. Indices in them are the whole array's. */
void compare_values(const struct array_match *match, const struct box *box,
                    const uint8_t *const elements[SIDES], struct tally *tallies);
