/* Questions about where a routine's values go, which the passes that study its accesses share. */
#pragma once

#include "decode/decoder.h"

/* The set of registers that a value reaches through the instructions that `passes` accepts, in any order of
 * execution. Values pass from lane to lane too. Free it with g_free. */
bool *follow_value(const struct routine *routine, slot_index value,
                   bool (*passes)(const struct instruction *));

static inline struct instruction *routine_code(const struct routine *routine)
{
    return &g_array_index(routine->instructions, struct instruction, 0);
}

static inline bool is_compare_and_swap(const struct instruction *instruction)
{
    return instruction->code == OP_ATOMIC && instruction->atomic == ATOMIC_COMPARE_AND_SWAP;
}

static inline bool same_address(const struct instruction *a, const struct instruction *b)
{
    bool both_access = a->access.size && b->access.size;
    return both_access && a->operands[0] == b->operands[0] && a->access.offset == b->access.offset;
}

/* Whether it is a branch that ends a round of the loop from `first` to `last`, or the whole loop. */
static inline bool leaves_loop_body(const struct instruction *instruction, uint32_t first, uint32_t last)
{
    return instruction->code == OP_BRANCH && (instruction->target > last || instruction->target <= first);
}
