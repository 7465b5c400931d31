/* Order that travels through memory: fences, strong accesses and asynchronous copies.
 *
 * A signal has four steps, and orders nothing unless all four have a scope that holds both threads:
 *
 *   1. A release fence takes a snapshot of what its thread knows.      KNOWN          -> FENCED_FOR_*
 *   2. A strong write adds that snapshot to the address.               FENCED_FOR_*   -> struct release
 *   3. A strong read of that address takes what was released there.    struct release -> SEEN_*
 *   4. An acquire fence makes it known to the reading thread.          SEEN_*         -> KNOWN
 *
 * A write with .release does the first two steps at once, for its own address only, and a read with .acquire
 * does the last two. An atomic update keeps what earlier writes released, since its reader also observes
 * them. A store by another thread replaces it.
 *
 * A thread's asynchronous copies count as the accesses of another agent, which not even that thread knows
 * about until it waits for them. */
#include "check/order.h"

#include <string.h>

static const uint64_t ALL_BLOCKS = UINT64_MAX;

/* What was released to an address: for the threads of one block, or for ALL_BLOCKS. */
struct release {
    const void *address;
    uint64_t block;
    struct vector_clock *clock;
    uint64_t sequence; /* counts the stores that replaced it; a block's release is void if it lags behind */

    /* Only for ALL_BLOCKS: */
    struct vector_clock *signalled;
    uint64_t last_writer;
};

enum { KEPT_GROUPS = 16 };

/* The times at which a thread committed its latest groups of copies, as a ring for each agent. */
struct copy_groups {
    uint32_t count[AGENT_COUNT], times[AGENT_COUNT][KEPT_GROUPS];
};

static guint release_hash(const void *key)
{
    const struct release *release = key;
    return (guint)(GPOINTER_TO_SIZE(release->address) / 4 + release->block * 40503);
}

static gboolean release_equal(const void *a, const void *b)
{
    const struct release *x = a, *y = b;
    return x->address == y->address && x->block == y->block;
}

static void release_free(void *data)
{
    struct release *release = data;
    vector_clock_clear(&release->clock);
    vector_clock_clear(&release->signalled);
    g_free(release);
}

void signals_init(struct signals *signals)
{
    *signals =
        (struct signals){.releases = g_hash_table_new_full(release_hash, release_equal, release_free, NULL)};
}

void signals_begin_launch(struct signals *signals, uint64_t first_thread, unsigned block_size)
{
    signals->first_thread = first_thread;
    signals->block_size = block_size;
    if (g_hash_table_size(signals->releases))
        g_hash_table_remove_all(signals->releases);
}

void signals_clear(struct signals *signals)
{
    g_hash_table_unref(signals->releases);
}

static struct release *find_release(const struct signals *signals, const void *address, uint64_t block)
{
    return g_hash_table_lookup(signals->releases, &(struct release){.address = address, .block = block});
}

static struct release *open_release(struct signals *signals, const void *address, uint64_t block)
{
    struct release *release = find_release(signals, address, block);
    if (!release) {
        release = g_new(struct release, 1);
        *release = (struct release){.address = address, .block = block};
        g_hash_table_add(signals->releases, release);
    }
    return release;
}

void order_fence(struct thread_order *order, size_t lane, struct ordering ordering)
{
    struct vector_clock **clocks = order->clocks[lane];
    if (ordering.acquires) {
        vector_clock_join(&clocks[KNOWN], clocks[SEEN_IN_BLOCK]);
        if (!ordering.block_wide)
            vector_clock_join(&clocks[KNOWN], clocks[SEEN_ON_DEVICE]);
    }
    if (ordering.releases) {
        vector_clock_clear(&clocks[FENCED_FOR_BLOCK]);
        clocks[FENCED_FOR_BLOCK] = order_snapshot(order, lane);
        if (!ordering.block_wide)
            vector_clock_assign(&clocks[FENCED_FOR_DEVICE], clocks[FENCED_FOR_BLOCK]);
    }
}

void order_strong_read(struct thread_order *order, size_t lane, const void *address,
                       const struct instruction *instruction)
{
    const struct release *for_all = find_release(order->signals, address, ALL_BLOCKS);
    if (!for_all)
        return;
    const struct release *for_block =
        find_release(order->signals, address, order_block_of(order, order->first_thread + lane));
    struct ordering ordering = instruction->access.ordering;
    struct vector_clock **clocks = order->clocks[lane];
    order->has_clocks = true;
    struct vector_clock *in_block =
        for_block && for_block->sequence == for_all->sequence ? for_block->clock : NULL;
    struct vector_clock *on_device = ordering.block_wide ? NULL : for_all->clock;
    vector_clock_join(&clocks[ordering.acquires ? KNOWN : SEEN_IN_BLOCK], in_block);
    vector_clock_join(&clocks[ordering.acquires ? KNOWN : SEEN_ON_DEVICE], on_device);
    if (instruction->code == OP_ATOMIC && !instruction->access.polls) {
        vector_clock_join(&clocks[SEEN_BY_TICKET], ordering.acquires ? in_block : NULL);
        vector_clock_join(&clocks[SEEN_BY_TICKET], on_device);
    }
    if (instruction->access.polls && instruction->code == OP_ATOMIC &&
        instruction->atomic == ATOMIC_COMPARE_AND_SWAP) {
        vector_clock_join(&clocks[SEEN_BY_LOCK], in_block);
        vector_clock_join(&clocks[SEEN_BY_LOCK], on_device);
    }
    if (instruction->access.strong || instruction->access.polls)
        vector_clock_join(&clocks[SIGNALLED], for_all->signalled);
}

