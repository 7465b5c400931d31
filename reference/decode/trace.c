/* Which arrays each access may reach, and so which a kernel may write. The race check watches only those.
 *
 * Every 8-byte parameter is taken for a pointer. A register may derive from all that the operands of its
 * integer instructions derive from, which is repeated until nothing grows. An address that derives from no
 * parameter and no variable was loaded from memory, and may point anywhere. */
#include "decode/decoder.h"

enum { NAMED_VARIABLE = TRACED_PARAMETER_WORDS };

static uint64_t origins_of(const struct program *program, const uint64_t *origins, slot_index slot)
{
    if (is_register(slot))
        return origins[slot];
    const struct preset *preset = &g_array_index(program->presets, struct preset, slot & ~PRESET_BIT);
    if (preset->kind == PRESET_PARAMETER && preset->size == 8 && preset->value / 8 < TRACED_PARAMETER_WORDS)
        return UINT64_C(1) << preset->value / 8;
    return (uint64_t)(preset->is_address || preset->kind == PRESET_WORKSPACE) << NAMED_VARIABLE;
}

/* For each register, the set of pointer parameters that it may derive from. */
static uint64_t *trace_origins(const struct routine *routine, const struct program *program)
{
    uint64_t *origins = g_new0(uint64_t, routine->register_count);
    for (bool grew = true; grew;) {
        grew = false;
        FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
            if (instruction->code != OP_INTEGER || !is_register(instruction->result) ||
                instruction->result_type.bits == 1)
                continue;
            uint64_t before = origins[instruction->result];
            for (unsigned i = 0; i < instruction->operand_count; i++)
                origins[instruction->result] |= origins_of(program, origins, instruction->operands[i]);
            grew |= origins[instruction->result] != before;
        }
    }
    return origins;
}

static void note_store(unsigned *smallest, unsigned size)
{
    *smallest = *smallest ? MIN(*smallest, size) : size;
}

void routine_trace_addresses(struct routine *routine, struct program *program)
{
    g_autofree uint64_t *origins = trace_origins(routine, program);
    struct write_set *writes = &program->writes;
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        struct access *access = &instruction->access;
        if (access->size)
            access->origins = origins_of(program, origins, instruction->operands[0]);
        bool is_device_atomic = instruction->code == OP_ATOMIC && !access->ordering.block_wide;
        bool may_be_global = access->space == SPACE_GLOBAL || access->space == SPACE_GENERIC;
        if (access->size && may_be_global && !is_device_atomic)
            writes->plainly_used |= access->origins ? access->origins : UINT64_MAX;
        if ((instruction->code != OP_STORE && instruction->code != OP_ATOMIC) || access->space == SPACE_LOCAL)
            continue;
        note_store(&writes->anywhere, access->size);
        if (access->space != SPACE_GLOBAL)
            note_store(&writes->shared, access->size);
        if (access->space == SPACE_SHARED)
            continue;
        if (!access->origins)
            note_store(&writes->untraced, access->size);
        for (unsigned word = 0; word < TRACED_PARAMETER_WORDS; word++)
            if (access->origins >> word & 1)
                note_store(&writes->through_parameter[word], access->size);
    }
}
