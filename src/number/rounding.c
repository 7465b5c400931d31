#include "number/rounding.h"

#include "number/pair/rounding_constant.h"

bool is_rounding_constant(struct scalar_type type, uint64_t bits, bool is_taken_off)
{
    return type.bits >= 32 && has_rounding_bits(type.bits == 64, bits, is_taken_off);
}

bool rounds_on_purpose(const struct float_op *op, const struct column *operands, size_t lane)
{
    for (size_t i = 0; i < MAX_FLOAT_OPERANDS; i++) {
        bool is_constant = op->constant_terms >> i & 1;
        if (is_constant && is_rounding_constant(op->source, operands[i].bits[lane], op->is_taken_off))
            return true;
    }
    return op->always_rounds;
}

VECTORISED static bool is_uniform(const uint64_t *bits, struct lanes lanes)
{
    uint64_t first = bits[lanes.runs[0].begin], difference = 0;
    FOR_EACH_LANE(lane, lanes)
        difference |= bits[lane] ^ first;
    return !difference;
}

/* A constant is nearly always the same in all lanes, and then one lane answers for them. */
static bool some_lane_rounds(const struct float_op *op, struct lanes lanes, const struct column *operands)
{
    bool lanes_are_alike = lanes.run_count > 0;
    for (size_t i = 0; lanes_are_alike && i < MAX_FLOAT_OPERANDS; i++)
        if (op->constant_terms >> i & 1)
            lanes_are_alike = is_uniform(operands[i].bits, lanes);
    if (lanes_are_alike)
        return rounds_on_purpose(op, operands, lanes.runs[0].begin);
    FOR_EACH_LANE(lane, lanes)
        if (rounds_on_purpose(op, operands, lane))
            return true;
    return false;
}

unsigned run_marked_operation(float_kernel *rounding_kernel, const struct number_system *system,
                              const struct float_op *op, struct lanes lanes, struct column result,
                              const struct column *operands)
{
    if (some_lane_rounds(op, lanes, operands))
        return rounding_kernel(system, op, lanes, result, operands);
    struct float_op unmarked = *op;
    unmarked.constant_terms = 0;
    return system->select(system, &unmarked)(system, &unmarked, lanes, result, operands);
}
