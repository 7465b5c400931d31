#include "report/table.h"

#include "report/terminal.h"

enum { TIGHT_GAP = 2, WIDE_GAP = 3, NOTE_INDENT = 4 };

struct table *table_new(int indent)
{
    struct table *table = g_new(struct table, 1);
    *table = (struct table){indent, TIGHT_GAP, g_array_new(false, false, sizeof(struct table_column)),
                            g_ptr_array_new()};
    return table;
}

void table_add_column(struct table *table, const char *heading, enum alignment alignment, int dispensable)
{
    struct table_column column = {heading, alignment, dispensable, 0};
    g_array_append_val(table->columns, column);
}

void table_add_cell(struct table *table, const char *text)
{
    g_ptr_array_add(table->cells, (char *)text);
}

static struct table_column *column_at(const struct table *table, guint index)
{
    return &g_array_index(table->columns, struct table_column, index);
}

/* The widest cell of a column, among those no wider than `limit`. */
static int widest_cell(const struct table *table, guint index, int limit)
{
    int widest = 0;
    for (guint cell = index; cell < table->cells->len; cell += table->columns->len) {
        int width = text_width(table->cells->pdata[cell]);
        if (width <= limit)
            widest = MAX(widest, width);
    }
    return widest;
}

/* Without the notes. */
static int total_width(const struct table *table)
{
    int width = table->indent - table->gap;
    for (guint i = 0; i < table->columns->len; i++) {
        const struct table_column *column = column_at(table, i);
        if (column->width && column->alignment != ALIGN_NOTE)
            width += table->gap + column->width;
    }
    return width;
}

static bool fits(const struct table *table)
{
    return total_width(table) <= terminal.width;
}

static int natural_width(const struct table *table, guint index)
{
    int cells = widest_cell(table, index, G_MAXINT), heading = text_width(column_at(table, index)->heading);
    return cells ? MAX(cells, heading) : 0;
}

/* Takes out all that may go, then puts back what fits, the least dispensable first. */
static void choose_columns(struct table *table)
{
    int most = 0;
    for (guint i = 0; i < table->columns->len; i++) {
        struct table_column *column = column_at(table, i);
        most = MAX(most, column->dispensable);
        column->width = column->dispensable ? 0 : column->width;
    }
    for (int rank = 1; rank <= most; rank++) {
        for (guint i = 0; i < table->columns->len; i++) {
            struct table_column *column = column_at(table, i);
            if (column->dispensable != rank)
                continue;
            column->width = natural_width(table, i);
            column->width = fits(table) ? column->width : 0;
        }
    }
}

static void narrow_first_column(struct table *table, int limit)
{
    struct table_column *first = column_at(table, 0);
    int least = MAX(text_width(first->heading), 1), widest = widest_cell(table, 0, limit);
    if (!fits(table))
        first->width = MAX(least, widest);
}

static void lay_out(struct table *table)
{
    const struct table_column *last = column_at(table, table->columns->len - 1);
    table->gap = WIDE_GAP;
    if (total_width(table) + (last->alignment == ALIGN_NOTE ? WIDE_GAP + last->width : 0) <= terminal.width)
        return;
    table->gap = TIGHT_GAP;
    narrow_first_column(table, terminal.width / 3);
    choose_columns(table);
    narrow_first_column(table, 0);
}

static void print_row(const struct table *table, const char *const *cells)
{
    int printed = 0, start = table->indent; /* padding waits for the next cell: no line ends with spaces */
    for (guint i = 0; i < table->columns->len; i++) {
        const struct table_column *column = column_at(table, i);
        int width = text_width(cells[i]);
        if (!column->width)
            continue;
        if (column->alignment == ALIGN_NOTE && width && start + width > terminal.width) {
            putchar('\n');
            print_wrapped(table->indent + NOTE_INDENT, cells[i]);
            return;
        }
        if (width) {
            int at = column->alignment == ALIGN_RIGHT ? start + column->width - width : start;
            printf("%*s%s", at - printed, "", cells[i]);
            printed = at + width;
        }
        if (width > column->width) {
            putchar('\n');
            printed = 0;
        }
        start += column->width + table->gap;
    }
    if (printed)
        putchar('\n');
}

static void print_table(struct table *table)
{
    guint count = table->columns->len;
    lay_out(table);
    const char **headings = g_new(const char *, count);
    for (guint i = 0; i < count; i++)
        headings[i] = styled(STYLE_DIM, column_at(table, i)->heading);
    print_row(table, headings);
    g_free(headings);
    for (guint cell = 0; cell < table->cells->len; cell += count)
        print_row(table, (const char *const *)table->cells->pdata + cell);
}

void table_finish(struct table *table)
{
    g_assert(table->columns->len && table->cells->len % table->columns->len == 0);
    for (guint i = 0; i < table->columns->len; i++)
        column_at(table, i)->width = natural_width(table, i);
    if (terminal.medium)
        terminal.medium->table(table);
    else
        print_table(table);
    g_array_unref(table->columns);
    g_ptr_array_unref(table->cells);
    g_free(table);
}
