/* What every number system needs to know about an operation: the parts of its meaning that do not depend on
 * the precision.
 *
 * Nearly all is FOLDED. A system makes a quick kernel by calling one general body with a struct float_op that
 * is a constant, a form; the tests of its fields then fold away, and what is left is a loop that vectorises.
 */
#pragma once

#include "number/kernel.h"
#include "number/mathlib.h"
#include "number/special.h"

/* Whether the operation has this form. A call to rsqrt matches the instruction, which in a reference is as
 * exact. */
FOLDED bool operation_matches(const struct float_op *op, enum float_opcode code, struct scalar_type result,
                              struct scalar_type source)
{
    if (op->code == FLOAT_MATH)
        return code == FLOAT_RSQRT && op->function->width == source.bits &&
               !strncmp(op->function->symbol, "rsqrt", 5);
    return op->code == code && type_equals(op->source, source) &&
           (operation_is_test(op) || type_equals(op->result, result));
}

/* Whether the types are ones that the operation can have. */
bool operation_is_valid(const struct float_op *op);

FOLDED uint64_t relation_is_accepted(unsigned accepted, double x, double y)
{
    uint64_t neither = x == y ? RELATION_EQUAL : RELATION_UNORDERED;
    uint64_t not_less = x > y ? RELATION_GREATER : neither;
    uint64_t relation = x < y ? RELATION_LESS : not_less;
    return (relation & accepted) != 0;
}

FOLDED int64_t sign_extend(struct scalar_type type, uint64_t bits)
{
    return (int64_t)(bits << (64 - type.bits)) >> (64 - type.bits);
}

/* The value rounded to a whole number. */
FOLDED double whole(double value, enum rounding rounding)
{
    switch (rounding) {
    case ROUND_TO_ZERO: return trunc(value);
    case ROUND_DOWN: return floor(value);
    case ROUND_UP: return ceil(value);
    default: return nearbyint(value);
    }
}

/* Clamps a whole number to the range of an integer type. */
FOLDED uint64_t clamp_to_integer(struct scalar_type type, struct scalar_type source, double value)
{
    bool is_signed = type.kind == SCALAR_SIGNED;
    uint64_t largest = type_mask(type) >> is_signed;
    double lowest = is_signed ? -(double)type_sign(type) : 0;
    /* The commonest type gets code with no branches, which vectorises. */
    if (type_equals(type, TYPE_S32)) {
        double above = value > lowest ? value : lowest;
        uint32_t clamped = (uint32_t)(int32_t)(above < INT32_MAX ? above : INT32_MAX);
        return isnan(value) ? integer_of_nan(type, source) : clamped;
    }
    if (isnan(value))
        return integer_of_nan(type, source);
    if (value >= (double)largest)
        return largest;
    return value < 0 ? (uint64_t)(int64_t)fmax(value, lowest) & type_mask(type) : (uint64_t)value;
}

FOLDED mpfr_rnd_t mpfr_mode(enum rounding rounding)
{
    static const mpfr_rnd_t modes[] = {[ROUND_NEAREST] = MPFR_RNDN,
                                       [ROUND_TO_ZERO] = MPFR_RNDZ,
                                       [ROUND_DOWN] = MPFR_RNDD,
                                       [ROUND_UP] = MPFR_RNDU};
    return modes[rounding];
}

/* r = the operation on x, for the opcodes from FLOAT_ADD to FLOAT_RSQRT and from FLOAT_SIN to FLOAT_TANH. */
FOLDED void operation_in_mpfr(enum float_opcode code, mpfr_ptr r, const mpfr_t *x, mpfr_rnd_t mode)
{
    switch (code) {
    case FLOAT_ADD: mpfr_add(r, x[0], x[1], mode); break;
    case FLOAT_SUB: mpfr_sub(r, x[0], x[1], mode); break;
    case FLOAT_MUL: mpfr_mul(r, x[0], x[1], mode); break;
    case FLOAT_FMA: mpfr_fma(r, x[0], x[1], x[2], mode); break;
    case FLOAT_DIV: mpfr_div(r, x[0], x[1], mode); break;
    case FLOAT_RCP: mpfr_ui_div(r, 1, x[0], mode); break;
    case FLOAT_SQRT: mpfr_sqrt(r, x[0], mode); break;
    case FLOAT_RSQRT: special_rsqrt(r, x[0]); break;
    case FLOAT_SIN: special_periodic(r, x[0], mpfr_sin); break;
    case FLOAT_COS: special_periodic(r, x[0], mpfr_cos); break;
    case FLOAT_EX2: mpfr_exp2(r, x[0], mode); break;
    case FLOAT_LG2: mpfr_log2(r, x[0], mode); break;
    case FLOAT_TANH: mpfr_tanh(r, x[0], mode); break;
    default: mpfr_set(r, x[0], mode); break;
    }
}
