/* Atomics must reach memory in the order of their threads, although batches end in any order. A batch that
 * ends before its turn does not wait. It leaves its log of atomics in a ring, and its worker starts the next
 * batch.
 *
 * Batch number i uses slot i % RELAY_SLOTS. It writes its log there and then publishes its number, so a
 * worker that sees the number sees the whole log. Order matters only among the atomics at one address, so
 * memory is cut into shards, and each shard goes round the ring on its own: `next` is the first batch whose
 * log it still needs. A worker owns a shard while it holds `is_busy`, and applies published logs until it
 * meets one that is not there yet. Each of the first workers tends one shard, which then stays in its cache,
 * and a worker that has to wait helps with any.
 *
 * It is a batch's turn when every shard has reached its number. Two things must hold:
 *
 *   - A shard never passes a batch that has not published, so logs are applied in order and none is skipped.
 *   - A slot is written again only when every shard is past the batch that used it last, so no log changes
 * while it is read. The writer waits for that.
 *
 * Workers claim batches in order, so the earliest batch that has not published always has a worker and never
 * waits. That is why the ring cannot deadlock. */
#include "exec/batch.h"

#include <sched.h>

static struct atomic_log *log_in_ring(const struct running_launch *launch, uint64_t index)
{
    return &launch->machine->relay_logs[index % RELAY_SLOTS];
}

static bool is_published(const struct relay *relay, uint64_t index)
{
    return relay->published[index % RELAY_SLOTS] == index + 1;
}

static void advance_shard(struct batch *batch, unsigned number)
{
    struct relay *relay = &batch->launch->relay;
    struct shard *shard = &relay->shards[number];
    if (!is_published(relay, shard->next))
        return;
    bool is_taken = atomic_exchange(&shard->is_busy, true);
    if (is_taken)
        return;
    for (uint64_t next = shard->next; is_published(relay, next); next++) {
        flush_shard(batch, log_in_ring(batch->launch, next), number);
        g_assert(is_published(relay, next));
        atomic_store_explicit(&shard->next, next + 1, memory_order_release);
    }
    atomic_store_explicit(&shard->is_busy, false, memory_order_release);
}

static bool all_shards_have_reached(const struct relay *relay, uint64_t index)
{
    for (unsigned number = 0; number < relay->shard_count; number++)
        if (relay->shards[number].next < index)
            return false;
    return true;
}

void await_batches_before(struct batch *batch, uint64_t index)
{
    enum { SPINS_BEFORE_YIELD = 200 };
    const struct relay *relay = &batch->launch->relay;
    for (unsigned spins = 0; !all_shards_have_reached(relay, index); spins++) {
        for (unsigned i = 0; i < relay->shard_count; i++)
            advance_shard(batch, (batch->worker + i) % relay->shard_count);
        if (spins > SPINS_BEFORE_YIELD)
            sched_yield();
    }
}

void take_batch_turn(struct batch *batch)
{
    if (!batch->turns.has_batch_turn)
        await_batches_before(batch, batch->index);
    batch->turns.has_batch_turn = true;
}

static bool tends_shard(const struct batch *batch)
{
    return batch->worker < batch->launch->relay.shard_count;
}

/* The worker that tends the only shard seldom publishes any entries. */
void prepare_to_publish(struct batch *batch)
{
    const struct relay *relay = &batch->launch->relay;
    if (!batch->launch->is_parallel || (relay->shard_count == 1 && tends_shard(batch)))
        return;
    struct turns *turns = &batch->turns;
    turns->has_slot = turns->has_slot || batch->index < RELAY_SLOTS ||
                      all_shards_have_reached(relay, batch->index - RELAY_SLOTS + 1);
    if (turns->has_slot)
        atomic_log_prefetch(&batch->log, log_in_ring(batch->launch, batch->index));
}

static void publish(struct batch *batch)
{
    struct relay *relay = &batch->launch->relay;
    uint64_t index = batch->index;
    bool reuses_slot = index >= RELAY_SLOTS;
    if (reuses_slot && !batch->turns.has_slot)
        await_batches_before(batch, index - RELAY_SLOTS + 1);
    g_assert(reuses_slot ? is_published(relay, index - RELAY_SLOTS) : relay->published[index] == 0);

    struct atomic_log *slot = log_in_ring(batch->launch, index);
    atomic_log_empty(slot);
    atomic_log_deal(&batch->log, slot, relay->shard_count);
    atomic_store_explicit(&relay->published[index % RELAY_SLOTS], index + 1, memory_order_release);
}

void pass_batch_turn(struct batch *batch)
{
    enum { LONGEST_LEFT = 1 << 16 };
    struct relay *relay = &batch->launch->relay;
    if (tends_shard(batch))
        advance_shard(batch, batch->worker);

    /* Shared memory is gone once the batch is, and a long log would hold too much memory. */
    bool cannot_be_left = batch->log.has_shared || batch->log.count > LONGEST_LEFT;
    bool is_due = batch->turns.has_batch_turn || (tends_shard(batch) && relay->shard_count == 1 &&
                                                  all_shards_have_reached(relay, batch->index));
    if (cannot_be_left || is_due)
        flush_atomics(batch, UINT32_MAX);
    sort_atomics(batch);
    publish(batch);
    if (tends_shard(batch))
        advance_shard(batch, batch->worker);
}
