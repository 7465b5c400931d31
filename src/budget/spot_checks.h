/* The checks for defects on a sample of a side's launches, while the side itself runs without them. Each
 * chosen launch is checked before the side runs it, and one with a defect is never run. */
#pragma once

#include "runner/runner.h"

struct spot_checks;

/* `options` say what to look for, and `seconds` how long that may take. */
struct spot_checks *spot_checks_new(struct runner *runner, struct workload *workload,
                                    struct machine_options options, double seconds);
struct launch_hook spot_checks_hook(struct spot_checks *checks);
/* Gives the run the findings, what was checked, and the work that the whole run would have been. */
void spot_checks_finish(struct spot_checks *checks, struct side_result *result);
void spot_checks_free(struct spot_checks *checks);
