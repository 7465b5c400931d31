/* Which lane goes first where the order of threads matters. */
#pragma once

#include "exec/atomic_log.h"

struct batch;

/* A lane's ordered reads since the launch's `progress` had this value. */
struct poll_count {
    uint64_t count, progress;
};

struct turns {
    struct lane_run holder; /* the thread, or warp, whose turn it is */
    bool has_batch_turn;    /* all earlier batches are done */
    bool has_slot;          /* its slot in the relay is known to be free */
    struct lane_ranks ranks;
    uint64_t shuffles; /* how often the ranks have been dealt */
    struct poll_count polls[MAX_LANES];
    uint64_t woken_at; /* the launch's `progress` when spinning lanes were last woken */
};

void turns_begin(struct batch *batch);
void rank_lanes(struct batch *batch);
/* Whether it is the active lanes' turn. */
bool has_turn(const struct batch *batch);
/* The same, but if it is not, they are parked at this instruction. */
bool claim_turn(struct batch *batch);
/* Returns false if no lane is parked. */
bool start_next_turn(struct batch *batch);
/* Counts reads that wait for another thread, and lets the others run when nothing has changed for a while. */
void count_poll(struct batch *batch, const struct instruction *instruction);
/* Call before the write. Threads that wait for each other are making progress if it changes memory. */
void note_ordered_write(struct batch *batch, const struct span *span, size_t size, const uint64_t *values);
void wake_spinners(struct batch *batch);
