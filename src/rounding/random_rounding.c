/* Random rounding, as in stochastic arithmetic. Each inexact result moves by a few units in its last place,
 * and the kernel carries that along as it carries its real rounding errors. An exact result never moves, so
 * whole numbers stay whole and a million ones add up to a million.
 *
 * The move has two parts, since real errors are of two kinds:
 *   - One part is drawn anew for each thread, instruction and value. Such errors mostly cancel, and they
 * break symmetries that another order of operations would break too.
 *   - The other depends only on the operation's real rounding error. Operations that round the same way, as
 * in `t += 0.1`, therefore move the same way, and their errors add up.
 *
 * The moves are about five times as large as real errors. That puts most of the verdict's margin inside the
 * run, where it also reaches the comparisons: a branch that real rounding could flip is flipped in many runs.
 */
#include "rounding/random_rounding.h"

#include "number/numbers.h"
#include "rounding/noise.h"

/* The largest size of each of the two parts, in ULPs. Math libraries differ from each other by more than
 * correctly rounded operations do. */
static const double ARITHMETIC_ULPS = 2, LIBRARY_ULPS = 3;

struct keys {
    uint64_t run, site, step;
};

/* Without a branch, and for subnormals too. */
FOLDED double unit_at(struct scalar_type type, double value)
{
    double binade = f64_value(f64_bits(value) & format_infinity(TYPE_F64));
    double lowest = f64_value((uint64_t)(1024 - format_bias(type)) << 52);
    return (binade > lowest ? binade : lowest) / (double)format_smallest_normal(type);
}

/* The exact a + b, less `rounded`, by Knuth's two-sum. */
FOLDED double sum_residual(double a, double b, double rounded)
{
    double sum = a + b, b_part = sum - a;
    return (sum - rounded) + ((a - (sum - b_part)) + (b - b_part));
}

/* The exact result less the rounded one, to a few digits. It is zero just if the operation was exact. */
FOLDED double residual_of(enum float_opcode code, double a, double b, double c, double rounded)
{
    switch (code) {
    case FLOAT_ADD: return sum_residual(a, b, rounded);
    case FLOAT_SUB: return sum_residual(a, -b, rounded);
    case FLOAT_MUL: return fma(a, b, -rounded);
    case FLOAT_FMA: return sum_residual(a * b, c, rounded) + fma(a, b, -(a * b));
    case FLOAT_DIV: return fma(-rounded, b, a) / b;
    case FLOAT_RCP: return fma(-rounded, a, 1) / a;
    case FLOAT_SQRT: return fma(-rounded, rounded, a) / (2 * rounded);
    default: return a - rounded; /* a conversion */
    }
}

FOLDED uint64_t bits_in(struct scalar_type type, double value)
{
    if (type.bits == 64)
        return f64_bits(value);
    return type.bits == 32 ? f32_bits((float)value) : format_round_double(type, ROUND_NEAREST, value);
}

/* The bits of a result after its move. It keeps its sign, and zeros, infinities and NaNs stay as they are. */
FOLDED uint64_t moved(struct scalar_type type, uint64_t bits, double move)
{
    double value = format_value(type, bits);
    uint64_t next = bits_in(type, value + move), sign = type_sign(type), infinity = format_infinity(type);
    bool is_regular = format_magnitude(type, bits) - 1 < infinity - 1;
    bool stays_regular = (format_magnitude(type, next) < infinity) & ((next & sign) == (bits & sign));
    return (is_regular & stays_regular) ? next : bits;
}

FOLDED void move_arithmetic(enum float_opcode code, struct scalar_type type, struct scalar_type source,
                            const struct observation *observation, struct keys keys)
{
    bool is_sum = code == FLOAT_ADD || code == FLOAT_SUB;
    bool is_unary = code == FLOAT_RCP || code == FLOAT_SQRT || code == FLOAT_CONVERT;
    const uint64_t *first = observation->operands[0].bits,
                   *second = observation->operands[is_unary ? 0 : 1].bits,
                   *third = observation->operands[code == FLOAT_FMA ? 2 : 0].bits;
    uint64_t *results = observation->result.bits;
    FOR_EACH_RUN(run, observation->lanes) {
        size_t begin = run->begin, end = run->end;
        INDEPENDENT_LANES
        for (size_t lane = begin; lane < end; lane++) {
            uint64_t bits = results[lane];
            double a = format_value(source, first[lane]), b = format_value(source, second[lane]),
                   c = format_value(source, third[lane]), rounded = format_value(type, bits);
            double residual = residual_of(code, a, b, c, rounded), unit = unit_at(type, rounded);

            /* A sum's error is never larger than its smaller term. Its steady part is a multiple of the real
             * error, since any program that adds these two numbers makes that very error. A product may be
             * formed in another way, so its steady part has full size. */
            double smaller = fabs(a) < fabs(b) ? fabs(a) : fabs(b);
            double fresh_size = is_sum && 2 * smaller < unit ? 2 * smaller : unit;
            double steady_size = is_sum ? 2 * residual : copysign(unit, residual);
            double fresh = fresh_size * noise_of((keys.site + lane * keys.step) ^ bits);
            double steady = steady_size * noise_of(keys.run ^ f64_bits(fabs(residual)));

            uint64_t next = moved(type, bits, ARITHMETIC_ULPS * (fresh + steady));
            results[lane] = residual != 0 ? next : bits;
        }
    }
}

