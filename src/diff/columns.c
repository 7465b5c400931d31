#include "diff/columns.h"

#include "io/long_number.h"
#include "stats/measure.h"

#include <math.h>
#include <string.h>

/* Beyond these, numbers share an array. */
enum { MAX_ARRAYS = 4096, MAX_PLACES = 256 };
enum { ROWS_LISTED = 10, STILL_ROWS_LISTED = 40, NAME_BEFORE = 28, NAME_AFTER = 14 };

struct column {
    struct diff_array *array; /* NULL: left out */
    struct measure measure;
    int most_digits; /* of the numbers that differ */
};

struct columns {
    const struct diff_options *options;
    struct diff_result *result;
    const GPtrArray *names;
    GPtrArray *all;      /* struct column, in the order met */
    GHashTable *by_name; /* name -> struct column */
    GHashTable *by_line; /* a log row's words -> GPtrArray of struct column */
    GPtrArray *by_cell;  /* struct column */
    char **heading;      /* the words of a log's last line without numbers */
    bool heading_is_first, any_row;

    /* The rows at hand: */
    const struct row *const *row;
    struct column *column;
    const struct numeral *numeral[SIDES];
    uint64_t list_limit;
    bool moved, failed;
};

struct columns *columns_new(const struct diff_options *options, struct diff_result *result,
                            const GPtrArray *names)
{
    struct columns columns = {
        options,
        result,
        names,
        .all = g_ptr_array_new_with_free_func(g_free),
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .by_line = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
        .by_cell = g_ptr_array_new()};
    return g_memdup2(&columns, sizeof columns);
}

static const struct numeral *numeral_at(const struct row *row, size_t index)
{
    return &g_array_index(row->numerals, struct numeral, index);
}

/* `owner` is a shorter name that tolerances may use. */
static struct column *column_named(struct columns *columns, const char *owner, const char *name)
{
    struct column *column = g_hash_table_lookup(columns->by_name, name);
    if (column)
        return column;
    column = g_new0(struct column, 1);
    g_hash_table_insert(columns->by_name, g_strdup(name), column);
    g_ptr_array_add(columns->all, column);
    if (!diff_wants(columns->options, owner, name))
        return column;
    column->array = diff_array_new(name, FROM_TEXT, 1, &(uint64_t){UINT64_MAX});
    column->array->whole_numbers = true;
    column->measure = (struct measure){
        .format = FORMAT_F64, .tolerance = tolerances_for_part(&columns->options->tolerances, owner, name)};
    if (columns->options->system_epsilon)
        column->measure.tolerance.atol = fmax(column->measure.tolerance.atol, 0x1p-52);
    return column;
}

/* The line with # for each number, and in `place` where each # stands. */
static GString *line_pattern(const struct row *row, size_t *place)
{
    GString *pattern = g_string_new(NULL);
    for (size_t at = 0, next = 0; at < row->text->len;) {
        const struct numeral *numeral = next < row->numerals->len ? numeral_at(row, next) : NULL;
        if (numeral && numeral->start == at) {
            if (next < MAX_PLACES)
                place[next] = pattern->len;
            next++;
            g_string_append_c(pattern, '#');
            at += numeral->length;
        } else if (!g_ascii_isspace(row->text->str[at++])) {
            g_string_append_c(pattern, row->text->str[at - 1]);
        } else if (pattern->len && pattern->str[pattern->len - 1] != ' ') {
            g_string_append_c(pattern, ' ');
        }
    }
    g_strchomp(pattern->str);
    return g_string_truncate(pattern, strlen(pattern->str));
}

/* "step # cfl [#] #", or "column 3" in a line of numbers alone. */
static char *place_name(const GString *pattern, size_t at, size_t index)
{
    if (!pattern->str[strspn(pattern->str, "# ")])
        return g_strdup_printf("column %zu", index + 1);
    size_t start = at > NAME_BEFORE ? at - NAME_BEFORE : 0, end = MIN(pattern->len, at + 1 + NAME_AFTER);
    while (start && start < at && pattern->str[start - 1] != ' ')
        start++;
    while (end < pattern->len && end > at + 1 && pattern->str[end] != ' ')
        end--;
    return g_strdup_printf("%s%.*s[#]%.*s%s", start ? "... " : "", (int)(at - start), pattern->str + start,
                           (int)(end - at - 1), pattern->str + at + 1, end < pattern->len ? " ..." : "");
}

static char *word_before(const GString *pattern, size_t end)
{
    while (end && !g_ascii_isalpha(pattern->str[end - 1]))
        end--;
    size_t start = end;
    while (start && (g_ascii_isalpha(pattern->str[start - 1]) || pattern->str[start - 1] == '_'))
        start--;
    return g_strndup(pattern->str + start, end - start);
}

