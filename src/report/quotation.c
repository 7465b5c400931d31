#include "report/quotation.h"

#include "report/terminal.h"

enum { MIN_SOURCE_WIDTH = 30, MOST_ROWS_A_LINE = 4, CONTINUATION = 4, PLACE_GAP = 3 };

const char *source_place(const struct source_line *line)
{
    return text_format("%s:%d", line->file ? line->file : "", line->number);
}

/* The bytes of a text too wide for one row that go in it: up to the last space that fits, unless that is
 * early. */
static size_t row_length(const char *text, int width)
{
    g_autofree char *row = g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), width));
    while (text_width(row) > width)
        *g_utf8_prev_char(row + strlen(row)) = '\0';
    const char *space = strrchr(row, ' ');
    return space && space - row > width / 2 ? (size_t)(space - row) : strlen(row);
}

/* Prints a line of source from `column` on, where the cursor stands, in at most this many rows. */
static void print_folded(const char *text, int column, int rows)
{
    int room = terminal.width - column;
    for (int row = 1; row < rows && text_width(text) > room; row++) {
        size_t length = row_length(text, room);
        printf("%.*s\n%*s", (int)length, text, column + CONTINUATION, "");
        text += length + strspn(text + length, " ");
        room = terminal.width - column - CONTINUATION;
    }
    puts(text_clipped(text, room));
}

/* The place stands beside the line that it names, or above the statement where there is no room. */
void quotation_print(const struct quotation *quotation)
{
    if (terminal.medium) {
        terminal.medium->quotation(quotation);
        return;
    }
    const char *lead = quotation->figure ? text_format("  %7s   ", quotation->figure) : "  ";
    const char *label =
        text_format("%s%s", lead, styled(STYLE_ACCENT, escaped(source_place(quotation->line))));
    char **lines = quotation->statement.lines;
    char **named = lines + (quotation->line->number - quotation->statement.first_line);
    int column = text_width(lead) + quotation->place_width + PLACE_GAP;
    if (!**named || terminal.width - column < MIN_SOURCE_WIDTH) {
        puts(label);
        column = text_width(lead) + 2;
        label = "";
    }
    for (char **line = lines; *line; line++) {
        if (!**line || (quotation->is_repeated && line != named))
            continue;
        const char *margin = line == named ? label : "";
        printf("%s%*s", margin, column - text_width(margin), "");
        if (quotation->is_repeated)
            print_folded(escaped(*line + strspn(*line, " ")), column, 1);
        else
            print_folded(escaped(*line), column, MOST_ROWS_A_LINE);
    }
}
