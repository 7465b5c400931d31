#include "report/histogram.h"

#include "report/terminal.h"

#include <math.h>

enum { MAX_ROWS = 24, MIN_BAR = 6, PANEL_GAP = 3, PERCENT_WIDTH = 6, LAST_DECIMAL_BIN = 14 };

int histogram_span(const struct stats *stats)
{
    int span = STATS_BINS;
    while (span > 1 && !stats->histogram[span - 1])
        span--;
    return span;
}

static uint64_t sum_of_bins(const struct stats *stats, int first, int end)
{
    uint64_t sum = 0;
    for (int bin = first; bin < MIN(end, STATS_BINS); bin++)
        sum += stats->histogram[bin];
    return sum;
}

/* Anything above zero gets at least one step, so that a lone outlier shows. */
static int steps_for(uint64_t count, uint64_t largest, int steps)
{
    return count ? MAX(1, (int)round((double)count / (double)largest * steps)) : 0;
}

const char *histogram_sparkline(const struct stats *stats, int span, int width)
{
    /* No full block, which would touch the row above. */
    static const char *const levels[2][8] = {{" ", "_", ".", ":", "=", "+", "*", "#"},
                                             {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇"}};
    int group = (span + width - 1) / width, end = MIN(span, histogram_span(stats));
    uint64_t largest = 0;
    for (int bin = 0; bin < end; bin += group)
        largest = MAX(largest, sum_of_bins(stats, bin, bin + group));
    g_autoptr(GString) line = g_string_new(NULL);
    for (int bin = 0; largest && bin < end; bin += group)
        g_string_append(line,
                        levels[terminal.utf8][steps_for(sum_of_bins(stats, bin, bin + group), largest, 7)]);
    return styled(STYLE_ACCENT, text_format("%s", line->str));
}

static const char *edge_text(int bin)
{
    return bin <= LAST_DECIMAL_BIN ? text_format("%g", stats_bin_edge(bin)) : text_format("2^%d", bin - 1);
}

const char *histogram_sparkline_heading(int span)
{
    return span == STATS_BINS ? "ULP 0..2^63+" : text_format("ULP 0..%s", edge_text(span - 1));
}

struct plot {
    const struct plotted_comparison *comparisons;
    int count;
    struct histogram_row rows[HISTOGRAM_MOST_ROWS];
    int row_count, label_width;
};

uint64_t histogram_row_count(const struct histogram_row *row, const struct stats *stats)
{
    switch (row->kind) {
    case ROW_BINS: return sum_of_bins(stats, row->first, row->end);
    case ROW_NEAR_ZERO: return stats->near_zero;
    case ROW_NONFINITE: return stats->nonfinite_mismatch;
    default: return stats->other_mismatch;
    }
}

static bool row_is_empty(const struct plot *plot, struct histogram_row row)
{
    for (int i = 0; i < plot->count; i++)
        if (histogram_row_count(&row, plot->comparisons[i].stats))
            return false;
    return true;
}

static const char *bins_label(int first, int end, bool fractional)
{
    if (end >= STATS_BINS)
        return text_format("> %s", edge_text(first - 1));
    if (first == 0)
        return fractional ? "0 - 0.5" : "0";
    if (fractional || end - 1 > LAST_DECIMAL_BIN)
        return text_format("%s - %s", edge_text(first - 1), edge_text(end - 1));
    double least = floor(stats_bin_edge(first - 1)) + 1;
    return least == stats_bin_edge(end - 1) ? edge_text(end - 1)
                                            : text_format("%g - %s", least, edge_text(end - 1));
}

/* Bin 0 has a row of its own; the others share rows if there are too many, and so do empty ones. */
static void choose_rows(struct plot *plot)
{
    int span = 1, filled = 0;
    bool fractional = false;
    for (int i = 0; i < plot->count; i++) {
        span = MAX(span, histogram_span(plot->comparisons[i].stats));
        fractional |= plot->comparisons[i].stats->fractional;
    }
    for (int bin = 0; bin < span; bin++)
        filled += !row_is_empty(plot, (struct histogram_row){ROW_BINS, bin, bin + 1, NULL});
    int group = 1 + filled / MAX_ROWS;
    for (int first = 0, end = 1; first < span; first = end, end += group) {
        while (first && end < span &&
               row_is_empty(plot, (struct histogram_row){ROW_BINS, first, end + group, NULL}))
            end += group;
        plot->rows[plot->row_count++] =
            (struct histogram_row){ROW_BINS, first, end, bins_label(first, end, fractional)};
    }
    const struct histogram_row apart[] = {
        {ROW_NEAR_ZERO, 0, 0, "near zero"}, {ROW_NONFINITE, 0, 0, "NaN or inf"}, {ROW_OTHER, 0, 0, "unlike"}};
    for (size_t i = 0; i < G_N_ELEMENTS(apart); i++)
        if (!row_is_empty(plot, apart[i]))
            plot->rows[plot->row_count++] = apart[i];
    plot->label_width = (int)strlen("ULP");
    for (int i = 0; i < plot->row_count; i++)
        plot->label_width = MAX(plot->label_width, text_width(plot->rows[i].label));
}

int histogram_rows(const struct plotted_comparison *comparisons, int count, struct histogram_row *rows)
{
    struct plot plot = {.comparisons = comparisons, .count = count};
    choose_rows(&plot);
    memcpy(rows, plot.rows, (size_t)plot.row_count * sizeof *rows);
    return plot.row_count;
}

static const char *bar_text(uint64_t count, uint64_t largest, int width)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    int length = steps_for(count, largest, 8 * width);
    g_autoptr(GString) bar = g_string_new(NULL);
    for (; length >= 8; length -= 8)
        g_string_append(bar, terminal.utf8 ? "█" : "#");
    g_string_append(bar, terminal.utf8         ? eighths[length]
                         : length >= 4         ? "#"
                         : length && !bar->len ? "|"
                                               : "");
    return text_format("%s", bar->str);
}

static const char *panel_cell(const struct plot *plot, const struct histogram_row *row,
                              const struct stats *stats, int width)
{
    uint64_t count = histogram_row_count(row, stats), largest = 0;
    if (!count)
        return "";
    for (int i = 0; i < plot->row_count; i++)
        largest = MAX(largest, histogram_row_count(&plot->rows[i], stats));
    const char *figures = text_format("%*s %*s ", text_width(text_count(largest)), text_count(count),
                                      PERCENT_WIDTH, text_percent(count, stats->count));
    enum style style = row->kind == ROW_BINS        ? STYLE_ACCENT
                       : row->kind == ROW_NEAR_ZERO ? STYLE_DIM
                                                    : STYLE_BAD;
    return text_format("%s%s", figures,
                       styled(style, bar_text(count, largest, MAX(1, width - text_width(figures)))));
}

const char *comparison_title(const struct plotted_comparison *comparison)
{
    return text_format("%s vs %s", comparison->a, comparison->b);
}

/* Prints one line of `count` panels, each `width` wide; the titles when `row` is NULL. */
static void print_panels(const struct plot *plot, const struct histogram_row *row,
                         const struct plotted_comparison *comparisons, int count, int width)
{
    printf("%*s", plot->label_width, row ? row->label : "ULP");
    int padding = PANEL_GAP;
    for (int i = 0; i < count; i++) {
        const char *cell = row ? panel_cell(plot, row, comparisons[i].stats, width)
                               : styled(STYLE_BOLD, comparison_title(&comparisons[i]));
        if (*cell) {
            printf("%*s%s", padding, "", cell);
            padding = 0;
        }
        padding += MAX(0, width - text_width(cell)) + PANEL_GAP;
    }
    putchar('\n');
}

void histogram_print(const struct plotted_comparison *comparisons, int count)
{
    struct plot plot = {.comparisons = comparisons, .count = count};
    choose_rows(&plot);
    int room = terminal.width - plot.label_width, least = 0;
    for (int i = 0; i < count; i++) {
        int title = text_width(comparison_title(&comparisons[i]));
        int bars = text_width(text_count(comparisons[i].stats->count)) + PERCENT_WIDTH + 2 + MIN_BAR;
        least = MAX(least, MAX(title, bars));
    }
    int abreast = CLAMP(room / (least + PANEL_GAP), 1, count);
    for (int first = 0; first < count; first += abreast) {
        int panels = MIN(abreast, count - first), width = room / abreast - PANEL_GAP;
        if (first)
            putchar('\n');
        print_panels(&plot, NULL, comparisons + first, panels, width);
        for (int i = 0; i < plot.row_count; i++)
            print_panels(&plot, &plot.rows[i], comparisons + first, panels, width);
    }
}

/* "[3,7]: GPU 0.1, CPU 0.10000000000000002" */
static const char *witness_text(const struct plotted_comparison *comparison, const struct witness *witness,
                                int rank, const uint64_t *extent)
{
    g_autofree char *a = number_text(witness->a, comparison->stats->format);
    g_autofree char *b = number_text(witness->b, comparison->stats->format);
    return text_format("%s%s%s %s, %s %s", text_index(rank, extent, witness->index), rank ? ": " : "",
                       comparison->a, a, comparison->b, b);
}

static void print_figures(const struct stats *stats)
{
    bool whole = !stats->fractional;
    const char *phrases[] = {
        text_format("max %s ULP,", text_ulp(stats->max_ulp, whole)),
        text_format("mean %s,", text_ulp(stats_mean_ulp(stats), false)),
        text_format("median <= %s,", text_ulp(stats_quantile(stats, 0.5), whole)),
        text_format("99%% <= %s,", text_ulp(stats_quantile(stats, 0.99), whole)),
        text_format("bias %s", text_ulp(stats_bias(stats), false)),
        NULL,
    };
    const char *errors[] = {
        text_format("max abs %s,", text_error(stats->max_abs)),
        text_format("max rel %s,", text_error(stats->max_rel)),
        text_format("rel. to max %s,", text_error(stats_max_norm_error(stats))),
        text_format("L2 %s", text_error(stats_l2_error(stats))),
        NULL,
    };
    print_phrases(2, " ", phrases);
    print_phrases(2, " ", errors);
}

void histogram_print_figures(const struct plotted_comparison *comparisons, int count, int rank,
                             const uint64_t *extent)
{
    for (const struct plotted_comparison *comparison = comparisons; comparison < comparisons + count;
         comparison++) {
        const struct stats *stats = comparison->stats;
        if (count > 1)
            print_wrapped(0, comparison_title(comparison));
        if (stats->max_abs > 0)
            print_figures(stats);
        else if (!stats->differing)
            print_wrapped(2, "no difference");
        if (stats->max_ulp > 0)
            print_hanging("  worst ", witness_text(comparison, &stats->worst, rank, extent));
        if (stats->nonfinite_mismatch)
            print_hanging("  first NaN or inf ",
                          witness_text(comparison, &stats->first_mismatch, rank, extent));
    }
}
