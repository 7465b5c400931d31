/* The runs of the device under several settings. Each is made once, and is a row of the report's table. */
#pragma once

#include "result/explanation.h"
#include "run/study.h"

struct device_run {
    struct arithmetic arithmetic;
    bool is_repeat;
    struct trial *trial;
};

struct device_runs {
    struct study *study;
    struct arithmetic chosen;
    struct arithmetic plain; /* no FMA, flushing or fast math: the CPU's own arithmetic */
    GArray *runs;            /* struct device_run; the first is the study's own */
    GArray *in_fixed_order;  /* struct device_run, on the emulated device in the CPU's order of threads */
};

struct device_runs device_runs_begin(struct study *study);
void device_runs_end(struct device_runs *runs);

const struct trial *device_with(struct device_runs *runs, struct arithmetic arithmetic, GError **error);
/* Another run with the chosen settings. */
const struct trial *device_again(struct device_runs *runs, GError **error);
/* As device_with, but in one fixed order of threads where the order would move the bits by itself. Two such
 * results differ only by their settings. */
const struct trial *repeatable_device_with(struct device_runs *runs, struct arithmetic arithmetic,
                                           GError **error);
