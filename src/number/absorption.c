#include "number/absorption.h"

#include "base/splitmix.h"
#include "number/rounding.h"

#include <glib.h>

static bool is_function(const struct float_op *op)
{
    if (op->code == FLOAT_MATH)
        return type_is_float(operation_result(op));
    return op->code >= FLOAT_SIN && op->code <= FLOAT_TANH;
}

bool operation_can_absorb(const struct float_op *op)
{
    return operation_is_sum(op) || is_function(op);
}

FOLDED unsigned widest_gap(struct scalar_type type, bool is_fused, struct lanes lanes,
                           const struct column *operands)
{
    const uint64_t *a = operands[0].bits, *b = operands[1].bits, *last = operands[is_fused ? 2 : 1].bits;
    int64_t widest = 0;
    FOR_EACH_LANE(lane, lanes) {
        int64_t gap = llabs(exponent_gap(type, is_fused, a[lane], b[lane], last[lane]));
        widest = gap > widest ? gap : widest;
    }
    return (unsigned)widest;
}

/* The same for a plain sum, in fewer steps. With its fraction all ones, the larger magnitude lends nothing to
 * the smaller, so their difference has that of the exponents. */
FOLDED unsigned widest_plain_gap(struct scalar_type type, struct lanes lanes, const struct column *operands)
{
    const uint64_t *a = operands[0].bits, *b = operands[1].bits;
    uint64_t widest = 0;
    FOR_EACH_LANE(lane, lanes) {
        uint64_t x = format_magnitude(type, a[lane]), y = format_magnitude(type, b[lane]);
        uint64_t smaller = MIN(x, y), larger = MAX(x, y) | (format_smallest_normal(type) - 1);
        uint64_t gap = (larger - smaller) & -(uint64_t)(smaller != 0);
        widest = MAX(widest, gap);
    }
    return (unsigned)(widest >> format_fraction(type));
}

VECTORISED unsigned precision_to_keep_terms(const struct float_op *op, struct lanes lanes,
                                            const struct column *operands)
{
    if (!operation_is_sum(op))
        return 0;
    /* The commonest forms get loops of their own. */
    if (op->code != FLOAT_FMA && op->source.bits == 64)
        return precision_for_gap(TYPE_F64, widest_plain_gap(TYPE_F64, lanes, operands));
    if (op->code != FLOAT_FMA && op->source.bits == 32)
        return precision_for_gap(TYPE_F32, widest_plain_gap(TYPE_F32, lanes, operands));
    return precision_for_gap(op->source, widest_gap(op->source, op->code == FLOAT_FMA, lanes, operands));
}

/* The first term of a series is a power of two, such as the 1 of a cosine, or an operand times one, such as
 * the x of a sine. A result that is no more than that may have absorbed the rest. */
static bool looks_like_first_term(const struct float_op *op, uint64_t result, const struct column *operands,
                                  size_t lane)
{
    struct scalar_type type = operation_result(op);
    uint64_t fraction = format_smallest_normal(type) - 1;
    bool is_bare = (result & fraction) == 0, has_nonzero_operand = false;
    for (size_t i = 0, arity = operation_arity(op); i < arity; i++) {
        if (!type_is_float(operation_operand(op, i)))
            continue;
        is_bare |= ((result ^ operands[i].bits[lane]) & fraction) == 0;
        has_nonzero_operand |= format_magnitude(type, operands[i].bits[lane]) != 0;
    }
    return is_bare && has_nonzero_operand && format_class(type, result) == CLASS_NORMAL;
}

unsigned precision_to_keep_series(const struct float_op *op, struct lanes lanes, struct column result,
                                  const struct column *operands)
{
    if (!is_function(op))
        return 0;
    FOR_EACH_LANE(lane, lanes)
        if (looks_like_first_term(op, result.bits[lane], operands, lane))
            return UNKNOWN_PRECISION;
    return 0;
}

static bool have_one_significand(mpfr_srcptr a, mpfr_srcptr b)
{
    if (!mpfr_regular_p(a) || !mpfr_regular_p(b))
        return false;
    mpfr_t scaled;
    mpfr_custom_init_set(scaled, MPFR_REGULAR_KIND, mpfr_get_exp(b), mpfr_get_prec(a),
                         mpfr_custom_get_significand(a));
    return mpfr_cmpabs(scaled, b) == 0;
}

/* Whether the function's value, in a reference of this precision, is inexact and still its first term. It is
 * taken a little beside the operands, which tells a flat stretch from a point such as log2(4), where the
 * value is exact. */
