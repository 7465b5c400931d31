/* Tells from its first lines whether a text is a delimited table, and of which kind. */
#pragma once

#include "io/text/cells.h"

struct dialect {
    struct notation notation; /* its delimiter is 0 for a log */
    guint title_count;        /* lines above the header, or above the first row */
    GPtrArray *header;        /* names; NULL without one */
    guint width;
};

/* `sample` holds lines that are not blank. `declared` is the delimiter of a "sep=" line, or 0. A file that is
 * `named_table` by its extension needs less evidence. */
struct dialect dialect_detect(const GPtrArray *sample, char declared, bool named_table,
                              enum decimal_mark given);
