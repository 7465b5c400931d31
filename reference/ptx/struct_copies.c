/* Finds the loads that copy a whole struct, in a -G build. Nothing is unrolled or merged there, so each load
 * of the source computes its own index, and a loop of the source has several blocks. Only the compiler's copy
 * of a struct makes a vector load, a row of loads at fixed offsets, or a loop of a single block. */
#include "ptx/dataflow.h"

static bool only_adds_offset(const struct instruction *instruction)
{
    bool adds = instruction->code == OP_INTEGER && instruction->integer == INTEGER_ADD;
    return is_move(instruction) || (adds && !is_register(instruction->operands[1]));
}

static void find_rows_of_loads(const struct routine *routine)
{
    struct instruction *previous = NULL;
    FOR_EACH_INSTRUCTION(load, routine->instructions) {
        if (load->code != OP_LOAD) {
            previous = only_adds_offset(load) ? previous : NULL;
            continue;
        }
        load->access.copies_struct = load->access.vector_bytes > 0;
        bool continues_row = previous && location_equal(previous->location, load->location) &&
                             previous->result != load->operands[0];
        if (continues_row)
            previous->access.copies_struct = load->access.copies_struct = true;
        previous = load;
    }
}

static void find_copying_loops(const struct routine *routine)
{
    struct instruction *code = routine_code(routine);
    uint32_t block_start = 0;
    for (uint32_t at = 0; at < routine->instructions->len; at++) {
        if (code[at].code != OP_BRANCH)
            continue;
        bool repeats_own_block =
            code[at].operand_count && code[at].target >= block_start && code[at].target < at;
        for (uint32_t step = code[at].target; repeats_own_block && step < at; step++)
            code[step].access.copies_struct |= code[step].code == OP_LOAD;
        block_start = at + 1;
    }
}

void routine_find_struct_copies(const struct routine *routine)
{
    find_rows_of_loads(routine);
    find_copying_loops(routine);
}
