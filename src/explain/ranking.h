/* Which source lines lose the accuracy. */
#pragma once

#include "run/study.h"

/* Fills the record's `line_errors`, and the explanation's `ranking`. */
void rank_lines(struct study *study);
