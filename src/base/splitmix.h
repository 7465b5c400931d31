/* SplitMix64: seeded numbers that are the same on every machine. */
#pragma once

#include <stdint.h>

/* 2^64 over it. The top bits of its multiples spread evenly. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* Advances the state and returns its output. */
static inline uint64_t splitmix64(uint64_t *state)
{
    uint64_t z = *state += GOLDEN_RATIO;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static inline uint64_t scramble(uint64_t value)
{
    return splitmix64(&value);
}
