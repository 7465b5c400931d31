/* Branch-free work on the bits of doubles, which the compiler can vectorise without fast-math. */
#pragma once

#include "reference/floats.h"

#define EXPONENT_BITS INT64_C(0x7ff0000000000000)

/* Signed, since AVX2 compares no other integers. Doubles that are not negative have the order of their bits.
 */
static inline int64_t bits_of(double value)
{
    return (int64_t)f64_bits(value);
}

static inline double double_of(int64_t bits)
{
    return f64_value((uint64_t)bits);
}

/* For the exponents of normal numbers. */
static inline double power_of_two(int exponent)
{
    return double_of((int64_t)(exponent + 1023) << 52);
}

static inline int64_t mask_if(bool condition)
{
    return -(int64_t)condition;
}

static inline double masked(double value, int64_t mask)
{
    return double_of(bits_of(value) & mask);
}

static inline double either(int64_t mask, double if_set, double if_clear)
{
    return double_of((bits_of(if_set) & mask) | (bits_of(if_clear) & ~mask));
}

static inline bool is_finite(double value)
{
    return bits_of(fabs(value)) < EXPONENT_BITS;
}

/* 0 for a NaN or an infinity. */
static inline double finite_magnitude(double value)
{
    return masked(fabs(value), mask_if(is_finite(value)));
}

/* Correctly rounded. AVX2 has no instruction for it. */
static inline double unsigned_to_double(uint64_t value)
{
    double high = double_of((int64_t)(value >> 32) | bits_of(0x1p84)) - (0x1p84 + 0x1p52);
    return high + double_of((int64_t)(value & UINT32_MAX) | bits_of(0x1p52));
}
