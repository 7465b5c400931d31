/* Compares the arrays and attributes of two catalogs, by name. */
#pragma once

#include "diff/result.h"
#include "io/catalog.h"

/* Fails if a named object is not there. What fails later is a finding. */
bool diff_catalogs(struct catalog *const catalog[SIDES], const struct diff_inputs *inputs,
                   const struct diff_options *options, struct diff_result *result, GError **error);
