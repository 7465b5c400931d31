/* Barriers and warp syncs. Lanes that reach one are suspended, and the scheduler releases them once all that
 * they wait for have come. Neither kind waits for threads that have exited. */
#include "exec/batch.h"

uint32_t lanes_in_state(const struct batch *batch, size_t first_lane, unsigned states)
{
    uint32_t members = 0;
    for (size_t i = 0, count = lanes_in_warp(batch, first_lane); i < count; i++)
        members |= (uint32_t)((batch->scheduler.state[first_lane + i] & states) != 0) << i;
    return members;
}

static void order_block(struct batch *batch, size_t block)
{
    size_t begin = block * batch->width;
    if (batch->scheduler.live_count == batch->lane_count ||
        !memchr(batch->scheduler.state + begin, LANE_EXITED, batch->width)) {
        order_barrier(&batch->races.order, block, NULL);
        return;
    }
    note_missed_barrier(batch);
    bool is_absent[MAX_LANES];
    for (size_t lane = begin; lane < begin + batch->width; lane++)
        is_absent[lane] = batch->scheduler.state[lane] == LANE_EXITED;
    order_barrier(&batch->races.order, block, is_absent);
}

static void pass_barrier(struct batch *batch, size_t block)
{
    if (batch->options->finds_races)
        order_block(batch, block);
    flush_atomics(batch, UINT32_MAX);
    batch->memory.passed_barrier = true;
    if (batch->options->seed && order_matters(batch->launch->request))
        rank_lanes(batch);
    batch->turns.holder = (struct lane_run){0};
}

void execute_barrier(struct batch *batch)
{
    bool is_in_function = batch->pc < batch->program->entry; /* which threads may reach by different calls */
    bool may_be_divergent =
        is_in_function || (batch->divergence.has_work && batch->scheduler.live_count < batch->lane_count);
    batch->pc++;
    if (!all_lanes_active(batch) || may_be_divergent) {
        suspend(batch, LANE_AT_BARRIER, batch->pc);
        return;
    }
    for (size_t block = 0; block * batch->width < batch->lane_count; block++)
        pass_barrier(batch, block);
}

/* The lanes among `waiting` that gave the same mask as the lowest of them. */
static uint32_t lanes_with_same_mask(const struct batch *batch, size_t first_lane, uint32_t waiting)
{
    const uint32_t *masks = batch->scheduler.sync_mask + first_lane;
    uint32_t mask = masks[__builtin_ctz(waiting)], alike = 0;
    for (size_t i = 0, count = lanes_in_warp(batch, first_lane); i < count; i++)
        alike |= (uint32_t)(masks[i] == mask) << i;
    return alike & waiting;
}

/* Shuffles and votes bring lanes together, but only __syncwarp orders their memory accesses. */
static void pass_warp_sync(struct batch *batch, size_t first_lane, uint32_t members)
{
    uint32_t ordered = 0;
    for (uint32_t rest = members; rest; rest &= rest - 1) {
        size_t lane = first_lane + (size_t)__builtin_ctz(rest);
        ordered |= batch->code[batch->scheduler.resume_pc[lane] - 1].orders_memory ? rest & -rest : 0;
        batch->scheduler.state[lane] = LANE_READY;
    }
    if (ordered && batch->options->finds_races)
        order_warp_sync(&batch->races.order, first_lane, ordered);
    else if (batch->options->finds_races)
        order_exchange(&batch->races.order, first_lane, members);
    batch->turns.holder = (struct lane_run){0};
}

/* Whether the active lanes are whole warps that all name every lane, which is by far the usual case. */
VECTORISED static bool whole_warps_meet(const struct batch *batch, const uint64_t *masks)
{
    uint64_t common = UINT32_MAX;
    FOR_EACH_LANE(lane, batch->active)
        common &= masks[lane];
    bool whole = true;
    FOR_EACH_RUN(run, batch->active)
        whole &= first_lane_of_warp(batch, run->begin) == run->begin &&
                 first_lane_of_warp(batch, run->end) == run->end;
    return common == UINT32_MAX && whole;
}

/* Lanes that took their turns one by one wait here for the rest, since on a GPU they would never have parted.
 */
static void rejoin_after_turns(struct batch *batch)
{
    if (!all_lanes_active(batch) && (states_in(batch, 0, batch->lane_count) & (LANE_PARKED | LANE_REJOINING)))
        suspend(batch, LANE_REJOINING, batch->pc);
}

