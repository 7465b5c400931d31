/* The codec of the MPFR system, and its choice of kernels. */
#include "number/multiple.h"

#include "number/wide_run.h"

FOLDED size_t limbs_for(size_t precision)
{
    return (precision + 63) / 64;
}

/* The precision that a tail has room for. Only a half may get less than the system's. */
FOLDED size_t kept_precision(const struct number_system *system, struct scalar_type type)
{
    size_t room = (system->tail_words - 1) * type.bits;
    return room < system->precision ? room : system->precision;
}

/* The words of a tail that hold the significand. */
FOLDED size_t significand_words(const struct number_system *system, struct scalar_type type)
{
    size_t all = limbs_for(system->precision) * 64 / type.bits;
    return all < system->tail_words ? all : system->tail_words - 1;
}

/* Packs narrow words into limbs. They fill the top, and any limbs or parts below them are zero. */
FOLDED void join_words(mp_limb_t *limbs, size_t count, const uint64_t *words, size_t word_count,
                       struct scalar_type type)
{
    size_t per_limb = 64 / type.bits, missing = count * per_limb - word_count;
    for (size_t i = 0; i < count; i++) {
        mp_limb_t limb = 0;
        for (size_t part = 0, at = i * per_limb; part < per_limb; part++, at++) {
            uint64_t word = at < missing ? 0 : words[at - missing] & type_mask(type);
            limb |= word << (part * type.bits % 64);
        }
        limbs[i] = limb;
    }
}

/* Math libraries scale a float by working on its exponent field. Gives x the exponent of the bits, and
 * returns whether it then fits them. */
static bool take_exponent_of_bits(mpfr_ptr x, struct scalar_type type, uint64_t bits)
{
    if (format_class(type, bits) != CLASS_NORMAL)
        return false;
    mpfr_exp_t exponent = format_exponent_field(type, bits) - format_bias(type) + 1;
    mpfr_set_exp(x, exponent);
    /* A value just below a power of two rounds up to it. */
    if (wide_to_bits(x, type, ROUND_NEAREST) != bits)
        mpfr_set_exp(x, exponent - 1);
    return wide_to_bits(x, type, ROUND_NEAREST) == bits;
}

/* An f64 is not copied: x points into its tail. Integer work may have left anything there, so the tail is
 * used only if it is a valid MPFR number and rounds to the bits. */
FOLDED unsigned load(const struct number_system *system, struct scalar_type type, uint64_t bits,
                     const uint64_t *tail, mpfr_ptr x)
{
    if (!tail || !tail[0]) {
        wide_from_bits(x, type, bits);
        return 0;
    }
    size_t count = limbs_for(system->precision), words = significand_words(system, type);
    mp_limb_t *room = mpfr_custom_get_significand(x), *limbs = (mp_limb_t *)tail + 1;
    if (type.bits < 64) {
        limbs = room;
        join_words(limbs, count, tail + 1, words, type);
    }
    int64_t exponent = (int64_t)(tail[0] - header_bias(type));
    uint64_t unused = (UINT64_C(1) << (64 * count - system->precision)) - 1;
    bool in_range = exponent >= MPFR_EMIN_DEFAULT && exponent <= MPFR_EMAX_DEFAULT;
    bool is_normalised = limbs[count - 1] >> 63, has_stray_bits = limbs[0] & unused;
    if (in_range && is_normalised && !has_stray_bits) {
        int kind = bits & type_sign(type) ? -MPFR_REGULAR_KIND : MPFR_REGULAR_KIND;
        mpfr_custom_init_set(x, kind, exponent, system->precision, limbs);
        if (wide_to_bits(x, type, ROUND_NEAREST) == bits || take_exponent_of_bits(x, type, bits))
            return 0;
    }
    mpfr_custom_init_set(x, MPFR_ZERO_KIND, 0, system->precision, room);
    wide_from_bits(x, type, bits);
    return FLOAT_LOST_TAIL;
}

FOLDED bool is_value_of_type(mpfr_srcptr x, struct scalar_type type)
{
    if (!mpfr_regular_p(x))
        return true;
    /* Nearly all values fail the first, quicker test. */
    const mp_limb_t *limbs = mpfr_custom_get_significand(x);
    bool top_limb_is_short = limbs[limb_count(x) - 1] << (format_fraction(type) + 1) == 0;
    return top_limb_is_short && wide_to_bits(x, type, ROUND_DOWN) == wide_to_bits(x, type, ROUND_UP);
}