/* Returns NULL once there are too many arrays. */
static GPtrArray *places_of(struct columns *columns, const struct row *row)
{
    GPtrArray *places = g_hash_table_lookup(columns->by_line, row->words->str);
    if (places || columns->all->len >= MAX_ARRAYS || g_hash_table_size(columns->by_line) >= MAX_ARRAYS)
        return places;
    places = g_ptr_array_new();
    g_hash_table_insert(columns->by_line, g_strdup(row->words->str), places);
    size_t place[MAX_PLACES] = {0};
    g_autoptr(GString) pattern = line_pattern(row, place);
    for (size_t i = 0; i < MIN(row->numerals->len, MAX_PLACES); i++) {
        g_autofree char *owner = word_before(pattern, place[i]);
        g_autofree char *name =
            i + 1 == MAX_PLACES ? g_strdup("further columns") : place_name(pattern, place[i], i);
        if (g_hash_table_contains(columns->by_name, name) && strchr(name, '#')) {
            g_autofree char *taken = name;
            name = g_strdup_printf("%s (line %" G_GUINT64_FORMAT ", number %zu)", taken, row->line, i + 1);
        }
        g_ptr_array_add(places, column_named(columns, owner, name));
    }
    return places;
}

/* The words that a table's row begins with, or NULL. */
static char *row_label(const struct row *row)
{
    const char *text = row->text->str;
    if (!row->cells->len) {
        text += strspn(text, " \t");
        return g_ascii_isalpha(*text) ? excerpt(text, strcspn(text, " \t"), 0) : NULL;
    }
    g_autoptr(GString) label = g_string_new(NULL);
    struct cell_end before = {0};
    for (guint i = 0; i < MIN(row->cells->len, 3); i++) {
        struct cell_end end = g_array_index(row->cells, struct cell_end, i);
        if (end.words - before.words - 1 > end.numerals - before.numerals)
            g_string_append_printf(label, "%s%.*s", label->len ? " " : "", (int)(end.text - before.text),
                                   text + before.text);
        else if (label->len)
            break;
        before = end;
    }
    return label->len ? excerpt(label->str, label->len, 0) : NULL;
}

static void list_pair(const struct columns *columns, double ulp, double gap, double rel)
{
    struct listed element = {columns->row[A]->line, NULL, {NULL, NULL}, ulp, gap, rel};
    element.row = columns->list_limit && columns->result->is_table ? row_label(columns->row[A]) : NULL;
    for (int side = A; side < SIDES; side++)
        element.value[side] = excerpt(columns->row[side]->text->str + columns->numeral[side]->start,
                                      columns->numeral[side]->length, 0);
    tally_list(&columns->column->array->tally, element);
}

static void observe(void *observer, const struct measure *measure, const struct block *block)
{
    const struct columns *columns = observer;
    if (!block_fails(block, measure, 0))
        return;
    if (block->mismatched)
        list_pair(columns, NAN, NAN, NAN);
    else
        list_pair(columns, fabs(block->ulp[0]), block->gap[0], block->rel[0]);
}

static void compare_spellings(struct columns *columns)
{
    const struct numeral *a = columns->numeral[A], *b = columns->numeral[B];
    struct diff_array *array = columns->column->array;
    bool equal = a->length == b->length && memcmp(columns->row[A]->text->str + a->start,
                                                  columns->row[B]->text->str + b->start, a->length) == 0;
    stats_add_unmeasured(&array->tally.stats, equal, !equal);
    if (!equal && tally_has_room(&array->tally, MAX(columns->list_limit, 1)))
        list_pair(columns, NAN, NAN, NAN);
    if (!equal && !array->note && (a->kind == NUMERAL_AMBIGUOUS || b->kind == NUMERAL_AMBIGUOUS))
        array->note =
            g_strdup("digits around a comma are compared as spelled; give --decimal comma or point");
}

/* Whether the numerals at hand need more than a double, and so go into `exact`. */
static bool read_exactly(const struct columns *columns, struct number exact[SIDES])
{
    const struct numeral *const *numeral = columns->numeral;
    if (numeral[A]->kind != NUMERAL_INTEGER || numeral[B]->kind != NUMERAL_INTEGER) {
        const char *text[SIDES] = {columns->row[A]->text->str, columns->row[B]->text->str};
        return numerals_differ_beyond_double(text, numeral, exact);
    }
    for (int side = A; side < SIDES; side++)
        exact[side] =
            (struct number){.significand = numeral[side]->integer, .negative = numeral[side]->value < 0};
    return (numeral[A]->integer | numeral[B]->integer) >> 53;
}

