/* The cause `ftz`: subnormal values are flushed to zero. */
#pragma once

#include "explain/device_runs.h"

/* The CPU's own arithmetic, but flushing what the chosen settings flush, or else everything. */
struct arithmetic flushing_arithmetic(struct arithmetic chosen);
bool test_flushing(struct device_runs *runs, GError **error);
