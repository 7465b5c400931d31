/* The source around the lines that a record names. A dump keeps it, so that a report can show whole
 * statements and a listing on a machine that does not have the files. */
#pragma once

#include "result/record.h"

/* Returns the whole text of a file, to be freed with g_free, or NULL if it cannot be read. */
typedef char *source_reader(void *context, const char *file);

/* Fills the record's `listings` from the lines of its causes and line errors. Their size is bounded. */
void record_add_listings(struct record *record, source_reader *read, void *context);
/* The listing that holds a line, or NULL. */
const struct source_listing *record_find_listing(const struct record *record, const struct source_line *line);

/* The lines of one statement, without the indentation that they share, and with spaces for tabs. */
struct statement {
    int first_line;
    char **lines; /* free them with g_strfreev */
};

/* The statement that a line is part of. It is the line alone where the record has no listing of it. */
struct statement record_statement_at(const struct record *record, const struct source_line *line);

/* These take the text of a whole file, or NULL, and return an empty text if it has no such line. Free it with
 * g_free. The first gives the line trimmed, and the second its whole statement in one line, for a sentence.
 */
char *line_in_text(const char *text, int number);
char *statement_in_text(const char *text, const char *file, int number);
