/* The cause `summation-order`, within one run: atomics add in the order in which threads reach them. */
#pragma once

#include "explain/device_runs.h"

/* Sets the explanation's `order_matters`, so call it before any test that compares two runs of the device. */
bool test_atomic_order(struct device_runs *runs, GError **error);
