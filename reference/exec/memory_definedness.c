/* Undefined bits in memory. A region keeps a state for each byte for as long as any is not WRITTEN, and a
 * mark for each byte once a tainted value has been stored in it. */
#include "exec/batch.h"

static inline uint64_t states_at(const uint8_t *states, size_t size)
{
    uint64_t word = 0;
    if (size == 8)
        memcpy(&word, states, 8);
    else if (size == 4)
        memcpy(&word, states, 4);
    else
        word = (uint64_t)states[0] | states[size - 1];
    return word;
}

VECTORISED bool span_is_written(const struct span *span, size_t size)
{
    const uint8_t *states = span->region ? span->region->states : NULL;
    if (!states)
        return true;
    if (span->stride == (ptrdiff_t)size) {
        uint8_t any = WRITTEN;
        for (size_t i = 0; i < size * span->count; i++)
            any |= states[span->offset + i];
        return any == WRITTEN;
    }
    uint64_t any = WRITTEN;
    for (size_t i = 0; i < (span->stride ? span->count : 1); i++)
        any |= states_at(states + span_offset(span, i), size);
    return any == WRITTEN;
}

static bool has_written_byte(const struct region *region, size_t first, size_t size)
{
    for (size_t at = first; at < MIN(first + size, region->size); at++)
        if (region->states[at] != NEVER_WRITTEN)
            return true;
    return false;
}

/* Unwritten bytes may be padding or an unset member if other bytes of their struct were written. A -G build
 * shows where the struct lies. In optimised code the evidence is that padding is shorter than its struct's
 * alignment, and that a struct is copied in pieces no smaller than that, or in vectors. In local memory it
 * leaves no evidence at all. */
static bool may_be_padding(const struct batch *batch, const struct access *access,
                           const struct region *region, size_t offset)
{
    enum { REACH_IN_LARGE_STRUCT = 1024 };
    if (region->space == SPACE_LOCAL && (access->is_in_copy_loop || !batch->program->is_debug))
        return true;
    size_t reach = access->is_in_copy_loop ? REACH_IN_LARGE_STRUCT : 0;
    if (has_written_byte(region, offset - MIN(offset, reach), 2 * reach))
        return true;
    if (has_written_byte(region, offset - MIN(offset, access->struct_before), access->struct_size))
        return true;
    size_t piece = MAX(access->size, access->vector_bytes);
    if (region->space == SPACE_SHARED)
        piece = MAX(piece, shared_alignment(batch, offset, access->size));
    return has_written_byte(region, offset / piece * piece, piece);
}

/* One instruction's loads. All the padding that they read gets one mark, since it is common and no defect. */
struct tainted_load {
    struct batch *batch;
    const struct instruction *instruction;
    struct taint padding;
};

static struct mark mark_first_read(struct tainted_load *load, const struct region *region, size_t offset,
                                   size_t lane)
{
    const struct access *access = &load->instruction->access;
    bool is_padding = may_be_padding(load->batch, access, region, offset);
    bool shares_mark = is_padding && region->space != SPACE_LOCAL;
    if (shares_mark && load->padding.bits)
        return load->padding.mark;
    struct mark mark = mark_unwritten(load->batch, load->instruction, lane,
                                      describe_place(load->batch, region, offset, access->size),
                                      is_padding ? MARK_PADDING : MARK_COPY);
    if (shares_mark)
        load->padding = (struct taint){UINT64_MAX, mark};
    return mark;
}

/* `never_written` gets the bits that no store has touched. */
static struct taint taint_in_memory(struct tainted_load *load, const struct span *span, size_t i,
                                    uint64_t *never_written)
{
    const struct region *region = span->region;
    const struct byte_mark *marks = region->marks;
    size_t offset = span_offset(span, i);
    struct taint taint = {0};
    *never_written = 0;
    for (size_t byte = 0; byte < load->instruction->access.size; byte++) {
        if (region->states[offset + byte] == NEVER_WRITTEN)
            *never_written |= UINT64_C(0xff) << 8 * byte;
        if (region->states[offset + byte] != MARKED)
            continue;
        struct byte_mark stored = marks ? marks[offset + byte] : (struct byte_mark){0};
        if (!taint.bits || stored.mark.stage > taint.mark.stage)
            taint.mark = stored.mark;
        taint.bits |= (uint64_t)(uint8_t)~stored.defined_bits << 8 * byte;
    }
    if (*never_written && !taint.bits)
        taint.mark = mark_first_read(load, region, offset, span->lane + i);
    taint.bits |= *never_written;
    return taint;
}

