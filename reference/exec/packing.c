/* After threads diverge, the active lanes can be many short runs, and then going from run to run costs more
 * than the work. Loads and high-precision operations are instead done on copies that stand side by side. */
#include "exec/batch.h"
#include "reference/floats.h"

enum { VECTOR_LANES = 8 };

bool is_fragmented(const struct batch *batch)
{
    enum { FEWEST_RUNS = 4, SHORT_RUN = 16 };
    return batch->active.run_count >= FEWEST_RUNS &&
           batch->active_count < SHORT_RUN * batch->active.run_count;
}

size_t packed_count(const struct batch *batch)
{
    return (batch->active_count + VECTOR_LANES - 1) / VECTOR_LANES * VECTOR_LANES;
}

static const uint16_t *listed_lanes(struct batch *batch)
{
    if (batch->listed.is_current)
        return batch->listed.lanes;
    size_t count = 0;
    FOR_EACH_LANE(lane, batch->active)
        batch->listed.lanes[count++] = (uint16_t)lane;
    for (; count < packed_count(batch); count++)
        batch->listed.lanes[count] = batch->listed.lanes[0];
    batch->listed.is_current = true;
    return batch->listed.lanes;
}

FOLDED void move_words(uint64_t *restrict packed, uint64_t *restrict spread, const uint16_t *lanes,
                       size_t count, size_t words, bool packs)
{
    for (size_t i = 0; i < count; i++, packed += words) {
        uint64_t *place = spread + lanes[i] * words;
        memcpy(packs ? packed : place, packs ? place : packed, words * sizeof *packed);
    }
}

/* The usual lengths of a tail get a loop each. */
FOLDED void move_column(struct batch *batch, struct column packed, struct column spread, size_t count,
                        bool packs)
{
    const uint16_t *lanes = listed_lanes(batch);
    move_words(packed.bits, spread.bits, lanes, count, 1, packs);
    switch (packed.tail ? batch->tail_words : 0) {
    case 0: break;
    case 1: move_words(packed.tail, spread.tail, lanes, count, 1, packs); break;
    case 2: move_words(packed.tail, spread.tail, lanes, count, 2, packs); break;
    case 5: move_words(packed.tail, spread.tail, lanes, count, 5, packs); break;
    case 9: move_words(packed.tail, spread.tail, lanes, count, 9, packs); break;
    default: move_words(packed.tail, spread.tail, lanes, count, batch->tail_words, packs); break;
    }
}

struct column packing_column(const struct batch *batch, unsigned number, bool has_tail)
{
    slot_index slot = (slot_index)batch->program->slot_count + number;
    return (struct column){bits_of(batch, slot), has_tail ? tail_of(batch, slot) : NULL};
}

VECTORISED struct column pack_column(struct batch *batch, unsigned number, struct column column)
{
    struct column packed = packing_column(batch, number, column.tail != NULL);
    move_column(batch, packed, column, packed_count(batch), true);
    return packed;
}

VECTORISED void unpack_column(struct batch *batch, struct column packed, struct column column)
{
    move_column(batch, packed, column, batch->active_count, false);
}
