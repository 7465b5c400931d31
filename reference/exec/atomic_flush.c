/* Applies the atomics that were put off, by the quickest way that keeps the order at each place. */
#include "exec/batch.h"

enum { WAVE_LANES = 64 };

/* Entries of a queue that are still to be applied, by their numbers. */
struct pending {
    const struct atomic_queue *queue;
    const uint32_t *next, *end;
};

static const struct instruction *instruction_of(const struct atomic_queue *queue, size_t entry)
{
    return queue->names_instructions ? queue->instructions[entry] : queue->first;
}

static void apply_entry(struct batch *batch, const struct atomic_queue *queue, size_t entry)
{
    size_t words = batch->tail_words;
    uint64_t bits = 0;
    struct column value = {queue->values + entry, words ? queue->tails + entry * words : NULL};
    apply_atomic(batch, instruction_of(queue, entry), queue->region, atomic_queue_offset(queue, entry),
                 (struct column[]){value, value},
                 (struct column){&bits, words ? g_newa(uint64_t, words) : NULL});
}

/* Applies float entries of one instruction, at distinct places, as one batch of lanes. */
static void apply_together(struct batch *batch, const struct atomic_queue *queue, const uint32_t *entries,
                           size_t count)
{
    size_t words = batch->tail_words, offsets[WAVE_LANES];
    uint64_t bits[3][WAVE_LANES], *tails = words ? g_newa(uint64_t, 3 * words * WAVE_LANES) : NULL;
    struct column columns[3];
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        columns[i] = (struct column){bits[i], words ? tails + i * words * WAVE_LANES : NULL};
    struct column old = columns[0], value = columns[1], result = columns[2];
    for (size_t lane = 0; lane < count; lane++) {
        offsets[lane] = atomic_queue_offset(queue, entries[lane]);
        value.bits[lane] = queue->values[entries[lane]];
        for (size_t word = 0; word < words; word++)
            value.tail[lane * words + word] = queue->tails[entries[lane] * words + word];
    }
    const struct instruction *instruction = instruction_of(queue, entries[0]);
    struct span wave = {
        .region = queue->region, .stride = UNEVEN, .count = (uint32_t)count, .offsets = offsets};
    struct lane_run lanes = lane_range(0, count);
    span_load(&wave, instruction->access.size, old);
    combine_floats(batch, instruction, queue->region, (struct lanes){1, &lanes}, result, old, value);
    span_store(&wave, instruction->access.size, result);
}

/* Takes the next entries, as long as their places are distinct. Places that only hash alike end the wave
 * early, which is harmless. */
static size_t take_wave(struct pending *pending, uint32_t *entries)
{
    enum { BUCKET_BITS = 12 };
    uint64_t taken[(1 << BUCKET_BITS) / 64] = {0};
    size_t count = 0;
    for (; count < WAVE_LANES && pending->next < pending->end; pending->next++) {
        uint64_t bucket = pending->queue->offsets[*pending->next] * GOLDEN_RATIO >> (64 - BUCKET_BITS);
        uint64_t bit = UINT64_C(1) << bucket % 64;
        if (taken[bucket / 64] & bit)
            break;
        taken[bucket / 64] |= bit;
        entries[count++] = *pending->next;
    }
    return count;
}

/* The order within a wave does not matter, so its entries go instruction by instruction. */
static void apply_wave(struct batch *batch, struct pending *pending)
{
    const struct atomic_queue *queue = pending->queue;
    uint32_t entries[WAVE_LANES], alike[WAVE_LANES];
    for (size_t count = take_wave(pending, entries); count > 0;) {
        const struct instruction *instruction = instruction_of(queue, entries[0]);
        size_t alike_count = 0, others = 0;
        for (size_t i = 0; i < count; i++) {
            uint32_t entry = alike[alike_count] = entries[others] = entries[i];
            bool is_alike = instruction_of(queue, entry) == instruction;
            alike_count += is_alike;
            others += !is_alike;
        }
        apply_together(batch, queue, alike, alike_count);
        count = others;
    }
}