FOLDED unsigned store(const struct number_system *system, struct scalar_type type, mpfr_ptr x, uint64_t *bits,
                      uint64_t *tail)
{
    size_t kept = kept_precision(system, type);
    if (kept < system->precision) {
        mp_limb_t short_limbs[MAX_LIMBS];
        mpfr_t shortened;
        mpfr_custom_init_set(shortened, MPFR_ZERO_KIND, 0, (mpfr_prec_t)kept, short_limbs);
        mpfr_set(shortened, x, MPFR_RNDN);
        mpfr_set(x, shortened, MPFR_RNDN);
    }
    *bits = wide_to_bits(x, type, ROUND_NEAREST);
    size_t count = limbs_for(system->precision), words = significand_words(system, type);
    const mp_limb_t *limbs = mpfr_custom_get_significand(x);
    bool is_exact = is_value_of_type(x, type);
    uint64_t header = is_exact ? 0 : header_bias(type) + (uint64_t)mpfr_get_exp(x);
    bool header_fits = header != 0 && header <= type_mask(type);
    if (is_exact || !header_fits) {
        memset(tail, 0, system->tail_words * sizeof *tail);
        return is_exact ? 0 : FLOAT_LOST_TAIL;
    }
    tail[0] = header;
    /* `at` is the place, in the significand, of the lowest bit of each word. */
    for (size_t i = 0, at = 64 * count - words * type.bits; i + 1 < system->tail_words; i++, at += type.bits)
        tail[1 + i] = i < words ? limbs[at / 64] >> at % 64 & type_mask(type) : 0;
    return 0;
}

static const struct tail_codec codec = {load, store};

static FLOAT_KERNEL(any_form)
{
    return wide_run(codec, system, op, lanes, result, operands);
}

static FLOAT_KERNEL(marked_form)
{
    return run_marked_operation(any_form, system, op, lanes, result, operands);
}

/* X(opcode, type) for each form with a loop of its own. */
// clang-format off
#define TYPE_FORMS(X, type) \
    X(ADD, type) X(SUB, type) X(MUL, type) X(FMA, type) X(DIV, type) X(RCP, type) X(SQRT, type) \
    X(MIN, type) X(MAX, type) X(COMPARE, type)
#define COMMON_FORMS(X) \
    TYPE_FORMS(X, F64) TYPE_FORMS(X, F32)
// clang-format on

#define DEFINE_FORM(opcode, type) \
    static FLOAT_KERNEL(opcode##_##type) \
    { \
        const struct float_op form = {.code = FLOAT_##opcode, \
                                      .result = TYPE_##type, \
                                      .source = TYPE_##type, \
                                      .rounding = op->rounding, \
                                      .accepted = op->accepted}; \
        return wide_run(codec, system, &form, lanes, result, operands); \
    }
COMMON_FORMS(DEFINE_FORM)

float_kernel *multiple_in_mpfr(const struct float_op *op)
{
    if (op->saturate || op->propagates_nan)
        return any_form;
#define MATCH_FORM(opcode, type) \
    if (operation_matches(op, FLOAT_##opcode, TYPE_##type, TYPE_##type)) \
        return opcode##_##type;
    COMMON_FORMS(MATCH_FORM)
    return any_form;
}

static float_kernel *select_kernel(const struct number_system *system, const struct float_op *op)
{
    if (!operation_is_valid(op))
        return NULL;
    if (may_round_on_purpose(op))
        return marked_form;
    float_kernel *kernel = wide_select(op);
    if (!kernel)
        kernel = multiple_in_vectors(system, op);
    if (!kernel)
        kernel = multiple_in_scalars(system, op);
    return kernel ? kernel : multiple_in_mpfr(op);
}

static double residual(const struct number_system *system, struct scalar_type type, uint64_t bits,
                       const uint64_t *tail)
{
    return wide_residual(&codec, system, type, bits, tail);
}

struct number_system number_mpfr(unsigned precision, bool narrow)
{
    g_assert(precision >= MIN_PRECISION && precision <= MAX_PRECISION);
    return (struct number_system){.tail_words = 1 + limbs_for(precision) * (narrow ? 2 : 1),
                                  .precision = precision,
                                  .select = select_kernel,
                                  .residual = residual};
}

double number_mpfr_cost(unsigned precision)
{
    return pow(precision / 256.0, 1.4);
}

double number_mpfr_pace(unsigned precision)
{
    struct number_system system = number_mpfr(precision, false);
    const struct float_op add = {.code = FLOAT_ADD, .result = TYPE_F64, .source = TYPE_F64};
    double at_256_bits = 2.5e7;
    if (multiple_in_vectors(&system, &add))
        at_256_bits = 2e8;
    else if (multiple_in_scalars(&system, &add))
        at_256_bits = 5e7;
    return at_256_bits / number_mpfr_cost(precision);
}
