/* Branches and returns. Where the active lanes go different ways, all of them become ready at their next
 * instruction, and the scheduler chooses again. */
#include "exec/batch.h"
#include "ptx/flow.h"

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
    uint32_t *restrict resume_pc = batch->scheduler.resume_pc, target = branch->target, next = batch->pc + 1;
    uint8_t *restrict state = batch->scheduler.state,
                      taken_state = batch->code[target].code == OP_EXIT ? LANE_EXITED : LANE_READY;
    bool negated = branch->negated;
    FOR_EACH_LANE(lane, batch->active) {
        bool takes = (predicate[lane] != 0) != negated;
        resume_pc[lane] = takes ? target : next;
        state[lane] = takes ? taken_state : LANE_READY;
    }
    batch->scheduler.live_count -= taken_state == LANE_EXITED ? taking : 0;
    batch->active_count = batch->active.run_count = 0;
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
        size_t holds = count_true(batch->active, bits_of(batch, instruction->operands[0]));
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
    batch->active_count = batch->active.run_count = 0;
}
