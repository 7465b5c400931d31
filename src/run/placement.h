/* Chooses the device for a side. A run that fits its budget uses the executor for all but the device side,
 * and for a reference on the GPU. One that does not fit runs every whole side as rewritten PTX, if it has a
 * GPU for that. */
#pragma once

#include "run/lab.h"

struct placement {
    struct device *device;
    const GPtrArray *images;
    struct pair_code *own_code; /* that only this side uses, or NULL; it must outlive the device */
    bool leaves_checks;         /* the simulation asks for checks, and the device does not make them */
};

bool place_simulation(struct lab *lab, struct stage *stage, const struct simulation *simulation,
                      struct placement *placement, GError **error);
/* Rewrites and assembles what the run will need, so that what cannot be done is refused before any long work.
 */
bool prepare_rewritten_code(struct lab *lab, GError **error);
