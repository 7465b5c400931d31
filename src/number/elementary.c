/* Each function is first estimated in fixed point, from two tables and a short series, with a bound on the
 * error. Where both ends of that interval round alike, that is the correctly rounded result. MPFR does the
 * rest: odd arguments, high precisions, and results near zero or near a tie. This is Ziv's strategy.
 *
 * Invariant: the true value is within an estimate's `error` of it. So the results are MPFR's, bit for bit. */
#include "number/elementary.h"

#include "number/special.h"

#include <glib.h>
#include <math.h>
#include <stdint.h>

enum {
    LIMBS = 10,
    WHOLE = LIMBS - 1,
    TABLE_PRECISION = 64 * LIMBS,
    GUARD_BITS = 40,
    STEP_BITS = 8,             /* that each table takes off the argument */
    FINE_BITS = 2 * STEP_BITS, /* what is left is below 2^-FINE_BITS */
    SQUARE_BITS = 2 * FINE_BITS,
    STEPS = 1 << STEP_BITS,
    QUARTER_TURN_STEPS = 403,
    MOST_TERMS = 64 * WHOLE / FINE_BITS + 1,
    LARGEST_EXPONENT = 16, /* of an argument */
    /* In units of the last place. Every product and table entry adds one, a series at most three a term, and
     * what follows multiplies by less than three. */
    BASIC_ERROR = 1024,
};

/* Two's complement, with one limb before the point. Only the top `size` limbs are computed with. */
struct fixed {
    mp_limb_t limb[LIMBS];
};

struct estimate {
    struct fixed value;
    uint64_t error; /* in units of the last limb in use */
    long exponent;  /* of two, by which both are scaled */
};

/* Of one angle. */
struct rotation {
    struct fixed cos, sin;
};

/* Entry i of a coarse table is for the argument i / 2^8, and of a fine one for i / 2^16. `inverse[k]` is 1 /
 * (k + 1). */
static struct {
    struct fixed log_of_2, quarter_turn, inverse[MOST_TERMS + 1], inverse_factorial[MOST_TERMS + 1];
    struct fixed coarse_exp[STEPS], fine_exp[STEPS];
    struct rotation coarse_rotation[QUARTER_TURN_STEPS], fine_rotation[STEPS];
} table;

/* The limbs that are in use, in a function that has `size`. */
#define TOP(x) ((x).limb + LIMBS - size)

/* |x| * 2^shift, cut off. It must be from 2^-64 to 2^62. */
static struct fixed fixed_from(mpfr_srcptr x, long shift)
{
    mp_limb_t limbs[LIMBS + 1] = {0};
    size_t count = (size_t)(mpfr_get_prec(x) + 63) / 64, taken = MIN(count, LIMBS);
    unsigned right = (unsigned)(64 - mpfr_get_exp(x) - shift);
    memcpy(limbs + LIMBS - taken, (const mp_limb_t *)mpfr_custom_get_significand(x) + count - taken,
           taken * sizeof *limbs);
    g_assert(right < 128);
    struct fixed result;
    if (right % 64)
        mpn_rshift(result.limb, limbs + right / 64, LIMBS, right % 64);
    else
        mpn_copyi(result.limb, limbs + right / 64, LIMBS);
    return result;
}

/* Of a value from 0 to 4, however small. */
static struct fixed table_entry(mpfr_ptr x)
{
    mpfr_add_ui(x, x, 4, MPFR_RNDZ); /* into the range of fixed_from */
    struct fixed entry = fixed_from(x, 0);
    entry.limb[WHOLE] -= 4;
    return entry;
}

