/* A launch is first run the quick way, where batches run side by side. A conflict there says only that order
 * matters, since which accesses meet depends on timing. The launch is then run again in order, which finds
 * the lines and the threads. A race with an excuse cannot change the result, so it is noted where it is met.
 */
#include "exec/batch.h"

static bool is_narrow_atomic(const struct instruction *instruction)
{
    return instruction->access.strong && instruction->access.ordering.block_wide;
}

static bool is_stale_test(const struct instruction *load, const struct instruction *write)
{
    bool overwrites =
        write->code == OP_ATOMIC ? write->atomic == ATOMIC_EXCHANGE : write->access.flag_use == SETS_FLAG;
    return load->code == OP_LOAD && load->access.flag_use == TESTS_FLAG && overwrites;
}

static enum race_reason reason_for(const struct instruction *earlier, const struct instruction *later,
                                   enum precedence precedence)
{
    const struct access *a = &earlier->access, *b = &later->access;
    if (a->is_noncoherent || b->is_noncoherent)
        return RACE_NONCOHERENT_READ;
    if (a->agent != AGENT_THREAD && !a->strong)
        return RACE_PENDING_COPY;
    if (precedence != LACKS_RELEASE && precedence != CONCURRENT)
        return RACE_NO_ACQUIRE_FENCE;
    if (a->strong && b->strong && (is_narrow_atomic(earlier) || is_narrow_atomic(later)))
        return RACE_NARROW_SCOPE;
    if (precedence == LACKS_RELEASE)
        return RACE_NO_RELEASE_FENCE;
    if (a->update && b->update)
        return a->update == UPDATE_BY_ADDING && b->update == UPDATE_BY_ADDING ? RACE_LOST_SUM
                                                                              : RACE_LOST_UPDATE;
    return is_stale_test(earlier, later) || is_stale_test(later, earlier) ? RACE_STALE_TEST : RACE_UNORDERED;
}

/* Graph searches read flags and distances that other threads are setting, and take either value. */
static bool reads_changing_flag(const struct instruction *read, const struct instruction *write)
{
    bool sets_tested_flag = write->access.flag_use == SETS_FLAG && read->access.flag_use == TESTS_FLAG;
    return read->code == OP_LOAD && !read->access.strong &&
           (write->access.flag_use == IMPROVES_FLAG || sets_tested_flag);
}

static bool is_worth_trying(const struct finding *race, const struct instruction *earlier,
                            const struct instruction *later)
{
    enum race_reason reason = race->race.reason;
    bool is_meant =
        reason != RACE_NONCOHERENT_READ && reason != RACE_PENDING_COPY && reason != RACE_NO_ACQUIRE_FENCE;
    return is_meant && race->place.space == SPACE_GLOBAL &&
           (reads_changing_flag(earlier, later) || reads_changing_flag(later, earlier));
}

struct watched_span {
    struct batch *batch;
    const struct region *region;
};

static void note_harmless(struct batch *batch, uint32_t author, struct place place, enum excuse excuse)
{
    struct noted_excuse *recent = &batch->races.recent[author % RECENT_EXCUSES];
    const struct instruction *instruction = &batch->code[author];
    if (recent->instruction == instruction && recent->variable == place.name && recent->excuse == excuse)
        return;
    *recent = (struct noted_excuse){instruction, place.name, excuse};
    struct finding finding = finding_at(batch, FINDING_HARMLESS_RACE, instruction, 0);
    finding.place = place;
    finding.race.excuse = excuse;
    findings_add(batch->launch->machine->findings, &finding);
}

static void report_race(struct batch *batch, const struct instruction *later, const struct conflict *conflict,
                        struct place place)
{
    const struct instruction *earlier = &batch->code[conflict->earlier.author];
    struct finding finding = finding_at(batch, FINDING_RACE, later, conflict->lane);
    struct site *sites = finding.sites;
    sites[1] = sites[0];
    sites[0] = site_of_thread(batch->launch, earlier, stamp_thread(conflict->earlier.stamp));
    finding.place = place;
    bool leaves_block = sites[0].block != sites[1].block;
    finding.race = (struct race_facts){.reason = reason_for(earlier, later, conflict->precedence),
                                       .excuse = conflict->excuse,
                                       .leaves_warp = leaves_block || sites[0].thread / WARP_SIZE !=
                                                                          sites[1].thread / WARP_SIZE,
                                       .leaves_block = leaves_block};
    if (!batch->options->is_strict && is_worth_trying(&finding, earlier, later))
        finding.kind = FINDING_SUSPECT_RACE;
    findings_add(batch->launch->machine->findings, &finding);
}

