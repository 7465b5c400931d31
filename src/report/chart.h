/* Errors over time, on a logarithmic scale. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct curve {
    const char *name;
    char mark;
    const double *errors; /* one for each step; NaN where not measured */
};

enum { MOST_CURVES = 3 };

struct growth {
    uint64_t *steps; /* they ascend */
    size_t step_count;
    double *errors; /* what the curves point into */
    struct curve curves[MOST_CURVES];
    int curve_count;
};

void growth_clear(struct growth *growth);
/* A column shows the largest error of the steps that it covers. */
void chart_print(const struct growth *growth);
