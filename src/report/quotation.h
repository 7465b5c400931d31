/* A source line in a report, with its place and the rest of its statement. */
#pragma once

#include "result/statement.h"

struct quotation {
    const char *figure; /* that stands before the place, such as the line's error; or NULL */
    const struct source_line *line;
    struct statement statement;
    bool is_listed;   /* the record has a listing of the line */
    bool is_repeated; /* the report has already shown the statement */
    int place_width;  /* of the widest place among its neighbours */
};

/* "lbm.cu:41", not yet escaped. */
const char *source_place(const struct source_line *line);

void quotation_print(const struct quotation *quotation);
