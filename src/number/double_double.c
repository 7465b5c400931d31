/* The number system of double-doubles. An operation takes the first of three ways that suits it:
 *   1. A sum or product tries pair_ordinary.h, which supposes that no lane is special, and says if one was.
 *   2. The other common operations, and those sums and products, take a vector loop over pair.h.
 *   3. The rest, math functions above all, go through MPFR at 106 bits.
 * The first two give the same bits, so no result depends on which lanes share a batch. */
#include "number/pair_ordinary.h"
#include "number/wide_run.h"

/* Stands in for the tails of an exact operand, so that one loop serves both kinds. */
static _Alignas(64) const uint64_t NO_TAILS[2 * MAX_LANES];

FOLDED unsigned event_set(struct events events)
{
    return (events.lost ? FLOAT_LOST_TAIL : 0) | (events.out_of_range ? FLOAT_OUT_OF_RANGE : 0);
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
    /* An operand that the operation lacks repeats one that it has. */
    struct column x = operands[0], y = operands[arity > 1 ? 1 : 0], z = operands[arity - 1];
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
                result.bits[lane] = pack(op->result, words, r, result.tail + lane * words, &here);
            events.lost |= here.lost;
            events.out_of_range |= here.out_of_range;
        }
    }
    return event_set(events);
}

/* Returns whether all lanes were ordinary. If not, what it has written is of no use. */
FOLDED bool loop_if_ordinary(const struct float_op *op, size_t words, struct lanes lanes,
                             struct column result, struct column x, struct column y, bool y_is_exact)
{
    uint64_t doubts = 0;
    const uint64_t *x_tail = x.tail ? x.tail : NO_TAILS;
    FOR_EACH_RUN(part, lanes) {
        size_t begin = part->begin, end = part->end;
        INDEPENDENT_LANES
        for (size_t lane = begin; lane < end; lane++)
            result.bits[lane] = ordinary_result(
                op, words, (struct stored_pair){x.bits[lane], x_tail + lane * words, false},
                (struct stored_pair){y.bits[lane], y_is_exact ? NULL : y.tail + lane * words, y_is_exact},
                result.tail + lane * words, &doubts);
    }
    return !doubts;
}

/* If it fails, the operands are as they were. */
FOLDED bool run_if_ordinary(const struct float_op *op, size_t words, struct lanes lanes, struct column result,
                            const struct column *operands)
{
    if (op->code != FLOAT_ADD && op->code != FLOAT_SUB && op->code != FLOAT_MUL)
        return false;
    /* Only the second operand has a loop for being exact. */
    bool swaps = op->code != FLOAT_SUB && !operands[0].tail;
    struct column x = operands[swaps ? 1 : 0], y = operands[swaps ? 0 : 1];
    _Alignas(64) uint64_t bits[MAX_LANES], tail[2 * MAX_LANES];
    bool overwrites_operand = result.bits == x.bits || result.bits == y.bits;
    struct column to = overwrites_operand ? (struct column){bits, tail} : result;
    bool is_ordinary = y.tail ? loop_if_ordinary(op, words, lanes, to, x, y, false)
                              : loop_if_ordinary(op, words, lanes, to, x, y, true);
    if (!is_ordinary || !overwrites_operand)
        return is_ordinary;
    FOR_EACH_LANE(lane, lanes) {
        result.bits[lane] = bits[lane];
        for (size_t word = 0; word < words; word++)
            result.tail[lane * words + word] = tail[lane * words + word];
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
        return run_if_ordinary(&form, words, lanes, result, operands) \
                   ? 0 \
                   : run(&form, words, lanes, result, operands); \
    }
COMMON_FORMS(DEFINE_FORM)

/* Whether the tail of this type can hold a double. That of a half cannot, so an inexact half is out of range.
 */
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
        double rest = f64_value(wide_to_bits(x, TYPE_F64, ROUND_NEAREST));
        value = regular_or(ordered_sum(value.hi, rest), value.hi);
    }
    *bits = pack(type, system->tail_words, value, tail, &events);
    return event_set(events);
}

static const struct tail_codec codec = {load, store};

static FLOAT_KERNEL(in_mpfr)
{
    return wide_run(codec, system, op, lanes, result, operands);
}

static FLOAT_KERNEL(marked_form)
{
    return run_marked_operation(in_mpfr, system, op, lanes, result, operands);
}

