/* The number systems against exact rationals, and against each other. */
#include "number/multiple.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { LANES = 203, LONGEST_TAIL = 129 }; /* not a whole number of vectors */

struct values {
    uint64_t bits[LANES], tail[LANES * LONGEST_TAIL];
};

static struct number_system numbers;

static unsigned apply_to(float_kernel *kernel, struct float_op op, uint16_t count, struct values *r,
                         struct values *a, struct values *b, struct values *c)
{
    assert_non_null(kernel);
    const struct column operands[] = {
        {a->bits, a->tail}, {b->bits, b->tail}, {c->bits, c->tail}, {c->bits, c->tail}};
    return kernel(&numbers, &op, (struct lanes){1, &(struct lane_run){0, count}},
                  (struct column){r->bits, r->tail}, operands);
}

static unsigned apply(struct float_op op, struct values *r, struct values *a, struct values *b,
                      struct values *c)
{
    return apply_to(numbers.select(&numbers, &op), op, LANES, r, a, b, c);
}

static struct float_op op_on(enum float_opcode code, struct scalar_type type)
{
    return (struct float_op){.code = code, .result = type, .source = type};
}

static void fill(struct values *x, struct scalar_type type, double value)
{
    memset(x->tail, 0, LANES * numbers.tail_words * sizeof *x->tail);
    for (size_t lane = 0; lane < LANES; lane++)
        x->bits[lane] = format_round_double(type, ROUND_NEAREST, value);
}

/* Reads a value out whole, through the interface alone: take off the bits until nothing is left. */
static void read_exactly(mpq_t *exact, const struct values *x, struct scalar_type type)
{
    static struct values rest, step, scale;
    rest = *x;
    struct float_op widen = {.code = FLOAT_CONVERT, .result = TYPE_F64, .source = type};
    if (type.bits < 64)
        assert_int_equal(apply(widen, &rest, &rest, &rest, &rest), 0);
    fill(&scale, TYPE_F64, 0x1p50);
    fill(&step, TYPE_F64, 0);
    mpq_t part;
    mpq_init(part);
    for (size_t lane = 0; lane < LANES; lane++)
        mpq_set_ui(exact[lane], 0, 1);
    for (mp_bitcnt_t shift = 0; shift < numbers.precision + 100; shift += 50) {
        for (size_t lane = 0; lane < LANES; lane++) {
            mpq_set_d(part, f64_value(rest.bits[lane]));
            mpq_div_2exp(part, part, shift);
            mpq_add(exact[lane], exact[lane], part);
        }
        memcpy(step.bits, rest.bits, sizeof step.bits);
        apply(op_on(FLOAT_SUB, TYPE_F64), &rest, &rest, &step, &step);
        apply(op_on(FLOAT_MUL, TYPE_F64), &rest, &rest, &scale, &scale);
    }
    mpq_clear(part);
}

/* Quotients with every bit in use, of either sign. */
static void fill_with_quotients(struct values *x, struct scalar_type type, GRand *random)
{
    static struct values divisor;
    fill(x, type, 0);
    fill(&divisor, type, 0);
    for (size_t lane = 0; lane < LANES; lane++) {
        x->bits[lane] = format_round_double(type, ROUND_NEAREST, g_rand_double_range(random, -8, 8));
        divisor.bits[lane] = format_round_double(type, ROUND_NEAREST, g_rand_double_range(random, 0.01, 9));
    }
    assert_int_equal(apply(op_on(FLOAT_DIV, type), x, x, &divisor, &divisor), 0);
}

