#include "exec/batch.h"

enum { VECTOR_LANES = 8 };

static bool is_fragmented(const struct batch *batch)
{
    enum { FEWEST_RUNS = 4, SHORT_RUN = 32 };
    return batch->active.run_count >= FEWEST_RUNS &&
           batch->active_count < SHORT_RUN * batch->active.run_count;
}

static struct lane_run packed_run(const struct batch *batch)
{
    return lane_range(0, (batch->active_count + VECTOR_LANES - 1) / VECTOR_LANES * VECTOR_LANES);
}

void packing_begin(struct batch *batch)
{
    struct packing *packing = &batch->packing;
    g_assert(!packing->is_on);
    if (!is_fragmented(batch))
        return;
    if (!packing->homes) {
        if (!register_columns_allocate(batch, &packing->other_columns))
            return;
        /* The workspace is never packed, so its columns are free. */
        packing->numbers = packing->other_columns.bits + SLOT_FRAME * batch->registers.stride;
        packing->homes = g_malloc0(batch->program->slot_count);
        packing->lives_until = g_new(uint32_t, batch->program->slot_count);
    }
    packing->is_on = true;
    packing->has_numbers = false;
    packing->run = packed_run(batch);
    packing->other_lanes = (struct lanes){1, &packing->run};
}

void packing_end(struct batch *batch)
{
    if (!batch->packing.is_on)
        return;
    spread_all(batch);
    memset(batch->packing.homes, SPREAD_ONLY, batch->program->slot_count);
    batch->packing.is_on = false;
}

void packing_clear(struct packing *packing)
{
    register_columns_clear(&packing->other_columns);
    g_free(packing->homes);
    g_free(packing->lives_until);
}

static struct column packed_column(const struct batch *batch, slot_index slot)
{
    g_assert(!batch->packing.is_entered);
    const struct register_columns *packed = &batch->packing.other_columns;
    size_t first = slot * batch->registers.stride;
    return (struct column){packed->bits + first, packed->tails + first * batch->tail_words};
}

static void fill_last_vector(const struct batch *batch, size_t words, uint64_t *packed)
{
    for (size_t at = batch->active_count * words, end = batch->packing.run.end * words; at < end; at++)
        packed[at] = packed[at - words];
}

/* `from` has the active lanes where `mask` says. */
static void pack_column(const struct batch *batch, const struct lane_mask *mask, struct column packed,
                        struct column from)
{
    compress_lanes(mask, 1, packed.bits, from.bits);
    fill_last_vector(batch, 1, packed.bits);
    if (!from.tail)
        return;
    compress_lanes(mask, batch->tail_words, packed.tail, from.tail);
    fill_last_vector(batch, batch->tail_words, packed.tail);
}

const uint64_t *packed_lane_numbers(struct batch *batch)
{
    uint64_t *numbers = batch->packing.numbers;
    if (!batch->packing.has_numbers) {
        list_lanes(&batch->scheduler.mask, numbers);
        fill_last_vector(batch, 1, numbers);
    }
    batch->packing.has_numbers = true;
    return numbers;
}

static bool is_same_in_all_lanes(const struct program *program, slot_index slot)
{
    if (slot >= program->presets->len)
        return false;
    const struct preset *preset = &g_array_index(program->presets, struct preset, slot);
    return preset->kind == PRESET_LITERAL || preset->kind == PRESET_PARAMETER;
}

static void pack_slot(struct batch *batch, slot_index slot)
{
    struct column packed = packed_column(batch, slot), spread = read_column(batch, slot);
    if (!is_same_in_all_lanes(batch->program, slot))
        pack_column(batch, &batch->scheduler.mask, packed, spread);
    else if (packed.bits[0] != spread.bits[0])
        memcpy(packed.bits, spread.bits, batch->registers.stride * sizeof *packed.bits);
    batch->packing.other_columns.flags[slot] = spread.tail ? HAS_TAIL : 0;
    batch->packing.homes[slot] = IN_BOTH;
}

static void spread_slot(struct batch *batch, slot_index slot)
{
    const struct lane_mask *mask = &batch->scheduler.mask;
    struct column packed = packed_column(batch, slot);
    expand_lanes(mask, 1, packed.bits, bits_of(batch, slot));
    if (batch->packing.other_columns.flags[slot] & HAS_TAIL)
        expand_lanes(mask, batch->tail_words, packed.tail, tailed_column(batch, slot).tail);
    else
        drop_tail(batch, slot);
    batch->packing.homes[slot] = IN_BOTH;
}

void spread_all(struct batch *batch)
{
    const uint8_t *homes = batch->packing.homes, *end = homes + batch->program->slot_count;
    for (const uint8_t *at = homes; (at = memchr(at, PACKED_ONLY, (size_t)(end - at))); at++)
        spread_slot(batch, (slot_index)(at - homes));
}

void spread_operands(struct batch *batch, const struct instruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (batch->packing.homes[instruction->operands[i]] == PACKED_ONLY)
            spread_slot(batch, instruction->operands[i]);
    if (instruction->result != NO_SLOT)
        batch->packing.homes[instruction->result] = SPREAD_ONLY;
}

/* Taints stay in the batch's own file. So does the workspace, which instructions use without naming it. */
static bool can_be_packed(const struct batch *batch, slot_index slot)
{
    return slot >= WORKSPACE_SLOTS && !(batch->registers.columns.flags[slot] & HAS_TAINT);
}

/* An observer and the check of a cast name lanes. A math function is too slow to be called for the copies
 * that fill a vector. */
