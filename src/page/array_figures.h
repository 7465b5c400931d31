/* The figures of one array, for a run and for a comparison alike. */
#pragma once

#include "page/figures.h"

/* A page draws this many arrays of a report, the worst, so its size does not grow with their number. */
enum { ARRAYS_DRAWN = 12 };

struct array_figures {
    const char *name, *description;
    int rank;
    const uint64_t *extent;
    const struct plotted_comparison *comparisons; /* for the histogram */
    int comparison_count;
    const struct error_grid *grid; /* may be NULL */
    struct plotted_comparison of_grid;
    const struct growth *growth; /* may be NULL */
};

void page_add_array(struct page *page, const struct array_figures *array);
