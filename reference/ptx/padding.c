/* Finds where an unwritten value may be the padding of a struct, which is no defect. */
#include "ptx/decoder.h"

#include <string.h>

/* A copy of a struct takes its padding as integers, or in a vector, except in a -G build. */
static bool loads_one_float(const struct instruction *load)
{
    return strstr(load->opcode, ".f") && !ptx_has_modifier(load->opcode, "v2") &&
           !ptx_has_modifier(load->opcode, "v4") && !ptx_has_modifier(load->opcode, "v8");
}

/* The compiler moves a byte up by a 16-bit product with 256. */
static enum integer_opcode effective_code(const struct instruction *instruction)
{
    bool shifts = instruction->integer == INTEGER_MUL && instruction->type.bits == 16 &&
                  !is_register(instruction->operands[1]);
    return shifts ? INTEGER_SHIFT_LEFT : instruction->integer;
}

/* Whether it does more than move the bytes of values that are not computed. */
static bool computes_value(const struct instruction *instruction, const bool *is_computed)
{
#define AS_MOVED(id, moved, value) moved,
    static const unsigned moved_by[] = {INTEGER_OPS(AS_MOVED)};
    unsigned moved = instruction->code == OP_INTEGER ? moved_by[effective_code(instruction)] : 0;
    return !moved || is_marked(is_computed, instruction->operands[0]) ||
           ((moved & 2) && is_marked(is_computed, instruction->operands[1]));
}

/* Padding is copied from memory or comes from nowhere, beside other stores of the same line. */
static void confirm_stores(const struct routine *routine, bool is_debug)
{
    bool offers_computed = false;
    g_autofree bool *is_computed = g_new0(bool, routine->register_count);
    g_autoptr(GHashTable) stores = g_hash_table_new(NULL, NULL); /* line -> count */
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        void *line = GINT_TO_POINTER(instruction->location.line);
        if (instruction->code == OP_STORE)
            g_hash_table_insert(stores, line,
                                GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(stores, line)) + 1));
        bool is_shuffle = instruction->code == OP_COLLECTIVE && instruction->collective <= SHUFFLE_INDEX;
        bool computes = instruction->code == OP_LOAD ? !is_debug && loads_one_float(instruction)
                        : is_shuffle                 ? offers_computed
                                                     : computes_value(instruction, is_computed);
        if (instruction->result == EXCHANGE)
            offers_computed = computes;
        else if (is_register(instruction->result))
            is_computed[instruction->result] |= computes;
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
    switch (effective_code(instruction)) {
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

void routine_find_padding(const struct routine *routine, bool is_debug)
{
    confirm_stores(routine, is_debug);
    find_fields(routine);
}
