/* The error of another order of summation, found from the sums that really run.
 *
 * A plain loop rounds each term to the last place of its running total. If that unit is q, the loop's error
 * is the sum of what each term loses when it is rounded to a multiple of q. That sum does not depend on the
 * order, so it can be gathered while the kernel adds the terms in its own way. It is zero for a million ones,
 * grows in proportion for equal terms or terms that the total swamps, and grows as a square root for random
 * ones.
 *
 * The final q is not known while the terms come in. So each sum keeps a ladder of such errors, for units that
 * are 8 times apart, and the seed shifts the ladder. This account travels in the value's tail, and so follows
 * it through shuffles, shared memory, atomics and later launches. The errors are linear in the terms, so what
 * a compensated sum adds and takes away again leaves no trace.
 *
 * Invariant: the bits of a sum are its value in the kernel's order, which the tail keeps, plus the error of
 * the loop. Any other operation sees only the bits, and so carries that error on into the results.
 *
 * Not every chain of additions can be reordered. In `y -= k * y` each term needs the total before it. Values
 * therefore have a level, which rises when anything but an addition uses a sum. A term of a higher level may
 * depend on the total that it joins, so that total is closed and counts as one term from then on. */
#include "judge/reordering.h"

#include "judge/noise.h"
#include "number/operation.h"

enum { RUNGS = 9, RUNG_BITS = REORDERING_SEEDS, LONG_SUM = 16 };

/* Each term's loss also counts with a random weight up to this. Real loops round only some of the terms to
 * the largest unit, so their error does not share a lucky cancellation among all of them. */
static const double RANDOM_WEIGHT = 4;

/* The words of a tail. The signed ones are stored for a positive value, so that negation leaves a tail alone.
 */
enum {
    WORD_LEVEL,
    WORD_TERMS,
    WORD_MIXED,
    WORD_MAGNITUDE, /* of the bits that the tail belongs to */
    WORD_VALUE,
    WORD_PEAK,
    WORD_STRETCHES,
    WORD_LARGEST,
    WORD_FOOT,
    WORD_LOSSES,
    TAIL_WORDS = WORD_LOSSES + RUNGS
};

/* A sum, or a single term if `foot` is 0. */
struct sum {
    uint64_t level;
    uint64_t terms; /* since the last other operation, counted up to LONG_SUM */
    bool is_mixed;  /* its terms have both signs */
    double value;   /* in the kernel's order */

    /* How large a loop's running total gets. The kernel's own totals can be far smaller, when threads share a
     * smooth field that adds up to nothing. */
    double peak; /* the threads' totals at their largest, added up: for threads that take terms in turn */
    double stretches; /* the sizes of long parts of one sign, added up: for blocks that take a part each */
    double largest;   /* of these and of all terms and totals */

    double foot;          /* the total at which the lowest rung's unit begins; at most `largest` */
    double losses[RUNGS]; /* in the unit of each rung */
};

static uint64_t word_of(struct scalar_type type, double value)
{
    return type.bits == 64 ? f64_bits(value) : f32_bits((float)value);
}

static struct sum single_term(double value, uint64_t level)
{
    return (struct sum){.level = level, .terms = 1, .value = value, .peak = value, .largest = fabs(value)};
}

static const uint64_t *tail_at(struct column column, size_t lane)
{
    static const uint64_t none[TAIL_WORDS];
    return column.tail ? column.tail + lane * TAIL_WORDS : none;
}

/* Integer operations may have changed the bits since the tail was written. */
static bool holds_sum(struct scalar_type type, struct column column, size_t lane)
{
    const uint64_t *tail = tail_at(column, lane);
    return type.bits >= 32 && tail[WORD_FOOT] &&
           tail[WORD_MAGNITUDE] == format_magnitude(type, column.bits[lane]);
}