static void note_last_digits(struct column *column, const struct numeral *a, const struct numeral *b)
{
    if (!isfinite(a->value - b->value) || (a->kind == NUMERAL_INTEGER && b->kind == NUMERAL_INTEGER))
        return;
    /* %g drops the zeros at the end, so the longer of the two tells how many digits were printed. */
    column->most_digits = MAX(column->most_digits, a->digits || b->digits ? MAX(a->digits, b->digits) : 17);
    if (column->most_digits < 15)
        column->array->last_digits =
            fmax(column->array->last_digits,
                 fabs(a->value - b->value) / pow(10, MIN(a->last_place, b->last_place)));
    else
        column->array->last_digits = 0;
}

static void compare_numerals(struct columns *columns, struct column *column, size_t in_a, size_t in_b)
{
    if (!column->array)
        return;
    const struct numeral *a = columns->numeral[A] = numeral_at(columns->row[A], in_a);
    const struct numeral *b = columns->numeral[B] = numeral_at(columns->row[B], in_b);
    struct tally *tally = &column->array->tally;
    uint64_t differing = tally->stats.differing, failing = tally->stats.failing, line = columns->row[A]->line;
    columns->column = column;
    column->measure.observe = tally_has_room(tally, columns->list_limit) ? observe : NULL;
    column->measure.observer = columns;

    struct number exact[SIDES];
    if (a->kind >= NUMERAL_LABEL || b->kind >= NUMERAL_LABEL)
        compare_spellings(columns);
    else if (read_exactly(columns, exact))
        measure_numbers(&tally->stats, &column->measure, &exact[A], &exact[B], true, 1, line);
    else
        measure_floats(&tally->stats, &column->measure, &a->value, &b->value, 1, line);

    if (tally->stats.differing == differing)
        return;
    columns->moved = true;
    columns->failed |= tally->stats.failing > failing;
    column->array->first_line = differing ? column->array->first_line : line;
    column->array->whole_numbers &= a->kind == NUMERAL_INTEGER && b->kind == NUMERAL_INTEGER;
    if (a->kind < NUMERAL_LABEL && b->kind < NUMERAL_LABEL)
        note_last_digits(column, a, b);
}

static const char *cell_name(const struct columns *columns, guint cell)
{
    return cell < columns->names->len ? columns->names->pdata[cell] : "further columns";
}

static void report_unlike_cells(struct columns *columns, guint cell, const struct cell_end start[SIDES],
                                const struct cell_end end[SIDES])
{
    const struct row *a = columns->row[A], *b = columns->row[B];
    g_autofree char *in_a = excerpt(a->text->str + start[A].text, end[A].text - start[A].text, 0);
    g_autofree char *in_b = excerpt(b->text->str + start[B].text, end[B].text - start[B].text, 0);
    g_autofree char *where = g_strdup_printf("line %" G_GUINT64_FORMAT, a->line);
    diff_add_finding(columns->result, FINDING_TEXT, where, "%s is \"%s\" in A, \"%s\" in B",
                     cell_name(columns, cell), in_a, in_b);
    columns->moved = columns->failed = true;
}

static void compare_cells(struct columns *columns)
{
    const struct row *a = columns->row[A], *b = columns->row[B];
    struct cell_end start[SIDES] = {{0}, {0}}, end[SIDES];
    for (guint cell = 0; cell < MAX(a->cells->len, b->cells->len); cell++, memcpy(start, end, sizeof end)) {
        end[A] = cell < a->cells->len ? g_array_index(a->cells, struct cell_end, cell) : start[A];
        end[B] = cell < b->cells->len ? g_array_index(b->cells, struct cell_end, cell) : start[B];
        size_t length = end[A].words - start[A].words;
        if (length != end[B].words - start[B].words ||
            memcmp(a->words->str + start[A].words, b->words->str + start[B].words, length) != 0) {
            report_unlike_cells(columns, cell, start, end);
            continue;
        }
        if (cell >= columns->by_cell->len)
            g_ptr_array_set_size(columns->by_cell, (gint)cell + 1);
        void **column = &columns->by_cell->pdata[cell];
        for (size_t i = 0; i < end[A].numerals - start[A].numerals; i++) {
            *column = *column ? *column : column_named(columns, "", cell_name(columns, cell));
            compare_numerals(columns, *column, start[A].numerals + i, start[B].numerals + i);
        }
    }
}

static char **words_of(const char *line)
{
    GPtrArray *words = g_ptr_array_new();
    for (const char *at = line + strspn(line, "#%! \t"); *at; at += strspn(at, " \t|")) {
        size_t length = strcspn(at, " \t|");
        if (length)
            g_ptr_array_add(words, g_strndup(at, length));
        at += length;
    }
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, false);
}

