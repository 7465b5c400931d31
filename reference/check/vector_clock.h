/* A vector clock says, for each thread, how many of that thread's accesses are known to have happened.
 *
 * A launch can have millions of threads, and every thread and every signalled address has several clocks. So
 * clocks never change once they are made, and they share their common parts. NULL is the clock that knows
 * nothing. Any worker may use or drop a clock. */
#pragma once

#include <stdint.h>

enum { WARP_SIZE = 32 };

struct vector_clock;

/* A clock that knows one warp, which any number can stand for. */
struct vector_clock *vector_clock_new(uint64_t warp, const uint32_t times[WARP_SIZE]);
/* The times of a warp's lanes, or NULL if the clock knows none of them. */
const uint32_t *vector_clock_times(const struct vector_clock *clock, uint64_t warp);
/* These replace the clock in `*place`: by `other`, and by the later of the two for each thread. */
void vector_clock_assign(struct vector_clock **place, struct vector_clock *other);
void vector_clock_join(struct vector_clock **place, struct vector_clock *other);
void vector_clock_clear(struct vector_clock **place);
