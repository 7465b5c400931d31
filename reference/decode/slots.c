/* Packs a routine's thousands of registers into the few slots that are live at once, so that a batch stays in
 * the cache. This is linear scan allocation, with as many slots as it takes:
 *   1. Cut the instructions into basic blocks, and solve for the registers that are live into each.
 *   2. Give each register one live range, from the first instruction at which it is live to the last.
 *   3. In the order in which the ranges start, give each the lowest slot that no unfinished range has.
 * A register that is live into the first block may be read before it is written, and gets an OP_UNDEFINED.
 *
 * Invariant: two registers share a slot only if their ranges have no instruction in common. So a result never
 * shares a slot with an operand, unless the PTX itself names one register for both. */
#include "decode/decoder.h"

#include <string.h>

struct basic_block {
    uint32_t first, last;
    uint64_t *live_in; /* a set of registers */
};

struct flow_graph {
    const struct instruction *list;
    GArray *blocks;
    uint32_t *block_of; /* by instruction */
    size_t words;       /* in a set of registers, which has a bit for each */
    uint64_t *sets;     /* the blocks' live_in, one after another */
};

struct live_range {
    uint32_t first, last; /* instructions; first > last for a register that nothing touches */
    slot_index reg;
};

static uint64_t bit_of(slot_index reg)
{
    return UINT64_C(1) << reg % 64;
}

static struct basic_block *block_at(const struct flow_graph *flow, uint32_t instruction)
{
    return &g_array_index(flow->blocks, struct basic_block, flow->block_of[instruction]);
}

static struct flow_graph find_blocks(const struct routine *routine)
{
    guint count = routine->instructions->len;
    struct flow_graph flow = {.list = &g_array_index(routine->instructions, struct instruction, 0),
                              .blocks = g_array_new(FALSE, FALSE, sizeof(struct basic_block)),
                              .block_of = g_new0(uint32_t, count),
                              .words = routine->register_count / 64 + 1};
    g_autofree bool *is_target = find_branch_targets(routine);
    for (uint32_t at = 0; at < count; at++) {
        struct basic_block block = {at, at, NULL};
        bool follows_jump = at > 0 && (flow.list[at - 1].code == OP_BRANCH || ends_flow(&flow.list[at - 1]));
        if (at == 0 || is_target[at] || follows_jump)
            g_array_append_val(flow.blocks, block);
        flow.block_of[at] = flow.blocks->len - 1;
        block_at(&flow, at)->last = at;
    }
    flow.sets = g_new0(uint64_t, flow.blocks->len * flow.words);
    for (guint i = 0; i < flow.blocks->len; i++)
        g_array_index(flow.blocks, struct basic_block, i).live_in = flow.sets + i * flow.words;
    return flow;
}

/* Sets `live` to what is live into either of the block's successors. */
static void live_out(const struct flow_graph *flow, const struct basic_block *block, uint64_t *live)
{
    const struct instruction *last = &flow->list[block->last];
    for (size_t word = 0; word < flow->words; word++)
        live[word] = (ends_flow(last) ? 0 : block_at(flow, block->last + 1)->live_in[word]) |
                     (last->code == OP_BRANCH ? block_at(flow, last->target)->live_in[word] : 0);
}

/* Turns what is live after an instruction into what is live before it. */
static void step_back(const struct instruction *instruction, uint64_t *live)
{
    if (is_register(instruction->result))
        live[instruction->result / 64] &= ~bit_of(instruction->result);
    for (unsigned k = 0; k < instruction->operand_count; k++)
        if (is_register(instruction->operands[k]))
            live[instruction->operands[k] / 64] |= bit_of(instruction->operands[k]);
}

/* The sets start empty and only grow, so going over the blocks until none changes comes to an end. */
static void solve_liveness(const struct flow_graph *flow)
{
    g_autofree uint64_t *live = g_new(uint64_t, flow->words);
    for (bool changed = true; changed;) {
        changed = false;
        for (guint i = flow->blocks->len; i-- > 0;) {
            const struct basic_block *block = &g_array_index(flow->blocks, struct basic_block, i);
            live_out(flow, block, live);
            for (uint32_t at = block->last + 1; at-- > block->first;)
                step_back(&flow->list[at], live);
            changed |= memcmp(live, block->live_in, flow->words * sizeof *live) != 0;
            memcpy(block->live_in, live, flow->words * sizeof *live);
        }
    }
}

static void mark_last_reads(struct routine *routine, const struct flow_graph *flow)
{
    g_autofree uint64_t *live = g_new(uint64_t, flow->words);
    for (guint i = 0; i < flow->blocks->len; i++) {
        const struct basic_block *block = &g_array_index(flow->blocks, struct basic_block, i);
        live_out(flow, block, live);
        for (uint32_t at = block->last + 1; at-- > block->first;) {
            struct instruction *instruction = &g_array_index(routine->instructions, struct instruction, at);
            for (unsigned k = 0; k < instruction->operand_count; k++) {
                slot_index reg = instruction->operands[k];
                bool is_last = is_register(reg) && !(live[reg / 64] & bit_of(reg));
                instruction->last_reads |= (unsigned)is_last << k;
            }
            step_back(instruction, live);
        }
    }
}

