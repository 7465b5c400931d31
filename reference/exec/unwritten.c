/* Follows values that were read before anything wrote them. Compilers load ahead of the tests that guard
 * a use, and kernels copy whole tiles, so such a read is a defect only once its value has an effect:
 * it reaches global memory, an address, a branch or a vote. */
#include "exec/batch.h"

uint64_t junk_bits(const struct batch *batch, const struct instruction *instruction, unsigned bits)
{
    /* As floats: small, NaN, huge, huge and negative, 1. Then the integer 1. */
    static const struct {
        uint64_t wide;
        uint32_t narrow;
    } junk[JUNK_KINDS] = {{0x3f3f3f3f3f3f3f3f, 0x3f3f3f3f}, {UINT64_MAX, UINT32_MAX},
                          {0x7f7f7f7f7f7f7f7f, 0x7f7f7f7f}, {0xfefefefefefefefe, 0xfefefefe},
                          {0x3ff0000000000000, 0x3f800000}, {1, 1}};
    unsigned kind = batch->options->junk;
    const GArray *suspects = batch->options->suspects;
    for (guint i = 0; suspects && i < suspects->len; i++) {
        const struct finding *suspect = &g_array_index(suspects, struct finding, i);
        if (suspect->lost_origin || location_equal(suspect->sites[0].location, instruction->location))
            return bits == 64 ? junk[kind].wide : junk[kind].narrow & ((UINT64_C(1) << bits) - 1);
    }
    return 0;
}

void set_origins(struct batch *batch, slot_index slot, const uint8_t *origins)
{
    bool was_marked = batch->flags[slot] & HAS_UNWRITTEN;
    uint8_t any = WRITTEN, *own = origins_of(batch, slot);
    if (origins)
        FOR_EACH_LANE(lane, batch->active)
            any |= origins[lane];
    if (!any && !was_marked)
        return;
    if (!was_marked)
        memset(own, WRITTEN, batch->lane_count);
    FOR_EACH_LANE(lane, batch->active)
        own[lane] = origins ? origins[lane] : WRITTEN;
    bool is_marked = any || !all_lanes_active(batch);
    batch->flags[slot] = (uint8_t)((batch->flags[slot] & ~HAS_UNWRITTEN) | (is_marked ? HAS_UNWRITTEN : 0));
    batch->unwritten_slots += (size_t)is_marked - (size_t)was_marked;
}

uint8_t new_origin(struct batch *batch, const struct instruction *instruction, size_t lane,
                   struct place place)
{
    struct finding read = finding_at(batch, FINDING_UNWRITTEN, instruction, lane);
    read.place = place;
    return findings_add_origin(batch->launch->machine->findings, &read);
}

void execute_undefined(struct batch *batch, const struct instruction *instruction)
{
    uint64_t *bits = bits_of(batch, instruction->result),
             junk = junk_bits(batch, instruction, instruction->result_type.bits);
    FOR_EACH_LANE(lane, batch->active)
        bits[lane] = junk;
    drop_tail(batch, instruction->result);
    if (!batch->options->finds_unwritten)
        return;
    uint8_t origins[MAX_LANES];
    memset(
        origins,
        new_origin(batch, instruction, batch->runs[0].begin, (struct place){.space = SPACE_REG, .array = -1}),
        batch->lane_count);
    set_origins(batch, instruction->result, origins);
}

/* Whether a written operand settles the result whatever the other is, as `false &&` does. */
static bool settles(const struct instruction *instruction, uint64_t value)
{
    return (instruction->integer == INTEGER_AND && value == 0) ||
           (instruction->integer == INTEGER_MUL && value == 0) ||
           (instruction->integer == INTEGER_OR && instruction->type.bits == 1 && value != 0);
}