static void fill_table(void)
{
    MPFR_DECL_INIT(x, TABLE_PRECISION);
    MPFR_DECL_INIT(y, TABLE_PRECISION);
    mpfr_const_log2(x, MPFR_RNDN);
    table.log_of_2 = table_entry(x);
    mpfr_const_pi(x, MPFR_RNDN);
    mpfr_div_2ui(x, x, 1, MPFR_RNDN);
    table.quarter_turn = table_entry(x);
    for (unsigned k = 0; k <= MOST_TERMS; k++) {
        mpfr_set_ui(x, k + 1, MPFR_RNDN);
        mpfr_ui_div(x, 1, x, MPFR_RNDN);
        table.inverse[k] = table_entry(x);
        mpfr_fac_ui(x, k, MPFR_RNDN);
        mpfr_ui_div(x, 1, x, MPFR_RNDN);
        table.inverse_factorial[k] = table_entry(x);
    }
    for (unsigned i = 0; i < QUARTER_TURN_STEPS + STEPS; i++) {
        bool is_fine = i < STEPS;
        unsigned step = is_fine ? i : i - STEPS;
        MPFR_DECL_INIT(argument, 64);
        mpfr_set_ui_2exp(argument, step, is_fine ? -FINE_BITS : -STEP_BITS, MPFR_RNDN);
        mpfr_sin_cos(y, x, argument, MPFR_RNDN);
        (is_fine ? table.fine_rotation : table.coarse_rotation)[step] =
            (struct rotation){table_entry(x), table_entry(y)};
        if (step < STEPS) {
            mpfr_exp(x, argument, MPFR_RNDN);
            (is_fine ? table.fine_exp : table.coarse_exp)[step] = table_entry(x);
        }
    }
}

/* The limbs that r's estimate needs, or 0 if the argument is not one for fixed point. */
static size_t size_for(mpfr_srcptr r, mpfr_srcptr x, long lowest_exponent, long highest_exponent)
{
    size_t size = 1 + (size_t)(mpfr_get_prec(r) + GUARD_BITS + 63) / 64;
    bool is_in_range =
        mpfr_regular_p(x) && mpfr_get_exp(x) >= lowest_exponent && mpfr_get_exp(x) <= highest_exponent;
    if (size > LIMBS || !is_in_range)
        return 0;
    static gsize is_filled;
    if (g_once_init_enter(&is_filled)) {
        fill_table();
        g_once_init_leave(&is_filled, true);
    }
    return size;
}

static bool is_negative(const struct fixed *x)
{
    return x->limb[WHOLE] >> 63;
}

static void negate_if(bool negates, struct fixed *x, size_t size)
{
    if (negates)
        mpn_neg(TOP(*x), TOP(*x), (mp_size_t)size);
}

/* Neither is negative. */
static void multiply(struct fixed *r, const struct fixed *a, const struct fixed *b, size_t size)
{
    mp_limb_t product[2 * LIMBS];
    mpn_mul_n(product, TOP(*a), TOP(*b), (mp_size_t)size);
    for (size_t i = 0; i < size; i++)
        TOP(*r)[i] = product[size - 1 + i];
}

/* a + b, or a - b. */
static void add(struct fixed *r, const struct fixed *a, const struct fixed *b, bool subtracts, size_t size)
{
    (subtracts ? mpn_sub_n : mpn_add_n)(TOP(*r), TOP(*a), TOP(*b), (mp_size_t)size);
}

static void add_multiple(struct fixed *x, long times, const struct fixed *unit, size_t size)
{
    (times < 0 ? mpn_submul_1 : mpn_addmul_1)(TOP(*x), TOP(*unit), (mp_size_t)size, (mp_limb_t)labs(times));
}

static double roughly(const struct fixed *x)
{
    return (double)(int64_t)x->limb[WHOLE] + 0x1p-64 * (double)x->limb[WHOLE - 1];
}

/* Takes a multiple of the period off x, leaving no more than about one period, and returns which. */
static long reduce(struct fixed *x, const struct fixed *period, size_t size)
{
    long times = (long)floor(roughly(x) / roughly(period));
    add_multiple(x, -times, period, size);
    for (; is_negative(x); times--)
        add(x, x, period, false, size);
    return times;
}

/* Takes the part that the tables cover off a reduced argument, and returns it in fine steps. */
static size_t take_steps(struct fixed *x)
{
    size_t steps = x->limb[WHOLE] << FINE_BITS | x->limb[WHOLE - 1] >> (64 - FINE_BITS);
    x->limb[WHOLE] = 0;
    x->limb[WHOLE - 1] &= UINT64_MAX >> FINE_BITS;
    return steps;
}

/* The sum of coefficients[k * stride] * x^k, or of (-x)^k, for x below 2^-bits. Horner's rule starts
 * from the last term that is above the last place. Term k is scaled by x^k, so it needs k * bits fewer bits.
 */