static bool is_plain_arithmetic(const struct batch *batch, const struct instruction *instruction)
{
    bool is_checked_cast = batch->options->finds_unwritten && is_cast_to_integer(instruction);
    return !is_observed(batch, instruction) && !is_checked_cast && instruction->real.code != FLOAT_MATH;
}

/* Whether it needs no turn, and is not sure to be watched for races. Its addresses have the last word. */
static bool is_plain_access(const struct batch *batch, const struct instruction *instruction)
{
    const struct access *access = &instruction->access;
    bool is_put_off =
        instruction->code == OP_ATOMIC && instruction->result == NO_SLOT && can_defer_atomic(batch);
    if (instruction->code != OP_LOAD && instruction->code != OP_STORE && !is_put_off)
        return false;
    if (access->ordered || batch->launch->request->in_order)
        return false;
    if (!batch->options->finds_races || access->space == SPACE_LOCAL)
        return true;
    return access->space == SPACE_SHARED ? is_unrivalled(batch, access) : instruction->code != OP_STORE;
}

bool can_run_packed(const struct batch *batch, const struct instruction *instruction)
{
    bool ignores_lanes = instruction->code == OP_INTEGER ||
                         (instruction->code == OP_FLOAT && is_plain_arithmetic(batch, instruction)) ||
                         is_plain_access(batch, instruction);
    if (!ignores_lanes || (instruction->result != NO_SLOT && !can_be_packed(batch, instruction->result)))
        return false;
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (!can_be_packed(batch, instruction->operands[i]))
            return false;
    return true;
}

static void change_files(struct batch *batch)
{
    struct packing *packing = &batch->packing;
    struct register_columns columns = batch->registers.columns;
    struct lanes lanes = batch->active;
    batch->registers.columns = packing->other_columns;
    batch->active = packing->other_lanes;
    packing->other_columns = columns;
    packing->other_lanes = lanes;
    packing->is_entered = !packing->is_entered;
}

void enter_packed(struct batch *batch, const struct instruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (batch->packing.homes[instruction->operands[i]] == SPREAD_ONLY)
            pack_slot(batch, instruction->operands[i]);
    change_files(batch);
}

void drop_last_reads(struct batch *batch, const struct instruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->last_reads >> i & 1)
            batch->packing.homes[instruction->operands[i]] = SPREAD_ONLY;
}
void leave_packed(struct batch *batch, const struct instruction *instruction, bool has_run)
{
    change_files(batch);
    if (!has_run)
        return;
    drop_last_reads(batch, instruction);
    if (instruction->result == NO_SLOT)
        return;
    batch->packing.homes[instruction->result] = PACKED_ONLY;
    batch->packing.lives_until[instruction->result] = instruction->result_lives_until;
}

const uint64_t *packed_predicate(struct batch *batch, const struct instruction *branch)
{
    slot_index slot = branch->operands[0];
    return batch->packing.homes[slot] == PACKED_ONLY ? packed_column(batch, slot).bits : NULL;
}

/* Some packed lanes, and which lanes of the batch they are. */
struct leavers {
    size_t count;
    uint64_t places[MAX_LANES], lanes[MAX_LANES + VECTOR_LANES];
};

FOLDED void scatter(const struct leavers *leavers, size_t words, const uint64_t *packed, uint64_t *spread)
{
    for (size_t i = 0, count = leavers->count; i < count; i++)
        copy_words(spread + leavers->lanes[i] * words, packed + leavers->places[i] * words, words);
}

VECTORISED static void spread_leavers(struct batch *batch, slot_index slot, const struct leavers *leavers,
                                      struct column packed)
{
    scatter(leavers, 1, packed.bits, bits_of(batch, slot));
    size_t words = batch->tail_words;
    if (packed.tail)
        scatter(leavers, words, packed.tail, tailed_column(batch, slot).tail);
    else if (read_column(batch, slot).tail)
        for (size_t i = 0; i < leavers->count; i++)
            memset(tail_of(batch, slot) + leavers->lanes[i] * words, 0, words * sizeof(uint64_t));
}

/* A branch stays within its routine, so one that jumps past the end of a value's life leaves it dead. */
static bool is_needed_at(const struct batch *batch, slot_index slot, uint32_t target)
{
    uint32_t until = batch->packing.lives_until[slot];
    return batch->pc > until || target <= until;
}

VECTORISED void narrow_packed(struct batch *batch, const uint8_t *stays, enum lane_state state, uint32_t pc)
{
    struct packing *packing = &batch->packing;
    struct lane_mask staying, leaving;
    struct leavers leavers;
    mask_of_chosen(&staying, stays, lane_range(0, batch->active_count));
    mask_of_others(&leaving, &staying, batch->active_count);
    leavers.count = leaving.count;
    list_lanes(&leaving, leavers.places);
    compress_lanes(&leaving, 1, leavers.lanes, packed_lane_numbers(batch));
    leave_behind(batch, leavers.lanes, leavers.count, state, pc);

    packing->run = packed_run(batch);
    struct column numbers = {packing->numbers, NULL};
    pack_column(batch, &staying, numbers, numbers);
    for (slot_index slot = WORKSPACE_SLOTS; slot < batch->program->slot_count; slot++) {
        if (packing->homes[slot] == SPREAD_ONLY || is_same_in_all_lanes(batch->program, slot))
            continue;
        struct column packed = packed_column(batch, slot);
        packed.tail = packing->other_columns.flags[slot] & HAS_TAIL ? packed.tail : NULL;
        if (packing->homes[slot] == PACKED_ONLY && state != LANE_EXITED && is_needed_at(batch, slot, pc))
            spread_leavers(batch, slot, &leavers, packed);
        pack_column(batch, &staying, packed, packed);
    }
}
