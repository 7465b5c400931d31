/* The elementary functions of a double-double, for both compilers as in pair_arithmetic.h. Each is within
 * 2^-100 of its value, except that pow magnifies that by the size of its result's logarithm.
 *
 * Only the exponential, the sine and the cosine are summed as series. Their inverses start from the library's
 * double, and correct it by one step of Newton's method. Zeros, infinities and NaNs get the library's result.
 * A result or an argument that a double-double cannot deal with is noted as out of range. */
#pragma once

#include "number/pair/pair_arithmetic.h"

/* The head of a function that is too long to copy into its callers, and of a table. */
#ifdef __CUDACC__
#define PAIR_FUNCTION static __device__ __noinline__
#define PAIR_TABLE static __constant__ const
#else
#define PAIR_FUNCTION __attribute__((unused)) static
#define PAIR_TABLE static const
#endif

#define PAIR_LN_2 ((struct pair){0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56})
#define PAIR_LN_10 ((struct pair){0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53})
#define PAIR_PI ((struct pair){0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53})

PAIR_TABLE struct pair INVERSE_FACTORIALS[] = {{1, 0},
                                               {1, 0},
                                               {0.5, 0},
                                               {0x1.5555555555555p-3, 0x1.5555555555555p-57},
                                               {0x1.5555555555555p-5, 0x1.5555555555555p-59},
                                               {0x1.1111111111111p-7, 0x1.1111111111111p-63},
                                               {0x1.6c16c16c16c17p-10, -0x1.f49f49f49f49fp-65},
                                               {0x1.a01a01a01a01ap-13, 0x1.a01a01a01a01ap-73},
                                               {0x1.a01a01a01a01ap-16, 0x1.a01a01a01a01ap-76},
                                               {0x1.71de3a556c734p-19, -0x1.c154f8ddc6c00p-73},
                                               {0x1.27e4fb7789f5cp-22, 0x1.cbbc05b4fa99ap-76},
                                               {0x1.ae64567f544e4p-26, -0x1.c062e06d1f209p-80},
                                               {0x1.1eed8eff8d898p-29, -0x1.2aec959e14c06p-83},
                                               {0x1.6124613a86d09p-33, 0x1.f28e0cc748ebep-87},
                                               {0x1.93974a8c07c9dp-37, 0x1.05d6f8a2efd1fp-92},
                                               {0x1.ae7f3e733b81fp-41, 0x1.1d8656b0ee8cbp-97},
                                               {0x1.ae7f3e733b81fp-45, 0x1.1d8656b0ee8cbp-101},
                                               {0x1.952c77030ad4ap-49, 0x1.ac981465ddc6cp-103},
                                               {0x1.6827863b97d97p-53, 0x1.eec01221a8b0bp-107},
                                               {0x1.2f49b46814157p-57, 0x1.2650f61dbdcb4p-112},
                                               {0x1.e542ba4020225p-62, 0x1.ea72b4afe3c2fp-120},
                                               {0x1.71b8ef6dcf572p-66, -0x1.d043ae40c4647p-120},
                                               {0x1.0ce396db7f853p-70, -0x1.aebcdbd20331cp-124},
                                               {0x1.761b41316381ap-75, -0x1.3423c7d91404fp-130},
                                               {0x1.f2cf01972f578p-80, -0x1.9ada5fcc1ab14p-135},
                                               {0x1.3f3ccdd165fa9p-84, -0x1.58ddadf344487p-139},
                                               {0x1.88e85fc6a4e5ap-89, -0x1.71c37ebd16540p-143},
                                               {0x1.d1ab1c2dccea3p-94, 0x1.054d0c78aea14p-149}};

FOLDED struct pair pair_of(double x)
{
    return (struct pair){x, 0};
}

FOLDED struct pair exact_product(double a, double b)
{
    double product = a * b;
    return (struct pair){product, fma(a, b, -product)};
}

FOLDED struct pair regular_difference(struct pair a, struct pair b)
{
    return regular_sum(a, negated(b));
}

/* These two give the bits of regular_sum and regular_product for an operand that has no low part. */
FOLDED struct pair plus_double(struct pair a, double b)
{
    struct pair high = exact_sum(a.hi, b);
    return ordered_sum(high.hi, high.lo + a.lo);
}

FOLDED struct pair times_double(struct pair a, double b)
{
    struct pair high = exact_product(a.hi, b);
    return ordered_sum(high.hi, high.lo + a.lo * b);
}

/* For the steps of an algorithm, which cannot leave the range unless its result does. */
FOLDED struct pair quotient_of(struct pair a, struct pair b)
{
    struct events ignored = {0, 0};
    return divide(a, b, &ignored);
}

