/* A table that fits the terminal. Where it is too wide, long cells of the first column get a line of
 * their own, and then columns are left out. A column whose cells are all empty is never printed. */
#pragma once

#include <glib.h>

enum alignment {
    ALIGN_LEFT,
    ALIGN_RIGHT,
    ALIGN_NOTE, /* for the last column: a cell goes under its row when there is no room beside it */
};

struct table_column {
    const char *heading;
    enum alignment alignment;
    int dispensable;
    int width; /* 0: not printed */
};

struct table {
    int indent, gap;
    GArray *columns;  /* struct table_column */
    GPtrArray *cells; /* row by row */
};

struct table *table_new(int indent);
/* Columns are left out from the highest `dispensable` down; one with 0 always stays. */
void table_add_column(struct table *table, const char *heading, enum alignment alignment, int dispensable);
/* Cells fill the rows from left to right. They are borrowed, already escaped, and may be styled. */
void table_add_cell(struct table *table, const char *text);
/* Prints the table and frees it. */
void table_finish(struct table *table);
