/* The kernel's own float types. One body says what each instruction does to one lane; the common forms
 * get a copy of it with the modifiers known, which the compiler turns into a vector loop. */
#include "number/absorption.h"
#include "number/approximate.h"
#include "number/operation.h"

#include <glib.h>

/* .ftz leaves f64 alone. In conversions it leaves the 16-bit types too, and an f32 on its way to f16. */
FOLDED uint64_t flushed(const struct float_op *op, struct scalar_type type, uint64_t bits)
{
    bool to_f16 = op->code == FLOAT_CONVERT && type_equals(op->result, TYPE_F16);
    bool applies = (type.bits == 32 && !to_f16) || (type.bits == 16 && op->code != FLOAT_CONVERT);
    return op->ftz && applies && type_is_float(type) ? format_flush(type, bits) : bits;
}

/* A GPU has one f32 NaN, where the host passes payloads on. */
FOLDED uint64_t f32_result(float value)
{
    return isnan(value) ? format_nan(TYPE_F32) : f32_bits(value);
}

FOLDED uint64_t rounded(struct scalar_type type, enum rounding rounding, double value)
{
    if (type.bits == 64)
        return f64_bits(value);
    if (type.bits == 32 && rounding == ROUND_NEAREST)
        return f32_result((float)value);
    return format_round_double(type, rounding, value);
}

/* a + b with the last bit set if it is inexact, which rounds to any narrower type as the exact sum would. */
static double sum_to_odd(double a, double b, enum rounding rounding)
{
    double sum = a + b, b_part = sum - a, error = (a - (sum - b_part)) + (b - b_part);
    /* Rounding down, terms that cancel give -0. */
    if (sum == 0 && rounding == ROUND_DOWN)
        return -(-a - b);
    if (!isfinite(sum) || error == 0)
        return sum;
    bool was_rounded_outward = (error < 0) != (sum < 0);
    return f64_value((f64_bits(sum) - was_rounded_outward) | 1);
}

/* The arithmetic of a type narrower than double. Its products are exact in double, and its quotients
 * and roots are too far from a rounding boundary for a second rounding to matter. */
static double narrow_arithmetic(enum float_opcode code, enum rounding rounding, double a, double b, double c)
{
    switch (code) {
    case FLOAT_ADD: return sum_to_odd(a, b, rounding);
    case FLOAT_SUB: return sum_to_odd(a, -b, rounding);
    case FLOAT_MUL: return a * b;
    case FLOAT_FMA: return sum_to_odd(a * b, c, rounding);
    case FLOAT_DIV: return a / b;
    case FLOAT_RCP: return 1 / a;
    default: return sqrt(a);
    }
}

/* Rounding twice in one direction, to 53 bits and then to a subnormal, is rounding once. */
static double directed_f64(enum float_opcode code, enum rounding rounding, const double operands[3])
{
    mp_limb_t limbs[3];
    mpfr_t x[3];
    for (size_t i = 0; i < 3; i++) {
        mpfr_custom_init_set(x[i], MPFR_ZERO_KIND, 0, 53, &limbs[i]);
        mpfr_set_d(x[i], operands[i], MPFR_RNDN);
    }
    MPFR_DECL_INIT(r, 53);
    operation_in_mpfr(code, r, (const mpfr_t *)x, mpfr_mode(rounding));
    return mpfr_get_d(r, mpfr_mode(rounding));
}

/* The host's own arithmetic, which rounds to nearest. */
#define DEFINE_NEAREST(name, real, fused, root) \
    FOLDED real name(enum float_opcode code, real a, real b, real c) \
    { \
        switch (code) { \
        case FLOAT_ADD: return a + b; \
        case FLOAT_SUB: return a - b; \
        case FLOAT_MUL: return a * b; \
        case FLOAT_FMA: return fused(a, b, c); \
        case FLOAT_DIV: return a / b; \
        case FLOAT_RCP: return 1 / a; \
        default: return root(a); \
        } \
    }
DEFINE_NEAREST(nearest_f32, float, fmaf, sqrtf)
DEFINE_NEAREST(nearest_f64, double, fma, sqrt)

FOLDED uint64_t arithmetic(const struct float_op *op, uint64_t a, uint64_t b, uint64_t c)
{
    struct scalar_type type = op->source;
    if (type.bits == 32 && op->rounding == ROUND_NEAREST)
        return f32_result(nearest_f32(op->code, f32_value(a), f32_value(b), f32_value(c)));
    double x = format_value(type, a), y = format_value(type, b), z = format_value(type, c);
    if (type.bits < 64)
        return rounded(type, op->rounding, narrow_arithmetic(op->code, op->rounding, x, y, z));
    double nearest = nearest_f64(op->code, x, y, z);
    if (op->rounding == ROUND_NEAREST || isnan(nearest))
        return f64_bits(nearest);
    return f64_bits(directed_f64(op->code, op->rounding, (double[]){x, y, z}));
}