static void check_against_rationals(struct scalar_type type, unsigned correct_bits)
{
    static const struct {
        enum float_opcode code;
        void (*exact)(mpq_ptr, mpq_srcptr, mpq_srcptr);
    } operations[] = {{FLOAT_ADD, mpq_add}, {FLOAT_SUB, mpq_sub}, {FLOAT_MUL, mpq_mul}, {FLOAT_DIV, mpq_div}};
    static struct values a, b, r;
    static mpq_t q[3][LANES];
    g_autoptr(GRand) random = g_rand_new_with_seed(correct_bits);
    for (size_t i = 0; i < 3 * (size_t)LANES; i++)
        mpq_init(q[i / LANES][i % LANES]);
    fill_with_quotients(&a, type, random);
    fill_with_quotients(&b, type, random);
    read_exactly(q[0], &a, type);
    read_exactly(q[1], &b, type);
    mpq_t exact;
    mpq_init(exact);
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        assert_int_equal(apply(op_on(operations[i].code, type), &r, &a, &b, &b), 0);
        read_exactly(q[2], &r, type);
        for (size_t lane = 0; lane < LANES; lane++) {
            mpq_ptr error = q[2][lane];
            operations[i].exact(exact, q[0][lane], q[1][lane]);
            mpq_sub(error, error, exact);
            mpq_div(error, error, exact);
            mpq_mul_2exp(error, error, correct_bits);
            if (fabs(mpq_get_d(error)) > 1)
                fail_msg("operation %zu on %a and %a is off by %g * 2^-%u", i, mpq_get_d(q[0][lane]),
                         mpq_get_d(q[1][lane]), mpq_get_d(error), correct_bits);
            assert_true(fabs(numbers.residual(&numbers, type, r.bits[lane],
                                              r.tail + lane * numbers.tail_words)) <= 0.5);
        }
    }
    mpq_clear(exact);
    for (size_t i = 0; i < 3 * (size_t)LANES; i++)
        mpq_clear(q[i / LANES][i % LANES]);
}

static void arithmetic_is_as_exact_as_the_precision(G_GNUC_UNUSED void **state)
{
    static const unsigned precisions[] = {MIN_PRECISION, 100, 128, 256, 512, MAX_PRECISION};
    for (size_t i = 0; i < G_N_ELEMENTS(precisions); i++) {
        numbers = number_mpfr(precisions[i], false);
        check_against_rationals(TYPE_F64, precisions[i]);
        numbers = number_mpfr(precisions[i], true);
        check_against_rationals(TYPE_F32, precisions[i]);
    }
    numbers = number_mpfr(256, true);
    check_against_rationals(TYPE_F64, 256);
    numbers = number_double_double(false);
    check_against_rationals(TYPE_F64, 102);
    numbers = number_double_double(true);
    check_against_rationals(TYPE_F64, 102);
    check_against_rationals(TYPE_F32, 76);
}

/* Powers of two and short numbers, whose sums have long runs of zeros and ones, and make ties. */
static void fill_with_sparse(struct values *x, struct scalar_type type, int spread, GRand *random)
{
    fill(x, type, 0);
    for (size_t lane = 0; lane < LANES; lane++) {
        double value =
            ldexp(g_rand_int_range(random, -3, 4), g_rand_int_range(random, -spread, spread / 4 + 1));
        x->bits[lane] = format_round_double(type, ROUND_NEAREST, value);
    }
}

static float_kernel *(*quick_kernel_for)(const struct number_system *, const struct float_op *);

static void assert_same_as_mpfr(struct float_op op, struct values *r, struct values *a, struct values *b,
                                struct values *c)
{
    static struct values expected;
    assert_int_equal(apply_to(multiple_in_mpfr(&op), op, LANES, &expected, a, b, c), 0);
    float_kernel *kernel = quick_kernel_for(&numbers, &op);
    assert_int_equal(apply_to(kernel ? kernel : multiple_in_mpfr(&op), op, LANES, r, a, b, c), 0);
    assert_true(!memcmp(r->bits, expected.bits, sizeof expected.bits));
    assert_true(!memcmp(r->tail, expected.tail, LANES * numbers.tail_words * sizeof *expected.tail));
}

/* Operands without tails have a product of their own. Only the bits of these two count. */
static void compare_exact_product(struct scalar_type type, struct values *a, struct values *b)
{
    static struct values quick, expected;
    struct float_op op = op_on(FLOAT_MUL, type);
    const struct column operands[] = {{a->bits, NULL}, {b->bits, NULL}};
    struct lanes lanes = {1, &(struct lane_run){0, LANES}};
    multiple_in_mpfr (&op)(&numbers, &op, lanes, (struct column){expected.bits, expected.tail}, operands);
    quick_kernel_for(&numbers, &op)(&numbers, &op, lanes, (struct column){quick.bits, quick.tail}, operands);
    assert_true(!memcmp(quick.bits, expected.bits, sizeof expected.bits));
    assert_true(!memcmp(quick.tail, expected.tail, LANES * numbers.tail_words * sizeof *expected.tail));
}

