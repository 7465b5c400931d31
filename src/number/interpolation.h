/* The GPU's special function unit cuts a function's range into pieces, and evaluates a parabola in each, in
 * fixed point. interpolation_tables.c has the parabolas, and approximate.c does the arithmetic. */
#pragma once

#include <stdint.h>

struct parabola {
    uint32_t constant; /* in 4096 units */
    int32_t linear, quadratic;
};

struct interpolation {
    const struct parabola *parabolas;
    unsigned index_bits; /* the top bits of a 23-bit fraction choose the parabola */
    int bias;            /* added to every result, to centre the error of cutting it off */
    double unit;
};

/* 1/x and log2 x on [1, 2), the roots on [1, 2) and then [2, 4), 2^x on [0, 1), and a quarter wave of the
 * sine. */
extern const struct interpolation rcp_table, lg2_table, rsqrt_table, sqrt_table, ex2_table, sin_table;
/* One for each binade from 2^-8 to 2^3. */
extern const struct interpolation tanh_tables[];
