#pragma once

#include "result/position.h"

/* "file:line" */
const char *position_words(struct position position);
/* " in step 3", or "" for step 0. */
const char *step_words(unsigned step);