FOLDED struct pair root_of(struct pair a)
{
    struct events ignored = {0, 0};
    return square_root(a, &ignored);
}

/* Exact, if `power` is a power of two. */
FOLDED struct pair times_power(struct pair a, double power)
{
    return (struct pair){a.hi * power, a.lo * power};
}

FOLDED bool is_negative(double x)
{
    return f64_bits(x) >> 63;
}

FOLDED struct pair negated_if(bool condition, struct pair x)
{
    return choose(condition, negated(x), x);
}

FOLDED struct pair size_of(struct pair x)
{
    return negated_if(is_negative(x.hi), x);
}

FOLDED bool is_whole(struct pair x)
{
    return (floor(x.hi) == x.hi) & (floor(x.lo) == x.lo);
}

FOLDED bool is_odd(struct pair whole)
{
    return !is_whole(times_power(whole, 0.5));
}

/* x * 2^power. Three factors reach every power that can give a finite result. */
FOLDED struct pair scaled(struct pair x, double power, struct events *events)
{
    int left = (int)fmax(-3000.0, fmin(power, 3000.0));
    struct pair result = x;
    for (int factors = 3; factors > 0; factors--) {
        int part = left / factors;
        result = times_power(result, f64_value((uint64_t)(1023 + part) << 52));
        left -= part;
    }
    note(&events->out_of_range, is_regular(x.hi) & !in_range(result.hi));
    return regular_or(result, result.hi);
}

/* floor(log2 |x|), for a regular x. */
FOLDED double exponent_of(struct pair x)
{
    bool is_subnormal = fabs(x.hi) < 0x1p-1022;
    uint64_t bits = f64_bits(fabs(is_subnormal ? x.hi * 0x1p64 : x.hi));
    bool is_just_below_power = (bits << 12 == 0) & (size_of(x).lo < 0);
    return (int)(bits >> 52) - 1023 - (is_subnormal ? 64 : 0) - (int)is_just_below_power;
}

/* Halves go to the even neighbour, or else away from zero. */
FOLDED struct pair round_to_nearest(struct pair x, bool ties_to_even)
{
    struct pair size = size_of(x), below = round_down(size), rest = regular_difference(size, below);
    bool is_tie = (rest.hi == 0.5) & (rest.lo == 0);
    bool goes_up = is_tie ? !ties_to_even || is_odd(below) : is_less(pair_of(0.5), rest);
    return negated_if(is_negative(x.hi), choose(goes_up, plus_double(below, 1), below));
}

FOLDED struct pair round_to_zero(struct pair x)
{
    return negated_if(is_negative(x.hi), round_down(size_of(x)));
}

/* A function of plain doubles whose value is a double to within its own error, such as log10(1000), is taken
 * to be that double. Otherwise a floor or a comparison of it could go either way. */
FOLDED struct pair snapped(struct pair result, bool has_plain_operands)
{
    return choose(has_plain_operands & (fabs(result.lo) < 0x1p-96 * fabs(result.hi)), pair_of(result.hi),
                  result);
}

/* The sum of x^k / (first + k * step)! for k below `terms`, by Horner's rule. From term `precise` on, the
 * terms are so small that doubles do. */
FOLDED struct pair factorial_series(struct pair x, int first, int step, int precise, int terms)
{
    double small = 0;
    for (int k = terms - 1; k >= precise; k--)
        small = fma(small, x.hi, INVERSE_FACTORIALS[first + k * step].hi);
    struct pair sum = pair_of(small);
    for (int k = precise - 1; k >= 0; k--)
        sum = regular_sum(regular_product(sum, x), INVERSE_FACTORIALS[first + k * step]);
    return sum;
}

/* exp(x) - 1 for |x| <= 0.37. The series is summed at x / 8, and exp(2y) - 1 = e (e + 2) for e = exp(y) - 1.
 */
PAIR_FUNCTION struct pair small_expm1(struct pair x)
{
    if (fabs(x.hi) < 0x1p-200)
        return x;
    struct pair eighth = times_power(x, 0.125);
    struct pair result = regular_product(eighth, factorial_series(eighth, 1, 1, 8, 15));
    for (int doubling = 0; doubling < 3; doubling++)
        result = regular_product(result, plus_double(result, 2));
    return result;
}