/* The operand times `factor`. */
static struct sum load_sum(struct scalar_type type, struct column column, size_t lane, double factor)
{
    const uint64_t *tail = tail_at(column, lane);
    double stored = format_value(type, column.bits[lane]) * factor, sign = copysign(1, stored),
           size = fabs(factor);
    if (!holds_sum(type, column, lane))
        return single_term(stored, tail[WORD_LEVEL]);
    struct sum sum = {.level = tail[WORD_LEVEL],
                      .terms = tail[WORD_TERMS],
                      .is_mixed = tail[WORD_MIXED],
                      .value = sign * size * format_value(type, tail[WORD_VALUE]),
                      .peak = sign * size * format_value(type, tail[WORD_PEAK]),
                      .stretches = sign * size * format_value(type, tail[WORD_STRETCHES]),
                      .largest = size * format_value(type, tail[WORD_LARGEST]),
                      .foot = size * format_value(type, tail[WORD_FOOT])};
    for (int rung = 0; rung < RUNGS; rung++)
        sum.losses[rung] = sign * format_value(type, tail[WORD_LOSSES + rung]);
    return sum;
}

static void store_sum(struct scalar_type type, const struct sum *sum, uint64_t bits, uint64_t *tail)
{
    double sign = bits & type_sign(type) ? -1 : 1;
    tail[WORD_LEVEL] = sum->level & type_mask(type);
    tail[WORD_TERMS] = sum->terms;
    tail[WORD_MIXED] = sum->is_mixed;
    tail[WORD_MAGNITUDE] = format_magnitude(type, bits);
    tail[WORD_VALUE] = word_of(type, sign * sum->value);
    tail[WORD_PEAK] = word_of(type, sign * sum->peak);
    tail[WORD_STRETCHES] = word_of(type, sign * sum->stretches);
    tail[WORD_LARGEST] = word_of(type, sum->largest);
    tail[WORD_FOOT] = word_of(type, sum->foot);
    for (int rung = 0; rung < RUNGS; rung++)
        tail[WORD_LOSSES + rung] = word_of(type, sign * sum->losses[rung]);
}

/* How many whole rungs lead up from one total to a larger one. */
static int rungs_between(double lower, double upper)
{
    return upper > lower ? ilogb(fmin(upper / lower, 0x1p1000)) / RUNG_BITS : 0;
}

/* Adds a part's losses to the ladder of the whole. Above its own ladder a part counts as a single term. */
static void add_losses(struct scalar_type type, struct sum *whole, const struct sum *part, uint64_t key)
{
    /* The factor lets ladders that were scaled differently meet at the nearest rung. */
    int shift = part->foot > 0 ? rungs_between(part->foot, 2.75 * whole->foot) : RUNGS;
    double weight = 1 + RANDOM_WEIGHT * noise_of(key);
    double units = part->value / whole->foot * (double)format_smallest_normal(type);
    for (int rung = 0; rung < RUNGS; rung++) {
        whole->losses[rung] +=
            rung + shift < RUNGS ? part->losses[rung + shift] : weight * (rint(units) - units);
        units /= 1 << RUNG_BITS;
    }
}

/* The ladder of the larger part goes on. A first one starts at a power of two that the seed chooses. */
static double foot_for(const struct sum *whole, const struct sum *a, const struct sum *b, uint64_t seed)
{
    bool takes_a = a->foot > 0 && (b->foot == 0 || a->largest >= b->largest);
    double foot = takes_a ? a->foot : b->foot;
    if (foot > 0)
        return ldexp(foot, RUNG_BITS * rungs_between(foot, whole->largest));
    enum { BIAS = 1200 }; /* makes every exponent positive */
    int exponent = ilogb(whole->largest);
    return ldexp(1, exponent - (int)(((uint64_t)(exponent + BIAS) + seed) % RUNG_BITS));
}

static double peak_of(const struct sum *a, const struct sum *b, double total)
{
    if (a->terms == LONG_SUM && b->terms == LONG_SUM)
        return a->peak + b->peak;
    double earlier = a->terms >= b->terms ? a->peak : b->peak;
    return fabs(earlier) > fabs(total) ? earlier : total;
}

