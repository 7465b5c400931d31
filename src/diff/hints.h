/* Finds out whether an option would make two arrays agree, by trying it. */
#pragma once

#include "diff/pairing.h"

/* Whether all elements of two arrays of one shape pass. Nothing is added to the result. */
bool match_passes(const struct array_match *match);

/* Says that an array or column of ids holds the same values in another order. */
void hint_at_key(struct diff_result *result, const char *name);
/* The arrays have unlike shapes. */
void hint_at_shapes(const struct array_match *match);
/* The arrays have been compared, into the match's leaves, and some elements fail. */
void hint_at_values(const struct array_match *match);
