#pragma once

#include "result/record.h"

/* Adds to the headline how much was checked, and notes what a budget left out. Call it once there is a
 * headline. */
void word_coverage(struct record *record);
/* The notes on a reference that ran on the GPU. */
void word_gpu_reference(struct record *record);
