/* The portable loops go from one set bit to the next. AVX-512 has instructions that move the chosen lanes of
 * a whole vector at once. */
#include "exec/lane_mask.h"

#include <glib.h>

#if defined(__x86_64__) && !defined(FPCOMPARE_PLAIN_C)
#define HAS_AVX512_MOVES
#include <immintrin.h>
#endif

/* The product has the low bit of each of the eight bytes in its top byte. */
static inline uint64_t bits_of_bytes(const uint8_t *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return (GUINT64_FROM_LE(word) & UINT64_C(0x0101010101010101)) * UINT64_C(0x0102040810204080) >> 56;
}

VECTORISED void mask_of_chosen(struct lane_mask *mask, const uint8_t *chosen, struct lane_run range)
{
    mask->first_word = range.begin / MASK_WORD_LANES;
    mask->end_word = ((size_t)range.end + MASK_WORD_LANES - 1) / MASK_WORD_LANES;
    size_t count = 0;
    for (size_t word = mask->first_word; word < mask->end_word; word++) {
        size_t first = word * MASK_WORD_LANES;
        uint64_t bits = 0;
        UNROLLED
        for (size_t lane = 0; lane < MASK_WORD_LANES; lane += 8)
            bits |= bits_of_bytes(chosen + first + lane) << lane;
        if (range.begin > first)
            bits &= UINT64_MAX << (range.begin - first);
        if (range.end < first + MASK_WORD_LANES)
            bits &= ~(UINT64_MAX << (range.end - first));
        mask->words[word] = bits;
        count += (size_t)__builtin_popcountll(bits);
    }
    mask->count = count;
}

void mask_of_others(struct lane_mask *others, const struct lane_mask *mask, size_t end)
{
    others->first_word = 0;
    others->end_word = mask->end_word;
    others->count = end - mask->count;
    for (size_t word = 0; word < mask->end_word; word++)
        others->words[word] = ~mask->words[word];
    if (end % MASK_WORD_LANES)
        others->words[end / MASK_WORD_LANES] &= ~(UINT64_MAX << end % MASK_WORD_LANES);
}

/* A run begins at a set bit after a clear one, and ends at a clear bit after a set one. */
VECTORISED size_t runs_of_mask(const struct lane_mask *mask, struct lane_run *runs)
{
    size_t begun = 0, ended = 0;
    uint64_t last_bit = 0;
    for (size_t word = mask->first_word; word < mask->end_word; word++) {
        uint64_t bits = mask->words[word], before = bits << 1 | last_bit;
        size_t first = word * MASK_WORD_LANES;
        for (uint64_t rest = bits & ~before; rest; rest &= rest - 1)
            runs[begun++].begin = (uint16_t)(first + (size_t)__builtin_ctzll(rest));
        for (uint64_t rest = ~bits & before; rest; rest &= rest - 1)
            runs[ended++].end = (uint16_t)(first + (size_t)__builtin_ctzll(rest));
        last_bit = bits >> (MASK_WORD_LANES - 1);
    }
    if (ended < begun)
        runs[ended].end = (uint16_t)(mask->end_word * MASK_WORD_LANES);
    return begun;
}

VECTORISED void list_lanes(const struct lane_mask *mask, uint64_t *lanes)
{
    for (size_t word = mask->first_word, end = mask->end_word; word < end; word++)
        for (uint64_t rest = mask->words[word]; rest; rest &= rest - 1)
            *lanes++ = word * MASK_WORD_LANES + (size_t)__builtin_ctzll(rest);
}

FOLDED void move_singly(const struct lane_mask *mask, size_t words, uint64_t *packed, uint64_t *spread,
                        bool packs)
{
    for (size_t word = mask->first_word, end = mask->end_word; word < end; word++) {
        for (uint64_t rest = mask->words[word]; rest; rest &= rest - 1, packed += words) {
            uint64_t *place = spread + (word * MASK_WORD_LANES + (size_t)__builtin_ctzll(rest)) * words;
            copy_words(packs ? packed : place, packs ? place : packed, words);
        }
    }
}

#ifdef HAS_AVX512_MOVES
/* For lanes of one word. A masked load or store does not touch the lanes that it leaves out. */
__attribute__((target("avx512f,popcnt"))) static void
move_in_vectors(const struct lane_mask *mask, uint64_t *packed, uint64_t *spread, bool packs)
{
    for (size_t word = mask->first_word, end = mask->end_word; word < end; word++) {
        uint64_t *place = spread + word * MASK_WORD_LANES;
        for (uint64_t rest = mask->words[word]; rest; rest >>= 8, place += 8) {
            __mmask8 lanes = (__mmask8)rest;
            if (packs)
                _mm512_storeu_si512(
                    packed, _mm512_maskz_compress_epi64(lanes, _mm512_maskz_load_epi64(lanes, place)));
            else
                _mm512_mask_store_epi64(place, lanes,
                                        _mm512_maskz_expand_epi64(lanes, _mm512_loadu_si512(packed)));
            packed += __builtin_popcount(lanes);
        }
    }
}
#endif

/* The usual lengths of a tail get a loop each. */
FOLDED void move_lanes(const struct lane_mask *mask, size_t words, uint64_t *packed, uint64_t *spread,
                       bool packs)
{
#ifdef HAS_AVX512_MOVES
    enum { FEWEST_LANES_A_WORD = 8 };
    bool is_dense = mask->count >= FEWEST_LANES_A_WORD * (mask->end_word - mask->first_word);
    if (words == 1 && is_dense && __builtin_cpu_supports("avx512f")) {
        move_in_vectors(mask, packed, spread, packs);
        return;
    }
#endif
    switch (words) {
    case 1: move_singly(mask, 1, packed, spread, packs); break;
    case 2: move_singly(mask, 2, packed, spread, packs); break;
    case 5: move_singly(mask, 5, packed, spread, packs); break;
    case 9: move_singly(mask, 9, packed, spread, packs); break;
    default: move_singly(mask, words, packed, spread, packs); break;
    }
}

VECTORISED void compress_lanes(const struct lane_mask *mask, size_t words, uint64_t *packed,
                               const uint64_t *spread)
{
    move_lanes(mask, words, packed, (uint64_t *)spread, true);
}

VECTORISED void expand_lanes(const struct lane_mask *mask, size_t words, const uint64_t *packed,
                             uint64_t *spread)
{
    move_lanes(mask, words, (uint64_t *)packed, spread, false);
}
