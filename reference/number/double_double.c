/* Double-double: a value is its bits plus a double, the residual, which is stored as if the value were
 * positive. An f32 keeps the residual's halves in two words. Arithmetic follows Joldes, Muller and
 * Popescu's algorithms, with relative errors below 2^-102; the rest is MPFR's. */
#include "number/wide_run.h"

#include <glib.h>

struct pair {
    double hi, lo;
};

/* A vector loop gathers its events as words, nonzero for "happened". */
struct events {
    uint64_t lost, out_of_range;
};

/* Below this the low part of a product is subnormal, and loses bits. */
#define SMALLEST 0x1p-968

static _Alignas(64) const uint64_t NO_TAILS[2 * MAX_LANES];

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
    return regular_or(result, is_regular(whole) ? copysign(0, whole) : whole);
}

FOLDED struct pair round_to_whole(struct pair a, enum rounding rounding)
{
    return choose((rounding == ROUND_TO_ZERO) & (a.hi < 0), negated(round_down(negated(a))), round_down(a));
}

FOLDED bool is_less(struct pair a, struct pair b)
{
    return (a.hi < b.hi) | ((a.hi == b.hi) & (a.lo < b.lo));
}

FOLDED struct pair minimum(struct pair a, struct pair b)
{
    bool minus_zero_first = (a.hi == 0) & (b.hi == 0) & (copysign(1, a.hi) < 0);
    return choose(is_less(a, b) | isnan(b.hi) | minus_zero_first, a, b);
}

FOLDED uint64_t relation(struct pair a, struct pair b)
{
    uint64_t neither = a.hi == b.hi ? RELATION_EQUAL : RELATION_UNORDERED;
    return is_less(a, b) ? RELATION_LESS : is_less(b, a) ? RELATION_GREATER : neither;
}

FOLDED struct pair unpack(struct scalar_type type, uint64_t bits, const uint64_t *tail, struct events *events)
{
    double stored = format_value(type, bits);
    uint64_t word = type.bits == 64 ? tail[0] : tail[0] | tail[1] << 32;
    uint64_t sign = f64_bits(stored) & type_sign(TYPE_F64);
    double residual = f64_value(word ^ sign);
    /* Rounding an f32's residual can make a tie of what was just below one. */
    double back = type.bits == 64 ? stored + residual : (float)(stored + residual * (1 - 0x1p-20));
    uint64_t kept = word & mask_of(back == stored);
    events->lost |= kept ^ word;
    residual = f64_value(kept ^ sign);
    return type.bits == 64 ? (struct pair){stored, residual}
                           : regular_or(ordered_sum(stored, residual), stored);
}

/* Returns the bits. With `rounds`, they are all that is kept. */
FOLDED uint64_t pack(struct scalar_type type, size_t words, struct pair x, bool rounds, uint64_t *tail,
                     struct events *events)
{
    double stored = x.hi, residual = x.lo;
    if (type.bits == 32) {
        /* Rounded to odd first, hi rounds to a float as the whole value does. */
        uint64_t odd = (f64_bits(x.hi) - ((f64_bits(x.hi) ^ f64_bits(x.lo)) >> 63)) | 1;
        stored = (float)(choose_one(x.lo == 0, x.hi, f64_value(odd)));
        residual = choose_one(is_finite(stored), (x.hi - stored) + x.lo, 0);
        note(&events->out_of_range, is_finite(x.hi) & !is_finite(stored));
    }
    uint64_t word =
        (f64_bits(residual) ^ (f64_bits(stored) & type_sign(TYPE_F64))) & ~mask_of((residual == 0) | rounds);
    tail[0] = word & type_mask(type);
    if (words == 2)
        tail[1] = type.bits == 32 ? word >> 32 : 0;
    return type.bits == 64 ? f64_bits(stored) : f32_bits((float)stored);
}

FOLDED unsigned event_set(struct events events)
{
    return (events.lost ? FLOAT_LOST_TAIL : 0) | (events.out_of_range ? FLOAT_OUT_OF_RANGE : 0);
}

FOLDED bool is_rounding_constant(struct scalar_type type, struct pair x)
{
    return (fabs(x.hi) == format_rounding_constant(type)) & (x.lo == 0);
}

FOLDED bool rounds_by_addition(const struct float_op *op, struct pair a, struct pair b, struct pair c)
{
    if (op->code == FLOAT_ADD || op->code == FLOAT_SUB)
        return is_rounding_constant(op->source, a) | is_rounding_constant(op->source, b);
    return op->code == FLOAT_FMA && is_rounding_constant(op->source, c);
}

