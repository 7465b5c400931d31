/* The functions of CUDA's math library that MPFR lacks or defines otherwise, to within an ulp of the
 * result's precision. No result may be an operand. */
#pragma once

#include <mpfr.h>
#include <stdbool.h>

void special_sinpi(mpfr_ptr r, mpfr_srcptr x);
void special_cospi(mpfr_ptr r, mpfr_srcptr x);
void special_erfcx(mpfr_ptr r, mpfr_srcptr x);
void special_erfinv(mpfr_ptr r, mpfr_srcptr x);
void special_erfcinv(mpfr_ptr r, mpfr_srcptr x);
void special_normcdf(mpfr_ptr r, mpfr_srcptr x);
void special_normcdfinv(mpfr_ptr r, mpfr_srcptr x);
void special_cyl_bessel_i0(mpfr_ptr r, mpfr_srcptr x);
void special_cyl_bessel_i1(mpfr_ptr r, mpfr_srcptr x);
void special_rsqrt(mpfr_ptr r, mpfr_srcptr x);
void special_rcbrt(mpfr_ptr r, mpfr_srcptr x);
void special_logb(mpfr_ptr r, mpfr_srcptr x);
/* The low three bits and the sign of the quotient that goes with IEEE's remainder. */
void special_quotient(mpfr_ptr r, mpfr_srcptr x, mpfr_srcptr y);
void special_norm(mpfr_ptr r, const mpfr_t *x, size_t count, bool reciprocal);
/* An oscillating function. An argument far beyond every float type counts as infinite, since reducing it
 * could take hours. */
void special_periodic(mpfr_ptr r, mpfr_srcptr x, int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t));
/* The same for jn and yn, which CUDA defines for no negative order. */
void special_bessel(mpfr_ptr r, mpfr_srcptr order, mpfr_srcptr x,
                    int (*function)(mpfr_ptr, long, mpfr_srcptr, mpfr_rnd_t));
