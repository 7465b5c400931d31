/* The arithmetic of one double-double. The algorithms are Joldes, Muller and Popescu's, with relative errors
 * below 2^-102.
 *
 * This file is C, and nvcc compiles it for the GPU too. There the includer defines FOLDED, f64_bits and
 * f64_value. */
#pragma once

#ifndef __CUDACC__
#include "base/floats.h"
#endif

struct pair {
    double hi, lo;
};

/* A vector loop gathers its events as words, nonzero for "happened". */
struct events {
    uint64_t lost, out_of_range;
};

/* Below this the low part of a product is subnormal, and loses bits. */
#define SMALLEST 0x1p-968

FOLDED struct pair ordered_sum(double large, double small)
{
    double sum = large + small;
    return (struct pair){sum, small - (sum - large)};
}

FOLDED struct pair exact_sum(double a, double b)
{
    double sum = a + b, b_part = sum - a;
    return (struct pair){sum, (a - (sum - b_part)) + (b - b_part)};
}

FOLDED struct pair negated(struct pair x)
{
    return (struct pair){-x.hi, -x.lo};
}

/* All ones or none. Choosing by masks leaves the compiler no branches to keep a loop from vectorising. */
FOLDED uint64_t mask_of(bool condition)
{
    return -(uint64_t)condition;
}

FOLDED double choose_one(bool first, double a, double b)
{
    return f64_value((f64_bits(a) & mask_of(first)) | (f64_bits(b) & ~mask_of(first)));
}

FOLDED struct pair choose(bool first, struct pair a, struct pair b)
{
    return (struct pair){choose_one(first, a.hi, b.hi), choose_one(first, a.lo, b.lo)};
}

FOLDED bool is_finite(double x)
{
    return fabs(x) < INFINITY;
}

FOLDED bool is_regular(double x)
{
    return is_finite(x) & (x != 0);
}

FOLDED bool in_range(double x)
{
    return is_finite(x) & (fabs(x) >= SMALLEST);
}

FOLDED void note(uint64_t *event, bool happened)
{
    *event |= mask_of(happened);
}

/* The algorithms spoil signed zeros and infinities, which plain arithmetic gets right. */
FOLDED struct pair regular_or(struct pair x, double plain)
{
    return choose(is_regular(x.hi), x, (struct pair){plain, 0});
}

FOLDED struct pair regular_sum(struct pair a, struct pair b)
{
    struct pair high = exact_sum(a.hi, b.hi), low = exact_sum(a.lo, b.lo);
    struct pair sum = ordered_sum(high.hi, high.lo + low.hi);
    return ordered_sum(sum.hi, sum.lo + low.lo);
}

/* The cross terms are not fused, so that a * b equals b * a. */
FOLDED struct pair regular_product(struct pair a, struct pair b)
{
    double plain = a.hi * b.hi;
    return ordered_sum(plain, fma(a.hi, b.hi, -plain) + (a.hi * b.lo + a.lo * b.hi));
}

FOLDED struct pair add(struct pair a, struct pair b, struct events *events)
{
    struct pair sum = regular_sum(a, b);
    note(&events->out_of_range, is_finite(a.hi) & is_finite(b.hi) & !is_finite(sum.hi));
    return regular_or(sum, a.hi + b.hi);
}

FOLDED struct pair multiply(struct pair a, struct pair b, struct events *events)
{
    struct pair product = regular_product(a, b);
    note(&events->out_of_range, is_regular(a.hi) & is_regular(b.hi) & !in_range(product.hi));
    return regular_or(product, a.hi * b.hi);
}

FOLDED struct pair divide(struct pair a, struct pair b, struct events *events)
{
    double plain = a.hi / b.hi;
    double remainder = fma(-plain, b.lo, fma(-plain, b.hi, a.hi) + a.lo);
    struct pair quotient = ordered_sum(plain, remainder / b.hi);
    note(&events->out_of_range,
         is_regular(a.hi) & is_regular(b.hi) & !(in_range(quotient.hi) & in_range(a.hi)));
    return regular_or(quotient, plain);
}

FOLDED struct pair square_root(struct pair a, struct events *events)
{
    double plain = sqrt(a.hi);
    note(&events->out_of_range, (a.hi > 0) & (a.hi < SMALLEST));
    return regular_or(ordered_sum(plain, (fma(-plain, plain, a.hi) + a.lo) / (2 * plain)), plain);
}

FOLDED struct pair round_down(struct pair a)
{
    double whole = floor(a.hi);
    struct pair result = ordered_sum(whole, whole == a.hi ? floor(a.lo) : 0);
    return regular_or(result, is_regular(whole) ? copysign(0.0, whole) : whole);
}

FOLDED bool is_less(struct pair a, struct pair b)
{
    return (a.hi < b.hi) | ((a.hi == b.hi) & (a.lo < b.lo));
}

FOLDED struct pair minimum(struct pair a, struct pair b)
{
    bool minus_zero_first = (a.hi == 0) & (b.hi == 0) & (copysign(1.0, a.hi) < 0);
    return choose(is_less(a, b) | isnan(b.hi) | minus_zero_first, a, b);
}

/* The nearest f32, and the rest. */
FOLDED struct pair narrowed_to_f32(struct pair x)
{
    /* Rounded to odd first, hi rounds to a float as the whole value does. */
    uint64_t odd = (f64_bits(x.hi) - ((f64_bits(x.hi) ^ f64_bits(x.lo)) >> 63)) | 1;
    double stored = (float)(choose_one(x.lo == 0, x.hi, f64_value(odd)));
    return (struct pair){stored, (x.hi - stored) + x.lo};
}
