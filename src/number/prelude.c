/* CUDA source that keeps math functions as calls. CUDA's headers turn exp(x) into __nv_exp(x), whose code
 * nvcc would link in from libdevice and inline. The prelude defines __nv_exp first, as a call to __fpc_exp,
 * which has no body. So the call stays in the PTX, and the decoder turns it into one operation.
 *
 * To compile all the definitions would take a third of nvcc's time, so they are inline, and only those that
 * are called reach the PTX. But nvcc's front end drops an inline function that the source never names, before
 * exp has become __nv_exp. So one function takes all their addresses, which the optimiser then removes. */
#include "number/mathlib.h"

#include <glib.h>
#include <string.h>

/* The functions that work through pointers, in terms of their pure parts. In the text, REAL is the type,
 * @ is the prefix of the parts and $ is the type's suffix. */
static const struct {
    const char *name, *text;
} composites[] = {
    {"frexp", "REAL __nv_frexp$(REAL a, int *e) { *e = @frexp_exponent$(a); return @frexp_fraction$(a); }"},
    {"modf", "REAL __nv_modf$(REAL a, REAL *w) { *w = @modf_whole$(a); return @modf_fraction$(a); }"},
    {"norm", "REAL __nv_norm$(int n, const REAL *p) "
             "{ REAL r = 0; for (int i = 0; i < n; i++) r = @norm_step$(r, p[i]); return r; }"},
    {"remquo", "REAL __nv_remquo$(REAL a, REAL b, int *q) "
               "{ *q = @remquo_quotient$(a, b); return @remquo_remainder$(a, b); }"},
    {"rnorm", "REAL __nv_rnorm$(int n, const REAL *p) "
              "{ REAL r = 0; for (int i = 0; i < n; i++) r = @rnorm_step$(r, p[i]); return 1 / r; }"},
    {"sincos", "void __nv_sincos$(REAL a, REAL *s, REAL *c) { *s = @sincos_sin$(a); *c = @sincos_cos$(a); }"},
    {"sincospi",
     "void __nv_sincospi$(REAL a, REAL *s, REAL *c) { *s = @sincospi_sin$(a); *c = @sincospi_cos$(a); }"},
    {"__sincos", "void __nv_fast_sincos$(REAL a, REAL *s, REAL *c) "
                 "{ *s = @fast_sincos_sin$(a); *c = @fast_sincos_cos$(a); }"},
};

/* No macros, since the prelude also goes into text that has been through the preprocessor. */
#define DEVICE "extern \"C\" __attribute__((device)) "
#define INLINE_DEVICE DEVICE "inline __attribute__((always_inline)) "

static const char *c_type(struct scalar_type type)
{
    if (type_is_float(type))
        return type.bits == 64 ? "double" : "float";
    return type.bits == 64 ? "long long" : "int";
}

static void append_operands(GString *source, const struct math_function *function, bool with_types)
{
    for (size_t i = 0; i < math_function_arity(function); i++)
        g_string_append_printf(source, "%s%s x%zu", i ? "," : "(",
                               with_types ? c_type(math_function_operand(function, i)) : "", i);
    g_string_append_c(source, ')');
}

static void append_function(GString *source, const struct math_function *function)
{
    const char *result = c_type(math_function_result(function));
    /* `const` lets repeated calls merge and leave loops, as the inlined code would. */
    g_string_append_printf(source, DEVICE "__attribute__((const)) %s " MATH_PREFIX "%s", result,
                           function->symbol);
    append_operands(source, function, true);
    g_string_append(source, ";\n");
    if (math_function_is_part(function))
        return;
    g_string_append_printf(source, INLINE_DEVICE "%s __nv_%s", result, function->symbol);
    append_operands(source, function, true);
    g_string_append_printf(source, " { return " MATH_PREFIX "%s", function->symbol);
    append_operands(source, function, false);
    g_string_append(source, "; }\n");
}

