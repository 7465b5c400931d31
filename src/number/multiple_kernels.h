/* Kernels of the MPFR system that compute in limbs.h. The results are MPFR's, bit for bit: both round the
 * exact result to nearest, ties to even. A group of lanes that holds anything but zeros and normal numbers is
 * left to another kernel, and so are the last few lanes of a run. `load` and `store` are multiple.c's codec
 * again, with choices by lane in place of branches. Throughout, n counts limbs and `words` counts the words
 * of a tail. */
#pragma once

#include "number/limbs.h"

/* The including file defines these two. The first says whether it has set r. */
STEP bool evaluate(enum float_opcode code, struct reals *r, struct reals *x, size_t n);
static float_kernel *kernel_for_the_rest(const struct number_system *system, const struct float_op *op);

/* Returns the lanes that are zero, or normal with a tail that fits. */
STEP subset load(struct reals *x, size_t n, struct scalar_type type, size_t words, vector bits,
                 const uint64_t *tails)
{
    unsigned fraction = format_fraction(type);
    uint64_t bias = (uint64_t)format_bias(type);
    vector magnitude = bits & (type_sign(type) - 1), word[MOST_WORDS] = {0};
    if (tails)
        load_tails(word, 1 + n * 64 / type.bits, tails, words);
    subset has_tail = nonzero(word[0]), is_number = nonzero(magnitude);
    UNROLLED
    for (size_t i = 0; i < n; i++) {
        vector limb = type.bits == 64 ? word[1 + i] : (word[1 + 2 * i] & UINT32_MAX) | word[2 + 2 * i] << 32;
        x->limb[i] = choose(has_tail, limb, ZERO);
    }
    vector top = choose(has_tail, x->limb[n - 1], bits << (63 - fraction) | TOP_BIT);
    /* One short of the exponent field, as in format_round. */
    vector field = choose(has_tail, word[0] + (bias - 2 - header_bias(type)), (magnitude >> fraction) - 1);
    x->limb[n - 1] = choose(is_number, top, ZERO);
    x->exponent = choose(is_number, field - (bias - 2), ZERO + EXPONENT_OF_ZERO);
    x->sign = bits << (64 - type.bits) & TOP_BIT;
    /* The bits are the top of the significand, or one more if the next bit is set. */
    vector step = magnitude - (field << fraction) - (top >> (63 - fraction));
    subset fits = below(step, (top >> (62 - fraction) & 1) + 1) & nonzero(top & TOP_BIT);
    subset is_normal = below(field, ZERO + (2 * bias - 1)), is_zero = (is_number | has_tail) ^ ALL;
    return (fits & is_normal) | is_zero;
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
    /* The bits are the value rounded to nearest, as in format_round. */
    vector kept = top >> (63 - fraction), rest = top << (fraction + 1) | one_if_nonzero(lower);
    vector cut = (x->sign >> (64 - type.bits)) + (field << fraction) + kept;
    store_vector(bits, choose(below(TOP_BIT - (kept & 1), rest), cut + 1, cut));

    /* With no rest the value is exact. Its lower limbs are zero then, and the header and top limb are made
     * so. */
    size_t used = 1 + n * 64 / type.bits;
    word[0] = choose(nonzero(rest), x->exponent + header_bias(type), ZERO);
    UNROLLED
    for (size_t i = 0; i + 1 < used; i++) {
        size_t at = i * type.bits;
        vector limb = at / 64 + 1 < n ? x->limb[at / 64] : choose(nonzero(rest), top, ZERO);
        word[1 + i] = limb >> at % 64 & type_mask(type);
    }
    store_tails(word, used, tails, words);
    return true;
}

/* A fused sum adds to the whole product, so that it too rounds only once. */
STEP void add_or_multiply(enum float_opcode code, struct reals *r, struct reals *x, size_t n)
{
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
}

/* Computes WIDTH lanes from `lane` on, or returns false with nothing written. */
STEP bool run_group(const struct float_op *op, size_t n, size_t words, size_t lane, struct column result,
                    const struct column *operands)
{
    struct reals x[3], r;
    subset ordinary = ALL;
    UNROLLED
    for (size_t i = 0; i < operation_arity(op); i++) {
        vector bits = load_vector(operands[i].bits + lane);
        if (operands[i].tail)
            ordinary &= load(&x[i], n, op->source, words, bits, operands[i].tail + lane * words);
        else
            ordinary &= load(&x[i], n, op->source, words, bits, NULL);
    }
    if (ordinary != ALL)
        return false;
    /* Exact operands have one limb, and their product needs no rounding. */
    if (op->code == FLOAT_MUL && n > 2 && !operands[0].tail && !operands[1].tail) {
        struct reals product;
        resize(&x[0], &x[0], n, 1);
        resize(&x[1], &x[1], n, 1);
        multiply(&product, &x[0], &x[1], 1);
        resize(&r, &product, 2, n);
        return store(&r, n, op->result, words, result.bits + lane, result.tail + lane * words);
    }
    /* A change of width keeps the value, and only stores it differently. */
    bool converts = op->code == FLOAT_CONVERT;
    if (!converts && !evaluate(op->code, &r, x, n))
        return false;
    return store(converts ? &x[0] : &r, n, op->result, words, result.bits + lane, result.tail + lane * words);
}

/* `form` is `op` as a constant. */
STEP unsigned run(const struct number_system *system, const struct float_op *op, const struct float_op *form,
                  size_t n, size_t words, struct lanes lanes, struct column result,
                  const struct column *operands)
{
    struct lane_run left[MAX_LANES];
    size_t left_count = 0;
    FOR_EACH_RUN(part, lanes) {
        size_t lane = part->begin, end = part->end;
        for (; lane + WIDTH <= end; lane += WIDTH)
            if (!run_group(form, n, words, lane, result, operands))
                left[left_count++] = (struct lane_run){(uint16_t)lane, (uint16_t)(lane + WIDTH)};
        if (lane < end)
            left[left_count++] = (struct lane_run){(uint16_t)lane, (uint16_t)end};
    }
    if (!left_count)
        return 0;
    return kernel_for_the_rest(system, op)(system, op, (struct lanes){left_count, left}, result, operands);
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
// clang-format on

#define DEFINE_FORM(opcode, to, from, n, words) \
    TARGET static FLOAT_KERNEL(opcode##_##to##_##n##_##words) \
    { \
        const struct float_op form = {.code = FLOAT_##opcode, .result = TYPE_##to, .source = TYPE_##from}; \
        return run(system, op, &form, n, words, lanes, result, operands); \
    }

/* In a function that has `system` and `op`. */
#define MATCH_FORM(opcode, to, from, n, words) \
    if (operation_matches(op, FLOAT_##opcode, TYPE_##to, TYPE_##from) && system->precision == 64 * (n) && \
        system->tail_words == (words) && !op->saturate) \
        return opcode##_##to##_##n##_##words;
