/* The watch for endless loops. */
#pragma once

#include "decode/instruction.h"
#include "number/numbers.h"

struct batch;

struct watchdog {
    uint64_t
        loops[MAX_LANES]; /* backward branches, counted for the first of the lanes that take one together */
    uint64_t most_loops;
    uint64_t loop_digest; /* of one lane's registers, a round ago */
    uint64_t effort;      /* in instructions of one lane */
    uint32_t effort_pc;   /* counted up to here */
};

void watchdog_begin(struct batch *batch);
/* Call for each backward branch. It may fail the launch, or suspend the lanes of one that has stopped. */
void count_loop(struct batch *batch, const struct instruction *branch);
