/* Counts are on a logarithmic scale, so that a lone outlier shows beside a million elements. */
#include "page/figure.h"
#include "page/figures.h"

#include "base/text.h"

#include <math.h>

enum { LABEL_ROOM = 34, MOST_SERIES = 5, UPRIGHT_LABELS = 6, FLOOR_HEIGHT = 10, WIDEST_BAR = 36 };

static void add_csv(struct figure *figure, const struct histogram_row *rows, int row_count,
                    const struct plotted_comparison *comparisons, int count)
{
    csv_text(figure, "bin");
    csv_text(figure, "above ULP");
    csv_text(figure, "up to ULP");
    for (int i = 0; i < count; i++)
        csv_text(figure, comparison_title(&comparisons[i]));
    csv_end_row(figure);
    for (const struct histogram_row *row = rows; row < rows + row_count; row++) {
        bool has_bins = row->kind == ROW_BINS;
        csv_text(figure, row->label);
        csv_number(figure, has_bins && row->first ? stats_bin_edge(row->first - 1) : NAN, WHOLE_DIGITS);
        csv_number(figure, has_bins && row->end < STATS_BINS ? stats_bin_edge(row->end - 1) : NAN,
                   WHOLE_DIGITS);
        for (int i = 0; i < count; i++)
            csv_number(figure, (double)histogram_row_count(row, comparisons[i].stats), WHOLE_DIGITS);
        csv_end_row(figure);
    }
}

static void add_bars(struct figure *figure, const struct histogram_row *row, double centre, double slot,
                     struct log_scale scale, const struct plotted_comparison *comparisons, int count)
{
    const double width = fmin(0.8 * slot / count, WIDEST_BAR),
                 room = figure->bottom - figure->top - FLOOR_HEIGHT;
    for (int i = 0; i < count; i++) {
        uint64_t elements = histogram_row_count(row, comparisons[i].stats);
        if (!elements)
            continue;
        double height = FLOOR_HEIGHT + room * log_scale_share(scale, (double)elements);
        figure_box(figure, centre + width * (i - count / 2.0), figure->bottom - height, width, height,
                   series_colour(i),
                   text_format("%s, %s%s: %s (%s)", comparison_title(&comparisons[i]), row->label,
                               row->kind == ROW_BINS ? " ULP" : "", text_count(elements),
                               text_percent(elements, comparisons[i].stats->count)));
    }
}

void histogram_figure(struct page *page, const char *subject, const struct plotted_comparison *comparisons,
                      int count)
{
    g_assert(count <= MOST_SERIES);
    struct histogram_row rows[HISTOGRAM_MOST_ROWS];
    const int row_count = histogram_rows(comparisons, count, rows);
    const char *names[MOST_SERIES];
    uint64_t largest = 1;
    for (int i = 0; i < count; i++) {
        names[i] = comparison_title(&comparisons[i]);
        for (int row = 0; row < row_count; row++)
            largest = MAX(largest, histogram_row_count(&rows[row], comparisons[i].stats));
    }
    const struct log_scale scale = log_scale_over(1, (double)largest);
    const bool is_slanted = row_count > UPRIGHT_LABELS;

    struct figure figure = figure_begin(text_format("%s: how large the errors are", subject));
    figure.bottom -= is_slanted ? LABEL_ROOM : 0;
    figure_legend(&figure, names, count);
    figure_log_ticks(&figure, scale, true, figure.bottom - FLOOR_HEIGHT, figure.top);
    const double slot = (figure.right - figure.left) / row_count;
    for (int row = 0; row < row_count; row++) {
        double centre = figure.left + slot * (row + 0.5);
        bool has_label = slot > FONT_SIZE || row % 2 == 0 || rows[row].kind != ROW_BINS;
        add_bars(&figure, &rows[row], centre, slot, scale, comparisons, count);
        if (is_slanted && has_label)
            figure_text(&figure, centre + 4, figure.bottom + 10, ANCHOR_END, 50, rows[row].label);
        else if (has_label)
            figure_text(&figure, centre, figure.bottom + LINE_HEIGHT, ANCHOR_MIDDLE, 0, rows[row].label);
    }
    figure_axes(&figure, "error in ULP", FIGURE_HEIGHT - 6, "elements");
    add_csv(&figure, rows, row_count, comparisons, count);
    figure_end(&figure, page, text_format("%s histogram", subject), FIGURE_HEIGHT);
}
