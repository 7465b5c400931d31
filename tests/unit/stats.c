/* Seeded properties of the ULP arithmetic, against nextafter and MPFR, which share no code with it. */
#include "stats/array.h"
#include "stats/measure.h"

#include <float.h>
#include <math.h>
#include <mpfr.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { TRIALS = 4000 };

static struct stats of_doubles(const double *a, const double *b, size_t count, struct tolerance tolerance)
{
    return stats_of_arrays(&(struct array_pair){ELEMENT_F64, count, a, b, NULL, NULL}, tolerance);
}

/* A power of two, zero or any value, so that short walks cross binade edges, subnormals and zero. */
static double near_an_edge(GRand *random, struct number_format format)
{
    int lowest = format.emin - format.precision + 1;
    int exponent = g_rand_boolean(random) ? g_rand_int_range(random, lowest, format.emax)
                                          : g_rand_int_range(random, lowest, format.emin + 2);
    double shapes[] = {0, 1, 1, g_rand_double_range(random, 1, 2)};
    return ldexp(shapes[g_rand_int_range(random, 0, 4)], exponent) * (g_rand_boolean(random) ? 1 : -1);
}

static void assert_consistent(const struct stats *stats)
{
    uint64_t sum = stats->nonfinite_mismatch + stats->other_mismatch + stats->near_zero;
    for (int bin = 0; bin < STATS_BINS; bin++)
        sum += stats->histogram[bin];
    assert_int_equal(sum, stats->count);
}

static void distance_counts_the_steps_of_nextafter(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < TRIALS; trial++) {
        int up = g_rand_int_range(random, 0, 9), down = g_rand_int_range(random, 0, 9);
        double a = near_an_edge(random, FORMAT_F64), b = a;
        float x = (float)near_an_edge(random, FORMAT_F32), y = x;
        for (int step = 0; step < up; step++)
            a = nextafter(a, INFINITY), x = nextafterf(x, INFINITY);
        for (int step = 0; step < down; step++)
            b = nextafter(b, -INFINITY), y = nextafterf(y, -INFINITY);
        struct stats both[] = {
            of_doubles(&a, &b, 1, NO_TOLERANCE),
            stats_of_arrays(&(struct array_pair){ELEMENT_F32, 1, &x, &y, NULL, NULL}, NO_TOLERANCE)};
        for (int i = 0; i < 2; i++) {
            assert_int_equal(both[i].max_steps, up + down);
            assert_true(stats_bias(&both[i]) == up + down);
            assert_int_equal(both[i].differing, up + down > 0);
            assert_int_equal(both[i].histogram[stats_bin_of(up + down)], 1);
        }
    }
}

static double rounded_by_mpfr(double value, struct number_format format)
{
    mpfr_exp_t emin = mpfr_get_emin(), emax = mpfr_get_emax();
    mpfr_t narrow;
    mpfr_init2(narrow, format.precision);
    int direction = mpfr_set_d(narrow, value, MPFR_RNDN);
    mpfr_set_emin(format.emin - format.precision + 2);
    mpfr_set_emax(format.emax + 1);
    mpfr_subnormalize(narrow, mpfr_check_range(narrow, direction, MPFR_RNDN), MPFR_RNDN);
    mpfr_set_emin(emin);
    mpfr_set_emax(emax);
    double rounded = mpfr_get_d(narrow, MPFR_RNDN);
    mpfr_clear(narrow);
    return rounded;
}

static void both_roundings_agree_with_mpfr(void **state G_GNUC_UNUSED)
{
    const struct number_format formats[] = {FORMAT_F16, FORMAT_BF16, FORMAT_F32, {3, -14, 15}};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0; trial < 4 * TRIALS; trial++) {
        struct number_format format = formats[trial % 4];
        /* Two more bits make ties and near-ties common. */
        struct number_format finer = {format.precision + 2, format.emin, format.emax + 3};
        double value = rounded_by_mpfr(near_an_edge(random, finer), finer);
        value = trial % 3 ? value : nextafter(value, g_rand_boolean(random) ? INFINITY : -INFINITY);
        double wanted = rounded_by_mpfr(value, format), fast = value;
        round_floats(&fast, 1, format);
        if (fast != wanted || number_value(number_round(number_from_double(value), format)) != wanted)
            fail_msg("%a to %d bits: wanted %a, got %a", value, format.precision, wanted, fast);
    }
}

