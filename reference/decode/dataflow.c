#include "decode/dataflow.h"

/* A set of registers has one more place, for what a lane offers to a collective. */
static bool *place_in(const struct routine *routine, bool *set, slot_index slot)
{
    if (is_register(slot))
        return &set[slot];
    return slot == EXCHANGE ? &set[routine->register_count] : NULL;
}

bool *follow_value(const struct routine *routine, slot_index value,
                   bool (*passes)(const struct instruction *))
{
    bool *reached = g_new0(bool, routine->register_count + 1);
    reached[value] = true;
    for (bool grew = true; grew;) {
        grew = false;
        FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
            bool *result = passes(instruction) ? place_in(routine, reached, instruction->result) : NULL;
            for (unsigned i = 0; result && !*result && i < instruction->operand_count; i++) {
                const bool *operand = place_in(routine, reached, instruction->operands[i]);
                *result = operand && *operand;
                grew |= *result;
            }
        }
    }
    return reached;
}
