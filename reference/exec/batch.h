/* A batch is the threads that run together, one instruction at a time: a few small blocks, one block, or a
 * part of a block whose threads never meet. Each thread is a lane. The parts of the executor each keep their
 * state in a member of the batch, and all work on its active lanes. */
#pragma once

#include "base/splitmix.h"
#include "exec/address.h"
#include "exec/atomic.h"
#include "exec/definedness.h"
#include "exec/divergence.h"
#include "exec/integer.h"
#include "exec/interpret.h"
#include "exec/launch.h"
#include "exec/packing.h"
#include "exec/races.h"
#include "exec/reporting.h"
#include "exec/schedule.h"
#include "exec/sync.h"
#include "exec/turns.h"
#include "exec/watchdog.h"

#include <string.h>

enum slot_flag { HAS_TAIL = 1, HAS_TAINT = 2 }; /* in some lane, perhaps */

#define ONE_LANE ((struct lanes){1, &(const struct lane_run){0, 1}})

/* A column of `stride` lanes for each slot. */
struct register_file {
    size_t stride;
    struct register_columns columns;
    struct register_taints taints;

    /* The presets are filled again only as far as these have changed. */
    uint64_t filled_for; /* a launch */
    size_t first_in_block;
    unsigned block_shape[3];
};

/* Since they were last added to the machine's. */
struct work_counts {
    uint64_t float_operations, math_calls, longest_loop, precision_to_keep_terms;
};

struct batch {
    struct running_launch *launch;
    const struct machine_options *options;
    const struct program *program;
    const struct instruction *code;
    size_t tail_words;
    unsigned worker;

    /* Its threads: `lane_count` of them, `width` to a block. */
    uint64_t index;
    uint64_t first_block; /* a place in the launch's order of blocks */
    uint64_t first_thread;
    size_t lane_count, width;

    /* The lanes that run now, and where. */
    uint32_t pc;
    struct lanes active;
    size_t active_count;

    struct register_file registers;
    struct batch_memory memory;
    struct scheduler scheduler;
    struct packing packing;
    struct turns turns;
    struct atomic_log log;
    struct watchdog watchdog;
    struct work_counts work;
    struct race_watch races;
    struct divergence_watch divergence;
};

/* A worker keeps its batch from launch to launch, as long as it fits. batch_new gives NULL for lack of
 * memory. */
struct batch *batch_new(struct running_launch *launch);
void batch_free(void *data);
bool batch_fits(const struct batch *batch, const struct running_launch *launch);
void batch_begin(struct batch *batch, struct running_launch *launch, uint64_t index);
/* Columns for all of the batch's slots. Returns false, with none, for lack of memory. */
bool register_columns_allocate(const struct batch *batch, struct register_columns *columns);
void register_columns_clear(struct register_columns *columns);

static inline bool is_observed(const struct batch *batch, const struct instruction *instruction)
{
    return batch->launch->loaded->is_observed[instruction - batch->code];
}

static inline size_t first_lane_of_warp(const struct batch *batch, size_t lane)
{
    return lane - (uint32_t)lane % (uint32_t)batch->width % WARP_SIZE;
}

static inline size_t lanes_in_warp(const struct batch *batch, size_t first_lane)
{
    return MIN(WARP_SIZE, batch->width - (uint32_t)first_lane % (uint32_t)batch->width);
}

static inline bool all_lanes_active(const struct batch *batch)
{
    return batch->active_count == batch->scheduler.live_count;
}

/* From the first active lane to the last. */
static inline struct lane_run active_hull(const struct batch *batch)
{
    struct lanes active = batch->active;
    return active.run_count ? lane_range(active.runs[0].begin, active.runs[active.run_count - 1].end)
                            : lane_range(0, 0);
}

/* Whether no lane but the active ones needs what the columns hold. */
static inline bool owns_columns(const struct batch *batch)
{
    return all_lanes_active(batch) || batch->packing.is_entered;
}

/* Whether the race check reckons with threads that exit while others go on to a barrier. */
static inline bool expects_missed_barriers(const struct batch *batch)
{
    const struct running_launch *launch = batch->launch;
    return launch->loaded->misses_barriers || launch->request->in_order ||
           batch->races.order.has_partial_barrier;
}

/* A read that no write of its phase can race with may still race with a thread that missed a barrier. */
static inline bool is_unrivalled(const struct batch *batch, const struct access *access)
{
    return access->is_unrivalled && !batch->races.order.has_partial_barrier &&
           !(access->may_miss_barrier && expects_missed_barriers(batch));
}

/* What a lane gets from an address that is not valid. */
static inline void load_leftover(const struct batch *batch, const struct instruction *instruction,
                                 struct column value, size_t lane)
{
    value.bits[lane] = leftover_bits(batch, instruction, 8 * instruction->access.size);
    if (value.tail)
        memset(value.tail + lane * batch->tail_words, 0, batch->tail_words * sizeof *value.tail);
}

static inline uint64_t *bits_of(const struct batch *batch, slot_index slot)
{
    return batch->registers.columns.bits + slot * batch->registers.stride;
}

static inline uint64_t *tail_of(const struct batch *batch, slot_index slot)
{
    return batch->registers.columns.tails + slot * batch->registers.stride * batch->tail_words;
}

static inline struct column read_column(const struct batch *batch, slot_index slot)
{
    return (struct column){bits_of(batch, slot),
                           batch->registers.columns.flags[slot] & HAS_TAIL ? tail_of(batch, slot) : NULL};
}

/* A column whose active lanes are about to get a tail each. */
static inline struct column tailed_column(struct batch *batch, slot_index slot)
{
    if (!(batch->registers.columns.flags[slot] & HAS_TAIL) && !owns_columns(batch))
        memset(tail_of(batch, slot), 0, batch->lane_count * batch->tail_words * sizeof(uint64_t));
    batch->registers.columns.flags[slot] |= HAS_TAIL;
    return read_column(batch, slot);
}

/* Says that the active lanes of a slot are exact. */
static inline void drop_tail(struct batch *batch, slot_index slot)
{
    if (!(batch->registers.columns.flags[slot] & HAS_TAIL))
        return;
    if (owns_columns(batch)) {
        batch->registers.columns.flags[slot] &= (uint8_t)~HAS_TAIL;
        return;
    }
    size_t words = batch->tail_words;
    FOR_EACH_RUN(run, batch->active)
        memset(tail_of(batch, slot) + run->begin * words, 0,
               (size_t)(run->end - run->begin) * words * sizeof(uint64_t));
}
