/* Which lanes run next. Those furthest behind in the program go first, so that diverged lanes meet again.
 * At an instruction whose outcome depends on thread order, lanes park; when no other lane can run, they
 * take their turns one at a time (a warp at a time in lockstep), each up to its next synchronisation. */
#include "exec/batch.h"
#include "ptx/flow.h"

static struct lane_run lane_range(size_t begin, size_t end)
{
    return (struct lane_run){(uint16_t)begin, (uint16_t)end};
}

void rank_lanes(struct batch *batch)
{
    const struct running_launch *launch = batch->launch;
    if (!batch->options->seed) {
        for (uint32_t lane = 0; lane < batch->lane_count; lane++)
            batch->rank[lane] = lane;
        return;
    }
    if (batch->options->seed == REVERSED_ORDER) {
        for (size_t lane = 0, width = batch->width; lane < batch->lane_count; lane++)
            batch->rank[lane] = (uint32_t)(lane / width * width + width - 1 - lane % width);
        return;
    }
    uint64_t seed =
        scramble(scramble(batch->options->seed + launch->number) + batch->first_thread) + batch->shuffles++;
    uint32_t order[MAX_LANES] = {0}, warps = 0;
    for (size_t lane = 0; lane < batch->lane_count; lane += lanes_in_warp(batch, lane), warps++) {
        uint64_t other = scramble(scramble(seed) + warps) % (warps + 1);
        order[warps] = order[other];
        order[other] = warps;
    }
    for (size_t lane = 0, warp = 0; lane < batch->lane_count; warp++)
        for (size_t end = lane + lanes_in_warp(batch, lane); lane < end; lane++)
            batch->rank[lane] = order[warp];
}

void schedule_begin(struct batch *batch)
{
    batch->pc = batch->effort_pc = batch->program->entry;
    batch->awake = batch->runs[0] = lane_range(0, batch->lane_count);
    batch->active = (struct lanes){1, batch->runs};
    batch->active_count = batch->live_count = batch->lane_count;
    batch->rejoin_pc = NO_INSTRUCTION;
    batch->privileged = lane_range(0, 0);
    batch->has_turn = !batch->launch->is_parallel;
    batch->shuffles = batch->effort = 0;
    if (batch->program->has_ordered)
        memset(batch->polls, 0, batch->lane_count * sizeof *batch->polls);
    memset(batch->state, LANE_READY, batch->lane_count);
    if (batch->most_loops)
        memset(batch->loops, 0, sizeof batch->loops);
    batch->most_loops = 0;
    if (order_matters(batch->launch->request))
        rank_lanes(batch);
}

VECTORISED void suspend(struct batch *batch, enum lane_state state, uint32_t pc)
{
    FOR_EACH_RUN(run, batch->active)
        memset(batch->state + run->begin, (int)state, (size_t)(run->end - run->begin));
    uint32_t *resume_pc = batch->resume_pc;
    if (state != LANE_EXITED)
        FOR_EACH_LANE(lane, batch->active)
            resume_pc[lane] = pc;
    batch->live_count -= state == LANE_EXITED ? batch->active_count : 0;
    batch->active_count = batch->active.run_count = 0;
}

/* Makes the active lanes those of `range` that `chosen` marks with 1. */
static void activate(struct batch *batch, const uint8_t *chosen, struct lane_run range)
{
    const uint8_t *at = chosen + range.begin, *end = chosen + range.end;
    batch->active_count = batch->active.run_count = 0;
    batch->is_listed = false;
    while ((at = memchr(at, 1, (size_t)(end - at)))) {
        const uint8_t *gap = memchr(at, 0, (size_t)(end - at));
        gap = gap ? gap : end;
        batch->runs[batch->active.run_count++] = lane_range((size_t)(at - chosen), (size_t)(gap - chosen));
        batch->active_count += (size_t)(gap - at);
        at = gap;
    }
}

