/* The findings and arrays of one pair of files, for the terminal. */
#include "report/diff_report.h"

#include "report/histogram.h"
#include "report/table.h"
#include "report/terminal.h"

#include <inttypes.h>
#include <math.h>

enum { FINDINGS_SHOWN = 20, ARRAYS_SHOWN = 20, WITNESSES_SHOWN = 5, LISTS_SHOWN = 8, SPARKLINE_WIDTH = 12 };

/* "[3,7]" or "line 12" */
static const char *place_of(const struct diff_array *array, uint64_t index)
{
    return array->origin == FROM_TEXT ? text_format("line %" PRIu64, index)
                                      : text_index(array->rank, array->extent, index);
}

static bool shows_topic(const struct diff_result *result, enum topic topic, bool verbose)
{
    return verbose || topic == TOPIC_RESULT || !diff_has_asides(result);
}

/* Errors come first, and then the topics in their order. */
static int findings_in_order(const void *a, const void *b)
{
    const struct diff_finding *x = *(const struct diff_finding *const *)a,
                              *y = *(const struct diff_finding *const *)b;
    const int by_kind = (y->kind == FINDING_ERROR) - (x->kind == FINDING_ERROR);
    return by_kind ? by_kind : (int)x->topic - (int)y->topic;
}

void diff_print_findings(const struct diff_result *result, bool verbose)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, result->findings, NULL, NULL);
    g_ptr_array_sort(sorted, findings_in_order);
    guint shown = 0;
    for (; shown < sorted->len && (verbose || shown < FINDINGS_SHOWN); shown++) {
        const struct diff_finding *finding = sorted->pdata[shown];
        if (!shows_topic(result, finding->topic, verbose))
            break;
        fputs(shown ? "" : "\n", stdout);
        print_hanging("  ", finding->kind == FINDING_ERROR
                                ? escaped(finding->message)
                                : text_format("%s: %s", styled(STYLE_BOLD, escaped(finding->name)),
                                              escaped(finding->message)));
    }
    uint64_t hidden = result->difference_count + result->error_count - shown;
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        hidden -= shows_topic(result, topic, verbose) ? 0 : result->topics[topic].lines;
    if (hidden)
        print_wrapped(2, text_format("and %s more; -v shows all", text_count(hidden)));
}

/* Few printed digits, or whole numbers, make a count of a double's ULPs vast and idle. */
static bool ulps_tell(const struct diff_array *array)
{
    const struct stats *stats = &array->tally.stats;
    return stats->max_ulp > 0 && stats->format.precision && array->last_digits == 0 && !array->whole_numbers;
}

static const char *notes_on(const struct diff_array *array)
{
    const struct stats *stats = &array->tally.stats;
    const char *notes = "";
    if (stats->nonfinite_mismatch)
        notes = styled(STYLE_BAD, text_format("%s NaN or inf", text_count(stats->nonfinite_mismatch)));
    if (stats->other_mismatch && stats->max_abs > 0)
        notes = text_joined(notes,
                            styled(STYLE_BAD, text_format("%s unlike", text_count(stats->other_mismatch))));
    if (array->last_digits > 0 && array->last_digits < 999.5)
        notes =
            text_joined(notes, text_format("%.0f in the last printed digit", fmax(array->last_digits, 1)));
    if (ulps_tell(array) && stats_worst_is_near_zero(stats))
        notes = text_joined(notes, "max ULP is near zero");
    if (array->first_line)
        notes = text_joined(notes, text_format("from line %" PRIu64, array->first_line));
    if (array->nearer && stats->differing)
        notes = text_joined(notes, text_format("%s nearer: L2 error A %s, B %s",
                                               array->nearer == NEARER_A   ? "A"
                                               : array->nearer == NEARER_B ? "B"
                                                                           : "neither",
                                               text_error(array->reference_error[A]),
                                               text_error(array->reference_error[B])));
    return array->note ? text_joined(notes, array->note) : notes;
}

static void add_array_row(struct table *table, const struct diff_array *array, int span, bool tolerant)
{
    const struct stats *stats = &array->tally.stats;
    bool measured = stats->max_abs > 0, ulps = ulps_tell(array);
    table_add_cell(table, escaped(array->name));
    table_add_cell(table, text_count(stats->count));
    table_add_cell(table, text_count(stats->differing));
    table_add_cell(
        table, tolerant ? styled(stats->failing ? STYLE_BAD : STYLE_GOOD, text_count(stats->failing)) : "");
    table_add_cell(table, ulps ? text_ulp(stats->max_ulp, true) : "");
    table_add_cell(table, ulps ? text_ulp(stats_mean_ulp(stats), false) : "");
    table_add_cell(table, measured ? text_error(stats->max_abs) : "");
    table_add_cell(table, measured ? text_error(stats->max_rel) : "");
    table_add_cell(table, measured ? text_error(stats_max_norm_error(stats)) : "");
    table_add_cell(table, ulps && stats->count > 1 ? histogram_sparkline(stats, span, SPARKLINE_WIDTH) : "");
    table_add_cell(table, notes_on(array));
}

