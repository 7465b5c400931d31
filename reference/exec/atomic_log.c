/* Entries are appended as instructions run, a whole run of lanes at a time, while memory must get them thread
 * after thread. A counting sort by rank gives that order. It moves only the entries' numbers, and is stable,
 * so one thread's atomics keep their own order. */
#include "exec/atomic_log.h"

#include "base/splitmix.h"

#include <string.h>

static void queue_free(void *data)
{
    struct atomic_queue *queue = data;
    g_free(queue->offsets);
    g_free(queue->high_offsets);
    g_free(queue->values);
    g_free(queue->tails);
    g_free(queue->instructions);
    g_array_unref(queue->unsorted);
    g_array_unref(queue->pattern);
    g_free(queue->order);
    g_free(queue->spare_order);
    g_free(queue);
}

static struct atomic_queue *find_queue(const struct atomic_log *log, const struct region *region)
{
    for (guint i = 0; i < log->used; i++)
        if (((struct atomic_queue *)log->queues->pdata[i])->region == region)
            return log->queues->pdata[i];
    return NULL;
}

bool atomic_log_has(const struct atomic_log *log, const struct region *region)
{
    return find_queue(log, region) != NULL;
}

static struct atomic_queue *open_queue(struct atomic_log *log, struct region *region,
                                       const struct instruction *instruction)
{
    if (!log->queues)
        log->queues = g_ptr_array_new_with_free_func(queue_free);
    if (log->used == log->queues->len) {
        struct atomic_queue *fresh = g_new0(struct atomic_queue, 1);
        fresh->unsorted = g_array_new(FALSE, FALSE, sizeof(struct lane_run));
        fresh->pattern = g_array_copy(fresh->unsorted);
        g_ptr_array_add(log->queues, fresh);
    }
    struct atomic_queue *queue = log->queues->pdata[log->used++];
    queue->region = region;
    queue->first = instruction;
    queue->is_mixed = queue->names_instructions = false;
    queue->count = queue->prefetched = queue->applied = queue->rank_count = 0;
    g_array_set_size(queue->unsorted, 0);
    *(region->space == SPACE_GLOBAL ? &log->has_global : &log->has_shared) = true;
    return queue;
}

static void reserve(struct atomic_queue *queue, size_t count)
{
    if (count <= queue->capacity)
        return;
    size_t capacity = queue->capacity = 2 * count;
    queue->offsets = g_renew(uint32_t, queue->offsets, capacity);
    queue->high_offsets = g_renew(uint32_t, queue->high_offsets, capacity);
    queue->values = g_renew(uint64_t, queue->values, capacity);
    queue->tails = g_renew(uint64_t, queue->tails, capacity * queue->region->tail_words + 1);
    queue->instructions = g_renew(const struct instruction *, queue->instructions, capacity);
    queue->order = g_renew(uint32_t, queue->order, capacity);
    queue->spare_order = g_renew(uint32_t, queue->spare_order, capacity);
}

static bool do_the_same(const struct instruction *a, const struct instruction *b)
{
    return a->atomic == b->atomic && a->integer == b->integer && a->real.code == b->real.code &&
           a->type.kind == b->type.kind && a->type.bits == b->type.bits;
}

/* Runs that adjoin are joined, so that the pattern does not depend on how the addresses fell into spans. */
static void note_lanes(struct atomic_queue *queue, struct lanes lanes)
{
    GArray *runs = queue->unsorted;
    struct lane_run *last = runs->len ? &g_array_index(runs, struct lane_run, runs->len - 1) : NULL;
    if (last && lanes.run_count == 1 && last->end == lanes.runs[0].begin)
        last->end = lanes.runs[0].end;
    else
        g_array_append_vals(runs, lanes.runs, (guint)lanes.run_count);
}

/* Says which instruction made the next `count` entries. */
static void name_instructions(struct atomic_queue *queue, const struct instruction *instruction, size_t count)
{
    for (size_t entry = 0; !queue->names_instructions && entry < queue->count; entry++)
        queue->instructions[entry] = queue->first;
    queue->names_instructions = true;
    for (size_t entry = queue->count; entry < queue->count + count; entry++)
        queue->instructions[entry] = instruction;
}

FOLDED void write_halves(uint32_t *restrict halves, struct span places, unsigned shift)
{
    if (places.offsets)
        for (size_t i = 0; i < places.count; i++)
            halves[i] = (uint32_t)(places.offsets[i] >> shift);
    else
        for (size_t i = 0; i < places.count; i++)
            halves[i] = (uint32_t)((places.offset + i * (size_t)places.stride) >> shift);
}