/* A NaN comes out of an addition with its payload only in f64; on the GPU, neg and abs are additions. */
FOLDED uint64_t unless_nan(struct scalar_type type, uint64_t a, uint64_t result)
{
    uint64_t nan = type.bits == 64 ? a | format_smallest_normal(type) >> 1 : format_nan(type);
    return format_is_nan(type, a) ? nan : result;
}

/* min and max give the operand that is not NaN, unless they have .NaN. */
FOLDED uint64_t extreme(const struct float_op *op, uint64_t a, uint64_t b)
{
    struct scalar_type type = op->source;
    double x = format_value(type, a), y = format_value(type, b);
    bool is_min = op->code == FLOAT_MIN;
    uint64_t of_equals = is_min ? a | b : a & b; /* -0 is below +0 */
    bool first_wins = (is_min ? x < y : x > y) | isnan(y);
    uint64_t chosen = of_equals;
    if (x != y)
        chosen = first_wins ? a : b;
    bool is_nan = op->propagates_nan ? isnan(x) | isnan(y) : isnan(x) & isnan(y);
    return is_nan ? unless_nan(type, b, format_nan(type)) : chosen;
}

FOLDED uint64_t from_integer(const struct float_op *op, uint64_t a)
{
    bool is_signed = op->source.kind == SCALAR_SIGNED;
    if (op->source.bits <= 32) {
        double value = is_signed ? (double)(int32_t)sign_extend(op->source, a) : (double)(uint32_t)a;
        return rounded(op->result, op->rounding, value);
    }
    bool negative = is_signed && (int64_t)a < 0;
    uint64_t size = negative ? -a : a;
    if (size == 0)
        return 0;
    int zeros = __builtin_clzll(size);
    return format_round(op->result, op->rounding, negative, 64 - zeros, size << zeros);
}

/* A NaN keeps its sign and the top of its payload where one of the types is f64, and from bf16 to f32. */
static uint64_t converted_nan(const struct float_op *op, uint64_t a)
{
    struct scalar_type from = op->source, to = op->result;
    if (from.kind == SCALAR_BFLOAT && to.bits == 32 && !op->ftz)
        return a << 16;
    if (from.bits < 64 && to.bits < 64)
        return format_nan(to);
    uint64_t payload = a << (64 - format_fraction(from)) | UINT64_C(1) << 63;
    return (a & type_sign(from) ? type_sign(to) : 0) | format_infinity(to) |
           payload >> (64 - format_fraction(to));
}

FOLDED uint64_t convert(const struct float_op *op, uint64_t a)
{
    /* Flushing is a step of its own here, which loses the payload. */
    if (op->ftz && op->source.bits == 32 && format_is_nan(TYPE_F32, a))
        a = format_nan(TYPE_F32);
    double value = format_value(op->source, a);
    bool is_between_f32_and_f64 = op->source.bits + op->result.bits == 32 + 64;
    if (is_between_f32_and_f64 && op->rounding == ROUND_NEAREST)
        return op->result.bits == 32 ? f32_bits((float)value) : f64_bits(value);
    return isnan(value) ? converted_nan(op, a) : rounded(op->result, op->rounding, value);
}

FOLDED uint64_t round_to_integer(const struct float_op *op, uint64_t a)
{
    return unless_nan(op->source, a,
                      rounded(op->source, ROUND_NEAREST, whole(format_value(op->source, a), op->rounding)));
}

/* The operation before .ftz and .sat are applied to its result. */
FOLDED uint64_t unflushed(const struct float_op *op, uint64_t a, uint64_t b, uint64_t c)
{
    struct scalar_type type = op->source;
    switch (op->code) {
    case FLOAT_NEG: return unless_nan(type, a, a ^ type_sign(type));
    case FLOAT_ABS: return unless_nan(type, a, format_magnitude(type, a));
    case FLOAT_COPYSIGN: return (a & type_sign(type)) | format_magnitude(type, b);
    case FLOAT_MIN:
    case FLOAT_MAX: return extreme(op, a, b);
    case FLOAT_CONVERT: return convert(op, a);
    case FLOAT_ROUND_TO_INTEGER: return round_to_integer(op, a);
    case FLOAT_FROM_INTEGER: return from_integer(op, a);
    case FLOAT_TO_INTEGER:
        return clamp_to_integer(op->result, type, whole(format_value(type, a), op->rounding));
    case FLOAT_COMPARE:
        return relation_is_accepted(op->accepted, format_value(type, a), format_value(type, b));
    case FLOAT_CLASSIFY: return (format_class(type, a) & op->accepted) != 0;
    default: return arithmetic(op, a, b, c);
    }
}

