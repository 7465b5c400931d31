/* Which lanes run next. Those that are furthest behind in the program go first, so that lanes which have
 * diverged meet again. When no lane is ready, the scheduler opens a barrier or warp sync that is complete, or
 * else gives a parked lane its turn, or else wakes lanes that spin. */
#include "exec/batch.h"

void schedule_begin(struct batch *batch)
{
    struct scheduler *scheduler = &batch->scheduler;
    batch->pc = batch->program->entry;
    scheduler->awake = scheduler->runs[0] = lane_range(0, batch->lane_count);
    batch->active = (struct lanes){1, scheduler->runs};
    batch->active_count = scheduler->live_count = batch->lane_count;
    scheduler->rejoin_pc = NO_INSTRUCTION;
    memset(scheduler->state, LANE_READY, batch->lane_count);
    memset(scheduler->is_active, 1, batch->lane_count);
}

void deactivate(struct batch *batch)
{
    packing_end(batch);
    forget_spans(batch);
    batch->active_count = batch->active.run_count = 0;
}

VECTORISED void suspend(struct batch *batch, enum lane_state state, uint32_t pc)
{
    struct scheduler *scheduler = &batch->scheduler;
    struct lane_run hull = active_hull(batch);
    for (size_t lane = hull.begin; lane < hull.end; lane++)
        scheduler->state[lane] = scheduler->is_active[lane] ? (uint8_t)state : scheduler->state[lane];
    if (state == LANE_EXITED)
        scheduler->live_count -= batch->active_count;
    else
        for (size_t lane = hull.begin; lane < hull.end; lane++)
            scheduler->resume_pc[lane] = scheduler->is_active[lane] ? pc : scheduler->resume_pc[lane];
    deactivate(batch);
}

static void count_choice(struct batch *batch)
{
    enum { EFFORT_OF_CHOOSING = 512 };
    batch->watchdog.effort += EFFORT_OF_CHOOSING + batch->lane_count;
}

/* Makes the active lanes those of the range that `is_active` marks. */
static void activate(struct batch *batch, struct lane_run range)
{
    struct scheduler *scheduler = &batch->scheduler;
    mask_of_chosen(&scheduler->mask, scheduler->is_active, range);
    batch->active_count = scheduler->mask.count;
    batch->active.run_count = runs_of_mask(&scheduler->mask, scheduler->runs);
}

void leave_behind(struct batch *batch, const uint64_t *lanes, size_t count, enum lane_state state,
                  uint32_t pc)
{
    struct scheduler *scheduler = &batch->scheduler;
    struct lane_run hull = active_hull(batch);
    for (const uint64_t *lane = lanes; lane < lanes + count; lane++) {
        scheduler->is_active[*lane] = 0;
        scheduler->state[*lane] = (uint8_t)state;
        scheduler->resume_pc[*lane] = pc;
    }
    if (state == LANE_EXITED)
        scheduler->live_count -= count;
    else
        scheduler->rejoin_pc = MIN(scheduler->rejoin_pc, pc);
    count_choice(batch);
    activate(batch, hull);
}

VECTORISED static bool gather_ready_lanes(struct batch *batch)
{
    const uint8_t *state = batch->scheduler.state;
    const uint32_t *resume_pc = batch->scheduler.resume_pc;
    size_t begin = batch->scheduler.awake.begin, end = batch->scheduler.awake.end;
    uint32_t ready_at[MAX_LANES], lowest = NO_INSTRUCTION, next = NO_INSTRUCTION;
    for (size_t lane = begin; lane < end; lane++) {
        ready_at[lane] = resume_pc[lane] | -(uint32_t)(state[lane] != LANE_READY);
        lowest = MIN(lowest, ready_at[lane]);
    }
    if (lowest == NO_INSTRUCTION)
        return false;
    uint8_t *chosen = batch->scheduler.is_active;
    for (size_t lane = begin; lane < end; lane++) {
        chosen[lane] = ready_at[lane] == lowest;
        next = MIN(next, ready_at[lane] | -(uint32_t)chosen[lane]);
    }
    activate(batch, batch->scheduler.awake);
    packing_begin(batch);
    batch->pc = batch->watchdog.effort_pc = lowest;
    batch->scheduler.rejoin_pc = next;
    return true;
}

VECTORISED unsigned states_in(const struct batch *batch, size_t begin, size_t end)
{
    uint8_t states = 0;
    for (size_t lane = begin; lane < end; lane++)
        states |= batch->scheduler.state[lane];
    return states;
}

void wake(struct batch *batch, struct lane_run range, enum lane_state state)
{
    batch->scheduler.awake = range;
    for (size_t lane = range.begin; lane < range.end; lane++)
        if (batch->scheduler.state[lane] == state)
            batch->scheduler.state[lane] = LANE_READY;
}

bool schedule(struct batch *batch, enum batch_outcome *outcome)
{
    for (;;) {
        count_choice(batch);
        if (is_stopped(batch->launch, batch->index) || batch->scheduler.live_count == 0) {
            *outcome = batch->scheduler.live_count ? BATCH_STOPPED : BATCH_DONE;
            return false;
        }
        if (gather_ready_lanes(batch))
            return true;
        if (release_waiting_lanes(batch) || start_next_turn(batch))
            continue;
        unsigned states = states_in(batch, 0, batch->lane_count);
        if (states & LANE_REJOINING) {
            batch->turns.holder = lane_range(0, 0);
            wake(batch, lane_range(0, batch->lane_count), LANE_REJOINING);
        } else if (!(states & LANE_SPINNING)) {
            release_stuck_warps(batch);
        } else if (batch->turns.woken_at != batch->launch->progress) {
            wake_spinners(batch);
        } else {
            *outcome = BATCH_STALLED;
            return false;
        }
    }
}
