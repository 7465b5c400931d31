/* The error and gamma functions of a double-double, for both compilers as in pair_arithmetic.h. Each is
 * within 2^-90 of its value; near a zero of lgamma, that bounds the absolute error. */
#pragma once

#include "number/pair/pair_elementary.h"

#define PAIR_TWO_BY_ROOT_PI ((struct pair){0x1.20dd750429b6dp+0, 0x1.1ae3a914fed80p-56})
#define PAIR_ROOT_HALF ((struct pair){0x1.6a09e667f3bcdp-1, -0x1.bdd3413b26456p-55})
#define PAIR_LN_ROOT_TWO_PI ((struct pair){0x1.d67f1c864beb5p-1, -0x1.65b5a1b7ff5dfp-55})

/* Below this erf comes from its series, and from here on erfc from its continued fraction. */
#define PAIR_ERF_SERIES_END 2

/* B(2k) / (2k (2k - 1)), with Bernoulli's numbers. */
PAIR_TABLE struct pair STIRLING_TERMS[] = {
    {0x1.5555555555555p-4, 0x1.5555555555555p-58},   {-0x1.6c16c16c16c17p-9, 0x1.f49f49f49f49fp-64},
    {0x1.a01a01a01a01ap-11, 0x1.a01a01a01a01ap-71},  {-0x1.3813813813814p-11, 0x1.fb1fb1fb1fb20p-65},
    {0x1.b951e2b18ff23p-11, 0x1.5c3a9ce01b952p-65},  {-0x1.f6ab0d9993c7dp-10, 0x1.f82553c999b0ep-64},
    {0x1.a41a41a41a41ap-8, 0x1.0690690690690p-62},   {-0x1.e4286cb0f5398p-6, 0x1.1efcdab896745p-61},
    {0x1.6fe96381e0680p-3, -0x1.79e2405a71f88p-61},  {-0x1.6476701181f3ap+0, 0x1.24246319da678p-56},
    {0x1.ace44322ce006p+3, -0x1.62c2b1bbcdd32p-51},  {-0x1.39b2525cccc1bp+7, 0x1.52604768a30fcp-47},
    {0x1.12234e81b4e82p+11, -0x1.2c5f92c5f92c6p-43}, {-0x1.1a198ae1c4ab8p+15, 0x1.4c012227b696ep-41},
    {0x1.51a2089a6e11ap+19, 0x1.c219ee4fdc447p-36}};

/* exp(x^2) erf(x) = 2 / sqrt(pi) (x + 2 x^3 / 3 + 4 x^5 / 15 + ...), whose terms all have one sign. */
PAIR_FUNCTION struct pair scaled_erf(struct pair x)
{
    struct pair factor = times_power(regular_product(x, x), 2), term = x, sum = x;
    for (double odd = 3; fabs(term.hi) > 0x1p-108 * fabs(sum.hi); odd += 2) {
        term = quotient_of(regular_product(term, factor), pair_of(odd));
        sum = regular_sum(sum, term);
    }
    return regular_product(sum, PAIR_TWO_BY_ROOT_PI);
}

/* sqrt(pi) exp(x^2) erfc(x) = 1 / (x + (1/2) / (x + (2/2) / (x + ...))), from a depth that falls with x. */
PAIR_FUNCTION struct pair scaled_erfc(struct pair x)
{
    struct pair fraction = x;
    for (double k = floor(8 + 120 / x.hi + 720 / (x.hi * x.hi)); k > 0 && is_finite(x.hi); k--)
        fraction = regular_sum(x, quotient_of(pair_of(k / 2), fraction));
    return quotient_of(times_power(PAIR_TWO_BY_ROOT_PI, 0.5), fraction);
}

/* sign * x^2, which may be infinite. */
FOLDED struct pair signed_square(struct pair x, double sign)
{
    return times_power(regular_or(regular_product(x, x), x.hi * x.hi), sign);
}

FOLDED struct pair pair_erf(struct pair x, struct events *events)
{
    if (x.hi == 0 || isnan(x.hi))
        return x;
    struct pair bell = exp_beside_one(signed_square(x, -1), events);
    if (fabs(x.hi) < PAIR_ERF_SERIES_END)
        return multiply(scaled_erf(x), bell, events);
    return negated_if(x.hi > 0, plus_double(regular_product(scaled_erfc(size_of(x)), bell), -1));
}

FOLDED struct pair pair_erfc(struct pair x, struct events *events)
{
    if (!(x.hi >= PAIR_ERF_SERIES_END))
        return plus_double(negated(pair_erf(x, events)), 1);
    note(&events->out_of_range, is_finite(x.hi) & (x.hi > 100));
    return multiply(scaled_erfc(x), pair_exp(signed_square(x, -1), events), events);
}

