/* Atomics whose results nobody reads, put off so that they can be applied in thread order. */
#pragma once

#include "decode/instruction.h"
#include "exec/region.h"

enum { MAX_SHARDS = 16 };

/* Those of one region. Regions do not share bytes, so each can be applied without regard to the others. */
struct atomic_queue {
    struct region *region;
    const struct instruction *first; /* it stands for all, unless the queue names them */
    bool is_mixed;                   /* its instructions do not all do the same */
    bool names_instructions;         /* it is mixed, or one of them is observed */

    /* The entries, in the order of their making. */
    size_t count, capacity;
    size_t prefetched;                /* see atomic_log_prefetch */
    uint32_t *offsets, *high_offsets; /* the halves of each; only a huge region has the high ones */
    uint64_t *values, *tails;
    const struct instruction **instructions; /* if it names them */
    GArray *unsorted;                        /* struct lane_run: whose the latest entries are */

    /* The numbers of the other entries, by rank; those before `applied` are done. */
    uint32_t *order, *spare_order;
    size_t applied;
    uint32_t rank_ends[MAX_LANES], rank_count;

    /* The runs that were sorted last, and of how many lanes: 0 unless they alone gave the order. */
    GArray *pattern;
    size_t pattern_lanes;

    /* Of a queue that entries are dealt to. They lie shard after shard, so its order only counts up. */
    uint32_t shard_starts[MAX_SHARDS + 1];
    size_t numbered; /* so far the order is filled in */
};

/* Lanes take their turns by rising rank, equal ones together. */
struct lane_ranks {
    uint32_t of_lane[MAX_LANES + WARP_SIZE];
    uint16_t tie_end[MAX_LANES + WARP_SIZE]; /* by lane: the end of the run of lanes that have its rank */
    size_t lane_count;
    bool are_lanes; /* each lane's rank is its number */
};

/* Starts zeroed. */
struct atomic_log {
    GPtrArray *queues; /* the first `used` have entries */
    guint used;
    size_t count;
    bool has_global, has_shared;
};

/* `value` is indexed as the span is, and `lanes` says whose its accesses are. */
void atomic_log_add(struct atomic_log *log, const struct instruction *instruction, const struct span *span,
                    struct lanes lanes, struct column value, bool is_observed);
bool atomic_log_has(const struct atomic_log *log, const struct region *region);
/* By the ranks of the lanes, and within a rank in the order of their making. */
void atomic_log_sort(struct atomic_log *log, const struct lane_ranks *ranks);
/* Moves the entries of a sorted log to an empty one that is never sorted. There each shard of memory has its
 * own in one piece, in their order. `shard_count` is a power of two. */
void atomic_log_deal(struct atomic_log *log, struct atomic_log *dealt, unsigned shard_count);
/* Starts to fetch the memory of `dealt` that the latest entries will need. Another core has read it last, and
 * to take it back only when it is written would take longer than a batch's other work. */
void atomic_log_prefetch(struct atomic_log *log, const struct atomic_log *dealt);
void atomic_log_empty(struct atomic_log *log);
void atomic_log_clear(struct atomic_log *log);

/* Logs pass from core to core, which takes longer than applying them. So they leave out what they can. */
static inline bool is_huge(const struct region *region)
{
    return region->size > UINT32_MAX;
}

static inline size_t atomic_queue_offset(const struct atomic_queue *queue, size_t entry)
{
    return queue->offsets[entry] | (is_huge(queue->region) ? (size_t)queue->high_offsets[entry] << 32 : 0);
}

/* In a sorted queue, the place in `order` after the last entry of a rank. */
static inline size_t atomic_queue_end(const struct atomic_queue *queue, uint32_t rank)
{
    return queue->rank_ends[MIN(rank, queue->rank_count - 1)];
}