FOLDED struct pair evaluate(const struct float_op *op, struct pair a, struct pair b, struct pair c,
                            struct events *events)
{
    const struct pair one = {1, 0};
    switch (op->code) {
    case FLOAT_ADD: return add(a, b, events);
    case FLOAT_SUB: return add(a, negated(b), events);
    case FLOAT_MUL: return multiply(a, b, events);
    case FLOAT_FMA: return add(multiply(a, b, events), c, events);
    case FLOAT_DIV: return divide(a, b, events);
    case FLOAT_RCP: return divide(one, a, events);
    case FLOAT_SQRT: return square_root(a, events);
    case FLOAT_RSQRT: return divide(one, square_root(a, events), events);
    case FLOAT_MIN: return minimum(a, b);
    case FLOAT_MAX: return negated(minimum(negated(a), negated(b)));
    case FLOAT_ROUND_TO_INTEGER:
    case FLOAT_TO_INTEGER: return round_to_whole(a, op->rounding);
    default: return a;
    }
}

FOLDED unsigned run(const struct float_op *op, size_t words, struct lanes lanes, struct column result,
                    const struct column *operands)
{
    size_t arity = operation_arity(op);
    struct column x = operands[0], y = operands[arity > 1], z = operands[arity - 1];
    const uint64_t *x_tail = x.tail ? x.tail : NO_TAILS, *y_tail = y.tail ? y.tail : NO_TAILS;
    const uint64_t *z_tail = z.tail ? z.tail : NO_TAILS;
    struct events events = {0};
    FOR_EACH_RUN(part, lanes) {
        size_t begin = part->begin, end = part->end;
        INDEPENDENT_LANES
        for (size_t lane = begin; lane < end; lane++) {
            struct events here = {0};
            struct pair a = unpack(op->source, x.bits[lane], x_tail + lane * words, &here);
            struct pair b = unpack(op->source, y.bits[lane], y_tail + lane * words, &here);
            struct pair c = unpack(op->source, z.bits[lane], z_tail + lane * words, &here);
            struct pair r = evaluate(op, a, b, c, &here);
            if (op->code == FLOAT_COMPARE)
                result.bits[lane] = (relation(a, b) & op->accepted) != 0;
            else if (op->code == FLOAT_TO_INTEGER)
                result.bits[lane] = clamp_to_integer(op->result, op->source, r.hi);
            else
                result.bits[lane] = pack(op->result, words, r, rounds_by_addition(op, a, b, c),
                                         result.tail + lane * words, &here);
            events.lost |= here.lost;
            events.out_of_range |= here.out_of_range;
        }
    }
    return event_set(events);
}

/* Sums and products of doubles are most of the work, and nearly all are ordinary: finite, in range, with
 * tails that fit. They are computed as if that were so, which takes half the instructions, and any doubt is
 * noted. */
struct doubts {
    uint64_t any;           /* nonzero after a doubt */
    uint64_t from_rounding; /* zero after a term that is the rounding constant */
};

struct stored {
    uint64_t bits, tail;
};

#define SIGN type_sign(TYPE_F64)

/* With the given sign, which the value itself does not have. */
FOLDED struct pair unpack_ordinary(uint64_t bits, uint64_t word, bool is_exact, struct doubts *doubts)
{
    struct pair x = {f64_value(bits), is_exact ? 0 : f64_value(word ^ (bits & SIGN))};
    if (!is_exact)
        doubts->any |= f64_bits(x.hi + x.lo) ^ bits;
    return x;
}

FOLDED struct stored ordinary_result(enum float_opcode code, struct stored x, struct stored y,
                                     bool y_is_exact, struct doubts *doubts)
{
    uint64_t x_size = x.bits & ~SIGN, y_size = y.bits & ~SIGN;
    if (code == FLOAT_MUL) {
        struct pair r = regular_product(unpack_ordinary(x_size, x.tail, false, doubts),
                                        unpack_ordinary(y_size, y.tail, y_is_exact, doubts));
        doubts->any |= f64_bits(r.lo - r.lo) | (r.hi < SMALLEST ? MIN(x_size, y_size) : 0);
        return (struct stored){f64_bits(r.hi) | ((x.bits ^ y.bits) & SIGN), f64_bits(r.lo)};
    }
    y.bits ^= code == FLOAT_SUB ? SIGN : 0;
    struct pair r = regular_sum(unpack_ordinary(x.bits, x.tail, false, doubts),
                                unpack_ordinary(y.bits, y.tail, y_is_exact, doubts));
    uint64_t constant = format_rounding_bits(TYPE_F64);
    doubts->from_rounding = MIN(doubts->from_rounding, MIN(x_size ^ constant, y_size ^ constant));
    doubts->any |= f64_bits(r.lo - r.lo);
    /* Only -0 + -0 is -0, and a tail of -0 becomes +0. */
    return (struct stored){f64_bits(r.hi) | (x.bits & y.bits & SIGN),
                           f64_bits(f64_value(f64_bits(r.lo) ^ (f64_bits(r.hi) & SIGN)) + 0.0)};
}

