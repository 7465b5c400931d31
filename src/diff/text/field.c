#include "diff/text/field.h"

#include "base/splitmix.h"
#include "diff/hints.h"
#include "io/text/long_number.h"
#include "stats/bits.h"
#include "stats/measure.h"

#include <math.h>
#include <string.h>

/* Most of an array's statistics are zeros, above all in its histogram. A packed array is a bit for each of
 * its words, and then those words that are not zero. */
enum { ARRAY_WORDS = sizeof(struct diff_array) / sizeof(uint64_t), MASK_WORDS = (ARRAY_WORDS + 63) / 64 };

struct text_field {
    struct diff_array *array; /* NULL if it is packed */
    uint64_t *packed;
    struct tolerance tolerance;
    uint64_t balance; /* the hashes of A's differing values less B's, which cancel for a permutation */
    int most_digits;  /* of the numbers that differ */
    enum topic topic;
};

/* One comparison, as the observer of its measure sees it. */
struct measured_pair {
    const struct numeral_pair *pair;
    struct diff_array *array;
};

static void pack(struct text_field *field, const struct diff_array *array)
{
    uint64_t words[ARRAY_WORDS], packed[MASK_WORDS + ARRAY_WORDS] = {0};
    memcpy(words, array, sizeof words);
    size_t count = MASK_WORDS;
    for (size_t i = 0; i < ARRAY_WORDS; i++) {
        packed[i / 64] |= (uint64_t)(words[i] != 0) << i % 64;
        packed[count] = words[i];
        count += words[i] != 0;
    }
    field->packed = memcpy(g_renew(uint64_t, field->packed, count), packed, count * sizeof *packed);
}

static void unpack(const struct text_field *field, struct diff_array *array)
{
    uint64_t words[ARRAY_WORDS];
    const uint64_t *next = field->packed + MASK_WORDS;
    for (size_t i = 0; i < ARRAY_WORDS; i++)
        words[i] = field->packed[i / 64] >> i % 64 & 1 ? *next++ : 0;
    memcpy(array, words, sizeof words);
}

struct text_field *field_new(const char *name, enum topic topic, struct tolerance tolerance, bool packed)
{
    const struct diff_array array = {
        .name = g_strdup(name), .origin = FROM_TEXT, .topic = topic, .rank = 1, .whole_numbers = true};
    struct text_field *field = g_new(struct text_field, 1);
    *field = (struct text_field){packed ? NULL : g_memdup2(&array, sizeof array), .tolerance = tolerance,
                                 .topic = topic};
    if (packed)
        pack(field, &array);
    return field;
}

enum topic field_topic(const struct text_field *field)
{
    return field->topic;
}

bool field_is_packed(const struct text_field *field)
{
    return !field->array;
}

char *row_label(const struct row *row)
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

static void list_pair(const struct measured_pair *measured, double ulp, double gap, double rel)
{
    const struct numeral_pair *pair = measured->pair;
    struct listed element = {pair->row[A]->line, NULL, {NULL, NULL}, ulp, gap, rel};
    element.row = pair->list_limit && pair->has_labels ? row_label(pair->row[A]) : NULL;
    for (int side = A; side < SIDES; side++)
        element.value[side] =
            excerpt(pair->row[side]->text->str + pair->numeral[side]->start, pair->numeral[side]->length, 0);
    tally_list(&measured->array->tally, element);
}

static void observe(void *observer, const struct measure *measure, const struct block *block)
{
    if (!block_fails(block, measure, 0))
        return;
    if (block->mismatched)
        list_pair(observer, NAN, NAN, NAN);
    else
        list_pair(observer, fabs(block->ulp[0]), block->gap[0], block->rel[0]);
}

static void compare_as_spelled(const struct measured_pair *measured)
{
    const struct numeral_pair *pair = measured->pair;
    const struct numeral *a = pair->numeral[A], *b = pair->numeral[B];
    struct diff_array *array = measured->array;
    bool equal = a->length == b->length && memcmp(pair->row[A]->text->str + a->start,
                                                  pair->row[B]->text->str + b->start, a->length) == 0;
    stats_add_unmeasured(&array->tally.stats, equal, !equal);
    if (!equal && tally_has_room(&array->tally, MAX(pair->list_limit, 1)))
        list_pair(measured, NAN, NAN, NAN);
    if (!equal && !array->note && (a->kind == NUMERAL_AMBIGUOUS || b->kind == NUMERAL_AMBIGUOUS))
        array->note =
            g_strdup("digits around a comma are compared as spelled; give --decimal comma or point");
}

