#include "number/wide.h"

/* Negation, abs and copysign. A tail does not depend on the sign, so they only copy it. */
VECTORISED static FLOAT_KERNEL(change_sign)
{
    size_t words = system->tail_words;
    struct column size = op->code == FLOAT_COPYSIGN ? operands[1] : operands[0];
    uint64_t sign = type_sign(op->source);
    uint64_t copied = op->code == FLOAT_ABS ? 0 : sign, flipped = op->code == FLOAT_NEG ? sign : 0;
    const uint64_t *signs = operands[0].bits;
    FOR_EACH_RUN(run, lanes) {
        size_t begin = run->begin, end = run->end, bytes = (end - begin) * words * sizeof(uint64_t);
        INDEPENDENT_LANES
        for (size_t lane = begin; lane < end; lane++)
            result.bits[lane] = (size.bits[lane] & (sign - 1)) | ((signs[lane] & copied) ^ flipped);
        if (!size.tail)
            memset(result.tail + begin * words, 0, bytes);
        else if (size.tail != result.tail)
            memcpy(result.tail + begin * words, size.tail + begin * words, bytes);
    }
    return 0;
}

/* Every 32-bit integer is a double. Flipping the sign bit of a signed one adds `offset`, and makes it
 * unsigned. */
VECTORISED static FLOAT_KERNEL(widen_integer)
{
    const uint64_t *integers = operands[0].bits;
    uint64_t offset = op->source.kind == SCALAR_SIGNED ? type_sign(op->source) : 0;
    size_t words = system->tail_words;
    FOR_EACH_RUN(run, lanes) {
        size_t begin = run->begin, end = run->end;
        INDEPENDENT_LANES
        for (size_t lane = begin; lane < end; lane++)
            result.bits[lane] = f64_bits((double)(uint32_t)(integers[lane] ^ offset) - (double)offset);
        memset(result.tail + begin * words, 0, (end - begin) * words * sizeof(uint64_t));
    }
    return 0;
}

float_kernel *wide_select(const struct float_op *op)
{
    if (op->code == FLOAT_NEG || op->code == FLOAT_ABS || op->code == FLOAT_COPYSIGN)
        return change_sign;
    bool is_always_exact = op->result.bits == 64 && op->source.bits <= 32;
    if (op->code == FLOAT_FROM_INTEGER && is_always_exact && !op->saturate)
        return widen_integer;
    /* A class is a property of the stored bits. */
    struct number_system native = number_native();
    return op->code == FLOAT_CLASSIFY ? native.select(&native, op) : NULL;
}

double wide_residual(const struct tail_codec *codec, const struct number_system *system,
                     struct scalar_type type, uint64_t bits, const uint64_t *tail)
{
    double stored = format_value(type, bits);
    uint64_t any = 0;
    for (size_t word = 0; word < system->tail_words; word++)
        any |= tail[word];
    if (!isfinite(stored) || !any)
        return 0;
    mp_limb_t limbs[MAX_LIMBS];
    mpfr_t x;
    mpfr_custom_init_set(x, MPFR_ZERO_KIND, 0, system->precision, limbs);
    codec->load(system, type, bits, tail, x);
    if (!mpfr_regular_p(x))
        return 0;
    MPFR_DECL_INIT(rest, 53);
    mpfr_sub_d(rest, x, stored, MPFR_RNDN);
    /* The ULP stops shrinking at the smallest normal number. */
    mpfr_exp_t lowest = 2 - format_bias(type);
    mpfr_exp_t exponent = mpfr_get_exp(x) > lowest ? mpfr_get_exp(x) : lowest;
    mpfr_mul_2si(rest, rest, format_fraction(type) + 1 - exponent, MPFR_RNDN);
    return mpfr_get_d(rest, MPFR_RNDN);
}
