/* Finds where an unwritten value may be the padding of a struct, which is no defect. */
#include "ptx/decoder.h"

#include <string.h>

/* A copy of a struct takes its padding as integers, or in a vector. */
static bool loads_one_float(const struct instruction *load)
{
    return strstr(load->opcode, ".f") && !ptx_has_modifier(load->opcode, "v2") &&
           !ptx_has_modifier(load->opcode, "v4") && !ptx_has_modifier(load->opcode, "v8");
}

/* Whether it does more than choose, split or join values that are not computed. */
static bool computes_value(const struct instruction *instruction, const bool *is_computed)
{
    enum integer_opcode code = instruction->integer;
    const slot_index *operands = instruction->operands;
    if (instruction->code == OP_LOAD)
        return loads_one_float(instruction);
    if (instruction->code != OP_INTEGER)
        return true;
    if (code == INTEGER_SELECT || code == INTEGER_PACK)
        return is_marked(is_computed, operands[0]) || is_marked(is_computed, operands[1]);
    bool takes_part = (code == INTEGER_CONVERT || code == INTEGER_SHIFT_RIGHT) &&
                      (instruction->result_type.bits < instruction->type.bits || instruction->type.bits < 32);
    return !(is_move(instruction) || takes_part) || is_marked(is_computed, operands[0]);
}

/* Padding is copied from memory or comes from nowhere, beside other stores of the same line. */
static void confirm_stores(const struct routine *routine)
{
    g_autofree bool *is_computed = g_new0(bool, routine->register_count);
    g_autoptr(GHashTable) stores = g_hash_table_new(NULL, NULL); /* line -> count */
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        void *line = GINT_TO_POINTER(instruction->location.line);
        if (instruction->code == OP_STORE)
            g_hash_table_insert(stores, line,
                                GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(stores, line)) + 1));
        if (is_register(instruction->result))
            is_computed[instruction->result] |= computes_value(instruction, is_computed);
    }
    FOR_EACH_INSTRUCTION(store, routine->instructions)
        store->access.may_be_padding &=
            !is_marked(is_computed, store->operands[1]) &&
            GPOINTER_TO_SIZE(g_hash_table_lookup(stores, GINT_TO_POINTER(store->location.line))) > 1;
}

/* How many low bits of its result an instruction fills; 0 for a field, wherever that lies. */
static unsigned bits_filled(const struct instruction *instruction, const uint8_t *filled)
{
    slot_index source = instruction->operands[0];
    if (instruction->code != OP_INTEGER)
        return instruction->result_type.bits;
    switch (instruction->integer) {
    case INTEGER_MOVE: return is_register(source) ? filled[source] : 0;
    case INTEGER_CONVERT: return MIN(instruction->type.bits, is_register(source) ? filled[source] : 0U);
    case INTEGER_OR: return instruction->fields == 3 ? 0 : instruction->type.bits;
    case INTEGER_AND:
    case INTEGER_SHIFT_LEFT:
    case INTEGER_SHIFT_RIGHT:
    case INTEGER_EXTRACT: return 0;
    default: return instruction->result_type.bits;
    }
}

/* An OR joins the members of a struct only after each was cut to its place. `flags |= 4` is no such thing. */
static void find_fields(const struct routine *routine)
{
    g_autofree uint8_t *filled = g_malloc(routine->register_count);
    memset(filled, 64, routine->register_count);
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        for (unsigned i = 0; instruction->code == OP_INTEGER && instruction->integer == INTEGER_OR && i < 2;
             i++) {
            slot_index slot = instruction->operands[i];
            instruction->fields |=
                (uint8_t)((!is_register(slot) || filled[slot] < instruction->type.bits) << i);
        }
        if (is_register(instruction->result))
            filled[instruction->result] = (uint8_t)bits_filled(instruction, filled);
    }
}

void routine_find_padding(const struct routine *routine)
{
    confirm_stores(routine);
    find_fields(routine);
}