VECTORISED static bool gather_ready_lanes(struct batch *batch)
{
    const uint8_t *state = batch->state;
    const uint32_t *resume_pc = batch->resume_pc;
    size_t begin = batch->awake.begin, end = batch->awake.end;
    uint32_t ready_at[MAX_LANES], lowest = NO_INSTRUCTION, next = NO_INSTRUCTION;
    for (size_t lane = begin; lane < end; lane++) {
        ready_at[lane] = resume_pc[lane] | -(uint32_t)(state[lane] != LANE_READY);
        lowest = MIN(lowest, ready_at[lane]);
    }
    if (lowest == NO_INSTRUCTION)
        return false;
    uint8_t chosen[MAX_LANES];
    for (size_t lane = begin; lane < end; lane++) {
        chosen[lane] = ready_at[lane] == lowest;
        next = MIN(next, ready_at[lane] | -(uint32_t)chosen[lane]);
    }
    activate(batch, chosen, batch->awake);
    batch->pc = batch->effort_pc = lowest;
    batch->rejoin_pc = next;
    return true;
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
    uint64_t loops = batch->loops[lane];
    if (loops < PERIOD || loops % PERIOD > 1 || batch->tail_words)
        return false;
    uint64_t before = batch->loop_digest;
    batch->loop_digest = digest_of_lane(batch, lane) + loops / PERIOD;
    bool is_still = before == batch->loop_digest && loops % PERIOD == 1;
    for (const struct instruction *step = &batch->code[branch->target]; is_still && step < branch; step++)
        is_still = step->code == OP_INTEGER || step->code == OP_FLOAT || step->code == OP_BRANCH;
    return is_still;
}

/* A loop that never ends is told by its rounds, or, where they are long or wide, by some seconds of work. */
static void count_loop(struct batch *batch, const struct instruction *branch)
{
    static const uint64_t EFFORT_LIMIT = UINT64_C(1) << 34;
    size_t lane = batch->runs[0].begin;
    uint64_t loops = ++batch->loops[lane], limit = batch->launch->machine->loop_limit;
    batch->most_loops = MAX(batch->most_loops, loops);
    batch->effort = branch->counts ? 0 : batch->effort;
    if (is_standing_still(batch, branch, lane))
        fail_at(batch, branch, lane,
                "will never leave this loop: a round changes nothing. If it waits for another thread, the "
                "flag must be volatile or atomic");
    else if (loops > limit || (batch->effort > EFFORT_LIMIT && limit != UINT64_MAX))
        fail_at(batch, branch, lane,
                "is still in this loop after %" G_GUINT64_FORMAT " rounds; if it does end, use --force",
                loops - 1);
    if (is_stopped(batch->launch, batch->index))
        suspend(batch, LANE_EXITED, batch->pc);
}

VECTORISED static size_t count_true(struct lanes lanes, const uint64_t *predicate)
{
    size_t count = 0;
    FOR_EACH_LANE(lane, lanes)
        count += predicate[lane] != 0;
    return count;
}

/* Lanes that only jump to the end leave at once, so that the rest count as the whole batch. */
VECTORISED static void diverge(struct batch *batch, const struct instruction *branch, size_t taking)
{
    const uint64_t *restrict predicate = bits_of(batch, branch->operands[0]);
    uint32_t *restrict resume_pc = batch->resume_pc, target = branch->target, next = batch->pc + 1;
    uint8_t *restrict state = batch->state,
                      taken_state = batch->code[target].code == OP_EXIT ? LANE_EXITED : LANE_READY;
    bool negated = branch->negated;
    FOR_EACH_LANE(lane, batch->active) {
        bool takes = (predicate[lane] != 0) != negated;
        resume_pc[lane] = takes ? target : next;
        state[lane] = takes ? taken_state : LANE_READY;
    }
    batch->live_count -= taken_state == LANE_EXITED ? taking : 0;
    batch->active_count = batch->active.run_count = 0;
}

void execute_branch(struct batch *batch, const struct instruction *instruction)
{
    enum { EFFORT_OF_DISPATCH = 64 };
    batch->effort += (batch->pc + 1 - batch->effort_pc) * (batch->active_count + EFFORT_OF_DISPATCH);
    if (instruction->target <= batch->pc)
        count_loop(batch, instruction);
    if (is_in_callee(batch->program, instruction->target) && !is_in_callee(batch->program, batch->pc))
        note_call(batch);
    size_t taking = batch->active_count;
    if (instruction->operand_count) {
        if (batch->taints.tainted_slots)
            report_use(batch, instruction, instruction->operands[0]);
        size_t holds = count_true(batch->active, bits_of(batch, instruction->operands[0]));
        taking = instruction->negated ? batch->active_count - holds : holds;
    }
    if (taking == 0)
        batch->pc++;
    else if (taking == batch->active_count)
        batch->pc = instruction->target;
    else
        diverge(batch, instruction, taking);
    batch->effort_pc = batch->pc;
}

