/* The cause `tensor-cores`: they add the products of narrow floats in a way of their own. */
#pragma once

#include "analysis/analysis.h"

bool test_tensor_cores(struct analysis *analysis, GError **error);
