/* What random rounding and reordered sums share. Their random numbers are hashes of what an operation sees,
 * so that a run does not depend on how its threads are shared among cores. */
#pragma once

#include "base/floats.h"
#include "base/splitmix.h"
#include "machine.h"

/* A number in [-1, 1) that is the same for the same key. */
FOLDED double noise_of(uint64_t key)
{
    key = (key ^ key >> 32) * GOLDEN_RATIO;
    key = (key ^ key >> 29) * GOLDEN_RATIO;
    return f64_value(f64_bits(2) | key >> 12) - 3;
}

/* A key for an instruction in lane 0 of a batch. Lane n adds n times key_step. An atomic is applied later
 * by any batch, so its key leaves the thread out. */
static inline uint64_t site_key(uint64_t seed, const struct observation *observation)
{
    const struct machine_instruction *instruction = observation->instruction;
    uint64_t key = scramble(scramble(seed) ^ ((uint64_t)instruction->location.line << 32 | instruction->tag));
    if (instruction->kind == INSTRUCTION_ATOMIC)
        return key;
    return scramble(key ^ observation->launch) + observation->first_thread * GOLDEN_RATIO;
}

static inline uint64_t key_step(const struct observation *observation)
{
    return observation->instruction->kind == INSTRUCTION_ATOMIC ? 0 : GOLDEN_RATIO;
}
