/* Compares two logs or tables. */
#pragma once

#include "diff/result.h"

/* Each side's `paths` end with NULL, and are read one after another. */
bool diff_text(const char *const *const paths[SIDES], const struct diff_options *options,
               struct diff_result *result, GError **error);
