/* What `hist` prints for a dump. */
#pragma once

#include "report/chart.h"
#include "report/outcome.h"

struct plot_choice {
    bool map, growth; /* with neither: histograms */
};

/* Fills in those that are worth a histogram, at most PAIRING_COUNT, and returns their number. */
int run_plots_comparisons(const struct outcome *outcome, const struct measured_array *array,
                          struct plotted_comparison *comparisons);
/* It has no curves if the array was not sampled over time. */
struct growth run_plots_growth(const struct outcome *outcome, const struct measured_array *array);

void run_plots_print(const struct outcome *outcome, struct plot_choice choice);
