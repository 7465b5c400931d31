/* Loads and stores. */
#include "exec/batch.h"

struct conflict_context {
    struct batch *batch;
    const struct region *region;
};

/* A conflict between batches says only that order matters. The run in order then finds who and where. */
static void report_conflict(void *data, const struct access_run *access, const struct conflict *conflict)
{
    const struct conflict_context *context = data;
    struct batch *batch = context->batch;
    if (!conflict->other_author) {
        demand_order(batch);
        return;
    }
    struct finding finding = finding_at(batch, FINDING_RACE, access->author, conflict->lane);
    finding.sites[1] = finding.sites[0];
    finding.sites[0] = site_of_thread(batch->launch, conflict->other_author, conflict->other_thread);
    finding.lacks_fence = conflict->lacks_fence;
    finding.leaves_block = finding.sites[0].block != finding.sites[1].block;
    finding.leaves_warp =
        finding.leaves_block || finding.sites[0].thread / WARP_SIZE != finding.sites[1].thread / WARP_SIZE;
    finding.place = describe_place(batch, context->region, conflict->offset, access->size);
    findings_add(batch->launch->machine->findings, &finding);
}

void watch_access(struct batch *batch, const struct instruction *instruction, const struct span *span,
                  enum access_kind kind)
{
    struct region *region = span->region;
    if (!region->shadow.is_watched) {
        /* The kernel's pointers were traced wrongly. In order, all memory is watched. */
        bool is_unforeseen =
            region->shadow.has_only_atomics ? instruction->code != OP_ATOMIC : kind >= ACCESS_WRITE;
        if (is_unforeseen && region->space == SPACE_GLOBAL && batch->options->finds_races)
            demand_order(batch);
        return;
    }
    if (region != batch->locked && region != &batch->shared) {
        end_watch(batch);
        g_mutex_lock(&region->shadow.lock);
        batch->locked = region;
    }
    const struct access *access = &instruction->access;
    for (size_t i = 0; access->ordered && instruction->code != OP_STORE && i < span->count; i++)
        order_acquire(&batch->order, span->lane + i, region->bytes + span_offset(span, i));
    struct access_run run = {.kind = kind,
                             .lane = span->lane,
                             .count = span->count,
                             .offset = span->offset,
                             .size = access->size,
                             .stride = span->stride,
                             .offsets = span->offsets,
                             .author = instruction,
                             .memory = region->bytes,
                             .values = bits_of(batch, instruction->operands[1])};
    shadow_check(&region->shadow, &batch->order, &run, report_conflict,
                 &(struct conflict_context){batch, region});
    for (size_t i = 0; access->ordered && kind == ACCESS_ATOMIC && i < span->count; i++)
        order_release(&batch->order, span->lane + i, region->bytes + span_offset(span, i));
}

void end_watch(struct batch *batch)
{
    if (batch->locked)
        g_mutex_unlock(&batch->locked->shadow.lock);
    batch->locked = NULL;
}

/* Memory with atomics still to be applied must be reached in thread order, which applies them. */
static bool sees_all_atomics(struct batch *batch, size_t span_count)
{
    for (size_t i = 0; batch->log.count && i < span_count; i++)
        if (atomic_log_has(&batch->log, batch->spans[i].region))
            return claim_order(batch);
    return true;
}

/* A tile is usually filled, and then read many times over. One look at it serves all those reads. */
static bool reads_written_tile(struct batch *batch, const struct instruction *instruction)
{
    if (!instruction->access.is_unrivalled)
        return false;
    if (batch->passed_barrier && !batch->shared_is_written)
        batch->shared_is_written = shared_memory_is_written(batch);
    batch->passed_barrier = false;
    return batch->shared_is_written;
}

static struct column column_to_load(struct batch *batch, slot_index slot, bool has_tails)
{
    if (has_tails)
        return tailed_column(batch, slot);
    drop_tail(batch, slot);
    return (struct column){bits_of(batch, slot), NULL};
}

static bool load_packed(struct batch *batch, const struct instruction *instruction)
{
    struct span span;
    if (!is_fragmented(batch) || !find_packed_span(batch, instruction, &span))
        return false;
    bool has_tails = batch->tail_words && flag_is_set(&span.region->has_tails);
    struct column packed = packing_column(batch, 0, has_tails);
    span_load(&span, instruction->access.size, packed);
    unpack_column(batch, packed, column_to_load(batch, instruction->result, has_tails));
    if (batch->unwritten_slots)
        set_origins(batch, instruction->result, NULL);
    return true;
}

bool execute_load(struct batch *batch, const struct instruction *instruction)
{
    if (load_packed(batch, instruction))
        return true;
    size_t count = find_spans(batch, instruction), size = instruction->access.size;
    if (!sees_all_atomics(batch, count))
        return false;
    const struct span *spans = batch->spans;
    bool has_tails = false;
    for (size_t i = 0; batch->tail_words && i < count; i++)
        has_tails |= spans[i].region && flag_is_set(&spans[i].region->has_tails);
    struct column value = column_to_load(batch, instruction->result, has_tails);

    for (const struct span *span = spans; span < spans + count; span++) {
        if (!span->region) {
            load_junk(batch, instruction, value, span->lane);
            continue;
        }
        if ((span->region->shadow.is_watched || span->region->shadow.has_only_atomics) &&
            !instruction->access.is_unrivalled)
            watch_access(batch, instruction, span,
                         instruction->access.strong ? ACCESS_STRONG_READ : ACCESS_READ);
        span_load(span, size, value);
    }
    if (batch->options->finds_unwritten)
        load_unwritten(batch, instruction, spans, reads_written_tile(batch, instruction) ? 0 : count);
    end_watch(batch);
    return true;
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

/* Where a store only puts back what its thread read, it is as if the kernel had left it out. */
static void watch_changes(struct batch *batch, const struct instruction *instruction, const struct span *span,
                          const uint64_t *values)
{
    for (uint32_t begin = 0, end = 0; begin < span->count; begin = ++end) {
        while (end < span->count && memcmp(span->region->bytes + span_offset(span, end),
                                           &values[span->lane + end], instruction->access.size) != 0)
            end++;
        struct span changed = *span;
        changed.offset = span_offset(span, begin);
        changed.offsets = span->offsets ? span->offsets + begin : NULL;
        changed.lane += begin;
        changed.count = end - begin;
        if (changed.count)
            watch_access(batch, instruction, &changed, ACCESS_WRITE);
    }
}

bool execute_store(struct batch *batch, const struct instruction *instruction)
{
    size_t count = find_spans(batch, instruction);
    if (!sees_all_atomics(batch, count))
        return false;
    struct column value = read_column(batch, instruction->operands[1]);
    for (const struct span *span = batch->spans; span < batch->spans + count; span++) {
        if (!span->region)
            continue;
        if (instruction->access.may_keep && !instruction->access.strong && batch->options->finds_races)
            watch_changes(batch, instruction, span, value.bits);
        else
            watch_access(batch, instruction, span, instruction->access.strong ? ACCESS_ATOMIC : ACCESS_WRITE);
        if (instruction->access.ordered)
            note_ordered_write(batch, span, instruction->access.size, value.bits);
        span_store(span, instruction->access.size, value);
        batch->shared_is_written &= !batch->unwritten_slots;
        if (span->region->unwritten || batch->unwritten_slots)
            store_unwritten(batch, instruction, span);
    }
    end_watch(batch);
    return true;
}