/* exp(x) = 2^k exp(x - k ln 2). That difference cancels, so ln 2 has a third part. */
FOLDED struct pair pair_exp(struct pair x, struct events *events)
{
    if (!(fabs(x.hi) < 2000)) {
        note(&events->out_of_range, is_finite(x.hi));
        return pair_of(x.hi < 0 ? 0 : x.hi * INFINITY);
    }
    double k = rint(x.hi / PAIR_LN_2.hi);
    struct pair rest = regular_difference(x, exact_product(k, PAIR_LN_2.hi));
    rest = plus_double(regular_difference(rest, exact_product(k, PAIR_LN_2.lo)), -k * 0x1.7b57a079a1934p-111);
    return scaled(plus_double(small_expm1(rest), 1), k, events);
}

/* exp(x) for a term that is added to 1, beside which it may vanish. */
FOLDED struct pair exp_beside_one(struct pair x, struct events *events)
{
    return x.hi < -600 ? pair_of(0) : pair_exp(x, events);
}

FOLDED struct pair pair_expm1(struct pair x, struct events *events)
{
    if (fabs(x.hi) <= 0.37)
        return small_expm1(x);
    return add(exp_beside_one(x, events), pair_of(-1), events);
}

FOLDED struct pair pair_exp2(struct pair x, struct events *events)
{
    if (!(fabs(x.hi) < 2000))
        return pair_exp(x, events);
    double k = rint(x.hi);
    return scaled(plus_double(small_expm1(regular_product(plus_double(x, -k), PAIR_LN_2)), 1), k, events);
}

/* log(1 + x) for x in [-0.3, 0.42]. With y near it, (1 + x) exp(-y) = 1 + d, and the rest is log(1 + d). */
PAIR_FUNCTION struct pair small_log1p(struct pair x)
{
    if (fabs(x.hi) < 0x1p-200)
        return x;
    double y = log1p(x.hi);
    struct pair e = small_expm1(pair_of(-y));
    struct pair d = regular_sum(regular_sum(x, e), regular_product(x, e));
    return plus_double(plus_double(d, -0.5 * d.hi * d.hi), y);
}

/* Splits a positive x into 2^k m, with m near 1. Returns log(m). */
FOLDED struct pair log_of_significand(struct pair x, double *k)
{
    struct events ignored = {0, 0};
    *k = exponent_of(x);
    struct pair m = scaled(x, -*k, &ignored);
    bool is_large = m.hi > 1.414;
    *k += is_large;
    return small_log1p(plus_double(times_power(m, is_large ? 0.5 : 1), -1));
}

FOLDED bool has_regular_log(struct pair x)
{
    return is_finite(x.hi) & (x.hi > 0);
}

/* The logarithm of zero, of a negative number, of infinity or of a NaN. */
FOLDED struct pair irregular_log(struct pair x)
{
    return pair_of(x.hi == 0 ? -INFINITY : sqrt(x.hi));
}

FOLDED struct pair pair_log(struct pair x)
{
    if (!has_regular_log(x))
        return irregular_log(x);
    double k = 0;
    struct pair rest = log_of_significand(x, &k);
    return regular_sum(times_double(PAIR_LN_2, k), rest);
}

FOLDED struct pair pair_log2(struct pair x)
{
    if (!has_regular_log(x))
        return irregular_log(x);
    double k = 0;
    struct pair rest = quotient_of(log_of_significand(x, &k), PAIR_LN_2);
    return plus_double(rest, k);
}

FOLDED struct pair pair_log10(struct pair x)
{
    return snapped(quotient_of(pair_log(x), PAIR_LN_10), x.lo == 0);
}

FOLDED struct pair pair_log1p(struct pair x)
{
    if ((x.hi >= -0.29) & (x.hi <= 0.41))
        return small_log1p(x);
    return pair_log(regular_or(plus_double(x, 1), x.hi + 1));
}

/* By repeated squaring, which is exact wherever the result is. */
FOLDED struct pair whole_power(struct pair x, int power, struct events *events)
{
    struct pair result = pair_of(1);
    for (int left = power < 0 ? -power : power; left > 0; left /= 2) {
        if (left % 2)
            result = multiply(result, x, events);
        if (left > 1)
            x = multiply(x, x, events);
    }
    return power < 0 ? divide(pair_of(1), result, events) : result;
}

/* What C says of pow where an operand is zero, infinite or a NaN, or the base is 1 in size; but for the sign.
 */
FOLDED double irregular_power(struct pair size, struct pair y)
{
    if ((size.hi == 1) & (size.lo == 0))
        return 1;
    if (isnan(size.hi) || isnan(y.hi))
        return size.hi + y.hi;
    return is_less(pair_of(1), size) == (y.hi > 0) ? INFINITY : 0;
}