/* `total` is the sum of the two parts' values, as the kernel rounds it. It is finite, and they are not both
 * 0. */
static struct sum merge(struct scalar_type type, const struct sum *a, const struct sum *b, double total,
                        uint64_t seed, uint64_t key)
{
    bool signs_differ = (a->value < 0 && b->value > 0) || (a->value > 0 && b->value < 0);
    struct sum whole = {.level = MAX(a->level, b->level),
                        .terms = MIN(a->terms + b->terms, LONG_SUM),
                        .is_mixed = a->is_mixed || b->is_mixed || signs_differ,
                        .value = total,
                        .peak = peak_of(a, b, total)};
    whole.stretches = whole.terms == LONG_SUM && !whole.is_mixed ? fabs(total) : a->stretches + b->stretches;
    whole.largest = fmax(fmax(a->largest, b->largest),
                         fmax(fabs(total), fmax(fabs(whole.peak), fabs(whole.stretches) / 2)));
    whole.foot = foot_for(&whole, a, b, seed);
    add_losses(type, &whole, a, key);
    add_losses(type, &whole, b, scramble(key));
    return whole;
}

/* The loss at the highest rung that a loop's total can reach. Where terms cancel, another order has larger
 * totals than the kernel's: in a short sum all those of one sign may come first. */
static double loop_error(struct scalar_type type, const struct sum *sum)
{
    double growth = sum->terms < LONG_SUM ? 1 + (double)sum->terms / 2 : 2;
    double highest = fabs(sum->value) + growth * (sum->largest - fabs(sum->value));
    int rung = MIN(rungs_between(sum->foot, highest), RUNGS - 1);
    double start = ldexp(sum->foot, RUNG_BITS * rung), unit = start / (double)format_smallest_normal(type);
    /* Only the terms that come after the total has reached `start` are rounded to this unit, and none of them
     * loses more than its own size. */
    double most = fmax(highest - start, 0) + unit;
    return CLAMP(sum->losses[rung] * unit, -most, most);
}

/* The level of a result that is no sum. */
static uint64_t level_above(const struct observation *observation, size_t lane, size_t operand_count)
{
    uint64_t level = 0;
    for (size_t i = 0; i < operand_count; i++) {
        const uint64_t *tail = tail_at(observation->operands[i], lane);
        level = MAX(level, tail[WORD_LEVEL] + (tail[WORD_FOOT] != 0));
    }
    return level;
}

static bool is_long_sum(struct scalar_type type, struct column column, size_t lane)
{
    return holds_sum(type, column, lane) && tail_at(column, lane)[WORD_TERMS] == LONG_SUM;
}

/* The product or quotient of the first two operands, whose value is `result`. A kernel may scale each block's
 * total where a loop scales the whole sum once, so a long sum keeps its account through one such step. */
static struct sum scaled(const struct observation *observation, size_t lane, double result)
{
    const struct float_op *op = &observation->instruction->real;
    const struct column *operands = observation->operands;
    bool first_is_long = is_long_sum(op->source, operands[0], lane),
         second_is_long = is_long_sum(op->source, operands[1], lane);
    bool keeps_account = op->code == FLOAT_DIV ? first_is_long : first_is_long != second_is_long;
    double other = format_value(op->source, operands[first_is_long ? 1 : 0].bits[lane]);
    uint64_t level = level_above(observation, lane, 2);
    if (!keeps_account || !isfinite(result) || result == 0)
        return single_term(result, level);
    struct sum sum = load_sum(op->source, operands[first_is_long ? 0 : 1], lane,
                              op->code == FLOAT_DIV ? 1 / other : other);
    sum.level = level;
    sum.terms = 1;
    return sum;
}

/* Two long sums of unlike levels are taken for the halves of a tree, whose terms took unlike paths. */
static void close_if_needed(struct sum *total, double stored, const struct sum *term)
{
    if (term->level > total->level && term->terms < LONG_SUM)
        *total = single_term(stored, total->level);
}