static uint8_t origin_of_result(const struct batch *batch, const struct instruction *instruction, size_t lane)
{
    uint8_t from[MAX_FLOAT_OPERANDS] = {0}, first = WRITTEN;
    for (unsigned i = instruction->operand_count; i-- > 0;) {
        slot_index slot = instruction->operands[i];
        from[i] = batch->flags[slot] & HAS_UNWRITTEN ? origins_of(batch, slot)[lane] : WRITTEN;
        first = from[i] ? from[i] : first;
    }
    if (!first || instruction->code != OP_INTEGER)
        return first;
    if (instruction->integer == INTEGER_SELECT)
        return from[2] ? from[2] : from[bits_of(batch, instruction->operands[2])[lane] ? 0 : 1];
    for (unsigned i = 0; i < 2 && instruction->operand_count == 2; i++)
        if (!from[i] && settles(instruction, bits_of(batch, instruction->operands[i])[lane]))
            return WRITTEN;
    /* Where two values are packed into one, the unwritten part may be padding. */
    bool packs = moved_operands(instruction) == 3 && instruction->type.bits > 1;
    bool blends = instruction->integer == INTEGER_OR && !(instruction->fields >> !from[0] & 1);
    return packs && !blends && (!from[0] || !from[1]) ? WRITTEN : first;
}

void pass_on_unwritten(struct batch *batch, const struct instruction *instruction)
{
    unsigned flags = 0;
    for (unsigned i = 0; i < instruction->operand_count; i++)
        flags |= batch->flags[instruction->operands[i]];
    uint8_t origins[MAX_LANES];
    if (flags & HAS_UNWRITTEN)
        FOR_EACH_LANE(lane, batch->active)
            origins[lane] = origin_of_result(batch, instruction, lane);
    set_origins(batch, instruction->result, flags & HAS_UNWRITTEN ? origins : NULL);
}

static void report_effect(struct batch *batch, const struct instruction *instruction, size_t lane,
                          uint8_t origin)
{
    struct finding effect = finding_at(batch, FINDING_UNWRITTEN, instruction, lane);
    effect.place.space = SPACE_REG;
    effect.lost_origin = true; /* it stands for the read only if that is not known */
    findings_add_effect(batch->launch->machine->findings, origin, &effect,
                        instruction->code == OP_BRANCH || instruction->code == OP_COLLECTIVE);
}

static void report_lanes(struct batch *batch, const struct instruction *instruction, slot_index slot,
                         struct lanes lanes)
{
    const uint8_t *origins = origins_of(batch, slot);
    uint8_t reported = WRITTEN;
    if (!(batch->flags[slot] & HAS_UNWRITTEN))
        return;
    FOR_EACH_LANE(lane, lanes) {
        if (origins[lane] && origins[lane] != reported) {
            reported = origins[lane];
            report_effect(batch, instruction, lane, reported);
        }
    }
}

void report_if_unwritten(struct batch *batch, const struct instruction *instruction, slot_index slot)
{
    report_lanes(batch, instruction, slot, batch->active);
}

VECTORISED static bool is_all_written(const struct span *span, size_t size)
{
    const uint8_t *states = span->region ? span->region->unwritten : NULL;
    uint8_t any = WRITTEN;
    if (!states)
        return true;
    if (span->stride == (ptrdiff_t)size) {
        for (size_t i = 0; i < size * span->count; i++)
            any |= states[span->offset + i];
    } else {
        for (size_t i = 0; i < (span->stride ? span->count : 1); i++)
            any |= states[span_offset(span, i)];
    }
    return any == WRITTEN;
}

/* A value counts as unwritten only if all its bytes are: the rest of a wide copy may be padding. */
static uint8_t origin_in_memory(struct batch *batch, const struct instruction *instruction,
                                const struct span *span, size_t i)
{
    size_t offset = span_offset(span, i), size = instruction->access.size;
    const uint8_t *states = span->region->unwritten + offset;
    if (memchr(states, WRITTEN, size))
        return WRITTEN;
    return states[0] != NEVER_WRITTEN ? states[0]
                                      : new_origin(batch, instruction, span->lane + i,
                                                   describe_place(batch, span->region, offset, size));
}