/* Feeds results back as operands, so that cancellation, far shifts and carries all come up. */
static void compare_with_mpfr(struct scalar_type type, GRand *random)
{
    static struct values pool[4], sizes;
    static const enum float_opcode codes[] = {FLOAT_ADD, FLOAT_SUB, FLOAT_SUB, FLOAT_MUL, FLOAT_FMA};
    static const enum float_opcode estimated[] = {FLOAT_DIV, FLOAT_RCP, FLOAT_SQRT, FLOAT_RSQRT};
    for (size_t i = 0; i < G_N_ELEMENTS(pool); i++)
        fill_with_quotients(&pool[i], type, random);
    for (int round = 0; round < 3000; round++) {
        struct values *x[4];
        for (size_t i = 0; i < 4; i++)
            x[i] = &pool[g_rand_int_range(random, 0, 4)];
        if (round % 3 == 0)
            fill_with_sparse(x[2], type, g_rand_int_range(random, 1, type.bits == 64 ? 600 : 110), random);
        if (round % 40 == 0)
            fill_with_quotients(x[1], type, random);
        for (size_t i = 0; round % 20 == 10 && i < G_N_ELEMENTS(pool); i++)
            fill_with_sparse(&pool[i], type, 40, random);
        assert_same_as_mpfr(op_on(codes[g_rand_int_range(random, 0, 5)], type), x[0], x[1], x[2], x[3]);
        if (round % 10 == 0)
            compare_exact_product(type, x[1], x[2]);
        if (numbers.precision != 256 || quick_kernel_for != multiple_in_vectors)
            continue;
        /* Without its zeros and signs, which would send most lanes to MPFR. */
        apply(op_on(FLOAT_ABS, type), &sizes, x[0], x[0], x[0]);
        for (size_t lane = 0; lane < LANES; lane++)
            sizes.bits[lane] += sizes.bits[lane] || sizes.tail[lane * numbers.tail_words]
                                    ? 0
                                    : format_round_double(type, ROUND_NEAREST, round % 8 < 2 ? -3 : 9);
        struct float_op op = op_on(estimated[round % 4], type);
        assert_same_as_mpfr(op, &sizes, op.code == FLOAT_DIV ? x[1] : &sizes, &sizes, &sizes);
    }
}

static void vector_kernels_give_the_bits_of_mpfr(G_GNUC_UNUSED void **state)
{
    struct float_op add = op_on(FLOAT_ADD, TYPE_F64);
    numbers = number_mpfr(256, false);
    /* Skipping jumps past automatic cleanups, so nothing may be allocated before it. */
    if (!multiple_in_vectors(&numbers, &add))
        skip();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    quick_kernel_for = multiple_in_vectors;
    for (unsigned precision = 128; precision <= 512; precision *= 2)
        for (int form = 0; form < 3; form++) {
            numbers = number_mpfr(precision, form > 0);
            compare_with_mpfr(form == 2 ? TYPE_F32 : TYPE_F64, random);
        }
}

static void scalar_kernels_give_the_bits_of_mpfr(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    quick_kernel_for = multiple_in_scalars;
    for (int form = 0; form < 3; form++) {
        numbers = number_mpfr(256, form > 0);
        struct float_op add = op_on(FLOAT_ADD, form == 2 ? TYPE_F32 : TYPE_F64);
        assert_non_null(multiple_in_scalars(&numbers, &add));
        compare_with_mpfr(add.source, random);
    }
}