static void note_heading(struct columns *columns, const struct row *row)
{
    for (guint i = 0; i < row->numerals->len; i++)
        if (numeral_at(row, i)->kind != NUMERAL_LABEL)
            return;
    if (!strpbrk(row->words->str, G_CSET_a_2_z G_CSET_A_2_Z))
        return;
    g_strfreev(columns->heading);
    columns->heading = words_of(row->text->str);
    columns->heading_is_first = !columns->any_row;
    g_ptr_array_set_size(columns->by_cell, 0);
}

/* Columns aligned with spaces: a number under each word of the heading. Where the heading opens the file, a
 * row may begin with a label. Returns how many numbers are under it, or 0. */
static guint count_under_heading(const struct columns *columns, const struct row *row)
{
    guint width = columns->heading ? g_strv_length(columns->heading) : 0, count = 0;
    const char *words = row->words->str;
    for (size_t at = row->words->len; at > 0 && strchr("\n|", words[at - 1]) && count < width; at--)
        count += words[at - 1] == NUMERAL_MARK;
    if (width >= 2 && width <= MAX_PLACES && count == width && row->numerals->len == width &&
        !words[strspn(words, "\n|")])
        return width;
    if (!columns->heading_is_first || width < 3 || width > MAX_PLACES || count + 1 < width)
        return 0;
    g_auto(GStrv) fields = words_of(row->text->str);
    return g_strv_length(fields) == width ? width - 1 : 0;
}

/* Returns whether the row is one of a table. */
static bool compare_log_row(struct columns *columns)
{
    const struct row *row = columns->row[A];
    guint count = row->numerals->len, under = columns->names ? 0 : count_under_heading(columns, row);
    guint width = under ? g_strv_length(columns->heading) : 0;
    GPtrArray *places = under || !count ? NULL : places_of(columns, row);
    columns->result->is_table |= under && columns->heading_is_first;
    if (under)
        g_ptr_array_set_size(columns->by_cell, (gint)width);
    columns->list_limit = columns->options->list_limit || !columns->result->is_table
                              ? columns->options->list_limit
                              : ROWS_LISTED;
    for (guint i = 0; i < count; i++) {
        struct column *column;
        if (under) {
            guint cell = i < count - under ? 0 : width - (count - i);
            void **known = &columns->by_cell->pdata[cell];
            column = *known = *known ? *known : column_named(columns, "", columns->heading[cell]);
        } else {
            column =
                places ? places->pdata[MIN(i, MAX_PLACES - 1)] : column_named(columns, "", "other lines");
        }
        compare_numerals(columns, column, i, i);
    }
    if (!columns->names)
        note_heading(columns, row);
    return under && columns->heading_is_first;
}

void note_parting(struct diff_result *result, const struct row *const row[SIDES], bool fails)
{
    if (fails && !result->failing_line)
        result->failing_line = row[A] ? row[A]->line : row[B]->line;
    if (result->parting_line[A] || result->parting_line[B])
        return;
    size_t focus = row[A] && row[B]
                       ? common_prefix(row[A]->raw->str, row[A]->raw->len, row[B]->raw->str, row[B]->raw->len)
                       : 0;
    for (int side = A; side < SIDES; side++) {
        if (row[side]) {
            result->parting_line[side] = row[side]->line;
            result->parting_text[side] = excerpt(row[side]->raw->str, row[side]->raw->len, focus);
        }
    }
}

void columns_compare(struct columns *columns, const struct row *const row[SIDES])
{
    struct diff_result *result = columns->result;
    columns->row = row;
    columns->moved = columns->failed = false;
    columns->list_limit = columns->options->list_limit ? columns->options->list_limit : ROWS_LISTED;
    bool in_table = row[A]->cells->len;
    if (in_table)
        compare_cells(columns);
    else
        in_table = compare_log_row(columns);
    columns->any_row = true;
    if (columns->moved)
        note_parting(result, row, columns->failed);
    result->row_count += in_table;
    result->moved_row_count += in_table && columns->moved;
    char *label =
        in_table && !columns->moved && result->still_rows->len < STILL_ROWS_LISTED ? row_label(row[A]) : NULL;
    if (label)
        g_ptr_array_add(result->still_rows, label);
}

void columns_finish(struct columns *columns)
{
    for (guint i = 0; i < columns->all->len; i++) {
        struct column *column = columns->all->pdata[i];
        if (column->array)
            diff_add_array(columns->result, column->array);
    }
    g_ptr_array_unref(columns->all);
    g_ptr_array_unref(columns->by_cell);
    g_hash_table_unref(columns->by_name);
    g_hash_table_unref(columns->by_line);
    g_strfreev(columns->heading);
    g_free(columns);
}
