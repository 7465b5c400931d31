/* Copies from a GPU to the host. */
#pragma once

#include "device/driver.h"

/* `part` lies in the allocation `whole`. What lies around it may be kept for later calls. */
bool gpu_download(struct gpu *gpu, uint8_t *to, struct gpu_range part, struct gpu_range whole,
                  GError **error);
/* Call it whenever the GPU's memory may change. */
void gpu_forget_downloads(struct gpu *gpu);
