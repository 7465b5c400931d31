/* The runs of the device under several settings. Each is made once, and is a row of the report's table. */
#pragma once

#include "analysis/analysis.h"
#include "result/explanation.h"

struct device_run {
    struct arithmetic arithmetic;
    bool is_repeat;
    struct side_result *result;
};

struct device_runs {
    struct analysis *analysis;
    struct arithmetic chosen;
    struct arithmetic plain; /* no FMA, flushing or fast math: the CPU's own arithmetic */
    GArray *runs;            /* struct device_run; the first is the analysis's own */
    GArray *in_fixed_order;  /* struct device_run, on the emulated device in the CPU's order of threads */
};

struct device_runs device_runs_begin(struct analysis *analysis);
void device_runs_end(struct device_runs *runs);

const struct side_result *device_with(struct device_runs *runs, struct arithmetic arithmetic, GError **error);
/* Another run with the chosen settings. */
const struct side_result *device_again(struct device_runs *runs, GError **error);
/* As device_with, but in one fixed order of threads where the order would move the bits by itself. Two such
 * results differ only by their settings. */
const struct side_result *repeatable_device_with(struct device_runs *runs, struct arithmetic arithmetic,
                                                 GError **error);
