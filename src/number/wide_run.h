/* The meaning of every operation in a wide system, computed by MPFR. A system makes its kernels by calling
 * wide_run with its codec, and with a constant operation where speed matters.
 *
 * A lane is loaded, computed and stored. Two things save most of those calls: neighbours with equal operands
 * share one result, and the rounded bits alone settle most comparisons and roundings to whole numbers. */
#pragma once

#include "number/rounding.h"
#include "number/wide.h"

#include <glib.h>

/* One lane's operands, as values and as bits. */
struct lane_operands {
    mpfr_t x[MAX_FLOAT_OPERANDS];
    uint64_t bits[MAX_FLOAT_OPERANDS];
};

/* A test against infinity asks whether the value fits its type, as isinf and isfinite do; so there a value
 * beyond the range counts as the infinity that it would be stored as. */
FOLDED enum relation relation_of(struct scalar_type type, const struct lane_operands *in)
{
    if (mpfr_unordered_p(in->x[0], in->x[1]))
        return RELATION_UNORDERED;
    bool has_infinity = mpfr_inf_p(in->x[0]) || mpfr_inf_p(in->x[1]);
    bool are_stored_alike = format_value(type, in->bits[0]) == format_value(type, in->bits[1]);
    int order = has_infinity && are_stored_alike ? 0 : mpfr_cmp(in->x[0], in->x[1]);
    if (order == 0)
        return RELATION_EQUAL;
    return order < 0 ? RELATION_LESS : RELATION_GREATER;
}

/* MPFR's own conversions clamp to the range of a long. */
FOLDED uint64_t clamped_integer(struct scalar_type type, struct scalar_type source, mpfr_srcptr x)
{
    if (mpfr_nan_p(x))
        return integer_of_nan(type, source);
    if (type.kind == SCALAR_UNSIGNED) {
        uint64_t value = mpfr_get_ui(x, MPFR_RNDZ);
        return value < type_mask(type) ? value : type_mask(type);
    }
    int64_t value = mpfr_get_si(x, MPFR_RNDZ), largest = (int64_t)(type_sign(type) - 1);
    return (uint64_t)CLAMP(value, -largest - 1, largest) & type_mask(type);
}

FOLDED void evaluate_in_mpfr(const struct float_op *op, mpfr_ptr r, const struct lane_operands *in,
                             mpfr_rnd_t mode)
{
    switch (op->code) {
    case FLOAT_MATH: op->function->exact(r, in->x); break;
    case FLOAT_MIN:
    case FLOAT_MAX:
        if (op->propagates_nan && mpfr_unordered_p(in->x[0], in->x[1]))
            mpfr_set_nan(r);
        else
            (op->code == FLOAT_MIN ? mpfr_min : mpfr_max)(r, in->x[0], in->x[1], MPFR_RNDN);
        break;
    case FLOAT_ROUND_TO_INTEGER:
    case FLOAT_TO_INTEGER: mpfr_rint(r, in->x[0], mpfr_mode(op->rounding)); break;
    default: operation_in_mpfr(op->code, r, in->x, mode); break;
    }
    if (op->saturate && op->code != FLOAT_TO_INTEGER) {
        if (mpfr_nan_p(r) || mpfr_signbit(r))
            mpfr_set_zero(r, 1);
        else if (mpfr_cmp_ui(r, 1) > 0)
            mpfr_set_ui(r, 1, MPFR_RNDN);
    }
}

FOLDED const uint64_t *tail_of(struct column column, size_t lane, size_t words)
{
    return column.tail ? column.tail + lane * words : NULL;
}

/* The end of the stretch of lanes from `lane` that all have the same operands. */
FOLDED size_t equal_lanes_end(const struct column *operands, size_t arity, size_t words, size_t lane,
                              size_t end)
{
    size_t next = lane + 1;
    for (; next < end; next++) {
        uint64_t difference = 0;
        for (size_t i = 0; i < arity; i++)
            difference |= operands[i].bits[next] ^ operands[i].bits[lane];
        if (difference)
            break;
        for (size_t i = 0; i < arity; i++)
            for (size_t word = 0; operands[i].tail && word < words; word++)
                difference |= operands[i].tail[next * words + word] ^ operands[i].tail[lane * words + word];
        if (difference)
            break;
    }
    return next;
}

/* Gives the lanes after `lane`, up to `end`, its result. */
FOLDED void repeat_lane(struct column result, size_t words, size_t lane, size_t end)
{
    for (size_t next = lane + 1; next < end; next++) {
        result.bits[next] = result.bits[lane];
        for (size_t word = 0; word < words; word++)
            result.tail[next * words + word] = result.tail[lane * words + word];
    }
}

/* These three return whether they have set the result.
 * Rounding keeps order, so bits that differ settle a comparison, and so do bits that are exact. */
FOLDED bool compare_by_bits(const struct float_op *op, size_t words, size_t lane, uint64_t *result,
                            const struct column *operands)
{
    double a = format_value(op->source, operands[0].bits[lane]),
           b = format_value(op->source, operands[1].bits[lane]);
    uint64_t inexact = 0;
    for (size_t i = 0; a == b && i < 2; i++)
        for (size_t word = 0; operands[i].tail && word < words; word++)
            inexact |= operands[i].tail[lane * words + word];
    if (!inexact)
        *result = relation_is_accepted(op->accepted, a, b);
    return !inexact;
}

