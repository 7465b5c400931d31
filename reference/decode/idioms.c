/* Finds the plain accesses with which programs race on purpose. This hides no race. It only tells the check
 * which races have an excuse, and which are worth trying in other thread orders. */
#include "decode/dataflow.h"

static bool only_repacks(const struct instruction *instruction)
{
    enum integer_opcode code = instruction->integer;
    return instruction->code == OP_INTEGER &&
           (code == INTEGER_MOVE || code == INTEGER_CONVERT || code == INTEGER_PACK || code == INTEGER_AND ||
            code == INTEGER_OR || code == INTEGER_SELECT);
}

/* The first read of a compare-and-swap loop is only a guess, which the swap then checks. */
static bool is_expected_by_swap(const struct routine *routine, const struct instruction *load)
{
    g_autofree bool *reached = follow_value(routine, load->result, only_repacks);
    FOR_EACH_INSTRUCTION(instruction, routine->instructions)
        if (is_compare_and_swap(instruction) && is_marked(reached, instruction->operands[1]))
            return true;
    return false;
}

/* Whether a load's own test comes soon after it. Most loads have none, and need no closer look. */
static bool may_be_tested(const struct routine *routine, const struct instruction *load)
{
    enum { REACH = 40 };
    const struct instruction *end = routine_code(routine) + routine->instructions->len;
    slot_index value = load->result;
    for (const struct instruction *user = load + 1; user < end && user - load < REACH; user++) {
        for (unsigned i = 0; i < user->operand_count; i++) {
            if (user->operands[i] != value)
                continue;
            if (user->code != OP_INTEGER || user->result_type.bits == 1)
                return user->result_type.bits == 1;
            value = user->result;
        }
    }
    return false;
}

static bool keeps_value(const struct instruction *instruction)
{
    return is_computation(instruction) && instruction->result_type.bits > 1;
}

/* Whether a loaded value goes into comparisons and nowhere else. */
static bool is_only_tested(const struct routine *routine, const struct instruction *load)
{
    g_autofree bool *reached = follow_value(routine, load->result, keeps_value);
    FOR_EACH_INSTRUCTION(instruction, routine->instructions)
        for (unsigned i = 0; !is_computation(instruction) && i < instruction->operand_count; i++)
            if (is_marked(reached, instruction->operands[i]))
                return false;
    return true;
}

/* An atomic minimum, maximum, AND or OR, which changes nothing when it is repeated. */
static bool only_improves(const struct instruction *instruction)
{
    return instruction->code == OP_ATOMIC && instruction->atomic == ATOMIC_INTEGER &&
           instruction->integer != INTEGER_ADD && instruction->integer != INTEGER_XOR;
}

/* Studies the writes that follow a test of memory. In `if (v > *best) atomicMax(best, v)` a stale value costs
 * only an atomic that changes nothing. The same holds where the thread goes on by what the atomic returns.
 * But if the test alone lets a thread count itself or take a place, two threads that both pass it both do. */
static void study_guarded_writes(const struct routine *routine, struct instruction *load)
{
    bool is_tested_again = false, is_improved = false, has_lasting_effect = false;
    for (struct instruction *write = load + 1; write < routine_code(routine) + routine->instructions->len;
         write++) {
        bool is_atomic = write->code == OP_ATOMIC;
        if (!same_address(load, write)) {
            has_lasting_effect |= is_atomic && !only_improves(write);
            continue;
        }
        bool returns_old = is_atomic && write->result != NO_SLOT;
        bool swaps = is_atomic && write->atomic == ATOMIC_EXCHANGE;
        is_tested_again |= is_compare_and_swap(write) || (returns_old && (swaps || only_improves(write)));
        is_improved |= only_improves(write);
        has_lasting_effect |= is_atomic && !swaps && !only_improves(write);
        if (write->code == OP_STORE || (swaps && !is_register(write->operands[1])))
            write->access.flag_use = SETS_FLAG;
    }
    load->access.acts_as_atomic = is_tested_again || (is_improved && !has_lasting_effect);
    load->access.flag_use = has_lasting_effect ? NO_FLAG_USE : TESTS_FLAG;
}

/* `flags |= 1` sets a flag, as `if (!flag) flag = 1` does. */
static void find_raised_flag(const struct routine *routine, struct instruction *load)
{
    if (load + 2 >= routine_code(routine) + routine->instructions->len)
        return;
    struct instruction *raise = load + 1, *store = load + 2;
    bool sets_fixed_bits = raise->code == OP_INTEGER && raise->integer == INTEGER_OR &&
                           raise->operands[0] == load->result && !is_register(raise->operands[1]);
    bool writes_back =
        store->code == OP_STORE && store->operands[1] == raise->result && same_address(load, store);
    if (sets_fixed_bits && writes_back) {
        load->access.flag_use = TESTS_FLAG;
        store->access.flag_use = SETS_FLAG;
    }
}

/* Old code opens a lock with a plain store. */
static void find_unlocks(const struct routine *routine, const struct instruction *lock)
{
    FOR_EACH_INSTRUCTION(store, routine->instructions) {
        bool stores_constant = store->code == OP_STORE && !is_register(store->operands[1]);
        bool is_plain = !store->access.strong && !store->access.is_volatile;
        if (store > lock && stores_constant && is_plain && same_address(store, lock))
            store->access.acts_as_atomic = store->access.ordered = true;
    }
}

static void study_load(const struct routine *routine, struct instruction *load, bool has_swap)
{
    struct access *access = &load->access;
    if (access->strong || access->polls || access->space == SPACE_LOCAL || !is_register(load->result))
        return;
    access->acts_as_atomic = has_swap && is_expected_by_swap(routine, load);
    if (!access->acts_as_atomic && may_be_tested(routine, load) && is_only_tested(routine, load))
        study_guarded_writes(routine, load);
    access->ordered |= access->acts_as_atomic;
    find_raised_flag(routine, load);
}

void routine_find_idioms(const struct routine *routine)
{
    bool has_swap = false;
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        has_swap |= is_compare_and_swap(instruction);
        if (only_improves(instruction))
            instruction->access.flag_use = IMPROVES_FLAG;
        else if (is_compare_and_swap(instruction))
            instruction->access.flag_use = SETS_FLAG;
    }
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        if (instruction->code == OP_LOAD)
            study_load(routine, instruction, has_swap);
        else if (instruction->code == OP_ATOMIC && instruction->access.polls)
            find_unlocks(routine, instruction);
    }
}
