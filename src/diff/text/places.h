/* Names the places of the numbers in a log's line. */
#pragma once

#include "diff/result.h"
#include "io/text/rows.h"

/* Numbers beyond these share a place. */
enum { MAX_PLACES = 256 };

struct numeral_place {
    char *name;  /* "step # cfl [#] #", or "column 3" in a line of numbers alone */
    char *owner; /* the word before it, a shorter name for options */
    enum topic topic;
};

/* Returns a struct numeral_place for each number. */
GArray *places_in(const struct row *row);
