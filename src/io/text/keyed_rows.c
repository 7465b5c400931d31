#include "io/text/keyed_rows.h"

#include "stats/bits.h"

#include <string.h>

struct held_row {
    const char *key, *raw;
    uint64_t line;
};

/* Writes a key so that strcmp puts numbers in their order, however they were spelled. The digits of a long
 * integer follow, as a double cannot tell it from its neighbours. */
static void set_key(struct row *row, const char *text, size_t length)
{
    g_autofree char *word = g_strndup(text, length);
    double value;
    if (!read_plain_number(word, &value)) {
        g_string_printf(row->key, "t%s", word);
        return;
    }
    const int64_t bits = bits_of(value + 0.0);
    g_string_printf(row->key, "n%016" G_GINT64_MODIFIER "x%s",
                    (uint64_t)(bits < 0 ? ~bits : bits ^ INT64_MIN),
                    fabs(value) >= 0x1p53 && !strpbrk(word, ".eE") ? word + strspn(word, "+-0") : "");
}

/* A heading may begin with words that name no column, as "ITEM: ATOMS id x y" does, so columns are counted
 * from its end. */
static void find_key_in_log(struct keyed_rows *rows, struct row *row)
{
    g_autoptr(GPtrArray) words = heading_words(row->raw->str);
    guint place;
    if (g_ptr_array_find_with_equal_func(words, rows->name, g_str_equal, &place) && row_is_heading(row)) {
        rows->heading_length = words->len;
        rows->words_after = words->len - 1 - place;
    } else if (!row_is_heading(row) && words->len > rows->words_after && words->len <= rows->heading_length) {
        const char *word = words->pdata[words->len - 1 - rows->words_after];
        set_key(row, word, strlen(word));
    } else {
        rows->heading_length = 0;
    }
}

static bool read_with_key(struct keyed_rows *rows, struct row *row, GError **error)
{
    g_string_truncate(row->key, 0);
    if (!text_file_read(rows->file, row, error))
        return false;
    if (rows->name && !rows->file->columns) {
        find_key_in_log(rows, row);
    } else if (rows->name && rows->cell < row->cells->len) {
        const struct cell_end *ends = &g_array_index(row->cells, struct cell_end, 0);
        const size_t start = rows->cell ? ends[rows->cell - 1].text : 0;
        set_key(row, row->text->str + start, ends[rows->cell].text - start);
    }
    rows->has_found_key |= row->key->len > 0;
    return true;
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const struct held_row *)a)->key, ((const struct held_row *)b)->key);
}

/* `row` is the first of the run. The sort is stable, so rows with one key keep their order. */
static void sort_run(struct keyed_rows *rows, struct row *row, GError **error)
{
    if (!rows->run) {
        rows->run = g_array_new(false, false, sizeof(struct held_row));
        rows->texts = g_string_chunk_new(1 << 16);
    }
    g_array_set_size(rows->run, rows->next = 0);
    g_string_chunk_clear(rows->texts);
    bool has_more = true;
    for (; has_more && row->key->len; has_more = read_with_key(rows, row, error)) {
        struct held_row held = {g_string_chunk_insert(rows->texts, row->key->str),
                                g_string_chunk_insert(rows->texts, row->raw->str), row->line};
        g_array_append_val(rows->run, held);
    }
    if (has_more)
        row_swap(rows->beyond = row_new(), row);
    g_array_sort(rows->run, by_key);
}

bool keyed_rows_read(struct keyed_rows *rows, struct row *row, GError **error)
{
    if (!rows->run || rows->next == rows->run->len) {
        if (rows->beyond) {
            row_swap(rows->beyond, row);
            g_clear_pointer(&rows->beyond, row_free);
            return true;
        }
        if (!read_with_key(rows, row, error))
            return false;
        if (!row->key->len)
            return true;
        sort_run(rows, row, error);
    }
    const struct held_row *held = &g_array_index(rows->run, struct held_row, rows->next++);
    g_string_assign(row->key, held->key);
    g_string_assign(row->raw, held->raw);
    row->line = held->line;
    return !*error && text_file_split(rows->file, row, error);
}

void keyed_rows_clear(struct keyed_rows *rows)
{
    g_clear_pointer(&rows->run, g_array_unref);
    g_clear_pointer(&rows->texts, g_string_chunk_free);
    g_clear_pointer(&rows->beyond, row_free);
}
