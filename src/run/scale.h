/* Decides, before any long work, whether a run is made in full or on a sample, and where its reference runs.
 */
#pragma once

#include "analysis/analysis.h"

bool choose_scale(struct analysis *analysis, GError **error);
/* Enters what the sampled CPU side has checked, and sets aside the suspects that only whole runs could judge.
 */
void record_coverage(struct analysis *analysis);
