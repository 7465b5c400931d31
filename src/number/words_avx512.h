/* What limbs.h needs of a processor, for eight lanes at a time with AVX-512. words_scalar.h has the same
 * names.
 *
 * Memory has the tails lane by lane, while the arithmetic wants one word of all lanes in a vector. So
 * load_tails and store_tails transpose them, by permutations that are worked out when they are compiled. */
#pragma once

#include "number/multiple.h"

#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512cd,avx512dq,avx512ifma,avx512vbmi2")))
#define STEP FOLDED TARGET

/* A word of each of the lanes, and a set of those lanes. */
typedef uint64_t vector __attribute__((vector_size(64)));
typedef __mmask8 subset;

enum { WIDTH = 8, ALL = 0xff, DIGIT = 52 };
#define ZERO ((vector){0})
#define LANE_NUMBERS ((vector){0, 1, 2, 3, 4, 5, 6, 7})

STEP vector choose(subset where, vector a, vector otherwise)
{
    return (vector)_mm512_mask_blend_epi64(where, (__m512i)otherwise, (__m512i)a);
}

STEP subset below(vector a, vector b)
{
    return _mm512_cmplt_epu64_mask((__m512i)a, (__m512i)b);
}

STEP subset nonzero(vector a)
{
    return _mm512_test_epi64_mask((__m512i)a, (__m512i)a);
}

STEP vector one_if_nonzero(vector a)
{
    return (vector)_mm512_min_epu64((__m512i)a, _mm512_set1_epi64(1));
}

/* The low word of the pair shifted right, and the high word of the pair shifted left. Both wrap at 64 places.
 */
STEP vector shifted_right(vector high, vector low, vector shift)
{
    return (vector)_mm512_shrdv_epi64((__m512i)low, (__m512i)high, (__m512i)shift);
}

STEP vector shifted_left(vector high, vector low, vector shift)
{
    return (vector)_mm512_shldv_epi64((__m512i)high, (__m512i)low, (__m512i)shift);
}

STEP vector leading_zeros(vector a)
{
    return (vector)_mm512_lzcnt_epi64((__m512i)a);
}

STEP vector signed_maximum(vector a, vector b)
{
    return (vector)_mm512_max_epi64((__m512i)a, (__m512i)b);
}

/* `carry` is 0 or 1, in and out. */
STEP vector add_with_carry(vector a, vector b, vector *carry)
{
    vector sum = a + b + *carry;
    *carry = ((a & b) | ((a | b) & ~sum)) >> 63;
    return sum;
}

/* Digit i of the limbs, under bits that the multiplier ignores. */
STEP __m512i digit_of(const vector *limb, size_t n, size_t i)
{
    size_t low = i * DIGIT / 64;
    return (__m512i)shifted_right(low + 1 < n ? limb[low + 1] : ZERO, limb[low], ZERO + i * DIGIT % 64);
}

/* The exact product, in 2n limbs. The multiplier takes digits of 52 bits, and adds the low or the high half
 * of their product to a word. For each place of the result, the products of digits that belong there are
 * summed, and the 12 spare bits hold the carries. The low sum gives that place's digit; its overflow and the
 * high sum go to the next. */
STEP void multiply_limbs(vector *r, const vector *a, const vector *b, size_t n)
{
    size_t digits = (64 * n + DIGIT - 1) / DIGIT;
    vector carry = ZERO;
    UNROLLED
    for (size_t i = 0; i < 2 * n; i++)
        r[i] = ZERO;
    UNROLLED
    for (size_t place = 0; place < 2 * digits; place++) {
        __m512i low = _mm512_setzero_si512(), high = low;
        UNROLLED
        for (size_t i = 0; i < digits; i++) {
            if (i > place || place - i >= digits)
                continue;
            low = _mm512_madd52lo_epu64(low, digit_of(a, n, i), digit_of(b, n, place - i));
            high = _mm512_madd52hi_epu64(high, digit_of(a, n, i), digit_of(b, n, place - i));
        }
        vector sum = (vector)low + carry, digit = sum & ((UINT64_C(1) << DIGIT) - 1);
        carry = (vector)high + (sum >> DIGIT);
        size_t limb = place * DIGIT / 64, shift = place * DIGIT % 64;
        if (limb < 2 * n)
            r[limb] |= digit << shift;
        if (limb + 1 < 2 * n && shift + DIGIT > 64)
            r[limb + 1] |= digit >> (64 - shift);
    }
}

/* Element i of the result is element at[i] of the `count` vectors. All is constant but their contents. A
 * permutation takes two vectors, so each one that is needed is merged in turn into the result so far, whose
 * own elements are at `where`. The first needs no permutation of its own. */
STEP vector pick(const vector *from, size_t count, vector at)
{
    vector result = ZERO, where = LANE_NUMBERS;
    bool is_first = true;
    UNROLLED
    for (size_t i = 0; i < count; i++) {
        vector here = (vector)(at / WIDTH == i);
        bool is_needed = here[0] | here[1] | here[2] | here[3] | here[4] | here[5] | here[6] | here[7];
        if (!is_needed)
            continue;
        vector index = (here & (at % WIDTH + WIDTH)) | (~here & where);
        result = is_first
                     ? from[i]
                     : (vector)_mm512_permutex2var_epi64((__m512i)result, (__m512i)index, (__m512i)from[i]);
        where = is_first ? at % WIDTH : LANE_NUMBERS;
        is_first = false;
    }
    return result;
}

STEP vector load_vector(const uint64_t *from)
{
    return (vector)_mm512_loadu_si512(from);
}

STEP void store_vector(uint64_t *to, vector a)
{
    _mm512_storeu_si512(to, (__m512i)a);
}

/* The first `used` words of the lanes' tails, which have `words` each. */
STEP void load_tails(vector *word, size_t used, const uint64_t *tails, size_t words)
{
    vector rows[MOST_WORDS];
    UNROLLED
    for (size_t i = 0; i < words; i++)
        rows[i] = load_vector(tails + i * WIDTH);
    UNROLLED
    for (size_t i = 0; i < used; i++)
        word[i] = pick(rows, words, LANE_NUMBERS * words + i);
}

/* The other words become zero. */
STEP void store_tails(const vector *word, size_t used, uint64_t *tails, size_t words)
{
    UNROLLED
    for (size_t i = 0; i < words; i++) {
        vector at = LANE_NUMBERS + i * WIDTH, is_used = (vector)(at % words < used);
        store_vector(tails + i * WIDTH, pick(word, used, at % words * WIDTH + at / words) & is_used);
    }
}
