/* Happens-before among the threads of a launch, as the PTX memory model defines it.
 *
 * Threads are numbered on from launch to launch, and each batch keeps a time that goes up at every
 * synchronisation. A stamp says who made an access, and at what time. What a thread knows of another is a
 * bound: that thread's accesses with an earlier time happen before whatever this one does next.
 *
 * Barriers and warp syncs are common and stay inside a batch, so their bounds are plain numbers (order.c).
 * So are those of the copies that a thread waits for and passes on at a barrier. Whatever travels further, as
 * through memory, is a vector clock (signal.c). */
#pragma once

#include "check/vector_clock.h"
#include "decode/instruction.h"
#include "number/numbers.h"

/*   stamp   | agent:2 | thread:39 | time:23 |   */
enum { STAMP_THREAD_SHIFT = 23, STAMP_AGENT_SHIFT = 62, LAST_TIME = (1 << STAMP_THREAD_SHIFT) - 1 };

/* The vector clocks of one thread. Threads that meet at a barrier or a warp sync pool all of them. */
enum clock_role {
    KNOWN, /* what happens before the thread's next access */
    /* What its strong reads have seen released, and an acquire fence of that scope would make known. */
    SEEN_IN_BLOCK,
    SEEN_ON_DEVICE,
    /* What it knew at its last release fence of that scope, and its next strong write will pass on. */
    FENCED_FOR_BLOCK,
    FENCED_FOR_DEVICE,
    /* What it has seen without waiting for it, as by taking a ticket; and the same once a barrier or a
     * shuffle has followed, in which that knowledge reaches the threads that go on by the ticket. */
    SEEN_BY_TICKET,
    SEEN_AND_HELD_BACK,
    SEEN_BY_LOCK, /* what it has seen by taking a lock */
    SIGNALLED,    /* what it would know if signals needed no fences; kept only to name the remedy */
    CLOCK_ROLES,
};

/* What has been released to each address in this launch. Only the batch whose turn it is uses it. */
struct signals {
    uint64_t first_thread;
    unsigned block_size;
    GHashTable *releases;
};

struct copy_groups;

/* One batch: `lane_count` consecutive threads, `width` to a block. */
struct thread_order {
    struct signals *signals;
    uint64_t first_thread;
    size_t lane_count, width;
    uint32_t time;

    uint32_t barrier[MAX_LANES];   /* by block: the last barrier that all its threads took part in */
    uint32_t warp_sync[MAX_LANES]; /* by a warp's first lane: likewise its last warp sync */

    /* Syncs that left threads out are rare, so these hold something only once their flag is set. */
    bool has_partial_barrier, has_partial_warp_sync;
    uint32_t known_to_block[MAX_LANES];           /* by lane: what its block's live threads know of it */
    uint32_t known_in_warp[MAX_LANES][WARP_SIZE]; /* by lane: what it knows of each lane of its warp */

    /* Bounds on the copies of AGENT_COPY. The first two hold something only once the flag is set. */
    bool has_awaited;
    uint32_t awaited[MAX_LANES];          /* by lane: what it knows of its own */
    uint32_t awaited_by_block[MAX_LANES]; /* by lane: what its block's live threads know of them */
    uint32_t all_copied[MAX_LANES];       /* by block: the least of those */

    bool has_clocks; /* otherwise all are NULL */
    struct vector_clock *clocks[MAX_LANES][CLOCK_ROLES];
    struct vector_clock *block_clocks[MAX_LANES]; /* by block: its barriers as a clock, once one was needed */
    struct copy_groups *copy_groups;              /* by lane; NULL until a group is committed */
};

/* How an earlier access stands to a later one. All but the first are races. */
enum precedence {
    PRECEDES,
    LACKS_ACQUIRE_AFTER_TICKET, /* as the next, but the thread did not wait, and has met others since */
    LACKS_ACQUIRE,              /* the later thread saw the release, but no fence of that scope followed */
    LACKS_ACQUIRE_AFTER_LOCK,   /* as the last, and the thread took a lock */
    LACKS_RELEASE,              /* a signal comes between the two, but nothing released the access to it */
    CONCURRENT,
};