static float_kernel *select_kernel(const struct number_system *system, const struct float_op *op)
{
    if (!operation_is_valid(op))
        return NULL;
    if (may_round_on_purpose(op))
        return marked_form;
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

/* A value in memory to which terms are added. */
struct total {
    uint64_t bits, tail[2];
};

FOLDED struct total read_total(const struct scattered_terms *terms, size_t offset, size_t size, size_t words)
{
    struct total total = {0};
    memcpy(&total.bits, terms->bytes + offset, size);
    for (size_t word = 0; word < words; word++)
        memcpy(&total.tail[word], terms->tails + tail_place(offset, words) + 8 * word, size);
    return total;
}

enum { MOST_AT_ONCE = 64 };

/* Adds some terms as if their places were distinct, and keeps the sums up to the first place that turns out
 * to have changed since it was read. Returns how many it kept. */
FOLDED size_t add_at_once(struct scalar_type type, size_t words, const struct scattered_terms *terms,
                          size_t first, size_t count)
{
    const struct float_op add = {.code = FLOAT_ADD, .result = type, .source = type};
    size_t size = type.bits / 8, offsets[MOST_AT_ONCE];
    _Alignas(64) uint64_t bits[3][MOST_AT_ONCE], tails[3][2 * MOST_AT_ONCE];
    struct column old = {bits[0], tails[0]}, added = {bits[1], tails[1]}, sum = {bits[2], tails[2]};
    for (size_t i = 0; i < count; i++) {
        size_t term = terms->order[first + i];
        offsets[i] = terms->offsets[term];
        struct total total = read_total(terms, offsets[i], size, words);
        old.bits[i] = total.bits;
        added.bits[i] = terms->values.bits[term];
        for (size_t word = 0; word < words; word++) {
            old.tail[i * words + word] = total.tail[word];
            added.tail[i * words + word] = terms->values.tail[term * words + word];
        }
    }
    if (!loop_if_ordinary(&add, words, (struct lanes){1, &(struct lane_run){0, (uint16_t)count}}, sum, old,
                          added, false))
        return 0;
    for (size_t i = 0; i < count; i++) {
        struct total now = read_total(terms, offsets[i], size, words);
        uint64_t change = now.bits ^ old.bits[i];
        for (size_t word = 0; word < words; word++)
            change |= now.tail[word] ^ old.tail[i * words + word];
        if (change)
            return i;
        memcpy(terms->bytes + offsets[i], &sum.bits[i], size);
        for (size_t word = 0; word < words; word++)
            memcpy(terms->tails + tail_place(offsets[i], words) + 8 * word, &sum.tail[i * words + word],
                   size);
    }
    return count;
}

/* Where terms often meet in one place, most of a large group is wasted. So the size of the groups adapts. */
FOLDED size_t add_terms(struct scalar_type type, size_t words, struct scattered_terms terms)
{
    size_t done = 0;
    for (size_t kept = 1, tried = MOST_AT_ONCE; kept && done < terms.count; done += kept) {
        kept = add_at_once(type, words, &terms, done, MIN(tried, terms.count - done));
        tried = kept == tried ? MIN(2 * tried, MOST_AT_ONCE) : MAX(tried / 2, 1);
    }
    return done;
}

VECTORISED static size_t accumulate(const struct number_system *system, const struct float_op *op,
                                    const struct scattered_terms *terms)
{
    if (op->result.bits == 64)
        return system->tail_words == 1 ? add_terms(TYPE_F64, 1, *terms) : add_terms(TYPE_F64, 2, *terms);
    return has_room(system, op->result) ? add_terms(TYPE_F32, 2, *terms) : 0;
}

/* Adds the change of the value's exponent field to that of its residual. The sum may wrap around, as when
 * code clears the field and then fills it, and comes right again with the last change. */
static void rescale(const struct number_system *system, unsigned width, uint64_t old_bits, uint64_t new_bits,
                    uint64_t *tail)
{
    /* Only an f32 has a second word, which is the high half of its residual. */
    bool is_f32 = width == 32 && system->tail_words == 2 && tail[1];
    uint64_t *word = &tail[is_f32 ? 1 : 0], word_mask = UINT64_MAX >> (64 - width);
    unsigned residual_place = format_fraction(TYPE_F64) - (64 - width);
    unsigned value_place = is_f32 ? format_fraction(TYPE_F32) : residual_place;
    uint64_t size_mask = word_mask >> 1;
    uint64_t change = ((new_bits & size_mask) >> value_place) - ((old_bits & size_mask) >> value_place);
    if (*word)
        *word = (*word + (change << residual_place)) & word_mask;
}

static double residual(const struct number_system *system, struct scalar_type type, uint64_t bits,
                       const uint64_t *tail)
{
    /* A normal f64 that is no power of two has the ULP of its bits. */
    int64_t field = format_exponent_field(TYPE_F64, bits), stored = format_fraction(TYPE_F64);
    if (type.bits < 64 || bits << (64 - stored) == 0 || field <= stored || field > 2 * format_bias(TYPE_F64))
        return wide_residual(&codec, system, type, bits, tail);
    double per_ulp = f64_value((uint64_t)(2 * format_bias(TYPE_F64) + stored - field) << stored);
    return unpack(TYPE_F64, bits, tail, &(struct events){0}).lo * per_ulp + 0.0;
}

struct number_system number_double_double(bool narrow)
{
    return (struct number_system){.tail_words = narrow ? 2 : 1,
                                  .precision = DOUBLE_DOUBLE_BITS,
                                  .select = select_kernel,
                                  .accumulate = accumulate,
                                  .rescale = rescale,
                                  .residual = residual};
}
