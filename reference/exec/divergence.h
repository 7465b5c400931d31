/* Finds the barriers and warp syncs that threads do not reach together as CUDA requires. */
#pragma once

#include "number/lanes.h"
#include "ptx/instruction.h"

struct batch;

/* Kept only for a kernel with barriers. Places are instructions of the kernel itself: for a thread inside a
 * function, the call that led there. */
struct divergence_watch {
    uint32_t call[MAX_LANES];      /* the last call that the lane made from the kernel */
    uint32_t last_work[MAX_LANES]; /* its last store or atomic while others waited; 0 before there is one */
    bool has_work;
    GHashTable *verdicts; /* a barrier and some work -> whether that lies past it; NULL until needed */
};

void divergence_begin(struct batch *batch);
/* Call for a branch from the kernel into a function, and for every store and atomic. */
void note_call(struct batch *batch);
void note_work(struct batch *batch, const struct instruction *instruction);
/* Call when a block's barrier opens, while its lanes still wait there or have exited. */
void check_barrier(struct batch *batch, size_t block);
/* The active lanes are about to sync with the lanes that `masks` name. */
void check_masks(struct batch *batch, const struct instruction *instruction, const uint64_t *masks);
/* Two lanes wait for each other at different places. */
void report_separate_waits(struct batch *batch, size_t lane, size_t other);