static void report_conflict(const struct race_check *check, const struct conflict *conflict)
{
    const struct watched_span *watched = check->context;
    struct batch *batch = watched->batch;
    struct place place = describe_place(batch, watched->region, conflict->offset, check->access->size);
    if (conflict->excuse && place.name == RESERVED_SHARED_NAME)
        return; /* Nobody but NVIDIA could act on it. */
    bool is_excused = conflict->excuse && !batch->options->is_strict;
    if (!is_excused && !check->shadow->names_authors) {
        demand_order(batch);
        return;
    }
    if (!is_excused)
        report_race(batch, &batch->code[check->access->author], conflict, place);
    if (is_excused && conflict->excuses_earlier)
        note_harmless(batch, conflict->earlier.author, place, conflict->excuse);
    if (is_excused && conflict->excuses_later)
        note_harmless(batch, check->access->author, place, conflict->excuse);
}

/* Without signals about, a thread that happens to update last has no way to know it, and its result proves
 * nothing. */
static bool observes_writes(const struct batch *batch, const struct instruction *instruction)
{
    const struct access *access = &instruction->access;
    bool may_be_deferred = instruction->code == OP_ATOMIC && instruction->atomic == ATOMIC_FLOAT;
    return batch->program->has_signals && access->ordered && (access->strong || access->polls) &&
           instruction->result != NO_SLOT && !may_be_deferred;
}

static enum access_class class_of(const struct instruction *instruction, const struct region *region)
{
    const struct access *access = &instruction->access;
    bool writes = instruction->code != OP_LOAD;
    if (access->strong && access->ordering.block_wide && region->space == SPACE_GLOBAL)
        return writes ? CLASS_BLOCK_WRITE : CLASS_BLOCK_READ;
    if (access->strong || access->polls)
        return writes ? CLASS_STRONG_WRITE : CLASS_STRONG_READ;
    if (access->is_noncoherent)
        return CLASS_NONCOHERENT_READ;
    if (access->acts_as_atomic)
        return writes ? CLASS_UNLOCK : CLASS_GUESS;
    if (access->is_volatile)
        return writes ? CLASS_VOLATILE_WRITE : CLASS_VOLATILE_READ;
    return writes ? CLASS_WRITE : CLASS_READ;
}

/* In many loops a thread could exit while others go on to a barrier, and in few does one ever do so. To be
 * ready for that makes the check many times as slow. So it first trusts that none will. If one then does,
 * after an access that was taken on trust, the launch is undone, and this kernel gets the full check from
 * then on. */
void note_trust(struct batch *batch, const struct instruction *instruction, const struct region *region)
{
    if (instruction->access.may_miss_barrier && region->shadow.is_watched && !expects_missed_barriers(batch))
        batch->races.has_trusted = true;
}

void note_missed_barrier(struct batch *batch)
{
    if (batch->races.has_trusted && !is_stopped(batch->launch, batch->index))
        stop_batches(batch->launch, 0, ATTEMPT_NEEDS_FULL_CHECK, NULL);
}

/* The copies of different threads end at different times, so the last to read a place cannot stand for the
 * others. They never read shared memory. */
static bool keeps_crowds(const struct batch *batch, const struct region *region)
{
    const struct program *program = batch->program;
    return program->has_partial_order || (program->may_miss_barrier && expects_missed_barriers(batch)) ||
           (program->has_thread_copies && region->space != SPACE_SHARED);
}

static struct access_run run_of(const struct batch *batch, const struct instruction *instruction,
                                const struct span *span, enum access_class class)
{
    const struct access *access = &instruction->access;
    return (struct access_run){.class = class,
                               .agent = access->strong ? AGENT_THREAD : access->agent,
                               .author = (uint32_t)(instruction - batch->code),
                               .polls = access->polls,
                               .observes = observes_writes(batch, instruction),
                               .keeps_crowds = keeps_crowds(batch, span->region),
                               .lane = span->lane,
                               .count = span->count,
                               .offset = span->offset,
                               .size = access->size,
                               .stride = span->stride,
                               .offsets = span->offsets,
                               .memory = span->region->bytes,
                               .values = bits_of(batch, instruction->operands[1])};
}

static void check_span(struct batch *batch, const struct instruction *instruction, const struct span *span,
                       enum access_class class)
{
    struct access_run run = run_of(batch, instruction, span, class);
    check_for_races(&(struct race_check){&span->region->shadow, &batch->races.order, &run, report_conflict,
                                         &(struct watched_span){batch, span->region}});
}

static bool changes_memory(const struct span *span, size_t index, const uint64_t *values, size_t size)
{
    return memcmp(span->region->bytes + span_offset(span, index), &values[span->lane + index], size) != 0;
}

