/* Runs a plan on a GPU through the CUDA driver, which is opened at run time. Any one thread at a time. */
#pragma once

#include "compile/compile.h"

struct gpu;

struct gpu_info {
    char name[256];  /* "NVIDIA H100 80GB HBM3" */
    char driver[32]; /* "CUDA 13.0" */
    char arch[16];   /* "sm_90" */
};

/* Where the machine has no GPU, succeeds with *gpu NULL. A GPU that is there and fails is an error, and so
 * is an index past the last GPU. The slow part of starting goes on in the background. */
bool gpu_open(int index, struct gpu **gpu, GError **error);
void gpu_close(struct gpu *gpu);
const struct gpu_info *gpu_info(const struct gpu *gpu);
/* Fails if there is such a GPU and the plan's arrays exceed all its memory. An outline of the plan is enough.
 */
bool gpu_check_capacity(int index, const struct plan *plan, bool *present, GError **error);
/* Fails if they exceed its free memory. Needs no build, so ask early. */
bool gpu_check_memory(struct gpu *gpu, const struct plan *plan, GError **error);

/* A bound plan's arrays on the GPU, initialised, and a device build loaded. It borrows all three. */
struct gpu_run;

struct gpu_run *gpu_run_new(struct gpu *gpu, const struct plan *plan, const struct build *build,
                            GError **error);
void gpu_run_free(struct gpu_run *run);
/* Runs plan.ops[begin, end) and waits. After a fault or a kernel that never ends the GPU is unusable. */
bool gpu_run_ops(struct gpu_run *run, size_t begin, size_t end, GError **error);
/* Copies all of an array into `values`. */
bool gpu_run_read(struct gpu_run *run, unsigned array, void *values, GError **error);
/* The time of the operations run so far, by device events. */
double gpu_run_seconds(const struct gpu_run *run);
