/* Removes the moves and dead results that decoding leaves behind: it gives every value a register of its own,
 * and then moves it to the one that the PTX names. The passes need no flow analysis, since they touch only
 * registers that are written once, or never read. No floating-point operation changes. */
#include "decode/decoder.h"

/* Of one register, counted over the text of the routine. */
struct register_usage {
    uint32_t writes, reads;
    uint32_t writer; /* the last instruction that writes it */
};

static struct register_usage *count_usage(const struct routine *routine)
{
    struct register_usage *usage = g_new0(struct register_usage, routine->register_count);
    uint32_t index = 0;
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        if (is_register(instruction->result)) {
            usage[instruction->result].writes++;
            usage[instruction->result].writer = index;
        }
        for (unsigned i = 0; i < instruction->operand_count; i++)
            if (is_register(instruction->operands[i]))
                usage[instruction->operands[i]].reads++;
        index++;
    }
    return usage;
}

/* The workspace slots are presets too, but instructions write them. */
static bool is_fixed_preset(slot_index slot)
{
    return !is_register(slot) && (slot & ~PRESET_BIT) >= WORKSPACE_SLOTS;
}

/* Reads of a register that only ever holds a preset read the preset. */
static void propagate_presets(struct routine *routine)
{
    g_autofree struct register_usage *usage = count_usage(routine);
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        for (unsigned i = 0; i < instruction->operand_count; i++) {
            slot_index slot = instruction->operands[i];
            if (!is_register(slot) || usage[slot].writes != 1)
                continue;
            const struct instruction *writer =
                &g_array_index(routine->instructions, struct instruction, usage[slot].writer);
            if (is_move(writer) && is_fixed_preset(writer->operands[0]))
                instruction->operands[i] = writer->operands[0];
        }
    }
}

static bool touches(const struct instruction *instruction, slot_index slot)
{
    bool touched = instruction->result == slot;
    for (unsigned i = 0; i < instruction->operand_count; i++)
        touched |= instruction->operands[i] == slot;
    return touched;
}

bool *find_branch_targets(const struct routine *routine)
{
    bool *is_target = g_new0(bool, routine->instructions->len);
    FOR_EACH_INSTRUCTION(instruction, routine->instructions)
        if (instruction->code == OP_BRANCH)
            is_target[instruction->target] = true;
    return is_target;
}

/* Whether control runs straight from `writer` to `move`, and nothing between them touches the register. */
static bool is_clear_between(const struct instruction *list, const bool *is_target, uint32_t writer,
                             uint32_t move, slot_index slot)
{
    for (uint32_t at = writer + 1; at < move; at++)
        if (is_target[at] || list[at].code == OP_BRANCH || touches(&list[at], slot))
            return false;
    return !is_target[move];
}

/* `t = ...; r = t` becomes `r = ...`, when nothing else reads t and nothing between them sees r. The move is
 * left as one that writes t and reads nothing, which is a dead result. */
static void fold_moves(struct routine *routine)
{
    enum { REACH = 20 };
    g_autofree struct register_usage *usage = count_usage(routine);
    g_autofree bool *is_target = find_branch_targets(routine);
    struct instruction *list = &g_array_index(routine->instructions, struct instruction, 0);
    for (uint32_t at = 0; at < routine->instructions->len; at++) {
        slot_index from = list[at].operands[0], to = list[at].result;
        if (!is_move(&list[at]) || !is_register(from) || !is_register(to))
            continue;
        uint32_t writer = usage[from].writer;
        bool is_temporary = usage[from].writes == 1 && usage[from].reads == 1;
        bool is_just_written = writer < at && at - writer <= REACH;
        if (!is_temporary || !is_just_written || !is_clear_between(list, is_target, writer, at, to))
            continue;
        list[writer].result = to;
        if (usage[to].writer == at)
            usage[to].writer = writer;
        list[at].result = from;
        list[at].operand_count = 0;
    }
}

/* A plain load counts as having none: the optimiser widens loads to vectors that reach bytes which the source
 * never reads, and those must not be checked. */
static bool has_side_effect(const struct instruction *instruction)
{
    const struct access *access = &instruction->access;
    bool is_plain_load = instruction->code == OP_LOAD && !access->strong && !access->is_volatile;
    return !is_computation(instruction) && !is_plain_load;
}

void remove_instructions(GArray *list, const bool *is_dropped)
{
    g_autofree uint32_t *moved_to = g_new(uint32_t, list->len);
    guint kept = 0;
    for (guint at = 0; at < list->len; at++) {
        moved_to[at] = kept;
        if (!is_dropped[at])
            g_array_index(list, struct instruction, kept++) = g_array_index(list, struct instruction, at);
    }
    g_array_set_size(list, kept);
    FOR_EACH_INSTRUCTION(instruction, list) {
        if (instruction->code != OP_BRANCH)
            continue;
        instruction->target = moved_to[instruction->target];
        g_assert(instruction->target < kept); /* a routine ends with a return, which stays */
    }
}

/* The pass runs backward, so that dropping an instruction frees those that only fed it. */
static void drop_unread_results(struct routine *routine)
{
    g_autofree struct register_usage *usage = count_usage(routine);
    GArray *list = routine->instructions;
    g_autofree bool *is_dropped = g_new0(bool, list->len);
    for (guint at = list->len; at-- > 0;) {
        struct instruction *instruction = &g_array_index(list, struct instruction, at);
        if (!is_register(instruction->result) || usage[instruction->result].reads > 0)
            continue;
        /* An atomic whose result is unread need not wait for its turn. */
        if (instruction->code == OP_ATOMIC)
            instruction->result = NO_SLOT;
        if (has_side_effect(instruction))
            continue;
        is_dropped[at] = true;
        for (unsigned i = 0; i < instruction->operand_count; i++)
            if (is_register(instruction->operands[i]))
                usage[instruction->operands[i]].reads--;
    }
    remove_instructions(list, is_dropped);
}

void routine_simplify(struct routine *routine)
{
    propagate_presets(routine);
    drop_unread_results(routine);
    fold_moves(routine);
    drop_unread_results(routine);
}
