/* Finds data races from the accesses themselves. Each access is compared with the earlier ones that its
 * memory's shadow remembers (conflict.c), and is then remembered in turn (race.c). */
#pragma once

#include "check/finding.h"
#include "check/shadow.h"

/* The accesses that `count` consecutive lanes make in one instruction, `stride` bytes apart. */
struct access_run {
    enum access_class class;
    enum agent agent;
    uint32_t author;
    bool polls;
    bool observes; /* it is strong, runs in its turn, and its thread goes on by the value */
    bool keeps_crowds;
    size_t lane, count;
    size_t offset, size;
    ptrdiff_t stride;
    const size_t *offsets;  /* if not NULL, where each access is, in place of `offset` and `stride` */
    const uint8_t *memory;  /* as it is before the accesses */
    const uint64_t *values; /* of a store, by lane */
};

/* A lane's access and an earlier one, which race. */
struct conflict {
    size_t lane, offset;
    struct access_record
        earlier; /* its author is known if the shadow names authors, or it is the excused one */
    enum precedence precedence;
    enum excuse excuse;
    bool excuses_earlier, excuses_later; /* the access, or both, that the excuse is about */
};

struct race_check {
    struct shadow *shadow;
    const struct thread_order *order;
    const struct access_run *access;
    void (*report)(const struct race_check *check, const struct conflict *conflict);
    void *context;
};

/* Call before making the accesses, holding the shadow's lock if other batches use this memory. */
void check_for_races(const struct race_check *check);
/* Most accesses only change stamps, and any number of batches can do that at once in stripes of their own.
 * The first of these gives the set of stripes of an access that may be such, and otherwise 0. The second
 * returns false, with nothing done, if it is not. */
uint64_t stripes_of_access(const struct shadow *shadow, const struct access_run *access);
bool check_beside_others(const struct race_check *check);

/* conflict.c */
/* The set of classes that can race with this one. With `same_block`, in an access of the same block. */
unsigned rival_classes(enum access_class class, bool same_block);
bool class_writes(enum access_class class);
/* Whether the two race even if one happens before the other. */
bool ignores_order(enum access_class a, enum access_class b);
/* The threads that an earlier access is known to precede: those of a lane's block, or of its warp. */
enum settlement { UNSETTLED, SETTLED_IN_WARP, SETTLED_IN_BLOCK };

/* Reports the races of one lane's access at one granule. Returns how far all earlier accesses there that
 * could race are settled, and so which other lanes have no race either. */
enum settlement report_conflicts(const struct race_check *check, enum access_class class, size_t lane,
                                 size_t granule);

static inline size_t access_offset(const struct access_run *access, size_t lane)
{
    if (access->offsets)
        return access->offsets[lane - access->lane];
    return access->offset + (size_t)((ptrdiff_t)(lane - access->lane) * access->stride);
}

/* What the lanes of one block can tell about a stamp without looking anything up. */
struct block_view {
    uint64_t first_live; /* thread */
    uint64_t first_thread, size;
    uint64_t barrier, all_copied; /* bounds on the settled accesses of its threads, and of their copies */
};

static inline struct block_view block_view_of(const struct race_check *check, size_t lane)
{
    const struct thread_order *order = check->order;
    size_t block = lane < order->width ? 0 : (uint32_t)lane / (uint32_t)order->width;
    return (struct block_view){check->shadow->first_thread, order->first_thread + block * order->width,
                               order->width, order->barrier[block], order->all_copied[block]};
}

static inline bool is_stale(struct block_view view, uint64_t stamp)
{
    return stamp_thread(stamp) < view.first_live;
}

static inline bool is_in_block(struct block_view view, uint64_t stamp)
{
    return stamp_actor(stamp) - view.first_thread < view.size;
}

/* Whether it happens before whatever any thread of the block does now. */
static inline bool is_settled(struct block_view view, uint64_t stamp)
{
    uint64_t by_copy = stamp & stamp_new(AGENT_COPY, 0, 0), bound = by_copy ? view.all_copied : view.barrier;
    return is_stale(view, stamp) | (is_in_block(view, stamp ^ by_copy) & (stamp_time(stamp) < bound));
}

static inline bool plainly_precedes(struct block_view view, uint64_t stamp, uint64_t thread)
{
    return is_settled(view, stamp) | (stamp_actor(stamp) == thread);
}
