/* Tells a loop that never ends from one that is only long. A loop is given up when it has made more rounds
 * than the machine's limit, when one round leaves all registers as they were, or after some seconds of work
 * in which no counted loop has advanced. Work is measured in instructions and not in time, so that every run
 * ends alike. */
#include "exec/batch.h"

void watchdog_begin(struct batch *batch)
{
    struct watchdog *watchdog = &batch->watchdog;
    if (watchdog->most_loops)
        memset(watchdog->loops, 0, sizeof watchdog->loops);
    watchdog->most_loops = watchdog->effort = 0;
    watchdog->effort_pc = batch->program->entry;
}

static uint64_t digest_of_lane(const struct batch *batch, size_t lane)
{
    uint64_t digest = scramble(scramble(batch->pc) + lane);
    for (slot_index slot = 0; slot < batch->program->slot_count; slot++)
        digest = scramble(digest + bits_of(batch, slot)[lane]);
    return digest;
}

/* Now and then, looks whether a round that only computes has left the lane's registers as they were. */
static bool is_standing_still(struct batch *batch, const struct instruction *branch, size_t lane)
{
    enum { PERIOD = 1 << 14 };
    uint64_t loops = batch->watchdog.loops[lane];
    if (loops < PERIOD || loops % PERIOD > 1 || batch->tail_words)
        return false;
    if (batch->packing.is_on)
        spread_all(batch);
    uint64_t before = batch->watchdog.loop_digest;
    batch->watchdog.loop_digest = digest_of_lane(batch, lane) + loops / PERIOD;
    bool is_still = before == batch->watchdog.loop_digest && loops % PERIOD == 1;
    for (const struct instruction *step = &batch->code[branch->target]; is_still && step < branch; step++)
        is_still = step->code == OP_INTEGER || step->code == OP_FLOAT || step->code == OP_BRANCH;
    return is_still;
}

/* A loop that never ends is told by its rounds, or, where they are long or wide, by some seconds of work. */
void count_loop(struct batch *batch, const struct instruction *branch)
{
    static const uint64_t EFFORT_LIMIT = UINT64_C(1) << 34;
    size_t lane = batch->active.runs[0].begin;
    uint64_t loops = ++batch->watchdog.loops[lane], limit = batch->launch->machine->loop_limit;
    batch->watchdog.most_loops = MAX(batch->watchdog.most_loops, loops);
    batch->watchdog.effort = branch->counts ? 0 : batch->watchdog.effort;
    if (is_standing_still(batch, branch, lane))
        fail_at(batch, branch, lane,
                "will never leave this loop: a round changes nothing. If it waits for another thread, the "
                "flag must be volatile or atomic");
    else if (loops > limit || (batch->watchdog.effort > EFFORT_LIMIT && limit != UINT64_MAX))
        fail_at(batch, branch, lane,
                "is still in this loop after %" G_GUINT64_FORMAT " rounds; if it does end, use --force",
                loops - 1);
    if (is_stopped(batch->launch, batch->index))
        suspend(batch, LANE_EXITED, batch->pc);
}
