/* Barriers and warp syncs, and the question whether one access precedes another.
 *
 * A sync orders only the threads that execute it. A thread that has exited lets a barrier open, but what it
 * did since its own last sync stays unordered. */
#include "check/order.h"

#include <string.h>

static void drop_clocks(struct thread_order *order)
{
    for (size_t lane = 0; order->has_clocks && lane < order->lane_count; lane++) {
        for (int role = 0; role < CLOCK_ROLES; role++)
            vector_clock_clear(&order->clocks[lane][role]);
        vector_clock_clear(&order->block_clocks[lane]);
    }
    order->has_clocks = false;
}

void order_clear(struct thread_order *order)
{
    drop_clocks(order);
    g_clear_pointer(&order->copy_groups, g_free);
}

void order_begin(struct thread_order *order, struct signals *signals, uint64_t first_thread,
                 size_t lane_count, size_t width)
{
    order_clear(order);
    order->signals = signals;
    order->first_thread = first_thread;
    order->lane_count = lane_count;
    order->width = width;
    order->time = 0;
    order->has_partial_barrier = order->has_partial_warp_sync = order->has_awaited = false;
    memset(order->all_copied, 0, lane_count / width * sizeof *order->all_copied);
    memset(order->barrier, 0, lane_count / width * sizeof *order->barrier);
    memset(order->warp_sync, 0, lane_count * sizeof *order->warp_sync);
}

/* When the time runs out it stops, and bounds then cover later accesses too. That can hide a race, but it
 * cannot invent one. */
uint32_t order_tick(struct thread_order *order)
{
    return order->time < LAST_TIME ? ++order->time : UINT32_MAX;
}

static size_t first_of_warp(const struct thread_order *order, size_t lane)
{
    return lane - lane % order->width % WARP_SIZE;
}

static size_t warp_length(const struct thread_order *order, size_t first_lane)
{
    return MIN(WARP_SIZE, order->width - first_lane % order->width);
}

/* What `lane` knows, from warp syncs, of the lane with this number in its warp. */
static uint32_t known_from_warp(const struct thread_order *order, size_t lane, size_t number)
{
    uint32_t from_all = order->warp_sync[first_of_warp(order, lane)];
    return order->has_partial_warp_sync ? MAX(from_all, order->known_in_warp[lane][number]) : from_all;
}

/* What the live threads of a block know, from barriers, of one of its lanes. */
static uint32_t known_from_barriers(const struct thread_order *order, size_t lane)
{
    uint32_t from_all = order->barrier[lane / order->width];
    return order->has_partial_barrier ? MAX(from_all, order->known_to_block[lane]) : from_all;
}

/* Gives each of the listed lanes the clocks of all of them. */
static void pool_clocks(struct thread_order *order, const uint16_t *lanes, size_t count)
{
    struct vector_clock *pooled[CLOCK_ROLES] = {0};
    for (int role = 0; role < CLOCK_ROLES; role++)
        for (size_t i = 0; i < count; i++)
            if (i == 0 || order->clocks[lanes[i]][role] != order->clocks[lanes[i - 1]][role])
                vector_clock_join(&pooled[role], order->clocks[lanes[i]][role]);
    vector_clock_join(&pooled[SEEN_AND_HELD_BACK], pooled[SEEN_BY_TICKET]);
    for (int role = 0; role < CLOCK_ROLES; role++) {
        for (size_t i = 0; pooled[role] && i < count; i++)
            vector_clock_assign(&order->clocks[lanes[i]][role], pooled[role]);
        vector_clock_clear(&pooled[role]);
    }
}

/* Of an absent lane, the block learns only what the present lanes of its warp knew. */
static void pass_partial_barrier(struct thread_order *order, size_t begin, const bool *is_absent,
                                 uint32_t now)
{
    if (!order->has_partial_barrier)
        memset(order->known_to_block, 0, order->lane_count * sizeof *order->known_to_block);
    order->has_partial_barrier = true;
    for (size_t warp = begin; warp < begin + order->width; warp += WARP_SIZE) {
        size_t count = warp_length(order, warp);
        uint32_t *known = order->known_to_block + warp;
        bool has_synced = order->has_partial_warp_sync || order->warp_sync[warp];
        for (size_t present = 0; present < count; present++) {
            if (is_absent[warp + present])
                continue;
            known[present] = now;
            for (size_t other = 0; has_synced && other < count; other++)
                known[other] = MAX(known[other], known_from_warp(order, warp + present, other));
        }
    }
}