/* Of a normal number or a zero. */
FOLDED uint64_t doubled(struct scalar_type type, uint64_t bits)
{
    return bits & format_infinity(type) ? bits + format_smallest_normal(type) : bits;
}

/* A result is flushed if it is subnormal when rounded to the full precision, even where the coarser grid of
 * the subnormals would round it up to the smallest normal. Twice the result shows which it is. */
FOLDED uint64_t flushed_result(const struct float_op *op, uint64_t bits, uint64_t a, uint64_t b, uint64_t c)
{
    struct scalar_type type = op->result;
    bool narrows_to_f32 = op->code == FLOAT_CONVERT && op->source.bits == 64 && type.bits == 32;
    /* A sum that small is exact, so only these can round up to the smallest normal. */
    bool scales = op->code == FLOAT_MUL || op->code == FLOAT_FMA || op->code == FLOAT_DIV ||
                  op->code == FLOAT_RCP || narrows_to_f32;
    if (!op->ftz || type.bits == 64 || !scales)
        return flushed(op, type, bits);
    uint64_t unit = format_smallest_normal(type);
    /* Halving the operand doubles a reciprocal. */
    uint64_t first = op->code == FLOAT_RCP ? a - unit : doubled(op->source, a);
    uint64_t twice = unflushed(op, first, b, doubled(op->source, c));
    bool rounded_up = (format_magnitude(type, bits) == unit) & (format_magnitude(type, twice) < 2 * unit);
    return format_flush(type, bits - rounded_up);
}

FOLDED uint64_t evaluate(const struct float_op *op, uint64_t a, uint64_t b, uint64_t c)
{
    if (!op->ftz && !op->saturate)
        return unflushed(op, a, b, c);
    a = flushed(op, op->source, a);
    b = flushed(op, op->source, b);
    c = flushed(op, op->source, c);
    uint64_t bits = unflushed(op, a, b, c);
    if (operation_is_test(op) || op->code == FLOAT_TO_INTEGER)
        return bits;
    bits = flushed_result(op, bits, a, b, c);
    if (!op->saturate)
        return bits;
    double value = format_value(op->result, bits);
    if (value > 1)
        return rounded(op->result, ROUND_NEAREST, 1);
    return value > 0 ? bits : 0; /* NaN too becomes zero */
}

FOLDED unsigned run(const struct float_op *op, struct lanes lanes, uint64_t *result,
                    const struct column *operands)
{
    size_t arity = operation_arity(op);
    /* An operand that the operation lacks repeats one that it has. */
    const uint64_t *a = operands[0].bits, *b = operands[arity > 1 ? 1 : 0].bits,
                   *c = operands[arity - 1].bits;
    FOR_EACH_RUN(part, lanes) {
        size_t begin = part->begin, end = part->end;
        INDEPENDENT_LANES
        for (size_t lane = begin; lane < end; lane++)
            result[lane] = evaluate(op, a[lane], b[lane], c[lane]);
    }
    return 0;
}

static FLOAT_KERNEL(any_form)
{
    return run(op, lanes, result.bits, operands);
}

static FLOAT_KERNEL(approximate_form)
{
    const uint64_t *a = operands[0].bits, *b = operands[operation_arity(op) - 1].bits;
    FOR_EACH_LANE(lane, lanes)
        result.bits[lane] = approximate(op, a[lane], b[lane]);
    return 0;
}

static FLOAT_KERNEL(math_call)
{
    const struct math_function *function = op->function;
    size_t arity = math_function_arity(function);
    struct scalar_type type = math_function_result(function), types[MAX_FLOAT_OPERANDS] = {0};
    for (size_t i = 0; i < arity; i++)
        types[i] = math_function_operand(function, i);
    FOR_EACH_LANE(lane, lanes) {
        double x[MAX_FLOAT_OPERANDS] = {0};
        for (size_t i = 0; i < arity; i++) {
            uint64_t bits = operands[i].bits[lane];
            x[i] = type_is_float(types[i]) ? format_value(types[i], bits) : (int32_t)bits;
        }
        double value = function->on_host(x);
        result.bits[lane] = type_is_float(type) ? rounded(type, ROUND_NEAREST, value)
                                                : clamp_to_integer(type, TYPE_F64, value);
    }
    return 0;
}

