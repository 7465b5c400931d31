/* A clock is a binary radix tree with a leaf for each warp that it knows. A fork stands at the highest bit in
 * which the warps below it differ, so the shape of a tree follows from its warps alone.
 *
 * A join walks down both trees together, and stops wherever they share a node. It returns one of its inputs
 * whenever that already holds the result. Clocks that grew from one another therefore keep sharing nodes, and
 * joining them costs only as much as they differ. */
#include "check/vector_clock.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

struct vector_clock {
    gatomicrefcount references;
    uint64_t prefix; /* a leaf's warp; of a fork, the bits above `bit` that all its warps have */
    uint64_t bit;    /* the one that tells a fork's halves apart; 0 in a leaf */
    struct vector_clock *halves[2];
    uint32_t times[]; /* only in a leaf */
};

static struct vector_clock *hold(struct vector_clock *clock)
{
    if (clock)
        g_atomic_ref_count_inc(&clock->references);
    return clock;
}

static void drop(struct vector_clock *clock)
{
    if (!clock || !g_atomic_ref_count_dec(&clock->references))
        return;
    drop(clock->halves[0]);
    drop(clock->halves[1]);
    g_free(clock);
}

static uint64_t bits_above(uint64_t number, uint64_t bit)
{
    return number & ~(2 * bit - 1);
}

struct vector_clock *vector_clock_new(uint64_t warp, const uint32_t times[WARP_SIZE])
{
    struct vector_clock *leaf = g_malloc(sizeof *leaf + WARP_SIZE * sizeof *times);
    *leaf = (struct vector_clock){.prefix = warp};
    g_atomic_ref_count_init(&leaf->references);
    memcpy(leaf->times, times, WARP_SIZE * sizeof *times);
    return leaf;
}

/* Takes over the references to two trees, neither of which could lie inside the other. */
static struct vector_clock *fork_new(struct vector_clock *a, struct vector_clock *b)
{
    g_assert(a->prefix != b->prefix);
    uint64_t bit = UINT64_C(1) << (63 - __builtin_clzll(a->prefix ^ b->prefix));
    g_assert(bit > a->bit && bit > b->bit);
    struct vector_clock *fork = g_new(struct vector_clock, 1);
    *fork = (struct vector_clock){.prefix = bits_above(a->prefix, bit), .bit = bit};
    g_atomic_ref_count_init(&fork->references);
    fork->halves[(a->prefix & bit) != 0] = a;
    fork->halves[(b->prefix & bit) != 0] = b;
    return fork;
}

const uint32_t *vector_clock_times(const struct vector_clock *clock, uint64_t warp)
{
    while (clock && clock->bit)
        clock = clock->halves[(warp & clock->bit) != 0];
    return clock && clock->prefix == warp ? clock->times : NULL;
}

static struct vector_clock *join_leaves(struct vector_clock *a, struct vector_clock *b)
{
    uint32_t later[WARP_SIZE];
    for (int lane = 0; lane < WARP_SIZE; lane++)
        later[lane] = MAX(a->times[lane], b->times[lane]);
    if (memcmp(later, b->times, sizeof later) == 0)
        return hold(b);
    if (memcmp(later, a->times, sizeof later) == 0)
        return hold(a);
    return vector_clock_new(a->prefix, later);
}

/* A fork of these halves, whose references it takes over. It is `a` or `b` if either has the same halves. */
static struct vector_clock *fork_like(struct vector_clock *a, struct vector_clock *b,
                                      struct vector_clock *low, struct vector_clock *high)
{
    bool is_a = a->halves[0] == low && a->halves[1] == high;
    bool is_b = b->halves[0] == low && b->halves[1] == high;
    if (!is_a && !is_b)
        return fork_new(low, high);
    drop(low);
    drop(high);
    return hold(is_b ? b : a);
}

static struct vector_clock *join(struct vector_clock *a, struct vector_clock *b)
{
    if (!a || a == b)
        return hold(b);
    if (!b)
        return hold(a);
    if (a->bit < b->bit)
        return join(b, a);
    if (a->bit == b->bit && a->prefix == b->prefix) {
        if (!a->bit)
            return join_leaves(a, b);
        return fork_like(a, b, join(a->halves[0], b->halves[0]), join(a->halves[1], b->halves[1]));
    }
    bool b_lies_in_a = a->bit > b->bit && bits_above(b->prefix, a->bit) == a->prefix;
    if (!b_lies_in_a)
        return fork_new(hold(a), hold(b));
    bool is_high = b->prefix & a->bit;
    return fork_like(a, a, join(a->halves[0], is_high ? NULL : b), join(a->halves[1], is_high ? b : NULL));
}

void vector_clock_assign(struct vector_clock **place, struct vector_clock *other)
{
    if (*place == other)
        return;
    struct vector_clock *old = *place;
    *place = hold(other);
    drop(old);
}

void vector_clock_join(struct vector_clock **place, struct vector_clock *other)
{
    if (!other || *place == other)
        return;
    struct vector_clock *old = *place;
    *place = join(old, other);
    drop(old);
}

void vector_clock_clear(struct vector_clock **place)
{
    vector_clock_assign(place, NULL);
}