static void fill_with_edges(struct values *x, struct scalar_type type, GRand *random)
{
    static const double edges[] = {0,        0,        1,         3,         0x1.8p52,  0x1.8p23,
                                   0x1p-140, 0x1p-500, 0x1p-1070, 0x1.fp127, 0x1.fp1023};
    fill_with_quotients(x, type, random);
    for (size_t lane = 0; lane < LANES; lane++) {
        if (g_rand_boolean(random))
            continue;
        double edge = edges[g_rand_int_range(random, 0, G_N_ELEMENTS(edges))];
        x->bits[lane] = format_round_double(type, ROUND_NEAREST, g_rand_boolean(random) ? edge : -edge);
        if (g_rand_int_range(random, 0, 8))
            memset(x->tail + lane * numbers.tail_words, 0, numbers.tail_words * sizeof *x->tail);
    }
}

/* A NaN in one lane takes all the others off the short cut, which alone they take if they can. */
static void compare_short_cut(struct float_op op, struct values *a, struct values *b, bool b_is_exact)
{
    static struct values careful, quick;
    size_t words = numbers.tail_words;
    float_kernel *kernel = numbers.select(&numbers, &op);
    const struct column operands[] = {{a->bits, a->tail}, {b->bits, b_is_exact ? NULL : b->tail}};
    a->bits[0] = format_nan(op.source);
    memset(a->tail, 0, words * sizeof *a->tail);
    b->bits[0] = 0;
    memset(b->tail, 0, words * sizeof *b->tail);
    for (uint16_t lane = 1; lane < (uint16_t)LANES; lane++) {
        const struct lane_run runs[] = {{0, 1}, {lane, lane + 1}};
        assert_int_equal(kernel(&numbers, &op, (struct lanes){1, runs + 1},
                                (struct column){quick.bits, quick.tail}, operands),
                         kernel(&numbers, &op, (struct lanes){2, runs},
                                (struct column){careful.bits, careful.tail}, operands));
        assert_int_equal(quick.bits[lane], careful.bits[lane]);
        assert_true(
            !memcmp(quick.tail + lane * words, careful.tail + lane * words, words * sizeof *quick.tail));
    }
    *b = careful;
}

static void ordinary_double_doubles_get_the_same_bits_by_the_short_cut(G_GNUC_UNUSED void **state)
{
    static struct values a, b;
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int round = 0; round < 600; round++) {
        numbers = number_double_double(round / 200 > 0);
        struct scalar_type type = round / 200 == 2 ? TYPE_F32 : TYPE_F64;
        if (round % 4 == 0) {
            fill_with_edges(&a, type, random);
            fill_with_edges(&b, type, random);
        }
        if (round % 20 == 8)
            b = a;
        compare_short_cut(op_on((enum float_opcode)g_rand_int_range(random, FLOAT_ADD, FLOAT_MUL + 1), type),
                          &a, &b, round % 5 == 0);
    }
}

/* Runs a check in each system with tails, for both types. */
static void in_each_system(void (*check)(struct scalar_type type))
{
    const struct number_system systems[] = {number_mpfr(256, true), number_mpfr(200, true),
                                            number_double_double(true)};
    for (size_t i = 0; i < G_N_ELEMENTS(systems); i++) {
        numbers = systems[i];
        check(TYPE_F64);
        check(TYPE_F32);
    }
}

static void assert_all(const struct values *x, struct scalar_type type, double value)
{
    for (size_t lane = 0; lane < LANES; lane++)
        assert_int_equal(x->bits[lane], type_is_float(type) ? format_round_double(type, ROUND_NEAREST, value)
                                                            : (uint64_t)(int64_t)value & type_mask(type));
}

