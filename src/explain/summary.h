/* What the runs of the device add up to: the table of settings, and which side is nearer the exact result. */
#pragma once

#include "explain/device_runs.h"

/* Whether the two sides err only in arrays whose exact value is zero, so that no error can be relative. */
bool errs_only_around_zero(const struct analysis *analysis);
/* Fills the explanation's `runs` and its root mean square errors. */
void summarise_runs(const struct device_runs *runs);
