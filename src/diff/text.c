#include "diff/text.h"

#include "diff/columns.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* How far ahead the files are searched for where they agree again. */
enum { WINDOW = 256, WINDOW_BYTES = 2 << 20, ROWS_TO_CONFIRM = 4, EXTRA_DISTANCE = 16 };

struct text_side {
    struct text_file file;
    struct row *window[WINDOW]; /* a ring */
    guint first, count;
    size_t bytes;
    bool at_end;
};

struct text_pair {
    struct text_side side[SIDES];
    struct diff_result *result;
    struct columns *columns;
    GError *error;
};

/* The row so many after the current one; NULL past the end of the file or of the window. */
static const struct row *peek(struct text_pair *pair, int which, guint ahead)
{
    struct text_side *side = &pair->side[which];
    while (side->count <= ahead && side->count < WINDOW && (side->bytes < WINDOW_BYTES || side->count < 2) &&
           !side->at_end && !pair->error) {
        struct row **row = &side->window[(side->first + side->count) % WINDOW];
        *row = *row ? *row : row_new();
        side->at_end = !text_file_read(&side->file, *row, &pair->error);
        side->count += !side->at_end;
        side->bytes += side->at_end ? 0 : (*row)->raw->len;
    }
    return ahead < side->count ? side->window[(side->first + ahead) % WINDOW] : NULL;
}

static void advance(struct text_side *side)
{
    struct row **row = &side->window[side->first];
    side->bytes -= (*row)->raw->len;
    /* With nothing read ahead, one row serves again and again. */
    if (--side->count == 0)
        return;
    if ((*row)->raw->len > WINDOW_BYTES / WINDOW)
        g_clear_pointer(row, row_free);
    side->first = (side->first + 1) % WINDOW;
}

static bool same_words(const struct row *a, const struct row *b)
{
    return a->words->len == b->words->len && memcmp(a->words->str, b->words->str, a->words->len) == 0;
}

/* From 0 for equal rows to 1 for rows that cannot be paired. */
static double unlikeness(const struct row *a, const struct row *b)
{
    if (!a || !b || !same_words(a, b))
        return a || b;
    double sum = 0;
    for (guint i = 0; i < a->numerals->len; i++) {
        double x = g_array_index(a->numerals, struct numeral, i).value;
        double y = g_array_index(b->numerals, struct numeral, i).value;
        /* The root makes any change count for much more than none. */
        sum += x == y ? 0 : sqrt(sqrt(fmin(fabs(x - y) / (fabs(x) + fabs(y)), 1)));
    }
    return 0.9 * sum / MAX(a->numerals->len, 1);
}

static bool agree_at(struct text_pair *pair, guint i, guint j)
{
    const struct row *a = peek(pair, A, i), *b = peek(pair, B, j);
    if (a && b)
        return same_words(a, b);
    return pair->side[A].at_end && pair->side[B].at_end && i == pair->side[A].count &&
           j == pair->side[B].count;
}

/* How many rows each side must skip for the two to agree again. Lines of a log recur, so the nearest match
 * of words may be the wrong one: the numbers of the next few rows decide. */
static void find_agreement(struct text_pair *pair, guint skip[SIDES])
{
    double best = INFINITY;
    for (guint distance = 1, farthest = WINDOW; distance <= farthest; distance++) {
        for (guint i = 0; i <= distance; i++) {
            guint j = distance - i;
            if (!agree_at(pair, i, j))
                continue;
            /* A row that is skipped costs about as much as one whose numbers have moved by 0.1%. */
            double cost = 0.15 * MAX(i, j) + 0.02 * abs((int)i - (int)j);
            for (guint next = 0; next < ROWS_TO_CONFIRM; next++)
                cost += unlikeness(peek(pair, A, i + next), peek(pair, B, j + next));
            if (cost < best) {
                best = cost;
                skip[A] = i;
                skip[B] = j;
                farthest = MIN(farthest, distance + EXTRA_DISTANCE);
            }
        }
    }
    if (isinf(best))
        skip[A] = skip[B] = MAX(MIN(pair->side[A].count, pair->side[B].count) / 2, 1);
}

static void report_unlike_rows(struct text_pair *pair, const struct row *const row[SIDES])
{
    const GString *a = row[A]->raw, *b = row[B]->raw;
    size_t focus = common_prefix(a->str, a->len, b->str, b->len);
    g_autofree char *in_a = excerpt(a->str, a->len, focus), *in_b = excerpt(b->str, b->len, focus);
    g_autofree char *where = g_strdup_printf("line %" PRIu64, row[A]->line);
    diff_add_finding(pair->result, FINDING_TEXT, where, "the words differ: \"%s\" in A, \"%s\" in B",
                     g_strstrip(in_a), g_strstrip(in_b));
    note_parting(pair->result, row, true);
}

/* Takes rows that the other side lacks: `count` of them, or all that are left. */
static void report_extra_rows(struct text_pair *pair, int side, uint64_t count)
{
    const struct row *row[SIDES] = {NULL, NULL};
    if (!count || !(row[side] = peek(pair, side, 0)))
        return;
    note_parting(pair->result, row, true);
    g_autofree char *first = excerpt(row[side]->raw->str, row[side]->raw->len, 0);
    g_autofree char *where = g_strdup_printf("line %" PRIu64, row[side]->line);
    uint64_t taken = 0;
    for (; taken < count && peek(pair, side, 0); taken++)
        advance(&pair->side[side]);
    g_autoptr(GString) what = g_string_new(NULL);
    g_string_printf(what, "\"%s\"", g_strstrip(first));
    if (taken > 1)
        g_string_append_printf(what, " and %" PRIu64 " more line%s", taken - 1, taken > 2 ? "s" : "");
    if (count == UINT64_MAX)
        g_string_append_printf(what, "; %c ends before", "AB"[!side]);
    diff_add_only_in(pair->result, side, where, what->str);
}

