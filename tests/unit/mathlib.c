/* CUDA's math library in MPFR against values from mpmath, and against the host's libm. */
#include "number/mathlib.h"

#include "number/elementary.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const struct {
    const char *symbol;
    double operands[MAX_FLOAT_OPERANDS];
    const char *value;
} from_mpmath[] = {
    {"sinpi",
     {-1234.7},
     "-8.0901699437486345128273234763224531093699356591585544485230052798733535123903361e-1"},
    {"cospi",
     {2.5000001},
     "-3.1415926484482773987153707288036193312372538844668206799004297318214733583416219e-7"},
    {"erfcx", {-3.3}, "1.0727443593281435840590943251819976541778541206728475441828842088963835183341299e+5"},
    {"erfcx", {30.1}, "1.8733512895439708599198500136161839278669992557881691679539418710446531062996033e-2"},
    {"erfcx",
     {1000000000.0},
     "5.641895835477562866659846597868944427931530912094297780752645265646794450773337e-10"},
    {"erfinv",
     {1e-30},
     "8.8622692545275808750406355496936432096489770083402189706607182591450712702851951e-31"},
    {"erfinv",
     {-0.49},
     "-4.6586860023505733722641690198986066895295739845024487914355634440054104015568181e-1"},
    {"erfinv",
     {0.999999},
     "3.458910737275498777532448803601762154307572188607097778303344754961987751574116"},
    {"erfcinv",
     {1e-300},
     "2.6209469960516123885520731790456089173201240382874590556713740056367691561172519e+1"},
    {"erfcinv",
     {1.7},
     "-7.3286907795921678487876315791299483401320498894264347494135015574138509670712365e-1"},
    {"normcdf",
     {-30.5},
     "1.3029379131780763509227548786269037690839995699237620276461049123108349446518204e-204"},
    {"normcdfinv",
     {0.975},
     "1.95996398454005385560443064982664317728945798631601889571413000914873051706756"},
    {"cyl_bessel_i0",
     {-7.7},
     "3.2308750815676954592971495202468603979118743047493492455971072040787025586560838e+2"},
    {"cyl_bessel_i1",
     {-300.5},
     "-7.3609991967811758700760951127388305289440041173171542451741030743869707251445362e+128"},
    {"cyl_bessel_i1",
     {600.25},
     "7.8837927058654172593731210508334627523154695924583468981289987357323273807428576e+258"},
    {"rcbrt", {0.1}, "2.1544346900318836818942436011100263142797368859638757178803240567994864713967176"},
    {"rsqrt", {3}, "5.7735026918962576450914878050195745564760175127012687601860232648397767230293335e-1"},
    {"rhypot",
     {1e+200, 3e+200},
     "3.1622776601683794277111650148577488999040837554096220964745689777979872229768809e-201"},
    {"norm4d",
     {0.1, -2, 3, 4},
     "5.3860932037980924640038457429127249692678815655832039857844344544848347893391134"},
    {"exp", {0.1}, "1.1051709180756476309466388234587796577416634163742196208414834613107092570533555"},
    {"pow",
     {1.1, -7.3},
     "4.9869314484634409929154360158810737795456396884405869564544687904547638199719732e-1"},
    {"jn", {3, 2.5}, "2.1660039103911352476668900351596372171684342357695992677721471324122709828216197e-1"},
    {"lgamma", {0.3}, "1.0957979948180755605629985003091630902332670109979164903048044109790748377076797"},
};

static const struct math_function *find(const char *symbol)
{
    g_autofree char *full = g_strconcat(MATH_PREFIX, symbol, NULL);
    const struct math_function *function = math_function_find(full);
    assert_non_null(function);
    return function;
}

static void in_mpfr(mpfr_ptr r, const struct math_function *function, const double *operands)
{
    mpfr_t x[MAX_FLOAT_OPERANDS];
    for (size_t i = 0; i < MAX_FLOAT_OPERANDS; i++) {
        mpfr_init2(x[i], mpfr_get_prec(r));
        mpfr_set_d(x[i], operands[i], MPFR_RNDN);
    }
    function->exact(r, (const mpfr_t *)x);
    mpfr_clears(x[0], x[1], x[2], x[3], NULL);
}

