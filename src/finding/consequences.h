/* A scan that counts on lockstep gives wrong positions in the CPU's order of threads, and the stores to them
 * overrun and race. None of that is a mistake of its own. A second run in lockstep tells the two apart: the
 * race itself shows there too, and what does not, from its launch on, is put down to it. All arrays here hold
 * struct finding. */
#pragma once

#include "finding/finding.h"

/* Whether the second run is worth making. */
bool race_may_have_consequences(const GArray *findings);
/* Sets each finding's `follows_race`. */
void mark_consequences_of_races(GArray *findings, const GArray *in_lockstep);