/* order.c. A struct thread_order starts zeroed. */
void order_begin(struct thread_order *order, struct signals *signals, uint64_t first_thread,
                 size_t lane_count, size_t width);
void order_clear(struct thread_order *order);
/* `is_absent` is by lane of the batch, and NULL if the whole block takes part. */
void order_barrier(struct thread_order *order, size_t block, const bool *is_absent);
/* `members` is a set of the lanes from `first_lane` on. */
void order_warp_sync(struct thread_order *order, size_t first_lane, uint32_t members);
/* A shuffle or a vote, which orders nothing. It only passes tickets on. */
void order_exchange(struct thread_order *order, size_t first_lane, uint32_t members);
/* Returns a bound on the times of all accesses so far. */
uint32_t order_tick(struct thread_order *order);
/* A new clock of all that happens before the lane's next access. */
struct vector_clock *order_snapshot(struct thread_order *order, size_t lane);
/* How an access of this launch stands to what `lane` does now. */
enum precedence order_precedence(const struct thread_order *order, uint64_t stamp, size_t lane);
/* Those of a warp's `lanes` that the KNOWN clock of `lane` does not cover. `stamp` names the warp's first
 * lane. */
uint32_t order_unknown_lanes(const struct thread_order *order, uint64_t stamp, uint32_t lanes, size_t lane);

/* signal.c */
void signals_init(struct signals *signals);
void signals_begin_launch(struct signals *signals, uint64_t first_thread, unsigned block_size);
void signals_clear(struct signals *signals);
void order_fence(struct thread_order *order, size_t lane, struct ordering ordering);
/* The two halves of a strong access. `names_remedy` keeps the SIGNALLED clocks too. */
void order_strong_read(struct thread_order *order, size_t lane, const void *address,
                       const struct instruction *instruction);
void order_strong_write(struct thread_order *order, size_t lane, const void *address,
                        const struct instruction *instruction, bool names_remedy);
void order_commit_copies(struct thread_order *order, size_t lane, enum agent agent);
/* Waits for all of the lane's groups of copies but the last `pending`. Unless the knowledge `may_travel` by
 * more than barriers, that of AGENT_COPY needs no clock. */
void order_await_copies(struct thread_order *order, size_t lane, enum agent agent, unsigned pending,
                        bool may_travel);

static inline uint64_t stamp_new(enum agent agent, uint64_t thread, uint32_t time)
{
    return (uint64_t)agent << STAMP_AGENT_SHIFT | thread << STAMP_THREAD_SHIFT | time;
}

static inline enum agent stamp_agent(uint64_t stamp)
{
    return (enum agent)(stamp >> STAMP_AGENT_SHIFT);
}

static inline uint64_t stamp_thread(uint64_t stamp)
{
    return stamp << (64 - STAMP_AGENT_SHIFT) >> (64 - STAMP_AGENT_SHIFT + STAMP_THREAD_SHIFT);
}

/* The thread together with the agent, so that a thread and its copies differ. */
static inline uint64_t stamp_actor(uint64_t stamp)
{
    return stamp >> STAMP_THREAD_SHIFT;
}

static inline uint32_t stamp_time(uint64_t stamp)
{
    return stamp & LAST_TIME;
}

static inline uint64_t order_stamp(const struct thread_order *order, size_t lane)
{
    return stamp_new(AGENT_THREAD, order->first_thread + lane, order->time);
}

static inline uint64_t order_block_of(const struct thread_order *order, uint64_t thread)
{
    return (thread - order->signals->first_thread) / order->signals->block_size;
}

static inline unsigned order_lane_in_warp(const struct thread_order *order, uint64_t thread)
{
    return (unsigned)((thread - order->signals->first_thread) % order->signals->block_size % WARP_SIZE);
}
