/* The operations that the rewriter copies into kernels, in place of their floating-point instructions.
 *
 * Each is written as a kernel, so that nvcc keeps it and inlines all that it can. It reads its operands from
 * fpc_in, in order and before anything else, and writes its results to fpc_out. The copy has registers in the
 * place of both, and of fpc_range. An operand that is a literal there lets ptxas drop what it rules out. */
#include <math.h>
#include <stdint.h>

#define FOLDED static __device__ __forceinline__
#define f64_bits(value) ((uint64_t)__double_as_longlong(value))
#define f64_value(bits) __longlong_as_double((long long)(bits))

#include "number/pair/pair_special.h"
#include "number/pair/rounding_constant.h"
#include "pairs/tails.h"

extern "C" {
__device__ uint64_t fpc_in[16], fpc_out[4];
__device__ uint32_t fpc_range; /* an enum range_mark */
}

template <int slot> FOLDED uint64_t word_in()
{
    uint64_t value;
    asm volatile("ld.global.b64 %0, [fpc_in+%1];" : "=l"(value) : "n"(8 * slot));
    return value;
}

template <int slot> FOLDED uint32_t half_in()
{
    uint32_t value;
    asm volatile("ld.global.b32 %0, [fpc_in+%1];" : "=r"(value) : "n"(8 * slot));
    return value;
}

template <int slot> FOLDED double double_in()
{
    return f64_value(word_in<slot>());
}

/* Beside an infinity or a NaN, a sum or a product leaves any low part, and takes any. */
template <int slot> FOLDED pair raw_pair_in()
{
    double hi = double_in<slot>();
    return {hi, double_in<slot + 1>()};
}

template <int slot> FOLDED pair pair_in()
{
    pair value = raw_pair_in<slot>();
    return {value.hi, is_finite(value.hi) ? value.lo : 0};
}

template <int slot> FOLDED void word_out(uint64_t value)
{
    asm volatile("st.global.b64 [fpc_out+%1], %0;" ::"l"(value), "n"(8 * slot));
}

template <int slot> FOLDED void half_out(uint32_t value)
{
    asm volatile("st.global.b32 [fpc_out+%1], %0;" ::"r"(value), "n"(8 * slot));
}

FOLDED void pair_out(pair value)
{
    word_out<0>(f64_bits(value.hi));
    word_out<1>(f64_bits(value.lo));
}

/* A minimum costs less than a comparison and a choice. */
FOLDED void report_mark(uint32_t mark)
{
    uint32_t so_far;
    asm volatile("ld.global.b32 %0, [fpc_range];" : "=r"(so_far));
    asm volatile("st.global.b32 [fpc_range], %0;" ::"r"(min(so_far, mark)));
}

FOLDED void report_range(bool has_left)
{
    report_mark(has_left ? MARK_OUT_OF_RANGE : UINT32_MAX);
}

/* An operation of `a` has underflowed if that or its result is below the range. */
FOLDED void report_range_of(pair a, pair result, bool has_left)
{
    bool underflows = is_finite(result.hi) & (fmin(fabs(a.hi), fabs(result.hi)) < SMALLEST);
    report_mark(!has_left ? UINT32_MAX : underflows ? MARK_UNDERFLOW : MARK_OUT_OF_RANGE);
}

#define OPERATION(name) extern "C" __global__ void fpc_##name()

/* An operation on pairs, whose value is an expression in `a`, `b` and `events`. */
#define UNARY(name, value) \
    OPERATION(name) \
    { \
        pair a = pair_in<0>(); \
        struct events seen = {0, 0}, *events = &seen; \
        pair result = value; \
        pair_out(result); \
        report_range_of(a, result, events->out_of_range); \
    }
#define BINARY(name, value) \
    OPERATION(name) \
    { \
        pair a = pair_in<0>(), b = pair_in<2>(); \
        struct events seen = {0, 0}, *events = &seen; \
        pair result = value; \
        pair_out(result); \
        report_range_of(a, result, events->out_of_range); \
    }