FOLDED bool loop_if_ordinary(enum float_opcode code, struct lanes lanes, struct column result,
                             struct column x, struct column y, bool y_is_exact)
{
    struct doubts doubts = {0, UINT64_MAX};
    FOR_EACH_RUN(part, lanes) {
        size_t begin = part->begin, end = part->end;
        INDEPENDENT_LANES
        for (size_t lane = begin; lane < end; lane++) {
            struct stored r = ordinary_result(code, (struct stored){x.bits[lane], x.tail[lane]},
                                              (struct stored){y.bits[lane], y_is_exact ? 0 : y.tail[lane]},
                                              y_is_exact, &doubts);
            result.bits[lane] = r.bits;
            result.tail[lane] = r.tail;
        }
    }
    return !doubts.any && doubts.from_rounding;
}

/* If it fails, the operands are as they were. */
FOLDED bool run_if_ordinary(enum float_opcode code, struct lanes lanes, struct column result,
                            const struct column *operands)
{
    bool swaps = code != FLOAT_SUB && !operands[0].tail;
    struct column x = operands[swaps], y = operands[!swaps];
    x.tail = x.tail ? x.tail : (uint64_t *)NO_TAILS;
    _Alignas(64) uint64_t bits[MAX_LANES], tail[MAX_LANES];
    struct column to = result.bits == x.bits || result.bits == y.bits ? (struct column){bits, tail} : result;
    if (!(y.tail ? loop_if_ordinary(code, lanes, to, x, y, false)
                 : loop_if_ordinary(code, lanes, to, x, y, true)))
        return false;
    if (to.bits != result.bits)
        FOR_EACH_LANE(lane, lanes) {
            result.bits[lane] = bits[lane];
            result.tail[lane] = tail[lane];
        }
    return true;
}

/* X(opcode, result, source, rounding, tail words) for each form that has a vector loop. */
// clang-format off
#define SAME_TYPE_FORMS(X, type, words) \
    X(ADD, type, type, NEAREST, words) X(SUB, type, type, NEAREST, words) \
    X(MUL, type, type, NEAREST, words) X(FMA, type, type, NEAREST, words) \
    X(DIV, type, type, NEAREST, words) X(RCP, type, type, NEAREST, words) \
    X(SQRT, type, type, NEAREST, words) X(RSQRT, type, type, NEAREST, words) \
    X(MIN, type, type, NEAREST, words) X(MAX, type, type, NEAREST, words) \
    X(COMPARE, type, type, NEAREST, words) X(ROUND_TO_INTEGER, type, type, DOWN, words) \
    X(ROUND_TO_INTEGER, type, type, TO_ZERO, words) X(TO_INTEGER, S32, type, TO_ZERO, words)
#define COMMON_FORMS(X) \
    SAME_TYPE_FORMS(X, F64, 1) SAME_TYPE_FORMS(X, F64, 2) SAME_TYPE_FORMS(X, F32, 2) \
    X(CONVERT, F64, F32, NEAREST, 2) X(CONVERT, F32, F64, NEAREST, 2)
// clang-format on

