#include "report/kernel_table.h"

#include "report/stats_json.h"
#include "report/table.h"
#include "report/terminal.h"
#include "result/kernel.h"

enum { MOST_ROWS = 5 };

static int by_falling_error(const void *a, const void *b)
{
    const struct kernel_result *x = *(const void *const *)a, *y = *(const void *const *)b;
    return (x->worst_error < y->worst_error) - (x->worst_error > y->worst_error);
}

static int by_first_launch(const void *a, const void *b)
{
    const struct kernel_result *x = *(const void *const *)a, *y = *(const void *const *)b;
    return (x->first_launch > y->first_launch) - (x->first_launch < y->first_launch);
}

const char *kernel_short_name(const char *name)
{
    enum { LONGEST_NAME = 40 };
    if (text_width(name) <= LONGEST_NAME)
        return name;
    g_autoptr(GRegex) arguments = g_regex_new("<([^<>]++|(?R))*>", G_REGEX_RAW, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(arguments, name, -1, 0, "<...>", 0, NULL);
    const char *whole = bare ? bare : name, *scope = g_strrstr(whole, "::");
    return text_format("%s",
                       text_clipped(text_escape(scope ? scope + strlen("::") : whole, true), LONGEST_NAME));
}

static const char *remark_on(const struct kernel_result *kernel)
{
    if (kernel->opaque)
        return "opaque";
    if (kernel->checked_launches < kernel->launches)
        return text_format("%s checked", text_count(kernel->checked_launches));
    return "";
}

static void add_row(struct table *table, const struct kernel_result *kernel, const char *unmeasured)
{
    bool is_measured = kernel->measured_launches > 0;
    table_add_cell(table, escaped(kernel_short_name(kernel->name)));
    table_add_cell(table, text_count(kernel->launches));
    table_add_cell(table, is_measured ? text_ulp(kernel->own_error.max_ulp, false) : unmeasured);
    table_add_cell(table, is_measured ? text_ulp(stats_mean_ulp(&kernel->own_error), false) : unmeasured);
    table_add_cell(table, is_measured ? text_error(kernel->worst_error) : unmeasured);
    table_add_cell(table, kernel->worst_array ? escaped(kernel->worst_array) : "");
    table_add_cell(table, remark_on(kernel));
}

GPtrArray *kernels_in_order(const struct record *record)
{
    GPtrArray *kernels = g_ptr_array_new();
    for (guint i = 0; i < record->kernels->len; i++) {
        struct kernel_result *kernel = &g_array_index(record->kernels, struct kernel_result, i);
        if (kernel->launches)
            g_ptr_array_add(kernels, kernel);
    }
    g_ptr_array_sort(kernels, by_first_launch);
    return kernels;
}

void kernel_table_print(const GPtrArray *kernels)
{
    bool any_is_measured = false;
    for (guint i = 0; i < kernels->len; i++)
        any_is_measured |= ((const struct kernel_result *)kernels->pdata[i])->measured_launches > 0;
    struct table *table = table_new(2);
    table_add_column(table, "kernel", ALIGN_LEFT, 0);
    table_add_column(table, "launches", ALIGN_RIGHT, 1);
    table_add_column(table, "max ULP", ALIGN_RIGHT, 0);
    table_add_column(table, "mean", ALIGN_RIGHT, 3);
    table_add_column(table, "rel. to max", ALIGN_RIGHT, 0);
    table_add_column(table, "in", ALIGN_LEFT, 2);
    table_add_column(table, "", ALIGN_NOTE, 0);
    for (guint i = 0; i < kernels->len; i++)
        add_row(table, kernels->pdata[i], any_is_measured ? "-" : "");
    table_finish(table);
}

/* An opaque kernel limits what the verdict covers, so a few of those are listed whatever their place. */
void kernel_table_print_worst(const struct record *record)
{
    g_autoptr(GPtrArray) all = kernels_in_order(record), shown = g_ptr_array_new();
    g_ptr_array_sort(all, by_falling_error);
    bool has_news = false;
    for (guint i = 0; i < all->len; i++) {
        const struct kernel_result *kernel = all->pdata[i];
        bool is_among_worst = i < MOST_ROWS || all->len == MOST_ROWS + 1;
        has_news |= kernel->worst_error > 0 || kernel->opaque;
        if (is_among_worst || (kernel->opaque && shown->len < 2 * MOST_ROWS))
            g_ptr_array_add(shown, all->pdata[i]);
    }
    if (!has_news || all->len < 2)
        return;
    print_title(styled(STYLE_BOLD, "Each kernel's own error, in one launch"));
    kernel_table_print(shown);
    if (shown->len < all->len)
        print_wrapped(2, styled(STYLE_DIM, text_format("and %s more, no worse; --html and --json list all",
                                                       text_count(all->len - shown->len))));
}

/* Arrays of unlike sizes are merged here, so the error relative to the largest value is that of the worst
 * one. */
static json_object *json_own_error(const struct kernel_result *kernel)
{
    if (kernel->measured_launches == 0)
        return NULL;
    json_object *object = json_add_stats(json_object_new_object(), &kernel->own_error, -1, NULL);
    json_set_measure(object, "max_norm_error", kernel->worst_error);
    json_set_text(object, "array", kernel->worst_array);
    return object;
}

json_object *kernel_table_json(const struct record *record)
{
    json_object *list = json_object_new_array();
    for (guint i = 0; i < record->kernels->len; i++) {
        const struct kernel_result *kernel = &g_array_index(record->kernels, struct kernel_result, i);
        if (kernel->launches == 0)
            continue;
        json_object *object = json_object_new_object();
        json_set_text(object, "name", kernel->name);
        json_set_count(object, "launches", kernel->launches);
        json_set_count(object, "checked_launches", kernel->checked_launches);
        json_set_count(object, "measured_launches", kernel->measured_launches);
        json_set_flag(object, "opaque", kernel->opaque);
        json_set(object, "own_error", json_own_error(kernel));
        json_append(list, object);
    }
    return list;
}
