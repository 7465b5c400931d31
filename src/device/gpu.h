/* A GPU, reached through the CUDA driver, which is opened at run time. Any one thread at a time. */
#pragma once

#include "device/device.h"

struct gpu;

struct gpu_info {
    char name[256];  /* "NVIDIA H100 80GB HBM3" */
    char driver[32]; /* "CUDA 13.0" */
    char arch[16];   /* "sm_90" */
};

/* Where the machine has no GPU, succeeds with *gpu NULL. A GPU that is there and fails is an error, and so
 * is an index past the last GPU. The slow part of starting goes on in the background. */
bool gpu_open(int index, struct gpu **gpu, GError **error);
/* The GPU that the settings choose, or NULL for the emulated device. */
bool gpu_open_chosen(const struct settings *settings, struct gpu **gpu, GError **error);
void gpu_close(struct gpu *gpu);
const struct gpu_info *gpu_info(const struct gpu *gpu);
/* Fails if there is such a GPU and it has less memory than this in all. `who` needs it, for the message. */
bool gpu_check_capacity(int index, const char *who, uint64_t bytes, bool *present, GError **error);
/* Fails if less than this is free. */
bool gpu_check_memory(struct gpu *gpu, const char *who, uint64_t bytes, GError **error);

/* The GPU as a device, with nothing loaded or allocated. It can have one such device at a time. After a
 * fault, or a kernel that never ends, the GPU is unusable. */
struct device *gpu_device_new(struct gpu *gpu);
