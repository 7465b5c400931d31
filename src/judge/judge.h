/* From the sides of a study to its verdict. All that is found goes into the record, as facts. */
#pragma once

#include "error.h"

#include <stdbool.h>

struct study;

/* Marks the elements in which the device is beyond what rounding explains. */
bool judge_device(struct study *study, GError **error);
/* Likewise for the arrays of the user's own program. Call it after judge_device. */
bool judge_expected(struct study *study, GError **error);
/* Finds the arrays whose exact values follow the order of atomics, unless that is done. */
bool find_order_dependence(struct study *study, GError **error);

/* How far the emulated device stands for a GPU. */
void assess_emulation(struct study *study);
void give_verdict(struct study *study);

/* The CPU's error in an array, where 1 means ruin: 3.6 digits are left of an f32, or 6 of an f64. */
double study_ruin(const struct study *study, unsigned index);
/* The array in which the CPU has lost most, if that is ruin; or NULL. */
const char *study_ruined_array(const struct study *study);
