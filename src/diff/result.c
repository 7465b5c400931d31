#include "diff/result.h"

#include "base/error.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* More than any report shows. */
enum { KEPT = 200, KEPT_FOR_A_FILE = 4 };

static void clear_listed(void *data)
{
    struct listed *element = data;
    g_free(element->row);
    g_free(element->value[A]);
    g_free(element->value[B]);
}

bool tally_has_room(const struct tally *tally, uint64_t limit)
{
    return (tally->listed ? tally->listed->len : 0) < limit;
}

void tally_list(struct tally *tally, struct listed element)
{
    if (!tally->listed) {
        tally->listed = g_array_new(false, false, sizeof element);
        g_array_set_clear_func(tally->listed, clear_listed);
    }
    g_array_append_val(tally->listed, element);
}

static int by_index(const void *a, const void *b)
{
    uint64_t i = ((const struct listed *)a)->index, j = ((const struct listed *)b)->index;
    return (i > j) - (i < j);
}

void tally_merge(struct tally *whole, struct tally *part, uint64_t limit)
{
    stats_merge(&whole->stats, &part->stats);
    /* Within a tile of a transposed array, indices do not rise. */
    if (part->listed)
        g_array_sort(part->listed, by_index);
    if (part->listed && whole->listed) {
        guint before = whole->listed->len;
        g_array_append_vals(whole->listed, part->listed->data, part->listed->len);
        g_array_set_clear_func(part->listed, NULL);
        const struct listed *all = &g_array_index(whole->listed, struct listed, 0);
        if (all[before - 1].index > all[before].index)
            g_array_sort(whole->listed, by_index);
        g_array_set_size(whole->listed, (guint)MIN(whole->listed->len, MAX(limit, 1)));
    } else if (part->listed) {
        whole->listed = g_steal_pointer(&part->listed);
    }
    tally_clear(part);
}

void tally_clear(struct tally *tally)
{
    g_clear_pointer(&tally->listed, g_array_unref);
    tally->stats = (struct stats){0};
}

struct diff_array *diff_array_new(const char *name, enum array_origin origin, int rank,
                                  const uint64_t *extent)
{
    struct diff_array *array = g_new0(struct diff_array, 1);
    array->name = g_strdup(name);
    array->origin = origin;
    array->rank = rank;
    array->extent = g_memdup2(extent, (size_t)rank * sizeof *extent);
    return array;
}

void diff_array_free(struct diff_array *array)
{
    tally_clear(&array->tally);
    if (array->errors)
        array->sink->drop(array->errors);
    g_free(array->name);
    g_free(array->extent);
    g_free(array->note);
    g_free(array);
}

static uint64_t mismatches(const struct stats *stats)
{
    return stats->nonfinite_mismatch + stats->other_mismatch;
}

void diff_judge(struct diff_result *result, struct diff_array *array, const struct stats *a,
                const struct stats *b)
{
    bool counts = array->origin != FROM_ATTRIBUTE && array->tally.stats.differing;
    if (!a || !b || a->count != b->count) {
        result->nearer_count[NEARER_UNKNOWN] += counts;
        return;
    }
    array->reference_error[A] = mismatches(a) ? INFINITY : stats_l2_error(a);
    array->reference_error[B] = mismatches(b) ? INFINITY : stats_l2_error(b);
    long double lead = mismatches(a) != mismatches(b) ? (long double)mismatches(b) - mismatches(a)
                                                      : b->error_squares - a->error_squares;
    array->nearer = lead > 0 ? NEARER_A : lead < 0 ? NEARER_B : NEARER_NEITHER;
    result->nearer_count[array->nearer] += counts;
}

const char *finding_kind_name(enum finding_kind kind)
{
#define AS_NAME(id, name) name,
    static const char *const names[] = {FINDING_KINDS(AS_NAME)};
    return names[kind];
}

static void finding_free(void *data)
{
    struct diff_finding *finding = data;
    g_free(finding->name);
    g_free(finding->message);
    g_free(finding);
}

static void hint_free(void *data)
{
    struct hint *hint = data;
    g_free(hint->sentence);
    g_ptr_array_unref(hint->names);
    g_free(hint);
}

