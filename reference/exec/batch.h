/* What the parts of the executor share. A batch is the threads that run together, one instruction at a
 * time: a few small blocks, one block, or a part of a block whose threads never meet. */
#pragma once

#include "exec/definedness.h"
#include "exec/divergence.h"
#include "exec/launch.h"
#include "exec/races.h"
#include "splitmix.h"

#include <string.h>

enum lane_state {
    LANE_READY = 1,
    LANE_PARKED = 2, /* waits for the threads before it */
    LANE_SPINNING = 4,
    LANE_AT_WARP_SYNC = 8,
    LANE_AT_BARRIER = 16,
    LANE_EXITED = 32,
    LANE_REJOINING = 64, /* has had its turn, and waits for the others to have theirs */
};

enum slot_flag { HAS_TAIL = 1, HAS_TAINT = 2 }; /* in some lane, perhaps */

#define NO_INSTRUCTION UINT32_MAX
#define ONE_LANE ((struct lanes){1, &(const struct lane_run){0, 1}})

enum { RECENT_REGIONS = 64 };

/* A lane's ordered reads since the launch's `progress` had this value. */
struct poll_count {
    uint64_t count, progress;
};

struct batch {
    struct running_launch *launch;
    const struct machine_options *options;
    const struct program *program;
    const struct instruction *code;
    uint64_t index, filled_for; /* `filled_for` is the launch whose presets the registers hold */
    uint64_t first_block;       /* a place in the launch's order of blocks */
    uint64_t first_thread;
    unsigned worker;
    size_t first_in_block, lane_count, width;
    unsigned block_shape[3];

    /* The register file: a column of `stride` lanes for each slot. */
    size_t stride, tail_words;
    uint64_t *bits, *tails;
    uint8_t *flags;
    struct register_taints taints;

    struct region shared, local;
    bool shared_is_written; /* all of it, so that loads need not look */
    bool passed_barrier;    /* since that was last looked at */

    /* The lanes that run now, at `pc`. */
    uint32_t pc;
    struct lanes active;
    struct lane_run runs[MAX_LANES / 2];
    size_t active_count, live_count;
    uint16_t listed[MAX_LANES]; /* the same lanes one by one, if `is_listed` */
    bool is_listed;
    uint32_t rejoin_pc;         /* the lowest instruction at which other lanes are ready */
    struct lane_run awake;      /* holds every lane that has been ready since the last wake-up */
    struct lane_run privileged; /* the thread, or warp, whose turn it is */
    bool has_turn;
    uint8_t state[MAX_LANES];
    uint32_t resume_pc[MAX_LANES];
    uint32_t sync_mask[MAX_LANES];
    uint32_t rank[MAX_LANES]; /* lanes take their turns by rising rank, equal ones together */
    uint64_t loops[MAX_LANES], loop_digest;
    uint64_t effort;    /* in instructions of one lane */
    uint32_t effort_pc; /* counted up to here */
    uint64_t most_loops, shuffles, float_operations, math_calls;
    struct poll_count polls[MAX_LANES];
    uint64_t woken_at; /* the launch's `progress` then */

    struct region *recent_regions[RECENT_REGIONS]; /* by instruction, where it last found global memory */
    struct span spans[MAX_LANES];
    size_t offsets[MAX_LANES]; /* of scattered spans */
    struct atomic_log log;
    struct race_watch races;
    struct divergence_watch divergence;
};

/* batch.c */
struct batch *batch_new(struct running_launch *launch);
void batch_free(void *data);
bool batch_fits(const struct batch *batch, const struct running_launch *launch);
void batch_begin(struct batch *batch, struct running_launch *launch, uint64_t index);

/* interpret.c */
enum batch_outcome { BATCH_DONE, BATCH_STALLED, BATCH_STOPPED };
enum batch_outcome batch_run(struct batch *batch);
/* See struct machine_work. */
void note_precision_to_keep_terms(const struct batch *batch, unsigned precision);
/* Applies a floating-point instruction, with the events and the observer that go with it. */
void apply_float(struct batch *batch, const struct instruction *instruction, float_kernel *kernel,
                 const struct float_op *op, struct lanes lanes, struct column result,
                 const struct column *operands);

