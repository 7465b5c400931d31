/* Finds the stores that update an element in place: their value comes from a load of the same address.
 *
 * From each store the search walks back through the code, and keeps for each register how its value goes into
 * the stored one. A value that is only moved or chosen may come back unchanged, as in `a[i] = min(a[i], x)`
 * or when a struct is read, changed in one member and written whole. */
#include "decode/dataflow.h"

enum { REACH = 200 };

/* How a value goes into the stored one, as a set. */
enum path { UNCHANGED = 1, ADDED = 2, OTHERWISE = 4 };

static bool may_pass_unchanged(const struct instruction *instruction, unsigned operand)
{
    if (instruction->code == OP_FLOAT)
        return instruction->real.code == FLOAT_MIN || instruction->real.code == FLOAT_MAX;
    switch (instruction->integer) {
    case INTEGER_MOVE:
    case INTEGER_CONVERT:
    case INTEGER_MIN:
    case INTEGER_MAX: return true;
    case INTEGER_SELECT: return operand < 2;
    default: return false;
    }
}

static bool is_term_of_sum(const struct instruction *instruction, unsigned operand)
{
    if (instruction->code == OP_FLOAT) {
        enum float_opcode code = instruction->real.code;
        return code == FLOAT_ADD || (code == FLOAT_SUB && operand == 0) ||
               (code == FLOAT_FMA && operand == 2);
    }
    enum integer_opcode code = instruction->integer;
    return code == INTEGER_ADD || (code == INTEGER_SUB && operand == 0) ||
           (code == INTEGER_MAD && operand == 2);
}

static unsigned paths_of_operand(const struct instruction *instruction, unsigned operand, unsigned of_result)
{
    if (may_pass_unchanged(instruction, operand))
        return of_result;
    if (!is_term_of_sum(instruction, operand))
        return OTHERWISE;
    return (of_result & OTHERWISE) | (of_result & (UNCHANGED | ADDED) ? ADDED : 0);
}

/* `paths` is by register, and all zeros before and after. */
static void trace_store(struct instruction *first, struct instruction *store, uint8_t *paths)
{
    bool has_load = false;
    for (const struct instruction *earlier = first; earlier < store; earlier++)
        has_load |= earlier->code == OP_LOAD && same_address(earlier, store);
    if (!has_load || !is_register(store->operands[1]))
        return;

    paths[store->operands[1]] = UNCHANGED;
    bool picks_from_tile = false;
    for (struct instruction *step = store; step-- > first;) {
        unsigned of_result = is_register(step->result) ? paths[step->result] : 0;
        if (of_result && step->code == OP_LOAD && same_address(step, store)) {
            store->access.may_keep |= (of_result & UNCHANGED) != 0;
            store->access.update = step->access.update =
                of_result & ADDED ? UPDATE_BY_ADDING : UPDATE_OTHERWISE;
        }
        bool is_other_element =
            step->code == OP_LOAD && !same_address(step, store) && step->access.space == SPACE_SHARED;
        picks_from_tile |= is_other_element && (of_result & UNCHANGED) && store->access.space == SPACE_SHARED;
        bool computes = step->code == OP_INTEGER || step->code == OP_FLOAT;
        for (unsigned i = 0; of_result && computes && i < step->operand_count; i++)
            if (is_register(step->operands[i]))
                paths[step->operands[i]] |= (uint8_t)paths_of_operand(step, i, of_result);
    }
    /* In a step of a reduction, only the input decides whether the old value wins. */
    store->access.may_keep &= !picks_from_tile;
    for (const struct instruction *step = first; step <= store; step++)
        for (unsigned i = 0; i < step->operand_count; i++)
            if (is_register(step->operands[i]))
                paths[step->operands[i]] = 0;
}

/* A struct's members may be read long before it is written, so plain copies are followed at any distance. */
static void find_stores_of_old_values(const struct routine *routine)
{
    g_autofree const struct instruction **load_of =
        g_new0(const struct instruction *, routine->register_count);
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        bool is_store = instruction->code == OP_STORE;
        bool copies = is_move(instruction) ||
                      (instruction->code == OP_INTEGER && instruction->integer == INTEGER_CONVERT);
        slot_index value = instruction->operands[is_store ? 1 : 0];
        bool has_source = (is_store || copies) && instruction->operand_count && is_register(value);
        const struct instruction *load = has_source ? load_of[value] : NULL;
        if (is_store && load)
            instruction->access.may_keep |= same_address(instruction, load);
        if (is_register(instruction->result))
            load_of[instruction->result] = instruction->code == OP_LOAD ? instruction : load;
    }
}

void routine_find_updates(const struct routine *routine)
{
    struct instruction *code = routine_code(routine);
    g_autofree uint8_t *paths = g_malloc0(routine->register_count);
    for (uint32_t at = 0; at < routine->instructions->len; at++)
        if (code[at].code == OP_STORE && code[at].access.space != SPACE_LOCAL)
            trace_store(&code[at - MIN(at, REACH)], &code[at], paths);
    find_stores_of_old_values(routine);
}
