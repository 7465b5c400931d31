/* The tolerances that `explain` suggests. */
#pragma once

#include "run/study.h"

/* `trials` are the device's runs under several settings. `order_matters` says that atomics move the bits. */
void suggest_tolerances(struct study *study, const GPtrArray *trials, bool order_matters);