/* schedule.c */
void schedule_begin(struct batch *batch);
/* Takes the active lanes off, to go on at `pc` once they are ready. */
void suspend(struct batch *batch, enum lane_state state, uint32_t pc);
/* Chooses the active lanes. Without any, says why. */
bool schedule(struct batch *batch, enum batch_outcome *outcome);
void execute_branch(struct batch *batch, const struct instruction *instruction);
void execute_return(struct batch *batch, const struct instruction *instruction);
void rank_lanes(struct batch *batch);
unsigned states_in(const struct batch *batch, size_t begin, size_t end);
bool is_privileged(const struct batch *batch);
/* Counts reads that wait for another thread, and lets the others run when nothing has changed for a while. */
void count_poll(struct batch *batch, const struct instruction *instruction);
void wake_spinners(struct batch *batch);
/* Whether it is the active lanes' turn. If not, they are parked at this instruction. */
bool claim_order(struct batch *batch);
/* turn.c */
/* Until all before the batch of this number are done, applying their atomics meanwhile. */
void wait_for_turn(struct batch *batch, uint64_t index);
void take_turn(struct batch *batch);
/* Ends a batch of a parallel launch. */
void pass_turn(struct batch *batch);

/* sync.c */
void execute_barrier(struct batch *batch);
void execute_warp_sync(struct batch *batch, const struct instruction *instruction);
bool release_waiting_lanes(struct batch *batch);
void release_stuck_warps(struct batch *batch);
/* The lanes of a warp that are in one of these states, as a set. */
uint32_t lanes_in_state(const struct batch *batch, size_t first_lane, unsigned states);

/* integer.c */
unsigned moved_operands(const struct instruction *instruction);
void copy_slot(struct batch *batch, slot_index to, slot_index from);
uint64_t integer_apply(enum integer_opcode code, struct scalar_type type, uint64_t a, uint64_t b);
/* The result for one lane's operands. */
uint64_t integer_result(const struct instruction *instruction, const uint64_t *operands);
void execute_integer(struct batch *batch, const struct instruction *instruction);

/* packing.c */
enum { PACKING_COLUMNS = MAX_FLOAT_OPERANDS + 1 };
bool is_fragmented(const struct batch *batch);
/* The lanes of a packed column: the active ones, and copies of the first to fill a vector. */
size_t packed_count(const struct batch *batch);
struct column packing_column(const struct batch *batch, unsigned number, bool has_tail);
struct column pack_column(struct batch *batch, unsigned number, struct column column);
void unpack_column(struct batch *batch, struct column packed, struct column column);

/* collective.c */
void execute_collective(struct batch *batch, const struct instruction *instruction);

/* address.c */
/* Fills batch->spans for the active lanes, and returns how many there are. */
size_t find_spans(struct batch *batch, const struct instruction *instruction);
/* One span for a load's packed lanes, if they all read one array or variable that no check follows. */
bool find_packed_span(struct batch *batch, const struct instruction *instruction, struct span *span);
/* The bytes from `address` to the end of its variable, as a lane sees them; NULL if there are none. */
const uint8_t *find_bytes(struct batch *batch, size_t lane, uint64_t address, size_t *available);
struct place describe_place(const struct batch *batch, const struct region *region, size_t offset,
                            size_t size);
/* The largest piece, around this byte of shared memory, in which a struct with padding could be copied. */
size_t shared_alignment(const struct batch *batch, size_t offset, size_t access_size);
bool shared_memory_is_written(const struct batch *batch);
void execute_open_local(struct batch *batch, const struct instruction *instruction);

/* memory.c: each returns false if the lanes were parked instead. */
bool execute_load(struct batch *batch, const struct instruction *instruction);
bool execute_store(struct batch *batch, const struct instruction *instruction);
/* Call before the write. Threads that wait for each other are making progress if it changes memory. */
void note_ordered_write(struct batch *batch, const struct span *span, size_t size, const uint64_t *values);