/* Whether the numerals need more than a double, and so go into `exact`. */
static bool read_exactly(const struct numeral_pair *pair, struct number exact[SIDES])
{
    const struct numeral *const *numeral = pair->numeral;
    if (numeral[A]->kind != NUMERAL_INTEGER || numeral[B]->kind != NUMERAL_INTEGER) {
        const char *text[SIDES] = {pair->row[A]->text->str, pair->row[B]->text->str};
        return numerals_differ_beyond_double(text, numeral, exact);
    }
    for (int side = A; side < SIDES; side++)
        exact[side] =
            (struct number){.significand = numeral[side]->integer, .negative = numeral[side]->value < 0};
    return (numeral[A]->integer | numeral[B]->integer) >> 53;
}

static void note_last_digits(struct text_field *field, struct diff_array *array, const struct numeral *a,
                             const struct numeral *b)
{
    if (!isfinite(a->value - b->value) || (a->kind == NUMERAL_INTEGER && b->kind == NUMERAL_INTEGER))
        return;
    /* %g drops the zeros at the end, so the longer of the two tells how many digits were printed. */
    field->most_digits = MAX(field->most_digits, a->digits || b->digits ? MAX(a->digits, b->digits) : 17);
    if (field->most_digits < 15)
        array->last_digits =
            fmax(array->last_digits, fabs(a->value - b->value) / pow(10, MIN(a->last_place, b->last_place)));
    else
        array->last_digits = 0;
}

static void measure_pair(const struct text_field *field, struct measured_pair *measured)
{
    const struct numeral *a = measured->pair->numeral[A], *b = measured->pair->numeral[B];
    struct tally *tally = &measured->array->tally;
    struct measure measure = {.format = FORMAT_F64,
                              .tolerance = field->tolerance,
                              .observe = tally_has_room(tally, measured->pair->list_limit) ? observe : NULL,
                              .observer = measured};
    /* If the two are ranges, they are not tiny, and an absolute bound must not pass them for that. */
    if (a->may_be_range && b->may_be_range)
        measure.tolerance.atol = NO_TOLERANCE.atol;
    struct number exact[SIDES];
    if (read_exactly(measured->pair, exact))
        measure_numbers(&tally->stats, &measure, &exact[A], &exact[B], true, 1, measured->pair->row[A]->line);
    else
        measure_floats(&tally->stats, &measure, &a->value, &b->value, 1, measured->pair->row[A]->line);
}

static enum pair_outcome compare_into(struct text_field *field, struct diff_array *array,
                                      const struct numeral_pair *pair)
{
    const struct numeral *a = pair->numeral[A], *b = pair->numeral[B];
    const struct stats *stats = &array->tally.stats;
    const uint64_t differing = stats->differing, failing = stats->failing;
    const bool have_values = a->kind < NUMERAL_LABEL && b->kind < NUMERAL_LABEL;
    if (have_values)
        measure_pair(field, &(struct measured_pair){pair, array});
    else
        compare_as_spelled(&(struct measured_pair){pair, array});
    if (stats->differing == differing)
        return PAIR_EQUAL;
    array->first_line = differing ? array->first_line : pair->row[A]->line;
    array->whole_numbers &= a->kind == NUMERAL_INTEGER && b->kind == NUMERAL_INTEGER;
    field->balance += scramble((uint64_t)bits_of(a->value)) - scramble((uint64_t)bits_of(b->value));
    if (have_values)
        note_last_digits(field, array, a, b);
    return stats->failing > failing ? PAIR_FAILS : PAIR_DIFFERS;
}

enum pair_outcome field_compare(struct text_field *field, const struct numeral_pair *pair)
{
    if (field->array)
        return compare_into(field, field->array, pair);
    struct diff_array array;
    unpack(field, &array);
    const enum pair_outcome outcome = compare_into(field, &array, pair);
    pack(field, &array);
    return outcome;
}

void field_finish(struct text_field *field, struct diff_result *result)
{
    if (!field->array)
        unpack(field, field->array = g_new(struct diff_array, 1));
    struct diff_array *array = field->array;
    array->extent = g_memdup2(&(uint64_t){UINT64_MAX}, sizeof *array->extent);
    const struct stats *stats = &array->tally.stats;
    const bool is_column = !strchr(array->name, '#') && !g_str_has_prefix(array->name, "column ");
    if (is_column && array->whole_numbers && stats->failing > 1 && stats->max_abs >= 1 && !field->balance &&
        !result->hints->len)
        hint_at_key(result, array->name);
    diff_add_array(result, array);
    g_free(field->packed);
    g_free(field);
}