void load_unwritten(struct batch *batch, const struct instruction *instruction, const struct span *spans,
                    size_t count)
{
    uint8_t origins[MAX_LANES];
    uint64_t junk = junk_bits(batch, instruction, 8 * instruction->access.size);
    bool any = false;
    for (const struct span *span = spans; span < spans + count; span++) {
        if (is_all_written(span, instruction->access.size))
            continue;
        if (!any)
            memset(origins, WRITTEN, batch->lane_count);
        any = true;
        for (size_t i = 0, lane = span->lane; i < span->count; i++, lane++) {
            origins[lane] = origin_in_memory(batch, instruction, span, i);
            if (origins[lane] && span->region->unwritten[span_offset(span, i)] == NEVER_WRITTEN)
                bits_of(batch, instruction->result)[lane] = junk;
        }
    }
    if (any || batch->unwritten_slots)
        set_origins(batch, instruction->result, any ? origins : NULL);
}

/* An array that began as all written may still be given padding, which on a GPU holds anything. */
static void keep_states(struct region *region)
{
    uint8_t *none = NULL, *states = g_malloc0(region->size + 1);
    if (!atomic_compare_exchange_strong(&region->unwritten, &none, states))
        g_free(states);
}

static bool has_unwritten_lane(const uint8_t *origins, const struct span *span)
{
    uint8_t any = WRITTEN;
    for (size_t i = 0; i < span->count; i++)
        any |= origins[span->lane + i];
    return any != WRITTEN;
}

void store_unwritten(struct batch *batch, const struct instruction *instruction, const struct span *span)
{
    slot_index value = instruction->operands[1];
    size_t size = instruction->access.size;
    bool carries =
        (batch->flags[value] & HAS_UNWRITTEN) && has_unwritten_lane(origins_of(batch, value), span);
    bool is_global = span->region->space == SPACE_GLOBAL;
    if (carries && is_global && !instruction->access.may_be_padding) {
        struct lane_run lanes = {(uint16_t)span->lane, (uint16_t)(span->lane + span->count)};
        report_lanes(batch, instruction, value, (struct lanes){1, &lanes});
        carries = false;
    }
    if (carries && !span->region->unwritten)
        keep_states(span->region);
    uint8_t *states = span->region->unwritten;
    if (states && !carries && span->stride == (ptrdiff_t)size) {
        memset(states + span->offset, WRITTEN, size * span->count);
        return;
    }
    for (size_t i = 0; states && i < span->count; i++) {
        uint8_t origin = carries ? origins_of(batch, value)[span->lane + i] : WRITTEN;
        memset(states + span_offset(span, i), origin && is_global ? NEVER_WRITTEN : origin, size);
    }
}

void update_unwritten(struct batch *batch, const struct instruction *instruction, const struct span *span)
{
    if (is_all_written(span, instruction->access.size))
        return;
    /* Clearing bits is how a word of flags gets its first value. */
    bool sets = instruction->atomic == ATOMIC_EXCHANGE ||
                (instruction->atomic == ATOMIC_INTEGER && instruction->integer == INTEGER_AND);
    bool reads = !sets || instruction->result != NO_SLOT;
    uint64_t junk = junk_bits(batch, instruction, 8 * instruction->access.size);
    for (size_t i = 0; i < span->count; i++) {
        uint8_t origin = reads && batch->options->finds_unwritten
                             ? origin_in_memory(batch, instruction, span, i)
                             : WRITTEN;
        uint8_t *states = span->region->unwritten + span_offset(span, i);
        if (origin && junk && *states == NEVER_WRITTEN)
            memcpy(span->region->bytes + span_offset(span, i), &junk, instruction->access.size);
        /* A sum into shared memory that nobody reads is harmless, so the mark stays with it. */
        bool has_effect = span->region->space == SPACE_GLOBAL || instruction->result != NO_SLOT;
        if (origin && has_effect)
            report_effect(batch, instruction, span->lane + i, origin);
        memset(states, has_effect ? WRITTEN : origin, instruction->access.size);
    }
}
