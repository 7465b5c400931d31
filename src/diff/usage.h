/* A mistyped name must not pass for a check, so each option that names arrays must have applied to one. */
#pragma once

#include "diff/result.h"

/* All ranks must call it, whether or not they have a result. */
bool check_options_applied(const struct diff_inputs *inputs, const struct diff_options *options,
                           const struct diff_result *result, GError **error);