static void the_vector_path_agrees_with_the_exact_one(void **state G_GNUC_UNUSED)
{
    enum { COUNT = 2 * BLOCK_SIZE + 77 };
    const struct number_format formats[] = {FORMAT_F64, FORMAT_F32, FORMAT_F16};
    const double special[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0};
    static double a[COUNT], b[COUNT];
    static struct number x[COUNT], y[COUNT];
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int trial = 0; trial < 30; trial++) {
        struct measure measure = {.format = formats[trial % 3], .tolerance = {2, 1e-30, 0.25}};
        for (int i = 0; i < COUNT; i++) {
            a[i] = i % 17 ? near_an_edge(random, measure.format) : special[g_rand_int_range(random, 0, 6)];
            b[i] = i % 5 ? a[i] * (1 - ldexp(1, -g_rand_int_range(random, -1, 60)))
                         : special[g_rand_int_range(random, 0, 6)];
            x[i] = number_from_double(a[i]);
            y[i] = number_from_double(b[i]);
        }
        round_floats(a, COUNT, measure.format);
        round_floats(b, COUNT, measure.format);
        struct stats fast = {0}, exact = {0}, tail = {0};
        measure_floats(&fast, &measure, a, b, COUNT, 0);
        measure_numbers(&exact, &measure, x, y, false, 100, 0);
        measure_numbers(&tail, &measure, x + 100, y + 100, false, COUNT - 100, 100);
        stats_merge(&exact, &tail);
        assert_consistent(&fast);
        assert_memory_equal(&fast, &exact, offsetof(struct stats, format));
        assert_int_equal(fast.max_steps, exact.max_steps);
        assert_int_equal(fast.worst.index, exact.worst.index);
        assert_int_equal(fast.first_mismatch.index, exact.first_mismatch.index);
        assert_true(fabs(stats_l2_error(&fast) / stats_l2_error(&exact) - 1) < 1e-12);
    }
}

static void close_wide_numbers_measure_as_far_ones_do(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int trial = 0; trial < TRIALS; trial++) {
        struct measure measure = {.format = {trial % 2 ? 64 : 113, -16382, 16383}, .tolerance = NO_TOLERANCE};
        struct number pair[2], doubled[2];
        uint128 top = (uint128)(g_rand_int(random) | 1U << 31) << (measure.format.precision - 32);
        int exponent = g_rand_int_range(random, -1000, 800);
        for (int side = 0; side < 2; side++) {
            uint128 significand = trial % 7 ? top + (g_rand_int(random) >> trial % 32) : 0;
            pair[side] = (struct number){significand, exponent, NUMBER_FINITE, trial % 3 == 0};
            /* The same value, in a form that must be rounded first. */
            doubled[side] = (struct number){significand * 2, exponent - 1 - (side && !significand),
                                            NUMBER_FINITE, trial % 3 == 0};
        }
        struct stats quick = {0}, slow = {0};
        measure_numbers(&quick, &measure, &pair[0], &pair[1], false, 1, 0);
        measure_numbers(&slow, &measure, &doubled[0], &doubled[1], false, 1, 0);
        assert_memory_equal(&quick, &slow, offsetof(struct stats, format));
        assert_true(quick.signed_ulp_sum == slow.signed_ulp_sum && quick.max_abs == slow.max_abs);
        assert_true(fabs(quick.max_rel - slow.max_rel) <= 4 * DBL_EPSILON * slow.max_rel);
        assert_true(fabs(quick.scale - slow.scale) <= DBL_EPSILON * slow.scale);
    }
}

static void non_finite_values_match_only_their_like(void **state G_GNUC_UNUSED)
{
    const double a[] = {NAN, INFINITY, 0.0, INFINITY, NAN, -INFINITY, 1};
    const double b[] = {-NAN, INFINITY, -0.0, DBL_MAX, 0, INFINITY, NAN};
    struct stats stats = of_doubles(a, b, 7, (struct tolerance){1e300, 1e300, 1e300});
    assert_int_equal(stats.nonfinite_mismatch, 4);
    assert_int_equal(stats.differing, 4);
    assert_int_equal(stats.failing, 4);
    assert_int_equal(stats.histogram[0], 3);
    assert_int_equal(stats.first_mismatch.index, 3);
    assert_true(stats.max_ulp == 0 && stats.max_abs == 0);
}

static void extremes_keep_every_digit(void **state G_GNUC_UNUSED)
{
    const double a[] = {nextafter(DBL_MAX, 0), DBL_MAX}, b[] = {-DBL_MAX, -DBL_MAX};
    struct stats stats = of_doubles(a, b, 2, (struct tolerance){-1, -1, 2});
    assert_int_equal(stats.max_steps, UINT64_C(0xffdffffffffffffe));
    assert_int_equal(stats.worst.index, 1);
    assert_int_equal(stats.failing, 0);

    const int64_t low = INT64_MIN, high = INT64_MAX;
    stats = stats_of_arrays(&(struct array_pair){ELEMENT_I64, 1, &low, &high, NULL, NULL}, NO_TOLERANCE);
    assert_int_equal(stats.max_steps, UINT64_MAX);
    stats = stats_of_arrays(&(struct array_pair){ELEMENT_U64, 1, &low, &high, NULL, NULL}, NO_TOLERANCE);
    assert_int_equal(stats.max_steps, 1);

    const double tiny[] = {4e-200, 3e-200};
    stats = of_doubles(tiny, tiny + 1, 1, NO_TOLERANCE);
    assert_true(fabs(stats_l2_error(&stats) - 1.0 / 3) < 1e-15);
}