/* A new clock of the copies that a lane began before this time. */
static struct vector_clock *clock_of_copies(const struct thread_order *order, size_t lane, enum agent agent,
                                            uint32_t time)
{
    uint64_t thread = order->first_thread + lane;
    unsigned number = order_lane_in_warp(order, thread);
    uint32_t times[WARP_SIZE] = {0};
    times[number] = time;
    return vector_clock_new(stamp_actor(stamp_new(agent, thread - number, 0)), times);
}

/* A new clock of what a write releases by itself, with no fence; or NULL. */
static struct vector_clock *released_by(struct thread_order *order, size_t lane, const struct access *access)
{
    if (access->agent != AGENT_THREAD)
        return clock_of_copies(order, lane, access->agent, order_tick(order));
    return access->ordering.releases ? order_snapshot(order, lane) : NULL;
}

static void add_signalled(struct thread_order *order, size_t lane, struct release *for_all)
{
    struct vector_clock *snapshot = order_snapshot(order, lane);
    vector_clock_join(&for_all->signalled, order->clocks[lane][SIGNALLED]);
    vector_clock_join(&for_all->signalled, snapshot);
    vector_clock_clear(&snapshot);
}

void order_strong_write(struct thread_order *order, size_t lane, const void *address,
                        const struct instruction *instruction, bool names_remedy)
{
    struct vector_clock **clocks = order->clocks[lane], *own = released_by(order, lane, &instruction->access);
    bool has_news = own || clocks[FENCED_FOR_BLOCK] || names_remedy;
    if (!has_news && !find_release(order->signals, address, ALL_BLOCKS))
        return;
    uint64_t thread = order->first_thread + lane;
    struct release *for_all = open_release(order->signals, address, ALL_BLOCKS);
    if (instruction->code == OP_STORE && for_all->last_writer != thread) {
        for_all->sequence++;
        vector_clock_clear(&for_all->clock);
    }
    for_all->last_writer = thread;
    if (names_remedy)
        add_signalled(order, lane, for_all);

    struct release *for_block = open_release(order->signals, address, order_block_of(order, thread));
    if (for_block->sequence != for_all->sequence)
        vector_clock_clear(&for_block->clock);
    for_block->sequence = for_all->sequence;
    vector_clock_join(&for_block->clock, clocks[FENCED_FOR_BLOCK]);
    vector_clock_join(&for_block->clock, own);
    if (!instruction->access.ordering.block_wide) {
        vector_clock_join(&for_all->clock, clocks[FENCED_FOR_DEVICE]);
        vector_clock_join(&for_all->clock, own);
    }
    vector_clock_clear(&own);
}

void order_commit_copies(struct thread_order *order, size_t lane, enum agent agent)
{
    if (!order->copy_groups)
        order->copy_groups = g_new0(struct copy_groups, order->lane_count);
    struct copy_groups *groups = &order->copy_groups[lane];
    groups->times[agent][groups->count[agent]++ % KEPT_GROUPS] = order_tick(order);
}

static void note_awaited(struct thread_order *order, size_t lane, uint32_t time)
{
    if (!order->has_awaited) {
        memset(order->awaited, 0, order->lane_count * sizeof *order->awaited);
        memset(order->awaited_by_block, 0, order->lane_count * sizeof *order->awaited_by_block);
    }
    order->has_awaited = true;
    order->awaited[lane] = MAX(order->awaited[lane], time);
}

void order_await_copies(struct thread_order *order, size_t lane, enum agent agent, unsigned pending,
                        bool may_travel)
{
    const struct copy_groups *groups = order->copy_groups ? &order->copy_groups[lane] : NULL;
    if (!groups || groups->count[agent] <= pending)
        return;
    uint32_t last_done = groups->count[agent] - 1 - MIN(pending, KEPT_GROUPS - 1);
    uint32_t time = groups->times[agent][last_done % KEPT_GROUPS];
    if (agent == AGENT_COPY) {
        note_awaited(order, lane, time);
        if (!may_travel)
            return;
    }
    struct vector_clock *done = clock_of_copies(order, lane, agent, time);
    order->has_clocks = true;
    vector_clock_join(&order->clocks[lane][KNOWN], done);
    vector_clock_clear(&done);
}
