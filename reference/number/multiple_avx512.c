/* Arithmetic and changes of width at the usual precisions, eight lanes at a time with AVX-512. The
 * results are MPFR's, bit for bit: both round the exact result to nearest, ties to even. Eight lanes that
 * hold anything but zeros and normal numbers are left to MPFR, and so are the last few of a run. */
#include "number/multiple.h"

#if defined(__x86_64__) && !defined(FPCOMPARE_PLAIN_C)
#include "number/limbs_avx512.h"

/* Element i of the result is element at[i] of the `count` vectors. All is constant but their contents. */
STEP vector pick(const vector *from, size_t count, vector at)
{
    vector result = ZERO, where = LANE_NUMBERS;
    bool is_first = true;
    UNROLLED
    for (size_t i = 0; i < count; i++) {
        vector here = (vector)(at / WIDTH == i);
        if (!(here[0] | here[1] | here[2] | here[3] | here[4] | here[5] | here[6] | here[7]))
            continue;
        vector index = (here & (at % WIDTH + WIDTH)) | (~here & where);
        result = is_first
                     ? from[i]
                     : (vector)_mm512_permutex2var_epi64((__m512i)result, (__m512i)index, (__m512i)from[i]);
        where = is_first ? at % WIDTH : LANE_NUMBERS;
        is_first = false;
    }
    return result;
}

/* Returns the lanes that are zero, or normal with a tail that fits. */
STEP subset load(struct reals *x, size_t n, struct scalar_type type, size_t words, vector bits,
                 const uint64_t *tails)
{
    unsigned fraction = format_fraction(type);
    uint64_t bias = (uint64_t)format_bias(type);
    vector magnitude = bits & (type_sign(type) - 1), rows[MOST_WORDS], word[MOST_WORDS];
    UNROLLED
    for (size_t i = 0; i < words; i++)
        rows[i] = tails ? (vector)_mm512_loadu_si512(tails + i * WIDTH) : ZERO;
    size_t used = 1 + n * 64 / type.bits;
    UNROLLED
    for (size_t i = 0; i < used; i++)
        word[i] = tails ? pick(rows, words, LANE_NUMBERS * words + i) : ZERO;
    subset has_tail = nonzero(word[0]), is_number = nonzero(magnitude);
    UNROLLED
    for (size_t i = 0; i < n; i++)
        x->limb[i] = choose(
            has_tail, type.bits == 64 ? word[1 + i] : (word[1 + 2 * i] & UINT32_MAX) | word[2 + 2 * i] << 32,
            ZERO);
    vector top = choose(has_tail, x->limb[n - 1], bits << (63 - fraction) | TOP_BIT);
    /* One short of the exponent field, as in format_round. */
    vector field = choose(has_tail, word[0] + (bias - 2 - header_bias(type)), (magnitude >> fraction) - 1);
    x->limb[n - 1] = choose(is_number, top, ZERO);
    x->exponent = choose(is_number, field - (bias - 2), ZERO + EXPONENT_OF_ZERO);
    x->sign = bits << (64 - type.bits) & TOP_BIT;
    /* The bits are the top of the significand, or one more if the next bit is set. */
    vector step = magnitude - (field << fraction) - (top >> (63 - fraction));
    subset fits = below(step, (top >> (62 - fraction) & 1) + 1) & nonzero(top & TOP_BIT);
    return (fits & below(field, ZERO + (2 * bias - 1))) | (subset) ~(is_number | has_tail);
}

/* False, with nothing written, unless every lane is zero or normal. */
STEP bool store(const struct reals *x, size_t n, struct scalar_type type, size_t words, uint64_t *bits,
                uint64_t *tails)
{
    unsigned fraction = format_fraction(type);
    uint64_t bias = (uint64_t)format_bias(type);
    vector top = x->limb[n - 1], field = choose(nonzero(top), x->exponent + (bias - 2), ZERO);
    if (below(field, ZERO + (2 * bias - 1)) != ALL)
        return false;
    vector lower = ZERO, word[MOST_WORDS];
    UNROLLED
    for (size_t i = 0; i + 1 < n; i++)
        lower |= x->limb[i];
    vector kept = top >> (63 - fraction), rest = top << (fraction + 1) | one_if_nonzero(lower);
    vector cut = (x->sign >> (64 - type.bits)) + (field << fraction) + kept;
    _mm512_storeu_si512(bits, (__m512i)choose(below(TOP_BIT - (kept & 1), rest), cut + 1, cut));

    size_t used = 1 + n * 64 / type.bits;
    word[0] = choose(nonzero(rest), x->exponent + header_bias(type), ZERO);
    UNROLLED
    for (size_t i = 0; i + 1 < used; i++) {
        size_t at = i * type.bits;
        vector limb = at / 64 + 1 < n ? x->limb[at / 64] : choose(nonzero(rest), top, ZERO);
        word[1 + i] = limb >> at % 64 & type_mask(type);
    }
    UNROLLED
    for (size_t i = 0; i < words; i++) {
        vector at = LANE_NUMBERS + i * WIDTH, is_used = (vector)(at % words < used);
        _mm512_storeu_si512(tails + i * WIDTH,
                            (__m512i)(pick(word, used, at % words * WIDTH + at / words) & is_used));
    }
    return true;
}

/* A quotient or root of four limbs. False if some lane is special, or too near a tie for the estimate to
 * tell. */