/* Likewise they settle min and max, whose result is a copy. */
FOLDED bool choose_by_bits(const struct float_op *op, size_t words, size_t lane, struct column result,
                           const struct column *operands)
{
    double a = format_value(op->source, operands[0].bits[lane]),
           b = format_value(op->source, operands[1].bits[lane]);
    if (!islessgreater(a, b))
        return false;
    bool takes_first = op->code == FLOAT_MIN ? a < b : a > b;
    struct column chosen = takes_first ? operands[0] : operands[1];
    result.bits[lane] = chosen.bits[lane];
    for (size_t word = lane * words; word < (lane + 1) * words; word++)
        result.tail[word] = chosen.tail ? chosen.tail[word] : 0;
    return true;
}

/* And a rounding to a whole number, unless the bits are on a boundary, which is a multiple of a half. */
FOLDED bool round_by_bits(const struct float_op *op, size_t words, size_t lane, struct column result,
                          const struct column *operands)
{
    double a = format_value(op->source, operands[0].bits[lane]), rounded = whole(a, op->rounding);
    bool has_fraction_bits = fabs(a) < 0x1p52; /* false for NaN too */
    bool is_off_boundary = has_fraction_bits && 2 * a != (double)(int64_t)(2 * a);
    if (!is_off_boundary || op->saturate)
        return false;
    if (op->code == FLOAT_TO_INTEGER) {
        result.bits[lane] = clamp_to_integer(op->result, op->source, rounded);
        return true;
    }
    result.bits[lane] = format_round_double(op->result, ROUND_NEAREST, rounded);
    memset(result.tail + lane * words, 0, words * sizeof *result.tail);
    return true;
}

FOLDED bool settle_by_bits(const struct float_op *op, size_t words, size_t lane, struct column result,
                           const struct column *operands)
{
    switch (op->code) {
    case FLOAT_COMPARE: return compare_by_bits(op, words, lane, &result.bits[lane], operands);
    case FLOAT_MIN:
    case FLOAT_MAX: return choose_by_bits(op, words, lane, result, operands);
    case FLOAT_TO_INTEGER:
    case FLOAT_ROUND_TO_INTEGER: return round_by_bits(op, words, lane, result, operands);
    default: return false;
    }
}

/* Returns a set of enum float_event. */
FOLDED unsigned run_lane(struct tail_codec codec, const struct number_system *system,
                         const struct float_op *op, size_t lane, struct column result,
                         const struct column *operands)
{
    size_t words = system->tail_words;
    if (settle_by_bits(op, words, lane, result, operands))
        return 0;
    mp_limb_t limbs[MAX_FLOAT_OPERANDS + 1][MAX_LIMBS];
    struct lane_operands in = {0};
    unsigned events = 0;
    UNROLLED
    for (size_t i = 0, arity = operation_arity(op); i < arity && i < MAX_FLOAT_OPERANDS; i++) {
        struct scalar_type from = operation_operand(op, i);
        in.bits[i] = operands[i].bits[lane];
        mpfr_custom_init_set(in.x[i], MPFR_ZERO_KIND, 0, system->precision, limbs[i]);
        if (type_is_float(from))
            events |= codec.load(system, from, in.bits[i], tail_of(operands[i], lane, words), in.x[i]);
        else if (from.kind == SCALAR_SIGNED)
            mpfr_set_si(in.x[i], sign_extend(from, in.bits[i]), MPFR_RNDN);
        else
            mpfr_set_ui(in.x[i], in.bits[i], MPFR_RNDN);
    }
    if (op->code == FLOAT_COMPARE) {
        result.bits[lane] = (relation_of(op->source, &in) & op->accepted) != 0;
        return events;
    }
    mpfr_t r;
    mpfr_custom_init_set(r, MPFR_ZERO_KIND, 0, system->precision, limbs[MAX_FLOAT_OPERANDS]);
    bool rounds = may_round_on_purpose(op) && rounds_on_purpose(op, operands, lane);
    evaluate_in_mpfr(op, r, &in, rounds ? mpfr_mode(op->rounding) : MPFR_RNDN);
    struct scalar_type type = operation_result(op);
    if (rounds)
        wide_from_bits(r, type, wide_to_bits(r, type, op->rounding));
    if (type_is_float(type))
        return events | codec.store(system, type, r, &result.bits[lane], &result.tail[lane * words]);
    result.bits[lane] = clamped_integer(type, op->code == FLOAT_MATH ? TYPE_F64 : op->source, r);
    return events;
}

FOLDED unsigned wide_run(struct tail_codec codec, const struct number_system *shared,
                         const struct float_op *op, struct lanes lanes, struct column result,
                         const struct column *operands)
{
    const struct number_system system = *shared; /* a copy that no store to a tail can change */
    size_t arity = operation_arity(op), words = system.tail_words;
    bool has_tail = !operation_is_test(op) && type_is_float(operation_result(op));
    g_assert(words > 0 && system.precision <= MAX_PRECISION);
    unsigned events = 0;
    FOR_EACH_RUN(run, lanes) {
        for (size_t lane = run->begin, last = run->end, end; lane < last; lane = end) {
            end = equal_lanes_end(operands, arity, words, lane, last);
            events |= run_lane(codec, &system, op, lane, result, operands);
            repeat_lane(result, has_tail ? words : 0, lane, end);
        }
    }
    return events;
}