static void pass_on_awaited_copies(struct thread_order *order, size_t block, const bool *is_absent)
{
    uint32_t least = UINT32_MAX;
    for (size_t lane = block * order->width; lane < (block + 1) * order->width; lane++) {
        if (!is_absent || !is_absent[lane])
            order->awaited_by_block[lane] = order->awaited[lane];
        least = MIN(least, order->awaited_by_block[lane]);
    }
    order->all_copied[block] = least;
}

void order_barrier(struct thread_order *order, size_t block, const bool *is_absent)
{
    size_t begin = block * order->width;
    uint32_t now = order_tick(order);
    if (is_absent)
        pass_partial_barrier(order, begin, is_absent, now);
    else
        order->barrier[block] = now;
    if (order->has_awaited)
        pass_on_awaited_copies(order, block, is_absent);
    if (!order->has_clocks)
        return;

    vector_clock_clear(&order->block_clocks[block]);
    uint16_t present[MAX_LANES];
    size_t count = 0;
    for (size_t lane = begin; lane < begin + order->width; lane++)
        if (!is_absent || !is_absent[lane])
            present[count++] = (uint16_t)lane;
    pool_clocks(order, present, count);
}

static void pass_partial_warp_sync(struct thread_order *order, size_t first_lane, uint32_t members,
                                   uint32_t now)
{
    if (!order->has_partial_warp_sync)
        memset(order->known_in_warp, 0, order->lane_count * sizeof *order->known_in_warp);
    order->has_partial_warp_sync = true;
    uint32_t pooled[WARP_SIZE] = {0};
    for (uint32_t rest = members; rest; rest &= rest - 1) {
        const uint32_t *own = order->known_in_warp[first_lane + (size_t)__builtin_ctz(rest)];
        for (size_t other = 0; other < WARP_SIZE; other++)
            pooled[other] = members >> other & 1 ? now : MAX(pooled[other], own[other]);
    }
    for (uint32_t rest = members; rest; rest &= rest - 1)
        memcpy(order->known_in_warp[first_lane + (size_t)__builtin_ctz(rest)], pooled, sizeof pooled);
}

void order_warp_sync(struct thread_order *order, size_t first_lane, uint32_t members)
{
    uint32_t whole_warp = UINT32_MAX >> (WARP_SIZE - warp_length(order, first_lane));
    members &= whole_warp;
    uint32_t now = order_tick(order);
    if (members == whole_warp)
        order->warp_sync[first_lane] = now;
    else
        pass_partial_warp_sync(order, first_lane, members, now);
    if (!order->has_clocks)
        return;

    uint16_t present[WARP_SIZE];
    size_t count = 0;
    for (uint32_t rest = members; rest; rest &= rest - 1)
        present[count++] = (uint16_t)(first_lane + (size_t)__builtin_ctz(rest));
    pool_clocks(order, present, count);
}

void order_exchange(struct thread_order *order, size_t first_lane, uint32_t members)
{
    if (!order->has_clocks)
        return;
    struct vector_clock *tickets = NULL;
    for (uint32_t rest = members; rest; rest &= rest - 1)
        vector_clock_join(&tickets, order->clocks[first_lane + (size_t)__builtin_ctz(rest)][SEEN_BY_TICKET]);
    for (uint32_t rest = members; tickets && rest; rest &= rest - 1)
        vector_clock_join(&order->clocks[first_lane + (size_t)__builtin_ctz(rest)][SEEN_AND_HELD_BACK],
                          tickets);
    vector_clock_clear(&tickets);
}