static void add(const struct observation *observation, size_t lane, uint64_t seed, uint64_t key)
{
    const struct float_op *op = &observation->instruction->real;
    const struct column *operands = observation->operands;
    struct scalar_type type = op->result;
    uint64_t *bits = &observation->result.bits[lane], *tail = observation->result.tail + lane * TAIL_WORDS;
    bool is_fused = op->code == FLOAT_FMA;
    struct column addend = operands[is_fused ? 2 : 1];
    double sign = op->code == FLOAT_SUB ? -1 : 1;
    double x = format_value(type, operands[0].bits[lane]), y = sign * format_value(type, addend.bits[lane]);
    if (is_fused)
        x *= format_value(type, operands[1].bits[lane]);

    struct sum a = is_fused ? scaled(observation, lane, x) : load_sum(type, operands[0], lane, 1);
    struct sum b = load_sum(type, addend, lane, sign);
    close_if_needed(&a, x, &b);
    close_if_needed(&b, y, &a);
    bool is_unchanged = a.value == x && b.value == y;
    double total = format_value(type, is_unchanged ? *bits : word_of(type, a.value + b.value));
    bool is_ordinary = isfinite(total) && isfinite(a.largest + b.largest) && a.largest + b.largest > 0;
    bool rounds_on_purpose =
        (a.foot == 0 && is_rounding_constant(type, x)) || (b.foot == 0 && is_rounding_constant(type, y));
    if (!is_ordinary || rounds_on_purpose) {
        tail[WORD_LEVEL] = MAX(a.level, b.level);
        return;
    }

    struct sum whole = merge(type, &a, &b, total, seed, key ^ *bits);
    bool has_other_orders = a.foot > 0 || b.foot > 0;
    uint64_t reordered = word_of(type, total + loop_error(type, &whole));
    if (has_other_orders && isfinite(format_value(type, reordered)))
        *bits = reordered;
    store_sum(type, &whole, *bits, tail);
}

void reorder_sums(void *context, const struct observation *observation)
{
    const uint64_t *seed = context;
    const struct float_op *op = &observation->instruction->real;
    struct column result = observation->result;
    if (!result.tail)
        return;
    /* The words of a 16-bit value's tail are too narrow for an account. */
    bool has_account = operation_result(op).bits >= 32 && op->rounding == ROUND_NEAREST && !op->saturate;
    bool adds = op->code == FLOAT_ADD || op->code == FLOAT_SUB || op->code == FLOAT_FMA;
    uint64_t key = site_key(*seed, observation);
    FOR_EACH_LANE(lane, observation->lanes) {
        uint64_t *tail = result.tail + lane * TAIL_WORDS;
        memset(tail, 0, TAIL_WORDS * sizeof *tail);
        if (!has_account)
            continue;
        if (adds) {
            add(observation, lane, *seed, key + lane * GOLDEN_RATIO);
        } else if (op->code == FLOAT_MUL || op->code == FLOAT_DIV) {
            struct sum product = scaled(observation, lane, format_value(op->result, result.bits[lane]));
            store_sum(op->result, &product, result.bits[lane], tail);
        } else if (op->code == FLOAT_NEG) {
            memcpy(tail, tail_at(observation->operands[0], lane), TAIL_WORDS * sizeof *tail);
        } else {
            tail[WORD_LEVEL] =
                level_above(observation, lane, operation_arity(op)) & type_mask(operation_result(op));
        }
    }
}

/* The tail adds no precision to the bits. */
static double no_residual(G_GNUC_UNUSED const struct number_system *system, G_GNUC_UNUSED unsigned width,
                          G_GNUC_UNUSED uint64_t bits, G_GNUC_UNUSED const uint64_t *tail)
{
    return 0;
}

struct number_system reordering_numbers(void)
{
    return (struct number_system){
        .tail_words = TAIL_WORDS, .select = number_native().select, .residual = no_residual};
}