static void append_for_type(GString *source, const char *specifiers, const char *text, bool is_float)
{
    g_autoptr(GString) definition = g_string_new(text);
    g_string_replace(definition, "REAL", is_float ? "float" : "double", 0);
    g_string_replace(definition, "@", MATH_PREFIX, 0);
    g_string_replace(definition, "$", is_float ? "f" : "", 0);
    g_string_append_printf(source, "%s%s\n", specifiers, definition->str);
}

static void name_all_definitions(GString *source)
{
    g_autofree char *definitions = g_strdup(source->str);
    g_string_append(source, DEVICE "void fpcompare_math_names() { void *names[] = {");
    for (const char *name = definitions; (name = strstr(name, " __nv_")); name++)
        g_string_append_printf(source, "(void *)%.*s,", (int)strcspn(name + 1, "("), name + 1);
    g_string_append(source, "}; }\n");
}

char *math_prelude(void)
{
    GString *source = g_string_new(NULL);
    for (size_t i = 0; i < math_function_count; i++)
        append_function(source, &math_functions[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(composites); i++) {
        bool has_double_form = !g_str_has_prefix(composites[i].name, "__");
        if (has_double_form)
            append_for_type(source, INLINE_DEVICE, composites[i].text, false);
        append_for_type(source, INLINE_DEVICE, composites[i].text, true);
    }
    name_all_definitions(source);
    return g_string_free(source, false);
}

/* The reverse of `composites`: the body of each part, in terms of CUDA's whole function. */
static const struct {
    const char *symbol, *body;
} parts[] = {
    {"frexp_exponent", "int e; frexp$(x0, &e); return e;"},
    {"frexp_fraction", "int e; return frexp$(x0, &e);"},
    {"modf_fraction", "REAL w; return modf$(x0, &w);"},
    {"modf_whole", "REAL w; modf$(x0, &w); return w;"},
    {"norm_step", "REAL p[] = {x0, x1}; return norm$(2, p);"},
    {"remquo_quotient", "int q; remquo$(x0, x1, &q); return q;"},
    {"remquo_remainder", "int q; return remquo$(x0, x1, &q);"},
    {"rnorm_step", "REAL p[] = {x0, x1}; return norm$(2, p);"},
    {"sincos_cos", "REAL s, c; sincos$(x0, &s, &c); return c;"},
    {"sincos_sin", "REAL s, c; sincos$(x0, &s, &c); return s;"},
    {"sincospi_cos", "REAL s, c; sincospi$(x0, &s, &c); return c;"},
    {"sincospi_sin", "REAL s, c; sincospi$(x0, &s, &c); return s;"},
    {"fast_sincos_cos", "REAL s, c; __sincos$(x0, &s, &c); return c;"},
    {"fast_sincos_sin", "REAL s, c; __sincos$(x0, &s, &c); return s;"},
};

static void append_cuda_function(GString *source, const struct math_function *function)
{
    const char *result = c_type(math_function_result(function));
    g_autoptr(GString) definition = g_string_new(NULL);
    g_string_printf(definition, "%s " CUDA_MATH_PREFIX MATH_PREFIX "%s", result, function->symbol);
    append_operands(definition, function, true);
    if (math_function_is_part(function)) {
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
            if (g_str_has_prefix(function->symbol, parts[i].symbol))
                g_string_append_printf(definition, " { %s }", parts[i].body);
    } else {
        g_string_append_printf(source, DEVICE "%s __nv_%s", result, function->symbol);
        append_operands(source, function, true);
        g_string_append(source, ";\n");
        g_string_append_printf(definition, " { return __nv_%s", function->symbol);
        append_operands(definition, function, false);
        g_string_append(definition, "; }");
    }
    append_for_type(source, DEVICE, definition->str, function->width == 32);
}

char *cuda_math_source(const char *const *names)
{
    GString *source = g_string_new(NULL);
    for (size_t i = 0; i < math_function_count; i++)
        if (g_strv_contains(names, math_functions[i].name))
            append_cuda_function(source, &math_functions[i]);
    return g_string_free(source, false);
}