struct diff_result *diff_result_new(bool keep_all)
{
    struct diff_result *result = g_new0(struct diff_result, 1);
    result->keep_all = keep_all;
    result->arrays = g_ptr_array_new_with_free_func((GDestroyNotify)diff_array_free);
    result->findings = g_ptr_array_new_with_free_func(finding_free);
    result->notes = g_ptr_array_new_with_free_func(g_free);
    result->hints = g_ptr_array_new_with_free_func(hint_free);
    result->still_rows = g_ptr_array_new_with_free_func(g_free);
    return result;
}

void diff_result_free(struct diff_result *result)
{
    if (!result)
        return;
    g_ptr_array_unref(result->arrays);
    g_ptr_array_unref(result->findings);
    g_ptr_array_unref(result->notes);
    g_ptr_array_unref(result->hints);
    g_ptr_array_unref(result->still_rows);
    g_clear_pointer(&result->files, g_ptr_array_unref);
    g_clear_pointer(&result->settings, g_ptr_array_unref);
    g_free(result->name);
    g_free(result->first_error);
    g_free(result->parting_text[A]);
    g_free(result->parting_text[B]);
    g_free(result);
}

static int severity(const struct stats *stats)
{
    return mismatches(stats) ? 3 : stats->failing ? 2 : stats->differing ? 1 : 0;
}

/* The sort is stable, so arrays that are as bad keep their order. */
static int worst_first(const void *a, const void *b)
{
    const struct diff_array *one = *(struct diff_array *const *)a, *other = *(struct diff_array *const *)b;
    const struct stats *x = &one->tally.stats, *y = &other->tally.stats;
    if (x->differing && y->differing && one->topic != other->topic)
        return (int)one->topic - (int)other->topic;
    if (severity(x) != severity(y))
        return severity(y) - severity(x);
    double first = stats_max_norm_error(x), second = stats_max_norm_error(y);
    return (first < second) - (first > second);
}

void diff_result_sort(struct diff_result *result)
{
    g_ptr_array_sort(result->arrays, worst_first);
}

static void keep_worst(struct diff_result *result, guint count)
{
    diff_result_sort(result);
    if (!result->keep_all && result->arrays->len > count)
        g_ptr_array_set_size(result->arrays, (gint)count);
}

static void add_counts(struct array_counts *whole, struct array_counts part)
{
    whole->compared += part.compared;
    whole->differing += part.differing;
    whole->failing += part.failing;
}

void diff_add_array(struct diff_result *result, struct diff_array *array)
{
    const struct stats *stats = &array->tally.stats;
    bool attribute = array->origin == FROM_ATTRIBUTE;
    add_counts(attribute ? &result->attributes : &result->data,
               (struct array_counts){1, stats->differing > 0, stats->failing > 0});
    struct topic_counts *topic = &result->topics[array->topic];
    topic->fields += stats->differing > 0;
    topic->max_norm_error = MAX(topic->max_norm_error, stats_max_norm_error(stats));
    if (!attribute) {
        stats_merge(&result->totals, stats);
        result->max_norm_error = MAX(result->max_norm_error, stats_max_norm_error(stats));
    }
    g_ptr_array_add(result->arrays, array);
    if (!result->keep_all && result->arrays->len == 2 * KEPT)
        keep_worst(result, KEPT);
}

void diff_add_file(struct diff_result *result, struct diff_result *file)
{
    stats_merge(&result->totals, &file->totals);
    add_counts(&result->data, file->data);
    add_counts(&result->attributes, file->attributes);
    result->difference_count += file->difference_count;
    result->error_count += file->error_count;
    result->rounded_count += file->rounded_count;
    result->max_norm_error = MAX(result->max_norm_error, file->max_norm_error);
    if (!result->first_error)
        result->first_error = g_strdup(file->first_error);
    for (size_t i = 0; i < G_N_ELEMENTS(result->nearer_count); i++)
        result->nearer_count[i] += file->nearer_count[i];
    /* A report goes into detail for the first file to differ, and for the first to fail. */
    bool first_of_its_kind = true;
    for (guint i = result->files->len; first_of_its_kind && i-- > 0;)
        first_of_its_kind = diff_verdict(result->files->pdata[i]) != diff_verdict(file) ||
                            ((struct diff_result *)result->files->pdata[i])->one_sided;
    keep_worst(file, first_of_its_kind ? KEPT : KEPT_FOR_A_FILE);
    g_ptr_array_add(result->files, file);
}