static void composed_functions_have_the_full_precision(G_GNUC_UNUSED void **state)
{
    MPFR_DECL_INIT(r, 256);
    MPFR_DECL_INIT(error, 300);
    for (size_t i = 0; i < G_N_ELEMENTS(from_mpmath); i++) {
        in_mpfr(r, find(from_mpmath[i].symbol), from_mpmath[i].operands);
        assert_int_equal(mpfr_set_str(error, from_mpmath[i].value, 10, MPFR_RNDN), 0);
        mpfr_reldiff(error, error, r, MPFR_RNDN);
        if (!(fabs(mpfr_get_d(error, MPFR_RNDN)) <= 0x1p-255))
            fail_msg("%s(%a) is off by %a", from_mpmath[i].symbol, from_mpmath[i].operands[0],
                     mpfr_get_d(error, MPFR_RNDN));
    }
}

static void composed_functions_have_their_limits(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *symbol;
        double operand, value;
    } limits[] = {
        {"sinpi", -3, -0.0},
        {"sinpi", 1e300, 0},
        {"cospi", -1.5, 0},
        {"cospi", 3, -1},
        {"sinpi", INFINITY, NAN},
        {"erfinv", -1, -INFINITY},
        {"erfinv", -0.0, -0.0},
        {"erfinv", 1.5, NAN},
        {"erfinv", NAN, NAN},
        {"erfcinv", 0, INFINITY},
        {"erfcinv", 2, -INFINITY},
        {"erfcinv", 1, 0},
        {"erfcinv", -1, NAN},
        {"erfcinv", 3, NAN},
        {"erfcx", INFINITY, 0},
        {"erfcx", -INFINITY, INFINITY},
        {"erfcx", -1e9, INFINITY},
        {"normcdf", -INFINITY, 0},
        {"normcdfinv", 0, -INFINITY},
        {"normcdfinv", 0.5, 0},
        {"cyl_bessel_i0", 0, 1},
        {"cyl_bessel_i0", -INFINITY, INFINITY},
        {"cyl_bessel_i1", -0.0, -0.0},
        {"cyl_bessel_i1", -1e300, -INFINITY},
        {"rcbrt", -0.0, -INFINITY},
        {"rsqrt", -0.0, -INFINITY},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        double value = find(limits[i].symbol)->on_host((double[MAX_FLOAT_OPERANDS]){limits[i].operand});
        if (isnan(limits[i].value) ? !isnan(value) : f64_bits(value) != f64_bits(limits[i].value))
            fail_msg("%s(%g) is %g", limits[i].symbol, limits[i].operand, value);
    }
}

static void libm_and_mpfr_compute_the_same_functions(G_GNUC_UNUSED void **state)
{
    static const double samples[] = {0.375, -0.625, 1.75, -3.5, 3, 20.25, 0, INFINITY, -INFINITY, NAN};
    MPFR_DECL_INIT(r, 128);
    for (const struct math_function *f = math_functions; f < math_functions + math_function_count; f++)
        for (size_t i = 0; i < (math_function_arity(f) > 1 ? 100U : 10U); i++) {
            double x[MAX_FLOAT_OPERANDS] = {samples[i % 10], samples[i / 10], 2, -1};
            for (size_t k = 0; k < math_function_arity(f); k++)
                if (!type_is_float(math_function_operand(f, k)))
                    x[k] = isfinite(x[k]) ? trunc(x[k]) : 2;
            in_mpfr(r, f, x);
            double exact = f->width == 64 ? mpfr_get_d(r, MPFR_RNDN) : mpfr_get_flt(r, MPFR_RNDN),
                   host = f->on_host(x);
            double tolerance = isfinite(exact) ? fabs(exact) * (f->width == 64 ? 1e-14 : 1e-5) : 0;
            if (!(host == exact || fabs(host - exact) <= tolerance || (isnan(host) && isnan(exact))))
                fail_msg("%s(%g, %g): %a and %a", f->symbol, x[0], x[1], host, exact);
        }
}

