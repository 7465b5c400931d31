/* Finds the accesses that use one address register with different offsets, as those of an unrolled loop, a
 * vector or a struct do. The executor then studies the lanes' addresses only for the first of them. */
#include "decode/decoder.h"

static bool is_access(const struct instruction *instruction)
{
    return instruction->code == OP_LOAD || instruction->code == OP_STORE || instruction->code == OP_ATOMIC;
}

/* Control can reach a follower only by running straight on from its anchor, and the register stays the same
 * on the way. */
void program_find_shared_addresses(struct program *program)
{
    struct instruction *code = &g_array_index(program->instructions, struct instruction, 0);
    g_autofree bool *is_target =
        find_branch_targets(&(struct routine){.instructions = program->instructions});
    /* By slot: one more than the number of the access that first used its value, or 0. */
    g_autofree uint32_t *anchors = g_new0(uint32_t, program->slot_count);
    uint32_t straight_from = 0;
    for (uint32_t at = 0; at < program->instructions->len; at++) {
        struct instruction *instruction = &code[at];
        if (is_target[at] || !(is_access(instruction) || is_computation(instruction)))
            straight_from = at;
        uint32_t *anchor = is_access(instruction) ? &anchors[instruction->operands[0]] : NULL;
        if (anchor && *anchor > straight_from) {
            code[*anchor - 1].access.has_followers = true;
            instruction->access.anchor_distance = at - (*anchor - 1);
        } else if (anchor) {
            *anchor = at + 1;
        }
        if (instruction->result != NO_SLOT)
            anchors[instruction->result] = 0;
    }
}