/* X(opcode, result, source, rounding, ftz) for each form that has a loop of its own. */
// clang-format off
#define SAME_TYPE_FORMS(X, type, ftz) \
    X(ADD, type, type, NEAREST, ftz) X(SUB, type, type, NEAREST, ftz) X(MUL, type, type, NEAREST, ftz) \
    X(FMA, type, type, NEAREST, ftz) X(DIV, type, type, NEAREST, ftz) X(RCP, type, type, NEAREST, ftz) \
    X(SQRT, type, type, NEAREST, ftz) X(NEG, type, type, NEAREST, ftz) X(ABS, type, type, NEAREST, ftz) \
    X(MIN, type, type, NEAREST, ftz) X(MAX, type, type, NEAREST, ftz) X(COPYSIGN, type, type, NEAREST, ftz) \
    X(COMPARE, type, type, NEAREST, ftz) X(CLASSIFY, type, type, NEAREST, ftz) \
    X(FROM_INTEGER, type, S32, NEAREST, ftz) \
    X(FROM_INTEGER, type, U32, NEAREST, ftz) X(TO_INTEGER, S32, type, TO_ZERO, ftz) \
    X(TO_INTEGER, U32, type, TO_ZERO, ftz) X(TO_INTEGER, S64, type, TO_ZERO, ftz) \
    X(TO_INTEGER, S32, type, NEAREST, ftz) X(ROUND_TO_INTEGER, type, type, NEAREST, ftz) \
    X(ROUND_TO_INTEGER, type, type, DOWN, ftz) X(ROUND_TO_INTEGER, type, type, TO_ZERO, ftz)
#define COMMON_FORMS(X) \
    SAME_TYPE_FORMS(X, F64, 0) SAME_TYPE_FORMS(X, F32, 0) SAME_TYPE_FORMS(X, F32, 1) \
    X(CONVERT, F64, F32, NEAREST, 0) X(CONVERT, F32, F64, NEAREST, 0) X(CONVERT, F64, F32, NEAREST, 1) \
    X(CONVERT, F32, F64, NEAREST, 1)
// clang-format on

#define DEFINE_FORM(opcode, to, from, mode, flush) \
    VECTORISED static FLOAT_KERNEL(opcode##_##to##_##from##_##mode##_##flush) \
    { \
        const struct float_op form = {.code = FLOAT_##opcode, \
                                      .result = TYPE_##to, \
                                      .source = TYPE_##from, \
                                      .rounding = ROUND_##mode, \
                                      .ftz = (flush), \
                                      .accepted = op->accepted}; \
        return run(&form, lanes, result.bits, operands); \
    }
COMMON_FORMS(DEFINE_FORM)

static float_kernel *select_kernel(G_GNUC_UNUSED const struct number_system *system,
                                   const struct float_op *op)
{
    if (!operation_is_valid(op))
        return NULL;
    if (op->code == FLOAT_MATH)
        return math_call;
    if (is_approximate(op))
        return approximate_form;
    if (op->saturate || op->propagates_nan)
        return any_form;
#define MATCH_FORM(opcode, to, from, mode, flush) \
    if (operation_matches(op, FLOAT_##opcode, TYPE_##to, TYPE_##from) && op->rounding == ROUND_##mode && \
        op->ftz == (flush)) \
        return opcode##_##to##_##from##_##mode##_##flush;
    COMMON_FORMS(MATCH_FORM)
    return any_form;
}

FOLDED size_t add_terms(struct scalar_type type, bool ftz, bool measures, struct scattered_terms terms)
{
    const struct float_op add = {.code = FLOAT_ADD, .result = type, .source = type, .ftz = ftz};
    /* A wider gap than this leaves the larger operand as it is, so only such sums need be measured. */
    int64_t widest_gap = format_fraction(type) + 2;
    for (size_t i = 0; i < terms.count; i++) {
        uint8_t *place = terms.bytes + terms.offsets[terms.order[i]];
        uint64_t sum = 0;
        memcpy(&sum, place, type.bits / 8);
        uint64_t term = terms.values.bits[terms.order[i]];
        uint64_t result = evaluate(&add, sum, term, 0);
        if (measures && G_UNLIKELY(result == sum || result == term))
            widest_gap = MAX(widest_gap, llabs(exponent_gap(type, false, sum, 0, term)));
        memcpy(place, &result, type.bits / 8);
    }
    if (measures)
        *terms.precision_to_keep_terms = precision_for_gap(type, (unsigned)widest_gap);
    return terms.count;
}

FOLDED size_t add_terms_of(const struct float_op *op, bool measures, const struct scattered_terms *terms)
{
    if (op->result.bits == 32)
        return op->ftz ? add_terms(TYPE_F32, true, measures, *terms)
                       : add_terms(TYPE_F32, false, measures, *terms);
    return op->result.bits == 64 ? add_terms(TYPE_F64, false, measures, *terms) : 0;
}

static size_t accumulate(G_GNUC_UNUSED const struct number_system *system, const struct float_op *op,
                         const struct scattered_terms *terms)
{
    return terms->precision_to_keep_terms ? add_terms_of(op, true, terms) : add_terms_of(op, false, terms);
}

struct number_system number_native(void)
{
    return (struct number_system){.select = select_kernel, .accumulate = accumulate};
}
