/* Finds the reads by which one thread waits for another, and decides which accesses must keep thread order.
 */
#include "decode/dataflow.h"

#include <string.h>

static bool branches_on(const struct instruction *instruction, const bool *values)
{
    return instruction->code == OP_BRANCH && instruction->operand_count &&
           is_marked(values, instruction->operands[0]);
}

/* The instructions from `first` to `last`, which is a branch back to the first. */
struct loop {
    const struct routine *routine;
    uint32_t first, last;
};

static bool is_exit_test(struct loop loop, uint32_t at)
{
    const struct instruction *branch = &routine_code(loop.routine)[at];
    return branch->code == OP_BRANCH && branch->operand_count &&
           (leaves_loop_body(branch, loop.first, loop.last) ||
            leaves_loop_body(branch + 1, loop.first, loop.last));
}

/* By instruction: whether it steps a register from which the loop's end is computed. Free it with g_free. */
static bool *find_steps(struct loop loop)
{
    const struct instruction *code = routine_code(loop.routine);
    g_autofree bool *decides_end = g_new0(bool, loop.routine->register_count);
    bool *is_step = g_new0(bool, loop.last + 1);
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t at = loop.last + 1; at-- > loop.first;) {
            bool matters = is_exit_test(loop, at) ||
                           (is_computation(&code[at]) && is_marked(decides_end, code[at].result));
            for (unsigned i = 0; matters && i < code[at].operand_count; i++) {
                slot_index operand = code[at].operands[i];
                is_step[at] |= operand == code[at].result;
                if (is_register(operand) && !decides_end[operand])
                    grew = decides_end[operand] = true;
            }
        }
    }
    return is_step;
}

/* By instruction: whether control can get there from `from` without a step. A branch back is noted but not
 * followed. Free it with g_free. */
static bool *reach_without_step(struct loop loop, const bool *is_step, uint32_t from)
{
    const struct instruction *code = routine_code(loop.routine);
    bool *is_reached = g_new0(bool, loop.routine->instructions->len + 1);
    for (uint32_t at = from; at <= loop.last; at++) {
        if ((at > from && !is_reached[at]) || is_step[at])
            continue;
        bool is_branch = code[at].code == OP_BRANCH;
        if (is_branch)
            is_reached[code[at].target] = true;
        is_reached[at + 1] |= !is_branch || code[at].operand_count > 0;
    }
    return is_reached;
}

/* Whether a loop that counts towards its end has a way round, through the read, on which it does not count,
 * as in `while (k >= 0) if (ready[k]) k--;`. */
static bool can_mark_time(struct loop loop, uint32_t read)
{
    g_autofree bool *is_step = find_steps(loop);
    g_autofree bool *from_start = reach_without_step(loop, is_step, loop.first);
    g_autofree bool *from_read = reach_without_step(loop, is_step, read);
    bool counts = memchr(is_step, true, loop.last + 1) != NULL;
    return counts && (read == loop.first || from_start[read]) && from_read[loop.first];
}

/* Whether the value read at `at` decides when a loop around it ends. */
static bool ends_own_loop(const struct routine *routine, uint32_t at)
{
    const struct instruction *code = routine_code(routine), *read = &code[at];
    g_autofree bool *reached = follow_value(routine, read->result, is_computation);
    /* A swap that expects what it last saw is a retry, which waits for nobody. */
    if (is_compare_and_swap(read) && is_marked(reached, read->operands[1]))
        return false;
    for (uint32_t last = at; last < routine->instructions->len; last++) {
        uint32_t first = code[last].target;
        if (code[last].code != OP_BRANCH || first > at)
            continue;
        struct loop loop = {routine, first, last};
        bool decides = false, is_tested = false, has_barrier = false;
        for (uint32_t i = first; i <= last; i++) {
            has_barrier |= code[i].code == OP_BARRIER;
            is_tested |= branches_on(&code[i], reached);
            decides |= branches_on(&code[i], reached) && is_exit_test(loop, i);
        }
        decides = decides || (is_tested && can_mark_time(loop, at));
        /* A block that has barriers needs no other way to wait for its own threads. */
        bool can_wait = read->access.strong || !has_barrier || read->access.space != SPACE_SHARED;
        if (decides && can_wait)
            return true;
    }
    return false;
}

static bool may_share_memory(const struct access *a, const struct access *b)
{
    return a->space == b->space && (a->origins == b->origins || (a->origins & b->origins));
}

/* Compilers and programmers both take the first look at a flag out of its loop. That read then decides
 * whether the loop is entered: its value reaches a branch over a read that polls, or the next read to come is
 * one. */
static bool starts_poll(const struct routine *routine, uint32_t at)
{
    const struct instruction *code = routine_code(routine);
    g_autofree bool *reached = follow_value(routine, code[at].result, is_computation);
    bool is_tested = false;
    for (uint32_t next = at + 1; next < routine->instructions->len; next++) {
        is_tested |= branches_on(&code[next], reached);
        if (code[next].access.polls)
            return is_tested && may_share_memory(&code[at].access, &code[next].access);
    }
    return false;
}

static bool may_poll(const struct instruction *instruction)
{
    const struct access *access = &instruction->access;
    bool reads =
        (instruction->code == OP_LOAD || instruction->code == OP_ATOMIC) && is_register(instruction->result);
    return reads && access->space != SPACE_LOCAL && (access->strong || access->is_volatile);
}

void routine_find_polls(const struct routine *routine, struct program *program)
{
    struct instruction *code = routine_code(routine);
    bool has_poll = false;
    for (uint32_t at = 0; at < routine->instructions->len; at++) {
        if (!may_poll(&code[at]))
            continue;
        bool caller_may_loop =
            code[at].access.strong && code[at].code == OP_LOAD && !routine->function->is_kernel;
        code[at].access.polls = caller_may_loop || ends_own_loop(routine, at);
        code[at].access.ordered |= code[at].access.strong;
        has_poll |= code[at].access.polls;
    }
    for (uint32_t at = routine->instructions->len; has_poll && at-- > 0;)
        if (may_poll(&code[at]) && code[at].access.is_volatile && !code[at].access.polls)
            code[at].access.polls = starts_poll(routine, at);
    program->has_polling |= has_poll;
}

/* Whatever may be a signal must run in its thread's turn. With signals about, that is every integer
 * atomic, even when nothing reads its result. With polls it is every volatile access too. */
void program_settle_order(struct program *program)
{
    program->has_signals = program->has_polling;
    FOR_EACH_INSTRUCTION(instruction, program->instructions)
        program->has_signals |= instruction->code == OP_FENCE || instruction->access.ordering.releases;
    FOR_EACH_INSTRUCTION(instruction, program->instructions) {
        struct access *access = &instruction->access;
        if (instruction->code == OP_ATOMIC && instruction->atomic != ATOMIC_FLOAT)
            access->ordered |= program->has_signals || instruction->atomic >= ATOMIC_EXCHANGE;
        access->ordered |= access->is_volatile && program->has_polling && access->space != SPACE_LOCAL;
        bool may_fail_in_order = instruction->code == OP_TRAP && instruction->target <= TRAP_ASSERTION;
        program->has_ordered |=
            access->ordered || instruction->code == OP_PRINTF || program->has_heap || may_fail_in_order;
    }
}
