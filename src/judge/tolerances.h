/* The tolerances that `explain` suggests. */
#pragma once

#include "analysis/analysis.h"

/* Gives each array a tolerance that covers rounding, and these runs of the device (struct side_result). */
void suggest_tolerances(struct analysis *analysis, const GPtrArray *device_results);