static bool function_absorbs(const struct float_op *op, unsigned precision, const struct column *operands,
                             size_t lane)
{
    mp_limb_t operand_limbs[MAX_FLOAT_OPERANDS], limbs[MAX_PRECISION / GMP_NUMB_BITS];
    mpfr_t x[MAX_FLOAT_OPERANDS] = {0}, value;
    size_t arity = operation_arity(op);
    for (size_t i = 0; i < arity; i++) {
        struct scalar_type type = operation_operand(op, i);
        uint64_t bits = operands[i].bits[lane];
        mpfr_custom_init_set(x[i], MPFR_ZERO_KIND, 0, 53, &operand_limbs[i]);
        mpfr_set_d(x[i],
                   type_is_float(type) ? format_value(type, bits) * (1 - 0x1p-10)
                                       : (double)sign_extend(type, bits),
                   MPFR_RNDN);
    }
    unsigned allowance = precision_for_gap(operation_result(op), 0);
    mpfr_custom_init_set(value, MPFR_ZERO_KIND, 0, MAX(precision - allowance, 53), limbs);
    mpfr_clear_inexflag();
    if (op->code == FLOAT_MATH)
        op->function->exact(value, (const mpfr_t *)x);
    else
        operation_in_mpfr(op->code, value, (const mpfr_t *)x, MPFR_RNDN);

    bool is_first_term = mpfr_min_prec(value) == 1;
    for (size_t i = 0; i < arity; i++)
        is_first_term |= have_one_significand(value, x[i]);
    return is_first_term && mpfr_inexflag_p();
}

uint64_t largest_magnification(struct scalar_type type)
{
    return UINT64_C(1) << format_fraction(type) / 5;
}

/* A number of ULPs that depends on the term alone, and is likely to differ for another term. */
static int64_t magnification(struct scalar_type type, uint64_t term_digest)
{
    return (int64_t)(1 + scramble(term_digest) % largest_magnification(type));
}

/* The ULPs to add to the size of a sum, which moves toward its absorbed term; 0 if there is none. */
static int64_t shift_of_sum(const struct float_op *op, unsigned precision, const struct column *operands,
                            size_t lane)
{
    struct scalar_type type = op->source;
    bool is_fused = op->code == FLOAT_FMA;
    uint64_t a = operands[0].bits[lane], b = is_fused ? operands[1].bits[lane] : 0;
    uint64_t second = operands[is_fused ? 2 : 1].bits[lane] ^ (op->code == FLOAT_SUB ? type_sign(type) : 0);
    int64_t gap = exponent_gap(type, is_fused, a, b, second);
    if (precision_for_gap(type, (unsigned)llabs(gap)) <= precision || rounds_on_purpose(op, operands, lane))
        return 0;
    uint64_t term_digest =
        gap > 0 ? format_magnitude(type, second) : format_magnitude(type, a) + format_magnitude(type, b);
    bool signs_differ = (a ^ b ^ second) & type_sign(type);
    return signs_differ ? -magnification(type, term_digest) : magnification(type, term_digest);
}

/* The same for a function. It moves toward zero, which keeps a cosine or a tanh within its range. */
static int64_t shift_of_function(const struct float_op *op, unsigned precision, uint64_t result,
                                 const struct column *operands, size_t lane)
{
    if (!looks_like_first_term(op, result, operands, lane) ||
        !function_absorbs(op, precision, operands, lane))
        return 0;
    uint64_t digest = 0;
    for (size_t i = 0, arity = operation_arity(op); i < arity; i++)
        digest += format_magnitude(operation_operand(op, i), operands[i].bits[lane]);
    return -magnification(operation_result(op), digest);
}

bool magnify_absorbed_terms(const struct float_op *op, unsigned precision, struct lanes lanes,
                            struct column result, const struct column *operands)
{
    bool is_sum = operation_is_sum(op), has_moved = false;
    if (is_sum && precision_to_keep_terms(op, lanes, operands) <= precision)
        return false;
    struct scalar_type type = operation_result(op);
    FOR_EACH_LANE(lane, lanes) {
        uint64_t bits = result.bits[lane];
        int64_t shift = is_sum ? shift_of_sum(op, precision, operands, lane)
                               : shift_of_function(op, precision, bits, operands, lane);
        uint64_t moved = bits + (uint64_t)shift;
        if (shift && format_class(type, bits) == CLASS_NORMAL && format_class(type, moved) == CLASS_NORMAL) {
            result.bits[lane] = moved;
            has_moved = true;
        }
    }
    return has_moved;
}
