/* A device that runs rewritten kernels on another device, a GPU or the executor, and keeps their tails there.
 * To a trace it is a device like any other, which loads the images of the host build. */
#pragma once

#include "pairs/code.h"
#include "pairs/tails.h"

/* What sets one run of the code apart from another. */
struct pair_choices {
    uint32_t rounding_seed; /* for code that rounds at random */
    /* Unless it is 0, the later blocks of each launch go first, from a place that it chooses. */
    uint64_t order;
    /* For code with switches. */
    bool (*is_switched_on)(void *context, const struct machine_instruction *instruction);
    void *context;
};

/* Takes `inner` over; an executor must flush atomics, as a GPU does. The code must outlive the device. */
struct device *pair_device_new(struct device *inner, const struct pair_code *code,
                               struct pair_choices choices, GError **error);

/* The tail words of a device from pair_device_new; 0 for any other device. */
unsigned pair_device_words(const struct device *device);

bool is_pair_device(const struct device *device);
/* Launches run only these blocks from now on. */
bool pair_device_choose_blocks(struct device *device, struct block_window window, GError **error);
/* Where a variable of a module lies that the trace does not know; 0 if it is constant, or cannot be reached.
 */
uint64_t pair_device_find_variable(struct device *device, unsigned module, const char *name);

/* The rest is for a device with tails. */

/* Sets the set of enum pair_event that the launches so far have had. */
bool pair_device_events(struct device *device, unsigned *events, GError **error);
/* The residuals of some bytes, laid out as tails.h says, and valid as long as a read. Both bounds are
 * multiples of 4. */
const uint8_t *pair_device_read_tails(struct device *device, uint64_t address, size_t size, GError **error);
/* The residual of the float of `size` bytes that lies `offset` past those that `tails` belong to. */
double pair_residual_at(const uint8_t *tails, unsigned words, size_t offset, size_t size);

/* `values` are the heads of `count` floats of a view, from element `first` on. Makes each its whole value,
 * rounded to nearest, and sets what is left in ULPs. `residuals` may be NULL. */
bool pair_device_settle(struct device *device, const struct view *view, size_t first, size_t count,
                        void *values, double *residuals, GError **error);
