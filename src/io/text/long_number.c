#include "io/text/long_number.h"

#include <float.h>
#include <math.h>
#include <mpfr.h>
#include <string.h>

enum { KEPT_BITS = 120 };

/* Hexadecimal numerals and zeros have no count of digits. */
static bool may_exceed_double(const struct numeral *numeral)
{
    return isfinite(numeral->value) &&
           (numeral->digits > DBL_DECIMAL_DIG || !numeral->digits || fabs(numeral->value) < DBL_MIN);
}

/* Zeros at the end do not count: some libraries print them in place of a double's further digits. */
static bool spells_its_double(const char *digits, const struct numeral *numeral, mpfr_srcptr value)
{
    long place = numeral->last_place;
    for (size_t end = strcspn(digits, "e"); end > 0 && strchr("0.", digits[end - 1]); end--)
        place += digits[end - 1] == '0';
    MPFR_DECL_INIT(gap, 32);
    MPFR_DECL_INIT(half_unit, 32);
    mpfr_sub_d(gap, value, numeral->value, MPFR_RNDZ);
    mpfr_set_si(half_unit, place, MPFR_RNDN);
    mpfr_exp10(half_unit, half_unit, MPFR_RNDU);
    mpfr_mul_d(half_unit, half_unit, numeral->digits ? 0.5 : 0, MPFR_RNDU);
    return mpfr_cmpabs(gap, half_unit) <= 0;
}

/* Changes `value`. */
static struct number multiple_of(mpfr_ptr value, int exponent)
{
    struct number number = {.exponent = exponent, .negative = mpfr_sgn(value) < 0};
    mpfr_abs(value, value, MPFR_RNDN);
    mpfr_mul_2si(value, value, -exponent - 64L, MPFR_RNDN);
    number.significand = (uint128)mpfr_get_ui(value, MPFR_RNDZ) << 64;
    mpfr_frac(value, value, MPFR_RNDN);
    mpfr_mul_2si(value, value, 64, MPFR_RNDN);
    number.significand |= mpfr_get_ui(value, MPFR_RNDZ);
    return number;
}

bool numerals_differ_beyond_double(const char *const text[2], const struct numeral *const numeral[2],
                                   struct number exact[2])
{
    const struct numeral *a = numeral[0], *b = numeral[1];
    if (a->value != b->value || !may_exceed_double(a) || !may_exceed_double(b) ||
        (a->value == 0 && !a->digits && !b->digits) ||
        (a->length == b->length && memcmp(text[0] + a->start, text[1] + b->start, a->length) == 0))
        return false;
    mpfr_t value[2];
    bool both_doubles = true;
    for (int i = 0; i < 2; i++) {
        g_autofree char *digits = numeral_in_c_syntax(text[i] + numeral[i]->start, numeral[i]->length);
        mpfr_init2(value[i], 4 * (mpfr_prec_t)MAX(a->length, b->length) + KEPT_BITS);
        mpfr_strtofr(value[i], digits, NULL, 0, MPFR_RNDN);
        both_doubles &= spells_its_double(digits, numeral[i], value[i]);
    }
    bool differ = !both_doubles && !mpfr_equal_p(value[0], value[1]);
    if (differ) {
        int larger = mpfr_cmpabs(value[0], value[1]) < 0;
        int exponent = (int)mpfr_get_exp(value[larger]) - KEPT_BITS;
        for (int i = 0; i < 2; i++)
            exact[i] = multiple_of(value[i], exponent);
        exact[larger].significand += exact[0].significand == exact[1].significand;
    }
    mpfr_clears(value[0], value[1], NULL);
    return differ;
}