void execute_return(struct batch *batch, const struct instruction *instruction)
{
    const uint64_t *to = bits_of(batch, instruction->operands[0]);
    FOR_EACH_LANE(lane, batch->active) {
        if (to[lane] >= batch->program->instructions->len)
            fail_at(batch, instruction, lane, "overwrote its call stack");
        batch->resume_pc[lane] = (uint32_t)to[lane];
    }
    batch->active_count = batch->active.run_count = 0;
}

VECTORISED unsigned states_in(const struct batch *batch, size_t begin, size_t end)
{
    uint8_t states = 0;
    for (size_t lane = begin; lane < end; lane++)
        states |= batch->state[lane];
    return states;
}

bool is_privileged(const struct batch *batch)
{
    return batch->runs[0].begin >= batch->privileged.begin &&
           batch->runs[batch->active.run_count - 1].end <= batch->privileged.end;
}

bool claim_order(struct batch *batch)
{
    if (is_privileged(batch))
        return true;
    suspend(batch, LANE_PARKED, batch->pc);
    return false;
}

static void wake(struct batch *batch, struct lane_run range, enum lane_state state)
{
    batch->awake = range;
    for (size_t lane = range.begin; lane < range.end; lane++)
        if (batch->state[lane] == state)
            batch->state[lane] = LANE_READY;
}

VECTORISED static bool start_next_turn(struct batch *batch)
{
    uint32_t first = UINT32_MAX, count = (uint32_t)batch->lane_count;
    for (uint32_t lane = 0; lane < count; lane++)
        first = MIN(first, (batch->rank[lane] << 16 | lane) | -(uint32_t)(batch->state[lane] != LANE_PARKED));
    if (first == UINT32_MAX)
        return false;
    size_t lane = first & 0xffff, warp = first_lane_of_warp(batch, lane);
    bool is_in_lockstep = batch->options->seed && batch->options->seed != REVERSED_ORDER;
    batch->privileged =
        is_in_lockstep ? lane_range(warp, warp + lanes_in_warp(batch, warp)) : lane_range(lane, lane + 1);
    take_turn(batch);
    flush_atomics(batch, first >> 16);
    wake(batch, batch->privileged, LANE_PARKED);
    return true;
}

void count_poll(struct batch *batch, const struct instruction *instruction)
{
    enum { PATIENCE = 4096, KNOWN_POLL = PATIENCE / 4 };
    struct running_launch *launch = batch->launch;
    struct poll_count *polls = &batch->polls[batch->runs[0].begin];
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
    batch->privileged = lane_range(0, 0);
    batch->woken_at = batch->launch->progress;
    wake(batch, lane_range(0, batch->lane_count), LANE_SPINNING);
}

bool schedule(struct batch *batch, enum batch_outcome *outcome)
{
    enum { EFFORT_OF_CHOOSING = 512 };
    for (;;) {
        batch->effort += EFFORT_OF_CHOOSING + batch->lane_count;
        if (is_stopped(batch->launch, batch->index) || batch->live_count == 0) {
            *outcome = batch->live_count ? BATCH_STOPPED : BATCH_DONE;
            return false;
        }
        if (gather_ready_lanes(batch))
            return true;
        if (release_waiting_lanes(batch) || start_next_turn(batch))
            continue;
        unsigned states = states_in(batch, 0, batch->lane_count);
        if (states & LANE_REJOINING) {
            batch->privileged = lane_range(0, 0);
            wake(batch, lane_range(0, batch->lane_count), LANE_REJOINING);
        } else if (!(states & LANE_SPINNING)) {
            release_stuck_warps(batch);
        } else if (batch->woken_at != batch->launch->progress) {
            wake_spinners(batch);
        } else {
            *outcome = BATCH_STALLED;
            return false;
        }
    }
}
