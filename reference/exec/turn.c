/* The turn passes from batch to batch in order. A batch that ends before its turn does not wait for it: it
 * leaves its atomics in the relay, and its worker starts the next. Order matters only within one place, so
 * memory is cut into shards, and each goes through the relay on its own. A shard has a worker of its own, in
 * whose cache it stays, but a worker that has to wait takes any. */
#include "exec/batch.h"

#include <sched.h>

static struct atomic_log *relay_log(const struct running_launch *launch, uint64_t index)
{
    return &launch->machine->relay_logs[index % RELAY_SLOTS];
}

static bool is_left(const struct relay *relay, uint64_t index)
{
    return relay->left[index % RELAY_SLOTS] == index + 1;
}

static void advance_shard(struct batch *batch, unsigned number)
{
    struct relay *relay = &batch->launch->relay;
    struct shard *shard = &relay->shards[number];
    if (!is_left(relay, shard->next) || atomic_exchange(&shard->is_busy, true))
        return;
    for (; is_left(relay, shard->next); shard->next++)
        flush_shard(batch, relay_log(batch->launch, shard->next), number);
    shard->is_busy = false;
}

/* Whether the atomics of all batches before this one are applied. */
static bool is_due(const struct relay *relay, uint64_t index)
{
    for (unsigned number = 0; number < relay->shard_count; number++)
        if (relay->shards[number].next < index)
            return false;
    return true;
}

void wait_for_turn(struct batch *batch, uint64_t index)
{
    enum { SPINS_BEFORE_YIELD = 200 };
    const struct relay *relay = &batch->launch->relay;
    for (unsigned spins = 0; !is_due(relay, index); spins++) {
        for (unsigned i = 0; i < relay->shard_count; i++)
            advance_shard(batch, (batch->worker + i) % relay->shard_count);
        if (spins > SPINS_BEFORE_YIELD)
            sched_yield();
    }
}

void take_turn(struct batch *batch)
{
    if (!batch->has_turn)
        wait_for_turn(batch, batch->index);
    batch->has_turn = true;
}

void pass_turn(struct batch *batch)
{
    enum { LONGEST_LEFT = 1 << 16 };
    struct relay *relay = &batch->launch->relay;
    bool has_shard = batch->worker < relay->shard_count;
    if (has_shard)
        advance_shard(batch, batch->worker);
    if (batch->has_turn || batch->log.has_shared || batch->log.count > LONGEST_LEFT ||
        (has_shard && relay->shard_count == 1 && is_due(relay, batch->index)))
        flush_atomics(batch, UINT32_MAX);
    sort_atomics(batch);
    atomic_log_split(&batch->log, relay->shard_count);

    if (batch->index >= RELAY_SLOTS)
        wait_for_turn(batch, batch->index - RELAY_SLOTS + 1);
    struct atomic_log *slot = relay_log(batch->launch, batch->index), spent = *slot;
    atomic_log_empty(&spent);
    *slot = batch->log.count ? batch->log : spent;
    batch->log = batch->log.count ? spent : batch->log;
    relay->left[batch->index % RELAY_SLOTS] = batch->index + 1;
    if (has_shard)
        advance_shard(batch, batch->worker);
}
