/* The cause `ill-conditioned`: a problem that magnifies any rounding, by a branch, by cancellation or over
 * time. */
#pragma once

#include "analysis/analysis.h"

/* Fills the explanation's `loss` and `first_divergence`. */
bool test_conditioning(struct analysis *analysis, GError **error);
