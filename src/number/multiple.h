/* The MPFR system. multiple.c has its codec, and leaves every lane to MPFR. multiple_kernels.h has quicker
 * kernels with the same results, which multiple_avx512.c and multiple_scalar.c each compile for their own
 * kind of word.
 *
 * A tail is a header word with the exponent, then the whole significand from its low end. An f64's words are
 * MPFR's limbs; a narrower type cuts each limb into words of its width, and keeps as many bits as the words
 * hold. Invariant: the header is zero just if the value is exact, as zeros, infinities and NaN always are,
 * and then the other words are zero too. */
#pragma once

#include "number/wide.h"

/* The longest tail that the quicker kernels take: that of a float at 512 bits. */
enum { MOST_WORDS = 17 };

/* Added to the exponent so that no header is zero, nor either half of an f64's. */
FOLDED uint64_t header_bias(struct scalar_type type)
{
    return type.bits == 64 ? UINT64_C(0x8000000080000000) : type_sign(type);
}

/* The kernel that leaves every lane to MPFR. */
float_kernel *multiple_in_mpfr(const struct float_op *op);
/* Quicker ones with the same results, or NULL. */
float_kernel *multiple_in_scalars(const struct number_system *system, const struct float_op *op);
float_kernel *multiple_in_vectors(const struct number_system *system, const struct float_op *op);
