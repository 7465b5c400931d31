/* The MPFR system at the usual precisions, eight lanes at a time. Here Newton's method beats MPFR's division
 * and square root too. */
#include "number/multiple.h"

#if defined(__x86_64__) && !defined(FPCOMPARE_PLAIN_C)
#include "number/words_avx512.h"

#include "number/multiple_kernels.h"

STEP void multiply_and_cut(struct reals *r, const struct reals *a, const struct reals *b, size_t n)
{
    struct reals product;
    multiply(&product, a, b, n);
    resize(r, &product, 2 * n, n);
}

/* Newton's step toward 1/x or 1/sqrt(x), from `known` limbs of y to `wanted`; x has n. The steps are
 * y + y (1 - x y) and y + y (1 - x y^2) / 2. The bracket is tiny, so its product with y needs only `known`
 * limbs. */
STEP void refine(struct reals *y, size_t known, size_t wanted, const struct reals *x, size_t n, bool root)
{
    struct reals one, wide_y, power, error, step;
    one.limb[0] = ZERO + TOP_BIT;
    one.exponent = ZERO + 1;
    one.sign = ZERO;
    resize(&one, &one, 1, wanted);
    resize(&wide_y, y, known, wanted);
    resize(&power, x, n, wanted);
    multiply_and_cut(&power, &power, &wide_y, wanted);
    if (root)
        multiply_and_cut(&power, &power, &wide_y, wanted);
    power.sign ^= TOP_BIT;
    add(&error, &one, &power, wanted);
    resize(&error, &error, wanted + 1, known);
    multiply_and_cut(&step, &error, y, known);
    step.exponent -= (uint64_t)root;
    resize(&step, &step, known, wanted);
    add(y, &wide_y, &step, wanted);
    resize(y, y, wanted + 1, wanted);
}

/* From four limbs of x to five of 1/x or 1/sqrt(x), within 32 units of the last. The correct bits go from 51
 * to 101, 187 and 315. */
STEP void invert(struct reals *y, const struct reals *x, bool root)
{
    /* The start comes from a double with x's top bits. For a root it takes in an odd exponent, so the rest
     * halves. */
    vector odd = root ? x->exponent & 1 : ZERO;
    __m512d size = (__m512d)((x->limb[3] >> 11) + ((1021 + odd) << 52));
    vector estimate = (vector)(1 / (root ? _mm512_sqrt_pd(size) : size));
    y->limb[0] = estimate << 11 | TOP_BIT;
    y->exponent = (estimate >> 52) - 1022 - (vector)_mm512_srai_epi64((__m512i)x->exponent, root);
    y->sign = x->sign;
    refine(y, 1, 2, x, 4, root);
    refine(y, 2, 3, x, 4, root);
    refine(y, 3, 5, x, 4, root);
}

/* factor / x or factor / sqrt(x), in four limbs; without a factor, the reciprocal. The estimate has a fifth
 * limb, of which the last few bits may be wrong. It rounds as the exact value does unless that limb is about
 * a half. False if it is so in some lane, or if x is zero or a root's x negative. */
STEP bool estimate(struct reals *r, const struct reals *x, const struct reals *factor, bool root)
{
    const uint64_t doubt = 1024;
    bool has_zero = nonzero(x->limb[3]) != ALL, has_negative = nonzero(x->sign);
    if (has_zero || (root && has_negative))
        return false;
    invert(r, x, root);
    if (factor) {
        struct reals wide;
        resize(&wide, factor, 4, 5);
        multiply_and_cut(r, r, &wide, 5);
    }
    subset near_tie = below(r->limb[0] - (TOP_BIT - doubt), ZERO + 2 * doubt);
    if (near_tie)
        return false;
    shorten(r, 5, 4);
    return true;
}

/* These two are long, so all the forms share them. */
TARGET __attribute__((noinline)) static bool over(struct reals *r, const struct reals *x,
                                                  const struct reals *numerator)
{
    return estimate(r, x, numerator, false);
}

TARGET __attribute__((noinline)) static bool over_root(struct reals *r, const struct reals *x,
                                                       const struct reals *numerator)
{
    return estimate(r, x, numerator, true);
}

STEP bool evaluate(enum float_opcode code, struct reals *r, struct reals *x, size_t n)
{
    if (code == FLOAT_DIV || code == FLOAT_RCP)
        return code == FLOAT_DIV ? over(r, &x[1], &x[0]) : over(r, &x[0], NULL);
    if (code == FLOAT_SQRT || code == FLOAT_RSQRT)
        return over_root(r, &x[0], code == FLOAT_SQRT ? &x[0] : NULL);
    add_or_multiply(code, r, x, n);
    return true;
}

static float_kernel *kernel_for_the_rest(const struct number_system *system, const struct float_op *op)
{
    float_kernel *kernel = multiple_in_scalars(system, op);
    return kernel ? kernel : multiple_in_mpfr(op);
}

// clang-format off
#define ESTIMATED_FORMS(X, type, words) \
    X(DIV, type, type, 4, words) X(RCP, type, type, 4, words) X(SQRT, type, type, 4, words) \
    X(RSQRT, type, type, 4, words)
/* The default precision, half of it, and the double that checks it. */
#define COMMON_FORMS(X) \
    PRECISION_FORMS(X, 2, 3, 5) PRECISION_FORMS(X, 4, 5, 9) PRECISION_FORMS(X, 8, 9, 17) \
    ESTIMATED_FORMS(X, F64, 5) ESTIMATED_FORMS(X, F64, 9) ESTIMATED_FORMS(X, F32, 9)
// clang-format on
COMMON_FORMS(DEFINE_FORM)

float_kernel *multiple_in_vectors(const struct number_system *system, const struct float_op *op)
{
    if (!__builtin_cpu_supports("avx512ifma") || !__builtin_cpu_supports("avx512vbmi2"))
        return NULL;
    COMMON_FORMS(MATCH_FORM)
    return NULL;
}

#else

float_kernel *multiple_in_vectors(const struct number_system *system, const struct float_op *op)
{
    (void)system;
    (void)op;
    return NULL;
}

#endif