void load_taints(struct batch *batch, const struct instruction *instruction, const struct span *spans,
                 size_t count)
{
    struct taint taints[MAX_LANES];
    struct tainted_load load = {.batch = batch, .instruction = instruction};
    uint64_t *values = bits_of(batch, instruction->result);
    bool is_tainted = false;
    for (const struct span *span = spans; span < spans + count; span++) {
        if (span->region && span->region->marks)
            span->region->loaded_in = batch->launch->number;
        if (!span->region || span_is_written(span, instruction->access.size))
            continue;
        if (!is_tainted)
            memset(taints, 0, batch->lane_count * sizeof *taints);
        is_tainted = true;
        uint64_t leftover = leftover_bits(batch, instruction, 8 * instruction->access.size);
        for (size_t i = 0, lane = span->lane; i < span->count; i++, lane++) {
            uint64_t never_written = 0;
            taints[lane] = taint_in_memory(&load, span, i, &never_written);
            values[lane] = (values[lane] & ~never_written) | (leftover & never_written);
        }
    }
    if (is_tainted || batch->registers.taints.tainted_slots)
        set_taints(batch, instruction->result, is_tainted ? taints : NULL);
}

static void store_taint(struct region *region, size_t offset, size_t size, struct taint taint)
{
    if (taint.bits)
        region_keep_marks(region);
    for (size_t byte = 0; region->states && byte < size; byte++) {
        uint8_t undefined = (uint8_t)(taint.bits >> 8 * byte);
        region->states[offset + byte] = undefined ? MARKED : WRITTEN;
        if (undefined)
            region->marks[offset + byte] = (struct byte_mark){taint.mark, (uint8_t)~undefined};
    }
}

/* With a constant size, each lane takes one store. */
FOLDED void set_written(const struct span *span, uint8_t *states, size_t size)
{
    for (size_t i = 0; i < span->count; i++)
        memset(states + span_offset(span, i), WRITTEN, size);
}

static void store_defined(const struct span *span, size_t size)
{
    uint8_t *states = span->region->states;
    if (!states)
        return;
    if (span->stride == (ptrdiff_t)size)
        memset(states + span->offset, WRITTEN, size * span->count);
    else if (size == 8)
        set_written(span, states, 8);
    else if (size == 4)
        set_written(span, states, 4);
    else
        set_written(span, states, size);
}

/* A computed value has had its effect once it is in global memory, and is not followed further. */
void store_taints(struct batch *batch, const struct instruction *instruction, const struct span *span)
{
    slot_index value = instruction->operands[1];
    size_t size = instruction->access.size;
    if (!(batch->registers.columns.flags[value] & HAS_TAINT)) {
        store_defined(span, size);
        return;
    }
    g_assert(size >= 1 && size <= 8);
    struct taint reported = {0};
    for (size_t i = 0, lane = span->lane; i < span->count; i++, lane++) {
        struct taint taint = taint_of(batch, value, lane);
        taint.bits &= UINT64_MAX >> (64 - 8 * size);
        if (taint.bits && span->region->space == SPACE_GLOBAL && taint.mark.stage != MARK_PADDING) {
            bool is_copy = taint.mark.stage == MARK_COPY;
            if (!reported.bits || !marks_equal(reported.mark, taint.mark))
                report_effect(batch, instruction, lane, taint.mark,
                              is_copy ? VALUE_EFFECT_NONE_YET : VALUE_EFFECT_CERTAIN);
            reported = taint;
            taint.bits = is_copy ? taint.bits : 0;
            if (is_copy)
                span->region->copied_to_in = batch->launch->number;
        }
        store_taint(span->region, span_offset(span, i), size, taint);
    }
}

/* An atomic that meets some written bytes is taken to work on those, as when a byte is updated through its
 * word. */
void update_taints(struct batch *batch, const struct instruction *instruction, const struct span *span)
{
    size_t size = instruction->access.size;
    if (span_is_written(span, size))
        return;
    /* Clearing bits is how a word of flags gets its first value. */
    bool overwrites = instruction->atomic == ATOMIC_EXCHANGE ||
                      (instruction->atomic == ATOMIC_INTEGER && instruction->integer == INTEGER_AND);
    bool returns_old = instruction->result != NO_SLOT;
    bool uses_old = batch->options->finds_unwritten && (returns_old || !overwrites);
    struct tainted_load load = {.batch = batch, .instruction = instruction};
    uint64_t leftover = leftover_bits(batch, instruction, 8 * (unsigned)size);
    for (size_t i = 0; i < span->count; i++) {
        size_t offset = span_offset(span, i);
        uint64_t never_written = 0;
        struct taint taint = {0};
        if (uses_old && !memchr(span->region->states + offset, WRITTEN, size))
            taint = taint_in_memory(&load, span, i, &never_written);
        if (never_written && leftover)
            memcpy(span->region->bytes + offset, &leftover, size);
        if (taint.mark.stage <= MARK_COPY)
            taint.mark.stage = MARK_COMPUTED;
        /* A sum into shared memory that nobody reads is harmless, so the mark stays with it. */
        if (taint.bits && (returns_old || span->region->space == SPACE_GLOBAL)) {
            report_effect(batch, instruction, span->lane + i, taint.mark, VALUE_EFFECT_CERTAIN);
            taint.bits = 0;
        }
        store_taint(span->region, offset, size, taint);
    }
}
