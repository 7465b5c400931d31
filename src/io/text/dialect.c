#include "io/text/dialect.h"

#include <string.h>

enum { LINES_TO_JUDGE = 200, MAX_TITLES = 50 };

struct line_shape {
    guint cells, filled, numbers;
};

static struct line_shape shape_of(const char *line, char delimiter, GPtrArray *cells)
{
    split_cells(line, delimiter, cells);
    struct line_shape shape = {cells->len, 0, 0};
    for (guint i = 0; i < cells->len; i++) {
        shape.filled += *(char *)cells->pdata[i] != '\0';
        /* One is enough, and wide tables have many. */
        shape.numbers += !shape.numbers && cell_is_number(cells->pdata[i]);
    }
    return shape;
}

struct candidate {
    char delimiter;
    guint width, first_row, votes;
    int header; /* a line, or -1 */
};

/* The fullest line of words above the rows. A title may be padded with delimiters, or hold one. */
static int find_header(const struct line_shape *shapes, guint first_row, guint width, bool named_table)
{
    int header = -1;
    for (guint i = 0; i < first_row; i++) {
        const struct line_shape *shape = &shapes[i];
        bool fits = shape->cells >= 2 && 2 * shape->filled >= MIN(width, shape->cells) &&
                    (named_table || (shape->cells + 1 >= width && shape->cells <= width + 1));
        if (fits && !shape->numbers && (header < 0 || shape->filled + (width == 2) > shapes[header].filled))
            header = (int)i;
    }
    return header;
}

static struct candidate try_delimiter(const GPtrArray *sample, char delimiter, bool named_table)
{
    struct line_shape shapes[LINES_TO_JUDGE];
    guint count = MIN(sample->len, LINES_TO_JUDGE);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < count; i++)
        shapes[i] = shape_of(sample->pdata[i], delimiter, cells);

    struct candidate best = {delimiter, .header = -1};
    for (guint i = 0; i < MIN(count, MAX_TITLES); i++) {
        guint votes = 0;
        for (guint j = i; shapes[i].numbers && shapes[i].cells >= 2 && j < count; j++)
            votes += shapes[j].cells == shapes[i].cells;
        if (votes > best.votes)
            best = (struct candidate){delimiter, shapes[i].cells, i, votes, -1};
    }
    best.header = find_header(shapes, best.first_row, best.width, named_table);
    /* Tabs and bars also align the columns of logs. */
    bool convincing = 5 * best.votes >= 4 * (count - best.first_row) &&
                      (best.header >= 0 || (strchr(",;", delimiter) && best.first_row == 0));
    best.votes = named_table || convincing ? best.votes + (best.header >= 0) : 0;
    /* Decimal commas split a line of another delimiter evenly too, but leave that one in the cells. */
    if (delimiter != ',' && best.votes && 2 * best.votes > count - best.first_row)
        best.votes += best.votes / 2;
    return best;
}

/* Lines such as "t 1,25", with no decimal point anywhere, split evenly at commas without being a table. */
static bool commas_may_be_decimal(const GPtrArray *sample, guint first_row, bool has_header)
{
    g_autoptr(GString) words = g_string_new(NULL);
    g_autoptr(GArray) numerals = g_array_new(false, false, sizeof(struct numeral));
    bool ambiguous = false, point = false;
    for (guint i = first_row; i < MIN(sample->len, LINES_TO_JUDGE); i++) {
        const char *line = sample->pdata[i];
        split_numerals(line, 0, strlen(line), DECIMAL_UNKNOWN, words, g_array_set_size(numerals, 0));
        for (guint j = 0; j < numerals->len; j++) {
            const struct numeral *numeral = &g_array_index(numerals, struct numeral, j);
            ambiguous |= numeral->kind == NUMERAL_AMBIGUOUS;
            /* Under a header, 383,574.75 is two cells. */
            bool is_telling =
                numeral->kind == NUMERAL_REAL || (has_header && numeral->kind == NUMERAL_AMBIGUOUS);
            point |= is_telling && memchr(line + numeral->start, '.', numeral->length);
        }
    }
    return ambiguous && !point;
}

struct dialect dialect_detect(const GPtrArray *sample, char declared, bool named_table,
                              enum decimal_mark given)
{
    struct candidate best = {0};
    for (const char *delimiter = declared ? (char[]){declared, 0} : ";\t|,"; *delimiter; delimiter++) {
        struct candidate candidate = try_delimiter(sample, *delimiter, named_table || declared);
        bool doubtful = *delimiter == ',' && !declared && given != DECIMAL_POINT &&
                        (!named_table || candidate.header < 0);
        if (candidate.votes > best.votes &&
            !(doubtful && commas_may_be_decimal(sample, candidate.first_row, candidate.header >= 0)))
            best = candidate;
    }
    struct dialect dialect = {{given, best.delimiter, false, false}, best.first_row, NULL, best.width};
    if (!best.delimiter)
        return dialect;
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (guint i = best.first_row; i < sample->len; i++) {
        split_cells(sample->pdata[i], best.delimiter, cells);
        for (guint j = 0; j < cells->len; j++)
            notation_learn(&dialect.notation, cells->pdata[j]);
    }
    if (best.header >= 0) {
        dialect.title_count = (guint)best.header;
        split_cells(sample->pdata[best.header], best.delimiter, cells);
        dialect.header = g_steal_pointer(&cells);
    }
    return dialect;
}
