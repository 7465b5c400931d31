/* How the executor stores a double-double. A stored value is its bits plus a double, the residual, kept as if
 * the value were positive; an f32 keeps the residual's halves in two words. */
#pragma once

#include "number/numbers.h"
#include "number/pair/pair_arithmetic.h"

FOLDED struct pair round_to_whole(struct pair a, enum rounding rounding)
{
    return choose((rounding == ROUND_TO_ZERO) & (a.hi < 0), negated(round_down(negated(a))), round_down(a));
}

FOLDED uint64_t relation(struct pair a, struct pair b)
{
    uint64_t neither = a.hi == b.hi ? RELATION_EQUAL : RELATION_UNORDERED;
    uint64_t not_less = is_less(b, a) ? RELATION_GREATER : neither;
    return is_less(a, b) ? RELATION_LESS : not_less;
}

/* The bits of the residual, which is a double. */
FOLDED uint64_t residual_word(struct scalar_type type, const uint64_t *tail)
{
    return type.bits == 64 ? tail[0] : tail[0] | tail[1] << 32;
}

/* The double with these bits, negated if `value` is negative. It turns a stored residual into the true one,
 * and back. */
FOLDED double signed_as(double value, uint64_t word)
{
    return f64_value(word ^ (f64_bits(value) & type_sign(TYPE_F64)));
}

/* `stored` again, if the residual fits it. Rounding an f32's residual can make a tie of what was just below
 * one. */
FOLDED double rounded_back(struct scalar_type type, double stored, double residual)
{
    return type.bits == 64 ? stored + residual : (float)(stored + residual * (1 - 0x1p-20));
}

/* A residual that does not fit its bits is dropped, and noted as lost. */
FOLDED struct pair unpack(struct scalar_type type, uint64_t bits, const uint64_t *tail, struct events *events)
{
    double stored = format_value(type, bits);
    uint64_t word = residual_word(type, tail);
    uint64_t kept = word & mask_of(rounded_back(type, stored, signed_as(stored, word)) == stored);
    events->lost |= kept ^ word;
    double residual = signed_as(stored, kept);
    return type.bits == 64 ? (struct pair){stored, residual}
                           : regular_or(ordered_sum(stored, residual), stored);
}

/* The nearest value of the type, and the rest. */
FOLDED struct pair narrowed(struct scalar_type type, struct pair x)
{
    return type.bits == 64 ? x : narrowed_to_f32(x);
}

/* Writes the residual's word as the tail, and returns the bits of `stored`. */
FOLDED uint64_t store_parts(struct scalar_type type, size_t words, double stored, uint64_t word,
                            uint64_t *tail)
{
    tail[0] = word & type_mask(type);
    if (words == 2)
        tail[1] = type.bits == 32 ? word >> 32 : 0;
    return type.bits == 64 ? f64_bits(stored) : f32_bits((float)stored);
}

/* Returns the bits. */
FOLDED uint64_t pack(struct scalar_type type, size_t words, struct pair x, uint64_t *tail,
                     struct events *events)
{
    struct pair parts = narrowed(type, x);
    bool overflows = type.bits == 32 && !is_finite(parts.hi);
    note(&events->out_of_range, is_finite(x.hi) & overflows);
    uint64_t word = f64_bits(signed_as(parts.hi, f64_bits(parts.lo))) & ~mask_of((parts.lo == 0) | overflows);
    return store_parts(type, words, parts.hi, word, tail);
}
