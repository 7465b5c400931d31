/* Which pairs of accesses race, and which of those races cannot change a result.
 *
 * Two accesses to one granule race if one of them writes, neither happens before the other, and they are not
 * both strong in a scope that holds both threads. CUDA C++ adds two rules to those of PTX. A volatile access
 * is strong only at an address that some thread polls. A read through the non-coherent cache races with every
 * write of the launch, since nothing updates that cache. */
#include "check/race.h"

#include <string.h>

enum strength { WEAK, STRONG_IF_POLLED, STRONG_IN_BLOCK, STRONG };

static const struct {
    bool writes;
    enum strength strength;
} CLASSES[ACCESS_CLASSES] = {
    [CLASS_WRITE] = {true, WEAK},
    [CLASS_UNCHANGING_WRITE] = {true, WEAK},
    [CLASS_UNLOCK] = {true, WEAK},
    [CLASS_VOLATILE_READ] = {false, STRONG_IF_POLLED},
    [CLASS_VOLATILE_WRITE] = {true, STRONG_IF_POLLED},
    [CLASS_STRONG_READ] = {false, STRONG},
    [CLASS_STRONG_WRITE] = {true, STRONG},
    [CLASS_BLOCK_READ] = {false, STRONG_IN_BLOCK},
    [CLASS_BLOCK_WRITE] = {true, STRONG_IN_BLOCK},
};

static bool is_strong(enum access_class class, bool same_block, bool is_polled)
{
    enum strength strength = CLASSES[class].strength;
    return strength == STRONG || (strength == STRONG_IN_BLOCK && same_block) ||
           (strength == STRONG_IF_POLLED && is_polled);
}

unsigned rival_classes(enum access_class class, bool same_block)
{
    unsigned writing = 0, strong = 0;
#pragma GCC unroll 16
    for (enum access_class other = 0; other < ACCESS_CLASSES; other++) {
        writing |= (unsigned)CLASSES[other].writes << other;
        strong |= (unsigned)is_strong(other, same_block, false) << other;
    }
    unsigned rivals = CLASSES[class].writes ? (1U << ACCESS_CLASSES) - 1 : writing;
    return strong >> class & 1 ? rivals & ~strong : rivals;
}

bool class_writes(enum access_class class)
{
    return CLASSES[class].writes;
}

bool ignores_order(enum access_class a, enum access_class b)
{
    return a == CLASS_NONCOHERENT_READ || b == CLASS_NONCOHERENT_READ;
}

/* One lane's access to one granule, and the class of earlier accesses that it is being compared with. */
struct access_pair {
    const struct race_check *check;
    struct block_view view;
    size_t lane, granule;
    enum access_class later, earlier;
};

/* Whether a store writes what is there already. Earlier lanes of its own instruction count as having stored.
 */
static bool stores_present_value(const struct access_pair *comparison)
{
    const struct race_check *check = comparison->check;
    const struct access_run *access = check->access;
    size_t offset = access_offset(access, comparison->lane);
    uint64_t last = check->shadow->histories[comparison->later].stamps[LAST][comparison->granule];
    uint64_t last_lane = stamp_thread(last) - check->order->first_thread;
    bool is_from_this_run = last_lane >= access->lane && last_lane < comparison->lane &&
                            access_offset(access, last_lane) == offset;
    const void *present =
        is_from_this_run ? (const void *)&access->values[last_lane] : access->memory + offset;
    return memcmp(present, &access->values[comparison->lane], access->size) == 0;
}

/* Every thread stores a value and reads it back, as when all threads fill one table. */
static bool repeats_own_write(const struct access_pair *comparison, struct access_record earlier)
{
    const struct history *writes = &comparison->check->shadow->histories[CLASS_WRITE];
    bool reads_later = comparison->later == CLASS_READ_OF_OWN_WRITE && comparison->earlier == CLASS_WRITE;
    bool read_earlier = comparison->earlier == CLASS_READ_OF_OWN_WRITE && comparison->later == CLASS_WRITE;
    if (!reads_later && !read_earlier)
        return false;
    uint32_t last_author = history_record(writes, LAST, comparison->granule).author;
    if (reads_later)
        return earlier.author == last_author;
    return comparison->check->access->author == last_author && stores_present_value(comparison);
}

static bool is_equal_store(const struct access_pair *comparison)
{
    enum access_class class = comparison->later;
    bool are_stores = class == comparison->earlier && (class == CLASS_WRITE || class == CLASS_VOLATILE_WRITE);
    return are_stores && stores_present_value(comparison);
}

/* The excuse that an access of one class has for racing with one of another, whatever their values. */
static enum excuse excuse_of_class(enum access_class class, enum access_class other)
{
    bool other_synchronises = CLASSES[other].strength != WEAK || other == CLASS_UNLOCK;
    if (class == CLASS_UNCHANGING_WRITE && !CLASSES[other].writes)
        return EXCUSE_UNCHANGED_VALUE;
    if (class == CLASS_GUESS && other_synchronises)
        return EXCUSE_CHECKED_GUESS;
    return class == CLASS_UNLOCK && other_synchronises ? EXCUSE_PLAIN_UNLOCK : NO_EXCUSE;
}

