/* The cause `fma`: the compiler contracts a product and a sum into one fused multiply-add. */
#pragma once

#include "explain/device_runs.h"

bool test_contraction(struct device_runs *runs, GError **error);
