#include "io/text/cells.h"

#include <string.h>

static const char *skip_spaces(const char *at, char delimiter)
{
    while (*at != delimiter && space_length(at))
        at += space_length(at);
    return at;
}

static char *trimmed_copy(const char *start, const char *end)
{
    start = MIN(skip_spaces(start, '\0'), end);
    const char *kept = start;
    for (const char *at = start; at < end;) {
        size_t space = *at > ' ' && !(*at & 0x80) ? 0 : space_length(at);
        at += MAX(space, 1);
        kept = space ? kept : at;
    }
    return g_strndup(start, (size_t)(kept - start));
}

/* Reads from after the opening quote to the delimiter. Returns NULL if the quote is never closed. */
static const char *read_quoted(const char *at, char delimiter, GString *cell)
{
    for (; *at != '"' || *++at == '"'; at++) {
        if (!*at)
            return NULL;
        g_string_append_c(cell, *at);
    }
    const char *end = strchrnul(at, delimiter);
    g_string_append_len(cell, at, end - at);
    return end;
}

bool split_cells(const char *line, char delimiter, GPtrArray *cells)
{
    g_ptr_array_set_size(cells, 0);
    for (const char *at = line;; at++) {
        const char *start = skip_spaces(at, delimiter);
        if (*start == '"') {
            g_autoptr(GString) cell = g_string_new(NULL);
            if (!(at = read_quoted(start + 1, delimiter, cell)))
                return false;
            g_ptr_array_add(cells, trimmed_copy(cell->str, cell->str + cell->len));
        } else {
            at = strchrnul(start, delimiter);
            g_ptr_array_add(cells, trimmed_copy(start, at));
        }
        if (!*at)
            return true;
    }
}

/* Digits with separators between them. */
struct digit_run {
    const char *start, *end;
    const char *decimal; /* the separator that can only be a decimal mark, or NULL */
    char grouping;       /* the one that can only group thousands, or 0 */
    const char *open;    /* the single separator of 1,234 or 1.234, or NULL */
    bool odd;            /* no one number: 1.10.8, 1,2,3 */
};

/* g_str_has_prefix would measure the rest of a long line each time. */
static size_t separator_length(const char *at, char delimiter)
{
    size_t length = *at == '.' || *at == ',' || *at == '\'' ? 1
                    : strncmp(at, "\342\200\231", 3) == 0   ? 3
                    : *at == ' '                            ? delimiter == ';'
                    : *at & 0x80                            ? space_length(at)
                                                            : 0;
    size_t digits = length ? strspn(at + length, G_CSET_DIGITS) : 0;
    return digits == 3 || (digits && (*at == '.' || *at == ',')) ? length : 0;
}

static struct digit_run read_run(const char *start, char delimiter)
{
    struct digit_run run = {.start = start, .end = start + strspn(start, G_CSET_DIGITS)};
    bool may_group = run.end - start <= 3 && *start != '0';
    for (size_t length; (length = separator_length(run.end, delimiter));) {
        const char *separator = run.end;
        size_t digits = strspn(separator + length, G_CSET_DIGITS);
        run.end = separator + length + digits;
        bool is_mark = *separator == '.' || *separator == ',';
        bool groups = may_group && digits == 3 && (!run.grouping || run.grouping == *separator) &&
                      !(is_mark && *run.end && strchr("eEdD", *run.end));
        run.odd |= run.decimal || (!groups && (!is_mark || run.grouping == *separator));
        run.open = groups && is_mark && !run.grouping ? separator : NULL;
        if (groups)
            run.grouping = *separator;
        else
            run.decimal = separator;
    }
    return run;
}

static enum decimal_mark mark_shown_by(const struct digit_run *run)
{
    if (run->odd || run->open)
        return DECIMAL_UNKNOWN;
    if (run->decimal)
        return *run->decimal == ',' ? DECIMAL_COMMA : DECIMAL_POINT;
    return run->grouping == ',' ? DECIMAL_POINT : run->grouping == '.' ? DECIMAL_COMMA : DECIMAL_UNKNOWN;
}

