/* ULP histograms, small and large, and the figures that go with them. */
#pragma once

#include "stats/stats.h"

/* How many bins it takes to hold all errors; at least 1. */
int histogram_span(const struct stats *stats);
/* The first `span` bins in at most `width` characters. Give all rows of a table the same span. */
const char *histogram_sparkline(const struct stats *stats, int span, int width);
/* "ULP 0..2^16" */
const char *histogram_sparkline_heading(int span);

/* One comparison, of A against B. Its texts are already escaped. */
struct plotted_comparison {
    const char *a, *b; /* such as "GPU" and "reference" */
    const struct stats *stats;
};

/* A row shows the bins from `first` up to `end`, or elements that are in no bin. */
struct histogram_row {
    enum { ROW_BINS, ROW_NEAR_ZERO, ROW_NONFINITE, ROW_OTHER } kind;
    int first, end;
    const char *label;
};

enum { HISTOGRAM_MOST_ROWS = STATS_BINS + 3 };

/* Fills in the rows that the comparisons share, and returns their number. */
int histogram_rows(const struct plotted_comparison *comparisons, int count, struct histogram_row *rows);
uint64_t histogram_row_count(const struct histogram_row *row, const struct stats *stats);

/* "GPU vs reference" */
const char *comparison_title(const struct plotted_comparison *comparison);
/* Prints bars over the full width: side by side, or one below the other where there is no room. */
void histogram_print(const struct plotted_comparison *comparisons, int count);
/* Prints mean, quantiles, bias and the like, and the worst element, for each comparison. */
void histogram_print_figures(const struct plotted_comparison *comparisons, int count, int rank,
                             const uint64_t *extent);