static struct fixed series(const struct fixed *coefficients, size_t stride, const struct fixed *x,
                           size_t bits, bool alternates, size_t size)
{
    struct fixed sum = {0};
    for (size_t k = (64 * (size - 1) - 1) / bits + 1; k-- > 0;) {
        size_t needed = size - k * bits / 64;
        multiply(&sum, &sum, x, needed);
        add(&sum, &coefficients[k * stride], &sum, alternates, needed);
    }
    return sum;
}

/* With x = n log 2 + coarse + fine + rest, exp(x) is 2^n times two entries of the tables times the series of
 * the rest. `error` is that of x. The value is from 1 to about 2. */
static struct estimate estimate_exp(struct fixed x, uint64_t error, size_t size)
{
    long exponent = reduce(&x, &table.log_of_2, size);
    size_t steps = take_steps(&x);
    g_assert(steps / STEPS < STEPS);
    struct fixed value = series(table.inverse_factorial, 1, &x, FINE_BITS, false, size);
    multiply(&value, &value, &table.fine_exp[steps % STEPS], size);
    multiply(&value, &value, &table.coarse_exp[steps / STEPS], size);
    return (struct estimate){value, BASIC_ERROR + 3 * (error + 2 * (uint64_t)labs(exponent)), exponent};
}

/* For a significand m and a guess g just above its logarithm, log(m) = g + log(1 - z), with z = 1 - m / e^g.
 * The guess comes from the host's log, so z is positive and below 2^-46, and its series is short. */
static struct estimate estimate_log(mpfr_srcptr x, size_t size)
{
    enum { GUESS_BITS = 46 };
    long exponent = mpfr_get_exp(x) - 1;
    struct fixed significand = fixed_from(x, -exponent), guess = {0}, z = {0}, one = {.limb[WHOLE] = 1};
    guess.limb[WHOLE - 1] = (mp_limb_t)(0x1p64 * (log(roughly(&significand)) + 0x1p-48));
    add(&z, &z, &guess, true, size);
    struct estimate inverse = estimate_exp(z, 0, size);
    multiply(&z, &significand, &inverse.value, size);
    mpn_rshift(TOP(z), TOP(z), (mp_size_t)size, (unsigned)-inverse.exponent);
    add(&z, &one, &z, true, size);
    struct fixed value = series(table.inverse, 1, &z, GUESS_BITS, false, size);
    multiply(&value, &value, &z, size);
    add(&value, &guess, &value, true, size);
    add_multiple(&value, exponent, &table.log_of_2, size);
    return (struct estimate){value, 2 * inverse.error + 2 * (uint64_t)labs(exponent), 0};
}

/* The cosine or the sine of the sum of two angles. */
static struct fixed combined(const struct rotation *a, const struct rotation *b, bool is_cos, size_t size)
{
    struct fixed first, second;
    multiply(&first, &a->cos, is_cos ? &b->cos : &b->sin, size);
    multiply(&second, &a->sin, is_cos ? &b->sin : &b->cos, size);
    add(&first, &first, &second, is_cos, size);
    return first;
}

/* |x| is some quarter turns, plus a coarse and a fine step of the tables, plus a rest that has short series.
 * The number of quarters, one more for a cosine, says which coordinate of their sum is wanted, and with what
 * sign. */
static struct estimate estimate_sin_or_cos(mpfr_srcptr x, bool is_cos, size_t size)
{
    struct fixed angle = fixed_from(x, 0), square = {0};
    long quarters = reduce(&angle, &table.quarter_turn, size) + is_cos;
    size_t steps = take_steps(&angle);
    g_assert(steps / STEPS < QUARTER_TURN_STEPS);
    multiply(&square, &angle, &angle, size);
    struct rotation rest = {series(table.inverse_factorial, 2, &square, SQUARE_BITS, true, size),
                            series(table.inverse_factorial + 1, 2, &square, SQUARE_BITS, true, size)};
    multiply(&rest.sin, &rest.sin, &angle, size);
    const struct rotation *fine = &table.fine_rotation[steps % STEPS];
    rest = (struct rotation){combined(&rest, fine, true, size), combined(&rest, fine, false, size)};
    struct fixed value = combined(&rest, &table.coarse_rotation[steps / STEPS], quarters & 1, size);
    bool is_second_half = quarters & 2, is_mirrored = !is_cos && mpfr_signbit(x);
    negate_if(is_second_half != is_mirrored, &value, size);
    return (struct estimate){value, BASIC_ERROR + 2 * (uint64_t)quarters, 0};
}

