/* Numbers in text that hold more than a double can, as quadruple precision prints them. */
#pragma once

#include "io/text/numerals.h"

/* Whether two numerals, each within its text, differ though they read as one double. If so, `exact` gets them
 * as unlike multiples of one power of two. A numeral of a double's own length is taken for that double, and
 * so is a longer one that is that double to more places. */
bool numerals_differ_beyond_double(const char *const text[2], const struct numeral *const numeral[2],
                                   struct number exact[2]);