STEP bool estimate(struct reals *r, const struct reals *x, const struct reals *factor, bool root)
{
    const uint64_t doubt = 1024;
    if (nonzero(x->limb[3]) != ALL || (root && nonzero(x->sign)))
        return false;
    invert(r, x, root);
    if (factor) {
        struct reals wide;
        resize(&wide, factor, 4, 5);
        multiply_and_cut(r, r, &wide, 5);
    }
    if (below(r->limb[0] - (TOP_BIT - doubt), ZERO + 2 * doubt))
        return false;
    shorten(r, 5, 4);
    return true;
}

/* These two are long, so all the forms share them. */
AVX512 __attribute__((noinline)) static bool over(struct reals *r, const struct reals *x,
                                                  const struct reals *numerator)
{
    return estimate(r, x, numerator, false);
}

AVX512 __attribute__((noinline)) static bool over_root(struct reals *r, const struct reals *x,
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
    if (code == FLOAT_MUL) {
        multiply(r, &x[0], &x[1], n);
        shorten(r, 2 * n, n);
    } else if (code == FLOAT_FMA) {
        struct reals product;
        multiply(&product, &x[0], &x[1], n);
        resize(&x[2], &x[2], n, 2 * n);
        add(r, &product, &x[2], 2 * n);
        shorten(r, 2 * n + 1, n);
    } else {
        x[1].sign ^= code == FLOAT_SUB ? TOP_BIT : 0;
        add(r, &x[0], &x[1], n);
        shorten(r, n + 1, n);
    }
    return true;
}

STEP bool run_eight(const struct float_op *op, size_t n, size_t words, size_t lane, struct column result,
                    const struct column *operands)
{
    struct reals x[3], r;
    subset ordinary = ALL;
    UNROLLED
    for (size_t i = 0; i < operation_arity(op); i++) {
        vector bits = (vector)_mm512_loadu_si512(operands[i].bits + lane);
        if (operands[i].tail)
            ordinary &= load(&x[i], n, op->source, words, bits, operands[i].tail + lane * words);
        else
            ordinary &= load(&x[i], n, op->source, words, bits, NULL);
        if (operation_adds(op, i))
            ordinary &= nonzero((bits ^ format_rounding_bits(op->source)) & format_rounding_mask(op->source));
    }
    if (ordinary != ALL || (op->code != FLOAT_CONVERT && !evaluate(op->code, &r, x, n)))
        return false;
    return store(op->code == FLOAT_CONVERT ? &x[0] : &r, n, op->result, words, result.bits + lane,
                 result.tail + lane * words);
}

STEP unsigned run(const struct number_system *system, const struct float_op *op, const struct float_op *form,
                  size_t n, size_t words, struct lanes lanes, struct column result,
                  const struct column *operands)
{
    struct lane_run left[MAX_LANES];
    size_t left_count = 0;
    FOR_EACH_RUN(part, lanes) {
        size_t lane = part->begin, end = part->end;
        for (; lane + WIDTH <= end; lane += WIDTH)
            if (!run_eight(form, n, words, lane, result, operands))
                left[left_count++] = (struct lane_run){(uint16_t)lane, (uint16_t)(lane + WIDTH)};
        if (lane < end)
            left[left_count++] = (struct lane_run){(uint16_t)lane, (uint16_t)end};
    }
    return left_count ? multiple_in_mpfr(op)(system, op, (struct lanes){left_count, left}, result, operands)
                      : 0;
}

/* X(opcode, result, source, limbs, tail words) */
// clang-format off
#define ARITHMETIC_FORMS(X, type, n, words) \
    X(ADD, type, type, n, words) X(SUB, type, type, n, words) X(MUL, type, type, n, words) \
    X(FMA, type, type, n, words)
#define PRECISION_FORMS(X, n, words, narrow_words) \
    ARITHMETIC_FORMS(X, F64, n, words) ARITHMETIC_FORMS(X, F64, n, narrow_words) \
    ARITHMETIC_FORMS(X, F32, n, narrow_words) X(CONVERT, F64, F32, n, narrow_words) \
    X(CONVERT, F32, F64, n, narrow_words)
#define ESTIMATED_FORMS(X, type, words) \
    X(DIV, type, type, 4, words) X(RCP, type, type, 4, words) X(SQRT, type, type, 4, words) \
    X(RSQRT, type, type, 4, words)
/* The default precision, half of it, and the double that checks it. */
#define COMMON_FORMS(X) \
    PRECISION_FORMS(X, 2, 3, 5) PRECISION_FORMS(X, 4, 5, 9) PRECISION_FORMS(X, 8, 9, 17) \
    ESTIMATED_FORMS(X, F64, 5) ESTIMATED_FORMS(X, F64, 9) ESTIMATED_FORMS(X, F32, 9)
// clang-format on

#define DEFINE_FORM(opcode, to, from, n, words) \
    AVX512 static FLOAT_KERNEL(opcode##_##to##_##n##_##words) \
    { \
        const struct float_op form = {.code = FLOAT_##opcode, .result = TYPE_##to, .source = TYPE_##from}; \
        return run(system, op, &form, n, words, lanes, result, operands); \
    }
COMMON_FORMS(DEFINE_FORM)

float_kernel *multiple_in_vectors(const struct number_system *system, const struct float_op *op)
{
    if (op->saturate || !__builtin_cpu_supports("avx512ifma") || !__builtin_cpu_supports("avx512vbmi2"))
        return NULL;
#define MATCH_FORM(opcode, to, from, n, words) \
    if (operation_matches(op, FLOAT_##opcode, TYPE_##to, TYPE_##from) && system->precision == 64 * (n) && \
        system->tail_words == (words)) \
        return opcode##_##to##_##n##_##words;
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
