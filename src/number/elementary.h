/* The commonest math functions, rounded to nearest: MPFR's bits in a fraction of its time. */
#pragma once

#include <mpfr.h>

void elementary_exp(mpfr_ptr r, mpfr_srcptr x);
void elementary_log(mpfr_ptr r, mpfr_srcptr x);
void elementary_pow(mpfr_ptr r, mpfr_srcptr x, mpfr_srcptr y);
void elementary_sin(mpfr_ptr r, mpfr_srcptr x);
void elementary_cos(mpfr_ptr r, mpfr_srcptr x);
