/* Branches and returns. Where the active lanes go different ways, they become ready at their next
 * instructions, and the scheduler chooses again. */
#include "decode/flow.h"
#include "exec/batch.h"

VECTORISED static size_t count_true(const struct batch *batch, const uint64_t *predicate)
{
    struct lane_run hull = active_hull(batch);
    uint32_t count = 0;
    for (size_t lane = hull.begin; lane < hull.end; lane++)
        count += (predicate[lane] != 0) & batch->scheduler.is_active[lane];
    return count;
}

/* Lanes that only jump to the end leave at once, so that the rest count as the whole batch. */
VECTORISED static void diverge(struct batch *batch, const struct instruction *branch, size_t taking)
{
    const uint64_t *restrict predicate = bits_of(batch, branch->operands[0]);
    struct scheduler *scheduler = &batch->scheduler;
    uint32_t target = branch->target, next = batch->pc + 1;
    bool leaves = batch->code[target].code == OP_EXIT, negated = branch->negated;
    struct lane_run hull = active_hull(batch);
    for (size_t lane = hull.begin; lane < hull.end; lane++) {
        uint32_t goes_to = (predicate[lane] != 0) != negated ? target : next;
        scheduler->resume_pc[lane] = scheduler->is_active[lane] ? goes_to : scheduler->resume_pc[lane];
    }
    for (size_t lane = hull.begin; leaves && lane < hull.end; lane++) {
        bool exits = scheduler->is_active[lane] & ((predicate[lane] != 0) != negated);
        scheduler->state[lane] = exits ? LANE_EXITED : scheduler->state[lane];
    }
    scheduler->live_count -= leaves ? taking : 0;
    deactivate(batch);
}

static void branch_spread(struct batch *batch, const struct instruction *branch)
{
    if (batch->packing.is_on)
        spread_operands(batch, branch);
    if (batch->registers.taints.tainted_slots)
        report_use(batch, branch, branch->operands[0]);
    size_t holds = count_true(batch, bits_of(batch, branch->operands[0]));
    size_t taking = branch->negated ? batch->active_count - holds : holds;
    if (taking == 0)
        batch->pc++;
    else if (taking == batch->active_count)
        batch->pc = branch->target;
    else
        diverge(batch, branch, taking);
}

/* If the lanes part, those that are further behind go on at once, as the scheduler would choose. Returns
 * false, with nothing done, if they would be joined or overtaken by others. */
VECTORISED static bool branch_packed(struct batch *batch, const struct instruction *branch)
{
    const uint64_t *predicate = packed_predicate(batch, branch);
    if (!predicate)
        return false;
    uint32_t next = batch->pc + 1;
    bool exits = batch->code[branch->target].code == OP_EXIT, takers_lead = branch->target < next && !exits;
    uint32_t first = takers_lead ? branch->target : next, second = takers_lead ? next : branch->target;
    bool first_if = takers_lead != branch->negated;
    uint8_t goes_first[MAX_LANES];
    uint32_t count = 0;
    for (size_t lane = 0, end = batch->active_count; lane < end; lane++) {
        goes_first[lane] = (predicate[lane] != 0) == first_if;
        count += goes_first[lane];
    }
    bool parts = count > 0 && count < batch->active_count;
    if (parts && (first >= batch->scheduler.rejoin_pc || first == second))
        return false;
    drop_last_reads(batch, branch);
    if (parts)
        narrow_packed(batch, goes_first, exits ? LANE_EXITED : LANE_READY, second);
    batch->pc = count ? first : second;
    return true;
}

void execute_branch(struct batch *batch, const struct instruction *instruction)
{
    enum { EFFORT_OF_DISPATCH = 64 };
    batch->watchdog.effort +=
        (batch->pc + 1 - batch->watchdog.effort_pc) * (batch->active_count + EFFORT_OF_DISPATCH);
    if (instruction->target <= batch->pc)
        count_loop(batch, instruction);
    if (is_call(instruction))
        note_call(batch);
    if (!instruction->operand_count)
        batch->pc = instruction->target;
    else if (!batch->packing.is_on || !branch_packed(batch, instruction))
        branch_spread(batch, instruction);
    batch->watchdog.effort_pc = batch->pc;
}

void execute_return(struct batch *batch, const struct instruction *instruction)
{
    const uint64_t *to = bits_of(batch, instruction->operands[0]);
    FOR_EACH_LANE(lane, batch->active) {
        if (to[lane] >= batch->program->instructions->len)
            fail_at(batch, instruction, lane, "overwrote its call stack");
        batch->scheduler.resume_pc[lane] = (uint32_t)to[lane];
    }
    deactivate(batch);
}