VECTORISED void atomic_log_add(struct atomic_log *log, const struct instruction *instruction,
                               const struct span *span, struct lanes lanes, struct column value,
                               bool is_observed)
{
    struct atomic_queue *queue = find_queue(log, span->region);
    queue = queue ? queue : open_queue(log, span->region, instruction);
    const struct span places = *span;
    size_t words = places.region->tail_words, at = queue->count, count = places.count;
    reserve(queue, at + count);
    write_halves(queue->offsets + at, places, 0);
    if (is_huge(places.region))
        write_halves(queue->high_offsets + at, places, 32);
    memcpy(queue->values + at, value.bits + places.lane, count * sizeof *queue->values);
    if (value.tail)
        memcpy(queue->tails + at * words, value.tail + places.lane * words,
               count * words * sizeof *queue->tails);
    else
        memset(queue->tails + at * words, 0, count * words * sizeof *queue->tails);

    note_lanes(queue, lanes);
    queue->is_mixed |= !do_the_same(instruction, queue->first);
    if (queue->names_instructions || queue->is_mixed || is_observed)
        name_instructions(queue, instruction, count);
    queue->count += count;
    log->count += count;
}

/* Makes room in the order for `added` more entries of each rank, and turns that into where they go. */
static void open_gaps(struct atomic_queue *queue, uint32_t *added, uint32_t rank_count)
{
    uint32_t *order = queue->spare_order, total = 0;
    for (size_t rank = 0, next = queue->applied; rank < rank_count; rank++) {
        while (rank < queue->rank_count && next < queue->rank_ends[rank])
            order[total++] = queue->order[next++];
        queue->rank_ends[rank] = total + added[rank];
        added[rank] = total;
        total = queue->rank_ends[rank];
    }
    queue->spare_order = queue->order;
    queue->order = order;
    queue->applied = 0;
    queue->rank_count = rank_count;
}

/* With a constant count this is a few vector stores. */
FOLDED void count_from(uint32_t *numbers, uint32_t first, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        numbers[i] = first + i;
}

/* A counting sort. Neighbouring lanes often share a rank, and are then counted and placed in one go. */
VECTORISED static void sort_queue(struct atomic_queue *queue, const struct lane_ranks *ranks)
{
    struct lanes made = {queue->unsorted->len, &g_array_index(queue->unsorted, struct lane_run, 0)};
    uint32_t places[MAX_LANES], added = 0, last_rank = 0;
    for (size_t lane = 0; lane < ranks->lane_count; lane++)
        last_rank = MAX(last_rank, ranks->of_lane[lane]);
    memset(places, 0, (last_rank + 1) * sizeof *places);
    FOR_EACH_RUN(run, made) {
        added += (uint32_t)(run->end - run->begin);
        for (uint32_t lane = run->begin, end = 0; lane < run->end; lane = end) {
            end = MIN(ranks->tie_end[lane], run->end);
            places[ranks->of_lane[lane]] += end - lane;
        }
    }
    open_gaps(queue, places, last_rank + 1);

    uint32_t *order = queue->order, entry = (uint32_t)queue->count - added;
    FOR_EACH_RUN(run, made) {
        for (uint32_t lane = run->begin, end = 0; lane < run->end; lane = end) {
            end = MIN(ranks->tie_end[lane], run->end);
            uint32_t *place = order + places[ranks->of_lane[lane]];
            places[ranks->of_lane[lane]] += end - lane;
            if (end - lane == WARP_SIZE)
                count_from(place, entry, WARP_SIZE);
            else
                count_from(place, entry, end - lane);
            entry += end - lane;
        }
    }
}

/* Most batches of a launch make their atomics in the same pattern, and then the last order still holds. */
static void sort_unless_known(struct atomic_queue *queue, const struct lane_ranks *ranks)
{
    GArray *runs = queue->unsorted, *known = queue->pattern;
    bool is_plain = ranks->are_lanes && queue->rank_count == 0;
    if (is_plain && runs->len == known->len && ranks->lane_count == queue->pattern_lanes &&
        memcmp(runs->data, known->data, runs->len * sizeof(struct lane_run)) == 0)
        queue->rank_count = (uint32_t)ranks->lane_count;
    else
        sort_queue(queue, ranks);
    queue->pattern = runs;
    queue->pattern_lanes = is_plain ? ranks->lane_count : 0;
    queue->unsorted = g_array_set_size(known, 0);
}

void atomic_log_sort(struct atomic_log *log, const struct lane_ranks *ranks)
{
    for (guint i = 0; i < log->used; i++)
        if (((struct atomic_queue *)log->queues->pdata[i])->unsorted->len)
            sort_unless_known(log->queues->pdata[i], ranks);
}

/* Stripes a few cache lines wide, dealt out so that no stride of an array favours one shard. */
static size_t shard_of(size_t offset, unsigned shard_count)
{
    enum { STRIPE_BYTES = 256 };
    return offset / STRIPE_BYTES * GOLDEN_RATIO >> 56 & (shard_count - 1);
}

