/* Reads a routine for what its memory accesses are meant to do, above all which of them synchronise. */
#include "ptx/decoder.h"

/* A set of registers has one more place, for what a lane offers to a collective. */
static bool *place_in(const struct routine *routine, bool *set, slot_index slot)
{
    return is_register(slot) ? &set[slot] : slot == EXCHANGE ? &set[routine->register_count] : NULL;
}

/* The registers that a value reaches through the instructions that `passes` accepts. */
static bool *follow(const struct routine *routine, slot_index value,
                    bool (*passes)(const struct instruction *))
{
    bool *reached = g_new0(bool, routine->register_count + 1);
    reached[value] = true;
    for (bool grew = true; grew;) {
        grew = false;
        FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
            bool *result = passes(instruction) ? place_in(routine, reached, instruction->result) : NULL;
            for (unsigned i = 0; result && !*result && i < instruction->operand_count; i++) {
                const bool *operand = place_in(routine, reached, instruction->operands[i]);
                *result = operand && *operand;
                grew |= *result;
            }
        }
    }
    return reached;
}

static bool is_swap(const struct instruction *instruction)
{
    return instruction->code == OP_ATOMIC && instruction->atomic == ATOMIC_COMPARE_AND_SWAP;
}

static bool same_address(const struct instruction *a, const struct instruction *b)
{
    return a->access.size && b->access.size && a->operands[0] == b->operands[0] &&
           a->access.offset == b->access.offset;
}

static bool leaves_loop(const struct instruction *instruction, uint32_t first, uint32_t last)
{
    return instruction->code == OP_BRANCH && (instruction->target > last || instruction->target <= first);
}

/* Whether the value read at `at` decides when a loop around it ends. */
static bool is_polled(const struct routine *routine, uint32_t at)
{
    const struct instruction *list = &g_array_index(routine->instructions, struct instruction, 0);
    g_autofree bool *reached = follow(routine, list[at].result, is_computation);
    /* A swap that expects what it last saw is a retry, which waits for nobody. */
    if (is_swap(&list[at]) && is_marked(reached, list[at].operands[1]))
        return false;
    for (uint32_t last = at; last < routine->instructions->len; last++) {
        uint32_t first = list[last].target;
        if (list[last].code != OP_BRANCH || first > at)
            continue;
        bool decides = false, has_barrier = false;
        for (uint32_t i = first; i <= last; i++) {
            has_barrier |= list[i].code == OP_BARRIER;
            decides |= list[i].code == OP_BRANCH && list[i].operand_count &&
                       is_marked(reached, list[i].operands[0]) &&
                       (leaves_loop(&list[i], first, last) || leaves_loop(&list[i + 1], first, last));
        }
        /* A block that has barriers needs no other way to wait for its own threads. */
        if (decides && (list[at].access.strong || !has_barrier || list[at].access.space != SPACE_SHARED))
            return true;
    }
    return false;
}

static bool only_repacks(const struct instruction *instruction)
{
    enum integer_opcode code = instruction->integer;
    return instruction->code == OP_INTEGER &&
           (code == INTEGER_MOVE || code == INTEGER_CONVERT || code == INTEGER_PACK || code == INTEGER_AND ||
            code == INTEGER_OR || code == INTEGER_SELECT);
}

/* The first read of a compare-and-swap loop is only a guess, which the swap then checks. */
static bool is_guess(const struct routine *routine, const struct instruction *load)
{
    g_autofree bool *reached = follow(routine, load->result, only_repacks);
    FOR_EACH_INSTRUCTION(instruction, routine->instructions)
        if (is_swap(instruction) && is_marked(reached, instruction->operands[1]))
            return true;
    return false;
}

static bool keeps_value(const struct instruction *instruction)
{
    return is_computation(instruction) && instruction->result_type.bits > 1;
}

/* Whether a loaded value goes into comparisons and nowhere else. */
static bool is_only_tested(const struct routine *routine, const struct instruction *load)
{
    g_autofree bool *reached = follow(routine, load->result, keeps_value);
    FOR_EACH_INSTRUCTION(instruction, routine->instructions)
        for (unsigned i = 0; !is_computation(instruction) && i < instruction->operand_count; i++)
            if (is_marked(reached, instruction->operands[i]))
                return false;
    return true;
}

static bool only_improves(const struct instruction *instruction)
{
    return instruction->code == OP_ATOMIC && instruction->atomic == ATOMIC_INTEGER &&
           instruction->integer != INTEGER_ADD && instruction->integer != INTEGER_XOR;
}

