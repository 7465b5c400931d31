/* Loads and stores. */
#include "exec/batch.h"

/* Memory with atomics still to be applied must be reached in thread order, which applies them. */
static bool sees_all_atomics(struct batch *batch, size_t span_count)
{
    for (size_t i = 0; batch->log.count && i < span_count; i++)
        if (atomic_log_has(&batch->log, batch->memory.spans[i].region))
            return claim_turn(batch);
    return true;
}

/* A tile is usually filled, and then read many times over. One look at it serves all those reads. */
static bool reads_written_tile(struct batch *batch, const struct instruction *instruction)
{
    if (!instruction->access.is_unrivalled)
        return false;
    if (batch->memory.passed_barrier && !batch->memory.shared_is_written)
        batch->memory.shared_is_written = shared_memory_is_written(batch);
    batch->memory.passed_barrier = false;
    return batch->memory.shared_is_written;
}

static struct column column_to_load(struct batch *batch, slot_index slot, bool has_tails)
{
    if (has_tails)
        return tailed_column(batch, slot);
    drop_tail(batch, slot);
    return (struct column){bits_of(batch, slot), NULL};
}

static void load_spans(struct batch *batch, const struct instruction *instruction, size_t count)
{
    size_t size = instruction->access.size;
    const struct span *spans = batch->memory.spans;
    bool has_tails = false;
    for (size_t i = 0; batch->tail_words && i < count; i++)
        has_tails |= spans[i].region && flag_is_set(&spans[i].region->has_tails);
    struct column value = column_to_load(batch, instruction->result, has_tails);

    for (const struct span *span = spans; span < spans + count; span++) {
        if (!span->region) {
            load_leftover(batch, instruction, value, span->lane);
            continue;
        }
        const struct shadow *shadow = &span->region->shadow;
        note_trust(batch, instruction, span->region);
        if ((shadow->is_watched || shadow->has_only_atomics) && !is_unrivalled(batch, &instruction->access))
            watch_access(batch, instruction, span);
        span_load(span, size, value);
    }
    if (batch->options->finds_unwritten)
        load_taints(batch, instruction, spans, reads_written_tile(batch, instruction) ? 0 : count);
    end_watch(batch);
}

static void store_spans(struct batch *batch, const struct instruction *instruction, size_t count)
{
    struct column value = read_column(batch, instruction->operands[1]);
    for (const struct span *span = batch->memory.spans; span < batch->memory.spans + count; span++) {
        if (!span->region)
            continue;
        if (batch->options->finds_races)
            watch_access(batch, instruction, span);
        if (instruction->access.ordered)
            note_ordered_write(batch, span, instruction->access.size, value.bits);
        span_store(span, instruction->access.size, value);
        batch->memory.shared_is_written &= !batch->registers.taints.tainted_slots;
        if (span->region->states || batch->registers.taints.tainted_slots)
            store_taints(batch, instruction, span);
    }
    end_watch(batch);
}

static void transfer_spans(struct batch *batch, const struct instruction *instruction, size_t count)
{
    if (instruction->code == OP_LOAD)
        load_spans(batch, instruction, count);
    else
        store_spans(batch, instruction, count);
}

bool execute_transfer(struct batch *batch, const struct instruction *instruction)
{
    size_t count = find_spans(batch, instruction);
    if (!sees_all_atomics(batch, count))
        return false;
    transfer_spans(batch, instruction, count);
    return true;
}

/* A finding about unwritten memory names its thread. */
static bool may_read_unwritten(struct batch *batch, const struct instruction *instruction,
                               const struct span *span)
{
    return instruction->code != OP_STORE && batch->options->finds_unwritten &&
           !reads_written_tile(batch, instruction) && !span_is_written(span, instruction->access.size);
}

bool access_packed(struct batch *batch, const struct instruction *instruction)
{
    const struct span *span = batch->memory.spans;
    if (!find_packed_span(batch, instruction) || may_read_unwritten(batch, instruction, span))
        return false;
    if (instruction->code == OP_ATOMIC)
        defer_packed_atomic(batch, instruction);
    else if (atomic_log_has(&batch->log, span->region))
        return false;
    else
        transfer_spans(batch, instruction, 1);
    return true;
}