/* Returns the numbers of the pending entries, shard after shard. */
static const uint32_t *split_queue(struct atomic_queue *queue, unsigned shard_count, uint32_t *starts)
{
    const uint32_t *first = queue->order + queue->applied,
                   *end = queue->order + atomic_queue_end(queue, UINT32_MAX);
    starts[0] = 0;
    starts[1] = (uint32_t)(end - first);
    if (shard_count == 1)
        return first;
    uint32_t counts[MAX_SHARDS] = {0}, places[MAX_SHARDS];
    for (const uint32_t *entry = first; entry < end; entry++)
        counts[shard_of(queue->offsets[*entry], shard_count)]++;
    for (unsigned shard = 0; shard < shard_count; shard++) {
        places[shard] = starts[shard];
        starts[shard + 1] = starts[shard] + counts[shard];
    }
    for (const uint32_t *entry = first; entry < end; entry++)
        queue->spare_order[places[shard_of(queue->offsets[*entry], shard_count)]++] = *entry;
    return queue->spare_order;
}

/* On x86 the compiler's own prefetch would ask only to read. */
static void prefetch_to_write(const void *first, const void *end)
{
    enum { CACHE_LINE = 64 };
    for (const char *line = first; line < (const char *)end; line += CACHE_LINE) {
#ifdef __x86_64__
        __asm__ volatile("prefetchw (%0)" : : "r"(line));
#else
        __builtin_prefetch(line, 1);
#endif
    }
}

void atomic_log_prefetch(struct atomic_log *log, const struct atomic_log *dealt)
{
    for (guint i = 0; dealt->queues && i < MIN(log->used, dealt->queues->len); i++) {
        struct atomic_queue *queue = log->queues->pdata[i];
        const struct atomic_queue *to = dealt->queues->pdata[i];
        size_t first = queue->prefetched, end = MIN(queue->count, to->capacity);
        if (first >= end)
            continue;
        prefetch_to_write(to->offsets + first, to->offsets + end);
        prefetch_to_write(to->values + first, to->values + end);
        queue->prefetched = end;
    }
}

FOLDED bool count_up(const uint32_t *numbers, uint32_t count)
{
    uint32_t gaps = 0;
#pragma GCC unroll 1
    for (uint32_t i = 0; i < count; i++)
        gaps |= numbers[i] ^ (numbers[0] + i);
    return !gaps;
}

/* The entries of a warp in lockstep stay together, and are copied in groups. */
FOLDED void copy_entries(void *restrict to, const void *restrict from, size_t size, const uint32_t *numbers,
                         size_t count)
{
    enum { GROUP = 16 };
    for (size_t first = 0; first < count; first += GROUP) {
        size_t end = MIN(first + GROUP, count);
        if (end - first == GROUP && count_up(numbers + first, GROUP))
            memcpy((uint8_t *)to + first * size, (const uint8_t *)from + numbers[first] * size, GROUP * size);
        else
            for (size_t i = first; i < end; i++)
                memcpy((uint8_t *)to + i * size, (const uint8_t *)from + numbers[i] * size, size);
    }
}

/* Another core will read the entries, and memory passes between cores quickest in one straight piece. */
VECTORISED static void deal_queue(struct atomic_queue *queue, struct atomic_queue *dealt,
                                  unsigned shard_count)
{
    const uint32_t *numbers = split_queue(queue, shard_count, dealt->shard_starts);
    size_t count = dealt->count = dealt->shard_starts[shard_count], words = queue->region->tail_words;
    reserve(dealt, count);
    for (; dealt->numbered < count; dealt->numbered++)
        dealt->order[dealt->numbered] = (uint32_t)dealt->numbered;
    copy_entries(dealt->offsets, queue->offsets, sizeof(uint32_t), numbers, count);
    if (is_huge(queue->region))
        copy_entries(dealt->high_offsets, queue->high_offsets, sizeof(uint32_t), numbers, count);
    copy_entries(dealt->values, queue->values, sizeof(uint64_t), numbers, count);
    if (words == 1)
        copy_entries(dealt->tails, queue->tails, sizeof(uint64_t), numbers, count);
    else if (words)
        copy_entries(dealt->tails, queue->tails, words * sizeof(uint64_t), numbers, count);
    dealt->is_mixed = queue->is_mixed;
    dealt->names_instructions = queue->names_instructions;
    if (queue->names_instructions)
        copy_entries(dealt->instructions, queue->instructions, sizeof(void *), numbers, count);
}

void atomic_log_deal(struct atomic_log *log, struct atomic_log *dealt, unsigned shard_count)
{
    g_assert(dealt->used == 0);
    for (guint i = 0; i < log->used; i++) {
        struct atomic_queue *queue = log->queues->pdata[i];
        deal_queue(queue, open_queue(dealt, queue->region, queue->first), shard_count);
    }
    atomic_log_empty(log);
}

void atomic_log_empty(struct atomic_log *log)
{
    *log = (struct atomic_log){.queues = log->queues};
}

void atomic_log_clear(struct atomic_log *log)
{
    g_clear_pointer(&log->queues, g_ptr_array_unref);
}
