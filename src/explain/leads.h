/* Leads to the source line behind an `expect`ed array that rounding does not explain. */
#pragma once

#include "analysis/analysis.h"

/* Fills the explanation's `leads`. */
void find_leads(struct analysis *analysis);
