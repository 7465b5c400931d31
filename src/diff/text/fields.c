#include "diff/text/fields.h"

#include "diff/text/field.h"
#include "diff/text/places.h"
#include "diff/text/topic.h"

#include <math.h>
#include <string.h>

/* Beyond this many, the numbers of a log share a field. A table with more columns has all but its first
 * packed. */
enum { MANY_FIELDS = 4096, FIRST_COLUMNS = 64 };
enum { ROWS_LISTED = 10, STILL_ROWS_LISTED = 40 };

/* Stands in the lists below for a field that is not compared. */
static max_align_t left_out;
#define LEFT_OUT ((struct text_field *)&left_out)

/* The last line of a log that had no numbers. */
struct heading {
    GPtrArray *words;
    bool is_first;       /* in the file */
    uint64_t timing_end; /* the line that a table of timings has got to; 0 if there is none */
};

struct fields {
    const struct diff_options *options;
    struct diff_result *result;
    const GPtrArray *names;
    GPtrArray *all;      /* struct text_field, in the order met */
    GHashTable *by_name; /* name -> struct text_field */
    GHashTable *by_line; /* a log row's words -> GPtrArray of struct text_field */
    GPtrArray *by_cell;  /* struct text_field, for a table's cells or the words of the heading */
    struct heading heading;
    bool has_any_row;
};

/* Two rows as they are compared. */
struct row_pair {
    const struct row *const *row;
    enum pair_outcome outcome[TOPIC_COUNT]; /* the worst for each topic */
};

struct fields *fields_new(const struct diff_options *options, struct diff_result *result,
                          const GPtrArray *names)
{
    struct fields fields = {
        options,
        result,
        names,
        .all = g_ptr_array_new(),
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .by_line = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
        .by_cell = g_ptr_array_new(),
        .heading.words = g_ptr_array_new()};
    return g_memdup2(&fields, sizeof fields);
}

/* `owner` is a shorter name that options may use. */
static struct text_field *add_field(struct fields *fields, const char *owner, const char *name,
                                    enum topic topic)
{
    if (!diff_wants(fields->options, owner, name))
        return LEFT_OUT;
    struct tolerance tolerance = tolerances_for_part(&fields->options->tolerances, owner, name);
    if (fields->options->system_epsilon)
        tolerance.atol = fmax(tolerance.atol, 0x1p-52);
    const bool is_wide = fields->names && fields->names->len > MANY_FIELDS;
    struct text_field *field =
        field_new(name, topic, tolerance, fields->all->len >= (is_wide ? FIRST_COLUMNS : MANY_FIELDS));
    g_ptr_array_add(fields->all, field);
    return field;
}

static struct text_field *field_named(struct fields *fields, const char *owner, const char *name,
                                      enum topic topic)
{
    struct text_field *field = g_hash_table_lookup(fields->by_name, name);
    if (!field)
        g_hash_table_insert(fields->by_name, g_strdup(name), field = add_field(fields, owner, name, topic));
    return field;
}

static bool is_among_timings(const struct fields *fields, const struct row *row)
{
    return fields->heading.timing_end && row->line <= fields->heading.timing_end + 1;
}

/* The field of each number in a log's line. Returns NULL once there are too many. */
static GPtrArray *fields_of_line(struct fields *fields, const struct row *row)
{
    GPtrArray *found = g_hash_table_lookup(fields->by_line, row->words->str);
    /* What --only picks must be found however late it comes. */
    const bool is_full = g_hash_table_size(fields->by_line) >= MANY_FIELDS || fields->all->len >= MANY_FIELDS;
    if (found || (is_full && !(fields->options->only && fields_pick_row(fields, row))))
        return found;
    found = g_ptr_array_new();
    g_hash_table_insert(fields->by_line, g_strdup(row->words->str), found);
    g_autoptr(GArray) places = places_in(row);
    for (guint i = 0; i < places->len; i++) {
        const struct numeral_place *place = &g_array_index(places, struct numeral_place, i);
        const bool has_words = strchr(place->name, '#'),
                   is_taken = g_hash_table_contains(fields->by_name, place->name);
        g_autofree char *name =
            has_words && is_taken
                ? g_strdup_printf("%s (line %" G_GUINT64_FORMAT ", number %u)", place->name, row->line, i + 1)
                : g_strdup(place->name);
        const bool is_timing = has_words && is_among_timings(fields, row);
        g_ptr_array_add(found,
                        field_named(fields, place->owner, name, is_timing ? TOPIC_TIMING : place->topic));
    }
    return found;
}

