/* The math functions in double-double, against MPFR. nvcc compiles the same code for the GPU. */
#include "number/mathlib.h"
#include "number/pair/pair_special.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { PRECISION = 200, DRAWS = 150 };

typedef struct pair pair_function(const struct pair *operands, struct events *events);

#define PAIR(symbol, value) \
    static struct pair of_##symbol(const struct pair *operands, G_GNUC_UNUSED struct events *events) \
    { \
        G_GNUC_UNUSED struct pair a = operands[0], b = operands[1], c = operands[2], d = operands[3]; \
        G_GNUC_UNUSED double low_bits[1]; \
        G_GNUC_UNUSED const bool is_f32 = false; \
        return value; \
    }
#include "number/pair/pair_functions.def"

static const struct {
    const char *symbol;
    pair_function *in_pairs;
} FUNCTIONS[] = {
#define PAIR(symbol, value) {#symbol, of_##symbol},
#include "number/pair/pair_functions.def" // NOLINT(readability-duplicate-include)
};

static const struct math_function *function_named(const char *symbol)
{
    g_autofree char *plain = g_strconcat(MATH_PREFIX, symbol, NULL), *narrow = g_strconcat(plain, "f", NULL);
    const struct math_function *function = math_function_find(plain);
    return function ? function : math_function_find(narrow);
}

/* Whether the result is MPFR's to 2^-88, with the right sign of zero. lgamma has only an absolute bound. */
static bool is_close(const char *symbol, struct pair result, mpfr_ptr exact)
{
    if (!mpfr_regular_p(exact)) {
        double wanted = mpfr_get_d(exact, MPFR_RNDN);
        return isnan(wanted) ? isnan(result.hi) : f64_bits(wanted) == f64_bits(result.hi) && result.lo == 0;
    }
    double size = fmax(fabs(mpfr_get_d(exact, MPFR_RNDN)), g_str_equal(symbol, "lgamma") ? 1 : 0);
    mpfr_sub_d(exact, exact, result.hi, MPFR_RNDN);
    mpfr_sub_d(exact, exact, result.lo, MPFR_RNDN);
    return result.hi + result.lo == result.hi && fabs(mpfr_get_d(exact, MPFR_RNDN)) <= 0x1p-88 * size;
}

/* Returns whether the function gave a result, which it need not for one out of range. */
static bool check(size_t index, struct pair *operands, unsigned *failures)
{
    const char *symbol = FUNCTIONS[index].symbol;
    const struct math_function *function = function_named(symbol);
    mpfr_t x[MAX_FLOAT_OPERANDS], exact;
    mpfr_inits2(PRECISION, x[0], x[1], x[2], x[3], exact, NULL);
    for (size_t i = 0; i < math_function_arity(function); i++) {
        if (!type_is_float(math_function_operand(function, i)))
            operands[i] = pair_of(trunc(fmax(-99, fmin(operands[i].hi, 99))) + 0.0);
        mpfr_set_d(x[i], operands[i].hi, MPFR_RNDN);
        if (operands[i].lo != 0)
            mpfr_add_d(x[i], x[i], operands[i].lo, MPFR_RNDN);
    }
    struct events events = {0};
    struct pair result = FUNCTIONS[index].in_pairs(operands, &events);
    if (!events.out_of_range) {
        function->exact(exact, (const mpfr_t *)x);
        double wanted = mpfr_get_d(exact, MPFR_RNDN);
        if (!type_is_float(math_function_result(function)) && wanted == 0 && result.hi == 0)
            mpfr_set_d(exact, result.hi, MPFR_RNDN);
        if (!is_close(symbol, result, exact) && (*failures)++ < 40)
            print_error("%s(%a + %a, %a + %a) = %a + %a, not %a (off by %a)\n", symbol, operands[0].hi,
                        operands[0].lo, operands[1].hi, operands[1].lo, result.hi, result.lo, wanted,
                        mpfr_get_d(exact, MPFR_RNDN));
    }
    mpfr_clears(x[0], x[1], x[2], x[3], exact, NULL);
    return !events.out_of_range;
}

static struct pair draw(GRand *random, double largest_exponent)
{
    double size = exp2(g_rand_double_range(random, -largest_exponent, largest_exponent));
    double hi = g_rand_boolean(random) ? size : -size;
    return ordered_sum(hi, hi * 0x1p-54 * g_rand_double_range(random, -1, 1));
}

/* The remainder of two pairs is as uncertain as their last bits times the quotient. */
static bool magnifies_low_parts(const char *symbol)
{
    return strstr(symbol, "rem") || g_str_equal(symbol, "fmod");
}

static void random_operands(G_GNUC_UNUSED void **state)
{
    static const double exponents[] = {1, 3, 5, 30, 300};
    g_autoptr(GRand) random = g_rand_new_with_seed(15);
    unsigned failures = 0;
    for (size_t index = 0; index < G_N_ELEMENTS(FUNCTIONS); index++) {
        unsigned results = 0;
        for (unsigned i = 0; i < DRAWS; i++) {
            struct pair operands[MAX_FLOAT_OPERANDS];
            for (size_t k = 0; k < MAX_FLOAT_OPERANDS; k++) {
                operands[k] = draw(random, exponents[i % G_N_ELEMENTS(exponents)]);
                operands[k].lo *= !magnifies_low_parts(FUNCTIONS[index].symbol);
            }
            results += check(index, operands, &failures);
        }
        assert_in_range(results, DRAWS / 2, DRAWS);
    }
    assert_int_equal(failures, 0);
}

static void special_operands(G_GNUC_UNUSED void **state)
{
    static const double values[] = {0,   -0.0, 1,  -1,  0.5,      -0.5,      2,  -2,
                                    2.5, -3,   17, -17, INFINITY, -INFINITY, NAN};
    unsigned failures = 0;
    for (size_t index = 0; index < G_N_ELEMENTS(FUNCTIONS); index++) {
        size_t seconds =
            math_function_arity(function_named(FUNCTIONS[index].symbol)) > 1 ? G_N_ELEMENTS(values) : 1;
        for (size_t i = 0; i < G_N_ELEMENTS(values) * seconds; i++) {
            struct pair second = pair_of(values[i % seconds]);
            struct pair operands[] = {pair_of(values[i / seconds]), second, second, second};
            assert_true(check(index, operands, &failures));
        }
    }
    assert_int_equal(failures, 0);
}

static void exact_values_are_exact(G_GNUC_UNUSED void **state)
{
    static const struct {
        pair_function *function;
        double a, b, value;
    } cases[] = {{of_log10, 1000, 0, 3}, {of_log2, 8, 0, 3},     {of_exp10, 20, 0, 1e20},
                 {of_cbrt, 27, 0, 3},    {of_pow, 9, 1.5, 27},   {of_tgamma, 11, 0, 3628800},
                 {of_hypot, 3, 4, 5},    {of_exp2, -3, 0, 0.125}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct pair operands[MAX_FLOAT_OPERANDS] = {pair_of(cases[i].a), pair_of(cases[i].b)};
        struct pair result = cases[i].function(operands, &(struct events){0});
        assert_true(result.hi == cases[i].value && result.lo == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_operands), cmocka_unit_test(special_operands),
                                       cmocka_unit_test(exact_values_are_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
