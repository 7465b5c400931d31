/* Barriers and warp syncs. */
#pragma once

#include "decode/instruction.h"

struct batch;

void execute_barrier(struct batch *batch);
void execute_warp_sync(struct batch *batch, const struct instruction *instruction);
/* Opens those that are complete, and returns whether there were any. */
bool release_waiting_lanes(struct batch *batch);
/* Reports and opens warp syncs that can never be complete. */
void release_stuck_warps(struct batch *batch);
/* The lanes of a warp that are in one of these states, as a set. */
uint32_t lanes_in_state(const struct batch *batch, size_t first_lane, unsigned states);
