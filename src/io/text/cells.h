/* The cells of a delimited table, and the ways in which spreadsheets spell numbers in them. */
#pragma once

#include "io/text/numerals.h"

#include <stdbool.h>

/* Replaces `cells` by the line's, unquoted and trimmed. Returns false if a quote is still open at its end. */
bool split_cells(const char *line, char delimiter, GPtrArray *cells);

/* What a table has shown of its decimal mark. */
struct notation {
    enum decimal_mark given;
    char delimiter;
    bool saw_point, saw_comma;
};

/* Whether a cell is one number, in any notation. */
bool cell_is_number(const char *cell);
void notation_learn(struct notation *notation, const char *cell);
/* Appends the cell with decimal points and no grouping. Returns false if it is a number such as 1,234 that
 * the notation leaves open. */
bool notation_rewrite(const struct notation *notation, const char *cell, GString *plain);