static void compare_numerals(struct fields *fields, struct row_pair *rows, struct text_field *field,
                             size_t in_a, size_t in_b)
{
    if (field == LEFT_OUT)
        return;
    const bool is_table = fields->result->is_table;
    struct numeral_pair pair = {rows->row,
                                {&g_array_index(rows->row[A]->numerals, struct numeral, in_a),
                                 &g_array_index(rows->row[B]->numerals, struct numeral, in_b)},
                                fields->options->list_limit,
                                is_table};
    /* A table's first differing rows are listed unasked, unless it is too wide for anyone to read that. */
    if (!pair.list_limit && is_table && !field_is_packed(field))
        pair.list_limit = ROWS_LISTED;
    const enum pair_outcome outcome = field_compare(field, &pair), before = rows->outcome[field_topic(field)];
    rows->outcome[field_topic(field)] = MAX(before, outcome);
}

static const char *cell_name(const struct fields *fields, guint cell)
{
    return cell < fields->names->len ? fields->names->pdata[cell] : "further columns";
}

static void report_unlike_cells(struct fields *fields, struct row_pair *rows, guint cell,
                                const struct cell_end start[SIDES], const struct cell_end end[SIDES])
{
    if (!diff_wants(fields->options, "", cell_name(fields, cell)))
        return;
    const struct row *a = rows->row[A], *b = rows->row[B];
    g_autofree char *in_a = excerpt(a->text->str + start[A].text, end[A].text - start[A].text, 0);
    g_autofree char *in_b = excerpt(b->text->str + start[B].text, end[B].text - start[B].text, 0);
    diff_add_text_finding(fields->result, FINDING_TEXT, TOPIC_RESULT, a->line,
                          "%s is \"%s\" in A, \"%s\" in B", cell_name(fields, cell), in_a, in_b);
    rows->outcome[TOPIC_RESULT] = PAIR_FAILS;
}

static struct text_field *field_of_cell(struct fields *fields, guint cell)
{
    if (cell >= fields->names->len)
        return field_named(fields, "", cell_name(fields, cell), TOPIC_RESULT);
    if (cell >= fields->by_cell->len)
        g_ptr_array_set_size(fields->by_cell, (gint)fields->names->len);
    void **field = &fields->by_cell->pdata[cell];
    return *field = *field ? *field : add_field(fields, "", cell_name(fields, cell), TOPIC_RESULT);
}

static void compare_cells(struct fields *fields, struct row_pair *rows)
{
    const struct row *a = rows->row[A], *b = rows->row[B];
    struct cell_end start[SIDES] = {{0}, {0}}, end[SIDES];
    for (guint cell = 0; cell < MAX(a->cells->len, b->cells->len); cell++, memcpy(start, end, sizeof end)) {
        end[A] = cell < a->cells->len ? g_array_index(a->cells, struct cell_end, cell) : start[A];
        end[B] = cell < b->cells->len ? g_array_index(b->cells, struct cell_end, cell) : start[B];
        size_t length = end[A].words - start[A].words;
        if (length != end[B].words - start[B].words ||
            memcmp(a->words->str + start[A].words, b->words->str + start[B].words, length) != 0) {
            report_unlike_cells(fields, rows, cell, start, end);
            continue;
        }
        for (size_t i = 0; i < end[A].numerals - start[A].numerals; i++)
            compare_numerals(fields, rows, field_of_cell(fields, cell), start[A].numerals + i,
                             start[B].numerals + i);
    }
}

static void note_heading(struct fields *fields, const struct row *row)
{
    struct heading *heading = &fields->heading;
    if (is_among_timings(fields, row))
        heading->timing_end = row->line;
    if (!row_is_heading(row))
        return;
    g_ptr_array_unref(heading->words);
    heading->words = heading_words(row->text->str);
    heading->is_first = !fields->has_any_row;
    if (heads_timings(row->text->str))
        heading->timing_end = row->line;
    g_ptr_array_set_size(fields->by_cell, 0);
}

/* Columns aligned with spaces: a number under each word of the heading. Where the heading opens the file, a
 * row may begin with a label. Returns how many numbers are under it, or 0. */
static guint count_under_heading(const struct heading *heading, const struct row *row)
{
    guint width = heading->words->len, count = 0;
    const char *words = row->words->str;
    for (size_t at = row->words->len; at > 0 && strchr("\n|", words[at - 1]) && count < width; at--)
        count += words[at - 1] == NUMERAL_MARK;
    if (width >= 2 && width <= MAX_PLACES && count == width && row->numerals->len == width &&
        !words[strspn(words, "\n|")])
        return width;
    if (!heading->is_first || width < 3 || width > MAX_PLACES || count + 1 < width)
        return 0;
    g_autoptr(GPtrArray) own = heading_words(row->text->str);
    return own->len == width ? width - 1 : 0;
}

static struct text_field *field_under_heading(struct fields *fields, guint word)
{
    const GPtrArray *words = fields->heading.words;
    if (word >= fields->by_cell->len)
        g_ptr_array_set_size(fields->by_cell, (gint)words->len);
    void **field = &fields->by_cell->pdata[word];
    return *field = *field ? *field
                           : field_named(fields, "", words->pdata[word], topic_of_column(words->pdata[word]));
}

