/* Branch-free work on the bits of doubles, which the compiler can vectorise without fast-math. */
#pragma once

#include "base/floats.h"
#include "stats/number.h"

#include <glib.h>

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

static inline double unsigned_distance(uint64_t x, uint64_t y)
{
    return unsigned_to_double(x > y ? x - y : y - x);
}

/* With this bit flipped, integers sort as unsigned ones. */
static inline uint64_t flip_for(bool is_unsigned)
{
    return is_unsigned ? 0 : UINT64_C(1) << 63;
}

static inline double integer_magnitude(int64_t value, uint64_t flip)
{
    return unsigned_to_double((uint64_t)value & flip ? -(uint64_t)value : (uint64_t)value);
}

/* The two have the same bits, or both are NaN. */
static inline int64_t mask_if_alike(double a, double b)
{
    return mask_if(bits_of(a) == bits_of(b)) |
           mask_if(MIN(bits_of(fabs(a)), bits_of(fabs(b))) > EXPONENT_BITS);
}

/* The spacing halves below a power of two, so a value that was rounded up to one has the smaller unit. */
static inline double unit_of_exact(double rounded, double residual, struct number_format format)
{
    int64_t inward = mask_if(residual != 0) & (mask_if(residual < 0) ^ mask_if(rounded < 0));
    int64_t binade = MAX(bits_of(fabs(rounded)) + inward, bits_of(power_of_two(format.emin)));
    return double_of(binade & EXPONENT_BITS) * power_of_two(1 - format.precision);
}
