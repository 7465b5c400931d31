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
#include "rounding/reordering.h"

#include "number/numbers.h"
#include "rounding/noise.h"

enum { RUNGS = 9, RUNG_BITS = REORDERING_SEEDS, LONG_SUM = 16 };

/* Each term's loss also counts with a random weight up to this. Real loops round only some of the terms to
 * the largest unit, so their error does not share a lucky cancellation among all of them. */
static const double RANDOM_WEIGHT = 4;
/* Below this no ladder fits among the normal doubles. */
static const double SMALLEST_TOTAL = 0x1p-1000;

/* The words of a tail. The signed ones are stored for a positive value, so that negation leaves a tail alone.
 */
enum {
    WORD_LEVEL,
    WORD_TERMS,
    WORD_MIXED,
    WORD_SCALED,
    WORD_LAUNCH,
    WORD_MAGNITUDE, /* of the bits that the tail belongs to */
    WORD_VALUE,
    WORD_PEAK,
    WORD_STRETCHES,
    WORD_LARGEST,
    WORD_FOOT,
    WORD_LOSSES,
    TAIL_WORDS = WORD_LOSSES + RUNGS
};

/* A sum, or a single term if `foot` is 0; that has no `losses`. */
struct sum {
    uint64_t level;
    uint64_t terms;  /* since the last other operation, counted up to LONG_SUM */
    bool is_mixed;   /* its terms have both signs */
    bool is_scaled;  /* some part of it was multiplied after it had been added up */
    uint64_t launch; /* of its last addition */
    double value;    /* in the kernel's order */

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

/* Sums are filled in place throughout: copying them took most of the time. */
static void make_single_term(struct sum *sum, double value, uint64_t level)
{
    sum->level = level;
    sum->terms = 1;
    sum->launch = 0;
    sum->is_mixed = sum->is_scaled = false;
    sum->value = sum->peak = value;
    sum->largest = fabs(value);
    sum->stretches = sum->foot = 0;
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
static void load_sum(struct sum *sum, struct scalar_type type, struct column column, size_t lane,
                     double factor)
{
    const uint64_t *tail = tail_at(column, lane);
    double stored = format_value(type, column.bits[lane]) * factor;
    if (!holds_sum(type, column, lane)) {
        make_single_term(sum, stored, tail[WORD_LEVEL]);
        return;
    }
    double sign = copysign(1, stored), size = fabs(factor);
    sum->level = tail[WORD_LEVEL];
    sum->terms = tail[WORD_TERMS];
    sum->is_mixed = tail[WORD_MIXED];
    sum->is_scaled = tail[WORD_SCALED];
    sum->launch = tail[WORD_LAUNCH];
    sum->value = sign * size * format_value(type, tail[WORD_VALUE]);
    sum->peak = sign * size * format_value(type, tail[WORD_PEAK]);
    sum->stretches = sign * size * format_value(type, tail[WORD_STRETCHES]);
    sum->largest = size * format_value(type, tail[WORD_LARGEST]);
    sum->foot = size * format_value(type, tail[WORD_FOOT]);
    for (int rung = 0; rung < RUNGS; rung++)
        sum->losses[rung] = sign * format_value(type, tail[WORD_LOSSES + rung]);
}

/* The tail starts as zeros. */
static void store_sum(struct scalar_type type, const struct sum *sum, uint64_t bits, uint64_t *tail)
{
    double sign = bits & type_sign(type) ? -1 : 1;
    tail[WORD_LEVEL] = sum->level & type_mask(type);
    if (sum->foot == 0)
        return;
    tail[WORD_TERMS] = sum->terms;
    tail[WORD_MIXED] = sum->is_mixed;
    tail[WORD_SCALED] = sum->is_scaled;
    tail[WORD_LAUNCH] = sum->launch & type_mask(type);
    tail[WORD_MAGNITUDE] = format_magnitude(type, bits);
    tail[WORD_VALUE] = word_of(type, sign * sum->value);
    tail[WORD_PEAK] = word_of(type, sign * sum->peak);
    tail[WORD_STRETCHES] = word_of(type, sign * sum->stretches);
    tail[WORD_LARGEST] = word_of(type, sum->largest);
    tail[WORD_FOOT] = word_of(type, sum->foot);
    for (int rung = 0; rung < RUNGS; rung++)
        tail[WORD_LOSSES + rung] = word_of(type, sign * sum->losses[rung]);
}

static int biased_exponent(double magnitude)
{
    return (int)(f64_bits(magnitude) >> 52);
}

/* How many whole rungs lead up from one total to a larger one. */
static int rungs_between(double lower, double upper)
{
    return upper > lower ? (biased_exponent(upper / lower) - biased_exponent(1)) / RUNG_BITS : 0;
}

/* The total at which a rung begins. */
static double rung_start(double foot, int rung)
{
    return foot * f64_value(f64_bits(1) + ((uint64_t)(rung * RUNG_BITS) << 52));
}

/* Adds a part's losses to the ladder of the whole. Above its own ladder a part counts as a single term. */
static void add_losses(struct scalar_type type, struct sum *whole, const struct sum *part, uint64_t key)
{
    /* The factor lets ladders that were scaled differently meet at the nearest rung. */
    int shift = part->foot > 0 ? rungs_between(part->foot, 2.75 * whole->foot) : RUNGS;
    double weight = 1 + RANDOM_WEIGHT * noise_of(key);
    double units = part->value / whole->foot * (double)format_smallest_normal(type);
    UNROLLED
    for (int rung = 0; rung < RUNGS; rung++) {
        double in_unit = units / (double)(1 << rung * RUNG_BITS);
        whole->losses[rung] +=
            rung + shift < RUNGS ? part->losses[rung + shift] : weight * (rint(in_unit) - in_unit);
    }
}

/* The ladder of the larger part goes on. A first one starts at a power of two that the seed chooses. */
static double foot_for(const struct sum *whole, const struct sum *a, const struct sum *b, uint64_t seed)
{
    bool takes_a = a->foot > 0 && (b->foot == 0 || a->largest >= b->largest);
    double foot = takes_a ? a->foot : b->foot;
    if (foot > 0)
        return rung_start(foot, rungs_between(foot, whole->largest));
    uint64_t exponent = (uint64_t)biased_exponent(whole->largest);
    return f64_value((exponent - (exponent + seed) % RUNG_BITS) << 52);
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
static void merge(struct sum *whole, struct scalar_type type, const struct sum *a, const struct sum *b,
                  double total, uint64_t seed, uint64_t key)
{
    whole->level = MAX(a->level, b->level);
    whole->terms = MIN(a->terms + b->terms, LONG_SUM);
    bool signs_differ = a->value != 0 && b->value != 0 && signbit(a->value) != signbit(b->value);
    whole->is_mixed = a->is_mixed || b->is_mixed || signs_differ;
    whole->is_scaled = a->is_scaled || b->is_scaled;
    whole->value = total;

    whole->peak = peak_of(a, b, total);
    whole->stretches =
        whole->terms == LONG_SUM && !whole->is_mixed ? fabs(total) : a->stretches + b->stretches;
    double loop_total = MAX(fabs(whole->peak), fabs(whole->stretches) / 2),
           part_total = MAX(a->largest, b->largest);
    whole->largest = MAX(MAX(loop_total, part_total), fabs(total));

    whole->foot = foot_for(whole, a, b, seed);
    memset(whole->losses, 0, sizeof whole->losses);
    add_losses(type, whole, a, key);
    add_losses(type, whole, b, key + 1);
}

/* The loss at the highest rung that a loop's total can reach. Where terms cancel, another order has larger
 * totals than the kernel's: in a short sum all those of one sign may come first. */
static double loop_error(struct scalar_type type, const struct sum *sum)
{
    double growth = sum->terms < LONG_SUM ? 1 + (double)sum->terms / 2 : 2;
    double highest = fabs(sum->value) + growth * (sum->largest - fabs(sum->value));
    int rung = MIN(rungs_between(sum->foot, highest), RUNGS - 1);
    double start = rung_start(sum->foot, rung), unit = start / (double)format_smallest_normal(type);
    /* Only the terms that come after the total has reached `start` are rounded to this unit, and none of them
     * loses more than its own size. */
    double most = MAX(highest - start, 0) + unit;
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

/* A kernel may scale each block's total where a loop scales the whole sum, so a long sum keeps its account
 * when it is scaled. A sum of such parts does not, or an iteration would hand its accounts on without end. */
static bool keeps_account_if_scaled(struct scalar_type type, struct column column, size_t lane)
{
    const uint64_t *tail = tail_at(column, lane);
    return holds_sum(type, column, lane) && tail[WORD_TERMS] == (tail[WORD_SCALED] ? 1 : LONG_SUM);
}

/* The product or quotient of the first two operands, whose value is `result`. */
static void scale(struct sum *sum, struct scalar_type type, const struct observation *observation,
                  size_t lane, double result)
{
    const struct float_op *op = &observation->instruction->real;
    const struct column *operands = observation->operands;
    bool first_keeps = keeps_account_if_scaled(type, operands[0], lane),
         second_keeps = keeps_account_if_scaled(type, operands[1], lane);
    bool keeps_account = op->code == FLOAT_DIV ? first_keeps : first_keeps != second_keeps;
    double other = format_value(type, operands[first_keeps ? 1 : 0].bits[lane]);
    uint64_t level = level_above(observation, lane, 2);
    if (!keeps_account || !isfinite(result) || result == 0) {
        make_single_term(sum, result, level);
        return;
    }
    load_sum(sum, type, operands[first_keeps ? 0 : 1], lane, op->code == FLOAT_DIV ? 1 / other : other);
    sum->level = level;
    sum->terms = 1;
    sum->is_scaled = true;
}

/* Two long sums of unlike levels are taken for the halves of a tree, whose terms took unlike paths. A short
 * sum of an earlier launch is taken for a field's new value, such as u + du, and not for a part of this sum.
 */
static void close_if_needed(struct sum *total, double stored, const struct sum *term, uint64_t launch)
{
    if (total->foot == 0)
        return;
    bool may_feed_term = term->level > total->level && term->terms < LONG_SUM;
    bool is_old_value =
        total->launch != launch && total->terms < LONG_SUM && !(total->is_scaled && total->terms == 1);
    if (may_feed_term || is_old_value)
        make_single_term(total, stored, total->level);
}

static void add(struct scalar_type type, const struct observation *observation, size_t lane, uint64_t seed,
                uint64_t key)
{
    const struct float_op *op = &observation->instruction->real;
    const struct column *operands = observation->operands;
    uint64_t *bits = &observation->result.bits[lane], *tail = observation->result.tail + lane * TAIL_WORDS;
    bool is_fused = op->code == FLOAT_FMA;
    struct column addend = operands[is_fused ? 2 : 1];
    double sign = op->code == FLOAT_SUB ? -1 : 1;
    double x = format_value(type, operands[0].bits[lane]), y = sign * format_value(type, addend.bits[lane]);
    if (is_fused)
        x *= format_value(type, operands[1].bits[lane]);

    struct sum a, b, whole;
    if (is_fused)
        scale(&a, type, observation, lane, x);
    else
        load_sum(&a, type, operands[0], lane, 1);
    load_sum(&b, type, addend, lane, sign);
    close_if_needed(&a, x, &b, observation->launch);
    close_if_needed(&b, y, &a, observation->launch);
    bool is_unchanged = a.value == x && b.value == y;
    double total = format_value(type, is_unchanged ? *bits : word_of(type, a.value + b.value));
    bool is_ordinary =
        isfinite(total) && isfinite(a.largest + b.largest) && a.largest + b.largest > SMALLEST_TOTAL;
    if (!is_ordinary || (may_round_on_purpose(op) && rounds_on_purpose(op, operands, lane))) {
        tail[WORD_LEVEL] = MAX(a.level, b.level);
        return;
    }

    merge(&whole, type, &a, &b, total, seed, key ^ *bits);
    whole.launch = observation->launch;
    bool has_other_orders = a.foot > 0 || b.foot > 0;
    uint64_t reordered = word_of(type, total + loop_error(type, &whole));
    if (has_other_orders && isfinite(format_value(type, reordered)))
        *bits = reordered;
    store_sum(type, &whole, *bits, tail);
}

static void keep_accounts(struct scalar_type type, const struct observation *observation, uint64_t seed)
{
    const struct float_op *op = &observation->instruction->real;
    struct column result = observation->result;
    bool is_plain = op->rounding == ROUND_NEAREST && !op->saturate;
    bool adds = is_plain && (op->code == FLOAT_ADD || op->code == FLOAT_SUB || op->code == FLOAT_FMA);
    bool scales = is_plain && (op->code == FLOAT_MUL || op->code == FLOAT_DIV);
    uint64_t key = site_key(seed, observation);
    FOR_EACH_LANE(lane, observation->lanes) {
        uint64_t *tail = result.tail + lane * TAIL_WORDS;
        if (adds) {
            add(type, observation, lane, seed, key + lane * key_step(observation));
        } else if (scales) {
            struct sum product = {0};
            scale(&product, type, observation, lane, format_value(type, result.bits[lane]));
            store_sum(type, &product, result.bits[lane], tail);
        } else if (op->code == FLOAT_NEG) {
            memcpy(tail, tail_at(observation->operands[0], lane), TAIL_WORDS * sizeof *tail);
        } else {
            tail[WORD_LEVEL] = level_above(observation, lane, operation_arity(op)) & type_mask(type);
        }
    }
}

/* All of the above is compiled into this, once for each type. */
VECTORISED __attribute__((flatten)) static void keep_accounts_by_type(const struct observation *observation,
                                                                      uint64_t seed)
{
    /* The words of a 16-bit value's tail are too narrow for an account. */
    unsigned bits = operation_result(&observation->instruction->real).bits;
    if (bits == 32)
        keep_accounts(TYPE_F32, observation, seed);
    else if (bits == 64)
        keep_accounts(TYPE_F64, observation, seed);
}

void reorder_sums(void *context, const struct observation *observation)
{
    uint64_t *tails = observation->result.tail;
    if (!tails)
        return;
    FOR_EACH_RUN(run, observation->lanes)
        memset(tails + (size_t)run->begin * TAIL_WORDS, 0,
               (size_t)(run->end - run->begin) * TAIL_WORDS * sizeof *tails);
    keep_accounts_by_type(observation, *(const uint64_t *)context);
}

/* The tail adds no precision to the bits. */
static double no_residual(G_GNUC_UNUSED const struct number_system *system,
                          G_GNUC_UNUSED struct scalar_type type, G_GNUC_UNUSED uint64_t bits,
                          G_GNUC_UNUSED const uint64_t *tail)
{
    return 0;
}

struct number_system reordering_numbers(void)
{
    return (struct number_system){
        .tail_words = TAIL_WORDS, .select = number_native().select, .residual = no_residual};
}
