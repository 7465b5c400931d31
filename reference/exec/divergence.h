/* Finds the barriers and warp syncs that threads do not reach together as CUDA requires. */
#pragma once

#include "decode/instruction.h"
#include "number/numbers.h"

struct batch;

enum { PATH_LENGTH = 8 };

/* Where a thread is: the calls that led there, the kernel's first, and then the instruction. Past
 * PATH_LENGTH, a call stands for all that happens in it. */
struct call_path {
    uint32_t length, steps[PATH_LENGTH];
};

/* Kept only for a kernel with barriers. */
struct divergence_watch {
    uint32_t calls[MAX_LANES][PATH_LENGTH]; /* by depth, the last call that the lane made */
    /* By lane, its last store or atomic while others waited: the number of the instruction after it, which is
     * 0 before there is one, and the calls that led there. */
    uint32_t work_ends[MAX_LANES], work_calls[MAX_LANES][PATH_LENGTH];
    uint8_t work_depths[MAX_LANES];
    bool has_work;
    GHashTable *verdicts; /* a barrier and some work -> whether that lies past it; NULL until needed */
};

void divergence_begin(struct batch *batch);
/* Call for every call, and for every store and atomic. */
void note_call(struct batch *batch);
void note_work(struct batch *batch, const struct instruction *instruction);
/* Call when a block's barrier opens, while its lanes still wait there or have exited. */
void check_barrier(struct batch *batch, size_t block);
/* The active lanes are about to sync with the lanes that `masks` name. */
void check_masks(struct batch *batch, const struct instruction *instruction, const uint64_t *masks);
/* Two lanes wait for each other at different places. */
void report_separate_waits(struct batch *batch, size_t lane, size_t other);