/* In a vector clock, a warp goes by the number of its first thread. */
static void add_warp(const struct thread_order *order, struct vector_clock **clock, size_t first_lane,
                     const uint32_t *times)
{
    struct vector_clock *warp = vector_clock_new(order->first_thread + first_lane, times);
    vector_clock_join(clock, warp);
    vector_clock_clear(&warp);
}

static struct vector_clock *block_clock(struct thread_order *order, size_t block)
{
    struct vector_clock **clock = &order->block_clocks[block];
    bool has_met = order->barrier[block] || order->has_partial_barrier;
    if (*clock || !has_met)
        return *clock;
    for (size_t warp = block * order->width; warp < (block + 1) * order->width; warp += WARP_SIZE) {
        uint32_t times[WARP_SIZE] = {0};
        for (size_t i = 0; i < warp_length(order, warp); i++)
            times[i] = known_from_barriers(order, warp + i);
        add_warp(order, clock, warp, times);
    }
    return *clock;
}

struct vector_clock *order_snapshot(struct thread_order *order, size_t lane)
{
    order->has_clocks = true;
    size_t warp = first_of_warp(order, lane);
    uint32_t times[WARP_SIZE];
    for (size_t i = 0; i < WARP_SIZE; i++)
        times[i] = known_from_warp(order, lane, i);
    times[lane - warp] = order_tick(order);

    struct vector_clock *snapshot = NULL;
    vector_clock_assign(&snapshot, block_clock(order, lane / order->width));
    add_warp(order, &snapshot, warp, times);
    vector_clock_join(&snapshot, order->clocks[lane][KNOWN]);
    return snapshot;
}

static bool covers(const struct thread_order *order, const struct vector_clock *clock, uint64_t stamp)
{
    if (!clock)
        return false;
    unsigned number = order_lane_in_warp(order, stamp_thread(stamp));
    const uint32_t *times = vector_clock_times(clock, stamp_actor(stamp) - number);
    return times && stamp_time(stamp) < times[number];
}

uint32_t order_unknown_lanes(const struct thread_order *order, uint64_t stamp, uint32_t lanes, size_t lane)
{
    const uint32_t *times = vector_clock_times(order->clocks[lane][KNOWN], stamp_actor(stamp));
    for (unsigned number = 0; times && number < WARP_SIZE; number++)
        lanes &= ~((uint32_t)(stamp_time(stamp) < times[number]) << number);
    return lanes;
}

static bool precedes_in_block(const struct thread_order *order, uint64_t stamp, size_t lane)
{
    uint64_t other = stamp_thread(stamp) - order->first_thread;
    if (other >= order->lane_count || other / order->width != lane / order->width)
        return false;
    if (stamp_agent(stamp) != AGENT_THREAD) {
        const uint32_t *bounds = other == lane ? order->awaited : order->awaited_by_block;
        return stamp_agent(stamp) == AGENT_COPY && order->has_awaited && stamp_time(stamp) < bounds[other];
    }
    if (other == lane || stamp_time(stamp) < known_from_barriers(order, other))
        return true;
    size_t number = other - first_of_warp(order, lane);
    return number < WARP_SIZE && stamp_time(stamp) < known_from_warp(order, lane, number);
}

enum precedence order_precedence(const struct thread_order *order, uint64_t stamp, size_t lane)
{
    struct vector_clock *const *clocks = order->clocks[lane];
    if (precedes_in_block(order, stamp, lane) || covers(order, clocks[KNOWN], stamp))
        return PRECEDES;
    if (covers(order, clocks[SEEN_AND_HELD_BACK], stamp))
        return LACKS_ACQUIRE_AFTER_TICKET;
    if (covers(order, clocks[SEEN_IN_BLOCK], stamp) || covers(order, clocks[SEEN_ON_DEVICE], stamp))
        return covers(order, clocks[SEEN_BY_LOCK], stamp) ? LACKS_ACQUIRE_AFTER_LOCK : LACKS_ACQUIRE;
    return covers(order, clocks[SIGNALLED], stamp) ? LACKS_RELEASE : CONCURRENT;
}