G_GNUC_PRINTF(5, 0)
static void add_finding(struct diff_result *result, enum finding_kind kind, enum topic topic,
                        const char *name, const char *format, va_list arguments)
{
    result->difference_count += kind != FINDING_ERROR;
    uint64_t count = kind == FINDING_ERROR ? ++result->error_count : result->difference_count;
    /* Many timings must not crowd a result out. */
    if (kind != FINDING_ERROR && result->is_text)
        count = ++result->topics[topic].lines;
    if (!result->keep_all && count > KEPT)
        return;
    struct diff_finding finding = {kind, topic, g_strdup(name), g_strdup_vprintf(format, arguments)};
    g_ptr_array_add(result->findings, g_memdup2(&finding, sizeof finding));
    if (kind == FINDING_ERROR && !result->first_error)
        result->first_error = g_strdup(finding.message);
}

void diff_add_finding(struct diff_result *result, enum finding_kind kind, const char *name,
                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_finding(result, kind, TOPIC_RESULT, name, format, arguments);
    va_end(arguments);
}

void diff_add_text_finding(struct diff_result *result, enum finding_kind kind, enum topic topic,
                           uint64_t line, const char *format, ...)
{
    g_autofree char *where = g_strdup_printf("line %" PRIu64, line);
    va_list arguments;
    va_start(arguments, format);
    add_finding(result, kind, topic, where, format, arguments);
    va_end(arguments);
}

void diff_add_only_in(struct diff_result *result, int side, const char *name, const char *what)
{
    diff_add_finding(result, side == A ? FINDING_ONLY_IN_A : FINDING_ONLY_IN_B, name, "only in %c: %s",
                     "AB"[side], what);
}

void diff_add_note(struct diff_result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (result->notes->len < KEPT &&
        !g_ptr_array_find_with_equal_func(result->notes, note, g_str_equal, NULL))
        g_ptr_array_add(result->notes, g_steal_pointer(&note));
}

void diff_add_hint(struct diff_result *result, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    guint i = 0;
    while (i < result->hints->len &&
           !g_str_equal(((struct hint *)result->hints->pdata[i])->sentence, sentence))
        i++;
    if (i == result->hints->len) {
        struct hint hint = {g_steal_pointer(&sentence), g_ptr_array_new_with_free_func(g_free)};
        g_ptr_array_add(result->hints, g_memdup2(&hint, sizeof hint));
    }
    g_ptr_array_add(((struct hint *)result->hints->pdata[i])->names, g_strdup(name));
}

enum diff_verdict diff_verdict(const struct diff_result *result)
{
    if (result->error_count)
        return DIFF_ERROR;
    if (result->difference_count || result->data.failing || result->attributes.failing)
        return DIFF_DIFFERENT;
    return result->data.differing || result->attributes.differing ? DIFF_WITHIN_TOLERANCE : DIFF_EQUAL;
}

bool diff_passes(const struct diff_result *result, GError **error)
{
    if (result->error_count > 1)
        return fail(error, "%s; and %" PRIu64 " more could not be compared", result->first_error,
                    result->error_count - 1);
    return result->error_count ? fail(error, "%s", result->first_error)
                               : diff_verdict(result) < DIFF_DIFFERENT;
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

char *excerpt(const char *text, size_t length, size_t focus)
{
    enum { LONGEST = 72, LEAD = 24 };
    size_t start = length <= LONGEST || focus < LONGEST - LEAD ? 0 : MIN(focus, length) - LEAD;
    size_t end = MIN(length, start + LONGEST);
    for (int step = 0; step < 3; step++) {
        start += start && continues_character(text[start]);
        end += end < length && continues_character(text[end]);
    }
    GString *part = g_string_new(start ? "..." : "");
    for (size_t i = start; i < end; i++)
        g_string_append_len(part, text[i] ? text + i : "\\0", text[i] ? 1 : 2);
    return g_string_free(g_string_append(part, end < length ? "..." : ""), false);
}

size_t common_prefix(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t length = 0;
    while (length < a_length && length < b_length && a[length] == b[length])
        length++;
    return length;
}
