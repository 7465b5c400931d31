/* The states of a batch's lanes, and the choice of those that run. */
#pragma once

#include "exec/lane_mask.h"
#include <stdbool.h>

struct batch;

enum lane_state {
    LANE_READY = 1,
    LANE_PARKED = 2, /* waits for the threads before it */
    LANE_SPINNING = 4,
    LANE_AT_WARP_SYNC = 8,
    LANE_AT_BARRIER = 16,
    LANE_EXITED = 32,
    LANE_REJOINING = 64, /* has had its turn, and waits for the others to have theirs */
};

enum batch_outcome { BATCH_DONE, BATCH_STALLED, BATCH_STOPPED };

#define NO_INSTRUCTION UINT32_MAX

/* Invariant: an active lane is LANE_READY, and `live_count` lanes are not LANE_EXITED. */
struct scheduler {
    uint8_t state[MAX_LANES];
    uint32_t resume_pc[MAX_LANES]; /* of a lane that is not active */
    uint32_t sync_mask[MAX_LANES]; /* of a lane at a warp sync */
    size_t live_count;
    struct lane_run runs[MAX_LANES / 2]; /* what the batch's active lanes point to */
    uint8_t is_active[MAX_LANES];        /* the same as bytes of 0 or 1, within `active_hull` */
    struct lane_mask mask;               /* and as bits, once the scheduler has chosen them */
    uint32_t rejoin_pc;                  /* the lowest instruction at which other lanes are ready */
    struct lane_run awake;               /* holds every lane that has been ready since the last wake-up */
};

void schedule_begin(struct batch *batch);
/* Takes the active lanes off, to go on at `pc` once they are ready. */
void suspend(struct batch *batch, enum lane_state state, uint32_t pc);
/* The same for lanes whose `state` and `resume_pc` the caller has set. */
void deactivate(struct batch *batch);
/* Takes only the listed ones off. They are then ready at `pc`, or have exited. */
void leave_behind(struct batch *batch, const uint64_t *lanes, size_t count, enum lane_state state,
                  uint32_t pc);
/* Makes the lanes of a range ready that are in this state. */
void wake(struct batch *batch, struct lane_run range, enum lane_state state);
/* Chooses the active lanes. Without any, says why. */
bool schedule(struct batch *batch, enum batch_outcome *outcome);
/* The set of the states that the lanes [begin, end) are in. */
unsigned states_in(const struct batch *batch, size_t begin, size_t end);

static inline struct lane_run lane_range(size_t begin, size_t end)
{
    return (struct lane_run){(uint16_t)begin, (uint16_t)end};
}
