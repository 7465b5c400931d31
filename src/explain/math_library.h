/* The cause `math-library`: CUDA's math functions round differently from the host's. */
#pragma once

#include "explain/device_runs.h"

/* Starts the builds that the test needs. */
void prepare_math_builds(const struct analysis *analysis);
/* Call it after the tests of atomics, whose effects would hide this one. */
bool test_math_library(struct device_runs *runs, GError **error);
