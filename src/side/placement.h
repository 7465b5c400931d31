/* Chooses the device for a side. A run that fits its budget uses the executor for all but the device side,
 * and for a reference on the GPU. One that does not fit runs every whole side as rewritten PTX, if it has a
 * GPU for that. */
#pragma once

#include "runner/runner.h"

struct placement {
    struct device *device;
    const GPtrArray *images;
    bool leaves_checks; /* the spec asks for checks, and the device does not make them */
};

bool place_side(struct runner *runner, struct workload *workload, const struct side_spec *spec,
                struct placement *placement, GError **error);
/* Rewrites and assembles what the run will need, so that what cannot be done is refused before any long work.
 */
bool prepare_rewritten_code(struct runner *runner, GError **error);
