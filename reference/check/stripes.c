/* Whoever wants the whole raises a flag, and then waits until it has seen each stripe free. Whoever wants
 * stripes takes them, and then looks at the flag. One of the two always sees the other, and it is the holder
 * of stripes who gives way. Stripes are taken in rising order, so their holders cannot deadlock. */
#include "check/stripes.h"

#include "base/splitmix.h"

#include <stdbool.h>
#include <stdlib.h>

/* Without the memory, the shadow is held whole. */
void stripes_allocate(struct striped_lock *lock)
{
    if (lock->stripes)
        return;
    lock->stripes = aligned_alloc(_Alignof(struct stripe), STRIPES * sizeof *lock->stripes);
    for (size_t i = 0; lock->stripes && i < STRIPES; i++)
        atomic_init(&lock->stripes[i].is_held, false);
}

void stripes_clear(struct striped_lock *lock)
{
    g_clear_pointer(&lock->stripes, free);
}

/* Workers are often a power of two apart, so the stretches of granules are dealt out by a hash. */
uint64_t stripes_between(size_t first, size_t last)
{
    enum { STRETCH_SHIFT = 9, STRIPE_BITS = 6 };
    G_STATIC_ASSERT(STRIPES == 1 << STRIPE_BITS);
    uint64_t stripes = 0;
    for (size_t stretch = first >> STRETCH_SHIFT; stretch <= last >> STRETCH_SHIFT && stripes != UINT64_MAX;
         stretch++)
        stripes |= UINT64_C(1) << (stretch * GOLDEN_RATIO >> (64 - STRIPE_BITS));
    return stripes;
}

static void await_free(const struct stripe *stripe)
{
    enum { SPINS_BEFORE_YIELD = 1000 };
    for (unsigned spins = 0; stripe->is_held; spins++)
        if (spins > SPINS_BEFORE_YIELD)
            g_thread_yield();
}

static void lock_whole(struct striped_lock *lock)
{
    g_mutex_lock(&lock->whole);
    lock->is_whole_held = true;
    for (size_t i = 0; lock->stripes && i < STRIPES; i++)
        await_free(&lock->stripes[i]);
}

static bool try_stripes(struct striped_lock *lock, uint64_t stripes)
{
    for (uint64_t rest = stripes; rest; rest &= rest - 1) {
        struct stripe *stripe = &lock->stripes[__builtin_ctzll(rest)];
        while (atomic_exchange(&stripe->is_held, true))
            await_free(stripe);
    }
    if (!lock->is_whole_held)
        return true;
    stripes_unlock(lock, stripes);
    return false;
}

/* Under the mutex nobody holds the whole, so the second try succeeds. */
void stripes_lock(struct striped_lock *lock, uint64_t stripes)
{
    if (!stripes) {
        lock_whole(lock);
    } else if (!try_stripes(lock, stripes)) {
        g_mutex_lock(&lock->whole);
        bool is_taken = try_stripes(lock, stripes);
        g_assert(is_taken);
        g_mutex_unlock(&lock->whole);
    }
}

void stripes_unlock(struct striped_lock *lock, uint64_t stripes)
{
    for (uint64_t rest = stripes; rest; rest &= rest - 1)
        atomic_store_explicit(&lock->stripes[__builtin_ctzll(rest)].is_held, false, memory_order_release);
    if (stripes)
        return;
    atomic_store_explicit(&lock->is_whole_held, false, memory_order_release);
    g_mutex_unlock(&lock->whole);
}
