/* The executor's address space. Allocations lie wherever the caller puts them, below 2^48 as on a GPU, and
 * are found by interval. What only the executor places lies in zones above them.
 *
 *   shared   | ZONE:24   | 0:8     | window:10 | offset:22  |
 *   local    | ZONE:24   | depth:8 | window:10 | offset:22  |
 *
 * Every shared and local variable has a window of its own, so an address that is past the end of one never
 * falls inside another, and still says which one was meant. Offsets count from the middle of their range, to
 * leave room for negative indices. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    ZONE_SHIFT = 40,
    DEPTH_SHIFT = 32,
    WINDOW_SHIFT = 22,
    MAX_WINDOWS = 1 << (DEPTH_SHIFT - WINDOW_SHIFT),
    MAX_CALL_DEPTH = 1 << (ZONE_SHIFT - DEPTH_SHIFT),
    MAX_WINDOW_BYTES = 1 << (WINDOW_SHIFT - 2),
};

enum { WIDEST_ACCESS = 16 }; /* in bytes, but for the few instructions that take twice that */

enum zone { ZONE_SHARED = 0x101, ZONE_LOCAL, ZONE_FUNCTIONS, ZONE_PARAMETERS };

#define PARAMETERS_ADDRESS (zone_start(ZONE_PARAMETERS) + zone_start(1) / 2)
/* Blocks from malloc in device code. Their addresses fit 48 bits, since lock-free code packs tags above
 * those. */
#define HEAP_START (UINT64_C(1) << 43)
#define HEAP_END (UINT64_C(1) << 44)
/* The variables of modules, but for those that the caller places. */
#define VARIABLES_START (UINT64_C(1) << 62)

static inline uint64_t zone_start(uint64_t zone)
{
    return zone << ZONE_SHIFT;
}

static inline uint64_t window_address(uint64_t window)
{
    return (window << WINDOW_SHIFT) + (UINT64_C(1) << (WINDOW_SHIFT - 1));
}

static inline bool is_heap_address(uint64_t address)
{
    return address >= HEAP_START && address < HEAP_END;
}