static void take_pair(struct text_pair *pair)
{
    const struct row *row[SIDES] = {peek(pair, A, 0), peek(pair, B, 0)};
    if (same_words(row[A], row[B]) || (row[A]->cells->len && row[B]->cells->len))
        columns_compare(pair->columns, row);
    else
        report_unlike_rows(pair, row);
    advance(&pair->side[A]);
    advance(&pair->side[B]);
}

static void compare_rows(struct text_pair *pair)
{
    while (peek(pair, A, 0) && peek(pair, B, 0) && !pair->error) {
        guint skip[SIDES] = {1, 1};
        if (!agree_at(pair, 0, 0))
            find_agreement(pair, skip);
        guint paired = MIN(skip[A], skip[B]);
        for (guint i = 0; i < paired; i++)
            take_pair(pair);
        for (int side = A; side < SIDES; side++)
            report_extra_rows(pair, side, skip[side] - paired);
    }
    for (int side = A; side < SIDES; side++)
        report_extra_rows(pair, side, UINT64_MAX);
}

/* Unique names: "column 3" where there is none, and "x (2)" for the second x. */
static GPtrArray *column_names(const struct dialect *dialect, GHashTable *fields)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    guint width = dialect->header ? dialect->header->len : dialect->width;
    for (guint i = 0; i < width; i++) {
        const char *given = dialect->header ? dialect->header->pdata[i] : "";
        char *name = *given ? g_strdup(given) : g_strdup_printf("column %u", i + 1);
        for (guint copy = 2; g_hash_table_contains(fields, name); copy = MAX(copy + 1, i)) {
            g_free(name);
            name = g_strdup_printf("%s (%u)", given, copy);
        }
        g_hash_table_insert(fields, name, GUINT_TO_POINTER(i + 1));
        g_ptr_array_add(names, name);
    }
    return names;
}

/* Tells each file which of its fields to read, and returns their names. */
static GPtrArray *match_columns(struct text_pair *pair, const struct diff_options *options)
{
    g_autoptr(GHashTable) in_a = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) in_b = g_hash_table_new(g_str_hash, g_str_equal);
    struct text_file *a = &pair->side[A].file, *b = &pair->side[B].file;
    g_autoptr(GPtrArray) a_names = column_names(&a->dialect, in_a), b_names = column_names(&b->dialect, in_b);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    a->columns = g_array_new(false, false, sizeof(guint));
    b->columns = g_array_new(false, false, sizeof(guint));
    for (guint i = 0; i < a_names->len + b_names->len; i++) {
        int side = i < a_names->len ? A : B;
        const char *name = side == A ? a_names->pdata[i] : b_names->pdata[i - a_names->len];
        guint field[SIDES] = {GPOINTER_TO_UINT(g_hash_table_lookup(in_a, name)),
                              GPOINTER_TO_UINT(g_hash_table_lookup(in_b, name))};
        const GPtrArray *header = pair->side[side].file.dialect.header;
        bool nameless = !header || !*(char *)header->pdata[field[side] - 1];
        if (any_glob_matches(options->excluded, name) || (side == B && field[A]))
            continue;
        /* A delimiter at the end of each line makes an empty column, which is as good as none. */
        if (!field[!side] && !nameless) {
            diff_add_only_in(pair->result, side, name, "a column");
            continue;
        }
        g_array_append_val(a->columns, (guint){field[A] - 1});
        g_array_append_val(b->columns, (guint){field[B] - 1});
        g_ptr_array_add(names, g_strdup(name));
    }
    return names;
}

/* Titles are compared where both tables have one. More than a few lines are no mere title. */
static void drop_lone_title(struct text_pair *pair)
{
    enum { LONE_TITLE_LINES = 6 };
    for (int side = A; side < SIDES; side++) {
        struct text_file *file = &pair->side[side].file;
        if (!file->dialect.title_count || file->dialect.title_count > LONE_TITLE_LINES ||
            pair->side[!side].file.dialect.title_count || !file->named_table)
            continue;
        const char *title = file->sample->pdata[0];
        g_autofree char *shown = excerpt(title, strlen(title), 0);
        diff_add_note(pair->result, "%c alone has a title above its table, which is left out: \"%s\"%s.",
                      "AB"[side], shown, file -> dialect.title_count > 1 ? " and more" : "");
        file->next = file->dialect.title_count;
    }
}

bool diff_text(const char *const *const paths[SIDES], const struct diff_options *options,
               struct diff_result *result, GError **error)
{
    struct text_pair pair = {.result = result};
    bool opened = true;
    for (int side = A; opened && side < SIDES; side++)
        opened = text_file_open(&pair.side[side].file, paths[side], options->ignored_lines, options->decimal,
                                &pair.error);
    const struct dialect *a = &pair.side[A].file.dialect, *b = &pair.side[B].file.dialect;
    result->is_text = true;
    result->is_table = opened && !options->as_log && a->notation.delimiter && b->notation.delimiter &&
                       !a->header == !b->header;
    g_autoptr(GPtrArray) names = result->is_table ? match_columns(&pair, options) : NULL;
    if (names && a->header)
        drop_lone_title(&pair);
    if (opened) {
        pair.columns = columns_new(options, result, names);
        compare_rows(&pair);
        columns_finish(pair.columns);
    }
    for (int side = A; side < SIDES; side++) {
        text_file_close(&pair.side[side].file);
        for (guint i = 0; i < WINDOW; i++)
            g_clear_pointer(&pair.side[side].window[i], row_free);
    }
    if (pair.error)
        g_propagate_error(error, pair.error);
    return !pair.error;
}
