/* What the wide systems share, which are those whose values have tails. Each gives a codec, which turns a
 * stored value into an MPFR number and back. With that, wide_run.h computes any operation in MPFR, and so
 * defines what it means; a system's own kernels are short cuts for the common cases. wide.c has the few that
 * need no codec.
 *
 * The MPFR numbers here live in limbs on the stack, through MPFR's custom interface, so nothing is allocated.
 */
#pragma once

#include "number/operation.h"

enum { MAX_LIMBS = MAX_PRECISION / 64 };
_Static_assert(GMP_NUMB_BITS == 64 && sizeof(long) == 8, "limbs and longs are taken to have 64 bits");

/* How a system keeps values in tails. Both return a set of enum float_event. */
struct tail_codec {
    /* Makes x the value. It comes with room for the system's precision, but may be pointed into the tail. */
    unsigned (*load)(const struct number_system *system, struct scalar_type type, uint64_t bits,
                     const uint64_t *tail, mpfr_ptr x);
    /* Writes the bits and the whole tail; may change x. */
    unsigned (*store)(const struct number_system *system, struct scalar_type type, mpfr_ptr x, uint64_t *bits,
                      uint64_t *tail);
};

/* A kernel that needs no codec, or NULL: then wide_run is the one. */
float_kernel *wide_select(const struct float_op *op);
double wide_residual(const struct tail_codec *codec, const struct number_system *system,
                     struct scalar_type type, uint64_t bits, const uint64_t *tail);

FOLDED size_t limb_count(mpfr_srcptr x)
{
    return (size_t)(mpfr_get_prec(x) + 63) / 64;
}

/* Sets x, of at least 53 bits, to the value of the bits. */
FOLDED void wide_from_bits(mpfr_ptr x, struct scalar_type type, uint64_t bits)
{
    double value = format_value(type, bits);
    if (!isnormal(value)) {
        mpfr_set_d(x, value, MPFR_RNDN);
        return;
    }
    /* A normal double is one limb: its fraction under the leading one. */
    mp_limb_t *limbs = mpfr_custom_get_significand(x);
    size_t count = limb_count(x);
    for (size_t i = 0; i < count; i++)
        limbs[i] = i + 1 < count ? 0 : f64_bits(value) << 11 | UINT64_C(1) << 63;
    mpfr_exp_t exponent = (mpfr_exp_t)(f64_bits(fabs(value)) >> 52) - 1022;
    mpfr_custom_init_set(x, value < 0 ? -MPFR_REGULAR_KIND : MPFR_REGULAR_KIND, exponent, mpfr_get_prec(x),
                         limbs);
}

/* Rounds x to the type. The top limb has all the bits that matter, and the others only break ties. */
FOLDED uint64_t wide_to_bits(mpfr_srcptr x, struct scalar_type type, enum rounding rounding)
{
    if (mpfr_nan_p(x))
        return format_nan(type);
    if (!mpfr_regular_p(x))
        return (mpfr_signbit(x) ? type_sign(type) : 0) | (mpfr_inf_p(x) ? format_infinity(type) : 0);
    const mp_limb_t *limbs = mpfr_custom_get_significand(x);
    size_t top = limb_count(x) - 1, lowest = 0;
    while (!limbs[lowest])
        lowest++;
    bool sticky = lowest < top;
    return format_round(type, rounding, mpfr_signbit(x), mpfr_get_exp(x), limbs[top] | sticky);
}