/* Sums and products are most of the work, and a GPU compares and selects doubles as slowly as it adds them.
 * So these two have forms of their own, which look only at high words and select nothing.
 *
 * Each is the plain result, less an excess. An excess of zero is +0, so the difference keeps the sign of a
 * zero. If the plain result is not finite the excess is a NaN, and so is its high word as a float; the
 * minimum with infinity makes that finite, and leaves any other as it is. */
FOLDED pair less_excess(double plain, double excess)
{
    float high = fminf(__int_as_float(__double2hiint(excess)), INFINITY);
    excess = __hiloint2double(__float_as_int(high), __double2loint(excess));
    double hi = plain - excess;
    return {hi, (plain - hi) - excess};
}

/* MARK_OUT_OF_RANGE after an overflow, and else no mark. It makes a term of the excess infinite, where an operand that is not finite makes
 * it a NaN. */
FOLDED uint32_t overflow_in(double term)
{
    return (__double2hiint(term) & INT32_MAX) ^ 0x7ff00000;
}

/* As floats, the high words of doubles below 2^1017 keep their order. */
FOLDED float high_size(double value)
{
    return fabsf(__int_as_float(__double2hiint(value)));
}

/* The low parts are added plainly, so the error is below 2^-104 of the larger term rather than of the sum.
 * The terms bring an error of that size with them. */
template <bool b_is_plain> FOLDED void add_pairs()
{
    pair a = raw_pair_in<0>(), b = raw_pair_in<2>();
    double sum = a.hi + b.hi, b_part = sum - a.hi, low = b_is_plain ? a.lo : a.lo + b.lo;
    double b_excess = b_part - b.hi;
    pair_out(less_excess(sum, (((sum - b_part) - a.hi) + b_excess) - low));
    report_mark(overflow_in(b_excess));
}

/* The cross terms are not fused, so that a * b equals b * a. The second pair is the same value with the plain
 * product as its head, which is all that a sum needs. */
template <bool b_is_plain> FOLDED void multiply_pairs()
{
    pair a = raw_pair_in<0>(), b = raw_pair_in<2>();
    double product = a.hi * b.hi, of_heads = fma(-a.hi, b.hi, product);
    double excess = b_is_plain ? fma(-a.lo, b.hi, of_heads) : of_heads - (a.hi * b.lo + a.lo * b.hi);
    pair_out(less_excess(product, excess));
    word_out<2>(f64_bits(product));
    word_out<3>(f64_bits(-excess));
    bool underflows =
        (high_size(product) < high_size(SMALLEST)) & (fminf(high_size(a.hi), high_size(b.hi)) > 0);
    report_mark(underflows ? MARK_UNDERFLOW : overflow_in(of_heads));
}

OPERATION(add)
{
    add_pairs<false>();
}

OPERATION(add_plain)
{
    add_pairs<true>();
}

OPERATION(multiply)
{
    multiply_pairs<false>();
}

OPERATION(multiply_plain)
{
    multiply_pairs<true>();
}

UNARY(pack_f64, a)
BINARY(divide, divide(a, b, events))
BINARY(minimum, minimum(a, b))
BINARY(maximum, negated(minimum(negated(a), negated(b))))
BINARY(keep_nan, choose(isnan(b.hi), b, a))
BINARY(copy_sign, negated_if(is_negative(a.hi), size_of(b)))
UNARY(square_root, square_root(a, events))
UNARY(size, size_of(a))
UNARY(saturate, a.hi > 0 ? minimum(a, pair_of(1)) : pair_of(0))
UNARY(round_nearest, round_to_nearest(a, true))
UNARY(round_to_zero, round_to_zero(a))
UNARY(round_down, round_down(a))
UNARY(round_up, negated(round_down(negated(a))))

#define PAIR(symbol, value) \
    FOLDED pair of_##symbol(pair a, pair b, pair c, pair d, bool is_f32, struct events *events) \
    { \
        double low_bits[1]; \
        return value; \
    }
#include "number/pair/pair_functions.def"

struct math_result {
    pair value;
    bool has_left_range;
};