/* The common operations get a loop of their own for each type, which the compiler vectorises. */
FOLDED void move_in_type(struct scalar_type type, const struct observation *observation, struct keys keys)
{
    enum float_opcode code = observation->instruction->real.code;
    switch (code) {
    case FLOAT_ADD: move_arithmetic(FLOAT_ADD, type, type, observation, keys); break;
    case FLOAT_SUB: move_arithmetic(FLOAT_SUB, type, type, observation, keys); break;
    case FLOAT_MUL: move_arithmetic(FLOAT_MUL, type, type, observation, keys); break;
    case FLOAT_DIV: move_arithmetic(FLOAT_DIV, type, type, observation, keys); break;
    default: move_arithmetic(code, type, type, observation, keys);
    }
}

VECTORISED static void move_correctly_rounded(const struct observation *observation, struct keys keys)
{
    const struct float_op *op = &observation->instruction->real;
    if (op->code == FLOAT_CONVERT || op->result.bits < 32)
        move_arithmetic(op->code, op->result, op->source, observation, keys);
    else if (op->result.bits == 32)
        move_in_type(TYPE_F32, observation, keys);
    else
        move_in_type(TYPE_F64, observation, keys);
}

/* Whether a number has at most 12 significant bits. */
static bool is_short(double value)
{
    return f64_bits(value) << 23 == 0;
}

/* The real error of a math function is not known here. A short result of a short operand is taken to be
 * exact, as exp(0), pow(2, 3) and cbrt(27) are. No sine or the like moves beyond 1. */
static void move_function(const struct observation *observation, struct keys keys)
{
    const struct float_op *op = &observation->instruction->real;
    struct scalar_type type = op->function ? math_function_result(op->function) : op->result;
    struct scalar_type source = op->function ? math_function_operand(op->function, 0) : op->source;
    FOR_EACH_LANE(lane, observation->lanes) {
        uint64_t *bits = &observation->result.bits[lane];
        double value = format_value(type, *bits);
        if (is_short(value) && is_short(format_value(source, observation->operands[0].bits[lane])))
            continue;
        double noise =
            noise_of((keys.site + lane * keys.step) ^ *bits) + noise_of(keys.run ^ f64_bits(fabs(value)));
        double move = LIBRARY_ULPS * unit_at(type, value) * noise;
        bool passes_one = fabs(value) <= 1 && fabs(value + move) > 1;
        *bits = moved(type, *bits, passes_one ? -move : move);
    }
}

/* Every library gives the same bits for these. */
static bool is_exact_function(const struct math_function *function)
{
    static const char *const names[] = {"fdim",      "fmod",      "frexp",  "ldexp", "logb",   "modf",
                                        "nextafter", "remainder", "remquo", "round", "scalbn", NULL};
    const char *name = math_function_name(function);
    for (const char *const *exact = names; *exact; exact++)
        if (g_str_has_prefix(name, *exact))
            return true;
    return !type_is_float(math_function_result(function));
}

bool can_round_at_random(G_GNUC_UNUSED void *context, const struct machine_instruction *instruction)
{
    const struct float_op *op = &instruction->real;
    if (op->code == FLOAT_MATH)
        return !is_exact_function(op->function);
    bool is_approximation = op->code == FLOAT_RSQRT || (op->code >= FLOAT_SIN && op->code <= FLOAT_TANH);
    bool widens = op->code == FLOAT_CONVERT && op->result.bits > op->source.bits;
    return (is_correctly_rounded(op->code) || is_approximation) && !widens && op->rounding == ROUND_NEAREST &&
           !op->saturate;
}

/* How many operations the batch has done so far. A batch stays on one core while it runs. */
static uint64_t time_in_batch(uint64_t seed, const struct observation *observation)
{
    static _Thread_local uint64_t batch, time;
    uint64_t this_batch = scramble(scramble(seed) ^ observation->launch) ^ observation->first_thread;
    time = this_batch == batch ? time + 1 : 0;
    batch = this_batch;
    return time;
}

/* Code adds 1.5 * 2^52 or its kin to a value in order to round it. Every correct program does exactly that,
 * so such a sum is not moved. `runs` has room for MAX_LANES. */
static struct lanes lanes_to_move(const struct observation *observation, struct lane_run *runs)
{
    const struct float_op *op = &observation->instruction->real;
    if (!may_round_on_purpose(op))
        return observation->lanes;
    size_t count = 0;
    FOR_EACH_LANE(lane, observation->lanes) {
        if (rounds_on_purpose(op, observation->operands, lane))
            continue;
        if (count == 0 || runs[count - 1].end != lane)
            runs[count++].begin = (uint16_t)lane;
        runs[count - 1].end = (uint16_t)(lane + 1);
    }
    return (struct lanes){count, runs};
}

void round_at_random(void *context, const struct observation *observation)
{
    const struct random_rounding *rounding = context;
    struct keys keys = {scramble(rounding->seed), site_key(rounding->seed, observation),
                        key_step(observation)};
    if (rounding->varies_with_time && observation->instruction->kind != INSTRUCTION_ATOMIC)
        keys.site ^= scramble(time_in_batch(rounding->seed, observation));
    struct lane_run runs[MAX_LANES];
    struct observation moving = *observation;
    moving.lanes = lanes_to_move(observation, runs);
    if (is_correctly_rounded(observation->instruction->real.code))
        move_correctly_rounded(&moving, keys);
    else
        move_function(&moving, keys);
}