FOLDED struct pair pair_erfcx(struct pair x, struct events *events)
{
    if (x.hi >= PAIR_ERF_SERIES_END)
        return scaled_erfc(x);
    return multiply(pair_exp(signed_square(x, 1), events), pair_erfc(x, events), events);
}

/* The x with erf(x) = y and erfc(|x|) = complement. The smaller of the two decides, since only it is sure to
 * be exact. Newton's method runs on erf(x), or on the logarithm of erfc(x); both are concave, so it
 * converges.
 */
FOLDED struct pair invert_erf(struct pair y, struct pair complement, struct events *events)
{
    enum { MOST_STEPS = 12 };
    if (!(complement.hi > 0))
        return pair_of(complement.hi == 0 ? copysign(INFINITY, y.hi) : NAN);
    bool is_central = fabs(y.hi) <= 0.5;
    struct pair goal = is_central ? size_of(y) : pair_log(complement);
    struct pair x = is_central ? goal : root_of(negated(goal));
    for (int steps = 0; steps < MOST_STEPS && x.hi != 0; steps++) {
        struct pair square = signed_square(x, 1), step;
        if (is_central) {
            step = regular_difference(regular_product(goal, pair_exp(square, events)), scaled_erf(x));
        } else {
            struct pair scaled_value = pair_erfcx(x, events);
            step = regular_product(regular_difference(pair_log(scaled_value), regular_sum(square, goal)),
                                   scaled_value);
        }
        x = regular_sum(x, quotient_of(step, PAIR_TWO_BY_ROOT_PI));
        if (fabs(step.hi) < 0x1p-60 * x.hi)
            break;
    }
    return negated_if(is_negative(y.hi), x);
}

FOLDED struct pair pair_erfinv(struct pair y, struct events *events)
{
    return invert_erf(y, plus_double(negated(size_of(y)), 1), events);
}

FOLDED struct pair pair_erfcinv(struct pair y, struct events *events)
{
    return invert_erf(plus_double(negated(y), 1), choose(y.hi <= 1, y, plus_double(negated(y), 2)), events);
}

/* Stirling's series needs a large argument, so a positive x is raised by whole steps. Returns the logarithm
 * of the gamma function there, and sets the product by which that function exceeds the one at x. */
PAIR_FUNCTION struct pair raised_lgamma(struct pair x, struct pair *product)
{
    enum { LARGE = 24, TERMS = sizeof STIRLING_TERMS / sizeof *STIRLING_TERMS };
    for (*product = pair_of(1); x.hi < LARGE; x = plus_double(x, 1))
        *product = regular_product(*product, x);
    struct pair inverse = quotient_of(pair_of(1), x), square = regular_product(inverse, inverse),
                sum = pair_of(0);
    for (int k = TERMS - 1; k >= 0; k--)
        sum = regular_sum(regular_product(sum, square), STIRLING_TERMS[k]);
    struct pair leading = regular_difference(regular_product(plus_double(x, -0.5), pair_log(x)), x);
    return regular_sum(regular_sum(leading, PAIR_LN_ROOT_TWO_PI), regular_product(sum, inverse));
}

/* For a negative x, gamma(x) gamma(1 - x) is this. */
FOLDED struct pair reflection_factor(struct pair x)
{
    return quotient_of(PAIR_PI, pair_sine_of_half_turns(x, 0));
}

FOLDED struct pair pair_lgamma(struct pair x, struct events *events)
{
    if (!is_finite(x.hi))
        return pair_of(fabs(x.hi));
    if (is_whole(x) & (x.hi <= 2))
        return pair_of(x.hi > 0 ? 0 : INFINITY);
    struct pair product, raised = raised_lgamma(choose(x.hi > 0, x, plus_double(negated(x), 1)), &product);
    struct pair result = regular_difference(raised, pair_log(product));
    if (x.hi < 0)
        result = regular_difference(pair_log(size_of(reflection_factor(x))), result);
    note(&events->out_of_range, !is_finite(result.hi));
    return result;
}

FOLDED struct pair pair_tgamma(struct pair x, struct events *events)
{
    if (!is_regular(x.hi) || (is_whole(x) & (x.hi < 0)))
        return pair_of(x.hi < 0 ? NAN : copysign(fabs(x.hi) + INFINITY, x.hi));
    struct pair product, raised = raised_lgamma(choose(x.hi > 0, x, plus_double(negated(x), 1)), &product);
    note(&events->out_of_range, !is_finite(raised.hi));
    struct pair result = divide(pair_exp(raised, events), product, events);
    if (x.hi < 0)
        return divide(reflection_factor(x), result, events);
    /* A factorial is whole. */
    return (is_whole(x) & (result.hi < 0x1p80)) ? round_to_nearest(result, true) : result;
}
