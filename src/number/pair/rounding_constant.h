/* The constants that code adds in order to round, for both compilers as in pair_arithmetic.h.
 *
 * With f stored bits of significand, the values from 2^f to 2^(f + 1) are whole numbers. The constants are:
 *   - 1.5 * 2^f, which rounds a value of either sign to a whole number, and is added for no other reason;
 *   - 2^f, which does the same for a positive value;
 *   - either of those plus a small whole number, such as an exponent's bias that the code wants in the bits;
 *   - 1.5 * 2^k for any other large k, which rounds to a multiple of 2^(k - f). */
#pragma once

#ifndef __CUDACC__
#include "base/floats.h"
#endif

/* `bits` are those of an f64, or of an f32. */
FOLDED bool has_rounding_bits(bool is_f64, uint64_t bits, bool is_taken_off)
{
    const int stored = is_f64 ? 52 : 23, bias = is_f64 ? 1023 : 127;
    uint64_t one_half = UINT64_C(1) << (stored - 1), small_number = (UINT64_C(1) << stored * 2 / 3) - 1;
    uint64_t fraction = bits & (2 * one_half - 1), leading = fraction & ~small_number;
    int exponent = ((int)(bits >> stored) & (2 * bias + 1)) - bias;
    if (exponent == stored)
        return leading == one_half || (leading == 0 && is_taken_off);
    bool is_large = exponent > stored / 2 && exponent <= bias;
    return is_large && fraction == one_half && is_taken_off;
}
