/* The notes on NaNs and infinities. */
#pragma once

#include "result/record.h"

void word_nonfinite(struct record *record);
