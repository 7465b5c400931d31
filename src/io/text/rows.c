#include "io/text/rows.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

enum { SAMPLE_LINES = 1000, SAMPLE_BYTES = 1 << 20, MAX_LINES_IN_QUOTES = 100, MAX_LINES_ABOVE = 100 };

/* Ends a cell among the words, which hold no other white space but single spaces. */
#define CELL_MARK '\r'

struct row *row_new(void)
{
    struct row row = {0,
                      g_string_new(NULL),
                      g_string_new(NULL),
                      g_string_new(NULL),
                      g_string_new(NULL),
                      g_array_new(false, false, sizeof(struct numeral)),
                      g_array_new(false, false, sizeof(struct cell_end))};
    return g_memdup2(&row, sizeof row);
}

void row_free(struct row *row)
{
    g_string_free(row->raw, true);
    g_string_free(row->text, true);
    g_string_free(row->words, true);
    g_string_free(row->key, true);
    g_array_unref(row->numerals);
    g_array_unref(row->cells);
    g_free(row);
}

void row_swap(struct row *a, struct row *b)
{
    const struct row first = *a;
    *a = *b;
    *b = first;
}

bool row_is_heading(const struct row *row)
{
    for (guint i = 0; i < row->numerals->len; i++)
        if (g_array_index(row->numerals, struct numeral, i).kind != NUMERAL_LABEL)
            return false;
    return strpbrk(row->words->str, G_CSET_a_2_z G_CSET_A_2_Z);
}

static bool is_skipped(const struct text_file *file, const GString *line)
{
    const char *at = line->str;
    while (space_length(at))
        at += space_length(at);
    bool skipped = !*at;
    for (guint i = 0; !skipped && file->ignored && i < file->ignored->len; i++)
        skipped = g_regex_match(file->ignored->pdata[i], line->str, 0, NULL);
    return skipped;
}

/* Whether a line at the top of a later piece repeats the title or the header of the first. */
static bool repeats_header(const struct text_file *file, const GString *line)
{
    const guint above_rows = file->dialect.title_count + (file->dialect.header != NULL);
    bool repeats = false;
    for (guint i = 0; file->is_in_later_piece && file->lines.number <= MAX_LINES_ABOVE && i < above_rows; i++)
        repeats |= g_str_equal(line->str, file->sample->pdata[i]);
    return repeats;
}

static bool read_from_piece(struct text_file *file, GString *line, GError **error)
{
    while (lines_read(&file->lines, g_string_truncate(line, 0), error))
        if (!is_skipped(file, line) && !repeats_header(file, line))
            return true;
    return false;
}

static bool read_from_file(struct text_file *file, GString *line, GError **error)
{
    while (!read_from_piece(file, line, error)) {
        if (*error || !*file->later_paths)
            return false;
        lines_close(&file->lines);
        file->is_in_later_piece = true;
        if (!lines_open(&file->lines, *file->later_paths++, error))
            return false;
    }
    return true;
}

bool text_file_open(struct text_file *file, const char *const *paths, const GPtrArray *ignored,
                    enum decimal_mark mark, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(*paths, -1);
    if (g_str_has_suffix(lower, ".gz"))
        *strrchr(lower, '.') = '\0';
    *file =
        (struct text_file){.later_paths = paths + 1,
                           .ignored = ignored,
                           .named_table = g_str_has_suffix(lower, ".csv") || g_str_has_suffix(lower, ".tsv"),
                           .sample = g_ptr_array_new_with_free_func(g_free),
                           .sample_lines = g_array_new(false, false, sizeof(uint64_t)),
                           .fields = g_ptr_array_new_with_free_func(g_free)};
    if (!lines_open(&file->lines, *paths, error))
        return false;
    g_autoptr(GString) line = g_string_new(NULL);
    char declared = '\0';
    for (size_t bytes = 0;
         file->sample->len < SAMPLE_LINES && (bytes < SAMPLE_BYTES || file->sample->len < 2) &&
         read_from_piece(file, line, error);
         bytes += line->len) {
        if (file->lines.number == 1 && line->len == 5 && g_str_has_prefix(line->str, "sep=") &&
            strchr(",;\t|", line->str[4])) {
            declared = line->str[4];
        } else {
            g_ptr_array_add(file->sample, g_strdup(line->str));
            g_array_append_val(file->sample_lines, file->lines.number);
        }
    }
    file->dialect = dialect_detect(file->sample, declared, file->named_table, mark);
    return !*error;
}

void text_file_close(struct text_file *file)
{
    lines_close(&file->lines);
    g_clear_pointer(&file->dialect.header, g_ptr_array_unref);
    g_clear_pointer(&file->columns, g_array_unref);
    g_clear_pointer(&file->sample, g_ptr_array_unref);
    g_clear_pointer(&file->sample_lines, g_array_unref);
    g_clear_pointer(&file->fields, g_ptr_array_unref);
}

