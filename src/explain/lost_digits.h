/* Whether a side has lost most of its digits in an array. */
#pragma once

#include "analysis/analysis.h"
#include "result/explanation.h"

/* Only the kind, the array and the size are filled in. The analysis must have a reference. */
struct accuracy_loss loss_in_array(const struct analysis *analysis, const struct side_result *side,
                                   unsigned array);
