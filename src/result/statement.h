/* Lines and whole statements of the user's source. */
#pragma once

#include "result/record.h"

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
