#include "cli/commands.h"
#include "io/text/numerals.h"
#include "report/two_numbers.h"
#include "stats/measure.h"

#include <math.h>
#include <mpfr.h>
#include <string.h>

enum { OPTION_TYPE = OPTION_OWN };

static const struct option_spec ulp_options[] = {
    {OPTION_TYPE, "type", "TYPE", "f64 (default), f32, f16 or bf16"},
    {0},
};

/* Rounded to odd, so that rounding it again gives what rounding the decimal once would. */
static struct number read_to_odd(const char *digits)
{
    enum { BITS = 63 };
    MPFR_DECL_INIT(value, BITS);
    bool inexact = mpfr_strtofr(value, digits, NULL, 0, MPFR_RNDZ) != 0;
    struct number number = {.negative = mpfr_signbit(value)};
    if (mpfr_regular_p(value)) {
        number.exponent = (int)mpfr_get_exp(value) - BITS;
        mpfr_abs(value, value, MPFR_RNDN);
        mpfr_set_exp(value, BITS);
        number.significand = mpfr_get_ui(value, MPFR_RNDN) | inexact;
    }
    return number;
}

static bool read_number(const char *text, struct number_format format, struct number *number, GError **error)
{
    g_autoptr(GString) words = g_string_new(NULL);
    g_autoptr(GArray) numerals = g_array_new(false, false, sizeof(struct numeral));
    split_numerals(text, 0, strlen(text), DECIMAL_POINT, words, numerals);
    const struct numeral *numeral =
        words->len == 1 && numerals->len ? (struct numeral *)numerals->data : NULL;
    if (!numeral || (numeral->kind == NUMERAL_LABEL && !isinf(numeral->value)))
        return fail(error, "'%s' is not a number such as 1.5, 1.5D-03, 0x1.8p3 or inf", text);
    if (numeral->kind == NUMERAL_REAL && !isfinite(numeral->value)) {
        *number = number_from_double(numeral->value);
        return true;
    }
    g_autofree char *digits = numeral_in_c_syntax(text + numeral->start, numeral->length);
    *number = number_round(read_to_odd(digits), format);
    return number->kind == NUMBER_FINITE || fail(error, "%s is too large for %s", text, format_name(format));
}

static enum status ulp(const struct invocation *invocation, GError **error)
{
    static const char *const names[] = {"f64", "f32", "f16", "bf16", NULL};
    const struct number_format formats[] = {FORMAT_F64, FORMAT_F32, FORMAT_F16, FORMAT_BF16};
    int type = 0;
    for (int i = 0; i < invocation->option_count; i++)
        if (!option_choice(&invocation->options[i], names, &type, error))
            return STATUS_ERROR;
    struct two_numbers pair = {.format = formats[type],
                               .typed = {invocation->operands[0], invocation->operands[1]}};
    for (int i = 0; i < 2; i++)
        if (!read_number(pair.typed[i], pair.format, &pair.number[i], error))
            return STATUS_ERROR;
    struct measure measure = {.format = pair.format, .tolerance = NO_TOLERANCE};
    measure_numbers(&pair.stats, &measure, &pair.number[0], &pair.number[1], false, 1, 0);
    (invocation->json ? two_numbers_json : two_numbers_print)(&pair);
    return pair.stats.differing ? STATUS_DIFFERENT : STATUS_SAME;
}

const struct command ulp_command = {
    .name = "ulp",
    .operands = "X Y",
    .summary = "show how far apart two typed numbers are",
    .description =
        "Rounds X and Y to a floating-point type, and shows their distance in ULPs, the digits they have "
        "in common, their bits and their exact values. Exits 0 if they are the same number, else 1.",
    .examples = "fpcompare ulp 4.7935972751360820 4.793597275136081\n"
                "fpcompare ulp --type f32 0.1 1.0000001D-01",
    .min_operands = 2,
    .max_operands = 2,
    .numeric_operands = true,
    .options = {ulp_options},
    .run = ulp,
};