/* Whether the run is all of the cell's number: only a sign, an exponent or a unit stands beside it. */
static bool stands_alone(const char *cell, const struct digit_run *run)
{
    const char *rest = run->end;
    if (*rest && strchr("eEdD", *rest))
        rest += 1 + strspn(rest + 1, "+-" G_CSET_DIGITS);
    return strcspn(cell, G_CSET_DIGITS G_CSET_a_2_z G_CSET_A_2_Z "([{") == (size_t)(run->start - cell) &&
           !strpbrk(rest, G_CSET_DIGITS);
}

bool cell_is_number(const char *cell)
{
    g_autoptr(GString) plain = g_string_new(NULL), words = g_string_new(NULL);
    g_autoptr(GArray) numerals = g_array_new(false, false, sizeof(struct numeral));
    notation_rewrite(&(struct notation){.delimiter = ';', .saw_point = true}, cell, plain);
    split_numerals(plain->str, 0, plain->len, DECIMAL_POINT, words, numerals);
    return words->len == 1 && numerals->len == 1;
}

/* Most cells hold nothing that could be rewritten, in a table known for decimal points. */
static bool is_settled(const struct notation *notation, const char *cell)
{
    if (!notation->saw_point || notation->saw_comma || notation->given == DECIMAL_COMMA)
        return false;
    int points = 0;
    for (; *cell && *cell != ',' && *cell != '\'' && *cell != ' ' && !(*cell & 0x80); cell++)
        points += *cell == '.';
    return !*cell && points <= 1;
}

void notation_learn(struct notation *notation, const char *cell)
{
    if (is_settled(notation, cell))
        return;
    const char *digit = strpbrk(cell, G_CSET_DIGITS);
    if (!digit)
        return;
    struct digit_run run = read_run(digit, notation->delimiter);
    enum decimal_mark mark = stands_alone(cell, &run) ? mark_shown_by(&run) : DECIMAL_UNKNOWN;
    notation->saw_point |= mark == DECIMAL_POINT;
    notation->saw_comma |= mark == DECIMAL_COMMA;
}

static enum decimal_mark settled_mark(const struct notation *notation)
{
    if (notation->given != DECIMAL_UNKNOWN || notation->saw_point == notation->saw_comma)
        return notation->given;
    return notation->saw_point ? DECIMAL_POINT : DECIMAL_COMMA;
}

bool notation_rewrite(const struct notation *notation, const char *cell, GString *plain)
{
    enum decimal_mark mark = settled_mark(notation);
    const char *at = cell;
    bool settled = is_settled(notation, cell);
    for (const char *digit; !settled && (digit = strpbrk(at, G_CSET_DIGITS));) {
        struct digit_run run = read_run(digit, notation->delimiter);
        bool alone = at == cell && stands_alone(cell, &run);
        bool rewrite = !run.odd && (alone || (mark == DECIMAL_COMMA && mark_shown_by(&run) == mark));
        if (run.open && mark != DECIMAL_UNKNOWN) {
            run.decimal = (*run.open == ',') == (mark == DECIMAL_COMMA) ? run.open : NULL;
            rewrite |= run.decimal != NULL;
        } else if (run.open) {
            /* Only programs that write decimal commas put points between thousands, and they use semicolons.
             */
            if (alone && (*run.open == ',' || notation->delimiter == ';'))
                return false;
            rewrite = false;
        }
        g_string_append_len(plain, at, (rewrite ? digit : run.end) - at);
        for (at = digit; rewrite && at < run.end; at++)
            if (g_ascii_isdigit(*at) || at == run.decimal)
                g_string_append_c(plain, (char)(at == run.decimal ? '.' : *at));
        at = run.end;
    }
    g_string_append(plain, at);
    return true;
}
