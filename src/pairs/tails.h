/* Where a rewritten kernel keeps the further digits of its floats. The host's compiler and nvcc both read
 * this.
 *
 * A float is its ordinary bits, the head, plus a double, the residual. The residual travels in tail words as
 * wide as the value, and whatever moves the bytes of a value moves those of its tail words in the same way.
 *   - With one word, only an f64 has a residual, and it is that word.
 *   - With two, each 32 bits of a value have a residual, whose halves are their two words. An f64 uses the
 *     residual of its high half, so the sign of any float and that of its residual are the same bit of the
 *     head and of the last word.
 *
 * In global and shared memory a residual is one aligned double. An atomic sum adds to the head, takes the
 * rounding error from the value that comes back, and adds that to the residual. The residual may then pass
 * half an ULP, so a value from memory is normalised before it is used. */
#pragma once

#include <stdint.h>

/* Global memory has tails if its address, shifted right by TAILED_SHIFT, is TAILED_ZONE. */
enum { TAILED_SHIFT = 44, TAILED_ZONE = 2 };
#define TAILED_START ((uint64_t)TAILED_ZONE << TAILED_SHIFT)
#define TAILS_START ((uint64_t)(TAILED_ZONE + 1) << TAILED_SHIFT)

/* For an address that is a multiple of 4. The tails of a range take `words` times its bytes. */
static inline uint64_t tails_address(uint64_t address, unsigned words)
{
    return TAILS_START + words * (address - TAILED_START);
}

/* What can spoil a run, as a set. */
enum pair_event {
    PAIR_OUT_OF_RANGE = 1,
    PAIR_TAIL_DROPPED = 2, /* a value was stored where there is no room for its tail */
    PAIR_UNDERFLOW = 4,    /* a value was too small to have a tail */
};

/* A thread keeps the least of these marks. Any other number stands for none. */
enum range_mark { MARK_OUT_OF_RANGE, MARK_UNDERFLOW };

enum { PAIR_LOCKS = 4096, PAIR_MOST_SWITCHES = 1 << 20 };

/* Divides the blocks of a launch in two: `count` of them from `first` on, by their linear number, and the
 * rest. */
struct block_window {
    uint64_t first, count;
    uint64_t runs_inside; /* or else the rest run; so with all zeros, every block does */
};

/* What all kernels of a device share. It follows the addresses of the trace. */
struct pair_status {
    uint8_t has_happened[8]; /* by set of events; a plain store costs less than an atomic */
    uint32_t seed;           /* of random rounding */
    struct block_window window;
    uint32_t locks[PAIR_LOCKS];
};

#define PAIR_STATUS_ADDRESS UINT64_C(0x2f0000000000)
/* A byte for each operation whose rounding can be switched on. */
#define PAIR_SWITCHES_ADDRESS (PAIR_STATUS_ADDRESS + sizeof(struct pair_status))

/* The atomics that replace a value, and so must replace its tail with it. */
enum pair_update {
    UPDATE_EXCHANGE,
    UPDATE_SWAP,
    UPDATE_SWAP_OF_SUM, /* the new value is the expected one plus a term */
    UPDATE_MIN_SIGNED,
    UPDATE_MAX_SIGNED,
    UPDATE_MIN_UNSIGNED,
    UPDATE_MAX_UNSIGNED,
};

/* The integer operations by which code changes a float's sign or exponent, or packs its bytes. */
enum pair_logic { LOGIC_AND, LOGIC_OR, LOGIC_XOR, LOGIC_ADD, LOGIC_SUB };
