/* Decides, before any long work, whether a run is made in full or on a sample, and where its reference runs.
 */
#pragma once

#include "run/study.h"

/* What --reference gpu takes for --budget, in seconds. */
#define DEFAULT_BUDGET 10.0

/* The shares of the budget. The rest is for what follows from them, and for the estimate's errors. */
#define SHARE_OF_CHECKS 0.3
#define SHARE_OF_MPFR 0.15
#define SHARE_OF_OWN_ERRORS 0.05
#define SHARE_OF_EXPERIMENT 0.05

bool choose_scale(struct study *study, GError **error);
/* Enters what the sampled CPU side has checked, and sets aside the suspects that only whole runs could judge.
 */
void record_coverage(struct study *study);