static void print_table(const struct diff_result *result, const GPtrArray *shown)
{
    int span = 1;
    bool tolerant = false;
    for (guint i = 0; i < shown->len; i++) {
        const struct diff_array *array = shown->pdata[i];
        span = MAX(span, ulps_tell(array) ? histogram_span(&array->tally.stats) : 1);
        tolerant |= array->tally.stats.failing < array->tally.stats.differing;
    }
    struct table *table = table_new(0);
    table_add_column(table, result->is_table ? "column" : result->is_text ? "field" : "array", ALIGN_LEFT, 0);
    table_add_column(table, "values", ALIGN_RIGHT, 2);
    table_add_column(table, "differ", ALIGN_RIGHT, 0);
    table_add_column(table, "fail", ALIGN_RIGHT, 0);
    table_add_column(table, "max ULP", ALIGN_RIGHT, 0);
    table_add_column(table, "mean", ALIGN_RIGHT, 5);
    table_add_column(table, "max abs", ALIGN_RIGHT, 1);
    table_add_column(table, "max rel", ALIGN_RIGHT, 3);
    table_add_column(table, "rel. to max", ALIGN_RIGHT, 0);
    table_add_column(table, histogram_sparkline_heading(span), ALIGN_LEFT, 4);
    table_add_column(table, "", ALIGN_NOTE, 0);
    for (guint i = 0; i < shown->len; i++)
        add_array_row(table, shown->pdata[i], span, tolerant);
    putchar('\n');
    table_finish(table);
}

static void print_pair(const struct diff_array *array, const char *what, uint64_t index, const char *a,
                       const char *b)
{
    const char *place = place_of(array, index);
    print_hanging("  ", text_format("%s%s%s%s: A %s, B %s", styled(STYLE_BOLD, escaped(array->name)),
                                    *place ? what : "", *place ? " at " : "", place, escaped(a), escaped(b)));
}

static void print_witness(const struct diff_array *array)
{
    const struct stats *stats = &array->tally.stats;
    const struct witness *witness = stats->nonfinite_mismatch ? &stats->first_mismatch : &stats->worst;
    if (array->tally.listed) {
        const struct listed *first = &g_array_index(array->tally.listed, struct listed, 0);
        print_pair(array, stats->differing > 1 ? ", first" : "", first->index, first->value[A],
                   first->value[B]);
    }
    if (stats->nonfinite_mismatch || stats->max_ulp > 0) {
        g_autofree char *a = number_text(witness->a, stats->format),
                        *b = number_text(witness->b, stats->format);
        print_pair(array,
                   stats->differing == 1       ? ""
                   : stats->nonfinite_mismatch ? ", first"
                                               : ", worst",
                   witness->index, a, b);
    }
}

/* One example of what has no distance is always kept. More than that is a list. */
static bool has_list(const struct diff_array *array)
{
    const GArray *listed = array->tally.listed;
    return listed && (listed->len > 1 || !isnan(g_array_index(listed, struct listed, 0).gap));
}

static void print_list(const struct diff_array *array)
{
    const GArray *listed = array->tally.listed;
    struct table *table = table_new(2);
    table_add_column(table, escaped(array->name), ALIGN_LEFT, 0);
    table_add_column(table, "A", ALIGN_RIGHT, 0);
    table_add_column(table, "B", ALIGN_RIGHT, 0);
    table_add_column(table, "ULP", ALIGN_RIGHT, 1);
    table_add_column(table, "abs", ALIGN_RIGHT, 2);
    table_add_column(table, "rel", ALIGN_RIGHT, 1);
    for (guint i = 0; i < listed->len; i++) {
        const struct listed *element = &g_array_index(listed, struct listed, i);
        const char *place = array->rank ? place_of(array, element->index) : "value";
        table_add_cell(table, element->row ? text_format("%s (%s)", escaped(element->row), place) : place);
        table_add_cell(table, escaped(element->value[A]));
        table_add_cell(table, escaped(element->value[B]));
        table_add_cell(table, isnan(element->ulp) || !ulps_tell(array) ? "" : text_ulp(element->ulp, true));
        table_add_cell(table, isnan(element->gap) ? "" : text_error(element->gap));
        table_add_cell(table, isnan(element->rel) ? "" : text_error(element->rel));
    }
    putchar('\n');
    table_finish(table);
    if (array->tally.stats.failing > listed->len)
        print_wrapped(2, text_format("and %s more; -n sets how many are listed",
                                     text_count(array->tally.stats.failing - listed->len)));
}

void diff_print_arrays(const struct diff_result *result, bool verbose)
{
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    for (guint i = 0; i < result->arrays->len && (verbose || i < ARRAYS_SHOWN); i++) {
        struct diff_array *array = result->arrays->pdata[i];
        if ((array->tally.stats.differing && shows_topic(result, array->topic, verbose)) || verbose)
            g_ptr_array_add(shown, array);
    }
    if (!shown->len)
        return;
    print_table(result, shown);
    uint64_t differing = result->data.differing + result->attributes.differing;
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        differing -= shows_topic(result, topic, verbose) ? 0 : result->topics[topic].fields;
    if (differing > shown->len)
        print_wrapped(
            0, text_format("and %s more that differ less; -v shows all", text_count(differing - shown->len)));

    for (guint i = 0, witnesses = 0; i < shown->len; i++) {
        const struct diff_array *array = shown->pdata[i];
        /* The table has no figures for what has no distance. */
        bool needs_one = verbose || array->tally.stats.other_mismatch || witnesses < WITNESSES_SHOWN;
        if (array->tally.stats.differing && !has_list(array) && needs_one) {
            fputs(witnesses++ ? "" : "\n", stdout);
            print_witness(array);
        }
    }
    for (guint i = 0; i < shown->len && (verbose || !result->is_table || i < LISTS_SHOWN); i++)
        if (has_list(shown->pdata[i]))
            print_list(shown->pdata[i]);
}
