#include "diff/text/text.h"

#include "base/splitmix.h"
#include "diff/hints.h"
#include "diff/text/columns.h"
#include "diff/text/fields.h"
#include "io/text/keyed_rows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* How far ahead the files are searched for where they agree again. */
enum { WINDOW = 256, WINDOW_BYTES = 2 << 20, ROWS_TO_CONFIRM = 4, EXTRA_DISTANCE = 16 };

struct text_side {
    struct text_file file;
    struct keyed_rows rows;
    uint64_t labels_in_any_order, labels_in_order; /* hashes of the first cells of a table's rows */
    struct row *window[WINDOW];                    /* a ring */
    guint first, count;
    size_t bytes;
    bool at_end;
};

struct text_pair {
    struct text_side side[SIDES];
    struct diff_result *result;
    struct fields *fields;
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
        side->at_end = !keyed_rows_read(&side->rows, *row, &pair->error);
        side->count += !side->at_end;
        side->bytes += side->at_end ? 0 : (*row)->raw->len;
    }
    return ahead < side->count ? side->window[(side->first + ahead) % WINDOW] : NULL;
}

static void advance(struct text_side *side)
{
    struct row **row = &side->window[side->first];
    side->bytes -= (*row)->raw->len;
    if ((*row)->cells->len) {
        uint64_t hash = 0;
        for (size_t i = 0; i < g_array_index((*row)->cells, struct cell_end, 0).text; i++)
            hash = hash * GOLDEN_RATIO + (uint8_t)(*row)->text->str[i];
        side->labels_in_any_order += scramble(hash);
        side->labels_in_order = scramble(side->labels_in_order + hash);
    }
    /* With nothing read ahead, one row serves again and again. */
    if (--side->count == 0)
        return;
    if ((*row)->raw->len > WINDOW_BYTES / WINDOW)
        g_clear_pointer(row, row_free);
    side->first = (side->first + 1) % WINDOW;
}

static bool same_words(const struct row *a, const struct row *b)
{
    g_assert(a && b);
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
    const bool picks_a = fields_pick_row(pair->fields, row[A]),
               picks_b = fields_pick_row(pair->fields, row[B]);
    if (!picks_a && !picks_b)
        return;
    const GString *a = row[A]->raw, *b = row[B]->raw;
    size_t focus = common_prefix(a->str, a->len, b->str, b->len);
    g_autofree char *in_a = excerpt(a->str, a->len, focus), *in_b = excerpt(b->str, b->len, focus);
    const enum topic of_a = fields_topic_of_row(pair->fields, row[A]),
                     of_b = fields_topic_of_row(pair->fields, row[B]);
    diff_add_text_finding(pair->result, FINDING_TEXT, MIN(of_a, of_b), row[A]->line,
                          "the words differ: \"%s\" in A, \"%s\" in B", g_strstrip(in_a), g_strstrip(in_b));
    note_parting(pair->result, row, MIN(of_a, of_b), true);
}

/* Takes rows that the other side lacks: `count` of them, or all that are left. */
static void report_extra_rows(struct text_pair *pair, int side, uint64_t count)
{
    g_autofree char *first = NULL;
    uint64_t first_line = 0, picked = 0;
    enum topic topic = TOPIC_COUNT; /* the one that comes first in a report, of any of the rows */
    for (uint64_t taken = 0; taken < count && peek(pair, side, 0); taken++, advance(&pair->side[side])) {
        const struct row *row[SIDES] = {NULL, NULL};
        row[side] = peek(pair, side, 0);
        if (!fields_pick_row(pair->fields, row[side]))
            continue;
        if (picked++ == 0) {
            first = excerpt(row[side]->raw->str, row[side]->raw->len, 0);
            first_line = row[side]->line;
        }
        if (topic != TOPIC_RESULT) {
            const enum topic own = fields_topic_of_row(pair->fields, row[side]);
            note_parting(pair->result, row, own, true);
            topic = MIN(topic, own);
        }
    }
    if (!picked)
        return;
    g_autoptr(GString) what = g_string_new(NULL);
    g_string_printf(what, "only in %c: \"%s\"", "AB"[side], g_strstrip(first));
    if (picked > 1)
        g_string_append_printf(what, " and %" PRIu64 " more line%s", picked - 1, picked > 2 ? "s" : "");
    if (count == UINT64_MAX && !pair->side[side].rows.has_found_key)
        g_string_append_printf(what, "; %c ends before", "AB"[!side]);
    diff_add_text_finding(pair->result, side == A ? FINDING_ONLY_IN_A : FINDING_ONLY_IN_B, topic, first_line,
                          "%s", what->str);
}

