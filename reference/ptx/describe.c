/* The public description of a decoded kernel. It has only what the executor's users ask about, in terms of
 * the kernel and not of the executor, so that slots, presets and windows can change without them. */
#include "ptx/program.h"

static bool divides(enum integer_opcode code)
{
    bool is_quotient = code == INTEGER_DIV || code == INTEGER_DIV_NARROW || code == INTEGER_SHIFT_RIGHT;
    return is_quotient || code == INTEGER_REM || code == INTEGER_REM_NARROW;
}

static enum instruction_kind kind_of(const struct instruction *instruction)
{
    switch (instruction->code) {
    case OP_FLOAT: return INSTRUCTION_FLOAT;
    case OP_LOAD: return INSTRUCTION_LOAD;
    case OP_STORE: return INSTRUCTION_STORE;
    case OP_ATOMIC: return INSTRUCTION_ATOMIC;
    case OP_MALLOC: return INSTRUCTION_MALLOC;
    case OP_INTEGER: return divides(instruction->integer) ? INSTRUCTION_DIVISION : INSTRUCTION_OTHER;
    case OP_COLLECTIVE:
        return instruction->collective == ACTIVE_MASK ? INSTRUCTION_ACTIVE_MASK : INSTRUCTION_OTHER;
    default: return INSTRUCTION_OTHER;
    }
}

/* Presets are the first slots. */
static bool reads_block_size(const struct program *program, const struct instruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        if (instruction->operands[i] >= program->presets->len)
            continue;
        const struct preset *preset =
            &g_array_index(program->presets, struct preset, instruction->operands[i]);
        if (preset->kind == PRESET_SPECIAL && preset->value >= SPECIAL_THREADS_X &&
            preset->value <= SPECIAL_THREADS_Z)
            return true;
    }
    return false;
}

/* Windows without an alignment are the executor's own. */
static size_t declared_shared_bytes(const struct program *program)
{
    size_t bytes = 0;
    for (guint i = 0; i < program->shared_windows->len; i++) {
        const struct window *window = &g_array_index(program->shared_windows, struct window, i);
        bytes += window->align ? window->size : 0;
    }
    return bytes;
}

static bool has_unset_storage(const struct program *program)
{
    FOR_EACH_INSTRUCTION(instruction, program->instructions)
        if (instruction->code == OP_OPEN_LOCAL || instruction->code == OP_UNDEFINED)
            return true;
    return false;
}

static uint64_t written_parameters(const struct write_set *writes)
{
    uint64_t words = UINT64_MAX << TRACED_PARAMETER_WORDS;
    for (unsigned word = 0; word < TRACED_PARAMETER_WORDS; word++)
        if (writes->through_parameter[word])
            words |= UINT64_C(1) << word;
    return words;
}

void program_describe(struct program *program)
{
    FOR_EACH_INSTRUCTION(instruction, program->instructions) {
        const struct access *access = &instruction->access;
        instruction->kind = kind_of(instruction);
        instruction->space = access->space;
        instruction->is_ordered = access->ordered;
        instruction->is_signal =
            instruction->code == OP_FENCE || (access->ordering.releases && access->space != SPACE_SHARED);
        instruction->is_result_read = instruction->result != NO_SLOT;
        instruction->reads_block_size = reads_block_size(program, instruction);
        instruction->tag = instruction->result;
    }
    program->code_length = program->instructions->len;
    program->static_shared_bytes = declared_shared_bytes(program);
    program->written_parameters = written_parameters(&program->writes);
    program->writes_elsewhere = program->writes.untraced;
    program->has_unset_storage = has_unset_storage(program);
}
