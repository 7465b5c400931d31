/* Atomics. One whose result is read runs in its thread's turn. The rest, which are most, are logged while
 * the batch runs on, and applied later in the order in which the threads would have made them. */
#include "exec/batch.h"

/* Past this many entries, threads wait for their turn instead, which keeps the order and bounds memory. */
enum { LOG_LIMIT = 1 << 21, WAVE_LANES = 64 };

static struct float_op float_op_of(const struct batch *batch, const struct instruction *instruction,
                                   const struct region *region)
{
    struct float_op op = instruction->real;
    op.ftz = batch->options->flushes_atomics && op.result.bits == 32 && region->space == SPACE_GLOBAL;
    return op;
}

static void combine_floats(struct batch *batch, const struct instruction *instruction,
                           const struct region *region, struct lanes lanes, struct column result,
                           struct column old, struct column operand)
{
    struct float_op op = float_op_of(batch, instruction, region);
    const struct number_system *numbers = &batch->options->numbers;
    float_kernel *kernel =
        op.ftz ? numbers->select(numbers, &op) : batch->launch->loaded->kernels[instruction - batch->code];
    apply_float(batch, instruction, kernel, &op, lanes, result, (struct column[]){old, operand, old, old});
}

/* Each column is one lane. `operands` are the instruction's, after the address. */
static void apply_atomic(struct batch *batch, const struct instruction *instruction, struct region *region,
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

    for (const struct span *span = batch->spans; span < batch->spans + span_count; span++) {
        for (size_t i = 0, lane = span->lane; i < span->count; i++, lane++) {
            if (span->region)
                apply_atomic(
                    batch, instruction, span->region, span_offset(span, i),
                    (struct column[]){lane_of(batch, operands[0], lane), lane_of(batch, operands[1], lane)},
                    old);
            else
                load_junk(batch, instruction, old, 0);
            if (result.bits)
                result.bits[lane] = bits;
            if (result.tail && old.tail)
                memcpy(result.tail + lane * words, old.tail, words * sizeof bits);
        }
    }
    if (result.bits)
        set_origins(batch, instruction->result, NULL);
}

static void defer(struct batch *batch, const struct instruction *instruction, size_t span_count)
{
    for (const struct span *span = batch->spans; span < batch->spans + span_count; span++)
        if (span->region)
            atomic_log_add(&batch->log, instruction, span, read_column(batch, instruction->operands[1]),
                           is_observed(batch, instruction));
}

bool execute_atomic(struct batch *batch, const struct instruction *instruction)
{
    if (batch->log.count > LOG_LIMIT && !claim_order(batch))
        return false;
    size_t count = find_spans(batch, instruction);
    batch->float_operations += instruction->atomic == ATOMIC_FLOAT ? batch->active_count : 0;
    for (unsigned i = 1; batch->unwritten_slots && i < instruction->operand_count; i++)
        report_if_unwritten(batch, instruction, instruction->operands[i]);
    for (const struct span *span = batch->spans; span < batch->spans + count; span++) {
        if (span->region && batch->options->finds_races)
            watch_access(batch, instruction, span, ACCESS_ATOMIC);
        if (span->region && span->region->unwritten)
            update_unwritten(batch, instruction, span);
    }
    end_watch(batch);
    if (is_privileged(batch))
        apply_now(batch, instruction, count);
    else
        defer(batch, instruction, count);
    return true;
}

static void apply_next(struct batch *batch, struct atomic_queue *queue)
{
    size_t words = batch->tail_words, entry = queue->order[queue->applied++];
    uint64_t bits = 0;
    struct column value = {queue->values + entry, words ? queue->tails + entry * words : NULL};
    apply_atomic(batch, queue->instructions[entry], queue->region, queue->offsets[entry],
                 (struct column[]){value, value},
                 (struct column){&bits, words ? g_newa(uint64_t, words) : NULL});
}

/* Applies entries to distinct places as one batch of lanes. Places that only hash alike end the wave early,
 * which is harmless. */
