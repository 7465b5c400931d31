/* Thread order within a batch. A lane that reaches an instruction whose outcome depends on the order is
 * parked. When no other lane can run, the parked lane of the lowest rank gets its turn: the batch waits for
 * all earlier batches, the logged atomics of lower ranks are applied, and the lane runs alone up to its next
 * synchronisation. With a seed, a whole warp takes its turn together, in lockstep.
 *
 * A lane that waits for another thread would keep its turn for ever. So after a number of ordered reads,
 * during which no ordered write has changed memory, it is set spinning, and is woken once one has. */
#include "exec/batch.h"

void turns_begin(struct batch *batch)
{
    struct turns *turns = &batch->turns;
    turns->holder = (struct lane_run){0};
    turns->has_batch_turn = !batch->launch->is_parallel;
    turns->has_slot = false;
    turns->shuffles = 0;
    if (batch->program->has_ordered)
        memset(turns->polls, 0, batch->lane_count * sizeof *turns->polls);
    if (order_matters(batch->launch->request))
        rank_lanes(batch);
}

VECTORISED static void rank_warps(struct batch *batch)
{
    struct lane_ranks *ranks = &batch->turns.ranks;
    uint64_t seed = scramble(scramble(batch->options->seed + batch->launch->number) + batch->first_thread) +
                    batch->turns.shuffles++;
    uint32_t order[MAX_LANES], width = (uint32_t)batch->width, count = (uint32_t)batch->lane_count;
    uint32_t warps = count / width * ((width + WARP_SIZE - 1) / WARP_SIZE);
    for (uint32_t warp = 0; warp < warps; warp++) {
        uint64_t other = scramble(scramble(seed) + warp) % (warp + 1);
        order[warp] = warp;
        order[warp] = order[other];
        order[other] = warp;
    }
    /* A short warp writes past its end, where the next one then writes its own. */
    for (uint32_t warp = 0, first = 0, block_end = width; warp < warps; warp++) {
        uint32_t end = MIN(first + WARP_SIZE, block_end), rank = order[warp];
        for (size_t lane = first; lane < (size_t)first + WARP_SIZE; lane++) {
            ranks->of_lane[lane] = rank;
            ranks->tie_end[lane] = (uint16_t)end;
        }
        first = end;
        block_end += end == block_end ? width : 0;
    }
}

VECTORISED void rank_lanes(struct batch *batch)
{
    struct lane_ranks *ranks = &batch->turns.ranks;
    uint64_t seed = batch->options->seed;
    uint32_t count = (uint32_t)batch->lane_count, width = (uint32_t)batch->width;
    ranks->lane_count = count;
    ranks->are_lanes = !seed;
    if (seed && seed != REVERSED_ORDER) {
        rank_warps(batch);
        return;
    }
    for (uint32_t first = 0; first < count; first += width) {
        for (uint32_t lane = first; lane < first + width; lane++) {
            ranks->of_lane[lane] = seed ? 2 * first + width - 1 - lane : lane;
            ranks->tie_end[lane] = (uint16_t)(lane + 1);
        }
    }
}

bool has_turn(const struct batch *batch)
{
    return batch->active.runs[0].begin >= batch->turns.holder.begin &&
           batch->active.runs[batch->active.run_count - 1].end <= batch->turns.holder.end;
}

bool claim_turn(struct batch *batch)
{
    if (has_turn(batch))
        return true;
    suspend(batch, LANE_PARKED, batch->pc);
    return false;
}

VECTORISED bool start_next_turn(struct batch *batch)
{
    uint32_t first = UINT32_MAX, count = (uint32_t)batch->lane_count;
    for (uint32_t lane = 0; lane < count; lane++)
        first = MIN(first, (batch->turns.ranks.of_lane[lane] << 16 | lane) |
                               -(uint32_t)(batch->scheduler.state[lane] != LANE_PARKED));
    if (first == UINT32_MAX)
        return false;
    size_t lane = first & 0xffff, warp = first_lane_of_warp(batch, lane);
    bool is_in_lockstep = batch->options->seed && batch->options->seed != REVERSED_ORDER;
    batch->turns.holder =
        is_in_lockstep ? lane_range(warp, warp + lanes_in_warp(batch, warp)) : lane_range(lane, lane + 1);
    take_batch_turn(batch);
    flush_atomics(batch, first >> 16);
    wake(batch, batch->turns.holder, LANE_PARKED);
    return true;
}

void count_poll(struct batch *batch, const struct instruction *instruction)
{
    enum { PATIENCE = 4096, KNOWN_POLL = PATIENCE / 4 };
    struct running_launch *launch = batch->launch;
    struct poll_count *polls = &batch->turns.polls[batch->active.runs[0].begin];
    polls->count = polls->progress == launch->progress ? polls->count : 0;
    polls->progress = launch->progress;
    polls->count += instruction->access.polls ? KNOWN_POLL : 1;
    launch->idle_polls++;
    if (polls->count > PATIENCE) {
        launch->last_poll = instruction->location;
        polls->count = 0;
        suspend(batch, LANE_SPINNING, batch->pc);
    }
}

void wake_spinners(struct batch *batch)
{
    batch->turns.holder = lane_range(0, 0);
    batch->turns.woken_at = batch->launch->progress;
    wake(batch, lane_range(0, batch->lane_count), LANE_SPINNING);
}

void note_ordered_write(struct batch *batch, const struct span *span, size_t size, const uint64_t *values)
{
    for (size_t i = 0; i < span->count; i++) {
        if (memcmp(span->region->bytes + span_offset(span, i), &values[span->lane + i], size) != 0) {
            batch->launch->progress++;
            batch->launch->idle_polls = 0;
        }
    }
}
