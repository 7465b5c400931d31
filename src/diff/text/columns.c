#include "diff/text/columns.h"

#include <string.h>

/* Unique names: "column 3" where there is none, and "x (2)" for the second x. */
static GPtrArray *column_names(const struct dialect *dialect, GHashTable *numbers)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    guint width = dialect->header ? dialect->header->len : dialect->width;
    for (guint i = 0; i < width; i++) {
        const char *given = dialect->header ? dialect->header->pdata[i] : "";
        char *name = *given ? g_strdup(given) : g_strdup_printf("column %u", i + 1);
        for (guint copy = 2; g_hash_table_contains(numbers, name); copy = MAX(copy + 1, i)) {
            g_free(name);
            name = g_strdup_printf("%s (%u)", given, copy);
        }
        g_hash_table_insert(numbers, name, GUINT_TO_POINTER(i + 1));
        g_ptr_array_add(names, name);
    }
    return names;
}

GPtrArray *match_columns(struct text_file *const file[SIDES], const struct diff_options *options,
                         struct diff_result *result)
{
    g_autoptr(GHashTable) in_a = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) in_b = g_hash_table_new(g_str_hash, g_str_equal);
    struct text_file *a = file[A], *b = file[B];
    g_autoptr(GPtrArray) a_names = column_names(&a->dialect, in_a), b_names = column_names(&b->dialect, in_b);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    a->columns = g_array_new(false, false, sizeof(guint));
    b->columns = g_array_new(false, false, sizeof(guint));
    for (guint i = 0; i < a_names->len + b_names->len; i++) {
        int side = i < a_names->len ? A : B;
        const char *name = side == A ? a_names->pdata[i] : b_names->pdata[i - a_names->len];
        guint number[SIDES] = {GPOINTER_TO_UINT(g_hash_table_lookup(in_a, name)),
                               GPOINTER_TO_UINT(g_hash_table_lookup(in_b, name))};
        const GPtrArray *header = file[side]->dialect.header;
        bool nameless = !header || !*(char *)header->pdata[number[side] - 1];
        const bool is_key = g_strcmp0(name, options->key) == 0;
        if ((side == B && number[A]) || !(diff_wants(options, "", name) || is_key))
            continue;
        /* A delimiter at the end of each line makes an empty column, which is as good as none. */
        if (!number[!side] && !nameless) {
            diff_add_only_in(result, side, name, "a column");
            continue;
        }
        g_array_append_val(a->columns, (guint){number[A] - 1});
        g_array_append_val(b->columns, (guint){number[B] - 1});
        g_ptr_array_add(names, g_strdup(name));
    }
    /* Only the number of a header's cells is needed from here on, and a wide table has many. */
    for (int side = A; side < SIDES; side++)
        for (guint i = 0; file[side]->dialect.header && i < file[side]->dialect.header->len; i++)
            g_clear_pointer(&file[side]->dialect.header->pdata[i], g_free);
    return names;
}

void drop_lone_title(struct text_file *const files[SIDES], struct diff_result *result)
{
    enum { LONE_TITLE_LINES = 6 };
    for (int side = A; side < SIDES; side++) {
        struct text_file *file = files[side];
        if (!file->dialect.title_count || file->dialect.title_count > LONE_TITLE_LINES ||
            files[!side]->dialect.title_count || !file->named_table)
            continue;
        const char *title = file->sample->pdata[0];
        g_autofree char *shown = excerpt(title, strlen(title), 0);
        diff_add_note(result, "%c alone has a title above its table, which is left out: \"%s\"%s.",
                      side == A ? 'A' : 'B', shown, file->dialect.title_count > 1 ? " and more" : "");
        file->next = file->dialect.title_count;
    }
}
