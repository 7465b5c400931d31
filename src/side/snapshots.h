/* Which steps and elements the growth of error is measured on: few enough that memory stays flat. */
#pragma once

#include "device/device.h"
#include "runner/side_result.h"

/* Whether time step `step`, counted from 1, of `steps` has snapshots. */
bool step_has_snapshots(unsigned step, unsigned steps);
/* Adds the snapshots that the mark at event `at` asks for. */
bool take_snapshots(struct side_result *result, struct device *device, size_t at, GError **error);
/* Where a case swaps arrays, gives each snapshot to the array that holds its role at the last mark. */
void assign_snapshot_roles(struct side_result *result, const struct event *last_mark);
