/* Hands a batch's accesses and signals to the race check, and turns the conflicts that it finds into
 * findings. */
#pragma once

#include "exec/region.h"

struct batch;

enum { RECENT_EXCUSES = 16 };

struct race_watch {
    struct thread_order order;
    struct region *locked; /* that whose shadow this batch holds, or NULL */
    uint64_t stripes;      /* the set that it holds of it; empty for the whole */

    bool has_trusted; /* it has supposed of some access that no thread will miss a barrier */

    /* By instruction, the harmless race that it was last noted for. Most repeat in every lane. */
    struct noted_excuse {
        const struct instruction *instruction;
        const char *variable;
        enum excuse excuse;
    } recent[RECENT_EXCUSES];
};

/* Call for every load and atomic, watched or not; and when a barrier opens without some threads. */
void note_trust(struct batch *batch, const struct instruction *instruction, const struct region *region);
void note_missed_barrier(struct batch *batch);
/* Call before making the accesses. The memory stays locked against other batches until end_watch. */
void watch_access(struct batch *batch, const struct instruction *instruction, const struct span *span);
void end_watch(struct batch *batch);
/* A fence, or the commit of or the wait for asynchronous copies. These matter to the check alone. */
void execute_ordering(struct batch *batch, const struct instruction *instruction);