/* Lets the number system add the entries up in place, as far as it will, unless an observer must see them. */
static void accumulate(struct batch *batch, struct pending *pending)
{
    const struct atomic_queue *queue = pending->queue;
    struct region *region = queue->region;
    const struct number_system *numbers = &batch->options->numbers;
    struct float_op op = atomic_float_op(batch, queue->first, region);
    if (!numbers->accumulate || queue->names_instructions || is_huge(region) || op.code != FLOAT_ADD)
        return;
    flag_set(&region->changed);
    if (batch->tail_words)
        flag_set(&region->has_tails);
    struct scattered_terms terms = {.bytes = region->bytes,
                                    .tails = (uint8_t *)region->tails,
                                    .offsets = queue->offsets,
                                    .values = {queue->values, queue->tails},
                                    .order = pending->next,
                                    .count = (size_t)(pending->end - pending->next)};
    unsigned precision = 0;
    terms.precision_to_keep_terms = batch->options->finds_unwritten ? &precision : NULL;
    pending->next += numbers->accumulate(numbers, &op, &terms);
    note_precision_to_keep_terms(batch, precision);
}

/* Counters and histograms. */
static void add_integers(struct pending pending)
{
    const struct atomic_queue *queue = pending.queue;
    uint8_t *bytes = queue->region->bytes;
    bool is_wide = queue->first->access.size == 8;
    flag_set(&queue->region->changed);
    for (const uint32_t *entry = pending.next; entry < pending.end; entry++) {
        void *place = bytes + atomic_queue_offset(queue, *entry);
        if (is_wide)
            *(uint64_t *)place += queue->values[*entry];
        else
            *(uint32_t *)place += (uint32_t)queue->values[*entry];
    }
}

static void apply_all(struct batch *batch, struct pending pending)
{
    const struct atomic_queue *queue = pending.queue;
    const struct instruction *first = queue->first;
    if (pending.next == pending.end)
        return;
    if (!queue->is_mixed && first->atomic == ATOMIC_FLOAT) {
        /* A wave gets past the entry at which the number system stopped. */
        while (pending.next < pending.end) {
            accumulate(batch, &pending);
            if (pending.next < pending.end)
                apply_wave(batch, &pending);
        }
    } else if (!queue->is_mixed && first->atomic == ATOMIC_INTEGER && first->integer == INTEGER_ADD &&
               first->access.size >= 4 && !flag_is_set(&queue->region->has_tails)) {
        add_integers(pending);
    } else {
        while (pending.next < pending.end)
            apply_entry(batch, queue, *pending.next++);
    }
}

void sort_atomics(struct batch *batch)
{
    atomic_log_sort(&batch->log, &batch->turns.ranks);
}

void flush_atomics(struct batch *batch, uint32_t last_rank)
{
    struct atomic_log *log = &batch->log;
    if (log->count == 0)
        return;
    sort_atomics(batch);
    if (log->has_global)
        take_batch_turn(batch);
    bool is_done = true;
    for (guint i = 0; i < log->used; i++) {
        struct atomic_queue *queue = log->queues->pdata[i];
        size_t end = MAX(queue->applied, atomic_queue_end(queue, last_rank));
        apply_all(batch, (struct pending){queue, queue->order + queue->applied, queue->order + end});
        queue->applied = end;
        is_done &= end == atomic_queue_end(queue, UINT32_MAX);
    }
    if (is_done)
        atomic_log_empty(log);
}

void flush_shard(struct batch *batch, const struct atomic_log *log, unsigned shard)
{
    for (guint i = 0; i < log->used; i++) {
        const struct atomic_queue *queue = log->queues->pdata[i];
        apply_all(batch, (struct pending){queue, queue->order + queue->shard_starts[shard],
                                          queue->order + queue->shard_starts[shard + 1]});
    }
}