static void take_pair(struct text_pair *pair)
{
    const struct row *row[SIDES] = {peek(pair, A, 0), peek(pair, B, 0)};
    if (same_words(row[A], row[B]) || (row[A]->cells->len && row[B]->cells->len))
        fields_compare(pair->fields, row);
    else
        report_unlike_rows(pair, row);
    advance(&pair->side[A]);
    advance(&pair->side[B]);
}

/* Rows with keys come sorted, so the one with the lesser key, or with the only one, has no partner. */
static void skip_by_keys(const struct row *a, const struct row *b, guint skip[SIDES])
{
    const int order =
        a->key->len && b->key->len ? strcmp(a->key->str, b->key->str) : (int)b->key->len - (int)a->key->len;
    skip[A] = order <= 0;
    skip[B] = order >= 0;
}

static void compare_rows(struct text_pair *pair)
{
    for (const struct row *a, *b; (a = peek(pair, A, 0)) && (b = peek(pair, B, 0)) && !pair->error;) {
        guint skip[SIDES] = {1, 1};
        if (a->key->len || b->key->len)
            skip_by_keys(a, b, skip);
        else if (!same_words(a, b))
            find_agreement(pair, skip);
        guint paired = MIN(skip[A], skip[B]);
        for (guint i = 0; i < paired; i++)
            take_pair(pair);
        for (int side = A; side < SIDES; side++)
            if (skip[side] > paired)
                report_extra_rows(pair, side, skip[side] - paired);
    }
    for (int side = A; side < SIDES; side++)
        report_extra_rows(pair, side, UINT64_MAX);
}

/* `names` are those of a table's columns, or NULL. */
static void compare_opened(struct text_pair *pair, const struct diff_options *options, GPtrArray *names)
{
    const struct text_side *a = &pair->side[A], *b = &pair->side[B];
    guint key_cell = G_MAXUINT;
    if (names && options->key)
        g_ptr_array_find_with_equal_func(names, options->key, g_str_equal, &key_cell);
    for (int side = A; side < SIDES; side++)
        pair->side[side].rows =
            (struct keyed_rows){.file = &pair->side[side].file, .name = options->key, .cell = key_cell};
    pair->fields = fields_new(options, pair->result, names);
    compare_rows(pair);
    if (a->rows.has_found_key || b->rows.has_found_key)
        diff_note_met(options, options->key);
    const bool is_permuted =
        a->labels_in_any_order == b->labels_in_any_order && a->labels_in_order != b->labels_in_order;
    if (is_permuted && names && names->len && !options->key)
        hint_at_key(pair->result, names->pdata[0]);
    fields_finish(pair->fields);
}

bool diff_text(const char *const *const paths[SIDES], const struct diff_options *options,
               struct diff_result *result, GError **error)
{
    struct text_pair pair = {.result = result};
    struct text_file *const files[SIDES] = {&pair.side[A].file, &pair.side[B].file};
    bool opened = true;
    for (int side = A; opened && side < SIDES; side++)
        opened =
            text_file_open(files[side], paths[side], options->ignored_lines, options->decimal, &pair.error);
    const struct dialect *a = &files[A]->dialect, *b = &files[B]->dialect;
    result->is_text = true;
    result->is_table = opened && !options->as_log && a->notation.delimiter && b->notation.delimiter &&
                       !a->header == !b->header;
    g_autoptr(GPtrArray) names = result->is_table ? match_columns(files, options, result) : NULL;
    if (names && a->header)
        drop_lone_title(files, result);
    if (opened)
        compare_opened(&pair, options, names);
    for (int side = A; side < SIDES; side++) {
        keyed_rows_clear(&pair.side[side].rows);
        text_file_close(files[side]);
        for (guint i = 0; i < WINDOW; i++)
            g_clear_pointer(&pair.side[side].window[i], row_free);
    }
    if (pair.error)
        g_propagate_error(error, pair.error);
    return !pair.error;
}
