/* What limbs.h needs of a processor, for one lane at a time on any. words_avx512.h has the same names. */
#pragma once

#include "base/int128.h"
#include "number/multiple.h"

#define TARGET
#define STEP FOLDED

typedef uint64_t vector;
typedef unsigned subset;

enum { WIDTH = 1, ALL = 1 };
#define ZERO UINT64_C(0)

STEP vector choose(subset where, vector a, vector otherwise)
{
    return where ? a : otherwise;
}

STEP subset below(vector a, vector b)
{
    return a < b;
}

STEP subset nonzero(vector a)
{
    return a != 0;
}

STEP vector one_if_nonzero(vector a)
{
    return a != 0;
}

/* The other word moves by 64 less the shift. That is done in two steps, since C has no shift by 64. */
STEP vector shifted_right(vector high, vector low, vector shift)
{
    return low >> shift % 64 | high << 1 << ~shift % 64;
}

STEP vector shifted_left(vector high, vector low, vector shift)
{
    return high << shift % 64 | low >> 1 >> ~shift % 64;
}

/* Of zero it may give anything. */
STEP vector leading_zeros(vector a)
{
    return (vector)__builtin_clzll(a | 1);
}

STEP vector signed_maximum(vector a, vector b)
{
    return (int64_t)a > (int64_t)b ? a : b;
}

STEP vector add_with_carry(vector a, vector b, vector *carry)
{
    vector sum;
    bool first = __builtin_add_overflow(a, b, &sum), second = __builtin_add_overflow(sum, *carry, &sum);
    *carry = (vector)first + second;
    return sum;
}

/* The exact product, in 2n limbs, row by row as at school. */
STEP void multiply_limbs(vector *r, const vector *a, const vector *b, size_t n)
{
    UNROLLED
    for (size_t i = 0; i < n; i++) {
        vector carry = 0;
        UNROLLED
        for (size_t j = 0; j < n; j++) {
            uint128 product = (uint128)a[i] * b[j];
            vector low = (vector)product, high = (vector)(product >> 64);
            high += __builtin_add_overflow(low, i ? r[i + j] : 0, &low);
            carry = high + __builtin_add_overflow(low, carry, &r[i + j]);
        }
        r[i + n] = carry;
    }
}

STEP vector load_vector(const uint64_t *from)
{
    return *from;
}

STEP void store_vector(uint64_t *to, vector a)
{
    *to = a;
}

STEP void load_tails(vector *word, size_t used, const uint64_t *tails, __attribute__((unused)) size_t words)
{
    UNROLLED
    for (size_t i = 0; i < used; i++)
        word[i] = tails[i];
}

STEP void store_tails(const vector *word, size_t used, uint64_t *tails, size_t words)
{
    UNROLLED
    for (size_t i = 0; i < words; i++)
        tails[i] = i < used ? word[i] : 0;
}
