/* Branches and returns. Where the active lanes go different ways, all of them become ready at their next
 * instruction, and the scheduler chooses again. */
#include "exec/batch.h"
#include "ptx/flow.h"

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

void execute_branch(struct batch *batch, const struct instruction *instruction)
{
    enum { EFFORT_OF_DISPATCH = 64 };
    batch->watchdog.effort +=
        (batch->pc + 1 - batch->watchdog.effort_pc) * (batch->active_count + EFFORT_OF_DISPATCH);
    if (instruction->target <= batch->pc)
        count_loop(batch, instruction);
    if (is_call(instruction))
        note_call(batch);
    size_t taking = batch->active_count;
    if (instruction->operand_count) {
        if (batch->registers.taints.tainted_slots)
            report_use(batch, instruction, instruction->operands[0]);
        size_t holds = count_true(batch, bits_of(batch, instruction->operands[0]));
        taking = instruction->negated ? batch->active_count - holds : holds;
    }
    if (taking == 0)
        batch->pc++;
    else if (taking == batch->active_count)
        batch->pc = instruction->target;
    else
        diverge(batch, instruction, taking);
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