/* Cuts a span into the stretches of lanes that change memory, and those that put back what they read. */
static void check_keeping_store(struct batch *batch, const struct instruction *instruction,
                                const struct span *span)
{
    const uint64_t *values = bits_of(batch, instruction->operands[1]);
    size_t size = instruction->access.size;
    for (uint32_t begin = 0, end = 0; begin < span->count; begin = end) {
        bool changes = changes_memory(span, begin, values, size);
        while (end < span->count && changes_memory(span, end, values, size) == changes)
            end++;
        struct span stretch = *span;
        stretch.offset = span_offset(span, begin);
        stretch.offsets = span->offsets ? span->offsets + begin : NULL;
        stretch.lane += begin;
        stretch.count = end - begin;
        check_span(batch, instruction, &stretch, changes ? CLASS_WRITE : CLASS_UNCHANGING_WRITE);
    }
}

/* Whether it can carry a signal. Such accesses run in their thread's turn, so no other batch is at one. */
static bool may_signal(const struct instruction *instruction)
{
    const struct access *access = &instruction->access;
    bool is_unlock = access->acts_as_atomic && instruction->code == OP_STORE;
    return access->ordered && (access->strong || access->is_volatile || is_unlock);
}

/* Memory is watched only if the kernel's pointers show that it could have a race. They may have been traced
 * wrongly, and in order all memory is watched. */
static void check_unwatched(struct batch *batch, const struct instruction *instruction,
                            const struct region *region)
{
    bool is_foreseen = region->shadow.has_only_atomics ? class_of(instruction, region) == CLASS_STRONG_WRITE
                                                       : instruction->code == OP_LOAD;
    if (!is_foreseen && region->space == SPACE_GLOBAL)
        demand_order(batch);
}

static void lock_shadow(struct batch *batch, struct region *region, uint64_t stripes)
{
    if (batch->races.locked == region && stripes && !(stripes & ~batch->races.stripes))
        return;
    end_watch(batch);
    stripes_lock(&region->shadow.lock, stripes);
    batch->races.locked = region;
    batch->races.stripes = stripes;
}

/* Takes the lock of the span's shadow. Returns true if some stripes were enough, and the span is checked.
 * Even then the batch keeps them until end_watch, so that a closer look by another finds the bytes that go
 * with the stamps. */
static bool lock_and_try(struct batch *batch, const struct instruction *instruction, const struct span *span)
{
    struct shadow *shadow = &span->region->shadow;
    struct access_run run = run_of(batch, instruction, span, class_of(instruction, span->region));
    bool is_plain = !may_signal(instruction) && !instruction->access.may_keep;
    uint64_t stripes = is_plain ? stripes_of_access(shadow, &run) : 0;
    if (stripes) {
        lock_shadow(batch, span->region, stripes);
        if (check_beside_others(
                &(struct race_check){.shadow = shadow, .order = &batch->races.order, .access = &run}))
            return true;
    }
    lock_shadow(batch, span->region, 0);
    return false;
}

void watch_access(struct batch *batch, const struct instruction *instruction, const struct span *span)
{
    struct region *region = span->region;
    if (!region->shadow.is_watched) {
        check_unwatched(batch, instruction, region);
        return;
    }
    bool holds_whole = region == batch->races.locked && !batch->races.stripes;
    if (!holds_whole && region != &batch->memory.shared && lock_and_try(batch, instruction, span))
        return;
    struct thread_order *order = &batch->races.order;
    size_t signals = may_signal(instruction) ? span->count : 0;
    bool reads = instruction->code != OP_STORE && instruction->access.agent == AGENT_THREAD;
    for (size_t i = 0; reads && i < signals; i++)
        order_strong_read(order, span->lane + i, region->bytes + span_offset(span, i), instruction);

    enum access_class class = class_of(instruction, region);
    if (class == CLASS_WRITE && instruction->access.may_keep)
        check_keeping_store(batch, instruction, span);
    else
        check_span(batch, instruction, span, class);

    for (size_t i = 0; instruction->code != OP_LOAD && i < signals; i++) {
        const void *address = region->bytes + span_offset(span, i);
        /* The lanes of a warp in lockstep update one after another, and each sees those before it. */
        if (i > 0 && reads)
            order_strong_read(order, span->lane + i, address, instruction);
        order_strong_write(order, span->lane + i, address, instruction, region->shadow.names_authors);
    }
}

void end_watch(struct batch *batch)
{
    if (batch->races.locked)
        stripes_unlock(&batch->races.locked->shadow.lock, batch->races.stripes);
    batch->races.locked = NULL;
}

void execute_ordering(struct batch *batch, const struct instruction *instruction)
{
    if (!batch->options->finds_races)
        return;
    struct thread_order *order = &batch->races.order;
    FOR_EACH_LANE(lane, batch->active) {
        if (instruction->code == OP_FENCE)
            order_fence(order, lane, instruction->access.ordering);
        else if (instruction->code == OP_COMMIT_COPIES)
            order_commit_copies(order, lane, instruction->access.agent);
        else
            order_await_copies(order, lane, instruction->access.agent, instruction->target,
                               batch->program->has_partial_order);
    }
}