static bool read_line(struct text_file *file, GString *line, uint64_t *number, GError **error)
{
    if (file->next < file->sample->len) {
        *number = g_array_index(file->sample_lines, uint64_t, file->next);
        g_string_assign(line, file->sample->pdata[file->next++]);
        return true;
    }
    file->next = G_MAXUINT;
    bool found = read_from_file(file, line, error);
    *number = file->lines.number;
    return found;
}

static bool read_fields(struct text_file *file, struct row *row, GError **error)
{
    for (int joined = 0; !split_cells(row->raw->str, file->dialect.notation.delimiter, file->fields);
         joined++) {
        if (joined == MAX_LINES_IN_QUOTES || !read_line(file, row->text, &(uint64_t){0}, error))
            return !*error &&
                   fail(error, "%s:%" PRIu64 ": a quote is never closed; --log reads the file as plain text",
                        file->lines.path, row->line);
        g_string_append_printf(row->raw, " %s", row->text->str);
    }
    while (file->fields->len && !*(char *)file->fields->pdata[file->fields->len - 1])
        g_ptr_array_remove_index(file->fields, file->fields->len - 1);
    return true;
}

static bool add_cell(struct text_file *file, struct row *row, guint field, GError **error)
{
    const char *cell = field < file->fields->len ? file->fields->pdata[field] : "";
    struct notation *notation = &file->dialect.notation;
    size_t start = row->text->len;
    notation_learn(notation, cell);
    if (!notation_rewrite(notation, cell, row->text))
        return fail(error,
                    "%s:%" PRIu64
                    ": is the mark in '%.40s' decimal, or between thousands? Give the decimal mark "
                    "with --decimal point or --decimal comma",
                    file->lines.path, row->line, cell);
    split_numerals(row->text->str, start, row->text->len,
                   notation->given == DECIMAL_POINT ? DECIMAL_POINT : DECIMAL_UNKNOWN, row->words,
                   row->numerals);
    g_string_append_c(row->words, CELL_MARK);
    struct cell_end end = {(uint32_t)row->text->len, (uint32_t)row->words->len, row->numerals->len};
    g_array_append_val(row->cells, end);
    return true;
}

static bool split_table_row(struct text_file *file, struct row *row, GError **error)
{
    const struct dialect *dialect = &file->dialect;
    guint width = dialect->header ? dialect->header->len : dialect->width;
    if (file->fields->len > width && file->named_table && dialect->header && row->raw->str[0] != '#')
        return fail(error,
                    "%s:%" PRIu64
                    ": %u fields under a header of %u; quote cells that hold the delimiter, such as "
                    "decimal commas, or use --log",
                    file->lines.path, row->line, file->fields->len, width);
    g_string_truncate(row->text, 0);
    for (guint i = 0; i < file->columns->len; i++)
        if (!add_cell(file, row, g_array_index(file->columns, guint, i), error))
            return false;
    for (guint field = width; field < file->fields->len; field++)
        if (!add_cell(file, row, field, error))
            return false;
    return true;
}

static void empty_row(struct row *row)
{
    g_string_truncate(row->words, 0);
    g_array_set_size(row->numerals, 0);
    g_array_set_size(row->cells, 0);
}

static void split_line(const struct text_file *file, struct row *row, size_t length)
{
    g_string_append_len(g_string_truncate(row->text, 0), row->raw->str, (gssize)length);
    split_numerals(row->text->str, 0, length, file->dialect.notation.given, row->words, row->numerals);
}

bool text_file_read(struct text_file *file, struct row *row, GError **error)
{
    empty_row(row);
    while (read_line(file, row->raw, &row->line, error)) {
        if (!file->columns || file->next <= file->dialect.title_count) {
            size_t length = row->raw->len;
            /* A spreadsheet pads a title to the width of the table. */
            while (file->columns && length && row->raw->str[length - 1] == file->dialect.notation.delimiter)
                length--;
            split_line(file, row, length);
            if (length)
                return true;
        } else if (!file->dialect.header || file->next != file->dialect.title_count + 1) {
            if (!read_fields(file, row, error))
                return false;
            if (file->fields->len)
                return split_table_row(file, row, error);
        }
    }
    return false;
}

bool text_file_split(struct text_file *file, struct row *row, GError **error)
{
    empty_row(row);
    if (file->columns)
        return read_fields(file, row, error) && split_table_row(file, row, error);
    split_line(file, row, row->raw->len);
    return true;
}

GPtrArray *heading_words(const char *line)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    for (const char *at = line + strspn(line, "#%! \t"); *at; at += strspn(at, " \t|")) {
        size_t length = strcspn(at, " \t|");
        if (length)
            g_ptr_array_add(words, g_strndup(at, length));
        at += length;
    }
    return words;
}
