/* New slots and instructions, which all decoders build their statements from. Every helper that computes a
 * value puts it in a fresh register, so the decoders need not mind what overwrites what. simplify.c and
 * slots.c later remove the copies and the registers that this wastes. */
#include "decode/decoder.h"

slot_index new_register(struct decoder *decoder)
{
    return decoder->routine->register_count++;
}

/* Equal presets share a slot. */
slot_index preset_slot(struct decoder *decoder, struct preset preset)
{
    char *key = g_strdup_printf("%d %" G_GUINT64_FORMAT " %u %d", preset.kind, preset.value, preset.size,
                                preset.is_address);
    slot_index slot = GPOINTER_TO_UINT(g_hash_table_lookup(decoder->presets, key));
    if (!slot) {
        slot = decoder->program->presets->len | PRESET_BIT;
        g_array_append_val(decoder->program->presets, preset);
    }
    g_hash_table_insert(decoder->presets, key, GUINT_TO_POINTER(slot));
    return slot;
}

slot_index literal(struct decoder *decoder, uint64_t bits)
{
    return preset_slot(decoder, (struct preset){.kind = PRESET_LITERAL, .value = bits});
}

slot_index special(struct decoder *decoder, enum special_register which)
{
    return preset_slot(decoder, (struct preset){.kind = PRESET_SPECIAL, .value = which});
}

struct instruction *emit(struct decoder *decoder, enum opcode code, const slot_index *operands)
{
    struct instruction instruction = {.code = code,
                                      .result = NO_SLOT,
                                      .statement = decoder->statement,
                                      .opcode = decoder->statement ? decoder->statement->opcode : "",
                                      .location = decoder->location};
    for (; operands && *operands != NO_SLOT; operands++) {
        g_assert(instruction.operand_count < G_N_ELEMENTS(instruction.operands));
        instruction.operands[instruction.operand_count++] = *operands;
    }
    GArray *list = decoder->routine->instructions;
    g_array_append_val(list, instruction);
    return &g_array_index(list, struct instruction, list->len - 1);
}

slot_index give_result(struct decoder *decoder, struct instruction *instruction, struct scalar_type type)
{
    instruction->result_type = type;
    instruction->result = new_register(decoder);
    return instruction->result;
}

slot_index emit_convert(struct decoder *decoder, enum integer_opcode code, struct scalar_type from,
                        struct scalar_type to, const slot_index *operands)
{
    struct instruction *instruction = emit(decoder, OP_INTEGER, operands);
    instruction->integer = code;
    instruction->type = from;
    return give_result(decoder, instruction, to);
}

slot_index emit_integer(struct decoder *decoder, enum integer_opcode code, struct scalar_type type,
                        const slot_index *operands)
{
    return emit_convert(decoder, code, type, type, operands);
}

slot_index emit_float(struct decoder *decoder, struct float_op op, const slot_index *operands)
{
    struct instruction *instruction = emit(decoder, OP_FLOAT, operands);
    instruction->real = op;
    instruction->type = op.source;
    return give_result(decoder, instruction, op.result);
}

slot_index widen(struct decoder *decoder, slot_index value, struct scalar_type type)
{
    return emit_convert(decoder, INTEGER_CONVERT, type, S64, SLOTS(value));
}

slot_index emit_not(struct decoder *decoder, slot_index predicate)
{
    return emit_integer(decoder, INTEGER_XOR, PREDICATE, SLOTS(predicate, literal(decoder, 1)));
}

slot_index emit_part(struct decoder *decoder, slot_index whole, unsigned index, unsigned bits)
{
    return emit_convert(decoder, INTEGER_SHIFT_RIGHT, U64, bit_type(bits),
                        SLOTS(whole, literal(decoder, (uint64_t)index * bits)));
}

slot_index emit_pack(struct decoder *decoder, slot_index low, slot_index high, unsigned bits)
{
    return emit_convert(decoder, INTEGER_PACK, bit_type(bits), bit_type(2 * bits), SLOTS(low, high));
}

void emit_move(struct decoder *decoder, slot_index to, slot_index from)
{
    struct instruction *move = emit(decoder, OP_INTEGER, SLOTS(from));
    move->integer = INTEGER_MOVE;
    move->type = move->result_type = U64;
    move->result = to;
}

slot_index emit_load(struct decoder *decoder, slot_index address, struct access access)
{
    struct instruction *load = emit(decoder, OP_LOAD, SLOTS(address));
    load->access = access;
    return give_result(decoder, load, bit_type(8 * access.size));
}

uint32_t emit_skip(struct decoder *decoder, slot_index predicate, bool negated)
{
    emit(decoder, OP_BRANCH, SLOTS(predicate))->negated = negated;
    return decoder->routine->instructions->len - 1;
}

void land(struct decoder *decoder, uint32_t skip)
{
    GArray *list = decoder->routine->instructions;
    struct instruction *branch = &g_array_index(list, struct instruction, skip);
    g_assert(branch->code == OP_BRANCH);
    branch->target = list->len;
}
