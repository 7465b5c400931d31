#include "number/special.h"

#define NEAR MPFR_RNDN

/* Extra working bits. They cover the worst loss here, the 29 bits by which exp and erfc magnify an error
 * in an argument up to 2^14. */
enum { GUARD = 64 };

static void clear(mpfr_t *x)
{
    mpfr_clear(*x);
}

/* A variable that lasts to the end of its scope. */
#define TEMPORARY(name, precision) \
    __attribute__((cleanup(clear))) mpfr_t name; \
    mpfr_init2(name, precision)

static mpfr_prec_t guarded(mpfr_srcptr r)
{
    return mpfr_get_prec(r) + GUARD;
}

static bool at_least_power(mpfr_srcptr x, mpfr_exp_t power)
{
    return mpfr_inf_p(x) || (mpfr_regular_p(x) && mpfr_get_exp(x) > power);
}

/* Whether a term is below 2^-bits of a sum. */
static bool negligible(mpfr_srcptr term, mpfr_srcptr sum, mpfr_prec_t bits)
{
    return !mpfr_regular_p(term) || !mpfr_regular_p(sum) || mpfr_get_exp(term) < mpfr_get_exp(sum) - bits;
}

static void root_of_pi(mpfr_ptr r)
{
    mpfr_const_pi(r, NEAR);
    mpfr_sqrt(r, r, NEAR);
}

/* sin(pi x + quarter_turns * pi/2). The reduction to |x| <= 1/4 is exact, so the zeros are too. */
static void sine_of_half_turns(mpfr_ptr r, mpfr_srcptr x, long quarter_turns)
{
    TEMPORARY(rest, guarded(r) + mpfr_get_prec(x));
    TEMPORARY(angle, guarded(r));
    long quadrant = 0;
    mpfr_set_d(angle, 0.5, NEAR);
    mpfr_remquo(rest, &quadrant, x, angle, NEAR);
    unsigned long turns = (unsigned long)quadrant + (unsigned long)quarter_turns;
    mpfr_const_pi(angle, NEAR);
    mpfr_mul(angle, angle, rest, NEAR);
    (turns & 1 ? mpfr_cos : mpfr_sin)(r, angle, NEAR);
    if (mpfr_zero_p(r))
        mpfr_setsign(r, r, !quarter_turns && mpfr_signbit(x), NEAR);
    else if (turns & 2)
        mpfr_neg(r, r, NEAR);
}

void special_sinpi(mpfr_ptr r, mpfr_srcptr x)
{
    sine_of_half_turns(r, x, 0);
}

void special_cospi(mpfr_ptr r, mpfr_srcptr x)
{
    sine_of_half_turns(r, x, 1);
}

/* exp(x^2) erfc(x) */
void special_erfcx(mpfr_ptr r, mpfr_srcptr x)
{
    TEMPORARY(square, guarded(r));
    TEMPORARY(term, guarded(r));
    mpfr_sqr(square, x, NEAR);
    if (mpfr_signbit(x) || !at_least_power(x, 14)) {
        mpfr_exp(square, square, NEAR);
        mpfr_erfc(term, x, NEAR);
        mpfr_mul(r, square, term, NEAR);
        return;
    }
    /* The factors would leave MPFR's range; here the asymptotic series gains over 16 bits a term. */
    TEMPORARY(sum, guarded(r));
    mpfr_set_ui(term, 1, NEAR);
    mpfr_set_ui(sum, 1, NEAR);
    for (long k = 1; !negligible(term, sum, guarded(r)); k++) {
        mpfr_mul_d(term, term, 0.5 - (double)k, NEAR);
        mpfr_div(term, term, square, NEAR);
        mpfr_add(sum, sum, term, NEAR);
    }
    root_of_pi(term);
    mpfr_mul(term, term, x, NEAR);
    mpfr_div(r, sum, term, NEAR);
}

/* Newton's step from x toward the root of an equation in y, but for the factor sqrt(pi)/2. */
typedef void newton_step(mpfr_ptr step, mpfr_srcptr x, mpfr_srcptr y);

/* erf(x) = y */
static void erf_step(mpfr_ptr step, mpfr_srcptr x, mpfr_srcptr y)
{
    TEMPORARY(slope, mpfr_get_prec(step));
    mpfr_sqr(slope, x, NEAR);
    mpfr_exp(slope, slope, NEAR);
    mpfr_erf(step, x, NEAR);
    mpfr_sub(step, y, step, NEAR);
    mpfr_mul(step, step, slope, NEAR);
}