static void check_decisions(struct scalar_type type)
{
    static struct values three, below, r;
    fill(&three, type, 3);
    fill(&below, type, 0x1p-70);
    apply(op_on(FLOAT_SUB, type), &below, &three, &below, &below);
    assert_all(&below, type, 3);

    struct float_op op = op_on(FLOAT_COMPARE, type);
    op.accepted = RELATION_LESS;
    apply(op, &r, &below, &three, &three);
    assert_all(&r, TYPE_U32, 1);
    apply(op_on(FLOAT_MIN, type), &r, &three, &below, &below);
    apply(op_on(FLOAT_SUB, type), &r, &r, &three, &three);
    assert_all(&r, type, -0x1p-70);
    op = op_on(FLOAT_ROUND_TO_INTEGER, type);
    op.rounding = ROUND_DOWN;
    apply(op, &r, &below, &below, &below);
    assert_all(&r, type, 2);
    apply(op_on(FLOAT_NEG, type), &below, &below, &below, &below);
    op = (struct float_op){
        .code = FLOAT_TO_INTEGER, .result = TYPE_S32, .source = type, .rounding = ROUND_TO_ZERO};
    apply(op, &r, &below, &below, &below);
    assert_all(&r, TYPE_S32, -2);

    fill(&r, type, 0.5);
    apply(op_on(FLOAT_SUB, type), &below, &below, &r, &r);
    op.rounding = ROUND_NEAREST;
    apply(op, &r, &below, &below, &below);
    assert_all(&r, TYPE_S32, -3);
    fill(&r, type, 0.25);
    apply(op_on(FLOAT_SUB, type), &below, &below, &r, &r);
    apply(op_on(FLOAT_ROUND_TO_INTEGER, type), &r, &below, &below, &below);
    apply(op_on(FLOAT_ADD, type), &r, &r, &three, &three);
    assert_all(&r, type, -1);
}

static void decisions_see_the_whole_value(G_GNUC_UNUSED void **state)
{
    in_each_system(check_decisions);
}

static void check_rounding_constant(struct scalar_type type)
{
    static struct values x, constant;
    for (enum rounding rounding = ROUND_NEAREST; rounding <= ROUND_UP; rounding++) {
        fill(&x, type, 2.75);
        fill(&constant, type, type.bits == 64 ? 0x1.8p52 : 0x1.8p23);
        struct float_op add = op_on(FLOAT_ADD, type);
        add.rounding = rounding;
        add.constant_terms = 2;
        apply(add, &x, &x, &constant, &constant);
        apply(op_on(FLOAT_SUB, type), &x, &x, &constant, &constant);
        assert_all(&x, type, rounding == ROUND_NEAREST || rounding == ROUND_UP ? 3 : 2);
    }
}

static void adding_the_rounding_constant_rounds(G_GNUC_UNUSED void **state)
{
    in_each_system(check_rounding_constant);
}

static void check_misfits(struct scalar_type type)
{
    static struct values x, zero, r;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    fill(&zero, type, 0);
    for (enum float_opcode code = FLOAT_ADD; code <= FLOAT_SUB; code++) {
        fill_with_quotients(&x, type, random);
        for (size_t lane = 0; lane < LANES; lane++) {
            x.bits[lane] = format_round_double(type, ROUND_NEAREST, 0x1p-100);
            for (size_t word = 1; code == FLOAT_SUB && word < numbers.tail_words; word++)
                x.tail[lane * numbers.tail_words + word] = g_rand_int(random) | 0x40000000;
        }
        assert_int_equal(apply(op_on(code, type), &r, &x, &zero, &zero), FLOAT_LOST_TAIL);
        assert_all(&r, type, 0x1p-100);
        assert_memory_equal(r.tail, zero.tail, LANES * numbers.tail_words * sizeof *r.tail);
    }
}

static void a_tail_that_does_not_fit_is_dropped_and_reported(G_GNUC_UNUSED void **state)
{
    in_each_system(check_misfits);
}

/* Zeros, infinities and NaN behave as they do in the kernel's own types. */
static void check_special_values(struct scalar_type type)
{
    static const double specials[] = {0.0, -0.0, 1, -1, 4, -0.25, INFINITY, -INFINITY, NAN};
    static struct values a, b, r, expected;
    struct number_system native = number_native();
    fill(&a, type, 0);
    fill(&b, type, 0);
    for (size_t lane = 0; lane < LANES; lane++) {
        a.bits[lane] = format_round_double(type, ROUND_NEAREST, specials[lane % 9]);
        b.bits[lane] = format_round_double(type, ROUND_NEAREST, specials[lane / 9 % 9]);
    }
    for (enum float_opcode code = FLOAT_ADD; code <= FLOAT_ROUND_TO_INTEGER; code++) {
        if (code >= FLOAT_SIN && code <= FLOAT_TANH)
            continue;
        struct float_op op = op_on(code, type);
        op.rounding = code == FLOAT_ROUND_TO_INTEGER ? ROUND_TO_ZERO : ROUND_NEAREST;
        apply_to(native.select(&native, &op), op, LANES, &expected, &a, &b, &a);
        assert_int_equal(apply(op, &r, &a, &b, &a), 0);
        for (size_t lane = 0; lane < LANES; lane++)
            if (!format_is_nan(type, r.bits[lane]) || !format_is_nan(type, expected.bits[lane]))
                assert_int_equal(r.bits[lane], expected.bits[lane]);
    }
}

