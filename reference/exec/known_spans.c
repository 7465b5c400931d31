/* An access that differs from an earlier one only in its offset has the same spans, shifted. That holds if
 * every lane stays in its variable and stays aligned, which a few numbers from the earlier access show. */
#include "exec/extent.h"

static struct known_spans *known_spans_of(struct batch *batch, const struct instruction *instruction)
{
    return &batch->memory.known[instruction->operands[0] % KNOWN_ADDRESSES];
}

/* Narrows the offsets that followers may have, so that one more span stays in its variable. */
static void take_in_span(struct batch *batch, const struct instruction *anchor, const struct span *span,
                         struct known_spans *known)
{
    const uint64_t *addresses = bits_of(batch, anchor->operands[0]) + span->lane;
    struct extent extent = find_extent(batch, span->lane, addresses[0] + anchor->access.offset);
    size_t row = span->rows.length ? span->rows.length : span->count;
    const size_t corners[] = {0, row - 1, span->count - row, span->count - 1};
    for (size_t i = 0; i < G_N_ELEMENTS(corners); i++) {
        int64_t at = (int64_t)(addresses[corners[i]] + anchor->access.offset - extent.address);
        known->room_before = MIN(known->room_before, at);
        known->room_after = MIN(known->room_after, (int64_t)extent.size - at);
    }
    ptrdiff_t steps = span->rows.length ? span->rows.stride | span->rows.pitch : span->stride;
    known->low_bits |= span->offset | (uint64_t)steps | extent.region->assured_alignment;
    known->has_rows |= span->rows.length > 0;
}

void remember_spans(struct batch *batch, const struct instruction *anchor, size_t count)
{
    struct known_spans *known = known_spans_of(batch, anchor);
    known->anchor = NULL;
    if (count > MOST_KNOWN_SPANS)
        return;
    known->room_before = known->room_after = INT64_MAX;
    known->low_bits = 0;
    known->has_rows = false;
    for (size_t i = 0; i < count; i++) {
        const struct span *span = &batch->memory.spans[i];
        if (!span->region || span->offsets)
            return;
        take_in_span(batch, anchor, span, known);
        known->spans[i] = *span;
    }
    known->count = count;
    known->anchor = anchor;
}

size_t follow_spans(struct batch *batch, const struct instruction *follower)
{
    const struct known_spans *known = known_spans_of(batch, follower);
    const struct access *access = &follower->access;
    if (known->anchor != follower - access->anchor_distance)
        return 0;
    int64_t shift = (int64_t)(access->offset - known->anchor->access.offset);
    bool is_valid = shift >= -known->room_before && shift <= known->room_after - access->size &&
                    !((known->low_bits | (uint64_t)shift) & (access->align - 1));
    bool is_as_unwatched = follower->code == OP_LOAD &&
                           (is_unrivalled(batch, access) || !is_unrivalled(batch, &known->anchor->access));
    if (!is_valid || (known->has_rows && !is_as_unwatched))
        return 0;
    for (size_t i = 0; i < known->count; i++) {
        batch->memory.spans[i] = known->spans[i];
        batch->memory.spans[i].offset += (size_t)shift;
    }
    return known->count;
}

void forget_spans(struct batch *batch)
{
    for (size_t i = 0; i < KNOWN_ADDRESSES; i++)
        batch->memory.known[i].anchor = NULL;
}
