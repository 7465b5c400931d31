/* The lock of a shadow. Its granules are dealt out to stripes. A batch either holds some stripes, and may
 * then change only what the shadow keeps for their granules, or it holds the whole shadow alone.
 *
 * Each stripe has a cache line to itself, so batches at different places write no line in common. That is
 * what a lock for readers and writers would not give. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

enum { STRIPES = 64 };

struct stripe {
    _Alignas(64) atomic_bool is_held;
};

/* Starts zeroed. */
struct striped_lock {
    GMutex whole;
    atomic_bool is_whole_held;
    struct stripe *stripes; /* NULL if the shadow is only ever held whole */
};

void stripes_allocate(struct striped_lock *lock);
void stripes_clear(struct striped_lock *lock);
/* The set of stripes of the granules from `first` to `last`. */
uint64_t stripes_between(size_t first, size_t last);
/* `stripes` is a set; the empty one stands for the whole. A batch holds one lock at a time. */
void stripes_lock(struct striped_lock *lock, uint64_t stripes);
void stripes_unlock(struct striped_lock *lock, uint64_t stripes);
