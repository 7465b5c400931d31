/* Work that waits for a GPU. Seeing many commands at once lets a time loop run as a CUDA graph, and lets the
 * GPU be timed and watched in batches. */
#pragma once

#include "device/driver.h"

struct gpu_kernel {
    const char *name;
    cu_handle function;
    int max_threads;
    unsigned allowed_shared; /* the most dynamic shared memory that the driver has been asked to allow */
    bool prints;
    bool has_run;
    double seconds; /* that its first launch took */
};

/* A launch, a copy or a fill, with the GPU's own addresses. */
struct gpu_command {
    struct event event;        /* the command owns a reference to its bytes */
    struct gpu_kernel *kernel; /* of a launch */
};

struct gpu_queue {
    struct gpu *gpu;
    GArray *commands;   /* struct gpu_command */
    cu_handle graph;    /* NULL, or a few turns of the latest time loop */
    GArray *captured;   /* the commands in that graph */
    size_t next_search; /* before this command, there is no use in looking for a loop */
};

struct gpu_queue gpu_queue_new(struct gpu *gpu);
void gpu_queue_clear(struct gpu_queue *queue);
/* Runs all commands, waits for them, and adds their time to *seconds. */
bool gpu_queue_run(struct gpu_queue *queue, double *seconds, GError **error);
