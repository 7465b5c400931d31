/* Standard output as a page: its width, colours and characters. For the main thread only. */
#pragma once

#include "base/text.h"

#include <stdio.h>

enum color_when { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };
enum style { STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_WARNING, STYLE_BAD, STYLE_ACCENT };

struct terminal {
    int width; /* $COLUMNS, else the terminal's, else 100 */
    bool color, color_is_forced;
    bool utf8;
};

extern struct terminal terminal;

void terminal_detect(enum color_when when);

/* `text` in a style, where colour is on. Styles do not nest. */
const char *styled(enum style style, const char *text);

/* Text from a user or a file, safe to print: control characters, broken UTF-8 and characters that the
 * terminal lacks become escapes such as \n, \x1b and \u00e9. Everything else here takes text as it is. */
const char *escaped(const char *raw);

/* Prints a paragraph, broken at spaces to fit the width. */
void print_wrapped(int indent, const char *text);
/* The same, with `lead` before the first line and the other lines under the first word. */
void print_hanging(const char *lead, const char *text);
/* Prints phrases, which end with NULL, `gap` apart. Lines break between phrases where they can. */
void print_phrases(int indent, const char *gap, const char *const *phrases);
