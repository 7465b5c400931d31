#include "explain/mutation.h"

#include "analysis/observe.h"
#include "base/floats.h"
#include "explain/probe.h"

#include <math.h>

static enum rounding rounding_of(enum mutation mutation)
{
    if (mutation == MUTATION_ROUND_DOWN)
        return ROUND_DOWN;
    return mutation == MUTATION_ROUND_TO_ZERO ? ROUND_TO_ZERO : ROUND_NEAREST;
}

bool mutation_applies(enum mutation mutation, const struct machine_instruction *instruction)
{
    const struct float_op *op = &instruction->real;
    if (instruction->kind != INSTRUCTION_FLOAT)
        return false;
    bool is_sum = op->code == FLOAT_ADD || op->code == FLOAT_SUB;
    bool is_extreme = op->code == FLOAT_MIN || op->code == FLOAT_MAX;
    bool rounds_to_integer = op->code == FLOAT_TO_INTEGER || op->code == FLOAT_ROUND_TO_INTEGER;
    bool is_sign_or_root = op->code == FLOAT_NEG || op->code == FLOAT_ABS || op->code == FLOAT_SQRT;
    switch (mutation) {
    case MUTATION_KEEP_NAN: return is_extreme || op->saturate;
    case MUTATION_COMPARE_NAN:
    case MUTATION_COMPARE_EQUAL: return op->code == FLOAT_COMPARE;
    case MUTATION_ROUND_DOWN:
    case MUTATION_ROUND_TO_ZERO:
    case MUTATION_ROUND_NEAREST: return rounds_to_integer && op->rounding != rounding_of(mutation);
    case MUTATION_WIDEN_CONSTANT: return op->source.bits == 64 && type_is_float(op->source);
    case MUTATION_SWAP_SUM:
    case MUTATION_DROP_TERM: return is_sum;
    case MUTATION_SWAP_EXTREME: return is_extreme;
    case MUTATION_DROP_FACTOR: return op->code == FLOAT_MUL || op->code == FLOAT_DIV;
    case MUTATION_DROP_FUNCTION: return is_sign_or_root;
    case MUTATION_NEGATE: return type_is_float(op->result);
    default: return false;
    }
}

static bool is_mutated(void *context, const struct machine_instruction *instruction)
{
    const struct mutant *mutant = context;
    if (mutant->only)
        return instruction == mutant->only;
    return location_equal(instruction->location, mutant->line) &&
           mutation_applies(mutant->mutation, instruction);
}

/* The result in one lane, for the mutations that need no other operation. */
static double mutated_value(const struct mutant *mutant, const struct observation *observation, size_t lane)
{
    double result = observed_value(observation, OBSERVED_RESULT, lane);
    if (mutant->mutation == MUTATION_NEGATE)
        return -result;
    if (mutant->mutation == MUTATION_KEEP_NAN) {
        for (int i = 0; i < observed_operand_count(observation); i++)
            if (isnan(observed_value(observation, i, lane)))
                return NAN;
        return result;
    }
    double kept = observed_value(observation, mutant->kept_operand, lane);
    enum float_opcode code = observation->instruction->real.code;
    if (mutant->kept_operand == 1 && code == FLOAT_SUB)
        return -kept;
    return mutant->kept_operand == 1 && code == FLOAT_DIV ? 1 / kept : kept;
}

/* The double of the same short decimal, if the value is the float of one; else the value itself. */
static double widened(double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    double decimal = g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, "%.6g", value), NULL);
    return (float)decimal == value ? decimal : value;
}

/* A constant is an operand that is the same in every lane. */
static void widen_constants(const struct observation *observation)
{
    uint64_t wide[MAX_FLOAT_OPERANDS][MAX_LANES];
    struct column operands[MAX_FLOAT_OPERANDS];
    for (int i = 0; i < MAX_FLOAT_OPERANDS; i++) {
        operands[i] = observation->operands[i];
        if (i >= observed_operand_count(observation) || !type_equals(observed_type(observation, i), TYPE_F64))
            continue;
        uint64_t first = operands[i].bits[observation->lanes.runs[0].begin];
        uint64_t replacement = f64_bits(widened(f64_value(first)));
        bool is_constant = true;
        FOR_EACH_LANE(lane, observation->lanes) {
            is_constant &= operands[i].bits[lane] == first;
            wide[i][lane] = replacement;
        }
        if (is_constant)
            operands[i].bits = wide[i];
    }
    observed_compute(observation, &observation->instruction->real, observation->result.bits, operands);
}

static void mutate(void *context, const struct observation *observation)
{
    const struct mutant *mutant = context;
    struct float_op op = observation->instruction->real;
    switch (mutant->mutation) {
    case MUTATION_COMPARE_NAN: op.accepted ^= RELATION_UNORDERED; break;
    case MUTATION_COMPARE_EQUAL: op.accepted ^= RELATION_EQUAL; break;
    case MUTATION_ROUND_DOWN:
    case MUTATION_ROUND_TO_ZERO:
    case MUTATION_ROUND_NEAREST: op.rounding = rounding_of(mutant->mutation); break;
    case MUTATION_WIDEN_CONSTANT: widen_constants(observation); return;
    case MUTATION_SWAP_SUM: op.code = op.code == FLOAT_ADD ? FLOAT_SUB : FLOAT_ADD; break;
    case MUTATION_SWAP_EXTREME: op.code = op.code == FLOAT_MIN ? FLOAT_MAX : FLOAT_MIN; break;
    default:
        FOR_EACH_LANE(lane, observation->lanes)
            observed_set_result(observation, lane, mutated_value(mutant, observation, lane));
        return;
    }
    observed_compute(observation, &op, observation->result.bits, observation->operands);
}

struct side_result *run_mutant(struct analysis *analysis, struct mutant mutant)
{
    struct side_spec cpu = {
        .label = "trying small changes",
        .variant = HOST_BUILD,
        .machine = {.observer = mutate, .is_observed = is_mutated, .observer_context = &mutant}};
    return run_side(analysis->runner, analysis->runner->workload, cpu, NULL);
}

static bool is_perturbed(void *line, const struct machine_instruction *instruction)
{
    return location_equal(instruction->location, *(const struct location *)line) && !is_decision(instruction);
}

/* The change shows in the narrowest type. It shrinks the value, so that a recurrence does not overflow. */
static void perturb(G_GNUC_UNUSED void *line, const struct observation *observation)
{
    const double CHANGE = 0x1p-6;
    FOR_EACH_LANE(lane, observation->lanes) {
        double result = observed_value(observation, OBSERVED_RESULT, lane);
        observed_set_result(observation, lane,
                            result != 0 && isfinite(result) ? result * (1 - CHANGE) : CHANGE);
    }
}

struct side_result *run_perturbed(struct analysis *analysis, struct location line)
{
    struct side_spec cpu = {
        .label = "following each line",
        .variant = HOST_BUILD,
        .machine = {.observer = perturb, .is_observed = is_perturbed, .observer_context = &line}};
    return run_side(analysis->runner, analysis->runner->workload, cpu, NULL);
}
