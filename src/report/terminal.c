#include "report/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { DEFAULT_WIDTH = 100, MIN_WIDTH = 40, MAX_WIDTH = 1000 };

struct terminal terminal = {.width = DEFAULT_WIDTH};

static int detect_width(void)
{
    const char *columns = g_getenv("COLUMNS");
    guint64 width = 0;
    struct winsize size;
    if (!(columns && g_ascii_string_to_unsigned(columns, 10, 1, G_MAXINT, &width, NULL)) &&
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        width = size.ws_col;
    return width ? CLAMP((int)width, MIN_WIDTH, MAX_WIDTH) : DEFAULT_WIDTH;
}

void terminal_detect(enum color_when when)
{
    const char *no_color = g_getenv("NO_COLOR");
    bool suits =
        isatty(STDOUT_FILENO) && !(no_color && *no_color) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    terminal = (struct terminal){.width = detect_width(),
                                 .color = when == COLOR_ALWAYS || (when == COLOR_AUTO && suits),
                                 .color_is_forced = when == COLOR_ALWAYS,
                                 .utf8 = g_get_charset(NULL)};
}

static const char *const style_codes[] = {
    [STYLE_BOLD] = "\033[1m",     [STYLE_DIM] = "\033[2m",    [STYLE_GOOD] = "\033[1;32m",
    [STYLE_WARNING] = "\033[33m", [STYLE_BAD] = "\033[1;31m", [STYLE_ACCENT] = "\033[36m"};

const char *styled(enum style style, const char *text)
{
    return terminal.color && *text ? text_format("%s%s\033[0m", style_codes[style], text) : text;
}

int style_of_code(const char **text)
{
    const char *code = *text;
    *text += strcspn(code, "m");
    *text += **text != '\0';
    for (int style = 0; style < (int)G_N_ELEMENTS(style_codes); style++)
        if (g_str_has_prefix(code, style_codes[style]))
            return style;
    return -1;
}

guint rows_to_show(guint on_a_screen)
{
    enum { IN_A_MEDIUM = 100 };
    return terminal.medium ? IN_A_MEDIUM : on_a_screen;
}

const char *escaped(const char *raw)
{
    return text_escape(raw, terminal.utf8);
}

/* Prints `piece` after `gap`, or on a new line if it does not fit. Returns the column after it. */
static int print_piece(int column, int indent, const char *gap, const char *piece)
{
    int width = text_width(piece);
    if (column > indent && column + text_width(gap) + width > terminal.width) {
        printf("\n%*s", indent, "");
        column = indent;
    }
    if (column == indent)
        gap = "";
    printf("%s%s", gap, piece);
    return column + text_width(gap) + width;
}

static int print_words(int column, int indent, const char *first_gap, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word; word++)
        column = print_piece(column, indent, word == words ? first_gap : " ", *word);
    return column;
}

void print_title(const char *text)
{
    if (terminal.medium) {
        terminal.medium->heading(text);
        return;
    }
    putchar('\n');
    print_wrapped(0, text);
}

void print_hanging(const char *lead, const char *text)
{
    if (terminal.medium) {
        terminal.medium->paragraph(lead, text);
        return;
    }
    int indent = text_width(lead);
    fputs(lead, stdout);
    print_words(indent, indent, "", text);
    putchar('\n');
}

void print_wrapped(int indent, const char *text)
{
    print_hanging(text_format("%*s", indent, ""), text);
}

void print_phrases(int indent, const char *gap, const char *const *phrases)
{
    if (terminal.medium) {
        terminal.medium->phrases(gap, phrases);
        return;
    }
    int column = indent;
    printf("%*s", indent, "");
    for (; *phrases; phrases++) {
        if (indent + text_width(*phrases) > terminal.width)
            column = print_words(column, indent, gap, *phrases);
        else if (**phrases)
            column = print_piece(column, indent, gap, *phrases);
    }
    putchar('\n');
}
