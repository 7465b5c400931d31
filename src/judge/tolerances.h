/* The tolerances that `explain` suggests. */
#pragma once

#include "run/study.h"

/* Gives each array a tolerance that covers rounding, and these runs of the device (struct trial). */
void suggest_tolerances(struct study *study, const GPtrArray *device_trials);
