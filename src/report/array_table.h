/* The table of a run: one line an array. */
#pragma once

#include "report/outcome.h"

void array_table_print(const struct outcome *outcome);

/* What is wrong with an array, in a few words; empty if nothing is. */
const char *array_complaint(const struct outcome *outcome, const struct measured_array *array);