/* Without an acquire fence, a load may be made early or come from a stale cache. CUDA's own samples and
 * headers do without the fence where the access is volatile or strong, or where a barrier or a shuffle
 * follows a ticket. They never do so for a lock. */
static bool needs_no_acquire(enum access_class later, enum precedence precedence)
{
    return precedence == LACKS_ACQUIRE_AFTER_TICKET ||
           (precedence == LACKS_ACQUIRE && CLASSES[later].strength != WEAK);
}

static void find_excuse(const struct access_pair *comparison, struct conflict *conflict)
{
    enum access_class later = comparison->later, earlier = comparison->earlier;
    enum excuse of_later = NO_EXCUSE, of_earlier = NO_EXCUSE;
    if (ignores_order(later, earlier)) {
        bool is_own =
            stamp_actor(conflict->earlier.stamp) == comparison->check->order->first_thread + conflict->lane;
        of_later = is_own && earlier == CLASS_NONCOHERENT_READ ? EXCUSE_READ_BEFORE_OWN_WRITE : NO_EXCUSE;
    } else if (needs_no_acquire(later, conflict->precedence)) {
        of_later = EXCUSE_NO_ACQUIRE_NEEDED;
    } else if (is_equal_store(comparison) || repeats_own_write(comparison, conflict->earlier)) {
        of_later = CLASSES[later].writes ? EXCUSE_EQUAL_STORES : NO_EXCUSE;
        of_earlier = CLASSES[earlier].writes ? EXCUSE_EQUAL_STORES : NO_EXCUSE;
    } else {
        of_later = excuse_of_class(later, earlier);
        of_earlier = excuse_of_class(earlier, later);
    }
    conflict->excuse = of_later ? of_later : of_earlier;
    conflict->excuses_later = of_later != NO_EXCUSE;
    conflict->excuses_earlier = of_earlier != NO_EXCUSE && of_earlier == conflict->excuse;
}

static bool are_both_strong(const struct access_pair *comparison, uint64_t earlier_thread)
{
    if (CLASSES[comparison->later].strength == WEAK || CLASSES[comparison->earlier].strength == WEAK)
        return false;
    const struct shadow *shadow = comparison->check->shadow;
    const struct thread_order *order = comparison->check->order;
    bool same_block = order_block_of(order, earlier_thread) ==
                      order_block_of(order, order->first_thread + comparison->lane);
    bool is_polled = shadow->polls && shadow_is_live(shadow, shadow->polls[comparison->granule]);
    return is_strong(comparison->later, same_block, is_polled) &&
           is_strong(comparison->earlier, same_block, is_polled);
}

/* Whether an excuse of equal stores might not hold had the batches run in another order. */
static bool excuse_depends_on_timing(const struct shadow *shadow)
{
    return !shadow->names_authors && shadow->has_changed_twice && shadow->has_equal_stores_across_batches;
}

/* Returns whether the two race. */
static bool compare_with(const struct access_pair *comparison, struct access_record earlier)
{
    const struct race_check *check = comparison->check;
    uint64_t thread = stamp_thread(earlier.stamp);
    if (is_stale(comparison->view, earlier.stamp) || are_both_strong(comparison, thread))
        return false;
    struct conflict conflict = {.lane = comparison->lane, .earlier = earlier, .precedence = CONCURRENT};
    if (!ignores_order(comparison->later, comparison->earlier))
        conflict.precedence = order_precedence(check->order, earlier.stamp, comparison->lane);
    if (conflict.precedence == PRECEDES)
        return false;

    conflict.offset = access_offset(check->access, comparison->lane);
    find_excuse(comparison, &conflict);
    if (conflict.excuse == EXCUSE_EQUAL_STORES &&
        thread - check->order->first_thread >= check->order->lane_count)
        check->shadow->has_equal_stores_across_batches = true;
    if (excuse_depends_on_timing(check->shadow))
        conflict.excuse = NO_EXCUSE;
    check->report(check, &conflict);
    return true;
}

/* Whether the access came before the last barrier of the lane's block, or the last sync of its whole warp. */
static enum settlement settlement_of(const struct access_pair *comparison, uint64_t stamp)
{
    struct block_view view = comparison->view;
    if (ignores_order(comparison->later, comparison->earlier))
        return UNSETTLED;
    if (is_settled(view, stamp))
        return SETTLED_IN_BLOCK;
    const struct thread_order *order = comparison->check->order;
    uint64_t thread = order->first_thread + comparison->lane,
             warp = thread - (thread - view.first_thread) % WARP_SIZE;
    bool is_in_warp = is_in_block(view, stamp) && stamp_actor(stamp) - warp < WARP_SIZE;
    return is_in_warp && stamp_time(stamp) < order->warp_sync[warp - order->first_thread] ? SETTLED_IN_WARP
                                                                                          : UNSETTLED;
}

