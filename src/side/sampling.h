/* Which steps and elements the growth of error is measured on: few enough that memory stays flat. */
#pragma once

#include "device/device.h"
#include "runner/side_result.h"

/* Whether time step `step`, counted from 1, of `steps` is sampled. */
bool step_is_sampled(unsigned step, unsigned steps);
/* Adds the samples that the mark at event `at` asks for. */
bool sample_step(struct side_result *result, struct device *device, size_t at, GError **error);
/* Where a case swaps arrays, gives each sample to the array that holds its role at the last mark. */
void assign_sample_roles(struct side_result *result, const struct event *last_mark);
