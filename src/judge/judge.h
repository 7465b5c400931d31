/* From the sides of an analysis to its verdict. All that is found goes into the record, as facts. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct analysis;

/* Marks the elements in which the device is beyond what rounding explains. */
bool judge_device(struct analysis *analysis, GError **error);
/* Likewise for the arrays of the user's own program. Call it after judge_device. */
bool judge_expected(struct analysis *analysis, GError **error);
/* Finds the arrays whose exact values follow the order of atomics, unless that is done. */
bool find_order_dependence(struct analysis *analysis, GError **error);

/* Finds where the NaNs and infinities in a result come from. */
bool note_nonfinite(struct analysis *analysis, GError **error);

/* How far the emulated device stands for a GPU. */
void assess_emulation(struct analysis *analysis);
void give_verdict(struct analysis *analysis);

/* The CPU's error in an array, over the error at which it counts as having lost its digits: where 3.6 are
 * left of an f32, or 6 of an f64. */
double digit_loss(const struct analysis *analysis, unsigned index);
/* The array in which the CPU has lost most, if that ratio is above 1; or NULL. */
const char *find_array_losing_digits(const struct analysis *analysis);
