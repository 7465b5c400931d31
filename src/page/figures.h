/* The kinds of figure. Each adds itself to a page. `subject` is raw text, such as an array's name. */
#pragma once

#include "page/page.h"
#include "report/chart.h"
#include "report/error_grid.h"

/* Enough to print a count or an index in full, and an error as far as it means anything. */
enum { WHOLE_DIGITS = 17, ERROR_DIGITS = 6 };

void histogram_figure(struct page *page, const char *subject, const struct plotted_comparison *comparisons,
                      int count);

/* A grid as fine as a figure can show. */
struct error_grid *map_figure_grid(int rank, const uint64_t *extent);
/* Adds nothing where there is no error. An array with one long axis gets a curve in place of a map. */
void map_figure(struct page *page, const char *subject, const struct error_grid *grid,
                const struct plotted_comparison *comparison);
/* Adds nothing where the error is about even along the axes that the map does not draw. */
void profile_figure(struct page *page, const char *subject, const struct error_grid *grid,
                    const struct plotted_comparison *comparison);

struct curve_words {
    const char *title, *name; /* the second is for the saved files */
    const char *x_label, *y_label;
    const char *const *step_names; /* for the CSV, in place of their numbers; may be NULL */
};

void curve_figure(struct page *page, const struct growth *growth, struct curve_words words);
/* The words for errors over time. `unit` is what the steps count. */
struct curve_words growth_words(const char *subject, const char *unit);

/* `kernels` are struct kernel_result. Adds nothing if none of them has an error. */
void kernel_figure(struct page *page, const GPtrArray *kernels);