static double error_of(double value, double rounded, double residual)
{
    return stats_of_arrays(&(struct array_pair){ELEMENT_F64, 1, &value, &rounded, &residual, NULL},
                           NO_TOLERANCE)
        .max_ulp;
}

static void the_unit_is_that_of_the_unrounded_reference(void **state G_GNUC_UNUSED)
{
    assert_true(error_of(1 - 0x1p-53, 1, -0.25) == 0.75);
    assert_true(error_of(-1 + 0x1p-53, -1, 0.25) == 0.75);
    assert_true(error_of(1 - 0x1p-53, 1, 0.25) == 0.75);
    assert_true(error_of(1 + 0x1p-52, 1, -0.25) == 2.25);
    assert_true(error_of(1, 1, 0.5) == 0.5);
    assert_true(error_of(DBL_MIN + DBL_TRUE_MIN, DBL_MIN, -0.25) == 1.25);
    assert_true(error_of(3 * DBL_TRUE_MIN, 0, 0.25) == 2.75);
    assert_true(error_of(0x1p1023, -0x1p1023, 0) == 0x1p53);
    assert_true(error_of(1 + 0x1p-52, 1, NAN) == 1 && error_of(1, NAN, 0.25) == 0);
}

static void near_zero_and_unwritten_elements_stay_out(void **state G_GNUC_UNUSED)
{
    const double a[] = {1 + 0x1p-51, 1e-17, NAN, 0.5}, b[] = {1, 1e-77, 1e9, 1e-77}, residual[4] = {0};
    const uint8_t written[] = {1, 1, 0, 1};
    struct array_pair pair = {ELEMENT_F64, 3, a, b, residual, written};
    struct stats stats = stats_of_arrays(&pair, NO_TOLERANCE);
    assert_consistent(&stats);
    assert_int_equal(stats.count, 2);
    assert_int_equal(stats.near_zero, 1);
    assert_true(stats.max_ulp == 2 && stats.scale == 1);

    /* A large value where zero belongs is a real error. */
    pair.count = 4;
    stats = stats_of_arrays(&pair, NO_TOLERANCE);
    assert_true(stats.near_zero == 1 && stats.max_ulp > 1e60 && stats.worst.index == 3);
}

static void tolerances_follow_their_globs(void **state G_GNUC_UNUSED)
{
    struct tolerances given = {0};
    assert_true(tolerances_add(&given, TOLERANCE_RTOL, "run/u*=0.5", NULL));
    assert_true(tolerances_add(&given, TOLERANCE_RTOL, "0.29", NULL));
    assert_true(tolerances_add(&given, TOLERANCE_ULP, "/typo=3", NULL));
    assert_false(tolerances_add(&given, TOLERANCE_ATOL, "nan", NULL));
    assert_false(tolerances_add(&given, TOLERANCE_ATOL, "-1", NULL));
    assert_true(tolerances_for(&given, "/a/run/ux").rtol == 0.5);
    assert_true(tolerances_for(&given, "/a/typo").ulp < 0);
    g_autoptr(GError) error = NULL;
    tolerances_for(&given, "/type");
    assert_false(tolerances_all_used(&given, &error));
    assert_non_null(strstr(error->message, "'/typo' matches no compared array; did you mean '/"));

    const double a[] = {129, 129.00000000001}, b[] = {100, 100};
    assert_int_equal(of_doubles(a, b, 2, tolerances_for(&given, "v")).failing, 1);
    tolerances_clear(&given);
}

static void text_reads_back_as_the_same_number(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int trial = 0; trial < TRIALS; trial++) {
        double value = near_an_edge(random, FORMAT_F64);
        g_autofree char *text = number_text(number_from_double(value), FORMAT_F64);
        assert_true(g_ascii_strtod(text, NULL) == value);
    }
    g_autofree char *tenth = number_text(number_from_double(0.1F), FORMAT_F32);
    g_autofree char *lowest = number_text(number_from_signed(INT64_MIN), FORMAT_INTEGER);
    assert_string_equal(tenth, "0.1");
    assert_string_equal(lowest, "-9223372036854775808");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distance_counts_the_steps_of_nextafter),
        cmocka_unit_test(both_roundings_agree_with_mpfr),
        cmocka_unit_test(the_vector_path_agrees_with_the_exact_one),
        cmocka_unit_test(close_wide_numbers_measure_as_far_ones_do),
        cmocka_unit_test(non_finite_values_match_only_their_like),
        cmocka_unit_test(extremes_keep_every_digit),
        cmocka_unit_test(the_unit_is_that_of_the_unrounded_reference),
        cmocka_unit_test(near_zero_and_unwritten_elements_stay_out),
        cmocka_unit_test(tolerances_follow_their_globs),
        cmocka_unit_test(text_reads_back_as_the_same_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