/* Stops at the first race, or a granule that all threads race for would take quadratic time. Returns how far
 * the whole crowd is settled. */
static enum settlement compare_with_crowd(const struct access_pair *comparison, struct history *history)
{
    struct shadow *shadow = comparison->check->shadow;
    const struct thread_order *order = comparison->check->order;
    const uint64_t *crowd = &history->crowds[comparison->granule];
    struct vector_clock *known = order->clocks[comparison->lane][KNOWN];
    bool follows_order = !ignores_order(comparison->later, comparison->earlier);
    if (follows_order && crowd == shadow->pool.covered_crowd && known == shadow->pool.covering_clock)
        return UNSETTLED;

    enum settlement of_all = SETTLED_IN_BLOCK;
    bool is_all_known = true;
    for (const struct crowd_member *member = crowd_member(shadow, *crowd); member;
         member = crowd_member(shadow, member->older)) {
        enum settlement of_member = settlement_of(comparison, member->stamp);
        uint32_t unknown = member->lanes;
        if (follows_order)
            unknown = order_unknown_lanes(order, member->stamp, unknown, comparison->lane);
        of_all = MIN(of_all, of_member);
        is_all_known &= unknown == 0;
        for (uint32_t rest = of_member == UNSETTLED ? unknown : 0; rest; rest &= rest - 1) {
            uint64_t stamp = member->stamp + stamp_new(AGENT_THREAD, (uint64_t)__builtin_ctz(rest), 0);
            if (compare_with(comparison, (struct access_record){stamp, member->author}))
                return UNSETTLED;
        }
    }
    if (comparison->later == CLASS_WRITE) {
        crowd_forget(shadow, history, comparison->granule);
    } else if (is_all_known && of_all != SETTLED_IN_BLOCK) {
        shadow->pool.covered_crowd = crowd;
        vector_clock_assign(&shadow->pool.covering_clock, known);
    }
    return of_all;
}

/* Notes a store that replaces another value of this launch. */
static void note_second_change(const struct access_pair *comparison)
{
    const struct race_check *check = comparison->check;
    struct shadow *shadow = check->shadow;
    struct access_record last =
        history_record(&shadow->histories[comparison->later], LAST, comparison->granule);
    if (shadow->has_changed_twice || is_stale(comparison->view, last.stamp) ||
        stores_present_value(comparison))
        return;
    shadow->has_changed_twice = true;
    if (excuse_depends_on_timing(shadow))
        check->report(check, &(struct conflict){.lane = comparison->lane, .earlier = last});
}

/* The classes whose writes come before the lane's access because a read that precedes it has seen them. That
 * needs no fence, and is how the last block to take a ticket may reset the counter with a plain store. */
static unsigned observed_classes(const struct race_check *check, enum access_class class, size_t lane,
                                 size_t granule)
{
    const struct shadow *shadow = check->shadow;
    bool is_plain = CLASSES[class].strength < STRONG_IN_BLOCK && !ignores_order(class, class);
    bool has_observer =
        is_plain && shadow->has_observers && shadow_is_live(shadow, shadow->observers[granule]);
    if (!has_observer || order_precedence(check->order, shadow->observers[granule], lane) != PRECEDES)
        return 0;
    return 1U << CLASS_STRONG_WRITE | 1U << CLASS_BLOCK_WRITE | 1U << CLASS_VOLATILE_WRITE;
}

enum settlement report_conflicts(const struct race_check *check, enum access_class class, size_t lane,
                                 size_t granule)
{
    struct shadow *shadow = check->shadow;
    struct access_pair comparison = {check, block_view_of(check, lane), lane, granule, class, class};
    if (class == CLASS_WRITE || class == CLASS_VOLATILE_WRITE)
        note_second_change(&comparison);

    unsigned observed = observed_classes(check, class, lane, granule);
    enum settlement of_all = observed ? UNSETTLED : SETTLED_IN_BLOCK;
    for (unsigned rest = rival_classes(class, false) & shadow->used_classes & ~observed; rest;
         rest &= rest - 1) {
        comparison.earlier = (enum access_class)__builtin_ctz(rest);
        struct history *history = &shadow->histories[comparison.earlier];
        for (int which = 0; which < (history->has_rivals ? KEPT_RECORDS : 1); which++) {
            enum settlement of_record = settlement_of(&comparison, history->stamps[which][granule]);
            of_all = MIN(of_all, of_record);
            if (of_record == UNSETTLED)
                compare_with(&comparison, history_record(history, which, granule));
        }
        enum settlement of_crowd = history->has_crowds ? compare_with_crowd(&comparison, history) : of_all;
        of_all = MIN(of_all, of_crowd);
    }
    return of_all;
}