#define DEFINE_FORM(opcode, to, from, mode, words) \
    VECTORISED static FLOAT_KERNEL(opcode##_##to##_##from##_##mode##_##words) \
    { \
        const struct float_op form = {.code = FLOAT_##opcode, \
                                      .result = TYPE_##to, \
                                      .source = TYPE_##from, \
                                      .rounding = ROUND_##mode, \
                                      .accepted = op->accepted}; \
        if ((words) == 1 && form.code <= FLOAT_MUL && run_if_ordinary(form.code, lanes, result, operands)) \
            return 0; \
        return run(&form, words, lanes, result, operands); \
    }
COMMON_FORMS(DEFINE_FORM)

static bool has_room(const struct number_system *system, struct scalar_type type)
{
    return system->tail_words * type.bits >= 64;
}

static unsigned load(const struct number_system *system, struct scalar_type type, uint64_t bits,
                     const uint64_t *tail, mpfr_ptr x)
{
    if (!tail || !has_room(system, type)) {
        wide_from_bits(x, type, bits);
        return 0;
    }
    struct events events = {0};
    struct pair value = unpack(type, bits, tail, &events);
    wide_from_bits(x, TYPE_F64, f64_bits(value.hi));
    if (value.lo != 0)
        mpfr_add_d(x, x, value.lo, MPFR_RNDN);
    return event_set(events);
}

static unsigned store(const struct number_system *system, struct scalar_type type, mpfr_ptr x, uint64_t *bits,
                      uint64_t *tail)
{
    if (!has_room(system, type)) {
        *bits = wide_to_bits(x, type, ROUND_NEAREST);
        memset(tail, 0, system->tail_words * sizeof *tail);
        return mpfr_regular_p(x) && mpfr_cmp_d(x, format_value(type, *bits)) ? FLOAT_OUT_OF_RANGE : 0;
    }
    struct pair value = {f64_value(wide_to_bits(x, TYPE_F64, ROUND_NEAREST)), 0};
    struct events events = {.out_of_range = mpfr_regular_p(x) && !in_range(value.hi)};
    if (in_range(value.hi)) {
        mpfr_sub_d(x, x, value.hi, MPFR_RNDN);
        value =
            regular_or(ordered_sum(value.hi, f64_value(wide_to_bits(x, TYPE_F64, ROUND_NEAREST))), value.hi);
    }
    *bits = pack(type, system->tail_words, value, false, tail, &events);
    return event_set(events);
}

static const struct tail_codec codec = {load, store};

static FLOAT_KERNEL(in_mpfr)
{
    return wide_run(codec, system, op, lanes, result, operands);
}

static float_kernel *select_kernel(const struct number_system *system, const struct float_op *op)
{
    if (!operation_is_valid(op))
        return NULL;
    float_kernel *shared = wide_select(op);
    if (shared)
        return shared;
    if (op->saturate || op->propagates_nan)
        return in_mpfr;
#define MATCH_FORM(opcode, to, from, mode, words) \
    if (operation_matches(op, FLOAT_##opcode, TYPE_##to, TYPE_##from) && op->rounding == ROUND_##mode && \
        system->tail_words == (words)) \
        return opcode##_##to##_##from##_##mode##_##words;
    COMMON_FORMS(MATCH_FORM)
    return in_mpfr;
}

VECTORISED static size_t accumulate(const struct number_system *system, const struct float_op *op,
                                    const struct scattered_terms *shared)
{
    enum { PREFETCH_DISTANCE = 24 };
    const struct scattered_terms terms = *shared;
    if (op->result.bits != 64 || system->tail_words != 1)
        return 0;
    for (size_t i = 0; i < terms.count; i++) {
        size_t term = terms.order[i], offset = terms.offsets[term];
        size_t ahead = terms.offsets[terms.order[MIN(i + PREFETCH_DISTANCE, terms.count - 1)]];
        __builtin_prefetch(terms.bytes + ahead);
        __builtin_prefetch(terms.tails + ahead / 8);
        struct stored sum = {0, terms.tails[offset / 8]};
        memcpy(&sum.bits, terms.bytes + offset, sizeof sum.bits);
        struct doubts doubts = {0, UINT64_MAX};
        sum =
            ordinary_result(FLOAT_ADD, sum, (struct stored){terms.values.bits[term], terms.values.tail[term]},
                            false, &doubts);
        if (doubts.any || !doubts.from_rounding)
            return i;
        memcpy(terms.bytes + offset, &sum.bits, sizeof sum.bits);
        terms.tails[offset / 8] = sum.tail;
    }
    return terms.count;
}

static double residual(const struct number_system *system, unsigned width, uint64_t bits,
                       const uint64_t *tail)
{
    return wide_residual(&codec, system, width, bits, tail);
}

struct number_system number_double_double(bool narrow)
{
    return (struct number_system){.tail_words = narrow ? 2 : 1,
                                  .precision = DOUBLE_DOUBLE_BITS,
                                  .select = select_kernel,
                                  .accumulate = accumulate,
                                  .residual = residual};
}
