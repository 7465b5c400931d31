/* Whether a side has lost most of its digits in an array. */
#pragma once

#include "result/explanation.h"
#include "run/study.h"

/* Only the kind, the array and the size are filled in. The study must have a reference. */
struct accuracy_loss loss_in_array(const struct study *study, const struct trial *side, unsigned array);