/* The host appends one of these for each math function that it needs. Its copy is only a call. */
#define MATH_OPERATION(symbol) \
    PAIR_FUNCTION math_result call_##symbol(pair a, pair b, pair c, pair d, bool is_f32) \
    { \
        struct events events = {0, 0}; \
        pair value = of_##symbol(a, b, c, d, is_f32, &events); \
        return {value, events.out_of_range != 0}; \
    } \
    OPERATION(math_##symbol) \
    { \
        pair a = pair_in<0>(), b = pair_in<2>(), c = pair_in<4>(), d = pair_in<6>(); \
        math_result result = call_##symbol(a, b, c, d, half_in<8>()); \
        pair_out(result.value); \
        report_range_of(a, result.value, result.has_left_range); \
    }

/* Atomic sums that cancel can leave a residual above its head. The result then errs as that residual does. */
OPERATION(unpack)
{
    pair parts = raw_pair_in<0>();
    pair_out(less_excess(parts.hi, 0 - parts.lo));
}

OPERATION(pack_f32)
{
    pair value = pair_in<0>(), parts = narrowed_to_f32(value);
    half_out<0>(__float_as_uint((float)parts.hi));
    word_out<1>(is_finite(parts.hi) & (parts.lo != 0) ? f64_bits(parts.lo) : 0);
    report_range(is_finite(value.hi) & (fabs(value.hi) >= 0x1.ffffffp127));
}

/* Two doubles that compare as the two pairs do. */
OPERATION(comparands)
{
    pair a = pair_in<0>(), b = pair_in<2>();
    pair_out(choose(a.hi == b.hi, {a.lo, b.lo}, {a.hi, b.hi}));
}

/* A whole pair, its type's least and greatest value as pairs and as bits, and the bits for a NaN. */
OPERATION(to_integer)
{
    pair whole = pair_in<0>(), least = pair_in<2>(), greatest = pair_in<4>();
    uint64_t least_bits = word_in<6>(), greatest_bits = word_in<7>(), nan_bits = word_in<8>();
    /* The head alone may lie just past the range, so it is converted in two parts. */
    double high = trunc(whole.hi * 0x1p-32), low = fma(high, -0x1p32, whole.hi);
    uint64_t bits = ((uint64_t)(int64_t)high << 32) + (uint64_t)(int64_t)(low + whole.lo);
    bits = is_less(whole, least) ? least_bits : bits;
    bits = is_less(greatest, whole) ? greatest_bits : bits;
    word_out<0>(isnan(whole.hi) ? nan_bits : bits);
}

/* The bits of a 64-bit integer, and whether it is signed. */
OPERATION(from_integer)
{
    uint64_t bits = word_in<0>();
    double high = half_in<1>() ? (double)(int32_t)(bits >> 32) : (double)(uint32_t)(bits >> 32);
    pair_out(exact_sum(high * 0x1p32, (double)(uint32_t)bits));
}

/* `mode` is an enum rounding. */
FOLDED double rounded(pair value, bool is_f64, uint32_t mode)
{
    if (mode == 0 || !is_regular(value.hi))
        return is_f64 ? value.hi : narrowed_to_f32(value).hi;
    bool goes_down = mode == 2 || (mode == 1 && value.hi > 0);
    double wide = goes_down ? __dadd_rd(value.hi, value.lo) : __dadd_ru(value.hi, value.lo);
    if (is_f64)
        return wide;
    return goes_down ? __double2float_rd(wide) : __double2float_ru(wide);
}

OPERATION(round_to_type)
{
    pair value = pair_in<0>();
    bool is_f64 = half_in<2>();
    pair_out(pair_of(rounded(value, is_f64, half_in<3>())));
}

/* The same for a sum, if the term with these bits is one that code adds in order to round. */
OPERATION(round_on_purpose)
{
    pair value = pair_in<0>();
    bool is_f64 = half_in<2>();
    uint32_t mode = half_in<3>();
    uint64_t term = word_in<4>();
    if (has_rounding_bits(is_f64, term, half_in<5>()))
        value = pair_of(rounded(value, is_f64, mode));
    pair_out(value);
}

/* Rounds a math function's value up or down at random, and as often goes one ULP further, since libraries err
 * by more than half an ULP. The high bits of the last operand are random. */
OPERATION(round_roughly)
{
    pair value = pair_in<0>();
    bool is_f64 = half_in<2>();
    uint32_t random = half_in<3>(), mode = 2 + (random >> 31);
    double result = rounded(value, is_f64, mode);
    if (((result != value.hi) | (value.lo != 0)) && (random >> 30 & 1) && fabs(result) != 1)
        result = rounded({result, (mode == 2 ? -0x1p-60 : 0x1p-60) * fabs(result)}, is_f64, mode);
    pair_out(pair_of(result));
}

/* What an atomic sum has still to add to the residual: a term, the old head, and the head that it left. */
OPERATION(atomic_error)
{
    pair term = pair_in<0>(), heads = raw_pair_in<2>();
    double error = plus_double(plus_double(term, heads.hi), -heads.lo).hi;
    word_out<0>(is_finite(error) ? f64_bits(error) : 0);
    report_range(is_finite(term.hi) & is_finite(heads.hi) & !is_finite(heads.lo));
}

/* A value in registers, with its tail words. With one word, `first` is zero. */
struct tailed {
    uint64_t bits, first, last;
};

template <int slot> FOLDED tailed tailed_in()
{
    uint64_t bits = word_in<slot>(), first = word_in<slot + 1>();
    return {bits, first, word_in<slot + 2>()};
}

/* The tail words of `bits`, which is the float `x` after a change that has left its significand. */
FOLDED tailed carried_over(tailed x, uint64_t bits, unsigned width, bool is_f32)
{
    uint64_t sign = UINT64_C(1) << (width - 1);
    unsigned residual_place = width - 12, value_place = is_f32 ? 23 : residual_place;
    uint64_t change = ((bits & (sign - 1)) >> value_place) - ((x.bits & (sign - 1)) >> value_place);
    uint64_t size = (x.last + (change << residual_place)) & (sign - 1);
    return {bits, x.first, size | ((x.last ^ x.bits ^ bits) & sign)};
}

/* The tail words of an integer operation's result, by the executor's rules. The operands are an enum
 * pair_logic, the width, a and b, and whether a 32-bit value is an f32 rather than half an f64. */
OPERATION(logic)
{
    uint32_t code = half_in<0>(), width = half_in<1>();
    tailed a = tailed_in<2>(), b = tailed_in<5>(), result = {0, 0, 0};
    bool is_f32 = half_in<8>(), a_is_inexact = a.first | a.last, b_is_inexact = b.first | b.last;
    tailed x = a_is_inexact ? a : b;
    uint64_t all = UINT64_MAX >> (64 - width), other = (a_is_inexact ? b.bits : a.bits) & all;
    uint64_t bits[] = {a.bits & b.bits, a.bits | b.bits, a.bits ^ b.bits, a.bits + b.bits, a.bits - b.bits};
    uint64_t value = 0;
#pragma unroll
    for (uint32_t which = LOGIC_AND; which <= LOGIC_SUB; which++)
        value = code == which ? bits[which] : value;

    uint64_t kept = code == LOGIC_XOR ? all >> 1 : all >> 12;
    bool has_one_float = a_is_inexact != b_is_inexact && (a_is_inexact || code != LOGIC_SUB);
    bool masks_bytes = code == LOGIC_AND && (other & 0x0101010101010101) * 0xff == other;
    bool keeps_significand = width >= 32 && (other & kept) == (code == LOGIC_AND ? kept : 0);
    if (has_one_float && masks_bytes)
        result = {value, x.first & other, x.last & other};
    else if (has_one_float && keeps_significand && (x.last & all >> 1))
        result = carried_over(x, value, width, is_f32);
    else if (code == LOGIC_OR)
        result = {value, a.first | b.first, a.last | b.last};
    word_out<0>(result.first);
    word_out<1>(result.last);
}

#include "pairs/updates.cuh"
