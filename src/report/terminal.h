/* Standard output as a page: its width, colours and characters. For the main thread only. */
#pragma once

#include "base/text.h"

#include <stdio.h>

enum color_when { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };
enum style { STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_WARNING, STYLE_BAD, STYLE_ACCENT };

struct quotation;
struct table;

/* Takes what is printed in place of the terminal, and lays it out in its own way. Its texts are escaped,
 * and are styled with the terminal's colour codes. */
struct medium {
    void (*heading)(const char *text);
    void (*paragraph)(const char *lead, const char *text);
    void (*phrases)(const char *gap, const char *const *phrases);
    void (*table)(const struct table *table);
    void (*quotation)(const struct quotation *quotation);
};

struct terminal {
    int width; /* $COLUMNS, else the terminal's, else 100 */
    bool color, color_is_forced;
    bool utf8;
    const struct medium *medium; /* NULL for the terminal itself */
};

extern struct terminal terminal;

void terminal_detect(enum color_when when);

/* `text` in a style, where colour is on. Styles do not nest. */
const char *styled(enum style style, const char *text);

/* The style that the code at *text turns on, or -1 if it turns one off. Moves *text past the code. */
int style_of_code(const char **text);

/* How many rows of a list to show: `on_a_screen` in the terminal, and far more in another medium. */
guint rows_to_show(guint on_a_screen);

/* Text from a user or a file, safe to print: control characters, broken UTF-8 and characters that the
 * terminal lacks become escapes such as \n, \x1b and \u00e9. Everything else here takes text as it is. */
const char *escaped(const char *raw);

/* Prints an empty line, and a heading that may be styled. */
void print_title(const char *text);
/* Prints a paragraph, broken at spaces to fit the width. */
void print_wrapped(int indent, const char *text);
/* The same, with `lead` before the first line and the other lines under the first word. */
void print_hanging(const char *lead, const char *text);
/* Prints phrases, which end with NULL, `gap` apart. Lines break between phrases where they can. */
void print_phrases(int indent, const char *gap, const char *const *phrases);
