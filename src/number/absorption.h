/* A term is absorbed when it is too small to change the sum that it is added to, as in 1 + 1e-100. A function
 * absorbs too, where all but the first term of its series are that small: cos(1e-100), sin(1e-100),
 * tanh(400). That is harmless unless the large part cancels later, and then a higher precision that absorbs
 * the term as well gives the same wrong result.
 *
 * These functions work on a run in the kernel's own types. There a term is tiny only if the problem makes it
 * so, whereas a reference is also full of tiny terms that are nothing but its own rounding noise. */
#pragma once

#include "number/kernel.h"

/* A term of which fewer bits than this reach the sum counts as absorbed. */
enum { FEWEST_KEPT_BITS = 24 };

/* By how many powers of two the first term of a sum exceeds the second, or 0 if either is zero. The first
 * term of a fused sum is the product of a and b; a plain sum has no b. */
FOLDED int64_t exponent_gap(struct scalar_type type, bool is_fused, uint64_t a, uint64_t b, uint64_t second)
{
    int64_t gap = format_exponent_field(type, a) - format_exponent_field(type, second);
    bool has_zero = (format_magnitude(type, a) == 0) | (format_magnitude(type, second) == 0);
    if (is_fused) {
        gap += format_exponent_field(type, b) - format_bias(type);
        has_zero |= format_magnitude(type, b) == 0;
    }
    return has_zero ? 0 : gap;
}

/* The precision of a reference that keeps a term so far below a value of the type. A half gets half of a
 * reference's bits, and in double-double an f32 gets fewer than an f64. */
FOLDED unsigned precision_for_gap(struct scalar_type type, unsigned gap)
{
    unsigned bits = gap + FEWEST_KEPT_BITS;
    if (type.bits == 16)
        return 2 * bits;
    return type.bits == 32 ? bits + (DOUBLE_DOUBLE_BITS - NARROW_DOUBLE_DOUBLE_BITS) : bits;
}

/* Quick bounds on the precision that a reference needs so that an operation absorbs nothing in these lanes. A
 * sum is measured by its operands, so before it overwrites one. A function is measured afterwards, and gives
 * either 0 or UNKNOWN_PRECISION. */
unsigned precision_to_keep_terms(const struct float_op *op, struct lanes lanes,
                                 const struct column *operands);
unsigned precision_to_keep_series(const struct float_op *op, struct lanes lanes, struct column result,
                                  const struct column *operands);

enum {
    UNKNOWN_PRECISION = 2 * MAX_PRECISION,
};
