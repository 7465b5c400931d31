/* Barriers and warp syncs. Neither waits for threads that have exited. */
#include "exec/batch.h"

uint32_t lanes_in_state(const struct batch *batch, size_t first_lane, unsigned states)
{
    uint32_t members = 0;
    for (size_t i = 0, count = lanes_in_warp(batch, first_lane); i < count; i++)
        members |= (uint32_t)((batch->state[first_lane + i] & states) != 0) << i;
    return members;
}

static void pass_barrier(struct batch *batch, size_t block)
{
    if (batch->options->finds_races)
        order_barrier(&batch->order, block);
    flush_atomics(batch, UINT32_MAX);
    batch->passed_barrier = true;
    if (batch->options->seed && order_matters(batch->launch->request))
        rank_lanes(batch);
    batch->privileged = (struct lane_run){0};
}

void execute_barrier(struct batch *batch)
{
    batch->pc++;
    if (!all_lanes_active(batch)) {
        suspend(batch, LANE_AT_BARRIER, batch->pc);
        return;
    }
    for (size_t block = 0; block * batch->width < batch->lane_count; block++)
        pass_barrier(batch, block);
}

/* The lanes among `waiting` that gave the same mask as the lowest of them. */
static uint32_t lanes_with_same_mask(const struct batch *batch, size_t first_lane, uint32_t waiting)
{
    const uint32_t *masks = batch->sync_mask + first_lane;
    uint32_t mask = masks[__builtin_ctz(waiting)], alike = 0;
    for (size_t i = 0, count = lanes_in_warp(batch, first_lane); i < count; i++)
        alike |= (uint32_t)(masks[i] == mask) << i;
    return alike & waiting;
}

static void pass_warp_sync(struct batch *batch, size_t first_lane, uint32_t members, uint32_t live)
{
    if (batch->options->finds_races)
        order_warp_sync(&batch->order, first_lane, members == live ? UINT32_MAX : members);
    for (; members; members &= members - 1)
        batch->state[first_lane + (size_t)__builtin_ctz(members)] = LANE_READY;
    batch->privileged = (struct lane_run){0};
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

void execute_warp_sync(struct batch *batch, const struct instruction *instruction)
{
    const uint64_t *masks = bits_of(batch, instruction->operands[0]);
    batch->pc++;
    if (instruction->operand_count == 0) {
        if (!all_lanes_active(batch) &&
            (states_in(batch, 0, batch->lane_count) & (LANE_PARKED | LANE_REJOINING)))
            suspend(batch, LANE_REJOINING, batch->pc);
    } else if (!whole_warps_meet(batch, masks)) {
        FOR_EACH_LANE(lane, batch->active)
            batch->sync_mask[lane] = (uint32_t)masks[lane];
        suspend(batch, LANE_AT_WARP_SYNC, batch->pc);
    } else if (batch->options->finds_races) {
        FOR_EACH_RUN(run, batch->active)
            for (size_t lane = run->begin; lane < run->end; lane += lanes_in_warp(batch, lane))
                order_warp_sync(&batch->order, lane, UINT32_MAX);
    }
}

static bool release_warp(struct batch *batch, size_t first_lane)
{
    if (!(states_in(batch, first_lane, first_lane + lanes_in_warp(batch, first_lane)) & LANE_AT_WARP_SYNC))
        return false;
    bool released = false;
    uint32_t live = ~lanes_in_state(batch, first_lane, LANE_EXITED) & lanes_in_state(batch, first_lane, ~0U);
    for (uint32_t waiting = lanes_in_state(batch, first_lane, LANE_AT_WARP_SYNC); waiting;) {
        uint32_t members = lanes_with_same_mask(batch, first_lane, waiting);
        if (!(batch->sync_mask[first_lane + (size_t)__builtin_ctz(waiting)] & live & ~members)) {
            pass_warp_sync(batch, first_lane, members, live);
            released = true;
        }
        waiting &= ~members;
    }
    return released;
}

static const struct instruction *waits_at(const struct batch *batch, size_t lane)
{
    return &batch->code[batch->resume_pc[lane] - 1];
}

static void report_divergence(struct batch *batch, size_t lane, size_t other)
{
    struct finding finding = finding_at(batch, FINDING_DIVERGENT_BARRIER, waits_at(batch, lane), lane);
    finding.sites[1] = site_of_thread(batch->launch, waits_at(batch, other), batch->first_thread + other);
    findings_add(batch->launch->machine->findings, &finding);
}

/* Whether threads at two different barrier instructions release each other. */
static bool can_meet(const struct instruction *a, const struct instruction *b)
{
    return !a->aligned && !b->aligned && a->target == b->target;
}

static bool release_block(struct batch *batch, size_t block)
{
    size_t begin = block * batch->width, end = begin + batch->width, first = end;
    if ((states_in(batch, begin, end) | LANE_EXITED) != (LANE_AT_BARRIER | LANE_EXITED) ||
        !memchr(batch->state + begin, LANE_AT_BARRIER, batch->width))
        return false;
    for (size_t lane = begin; lane < end; lane++) {
        if (batch->state[lane] != LANE_AT_BARRIER)
            continue;
        batch->state[lane] = LANE_READY;
        first = MIN(first, lane);
        if (batch->resume_pc[lane] != batch->resume_pc[first] &&
            batch->resume_pc[lane] != batch->resume_pc[lane - 1] &&
            !can_meet(waits_at(batch, lane), waits_at(batch, first)))
            report_divergence(batch, first, lane);
    }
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
    struct lane_run ran = batch->awake, woken = {MAX_LANES, 0};
    for (size_t lane = first_lane_of_warp(batch, ran.begin); lane < ran.end;
         lane += lanes_in_warp(batch, lane))
        if (release_warp(batch, lane))
            keep_awake(&woken, lane, lane + lanes_in_warp(batch, lane));
    for (size_t block = ran.begin / batch->width;
         batch->program->has_barrier && block * batch->width < ran.end; block++)
        if (release_block(batch, block))
            keep_awake(&woken, block * batch->width, (block + 1) * batch->width);
    if (woken.end)
        batch->awake = woken;
    return woken.end > 0;
}

/* Some lanes wait for others of their warp, which wait somewhere else. A GPU may hang here. */
void release_stuck_warps(struct batch *batch)
{
    batch->awake = (struct lane_run){0, (uint16_t)batch->lane_count};
    for (size_t warp = 0; warp < batch->lane_count; warp += lanes_in_warp(batch, warp)) {
        uint32_t waiting = lanes_in_state(batch, warp, LANE_AT_WARP_SYNC);
        if (!waiting)
            continue;
        uint32_t members = lanes_with_same_mask(batch, warp, waiting);
        uint32_t others = lanes_in_state(batch, warp, LANE_AT_WARP_SYNC | LANE_AT_BARRIER) & ~members;
        if (others)
            report_divergence(batch, warp + (size_t)__builtin_ctz(members),
                              warp + (size_t)__builtin_ctz(others));
        pass_warp_sync(batch, warp, members, UINT32_MAX);
    }
}