/* Finds what a test guards. In `if (v > *best) atomicMax(best, v)`, a stale value costs only an atomic that
 * changes nothing, so the read is as good as atomic. */
static void find_guarded_writes(const struct routine *routine, struct instruction *load)
{
    load->access.marking = TESTS_MARK;
    FOR_EACH_INSTRUCTION(write, routine->instructions) {
        /* Two threads that both find no mark would both be counted. */
        if (write > load && write->code == OP_ATOMIC && !only_improves(write))
            load->access.marking = MARKS_NOTHING;
        if (write <= load || !same_address(load, write))
            continue;
        if (write->code == OP_STORE)
            write->access.marking = SETS_MARK;
        load->access.strong |=
            only_improves(write) || (write->code == OP_ATOMIC && write->atomic >= ATOMIC_EXCHANGE);
    }
}

/* Whether a load's own test comes soon after it. Most loads have none, and need no closer look. */
static bool may_be_test(const struct routine *routine, const struct instruction *load)
{
    enum { REACH = 40 };
    const struct instruction *end =
        &g_array_index(routine->instructions, struct instruction, routine->instructions->len);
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

/* Old code opens a lock with a plain store. */
static void find_unlocks(const struct routine *routine, const struct instruction *lock)
{
    FOR_EACH_INSTRUCTION(store, routine->instructions)
        if (store > lock && store->code == OP_STORE && same_address(store, lock) &&
            !is_register(store->operands[1]))
            store->access.strong = store->access.ordered = true;
}

static bool only_chooses(const struct instruction *instruction)
{
    enum integer_opcode code = instruction->integer;
    if (instruction->code == OP_FLOAT)
        return instruction->real.code == FLOAT_MIN || instruction->real.code == FLOAT_MAX;
    return instruction->code == OP_INTEGER &&
           (code == INTEGER_MOVE || code == INTEGER_SELECT || code == INTEGER_MIN || code == INTEGER_MAX);
}

static void find_keeping_stores(const struct routine *routine, const struct instruction *load)
{
    enum { REACH = 100 };
    const struct instruction *first = &g_array_index(routine->instructions, struct instruction, 0);
    g_autofree bool *reached = NULL;
    for (size_t at = (size_t)(load - first), end = MIN(at + REACH, routine->instructions->len); at < end;
         at++) {
        struct instruction *store = &g_array_index(routine->instructions, struct instruction, at);
        if (store->code != OP_STORE || !same_address(store, load))
            continue;
        reached = reached ? reached : follow(routine, load->result, only_chooses);
        store->access.may_keep |= is_marked(reached, store->operands[1]);
    }
}

/* `flags |= 1` sets a mark, as `if (!flag) flag = 1` does. */
static void find_raised_flag(const struct routine *routine, uint32_t at)
{
    struct instruction *load = &g_array_index(routine->instructions, struct instruction, at),
                       *raise = load + 1, *store = load + 2;
    if (at + 2 < routine->instructions->len && raise->code == OP_INTEGER && raise->integer == INTEGER_OR &&
        raise->operands[0] == load->result && !is_register(raise->operands[1]) && store->code == OP_STORE &&
        store->operands[1] == raise->result && same_address(load, store)) {
        load->access.marking = TESTS_MARK;
        store->access.marking = SETS_MARK;
    }
}

/* A struct that is read, changed in part and written whole puts its other members back as they were. */
static void find_stores_of_old_values(const struct routine *routine)
{
    g_autofree const struct instruction **load_of =
        g_new0(const struct instruction *, routine->register_count);
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        slot_index value = instruction->operands[instruction->code == OP_STORE];
        const struct instruction *load =
            instruction->operand_count && is_register(value) ? load_of[value] : NULL;
        bool copies = is_move(instruction) ||
                      (instruction->code == OP_INTEGER && instruction->integer == INTEGER_CONVERT);
        if (instruction->code == OP_STORE && load)
            instruction->access.may_keep |= same_address(instruction, load);
        if (is_register(instruction->result))
            load_of[instruction->result] = instruction->code == OP_LOAD ? instruction : copies ? load : NULL;
    }
}

static bool has_counter(const struct routine *routine, uint32_t first, uint32_t last)
{
    const struct instruction *list = &g_array_index(routine->instructions, struct instruction, 0);
    g_autofree bool *is_count = g_new0(bool, routine->register_count);
    for (uint32_t at = first; at <= last; at++) {
        const struct instruction *step = &list[at];
        bool uses_count = false;
        for (unsigned i = 0; i < step->operand_count; i++)
            uses_count |= is_marked(is_count, step->operands[i]);
        if (uses_count && leaves_loop(step, first, last))
            return true;
        if (step->code == OP_INTEGER && is_register(step->result))
            is_count[step->result] =
                step->integer == INTEGER_ADD || (uses_count && step->result_type.bits == 1);
    }
    return false;
}

