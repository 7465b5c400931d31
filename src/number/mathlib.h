/* The functions of CUDA's math library, as the host's libm and as MPFR compute them. functions.def lists
 * them, mathlib.c makes the table from that list, and prelude.c makes the CUDA source that keeps them as
 * calls.
 *
 * Invariant: every entry is a pure function with one result. One that writes through pointers, such as sincos
 * or frexp, is several entries, its parts, which the prelude puts together. */
#pragma once

#include "number/numbers.h"

#include <mpfr.h>

/* Integers pass as whole numbers, in both. */
typedef void exact_function(mpfr_ptr r, const mpfr_t *x);
typedef double host_function(const double *x);

struct math_function {
    const char *symbol; /* without the prefix */
    const char *name;
    const char *signature; /* see functions.def */
    unsigned width;
    host_function *on_host;
    exact_function *exact;
};

#define MATH_PREFIX "__fpc_"

extern const struct math_function math_functions[];
extern const size_t math_function_count;

/* Whether it is a part of a function that works through pointers. */
bool math_function_is_part(const struct math_function *function);
