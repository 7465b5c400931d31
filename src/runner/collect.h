/* Takes a view's values off a device, into a side's result. */
#pragma once

#include "device/device.h"
#include "runner/runner.h"

/* Which views a side keeps. */
enum keeping {
    KEEP_COMPARED, /* those that the workload compares */
    KEEP_DECIDING, /* the same, but this is the first side, and what it sees written decides which they are */
    KEEP_CHANGED,  /* all that a launch wrote, for a run that is cut short */
};

bool collect_view(struct workload *workload, struct device *device, enum keeping keeping, unsigned index,
                  struct side_result *result, GError **error);
/* Makes a finding of each unwritten value that was copied into a compared view. */
void check_result(const struct view *view, const struct machine *machine);
/* A view's values, with what the executor knows of them besides. `memory` is what the device read for it. */
struct array_values read_view(const struct view *view, const struct device *device, const uint8_t *memory);
/* `count` elements of a view from `first` on, which is at least one. Sets the residuals that rewritten PTX
 * keeps, and zeros for any other device; `residuals` may be NULL. Free the values with g_free. */
void *device_read_elements(struct device *device, const struct view *view, size_t first, size_t count,
                           double *residuals, GError **error);
