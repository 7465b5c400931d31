/* The tails of the MPFR system: a header word with the exponent, then the significand from its low end.
 * Zeros, infinities and NaN are exact, so they have none. An f64's words are MPFR's limbs; a narrower
 * type cuts each limb into words of its width, and keeps as many bits as the words hold. */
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