/* log(erfc(x)) = y, which is concave, so the steps converge from any start to the right of the root. */
static void log_erfc_step(mpfr_ptr step, mpfr_srcptr x, mpfr_srcptr y)
{
    TEMPORARY(scaled, mpfr_get_prec(step));
    TEMPORARY(square, mpfr_get_prec(step));
    special_erfcx(scaled, x);
    mpfr_sqr(square, x, NEAR);
    mpfr_log(step, scaled, NEAR);
    mpfr_sub(step, step, square, NEAR);
    mpfr_sub(step, step, y, NEAR);
    mpfr_mul(step, step, scaled, NEAR);
}

/* Improves the start in x. Each step doubles the correct bits, so only the last needs all of them. */
static void solve(mpfr_ptr x, mpfr_srcptr y, newton_step *next_step)
{
    mpfr_prec_t wanted = mpfr_get_prec(x), precision = 64;
    TEMPORARY(step, precision);
    TEMPORARY(factor, wanted);
    root_of_pi(factor);
    mpfr_div_2ui(factor, factor, 1, NEAR);
    /* A step below the square root of the working precision leaves an error below that precision. */
    for (;;) {
        next_step(step, x, y);
        mpfr_mul(step, step, factor, NEAR);
        mpfr_add(x, x, step, NEAR);
        if (!negligible(step, x, precision / 2 - 8))
            continue;
        if (precision == wanted)
            return;
        precision = 2 * precision - 32 < wanted ? 2 * precision - 32 : wanted;
        mpfr_set_prec(step, precision);
    }
}

/* The x with erf(x) = y and erfc(|x|) = complement. The smaller of the two decides: only it is sure to be
 * exact. */
static void invert_erf(mpfr_ptr r, mpfr_srcptr y, mpfr_srcptr complement)
{
    TEMPORARY(x, guarded(r));
    bool is_central = mpfr_cmpabs(y, complement) <= 0 && mpfr_sgn(complement) > 0;
    if (is_central) {
        mpfr_set(x, y, NEAR);
        solve(x, y, erf_step);
    } else {
        TEMPORARY(logarithm, guarded(r));
        mpfr_log(logarithm, complement, NEAR);
        mpfr_neg(x, logarithm, NEAR);
        mpfr_sqrt(x, x, NEAR);
        if (mpfr_regular_p(x))
            solve(x, logarithm, log_erfc_step);
    }
    mpfr_copysign(r, x, y, NEAR);
}

void special_erfinv(mpfr_ptr r, mpfr_srcptr x)
{
    TEMPORARY(complement, guarded(x));
    mpfr_abs(complement, x, NEAR);
    mpfr_ui_sub(complement, 1, complement, NEAR);
    invert_erf(r, x, complement);
}

void special_erfcinv(mpfr_ptr r, mpfr_srcptr x)
{
    TEMPORARY(y, guarded(x));
    TEMPORARY(mirrored, guarded(x));
    mpfr_ui_sub(y, 1, x, NEAR);
    mpfr_ui_sub(mirrored, 2, x, NEAR);
    invert_erf(r, y, mpfr_signbit(y) ? mirrored : x);
}

/* erfc(-x / sqrt 2) / 2 */
void special_normcdf(mpfr_ptr r, mpfr_srcptr x)
{
    TEMPORARY(scaled, guarded(r));
    mpfr_sqrt_ui(scaled, 2, NEAR);
    mpfr_div(scaled, x, scaled, NEAR);
    mpfr_neg(scaled, scaled, NEAR);
    mpfr_erfc(r, scaled, NEAR);
    mpfr_div_2ui(r, r, 1, NEAR);
}

/* -sqrt 2 erfcinv(2x), but +0 at one half. */
void special_normcdfinv(mpfr_ptr r, mpfr_srcptr x)
{
    TEMPORARY(twice, mpfr_get_prec(x));
    TEMPORARY(inverse, guarded(r));
    TEMPORARY(root, guarded(r));
    mpfr_mul_2ui(twice, x, 1, NEAR);
    special_erfcinv(inverse, twice);
    mpfr_sqrt_ui(root, 2, NEAR);
    if (!mpfr_zero_p(inverse))
        mpfr_neg(inverse, inverse, NEAR);
    mpfr_mul(r, inverse, root, NEAR);
}

/* The sum of (x/2)^(2k + order) / (k! (k + order)!), whose terms have one sign. */
static void bessel_i_series(mpfr_ptr sum, mpfr_srcptr x, long order)
{
    TEMPORARY(term, mpfr_get_prec(sum));
    TEMPORARY(square, mpfr_get_prec(sum));
    mpfr_div_2ui(square, x, 1, NEAR);
    mpfr_pow_si(term, square, order, NEAR);
    mpfr_sqr(square, square, NEAR);
    mpfr_set(sum, term, NEAR);
    for (long k = 1; !negligible(term, sum, mpfr_get_prec(sum)); k++) {
        mpfr_mul(term, term, square, NEAR);
        mpfr_div_si(term, term, k * (k + order), NEAR);
        mpfr_add(sum, sum, term, NEAR);
    }
}

