/* The turn passes from batch to batch in order. A batch that ends before its turn does not wait for it: it
 * leaves its atomics to whichever worker passes the turn on, and its own worker starts the next. */
#include "exec/batch.h"

#include <sched.h>

void take_turn(struct batch *batch)
{
    enum { SPINS_BEFORE_YIELD = 2000 };
    struct running_launch *launch = batch->launch;
    for (unsigned spins = 0; !batch->has_turn; spins++) {
        if (atomic_load_explicit(&launch->turn, memory_order_acquire) == batch->index)
            batch->has_turn = true;
        else if (spins > SPINS_BEFORE_YIELD)
            sched_yield();
    }
}

static void swap_logs(struct atomic_log *a, struct atomic_log *b)
{
    struct atomic_log first = *a;
    *a = *b;
    *b = first;
}

static bool leave_atomics(struct batch *batch)
{
    enum { LONGEST_LEFT = 1 << 16 };
    struct relay *relay = &batch->launch->machine->relay;
    if (batch->has_turn || batch->log.has_shared || batch->log.count > LONGEST_LEFT)
        return false;
    atomic_log_sort(&batch->log, batch->rank, batch->lane_count, !batch->options->seed);
    while (batch->index - batch->launch->turn >= RELAY_SLOTS)
        sched_yield();
    g_mutex_lock(&relay->lock);
    bool is_early = batch->launch->turn != batch->index;
    if (is_early) {
        swap_logs(&batch->log, &relay->logs[batch->index % RELAY_SLOTS]);
        relay->is_left[batch->index % RELAY_SLOTS] = true;
    }
    g_mutex_unlock(&relay->lock);
    return is_early;
}

void pass_turn(struct batch *batch)
{
    if (leave_atomics(batch))
        return;
    struct relay *relay = &batch->launch->machine->relay;
    take_turn(batch);
    for (bool more = true; more;) {
        flush_atomics(batch, UINT32_MAX);
        g_mutex_lock(&relay->lock);
        size_t slot = (batch->launch->turn + 1) % RELAY_SLOTS;
        more = relay->is_left[slot];
        relay->is_left[slot] = false;
        if (more)
            swap_logs(&batch->log, &relay->logs[slot]);
        batch->launch->turn++;
        g_mutex_unlock(&relay->lock);
    }
}