static void only_the_named_functions_get_cudas_code(G_GNUC_UNUSED void **state)
{
    g_autofree char *source = cuda_math_source((const char *[]){"exp", "sincosf", NULL});
    assert_non_null(strstr(source, "__nv_exp("));
    assert_non_null(strstr(source, " sincosf("));
    assert_null(strstr(source, "__nv_expf("));
    assert_null(strstr(source, " sincos("));
    assert_string_equal(math_function_name(find("fast_expf")), "__expf");
}

/* Numbers of every size with every bit in use, and those next to where a function is zero or a table steps.
 */
static void draw_argument(mpfr_ptr x, GRand *random)
{
    MPFR_DECL_INIT(landmark, 600);
    int kind = g_rand_int_range(random, 0, 8), times = g_rand_int_range(random, -9, 10);
    mpfr_set_d(x, g_rand_double_range(random, -2, 2), MPFR_RNDN);
    if (g_rand_boolean(random))
        mpfr_div_d(x, x, g_rand_double_range(random, 1, 2), MPFR_RNDN);
    mpfr_mul_2si(x, x,
                 kind < 3    ? times / 2
                 : kind == 3 ? g_rand_int_range(random, -70, 22)
                             : -g_rand_int_range(random, 1, times % 3 ? 50 : 700),
                 MPFR_RNDN);
    if (kind < 4)
        return;
    if (kind == 4)
        mpfr_const_pi(landmark, MPFR_RNDN);
    else if (kind == 5)
        mpfr_const_log2(landmark, MPFR_RNDN);
    else
        mpfr_set_d(landmark, kind == 6 ? 1 : 0x1p-7, MPFR_RNDN);
    mpfr_mul_d(landmark, landmark, times / 2.0, MPFR_RNDN);
    mpfr_add(x, x, landmark, MPFR_RNDN);
}

static void assert_same(const char *name, mpfr_srcptr ours, mpfr_srcptr theirs, mpfr_srcptr x, mpfr_srcptr y)
{
    if (mpfr_nan_p(theirs) ? mpfr_nan_p(ours)
                           : mpfr_total_order_p(ours, theirs) && mpfr_total_order_p(theirs, ours))
        return;
    mpfr_printf("x = %Ra, y = %Ra\ngives %Ra\nMPFR: %Ra\n", x, y, ours, theirs);
    fail_msg("%s at %ld bits", name, (long)mpfr_get_prec(ours));
}

static void elementary_functions_give_the_bits_of_mpfr(G_GNUC_UNUSED void **state)
{
    /* 88, 280 and 536 leave the fewest guard bits; 537 is too many. */
    static const mpfr_prec_t precisions[] = {64, 88, 106, 256, 280, 512, 536, 537};
    static const struct {
        const char *name;
        void (*ours)(mpfr_ptr, mpfr_srcptr);
        int (*theirs)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    } functions[] = {{"exp", elementary_exp, mpfr_exp},
                     {"log", elementary_log, mpfr_log},
                     {"sin", elementary_sin, mpfr_sin},
                     {"cos", elementary_cos, mpfr_cos}};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (size_t round = 0; round < 24000; round++) {
        mpfr_t x, y, ours, theirs;
        mpfr_inits2(precisions[round % G_N_ELEMENTS(precisions)], x, y, ours, theirs, NULL);
        draw_argument(x, random);
        draw_argument(y, random);
        for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
            functions[i].ours(ours, x);
            functions[i].theirs(theirs, x, MPFR_RNDN);
            assert_same(functions[i].name, ours, theirs, x, y);
        }
        elementary_pow(ours, x, y);
        mpfr_pow(theirs, x, y, MPFR_RNDN);
        assert_same("pow", ours, theirs, x, y);
        mpfr_clears(x, y, ours, theirs, NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(composed_functions_have_the_full_precision),
        cmocka_unit_test(composed_functions_have_their_limits),
        cmocka_unit_test(libm_and_mpfr_compute_the_same_functions),
        cmocka_unit_test(elementary_functions_give_the_bits_of_mpfr),
        cmocka_unit_test(only_the_named_functions_get_cudas_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
