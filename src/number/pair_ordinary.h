/* Sums and products are most of the work, and nearly all are ordinary: finite, in range, and with tails that
 * fit. Here they are computed as if that were so, which takes half the instructions, and any doubt is noted.
 *
 * A doubt is any bit set in the word `doubts`, so that noting one takes no branch. Invariant: without a
 * doubt, the bits and the tail are those that pair.h gives. */
#pragma once

#include "number/pair/pair.h"

#include <glib.h>

struct stored_pair {
    uint64_t bits;
    const uint64_t *tail;
    bool is_exact; /* a constant, so that the loop is compiled for it; the tail is then not read */
};

/* `stored` is the value of the bits, with any sign. It is a doubt if the tail does not fit. */
FOLDED struct pair unpack_ordinary(struct scalar_type type, double stored, struct stored_pair operand,
                                   uint64_t *doubts)
{
    if (operand.is_exact)
        return (struct pair){stored, 0};
    double residual = signed_as(stored, residual_word(type, operand.tail));
    *doubts |= f64_bits(rounded_back(type, stored, residual)) ^ f64_bits(stored);
    return type.bits == 64 ? (struct pair){stored, residual} : ordered_sum(stored, residual);
}

/* For FLOAT_ADD, FLOAT_SUB and FLOAT_MUL. Returns the bits. A product is made of the sizes, since tails are
 * kept as if the value were positive. */
FOLDED uint64_t ordinary_result(const struct float_op *op, size_t words, struct stored_pair first,
                                struct stored_pair second, uint64_t *tail, uint64_t *doubts)
{
    struct scalar_type type = op->source;
    double x = format_value(type, first.bits), y = format_value(type, second.bits);
    uint64_t x_size = f64_bits(fabs(x)), y_size = f64_bits(fabs(y)), sign = type_sign(TYPE_F64), word = 0;
    struct pair r;
    if (op->code == FLOAT_MUL) {
        struct pair a = unpack_ordinary(type, f64_value(x_size), first, doubts),
                    b = unpack_ordinary(type, f64_value(y_size), second, doubts);
        r = regular_product(a, b);
        /* A tiny product is out of range, unless a factor is zero. */
        *doubts |= r.hi < SMALLEST ? MIN(f64_bits(a.hi), f64_bits(b.hi)) : 0;
        r = narrowed(type, r);
        word = f64_bits(r.lo);
        sign &= f64_bits(x) ^ f64_bits(y);
    } else {
        y = op->code == FLOAT_SUB ? -y : y;
        r = narrowed(type, regular_sum(unpack_ordinary(type, x, first, doubts),
                                       unpack_ordinary(type, y, second, doubts)));
        /* A tail of -0 becomes +0, and the sum of two zeros gets its sign back. */
        word = f64_bits(signed_as(r.hi, f64_bits(r.lo)) + 0.0);
        sign &= f64_bits(x) & f64_bits(y);
    }
    *doubts |= f64_bits(r.lo - r.lo); /* NOLINT(misc-redundant-expression): NaN unless it is finite */
    return store_parts(type, words, f64_value(f64_bits(r.hi) | sign), word, tail);
}