/* Returns whether the row is one of a table. */
static bool compare_line(struct fields *fields, struct row_pair *rows)
{
    const struct row *row = rows->row[A];
    const guint count = row->numerals->len,
                under = fields->names ? 0 : count_under_heading(&fields->heading, row);
    const bool is_in_table = under && fields->heading.is_first;
    const GPtrArray *of_line = under || !count ? NULL : fields_of_line(fields, row);
    fields->result->is_table |= is_in_table;
    for (guint i = 0; i < count; i++) {
        struct text_field *field;
        if (under)
            field =
                field_under_heading(fields, i < count - under ? 0 : fields->heading.words->len - (count - i));
        else if (of_line)
            field = of_line->pdata[MIN(i, MAX_PLACES - 1)];
        else
            field = field_named(fields, "", "other lines", TOPIC_RESULT);
        compare_numerals(fields, rows, field, i, i);
    }
    if (!fields->names)
        note_heading(fields, row);
    return is_in_table;
}

static bool picks_any_word(const struct diff_options *options, const GPtrArray *words)
{
    bool picks = false;
    for (guint i = 0; i < words->len; i++) {
        g_autofree char *bare = g_strndup(words->pdata[i], strcspn(words->pdata[i], ":=("));
        picks |= diff_picks(options, words->pdata[i], NULL) || diff_picks(options, bare, NULL);
    }
    return picks;
}

bool fields_pick_row(struct fields *fields, const struct row *row)
{
    const struct diff_options *options = fields->options;
    if (!options->only || row->cells->len)
        return true;
    g_autoptr(GPtrArray) words = heading_words(row->text->str);
    bool picks = picks_any_word(options, words);
    const bool is_below_heading =
        count_under_heading(&fields->heading, row) || !strpbrk(row->words->str, G_CSET_a_2_z G_CSET_A_2_Z);
    if (is_below_heading && row->numerals->len)
        picks |= picks_any_word(options, fields->heading.words);
    g_autoptr(GArray) places = places_in(row);
    for (guint i = 0; i < places->len; i++)
        picks |= diff_wants(options, g_array_index(places, struct numeral_place, i).owner,
                            g_array_index(places, struct numeral_place, i).name);
    return picks;
}

enum topic fields_topic_of_row(const struct fields *fields, const struct row *row)
{
    if (row->cells->len)
        return TOPIC_RESULT;
    return is_among_timings(fields, row) ? TOPIC_TIMING : topic_of_line(row->text->str);
}

void note_parting(struct diff_result *result, const struct row *const row[SIDES], enum topic topic,
                  bool fails)
{
    g_assert(row[A] || row[B]);
    const bool is_first = !result->parting_line[A] && !result->parting_line[B];
    if (is_first || (topic == TOPIC_RESULT && result->parting_topic != TOPIC_RESULT)) {
        size_t focus = row[A] && row[B] ? common_prefix(row[A]->raw->str, row[A]->raw->len, row[B]->raw->str,
                                                        row[B]->raw->len)
                                        : 0;
        for (int side = A; side < SIDES; side++) {
            g_free(result->parting_text[side]);
            result->parting_line[side] = row[side] ? row[side]->line : 0;
            result->parting_text[side] =
                row[side] ? excerpt(row[side]->raw->str, row[side]->raw->len, focus) : NULL;
        }
        result->parting_topic = topic;
        result->failing_line = 0;
    }
    const bool is_of_parting = topic == TOPIC_RESULT || result->parting_topic != TOPIC_RESULT;
    if (fails && is_of_parting && !result->failing_line)
        result->failing_line = row[A] ? row[A]->line : row[B]->line;
}

void fields_compare(struct fields *fields, const struct row *const row[SIDES])
{
    struct diff_result *result = fields->result;
    struct row_pair rows = {.row = row};
    bool is_in_table = row[A]->cells->len, has_moved = false;
    if (is_in_table)
        compare_cells(fields, &rows);
    else
        is_in_table = compare_line(fields, &rows);
    fields->has_any_row = true;
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        has_moved |= rows.outcome[topic] != PAIR_EQUAL;
        if (rows.outcome[topic] != PAIR_EQUAL)
            note_parting(result, row, topic, rows.outcome[topic] == PAIR_FAILS);
    }
    result->row_count += is_in_table;
    result->moved_row_count += is_in_table && has_moved;
    char *label =
        is_in_table && !has_moved && result->still_rows->len < STILL_ROWS_LISTED ? row_label(row[A]) : NULL;
    if (label)
        g_ptr_array_add(result->still_rows, label);
}

void fields_finish(struct fields *fields)
{
    for (guint i = 0; i < fields->all->len; i++)
        field_finish(fields->all->pdata[i], fields->result);
    g_ptr_array_unref(fields->all);
    g_ptr_array_unref(fields->by_cell);
    g_hash_table_unref(fields->by_name);
    g_hash_table_unref(fields->by_line);
    g_ptr_array_unref(fields->heading.words);
    g_free(fields);
}
