#pragma once

#include "exec/launch.h"

enum { BATCH_LANES = 256 }; /* enough to hide the cost of decoding, few enough to stay in the cache */

void cut_into_batches(struct running_launch *launch);
/* A new array of block numbers, or NULL for index order. */
uint64_t *order_blocks(const struct running_launch *launch);