static void special_values_follow_ieee(G_GNUC_UNUSED void **state)
{
    in_each_system(check_special_values);
}

static void values_beyond_the_range_are_kept_or_reported(G_GNUC_UNUSED void **state)
{
    static struct values x, r, infinity;
    for (int sign = -1; sign <= 1; sign += 2) {
        numbers = number_mpfr(256, false);
        fill(&x, TYPE_F64, ldexp(3, 800 * sign));
        fill(&infinity, TYPE_F64, INFINITY);
        assert_int_equal(apply(op_on(FLOAT_MUL, TYPE_F64), &r, &x, &x, &x), 0);
        assert_all(&r, TYPE_F64, sign > 0 ? INFINITY : 0);
        struct float_op is_infinite = op_on(FLOAT_COMPARE, TYPE_F64);
        is_infinite.accepted = RELATION_EQUAL;
        apply(is_infinite, &infinity, &r, &infinity, &infinity);
        assert_all(&infinity, TYPE_U32, sign > 0);
        assert_int_equal(apply(op_on(FLOAT_DIV, TYPE_F64), &r, &r, &x, &x), 0);
        assert_all(&r, TYPE_F64, ldexp(3, 800 * sign));

        numbers = number_double_double(false);
        assert_int_equal(apply(op_on(FLOAT_MUL, TYPE_F64), &r, &x, &x, &x), FLOAT_OUT_OF_RANGE);
    }
}

static void a_half_keeps_its_value(G_GNUC_UNUSED void **state)
{
    static struct values x, three, one;
    numbers = number_mpfr(256, true);
    fill(&three, TYPE_F16, 3);
    fill(&one, TYPE_F16, 1);
    assert_int_equal(apply(op_on(FLOAT_DIV, TYPE_F16), &x, &one, &three, &three), 0);
    assert_int_equal(x.bits[0], 0x3555);
    apply((struct float_op){.code = FLOAT_CONVERT, .result = TYPE_F64, .source = TYPE_F16}, &x, &x, &x, &x);
    assert_all(&x, TYPE_F64, 1.0 / 3);
}

static void the_residual_is_in_ulps_of_the_value(G_GNUC_UNUSED void **state)
{
    static struct values x, y;
    for (int dd = 0; dd < 2; dd++) {
        numbers = dd ? number_double_double(false) : number_mpfr(256, false);
        fill(&x, TYPE_F64, -1);
        fill(&y, TYPE_F64, 0x1p-55);
        apply(op_on(FLOAT_ADD, TYPE_F64), &x, &x, &y, &y);
        assert_true(numbers.residual(&numbers, TYPE_F64, x.bits[0], x.tail) == 0.25);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_is_as_exact_as_the_precision),
        cmocka_unit_test(vector_kernels_give_the_bits_of_mpfr),
        cmocka_unit_test(scalar_kernels_give_the_bits_of_mpfr),
        cmocka_unit_test(ordinary_double_doubles_get_the_same_bits_by_the_short_cut),
        cmocka_unit_test(decisions_see_the_whole_value),
        cmocka_unit_test(adding_the_rounding_constant_rounds),
        cmocka_unit_test(a_tail_that_does_not_fit_is_dropped_and_reported),
        cmocka_unit_test(special_values_follow_ieee),
        cmocka_unit_test(values_beyond_the_range_are_kept_or_reported),
        cmocka_unit_test(a_half_keeps_its_value),
        cmocka_unit_test(the_residual_is_in_ulps_of_the_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
