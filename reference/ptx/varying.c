/* Code rounds to an integer by adding a large constant, and there the reference must round too. A running
 * total or an element of an array that happens to have the same value is no such constant. */
#include "ptx/decoder.h"

static bool makes_varying(const struct instruction *instruction, const bool *varies)
{
    const slot_index *operands = instruction->operands;
    enum float_opcode code = instruction->real.code;
    if (instruction->code == OP_LOAD) {
        uint64_t arrays = instruction->access.origins & ((UINT64_C(1) << TRACED_PARAMETER_WORDS) - 1);
        enum ptx_space space = instruction->access.space;
        return space == SPACE_SHARED || (arrays && (space == SPACE_GLOBAL || space == SPACE_GENERIC));
    }
    if (instruction->code == OP_FLOAT && code == FLOAT_COPYSIGN)
        return is_marked(varies, operands[1]);
    if (instruction->code == OP_FLOAT &&
        (code == FLOAT_ADD || code == FLOAT_SUB || code == FLOAT_FMA || code == FLOAT_FROM_INTEGER))
        return true;
    if (instruction->code != OP_FLOAT && instruction->code != OP_INTEGER)
        return true;
    /* A choice between constants is one, whatever decides it. */
    bool any = false;
    for (unsigned i = 0; instruction->result_type.bits > 1 && i < instruction->operand_count; i++)
        any |= is_marked(varies, operands[i]);
    return any;
}

void routine_find_varying_terms(const struct routine *routine)
{
    g_autofree bool *varies = g_new0(bool, routine->register_count);
    for (bool grew = true; grew;) {
        grew = false;
        FOR_EACH_INSTRUCTION(instruction, routine->instructions)
            if (is_register(instruction->result) && !varies[instruction->result])
                grew |= varies[instruction->result] = makes_varying(instruction, varies);
    }
    FOR_EACH_INSTRUCTION(instruction, routine->instructions)
        for (unsigned i = 0; computes_floats(instruction) && i < instruction->operand_count; i++)
            if (instruction->code == OP_ATOMIC || is_marked(varies, instruction->operands[i]))
                instruction->real.varying |= 1U << i;
}
