/* A text file as rows of words and numbers. A log's row is one cell; a table's has one for each column. */
#pragma once

#include "io/text/dialect.h"
#include "io/text/lines.h"

/* Each part begins where that of the cell before ends. */
struct cell_end {
    uint32_t text, words, numerals;
};

struct row {
    uint64_t line;
    GString *raw;     /* as in the file */
    GString *text;    /* what the cells and numerals point into */
    GString *words;   /* rows can be compared number by number when these are equal */
    GString *key;     /* see keyed_rows.h */
    GArray *numerals; /* struct numeral */
    GArray *cells;    /* struct cell_end; none in a log's row or a title */
};

struct row *row_new(void);
void row_free(struct row *row);
void row_swap(struct row *a, struct row *b);
/* Whether it has words, and no numbers but those within them. */
bool row_is_heading(const struct row *row);

struct text_file {
    struct lines lines;
    const char *const *later_paths; /* of the pieces that follow */
    bool is_in_later_piece;
    const GPtrArray *ignored; /* GRegex; may be NULL */
    bool named_table;
    struct dialect dialect;
    GArray *columns; /* guint: which fields make up a row, in order. NULL: the file is read as a log */

    GPtrArray *sample; /* lines that were read ahead */
    GArray *sample_lines;
    guint next; /* how many lines have been handed out */
    GPtrArray *fields;
};

/* `paths` ends with NULL, and its files are read one after another. Close the file on failure too. */
bool text_file_open(struct text_file *file, const char *const *paths, const GPtrArray *ignored,
                    enum decimal_mark mark, GError **error);
void text_file_close(struct text_file *file);
/* Skips blank and ignored lines, and a table's header. Returns false at the end, and on failure. */
bool text_file_read(struct text_file *file, struct row *row, GError **error);
/* Splits `row->raw` again, for a line that text_file_read gave earlier and that was no title. */
bool text_file_split(struct text_file *file, struct row *row, GError **error);

/* The words of a line that names columns, without a comment's mark before them. */
GPtrArray *heading_words(const char *line);