/* Sets r if the estimate is good enough to say how it rounds. r may be the argument, so it is otherwise left.
 */
static bool round_estimate(mpfr_ptr r, struct estimate estimate, size_t size)
{
    bool negative = is_negative(&estimate.value);
    negate_if(negative, &estimate.value, size);
    struct fixed ends[2];
    bool may_be_zero = mpn_sub_1(TOP(ends[0]), TOP(estimate.value), (mp_size_t)size, estimate.error);
    if (may_be_zero)
        return false;
    mpn_add_1(TOP(ends[1]), TOP(estimate.value), (mp_size_t)size, estimate.error);
    mp_limb_t limbs[2][LIMBS];
    mpfr_t rounded[2];
    for (size_t i = 0; i < 2; i++) {
        mpz_t whole;
        mpfr_custom_init_set(rounded[i], MPFR_ZERO_KIND, 0, mpfr_get_prec(r), limbs[i]);
        mpfr_set_z_2exp(rounded[i], mpz_roinit_n(whole, TOP(ends[i]), (mp_size_t)size),
                        estimate.exponent - 64 * (long)(size - 1), MPFR_RNDN);
    }
    if (!mpfr_equal_p(rounded[0], rounded[1]))
        return false;
    mpfr_setsign(r, rounded[0], negative, MPFR_RNDN);
    return true;
}

static bool quick_exp(mpfr_ptr r, mpfr_srcptr x)
{
    size_t size = size_for(r, x, -63, LARGEST_EXPONENT);
    if (!size)
        return false;
    struct fixed argument = fixed_from(x, 0);
    negate_if(mpfr_signbit(x), &argument, size);
    return round_estimate(r, estimate_exp(argument, 1, size), size);
}

void elementary_exp(mpfr_ptr r, mpfr_srcptr x)
{
    if (!quick_exp(r, x))
        mpfr_exp(r, x, MPFR_RNDN);
}

static size_t size_for_log(mpfr_srcptr r, mpfr_srcptr x)
{
    return mpfr_signbit(x) ? 0 : size_for(r, x, -(1 << LARGEST_EXPONENT), 1 << LARGEST_EXPONENT);
}

void elementary_log(mpfr_ptr r, mpfr_srcptr x)
{
    size_t size = size_for_log(r, x);
    if (!size || !round_estimate(r, estimate_log(x, size), size))
        mpfr_log(r, x, MPFR_RNDN);
}

/* exp(y log x). MPFR is quick enough with whole powers. */
static bool quick_pow(mpfr_ptr r, mpfr_srcptr x, mpfr_srcptr y)
{
    enum { LARGEST_POWER_EXPONENT = 6 };
    size_t size = size_for_log(r, x);
    if (!size || !size_for(r, y, -63, LARGEST_POWER_EXPONENT) || mpfr_integer_p(y))
        return false;
    struct estimate logarithm = estimate_log(x, size);
    struct fixed power = fixed_from(y, 0), *product = &logarithm.value;
    bool negative = is_negative(product);
    negate_if(negative, product, size);
    /* Each factor's error times the other's size, and the cut of the product. */
    uint64_t error = logarithm.error * (power.limb[WHOLE] + 1) + product->limb[WHOLE] + 2;
    multiply(product, product, &power, size);
    negate_if(negative != (mpfr_signbit(y) != 0), product, size);
    return round_estimate(r, estimate_exp(*product, error, size), size);
}

void elementary_pow(mpfr_ptr r, mpfr_srcptr x, mpfr_srcptr y)
{
    if (!quick_pow(r, x, y))
        mpfr_pow(r, x, y, MPFR_RNDN);
}

static void sin_or_cos(mpfr_ptr r, mpfr_srcptr x, bool is_cos)
{
    /* A smaller sine would leave too few guard bits. */
    size_t size = size_for(r, x, -20, LARGEST_EXPONENT);
    if (!size || !round_estimate(r, estimate_sin_or_cos(x, is_cos, size), size))
        special_periodic(r, x, is_cos ? mpfr_cos : mpfr_sin);
}

void elementary_sin(mpfr_ptr r, mpfr_srcptr x)
{
    sin_or_cos(r, x, false);
}

void elementary_cos(mpfr_ptr r, mpfr_srcptr x)
{
    sin_or_cos(r, x, true);
}
