/* Which source lines lose the accuracy. */
#pragma once

#include "analysis/analysis.h"

/* Fills the record's `line_errors`, and the explanation's `ranking`. */
void rank_lines(struct analysis *analysis);