FOLDED struct pair pair_pow(struct pair x, struct pair y, struct events *events)
{
    if (is_whole(y) & (fabs(y.hi) <= 16))
        return whole_power(x, (int)y.hi, events);
    bool is_real = !(x.hi < 0) || !is_finite(x.hi) || is_whole(y);
    if (!is_real)
        return pair_of(NAN);
    struct pair size = size_of(x), result = pair_of(irregular_power(size, y));
    if (is_regular(x.hi) & is_finite(y.hi)) {
        struct events ignored = {0, 0};
        struct pair logarithm = multiply(y, pair_log(size), &ignored);
        note(&events->out_of_range, !is_finite(logarithm.hi));
        result = snapped(pair_exp(logarithm, events), (x.lo == 0) & (y.lo == 0));
    }
    return negated_if(is_negative(x.hi) && is_whole(y) && is_odd(y), result);
}

/* sin(x + quarter_turns * pi / 2) for |x| <= pi / 4. */
PAIR_FUNCTION struct pair small_sine(struct pair x, int quarter_turns)
{
    int is_sine = ~quarter_turns & 1;
    struct pair sum = factorial_series(negated(regular_product(x, x)), is_sine, 2, 9, 14);
    return negated_if(quarter_turns & 2, choose(is_sine, regular_or(regular_product(sum, x), x.hi), sum));
}

/* The same for any x. The multiple of pi / 2 that is taken off has four parts, each multiplied exactly. */
FOLDED struct pair pair_sine(struct pair x, int quarter_turns, struct events *events)
{
    if (!(fabs(x.hi) < 0x1p45)) {
        note(&events->out_of_range, is_finite(x.hi));
        return pair_of(NAN);
    }
    double k = rint(x.hi / (PAIR_PI.hi / 2));
    struct pair rest = regular_difference(x, exact_product(k, PAIR_PI.hi / 2));
    rest = regular_difference(rest, exact_product(k, PAIR_PI.lo / 2));
    rest = regular_difference(rest, exact_product(k, -0x1.f1976b7ed8fbcp-110));
    rest = plus_double(rest, -k * 0x1.4cf98e804177dp-164);
    return small_sine(choose(k == 0, x, rest), (int)((int64_t)k & 3) + quarter_turns);
}

/* sin(pi x + quarter_turns * pi / 2). The reduction is exact, so the zeros are too. */
FOLDED struct pair pair_sine_of_half_turns(struct pair x, int quarter_turns)
{
    if (!is_finite(x.hi))
        return pair_of(NAN);
    struct pair turn = regular_difference(x, times_power(round_down(times_power(x, 0.5)), 2));
    turn = choose(fabs(x.hi) < 2, x, turn);
    double k = rint(2 * turn.hi);
    struct pair result =
        small_sine(regular_product(plus_double(turn, -k / 2), PAIR_PI), (int)k + quarter_turns);
    return regular_or(result, quarter_turns ? 0 : copysign(0.0, x.hi));
}

/* Turned back by the library's angle, the point lies so close to the axis that its slope is the rest. */
FOLDED struct pair pair_atan2(struct pair y, struct pair x, struct events *events)
{
    double angle = atan2(y.hi, x.hi);
    if (!(is_regular(y.hi) & is_regular(x.hi)))
        return regular_or(times_double(PAIR_PI, rint(4 * angle / PAIR_PI.hi) / 4), angle);
    struct events ignored = {0, 0};
    double exponent = fmax(exponent_of(x), exponent_of(y));
    x = scaled(x, -exponent, &ignored);
    y = scaled(y, -exponent, &ignored);
    struct pair sine = pair_sine(pair_of(angle), 0, events), cosine = pair_sine(pair_of(angle), 1, events);
    struct pair rise = regular_difference(regular_product(y, cosine), regular_product(x, sine));
    note(&events->out_of_range, !in_range(angle));
    return exact_sum(angle, rise.hi / (x.hi * cosine.hi + y.hi * sine.hi));
}

/* sqrt(1 - x^2), without cancellation. */
FOLDED struct pair cosine_of_sine(struct pair x)
{
    return root_of(regular_product(plus_double(x, 1), plus_double(negated(x), 1)));
}

FOLDED struct pair pair_sinh(struct pair x, struct events *events)
{
    if (!is_regular(x.hi))
        return x;
    struct pair e = pair_expm1(size_of(x), events);
    struct pair twice = regular_or(regular_sum(e, quotient_of(e, plus_double(e, 1))), e.hi);
    return negated_if(x.hi < 0, times_power(twice, 0.5));
}

FOLDED struct pair pair_cosh(struct pair x, struct events *events)
{
    struct pair e = pair_exp(size_of(x), events);
    return times_power(add(e, quotient_of(pair_of(1), e), events), 0.5);
}

