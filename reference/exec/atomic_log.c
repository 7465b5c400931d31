/* Entries are appended as instructions run, a whole run of lanes at a time, while memory must get them thread
 * after thread. A counting sort by rank gives that order. It moves only the entries' numbers, and is stable,
 * so one thread's atomics keep their own order. */
#include "exec/atomic_log.h"

#include "splitmix.h"

#include <string.h>

static void queue_free(void *data)
{
    struct atomic_queue *queue = data;
    g_free(queue->offsets);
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

static struct atomic_queue *open_queue(struct atomic_log *log, struct region *region)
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
    queue->goes_singly = false;
    queue->count = queue->applied = queue->rank_count = 0;
    g_array_set_size(queue->unsorted, 0);
    *(region->space == SPACE_GLOBAL ? &log->has_global : &log->has_shared) = true;
    return queue;
}

static void reserve(struct atomic_queue *queue, size_t count)
{
    if (count <= queue->capacity)
        return;
    size_t capacity = queue->capacity = 2 * count;
    queue->offsets = g_renew(size_t, queue->offsets, capacity);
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

VECTORISED void atomic_log_add(struct atomic_log *log, const struct instruction *instruction,
                               const struct span *span, struct column value, bool is_observed)
{
    struct atomic_queue *queue = find_queue(log, span->region);
    queue = queue ? queue : open_queue(log, span->region);
    const struct span places = *span;
    size_t words = places.region->tail_words, at = queue->count, count = places.count;
    reserve(queue, at + count);
    size_t *restrict offsets = queue->offsets + at;
    const struct instruction **restrict instructions = queue->instructions + at;
    for (size_t i = 0; i < count; i++) {
        offsets[i] = places.offsets ? places.offsets[i] : places.offset + i * (size_t)places.stride;
        instructions[i] = instruction;
    }
    memcpy(queue->values + at, value.bits + places.lane, count * sizeof *queue->values);
    if (value.tail)
        memcpy(queue->tails + at * words, value.tail + places.lane * words,
               count * words * sizeof *queue->tails);
    else
        memset(queue->tails + at * words, 0, count * words * sizeof *queue->tails);

    struct lane_run lanes = {(uint16_t)places.lane, (uint16_t)(places.lane + count)};
    g_array_append_val(queue->unsorted, lanes);
    queue->goes_singly |= is_observed || !do_the_same(instruction, queue->instructions[0]);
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

/* A counting sort. Neighbouring lanes often share a rank, and are then placed in one go. */
VECTORISED static void sort_queue(struct atomic_queue *queue, const uint32_t *ranks, size_t lane_count)
{
    struct lanes made = {queue->unsorted->len, &g_array_index(queue->unsorted, struct lane_run, 0)};
    uint32_t by_lane[MAX_LANES], places[MAX_LANES], added = 0, last_rank = 0;
    memset(by_lane, 0, lane_count * sizeof *by_lane);
    memset(places, 0, lane_count * sizeof *places);
    FOR_EACH_LANE(lane, made)
        by_lane[lane]++;
    for (size_t lane = 0; lane < lane_count; lane++) {
        places[ranks[lane]] += by_lane[lane];
        added += by_lane[lane];
        last_rank = MAX(last_rank, ranks[lane]);
    }
    open_gaps(queue, places, last_rank + 1);

    uint32_t *order = queue->order, entry = (uint32_t)queue->count - added;
    FOR_EACH_RUN(run, made) {
        for (size_t lane = run->begin, end = run->end; lane < end;) {
            uint32_t rank = ranks[lane], place = places[rank];
            for (; lane < end && ranks[lane] == rank; lane++)
                order[place++] = entry++;
            places[rank] = place;
        }
    }
}

/* Most batches of a launch make their atomics in the same pattern, and then the last order still holds. */
static void sort_unless_known(struct atomic_queue *queue, const uint32_t *ranks, size_t lane_count,
                              bool ranks_are_lanes)
{
    GArray *runs = queue->unsorted, *known = queue->pattern;
    bool is_plain = ranks_are_lanes && queue->rank_count == 0;
    if (is_plain && runs->len == known->len && lane_count == queue->pattern_lanes &&
        memcmp(runs->data, known->data, runs->len * sizeof(struct lane_run)) == 0)
        queue->rank_count = (uint32_t)lane_count;
    else
        sort_queue(queue, ranks, lane_count);
    queue->pattern = runs;
    queue->pattern_lanes = is_plain ? lane_count : 0;
    queue->unsorted = g_array_set_size(known, 0);
}

void atomic_log_sort(struct atomic_log *log, const uint32_t *ranks, size_t lane_count, bool ranks_are_lanes)
{
    for (guint i = 0; i < log->used; i++)
        if (((struct atomic_queue *)log->queues->pdata[i])->unsorted->len)
            sort_unless_known(log->queues->pdata[i], ranks, lane_count, ranks_are_lanes);
}

/* Stripes a few cache lines wide, dealt out so that no stride of an array favours one shard. */
static size_t shard_of(size_t offset, unsigned shard_count)
{
    enum { STRIPE_BYTES = 256 };
    return offset / STRIPE_BYTES * GOLDEN_RATIO >> 56 & (shard_count - 1);
}

static void split_queue(struct atomic_queue *queue, unsigned shard_count)
{
    const uint32_t *first = queue->order + queue->applied,
                   *end = queue->order + atomic_queue_end(queue, UINT32_MAX);
    queue->shard_starts[0] = first;
    queue->shard_starts[1] = end;
    if (shard_count == 1)
        return;
    size_t counts[MAX_SHARDS] = {0};
    uint32_t *places[MAX_SHARDS + 1] = {queue->spare_order};
    for (const uint32_t *entry = first; entry < end; entry++)
        counts[shard_of(queue->offsets[*entry], shard_count)]++;
    for (unsigned shard = 0; shard < shard_count; shard++)
        places[shard + 1] = places[shard] + counts[shard];
    memcpy(queue->shard_starts, places, sizeof places);
    for (const uint32_t *entry = first; entry < end; entry++)
        *places[shard_of(queue->offsets[*entry], shard_count)]++ = *entry;
}

void atomic_log_split(struct atomic_log *log, unsigned shard_count)
{
    for (guint i = 0; i < log->used; i++)
        split_queue(log->queues->pdata[i], shard_count);
}

void atomic_log_empty(struct atomic_log *log)
{
    *log = (struct atomic_log){.queues = log->queues};
}

void atomic_log_clear(struct atomic_log *log)
{
    g_clear_pointer(&log->queues, g_ptr_array_unref);
}
