/* Passes the turn from batch to batch in a parallel launch, together with the atomics that batches have put
 * off. */
#pragma once

#include "exec/atomic_log.h"

struct batch;

enum { RELAY_SLOTS = 32 };

/* A part of memory, and how far it is through the logs. */
struct shard {
    _Alignas(64) _Atomic uint64_t next; /* the first batch whose atomics it has not had */
    atomic_bool is_busy;
};

/* The logs themselves are the machine's, so that their buffers last from launch to launch. */
struct relay {
    unsigned shard_count;
    struct shard shards[MAX_SHARDS];
    _Atomic uint64_t
        published[RELAY_SLOTS]; /* one more than the number of the batch whose log is in the slot */
};

/* Waits until the atomics of all batches before number `index` are applied, and helps to apply them. */
void await_batches_before(struct batch *batch, uint64_t index);
/* The same for the batch's own number. From then on it may touch memory in order. */
void take_batch_turn(struct batch *batch);
/* Call after logging atomics. It only saves time later. */
void prepare_to_publish(struct batch *batch);
/* Ends a batch of a parallel launch. */
void pass_batch_turn(struct batch *batch);
