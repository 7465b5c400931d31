/* Atomics. One whose result is read runs in its thread's turn. The rest, which are most, are logged while
 * the batch runs on, and applied later in the order in which the threads would have made them. */
#include "exec/batch.h"

/* Past this many entries, threads wait for their turn instead, which keeps the order and bounds memory. */
enum { LOG_LIMIT = 1 << 21 };

struct float_op atomic_float_op(const struct batch *batch, const struct instruction *instruction,
                                const struct region *region)
{
    struct float_op op = instruction->real;
    op.ftz = batch->options->flushes_atomics && op.result.bits == 32 && region->space == SPACE_GLOBAL;
    return op;
}

void combine_floats(struct batch *batch, const struct instruction *instruction, const struct region *region,
                    struct lanes lanes, struct column result, struct column old, struct column operand)
{
    struct float_op op = atomic_float_op(batch, instruction, region);
    const struct number_system *numbers = &batch->options->numbers;
    float_kernel *kernel = op.ftz ? numbers->select(numbers, &op)
                                  : batch->launch->loaded->float_kernels[instruction - batch->code];
    apply_float(batch, instruction, kernel, &op, lanes, result, (struct column[]){old, operand, old, old});
}

void apply_atomic(struct batch *batch, const struct instruction *instruction, struct region *region,
                  size_t offset, const struct column *operands, struct column old)
{
    struct span span = {.region = region, .offset = offset, .count = 1};
    size_t size = instruction->access.size;
    span_load(&span, size, old);
    uint64_t bits = 0, before = *old.bits, operand = *operands[0].bits;
    struct column next = {&bits, NULL};
    switch (instruction->atomic) {
    case ATOMIC_INTEGER:
        bits = integer_apply(instruction->integer, instruction->type, before, operand);
        /* Floats are often ordered by their bits, and the winner keeps its tail. */
        if (instruction->integer == INTEGER_MIN || instruction->integer == INTEGER_MAX)
            next = bits == before ? old : operands[0];
        break;
    case ATOMIC_FLOAT:
        next.tail = batch->tail_words ? tail_of(batch, SLOT_SCRATCH) : NULL;
        combine_floats(batch, instruction, region, ONE_LANE, next, old, operands[0]);
        break;
    case ATOMIC_INCREMENT: bits = before >= operand ? 0 : before + 1; break;
    case ATOMIC_DECREMENT: bits = before == 0 || before > operand ? operand : before - 1; break;
    case ATOMIC_EXCHANGE: next = operands[0]; break;
    case ATOMIC_COMPARE_AND_SWAP: next = before == operand ? operands[1] : old; break;
    }
    if (instruction->access.ordered)
        note_ordered_write(batch, &span, size, next.bits);
    span_store(&span, size, next);
}

static struct column lane_of(const struct batch *batch, struct column column, size_t lane)
{
    return (struct column){column.bits + lane, column.tail ? column.tail + lane * batch->tail_words : NULL};
}

static void apply_now(struct batch *batch, const struct instruction *instruction, size_t span_count)
{
    size_t words = batch->tail_words;
    struct column operands[] = {read_column(batch, instruction->operands[1]),
                                read_column(batch, instruction->operands[2])};
    struct column result = {0};
    if (instruction->result != NO_SLOT)
        result = words ? tailed_column(batch, instruction->result) : read_column(batch, instruction->result);
    uint64_t bits = 0;
    struct column old = {&bits, words ? g_newa(uint64_t, words) : NULL};

    for (const struct span *span = batch->memory.spans; span < batch->memory.spans + span_count; span++) {
        for (size_t i = 0, lane = span->lane; i < span->count; i++, lane++) {
            if (span->region)
                apply_atomic(
                    batch, instruction, span->region, span_offset(span, i),
                    (struct column[]){lane_of(batch, operands[0], lane), lane_of(batch, operands[1], lane)},
                    old);
            else
                load_leftover(batch, instruction, old, 0);
            if (result.bits)
                result.bits[lane] = bits;
            if (result.tail && old.tail)
                memcpy(result.tail + lane * words, old.tail, words * sizeof bits);
        }
    }
    if (result.bits)
        set_taints(batch, instruction->result, NULL);
}

static void defer(struct batch *batch, const struct instruction *instruction, const struct span *span,
                  struct lanes lanes)
{
    atomic_log_add(&batch->log, instruction, span, lanes, read_column(batch, instruction->operands[1]),
                   is_observed(batch, instruction));
}

static void check_atomic(struct batch *batch, const struct instruction *instruction, size_t count)
{
    batch->work.float_operations += instruction->atomic == ATOMIC_FLOAT ? batch->active_count : 0;
    for (unsigned i = 1; batch->registers.taints.tainted_slots && i < instruction->operand_count; i++)
        report_use(batch, instruction, instruction->operands[i]);
    for (const struct span *span = batch->memory.spans; span < batch->memory.spans + count; span++) {
        if (span->region && batch->options->finds_races) {
            note_trust(batch, instruction, span->region);
            watch_access(batch, instruction, span);
        }
        if (span->region && span->region->states)
            update_taints(batch, instruction, span);
    }
    end_watch(batch);
}

bool execute_atomic(struct batch *batch, const struct instruction *instruction)
{
    if (batch->log.count > LOG_LIMIT && !claim_turn(batch))
        return false;
    size_t count = find_spans(batch, instruction);
    check_atomic(batch, instruction, count);
    if (has_turn(batch)) {
        apply_now(batch, instruction, count);
        return true;
    }
    for (const struct span *span = batch->memory.spans; span < batch->memory.spans + count; span++) {
        struct lane_run run = lane_range(span->lane, span->lane + span->count);
        if (span->region)
            defer(batch, instruction, span, (struct lanes){1, &run});
    }
    prepare_to_publish(batch);
    return true;
}

bool can_defer_atomic(const struct batch *batch)
{
    return batch->log.count <= LOG_LIMIT && !has_turn(batch);
}

void defer_packed_atomic(struct batch *batch, const struct instruction *instruction)
{
    check_atomic(batch, instruction, 1);
    defer(batch, instruction, batch->memory.spans, batch->packing.other_lanes);
    prepare_to_publish(batch);
}