void execute_warp_sync(struct batch *batch, const struct instruction *instruction)
{
    const uint64_t *masks = bits_of(batch, instruction->operands[0]);
    batch->pc++;
    if (instruction->operand_count == 0) {
        rejoin_after_turns(batch);
    } else if (!whole_warps_meet(batch, masks)) {
        check_masks(batch, instruction, masks);
        FOR_EACH_LANE(lane, batch->active)
            batch->scheduler.sync_mask[lane] = (uint32_t)masks[lane];
        suspend(batch, LANE_AT_WARP_SYNC, batch->pc);
    } else if (batch->options->finds_races && (instruction->orders_memory || batch->races.order.has_clocks)) {
        FOR_EACH_RUN(run, batch->active)
            for (size_t lane = run->begin; lane < run->end; lane += lanes_in_warp(batch, lane))
                (instruction->orders_memory ? order_warp_sync : order_exchange)(
                    &batch->races.order, lane, UINT32_MAX >> (WARP_SIZE - lanes_in_warp(batch, lane)));
    }
}

static bool release_warp(struct batch *batch, size_t first_lane)
{
    if (!(states_in(batch, first_lane, first_lane + lanes_in_warp(batch, first_lane)) & LANE_AT_WARP_SYNC))
        return false;
    bool released = false;
    uint32_t live = lanes_in_state(batch, first_lane, ~(unsigned)LANE_EXITED);
    for (uint32_t waiting = lanes_in_state(batch, first_lane, LANE_AT_WARP_SYNC); waiting;) {
        uint32_t members = lanes_with_same_mask(batch, first_lane, waiting);
        uint32_t awaited = batch->scheduler.sync_mask[first_lane + (size_t)__builtin_ctz(waiting)] & live;
        if (!(awaited & ~members)) {
            pass_warp_sync(batch, first_lane, members);
            released = true;
        }
        waiting &= ~members;
    }
    return released;
}

static bool release_block(struct batch *batch, size_t block)
{
    size_t begin = block * batch->width, end = begin + batch->width;
    bool all_have_come = (states_in(batch, begin, end) | LANE_EXITED) == (LANE_AT_BARRIER | LANE_EXITED);
    if (!all_have_come)
        return false;
    check_barrier(batch, block);
    for (size_t lane = begin; lane < end; lane++)
        if (batch->scheduler.state[lane] == LANE_AT_BARRIER)
            batch->scheduler.state[lane] = LANE_READY;
    pass_barrier(batch, block);
    return true;
}

static void keep_awake(struct lane_run *hull, size_t begin, size_t end)
{
    hull->begin = (uint16_t)MIN(hull->begin, begin);
    hull->end = (uint16_t)MAX(hull->end, end);
}

/* Only around the lanes that have just run can anything have changed. */
bool release_waiting_lanes(struct batch *batch)
{
    struct lane_run ran = batch->scheduler.awake, woken = {MAX_LANES, 0};
    for (size_t lane = first_lane_of_warp(batch, ran.begin); lane < ran.end;
         lane += lanes_in_warp(batch, lane))
        if (release_warp(batch, lane))
            keep_awake(&woken, lane, lane + lanes_in_warp(batch, lane));
    for (size_t block = ran.begin / batch->width;
         batch->program->has_barrier && block * batch->width < ran.end; block++)
        if (release_block(batch, block))
            keep_awake(&woken, block * batch->width, (block + 1) * batch->width);
    if (woken.end)
        batch->scheduler.awake = woken;
    return woken.end > 0;
}

/* Some lanes wait for others of their warp, which wait somewhere else. A GPU may hang here. */
void release_stuck_warps(struct batch *batch)
{
    batch->scheduler.awake = (struct lane_run){0, (uint16_t)batch->lane_count};
    for (size_t warp = 0; warp < batch->lane_count; warp += lanes_in_warp(batch, warp)) {
        uint32_t waiting = lanes_in_state(batch, warp, LANE_AT_WARP_SYNC);
        if (!waiting)
            continue;
        uint32_t members = lanes_with_same_mask(batch, warp, waiting);
        uint32_t others = lanes_in_state(batch, warp, LANE_AT_WARP_SYNC | LANE_AT_BARRIER) & ~members;
        if (others)
            report_separate_waits(batch, warp + (size_t)__builtin_ctz(members),
                                  warp + (size_t)__builtin_ctz(others));
        pass_warp_sync(batch, warp, members);
    }
}
