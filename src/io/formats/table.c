/* Text as arrays, for a comparison with another format and for cases. Each column under a header is an array,
 * and numbers without a header are one array. Lines that begin with # are comments, but the last above the
 * numbers may be the header. All is held in memory. */
#include "io/formats/format.h"

#include "base/error.h"
#include "io/flat.h"
#include "io/text/rows.h"

#include <math.h>
#include <string.h>

struct text_table {
    struct text_file file;
    GPtrArray *names;    /* of the columns; empty without a header */
    guint width;         /* 0 before the first row */
    GArray *values;      /* doubles, row after row */
    GHashTable *inexact; /* the numbers of the columns that hold something other than a double */
};

static bool is_double(const struct numeral *numeral)
{
    return numeral->kind == NUMERAL_REAL || (numeral->kind == NUMERAL_INTEGER && numeral->integer >> 53 == 0);
}

/* An empty cell is NaN. */
static void add_cell(struct text_table *table, const struct row *row, guint column, struct cell_end start,
                     struct cell_end end)
{
    const size_t word_count = end.words - start.words, numeral_count = end.numerals - start.numerals;
    const struct numeral *numeral =
        numeral_count ? &g_array_index(row->numerals, struct numeral, start.numerals) : NULL;
    if (word_count > numeral_count || numeral_count > 1 || (numeral && !is_double(numeral)))
        g_hash_table_add(table->inexact, GUINT_TO_POINTER(column));
    g_array_append_val(table->values, (double){numeral ? numeral->value : NAN});
}

static bool add_row(struct text_table *table, const struct row *row, GError **error)
{
    const bool is_delimited = row->cells->len;
    const guint width = is_delimited ? row->cells->len : row->numerals->len;
    if ((table->width && width != table->width) || (!is_delimited && row->words->len != width))
        return fail(error,
                    "%s:%" G_GUINT64_FORMAT ": this is no row of a table of numbers, so the text is no array",
                    table->file.lines.path, row->line);
    table->width = width;
    struct cell_end start = {0};
    for (guint column = 0; column < width; column++) {
        struct cell_end end = {0, column + 1, column + 1};
        if (is_delimited)
            end = g_array_index(row->cells, struct cell_end, column);
        /* A mark among the words ends each cell. */
        add_cell(table, row, column, start, (struct cell_end){0, end.words - is_delimited, end.numerals});
        start = end;
    }
    return true;
}

static bool read_rows(struct text_table *table, GError **error)
{
    const struct dialect *dialect = &table->file.dialect;
    if (dialect->notation.delimiter) {
        table->file.columns = g_array_new(false, false, sizeof(guint));
        for (guint i = 0; i < (dialect->header ? dialect->header->len : dialect->width); i++)
            g_array_append_val(table->file.columns, i);
        for (guint i = 0; dialect->header && i < dialect->header->len; i++) {
            const char *name = dialect->header->pdata[i];
            g_ptr_array_add(table->names, g_strdup(name + (i ? 0 : strspn(name, "# "))));
        }
    }
    struct row *row = row_new();
    bool ok = true;
    while (ok && text_file_read(&table->file, row, error)) {
        const bool is_comment = row->raw->str[strspn(row->raw->str, " \t")] == '#';
        const bool is_above = !table->width && !row->cells->len && row->words->len != row->numerals->len;
        if (is_above && !dialect->notation.delimiter) {
            g_ptr_array_unref(table->names);
            table->names = heading_words(row->raw->str);
        } else if (!is_above && !is_comment) {
            ok = add_row(table, row, error);
        }
    }
    row_free(row);
    return !*error;
}

static void add_array(struct catalog *catalog, const char *name, struct reader *reader, bool is_exact)
{
    GError *cause = NULL;
    reader->meaning.is_untyped = true;
    if (!is_exact) {
        g_clear_pointer(&reader, reader_unref);
        fail(&cause, "holds words, or integers too large for a double");
    }
    catalog_add(catalog, name, NULL, reader, &cause);
}

static void add_arrays(struct catalog *catalog, const struct text_table *table)
{
    g_assert(table->width > 0);
    g_autoptr(Datatype) type = datatype_named("f64", NATIVE_ORDER);
    g_autoptr(Source) values = source_of_memory(table->values->data, table->values->len * sizeof(double));
    struct box shape = {.rank = 1, .count = {table->values->len / table->width, table->width}};
    catalog->is_lone = table->names->len != table->width;
    if (catalog->is_lone) {
        shape.rank += table->width > 1;
        struct reader *reader = reader_of_flat(type, &shape, values, 0, NULL);
        reader->meaning.is_shapeless = shape.rank == 1 || shape.count[0] == 1;
        add_array(catalog, LONE_ARRAY, reader, g_hash_table_size(table->inexact) == 0);
    }
    for (guint column = 0; !catalog->is_lone && column < table->width; column++)
        add_array(
            catalog, table->names->pdata[column],
            reader_of_records(type, &shape, values, column * type->size, table->width * type->size, NULL),
            !g_hash_table_contains(table->inexact, GUINT_TO_POINTER(column)));
}

static bool list_table(struct catalog *catalog, const char *path, GError **error)
{
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    g_autoptr(GHashTable) inexact = g_hash_table_new(NULL, NULL);
    struct text_table table = {
        .names = g_ptr_array_new_with_free_func(g_free), .values = values, .inexact = inexact};
    bool ok = text_file_open(&table.file, (const char *[]){path, NULL}, NULL, DECIMAL_UNKNOWN, error) &&
              read_rows(&table, error) &&
              (table.width || fail(error, "is text that holds no table of numbers"));
    if (ok)
        add_arrays(catalog, &table);
    text_file_close(&table.file);
    g_ptr_array_unref(table.names);
    return ok;
}

const struct file_format table_format = {"text", list_table, false, false};
