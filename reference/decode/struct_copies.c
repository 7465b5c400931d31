/* Finds the loads that copy a whole struct, in a -G build. Nothing is unrolled or merged there, so each load
 * of the source computes its own index, and a loop of the source has several blocks. Only the compiler's copy
 * of a struct makes a vector load, a row of loads at fixed offsets, or a loop of a single block. */
#include "decode/dataflow.h"

enum { LARGEST_STRUCT = 1 << 12 };

/* A value as some register plus a constant. */
struct displacement {
    slot_index base;
    uint64_t offset;
};

/* `sums` is by register, and has NO_SLOT for one that is no such sum. */
static struct displacement displacement_of(const struct displacement *sums, slot_index slot, uint64_t offset)
{
    if (!is_register(slot) || sums[slot].base == NO_SLOT)
        return (struct displacement){slot, offset};
    return (struct displacement){sums[slot].base, sums[slot].offset + offset};
}

/* Whether it copies its first operand, or adds a literal to it. */
static bool adds_constant(const struct program *program, const struct instruction *instruction,
                          uint64_t *constant)
{
    *constant = 0;
    if (is_move(instruction))
        return true;
    if (instruction->code != OP_INTEGER || instruction->integer != INTEGER_ADD ||
        is_register(instruction->operands[1]))
        return false;
    const struct preset *preset =
        &g_array_index(program->presets, struct preset, instruction->operands[1] & ~PRESET_BIT);
    *constant = preset->value;
    return preset->kind == PRESET_LITERAL;
}

struct placed_load {
    struct instruction *load;
    struct displacement address;
};

/* The loads of a row that lie near each other make one struct. */
static void measure_structs(const GArray *row)
{
    for (guint i = 0; i < row->len; i++) {
        const struct placed_load *own = &g_array_index(row, struct placed_load, i);
        int64_t first = 0, end = 0;
        for (guint k = 0; k < row->len; k++) {
            const struct placed_load *other = &g_array_index(row, struct placed_load, k);
            uint64_t distance = other->address.offset - own->address.offset;
            if (other->address.base != own->address.base ||
                distance + LARGEST_STRUCT >= 2 * (uint64_t)LARGEST_STRUCT)
                continue;
            first = MIN(first, (int64_t)distance);
            end = MAX(end, (int64_t)distance + other->load->access.size);
        }
        own->load->access.struct_before = (uint16_t)-first;
        own->load->access.struct_size = (uint16_t)(end - first);
    }
}

static void find_rows_of_loads(const struct routine *routine, const struct program *program)
{
    g_autofree struct displacement *sums = g_new0(struct displacement, routine->register_count + 1);
    for (slot_index i = 0; i < routine->register_count; i++)
        sums[i].base = NO_SLOT;
    g_autoptr(GArray) row = g_array_new(FALSE, FALSE, sizeof(struct placed_load));
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        uint64_t constant = 0;
        bool is_sum = adds_constant(program, instruction, &constant);
        if (instruction->code == OP_LOAD) {
            struct placed_load placed = {
                instruction, displacement_of(sums, instruction->operands[0], instruction->access.offset)};
            g_array_append_val(row, placed);
        } else if (!is_sum) {
            measure_structs(row);
            g_array_set_size(row, 0);
        }
        if (is_register(instruction->result))
            sums[instruction->result] = is_sum ? displacement_of(sums, instruction->operands[0], constant)
                                               : (struct displacement){NO_SLOT, 0};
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
            code[step].access.is_in_copy_loop |= code[step].code == OP_LOAD;
        block_start = at + 1;
    }
}

void routine_find_struct_copies(const struct routine *routine, const struct program *program)
{
    find_rows_of_loads(routine, program);
    find_copying_loops(routine);
}
