#include "explain/probe.h"

#include "analysis/observe.h"
#include "base/floats.h"
#include "base/parallel.h"

#include <math.h>
#include <string.h>

struct probe {
    enum probe_kind kind;
    struct line_group lines;
};

bool is_decision(const struct machine_instruction *instruction)
{
    const struct float_op *op = &instruction->real;
    if (instruction->kind != INSTRUCTION_FLOAT)
        return false;
    bool calls_round = op->function && g_str_has_prefix(math_function_name(op->function), "round");
    return op->code == FLOAT_ROUND_TO_INTEGER || !type_is_float(op->result) || calls_round;
}

bool can_round(const struct machine_instruction *instruction)
{
    const struct float_op *op = &instruction->real;
    bool sets_sign = op->code == FLOAT_NEG || op->code == FLOAT_ABS || op->code == FLOAT_COPYSIGN;
    bool selects = op->code == FLOAT_MIN || op->code == FLOAT_MAX;
    bool widens = op->code == FLOAT_CONVERT &&
                  (op->result.bits > op->source.bits || type_equals(op->result, op->source));
    return machine_computes_floats(instruction) && !is_decision(instruction) && !sets_sign && !selects &&
           !widens;
}

static bool is_probed(void *context, const struct machine_instruction *instruction)
{
    const struct probe *probe = context;
    bool is_of_values = probe->kind == PROBE_RESULTS || probe->kind == PROBE_OPERANDS;
    bool is_of_kind = is_of_values ? can_round(instruction) : is_decision(instruction);
    return is_of_kind && line_group_contains(probe->lines, instruction->location);
}

/* Whether the operand is a power of two in every lane. */
static bool is_power_of_two(const struct observation *observation, int operand)
{
    struct scalar_type type = observed_type(observation, operand);
    uint64_t fraction = format_smallest_normal(type) - 1;
    FOR_EACH_LANE(lane, observation->lanes)
        if (observation->operands[operand].bits[lane] & fraction)
            return false;
    return true;
}

/* A line such as `y = 2 * x` loses nothing. To round its result would blame it for the lines before it. */
static bool only_scales(const struct observation *observation)
{
    enum float_opcode code = observation->instruction->real.code;
    bool doubles = code == FLOAT_ADD && observation->operands[0].bits == observation->operands[1].bits;
    bool scales = (code == FLOAT_MUL && is_power_of_two(observation, 0)) ||
                  ((code == FLOAT_MUL || code == FLOAT_DIV) && is_power_of_two(observation, 1));
    if (!doubles && !scales)
        return false;
    struct scalar_type type = observed_type(observation, OBSERVED_RESULT);
    FOR_EACH_LANE(lane, observation->lanes) {
        bool is_normal = format_class(type, observation->result.bits[lane]) == CLASS_NORMAL;
        bool has_zero_operand =
            observed_value(observation, 0, lane) == 0 || observed_value(observation, 1, lane) == 0;
        if (!is_normal && !has_zero_operand)
            return false; /* it overflows or underflows */
    }
    return true;
}

static void decide_nudged(const struct observation *observation, double direction)
{
    enum { ULPS = 32 };
    struct scalar_type type = observed_type(observation, 0);
    double change = direction * ldexp(ULPS, -(int)format_fraction(type));
    uint64_t nudged[MAX_LANES];
    FOR_EACH_LANE(lane, observation->lanes) {
        double value = observed_value(observation, 0, lane);
        nudged[lane] = format_round_double(type, ROUND_NEAREST, value + change * fabs(value));
    }
    const struct column *operands = observation->operands;
    observed_compute(observation, &observation->instruction->real, observation->result.bits,
                     (struct column[]){{nudged, NULL}, operands[1], operands[2], operands[3]});
}

/* The bits of a result are its rounded value, so to round it is to clear its tail. */
static void round_operation(void *context, const struct observation *observation)
{
    const struct probe *probe = context;
    if (probe->kind == PROBE_DECISIONS_ABOVE || probe->kind == PROBE_DECISIONS_BELOW)
        decide_nudged(observation, probe->kind == PROBE_DECISIONS_ABOVE ? 1 : -1);
    else if (probe->kind != PROBE_RESULTS)
        observed_compute(observation, &observation->instruction->real, observation->result.bits,
                         observation->operands);
    else if (only_scales(observation))
        return;
    size_t words = observation->tail_words;
    FOR_EACH_RUN(run, observation->lanes)
        if (observation->result.tail)
            memset(observation->result.tail + run->begin * words, 0,
                   (size_t)(run->end - run->begin) * words * sizeof(uint64_t));
}

struct side_result *run_probe(struct analysis *analysis, struct side_spec exact, enum probe_kind kind,
                              struct line_group lines)
{
    struct probe probe = {kind, lines};
    exact.label = "rounding on single lines";
    exact.machine.observer = round_operation;
    exact.machine.is_observed = is_probed;
    exact.machine.observer_context = &probe;
    if (kind != PROBE_DECISIONS_ABOVE && kind != PROBE_DECISIONS_BELOW)
        exact.recipe.switchable = kind == PROBE_RESULTS ? ROUNDS_RESULT : ROUNDS_OPERANDS_TOO;
    return run_side(analysis->runner, analysis->runner->workload, exact, NULL);
}

double reproduced_error(const struct analysis *analysis, struct probe_bounds bounds,
                        const struct side_result *probe, unsigned array)
{
    /* An error this far below the CPU's is only that of the probe's own precision. */
    const double NEGLIGIBLE = 0x1p-40;
    const struct view *described = trace_view(analysis->trace, array);
    const struct array_values *own = &probe->arrays[array], *exact = &bounds.exact->arrays[array],
                              *rounded = &bounds.rounded->arrays[array];
    if (!own->values || !exact->values || !rounded->values)
        return 0;
    g_autofree double *errors = element_errors(described->type, described->count, own, exact);
    g_autofree double *whole = element_errors(described->type, described->count, rounded, exact);
    double largest = 0;
#pragma omp parallel for if (described->count > PIECE_LENGTH) reduction(max : largest)
    for (size_t i = 0; i < described->count; i++) {
        if (errors[i] <= largest)
            continue;
        double last_place =
            spacing_at(described->type, fabs(element_value(described->type, exact->values, i)));
        bool is_reproduced = errors[i] <= bounds.slack * whole[i] || errors[i] <= last_place;
        bool is_noise = isfinite(whole[i]) && errors[i] < NEGLIGIBLE * whole[i];
        if (is_reproduced && !is_noise)
            largest = errors[i];
    }
    return largest;
}
