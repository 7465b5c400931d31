/* One interface for all that can run a trace: a GPU, and the executor in any number system.
 *
 * A device may put work off until its memory is read or `finish` is called, so the failure of a launch
 * can come back from a later call. Its message then names the launch. Any one thread at a time may use a
 * device. */
#pragma once

#include "compile/compile.h"
#include "machine.h"
#include "trace/trace.h"

/* A module as one build compiled it, ready to be loaded by any number of devices. */
struct image {
    const struct build *build;
    const struct trace_module *module;
    struct machine_module *code; /* for the executor */
};

/* The build and the module must outlive the image. */
struct image *image_new(const struct build *build, enum build_kind kind, const struct trace_module *module);
struct image *image_of_variant(const struct build *build, const struct variant *variant,
                               const struct trace_module *module);
void image_free(struct image *image);
/* A kernel as the executor runs it. Fails, with the line, if it uses what the executor does not support. */
const struct machine_kernel *image_decoded_kernel(const struct image *image, unsigned kernel, GError **error);

/* Which blocks of a launch run, and how. Zeros mean all of them, in any order. Only the executor heeds it. */
struct launch_options {
    uint64_t block_limit;
    const uint64_t *blocks; /* NULL, or the numbers of those blocks */
    bool *keeps_order; /* NULL, or the kernel's flag, which is set once a launch shows that order matters */
};

struct device;

struct device_methods {
    /* The image must outlive the device. */
    bool (*load)(struct device *device, const struct image *image, GError **error);
    bool (*allocate)(struct device *device, const struct allocation *allocation, GError **error);
    bool (*release)(struct device *device, uint64_t address, GError **error);
    bool (*write)(struct device *device, uint64_t address, const void *bytes, size_t size, GError **error);
    /* The bytes last until the next call on the device. */
    const uint8_t *(*read)(struct device *device, uint64_t address, size_t size, GError **error);
    bool (*copy)(struct device *device, uint64_t to, uint64_t from, size_t size, GError **error);
    bool (*fill)(struct device *device, uint64_t address, uint64_t pattern, size_t size, GError **error);
    bool (*launch)(struct device *device, const struct event *event, struct launch_options options,
                   GError **error);
    /* Waits for all that was put off. */
    bool (*finish)(struct device *device, GError **error);
    void (*free)(struct device *device);
};

struct device {
    const struct device_methods *methods;
    struct machine *machine;   /* NULL for a GPU */
    double gpu_seconds;        /* of the work finished so far, by device events; NaN for the executor */
    bool has_moved_allocation; /* a GPU has had to place one at another address than the trace's */
};

/* Its launches share their work out as OpenMP tasks, so use it from one thread of a parallel region. */
struct device *executor_new(const struct machine_options *options);

static inline void device_free(struct device *device)
{
    if (device)
        device->methods->free(device);
}
