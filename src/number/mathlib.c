#include "number/mathlib.h"

#include "number/elementary.h"
#include "number/special.h"

#include <glib.h>

/* The result of a function that C lacks, correctly rounded but for the nearest of near ties. */
static double via_mpfr(exact_function *function, const double *operands, unsigned width)
{
    mp_limb_t limbs[MAX_FLOAT_OPERANDS];
    mpfr_t x[MAX_FLOAT_OPERANDS];
    for (size_t i = 0; i < MAX_FLOAT_OPERANDS; i++) {
        mpfr_custom_init_set(x[i], MPFR_ZERO_KIND, 0, 64, &limbs[i]);
        mpfr_set_d(x[i], operands[i], MPFR_RNDN);
    }
    MPFR_DECL_INIT(r, 96);
    function(r, (const mpfr_t *)x);
    return width == 64 ? mpfr_get_d(r, MPFR_RNDN) : mpfr_get_flt(r, MPFR_RNDN);
}

/* functions.def is read three times: to define the double functions, to define the float ones, and for the
 * rows of the table. DEFINE makes both versions of one function, with the names that the list's expressions
 * use in scope. */
#define DEFINE(id, real_type, host, in_mpfr) \
    static void exact_##id(mpfr_ptr r, const mpfr_t *x) \
    { \
        G_GNUC_UNUSED typedef real_type real; \
        G_GNUC_UNUSED mpfr_srcptr a = x[0], b = x[1]; \
        in_mpfr; \
    } \
    static double host_##id(const double *x) \
    { \
        typedef real_type real; \
        G_GNUC_UNUSED exact_function *exact = exact_##id; \
        G_GNUC_UNUSED real a = (real)x[0], b = (real)x[1]; \
        return host; \
    }
#define VIA_MPFR via_mpfr(exact, x, 8 * sizeof(real))
#define REAL(operand) ((real)mpfr_get_d(operand, MPFR_RNDN))
/* An integer operand, from x, which holds it exactly where a float would not. */
#define INT(operand) _Generic(x, const double * : whole_double, default : whole_mpfr)(x + INDEX_##operand)
enum { INDEX_a, INDEX_b };

static int whole_double(const double *x)
{
    return (int)*x;
}

static int whole_mpfr(const mpfr_t *x)
{
    return (int)mpfr_get_si(*x, MPFR_RNDN);
}

#define LIBM(name) name
#define LIBM_R(name) name##_r
#define BOTH(symbol, name, signature, host, exact) DEFINE(symbol, double, host, exact)
#define FLOAT(...)
#define NAMED(...)
#include "number/functions.def"
#undef LIBM
#undef LIBM_R

#define LIBM(name) name##f
#define LIBM_R(name) name##f_r
#define BOTH(symbol, name, signature, host, exact) DEFINE(symbol##f, float, host, exact)
#define FLOAT BOTH
#define NAMED(symbol, name, signature, host, exact) DEFINE(symbol, float, host, exact)
#include "number/functions.def" // NOLINT(readability-duplicate-include)

#define ROW(id, name, signature, width) {#id, name, signature, width, host_##id, exact_##id},
#define NAMED(symbol, name, signature, ...) ROW(symbol, name, signature, 32)
#define FLOAT(symbol, name, signature, ...) ROW(symbol##f, name "f", signature, 32)
#define BOTH(symbol, name, signature, ...) ROW(symbol, name, signature, 64) FLOAT(symbol, name, signature, )
const struct math_function math_functions[] = {
#include "number/functions.def" // NOLINT(readability-duplicate-include)
};
const size_t math_function_count = G_N_ELEMENTS(math_functions);

const struct math_function *math_function_find(const char *symbol)
{
    if (!g_str_has_prefix(symbol, MATH_PREFIX))
        return NULL;
    for (size_t i = 0; i < math_function_count; i++)
        if (g_str_equal(symbol + strlen(MATH_PREFIX), math_functions[i].symbol))
            return &math_functions[i];
    return NULL;
}

const char *math_function_name(const struct math_function *function)
{
    return function->name;
}

const char *math_function_symbol(const struct math_function *function)
{
    return function->symbol;
}

unsigned math_function_width(const struct math_function *function)
{
    return function->width;
}

bool math_function_is_slow(const struct math_function *function)
{
    static const char *const families[] = {"erf", "normcdf", "j", "y", "cyl_bessel", "lgamma", "tgamma"};
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        if (g_str_has_prefix(function->name, families[i]))
            return true;
    return false;
}

bool math_function_is_part(const struct math_function *function)
{
    return function->signature[0] == '+';
}

/* The signature without the mark of a part. */
static const char *letters(const struct math_function *function)
{
    return function->signature + math_function_is_part(function);
}

static struct scalar_type type_of(const struct math_function *function, char letter)
{
    switch (letter) {
    case 'i': return TYPE_S32;
    case 'l': return TYPE_S64;
    default: return function->width == 64 ? TYPE_F64 : TYPE_F32;
    }
}

struct scalar_type math_function_result(const struct math_function *function)
{
    return type_of(function, letters(function)[0]);
}

size_t math_function_arity(const struct math_function *function)
{
    return strlen(letters(function)) - 1;
}

struct scalar_type math_function_operand(const struct math_function *function, size_t index)
{
    return type_of(function, letters(function)[1 + index]);
}
