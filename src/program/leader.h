/* The device that a running program sees, and the builds that it runs. */
#pragma once

#include "device/gpu.h"
#include "runtime/protocol.h"

enum leading_side { LEADING_DEVICE, LEADING_CPU, LEADING_REFERENCE };

struct leader {
    struct gpu *gpu; /* NULL unless the device is a real one */
    struct toolkit toolkit;
    struct device *device;
    struct variant variant; /* its arithmetic is added to each module's own */
    struct device_facts facts;
    uint64_t first_unjudged; /* the launches before this one have given all their faults */
};

struct leader *leader_open(const struct settings *settings, enum leading_side side, unsigned repetition,
                           GError **error);
void leader_close(struct leader *leader);

/* Whether the launch that has just run, or failed, would have been stopped by a GPU. Sets *place to its line
 * if the failure's own message does not tell. */
enum fault leader_fault(struct leader *leader, bool has_failed, struct location *place);
/* Appends what kernels have printed since the last call. */
void leader_take_output(const struct leader *leader, GString *output);