FOLDED struct pair pair_tanh(struct pair x, struct events *events)
{
    if (x.hi == 0 || isnan(x.hi))
        return x;
    struct pair e = pair_expm1(times_power(size_of(x), -2), events);
    return negated_if(x.hi > 0, quotient_of(e, plus_double(e, 2)));
}

/* Past this, x^2 + 1 and x^2 - 1 are x^2. */
#define PAIR_FAR_FROM_ONE 0x1p60

FOLDED struct pair pair_asinh(struct pair x)
{
    if (!is_regular(x.hi))
        return x;
    struct pair size = size_of(x);
    if (size.hi > PAIR_FAR_FROM_ONE)
        return negated_if(x.hi < 0, regular_sum(pair_log(size), PAIR_LN_2));
    struct pair square = regular_product(size, size);
    struct pair excess = quotient_of(square, plus_double(root_of(plus_double(square, 1)), 1));
    return negated_if(x.hi < 0, pair_log1p(regular_sum(size, excess)));
}

FOLDED struct pair pair_acosh(struct pair x)
{
    if (x.hi > PAIR_FAR_FROM_ONE)
        return regular_or(regular_sum(pair_log(x), PAIR_LN_2), x.hi);
    if (!(x.hi > 0))
        return pair_of(NAN);
    struct pair excess = plus_double(x, -1);
    return pair_log1p(regular_sum(excess, root_of(regular_product(excess, plus_double(x, 1)))));
}

FOLDED struct pair pair_atanh(struct pair x)
{
    struct pair size = size_of(x), ratio = quotient_of(times_power(size, 2), plus_double(negated(size), 1));
    return negated_if(is_negative(x.hi), times_power(pair_log1p(ratio), 0.5));
}

FOLDED struct pair pair_cbrt(struct pair x, struct events *events)
{
    if (!is_regular(x.hi))
        return x;
    double thirds = floor(exponent_of(x) / 3);
    struct pair m = scaled(x, -3 * thirds, events);
    double root = cbrt(m.hi);
    double share = regular_difference(m, times_double(exact_product(root, root), root)).hi / (3 * m.hi);
    return snapped(scaled(exact_sum(root, root * (share + 2 * share * share)), thirds, events), x.lo == 0);
}

FOLDED struct pair pair_hypot(struct pair x, struct pair y, struct events *events)
{
    if ((fabs(x.hi) == INFINITY) | (fabs(y.hi) == INFINITY))
        return pair_of(INFINITY);
    if (!(is_regular(x.hi) & is_regular(y.hi)))
        return add(size_of(x), size_of(y), events);
    struct events ignored = {0, 0};
    double exponent = fmax(exponent_of(x), exponent_of(y));
    x = scaled(x, -exponent, &ignored);
    y = scaled(y, -exponent, &ignored);
    return scaled(root_of(regular_sum(regular_product(x, x), regular_product(y, y))), exponent, events);
}

/* The remainder of x / y, for a quotient that is cut off or else the nearest. Sets the quotient's sign and
 * three lowest bits. It is long division, in digits of 48 bits that are multiplied exactly. */
FOLDED struct pair pair_remainder(struct pair x, struct pair y, bool is_nearest, double *low_bits)
{
    *low_bits = 0;
    if (!is_finite(x.hi) || !is_regular(y.hi))
        return choose(is_finite(x.hi) & (fabs(y.hi) == INFINITY), x, pair_of(NAN));
    struct events ignored = {0, 0};
    struct pair rest = size_of(x), divisor = size_of(y);
    int64_t count = 0;
    while (rest.hi < 0 || !is_less(rest, divisor)) {
        double shift = fmax(exponent_of(rest) - exponent_of(divisor) - 48, 0.0);
        struct pair part = scaled(divisor, shift, &ignored);
        double digit = floor(quotient_of(rest, part).hi);
        digit = digit == 0 ? copysign(1.0, rest.hi) : digit;
        rest = regular_difference(rest, exact_product(digit, part.hi));
        rest = regular_difference(rest, exact_product(digit, part.lo));
        count += shift < 3 ? (int64_t)digit % 8 * (1 << (int)shift) : 0;
    }
    struct pair twice = times_power(rest, 2);
    if (is_nearest && (is_less(divisor, twice) || (!is_less(twice, divisor) && count % 2))) {
        rest = regular_difference(rest, divisor);
        count++;
    }
    *low_bits = (double)(count & 7) * (is_negative(x.hi) == is_negative(y.hi) ? 1 : -1);
    return negated_if(is_negative(x.hi), regular_or(rest, 0));
}