/* atomic.c */
bool execute_atomic(struct batch *batch, const struct instruction *instruction);
/* Each column is one lane. `operands` are the instruction's, after the address. */
void apply_atomic(struct batch *batch, const struct instruction *instruction, struct region *region,
                  size_t offset, const struct column *operands, struct column old);
struct float_op atomic_float_op(const struct batch *batch, const struct instruction *instruction,
                                const struct region *region);
void combine_floats(struct batch *batch, const struct instruction *instruction, const struct region *region,
                    struct lanes lanes, struct column result, struct column old, struct column operand);

/* atomic_flush.c */
void sort_atomics(struct batch *batch);
/* `log` is any batch's, split; this one only lends its hands. */
void flush_shard(struct batch *batch, const struct atomic_log *log, unsigned shard);
/* Applies the deferred atomics of the lanes up to this rank. */
void flush_atomics(struct batch *batch, uint32_t last_rank);

/* heap.c */
void execute_heap(struct batch *batch, const struct instruction *instruction);

/* print.c */
void execute_printf(struct batch *batch, const struct instruction *instruction);
void execute_trap(struct batch *batch, const struct instruction *instruction);

/* launch.c */
struct site site_of_thread(const struct running_launch *launch, const struct instruction *instruction,
                           uint64_t thread);
struct finding finding_at(const struct batch *batch, enum finding_kind kind,
                          const struct instruction *instruction, size_t lane);
void note_once(struct batch *batch, enum finding_kind kind, const struct instruction *instruction);
/* Stops the launch, which is then undone and run again in order. */
void demand_order(const struct batch *batch);
/* Of several batches that fail, the first in order gives the message. */
void fail_at(struct batch *batch, const struct instruction *instruction, size_t lane, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

static inline bool is_stopped(const struct running_launch *launch, uint64_t batch_index)
{
    return batch_index >= atomic_load_explicit(&launch->first_stopped, memory_order_relaxed) ||
           flag_is_set(&launch->machine->is_abandoned);
}

static inline bool is_observed(const struct batch *batch, const struct instruction *instruction)
{
    return batch->launch->loaded->is_observed[instruction - batch->code];
}

static inline bool order_matters(const struct machine_launch *request)
{
    return request->program->has_atomic || request->program->has_ordered || request->in_order;
}

static inline uint64_t block_at(const struct running_launch *launch, uint64_t place)
{
    return launch->block_order ? launch->block_order[place] : place;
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
    return batch->active_count == batch->live_count;
}

/* A read that no write of its phase can race with may still race with a thread that missed a barrier. */
static inline bool is_unrivalled(const struct batch *batch, const struct access *access)
{
    return access->is_unrivalled && !batch->races.order.has_partial_barrier;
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
    return batch->bits + slot * batch->stride;
}

static inline uint64_t *tail_of(const struct batch *batch, slot_index slot)
{
    return batch->tails + slot * batch->stride * batch->tail_words;
}

static inline struct column read_column(const struct batch *batch, slot_index slot)
{
    return (struct column){bits_of(batch, slot), batch->flags[slot] & HAS_TAIL ? tail_of(batch, slot) : NULL};
}

/* A column whose active lanes are about to get a tail each. */
static inline struct column tailed_column(struct batch *batch, slot_index slot)
{
    if (!(batch->flags[slot] & HAS_TAIL) && !all_lanes_active(batch))
        memset(tail_of(batch, slot), 0, batch->lane_count * batch->tail_words * sizeof(uint64_t));
    batch->flags[slot] |= HAS_TAIL;
    return read_column(batch, slot);
}

/* Says that the active lanes of a slot are exact. */
static inline void drop_tail(struct batch *batch, slot_index slot)
{
    if (!(batch->flags[slot] & HAS_TAIL))
        return;
    if (all_lanes_active(batch)) {
        batch->flags[slot] &= (uint8_t)~HAS_TAIL;
        return;
    }
    size_t words = batch->tail_words;
    FOR_EACH_RUN(run, batch->active)
        memset(tail_of(batch, slot) + run->begin * words, 0,
               (size_t)(run->end - run->begin) * words * sizeof(uint64_t));
}
