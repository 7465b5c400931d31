/* The rows of a text in the order of a key: a column of a table, or a word of a heading in a log. */
#pragma once

#include "io/text/rows.h"

/* Starts zeroed but for its first three fields. */
struct keyed_rows {
    struct text_file *file;
    const char *name; /* of the key; NULL to leave the rows as they are */
    guint cell;       /* that holds it in a table's row */

    guint words_after, heading_length; /* in the log's heading at hand; the length is 0 without one */
    bool has_found_key;
    GArray *run;         /* the rows that have been sorted */
    guint next;          /* of those */
    GStringChunk *texts; /* of those */
    struct row *beyond;  /* the row that has ended the run, or NULL */
};

/* As text_file_read. Each run of rows that have a key is held in memory and sorted by it. `row->key` is empty
 * for any other row. */
bool keyed_rows_read(struct keyed_rows *rows, struct row *row, GError **error);
void keyed_rows_clear(struct keyed_rows *rows);
