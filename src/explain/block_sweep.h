/* The case at other block sizes. A case that has no choice of block size has nothing to sweep. */
#pragma once

#include "explain/device_runs.h"

/* Fills the explanation's `sweep`. It finds the cause `block-size`, and the `summation-order` of a tree whose
 * shape follows the block size. */
bool sweep_block_sizes(struct device_runs *runs, GError **error);
/* After a defect: only finds the sizes at which the checks would have missed it. */
void sweep_for_hidden_defect(struct analysis *analysis);