/* Hankel's expansion for x > 0. Its smallest term is near exp(-2x). */
static void bessel_i_asymptotic(mpfr_ptr sum, mpfr_srcptr x, long order)
{
    TEMPORARY(term, mpfr_get_prec(sum));
    mpfr_set_ui(term, 1, NEAR);
    mpfr_set_ui(sum, 1, NEAR);
    for (long k = 1; !negligible(term, sum, mpfr_get_prec(sum)); k++) {
        mpfr_mul_si(term, term, (2 * k - 1) * (2 * k - 1) - 4 * order * order, NEAR);
        mpfr_div_si(term, term, 8 * k, NEAR);
        mpfr_div(term, term, x, NEAR);
        mpfr_add(sum, sum, term, NEAR);
    }
    mpfr_const_pi(term, NEAR);
    mpfr_mul(term, term, x, NEAR);
    mpfr_mul_2ui(term, term, 1, NEAR);
    mpfr_rec_sqrt(term, term, NEAR);
    mpfr_mul(sum, sum, term, NEAR);
    mpfr_exp(term, x, NEAR);
    mpfr_mul(sum, sum, term, NEAR);
}

/* The expansion is good to the precision once x is larger than the number of bits. */
static void bessel_i(mpfr_ptr r, mpfr_srcptr x, long order)
{
    TEMPORARY(size, mpfr_get_prec(x));
    TEMPORARY(sum, guarded(r));
    mpfr_abs(size, x, NEAR);
    if (!mpfr_number_p(x))
        mpfr_set(sum, size, NEAR);
    else
        (mpfr_cmp_si(size, guarded(r)) > 0 ? bessel_i_asymptotic : bessel_i_series)(sum, size, order);
    mpfr_setsign(r, sum, order == 1 && mpfr_signbit(x), NEAR);
}

void special_cyl_bessel_i0(mpfr_ptr r, mpfr_srcptr x)
{
    bessel_i(r, x, 0);
}

void special_cyl_bessel_i1(mpfr_ptr r, mpfr_srcptr x)
{
    bessel_i(r, x, 1);
}

void special_rsqrt(mpfr_ptr r, mpfr_srcptr x)
{
    if (mpfr_zero_p(x))
        mpfr_set_inf(r, mpfr_signbit(x) ? -1 : 1);
    else
        mpfr_rec_sqrt(r, x, NEAR);
}

void special_rcbrt(mpfr_ptr r, mpfr_srcptr x)
{
    TEMPORARY(root, guarded(r));
    mpfr_cbrt(root, x, NEAR);
    mpfr_ui_div(r, 1, root, NEAR);
}

void special_logb(mpfr_ptr r, mpfr_srcptr x)
{
    if (mpfr_regular_p(x))
        mpfr_set_si(r, mpfr_get_exp(x) - 1, NEAR);
    else if (mpfr_zero_p(x))
        mpfr_set_inf(r, -1);
    else
        mpfr_abs(r, x, NEAR);
}

void special_quotient(mpfr_ptr r, mpfr_srcptr x, mpfr_srcptr y)
{
    long quotient = 0;
    mpfr_remquo(r, &quotient, x, y, NEAR);
    mpfr_set_si(r, mpfr_nan_p(r) ? 0 : quotient % 8, NEAR);
}

void special_norm(mpfr_ptr r, const mpfr_t *x, size_t count, bool reciprocal)
{
    TEMPORARY(norm, guarded(r));
    mpfr_hypot(norm, x[0], x[1], NEAR);
    for (size_t i = 2; i < count; i++)
        mpfr_hypot(norm, norm, x[i], NEAR);
    mpfr_pow_si(r, norm, reciprocal ? -1 : 1, NEAR);
}

/* x, or an infinity in `spare` if x is too large to reduce. */
static mpfr_srcptr within_reach(mpfr_srcptr x, mpfr_ptr spare)
{
    if (!at_least_power(x, 1 << 14))
        return x;
    mpfr_set_inf(spare, mpfr_sgn(x));
    return spare;
}

void special_periodic(mpfr_ptr r, mpfr_srcptr x, int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t))
{
    function(r, within_reach(x, r), NEAR);
}

void special_bessel(mpfr_ptr r, mpfr_srcptr order, mpfr_srcptr x,
                    int (*function)(mpfr_ptr, long, mpfr_srcptr, mpfr_rnd_t))
{
    if (mpfr_sgn(order) < 0)
        mpfr_set_nan(r);
    else
        function(r, mpfr_get_si(order, NEAR), within_reach(x, r), NEAR);
}
