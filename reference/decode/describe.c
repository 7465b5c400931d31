/* The public description of a decoded kernel. It has only what the executor's users ask about, in terms of
 * the kernel and not of the executor, so that slots, presets and windows can change without them. */
#include "decode/decoder.h"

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

static bool is_tensor_sum(const struct instruction *instruction)
{
    const char *opcode = instruction->opcode;
    return instruction->code == OP_FLOAT && (ptx_is(opcode, "mma") || ptx_is(opcode, "wmma")) &&
           !ptx_has_modifier(opcode, "f64");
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

static struct machine_instruction describe(const struct program *program,
                                           const struct instruction *instruction)
{
    const struct access *access = &instruction->access;
    bool releases_globally = access->ordering.releases && access->space != SPACE_SHARED;
    return (struct machine_instruction){.kind = kind_of(instruction),
                                        .real = instruction->real,
                                        .atomic = instruction->atomic,
                                        .space = access->space,
                                        .is_ordered = access->ordered,
                                        .is_signal = instruction->code == OP_FENCE || releases_globally,
                                        .is_result_read = instruction->result != NO_SLOT,
                                        .reads_block_size = reads_block_size(program, instruction),
                                        .is_tensor_sum = is_tensor_sum(instruction),
                                        .tag = instruction->result,
                                        .statement = instruction->statement,
                                        .location = instruction->location};
}

void program_describe(struct program *program)
{
    guint length = program->instructions->len;
    struct machine_instruction *code = g_new(struct machine_instruction, length);
    for (guint at = 0; at < length; at++)
        code[at] = describe(program, &g_array_index(program->instructions, struct instruction, at));
    program->description = (struct machine_kernel){.name = program->name,
                                                   .code = code,
                                                   .code_length = length,
                                                   .parameter_bytes = program->parameter_bytes,
                                                   .static_shared_bytes = declared_shared_bytes(program),
                                                   .shared_bytes = program->shared_bytes,
                                                   .frame_bytes = program->frame_bytes,
                                                   .max_threads = program->max_threads,
                                                   .written_parameters = written_parameters(&program->writes),
                                                   .writes_elsewhere = program->writes.untraced,
                                                   .has_atomic = program->has_atomic,
                                                   .has_ordered = program->has_ordered,
                                                   .has_polling = program->has_polling,
                                                   .has_unset_storage = has_unset_storage(program),
                                                   .is_debug = program->is_debug,
                                                   .is_narrow = program->is_narrow,
                                                   .is_fused = program->is_fused,
                                                   .hardware_register = program->hardware_register,
                                                   .program = program};
}

void machine_expect_polling(const struct machine_kernel *kernel)
{
    struct program *program = kernel->program;
    program->has_polling = program->description.has_polling = true;
    program_settle_order(program);
    program->description.has_ordered = program->has_ordered;
}