static void apply_wave(struct batch *batch, struct atomic_queue *queue, size_t end)
{
    enum { BUCKET_BITS = 12 };
    size_t words = batch->tail_words, offsets[WAVE_LANES];
    uint64_t taken[(1 << BUCKET_BITS) / 64] = {0}, bits[2][WAVE_LANES];
    uint64_t *tails = words ? g_newa(uint64_t, 2 * words * WAVE_LANES) : NULL;
    struct column old = {bits[0], tails}, value = {bits[1], words ? tails + words * WAVE_LANES : NULL};
    uint16_t count = 0;
    for (; count < WAVE_LANES && queue->applied < end; count++, queue->applied++) {
        size_t entry = queue->order[queue->applied];
        offsets[count] = queue->offsets[entry];
        uint64_t bucket = offsets[count] * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS),
                 bit = UINT64_C(1) << bucket % 64;
        if (taken[bucket / 64] & bit)
            break;
        taken[bucket / 64] |= bit;
        value.bits[count] = queue->values[entry];
        for (size_t word = 0; word < words; word++)
            value.tail[count * words + word] = queue->tails[entry * words + word];
    }
    const struct instruction *instruction = queue->instructions[0];
    struct span wave = {.region = queue->region, .stride = UNEVEN, .count = count, .offsets = offsets};
    span_load(&wave, instruction->access.size, old);
    combine_floats(batch, instruction, queue->region, (struct lanes){1, &(struct lane_run){0, count}}, old,
                   old, value);
    span_store(&wave, instruction->access.size, old);
}

/* Lets the number system add the entries up in place, as far as it will. */
static void accumulate(struct batch *batch, struct atomic_queue *queue, size_t end)
{
    struct region *region = queue->region;
    const struct number_system *numbers = &batch->options->numbers;
    struct float_op op = float_op_of(batch, queue->instructions[0], region);
    if (!numbers->accumulate || op.code != FLOAT_ADD)
        return;
    flag_set(&region->changed);
    if (batch->tail_words)
        flag_set(&region->has_tails);
    queue->applied += numbers->accumulate(numbers, &op,
                                          &(struct scattered_terms){region->bytes,
                                                                    (uint8_t *)region->tails,
                                                                    queue->offsets,
                                                                    {queue->values, queue->tails},
                                                                    queue->order + queue->applied,
                                                                    end - queue->applied});
}

/* Counters and histograms. */
static void add_integers(struct atomic_queue *queue, size_t end)
{
    uint8_t *bytes = queue->region->bytes;
    bool is_wide = queue->instructions[0]->access.size == 8;
    flag_set(&queue->region->changed);
    for (size_t at = queue->applied; at < end; at++) {
        void *place = bytes + queue->offsets[queue->order[at]];
        uint64_t term = queue->values[queue->order[at]];
        if (is_wide)
            *(uint64_t *)place += term;
        else
            *(uint32_t *)place += (uint32_t)term;
    }
    queue->applied = MAX(queue->applied, end);
}

/* Up to place `end` in the order, in the quickest way that the entries allow. */
static void flush_queue(struct batch *batch, struct atomic_queue *queue, size_t end)
{
    const struct instruction *first = queue->instructions[0];
    if (!queue->goes_singly && first->atomic == ATOMIC_INTEGER && first->integer == INTEGER_ADD &&
        first->access.size >= 4 && !flag_is_set(&queue->region->has_tails))
        add_integers(queue, end);
    bool goes_singly = queue->goes_singly || first->atomic != ATOMIC_FLOAT;
    while (goes_singly && queue->applied < end)
        apply_next(batch, queue);
    /* A wave gets past the entry at which the number system stopped. */
    while (queue->applied < end) {
        accumulate(batch, queue, end);
        if (queue->applied < end)
            apply_wave(batch, queue, end);
    }
}

void flush_atomics(struct batch *batch, uint32_t last_rank)
{
    struct atomic_log *log = &batch->log;
    if (log->count == 0)
        return;
    atomic_log_sort(log, batch->rank, batch->lane_count, !batch->options->seed);
    if (log->has_global)
        take_turn(batch);
    bool is_done = true;
    for (guint i = 0; i < log->used; i++) {
        struct atomic_queue *queue = log->queues->pdata[i];
        flush_queue(batch, queue, atomic_queue_end(queue, last_rank));
        is_done &= queue->applied == atomic_queue_end(queue, UINT32_MAX);
    }
    if (is_done)
        atomic_log_empty(log);
}