/* A loop over time steps may take long and still end. */
static void find_counted_loops(const struct routine *routine)
{
    uint32_t enclosed_from = UINT32_MAX;
    for (uint32_t at = routine->instructions->len; at-- > 0;) {
        struct instruction *branch = &g_array_index(routine->instructions, struct instruction, at);
        if (branch->code != OP_BRANCH || branch->target > at || at >= enclosed_from)
            continue;
        enclosed_from = branch->target;
        branch->counts = has_counter(routine, branch->target, at);
    }
}

void routine_find_idioms(struct routine *routine, struct program *program)
{
    bool has_swap = false, chooses = false;
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        has_swap |= is_swap(instruction);
        chooses |= only_chooses(instruction) && !is_move(instruction);
        instruction->access.marking = only_improves(instruction) ? IMPROVES_MARK
                                      : is_swap(instruction)     ? SETS_MARK
                                                                 : MARKS_NOTHING;
    }
    for (uint32_t at = 0; at < routine->instructions->len; at++) {
        struct instruction *instruction = &g_array_index(routine->instructions, struct instruction, at);
        struct access *access = &instruction->access;
        if ((instruction->code != OP_LOAD && instruction->code != OP_ATOMIC) ||
            !is_register(instruction->result) || access->space == SPACE_LOCAL)
            continue;
        /* The loop around an atomic load may be the caller's. */
        access->polls = (access->strong && instruction->code == OP_LOAD && !routine->function->is_kernel) ||
                        ((access->strong || access->is_volatile) && is_polled(routine, at));
        program->has_polling |= access->polls;
        if (access->polls && instruction->code == OP_ATOMIC)
            find_unlocks(routine, instruction);
        access->strong = access->strong || (has_swap && is_guess(routine, instruction));
        if (!access->strong && may_be_test(routine, instruction) && is_only_tested(routine, instruction))
            find_guarded_writes(routine, instruction);
        if (instruction->code == OP_LOAD)
            find_raised_flag(routine, at);
        access->ordered = access->strong;
        if (chooses && !access->strong)
            find_keeping_stores(routine, instruction);
    }
    find_stores_of_old_values(routine);
    if (routine->function->is_kernel)
        find_counted_loops(routine);
}

/* Where threads wait on each other, volatile is how older code spells atomic. That goes for the flags, not
 * for the data that they guard, which is read without waiting. */
static void strengthen_flags(struct program *program)
{
    bool polls_shared = false, polls_global = false;
    uint64_t flags = 0, data = 0;
    FOR_EACH_INSTRUCTION(instruction, program->instructions) {
        const struct access *access = &instruction->access;
        polls_shared |= access->polls && access->space != SPACE_GLOBAL;
        polls_global |= access->polls && access->space != SPACE_SHARED;
        if (access->polls && access->space != SPACE_SHARED)
            flags |= access->origins ? access->origins : UINT64_MAX;
        else if (access->is_volatile && instruction->code == OP_LOAD && access->space == SPACE_GLOBAL)
            data |= access->origins;
    }
    FOR_EACH_INSTRUCTION(instruction, program->instructions) {
        struct access *access = &instruction->access;
        bool is_data = access->origins && !(access->origins & (flags | ~data));
        if (access->is_volatile && ((polls_shared && access->space != SPACE_GLOBAL) ||
                                    (polls_global && access->space != SPACE_SHARED && !is_data)))
            access->strong = access->ordered = true;
    }
}

/* With polls or fences about, an integer atomic is a signal even when nothing reads its result. */
void program_settle_order(struct program *program)
{
    strengthen_flags(program);
    bool signals = program->has_polling;
    FOR_EACH_INSTRUCTION(instruction, program->instructions)
        signals |= instruction->code == OP_FENCE;
    FOR_EACH_INSTRUCTION(instruction, program->instructions) {
        struct access *access = &instruction->access;
        if (instruction->code == OP_ATOMIC && instruction->atomic != ATOMIC_FLOAT)
            access->ordered |= signals || instruction->atomic >= ATOMIC_EXCHANGE;
        program->has_ordered |= access->ordered || instruction->code == OP_PRINTF || program->has_heap ||
                                (instruction->code == OP_TRAP && instruction->target <= TRAP_ASSERTION);
    }
}