/* Stretches a register's range to take in the instruction. */
static void cover(struct live_range *ranges, slot_index reg, uint32_t at)
{
    if (is_register(reg)) {
        ranges[reg].first = MIN(ranges[reg].first, at);
        ranges[reg].last = MAX(ranges[reg].last, at);
    }
}

static void cover_set(struct live_range *ranges, const uint64_t *set, size_t words, uint32_t at)
{
    for (size_t word = 0; word < words; word++)
        for (uint64_t rest = set[word]; rest; rest &= rest - 1)
            cover(ranges, (slot_index)(word * 64) + (slot_index)__builtin_ctzll(rest), at);
}

static struct live_range *find_ranges(const struct routine *routine, const struct flow_graph *flow)
{
    struct live_range *ranges = g_new(struct live_range, routine->register_count);
    for (slot_index reg = 0; reg < routine->register_count; reg++)
        ranges[reg] = (struct live_range){UINT32_MAX, 0, reg};
    g_autofree uint64_t *live = g_new(uint64_t, flow->words);
    for (guint i = 0; i < flow->blocks->len; i++) {
        const struct basic_block *block = &g_array_index(flow->blocks, struct basic_block, i);
        live_out(flow, block, live);
        cover_set(ranges, block->live_in, flow->words, block->first);
        cover_set(ranges, live, flow->words, block->last);
        for (uint32_t at = block->first; at <= block->last; at++) {
            cover(ranges, flow->list[at].result, at);
            for (unsigned k = 0; k < flow->list[at].operand_count; k++)
                cover(ranges, flow->list[at].operands[k], at);
        }
    }
    return ranges;
}

/* It has the source line of the register's first reader, and the type of its last writer. */
static struct instruction undefined_value(const struct routine *routine, slot_index reg)
{
    struct instruction undefined = {.code = OP_UNDEFINED, .result = reg, .result_type = U32, .opcode = ""};
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        for (unsigned k = 0; k < instruction->operand_count; k++)
            if (instruction->operands[k] == reg && !undefined.location.file)
                undefined.location = instruction->location;
        if (instruction->result == reg && !is_move(instruction))
            undefined.result_type = instruction->result_type;
    }
    return undefined;
}

static void declare_undefined(struct routine *routine, const uint64_t *live_at_entry)
{
    g_autoptr(GArray) declarations = g_array_new(FALSE, FALSE, sizeof(struct instruction));
    for (slot_index reg = 0; reg < routine->register_count; reg++) {
        if (live_at_entry[reg / 64] & bit_of(reg)) {
            struct instruction undefined = undefined_value(routine, reg);
            g_array_append_val(declarations, undefined);
        }
    }
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        instruction->result_lives_until += declarations->len;
        if (instruction->code == OP_BRANCH)
            instruction->target += declarations->len;
    }
    g_array_prepend_vals(routine->instructions, declarations->data, declarations->len);
}

static int by_first(const void *a, const void *b)
{
    const struct live_range *x = a, *y = b;
    if (x->first != y->first)
        return x->first < y->first ? -1 : 1;
    return (x->reg > y->reg) - (x->reg < y->reg);
}

static void rename_registers(struct routine *routine, struct live_range *ranges)
{
    g_autofree slot_index *slot_of = g_new0(slot_index, routine->register_count);
    g_autofree uint32_t *busy_until = g_new(uint32_t, routine->register_count);
    qsort(ranges, routine->register_count, sizeof *ranges, by_first);
    slot_index used = 0;
    for (slot_index i = 0; i < routine->register_count; i++) {
        bool is_untouched = ranges[i].first > ranges[i].last; /* those are sorted to the end */
        if (is_untouched)
            break;
        slot_index slot = 0;
        while (slot < used && busy_until[slot] >= ranges[i].first)
            slot++;
        used = MAX(used, slot + 1);
        busy_until[slot] = ranges[i].last;
        slot_of[ranges[i].reg] = slot;
    }
    FOR_EACH_INSTRUCTION(instruction, routine->instructions) {
        if (is_register(instruction->result))
            instruction->result = slot_of[instruction->result];
        for (unsigned k = 0; k < instruction->operand_count; k++)
            if (is_register(instruction->operands[k]))
                instruction->operands[k] = slot_of[instruction->operands[k]];
    }
    routine->register_count = used;
}

void routine_assign_slots(struct routine *routine)
{
    const GArray *list = routine->instructions;
    g_assert(ends_flow(&g_array_index(list, struct instruction, list->len - 1)));
    struct flow_graph flow = find_blocks(routine);
    solve_liveness(&flow);
    mark_last_reads(routine, &flow);
    g_autofree struct live_range *ranges = find_ranges(routine, &flow);
    FOR_EACH_INSTRUCTION(instruction, routine->instructions)
        if (is_register(instruction->result))
            instruction->result_lives_until = ranges[instruction->result].last;
    declare_undefined(routine, flow.sets);
    rename_registers(routine, ranges);
    g_array_unref(flow.blocks);
    g_free(flow.block_of);
    g_free(flow.sets);
}
