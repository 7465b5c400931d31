/* Shuffles, votes and reductions: instructions that read what other lanes offered in SLOT_EXCHANGE. */
#include "exec/batch.h"

struct warp_view {
    size_t first, end; /* lanes */
    uint32_t live;
};

static void look_at_warp(const struct batch *batch, size_t lane, struct warp_view *warp)
{
    if (lane < warp->end)
        return;
    warp->first = first_lane_of_warp(batch, lane);
    warp->end = warp->first + lanes_in_warp(batch, warp->first);
    warp->live = lanes_in_state(batch, warp->first, ~(unsigned)LANE_EXITED);
}

/* The lane to read from; one's own where the request is out of range. */
static int shuffle_source(enum collective_opcode code, int lane, uint64_t request, uint64_t clamp,
                          bool *in_range)
{
    int delta = (int)(request & 31), segment = (int)(clamp >> 8 & 31);
    int bound = (lane & segment) | ((int)(clamp & 31) & ~segment);
    int source = (lane & segment) | (delta & ~segment);
    if (code == SHUFFLE_UP)
        source = lane - delta;
    else if (code == SHUFFLE_DOWN)
        source = lane + delta;
    else if (code == SHUFFLE_BUTTERFLY)
        source = lane ^ delta;
    *in_range = code == SHUFFLE_UP ? source >= bound : source <= bound;
    return *in_range ? source : lane;
}

static void execute_shuffle(struct batch *batch, const struct instruction *instruction)
{
    const slot_index *slots = instruction->operands;
    const uint64_t *masks = bits_of(batch, slots[1]), *requests = bits_of(batch, slots[2]),
                   *clamps = bits_of(batch, slots[3]);
    bool asks_range = instruction->result_type.bits == 1;
    struct column offered = read_column(batch, SLOT_EXCHANGE);
    uint64_t *bits = bits_of(batch, instruction->result);
    uint64_t *tail = offered.tail && !asks_range ? tailed_column(batch, instruction->result).tail : NULL;
    bool is_tainted = batch->registers.columns.flags[SLOT_EXCHANGE] & HAS_TAINT;
    struct taint taints[MAX_LANES], absent = {0};
    size_t words = batch->tail_words;
    struct warp_view warp = {0};

    FOR_EACH_LANE(lane, batch->active) {
        look_at_warp(batch, lane, &warp);
        bool in_range = false;
        int source = shuffle_source(instruction->collective, (int)(lane - warp.first), requests[lane],
                                    clamps[lane], &in_range);
        bool is_there = (masks[lane] & warp.live) >> source & 1;
        size_t from = is_there ? warp.first + (size_t)source : lane;
        if (!is_there && !absent.bits && !asks_range && batch->options->finds_unwritten) {
            struct place missing = {.space = SPACE_REG, .array = -1, .offset = source};
            absent =
                (struct taint){UINT32_MAX, mark_unwritten(batch, instruction, lane, missing, MARK_COMPUTED)};
        }
        taints[lane] = is_there ? taint_of(batch, SLOT_EXCHANGE, from) : absent;
        if (asks_range)
            bits[lane] = in_range;
        else
            bits[lane] = is_there ? offered.bits[from] : leftover_bits(batch, instruction, 32);
        for (size_t word = 0; tail && word < words; word++)
            tail[lane * words + word] = is_there ? offered.tail[from * words + word] : 0;
    }
    if (!tail)
        drop_tail(batch, instruction->result);
    set_taints(batch, instruction->result, !asks_range && (absent.bits || is_tainted) ? taints : NULL);
}

/* What a lane that offered `own` gets from the offers of the `members`. */
static uint64_t combine_warp(const struct instruction *instruction, const uint64_t *offered, uint32_t members,
                             uint64_t own)
{
    if (instruction->collective == WARP_REDUCE) {
        uint64_t value = offered[__builtin_ctz(members)];
        for (uint32_t rest = members & (members - 1); rest; rest &= rest - 1)
            value =
                integer_apply(instruction->integer, instruction->type, value, offered[__builtin_ctz(rest)]);
        return value;
    }
    uint64_t lanes = 0;
    for (uint32_t rest = members; rest; rest &= rest - 1) {
        uint64_t offer = offered[__builtin_ctz(rest)];
        bool counts = instruction->collective == WARP_BALLOT ? offer != 0 : offer == own;
        lanes |= counts ? rest & -rest : 0;
    }
    return lanes;
}

static void execute_warp_vote(struct batch *batch, const struct instruction *instruction)
{
    const uint64_t *offered = bits_of(batch, SLOT_EXCHANGE),
                   *masks = bits_of(batch, instruction->operands[1]);
    uint64_t *result = bits_of(batch, instruction->result), value = 0;
    uint32_t previous = 0;
    struct warp_view warp = {0};
    FOR_EACH_LANE(lane, batch->active) {
        bool new_warp = lane >= warp.end;
        look_at_warp(batch, lane, &warp);
        uint32_t members = ((uint32_t)masks[lane] & warp.live) | 1U << (lane - warp.first);
        if (new_warp || members != previous || instruction->collective == WARP_MATCH)
            value = combine_warp(instruction, offered + warp.first, members, offered[lane]);
        previous = members;
        result[lane] = value;
    }
}

static void execute_block_reduce(struct batch *batch, const struct instruction *instruction)
{
    const uint64_t *offered = bits_of(batch, SLOT_EXCHANGE);
    uint64_t *result = bits_of(batch, instruction->result), value = 0;
    size_t block_end = 0;
    FOR_EACH_LANE(lane, batch->active) {
        if (lane >= block_end) {
            block_end = (lane / batch->width + 1) * batch->width;
            value = offered[lane];
            for (size_t other = block_end - batch->width; other < block_end; other++)
                if (other != lane && batch->scheduler.state[other] != LANE_EXITED)
                    value = integer_apply(instruction->integer, instruction->type, value, offered[other]);
        }
        result[lane] = value;
    }
}

static void execute_active_mask(struct batch *batch, const struct instruction *instruction)
{
    uint32_t masks[MAX_LANES] = {0};
    FOR_EACH_LANE(lane, batch->active)
        masks[first_lane_of_warp(batch, lane)] |= 1U << (lane - first_lane_of_warp(batch, lane));
    FOR_EACH_LANE(lane, batch->active)
        bits_of(batch, instruction->result)[lane] = masks[first_lane_of_warp(batch, lane)];
}

void execute_collective(struct batch *batch, const struct instruction *instruction)
{
    if (instruction->collective <= SHUFFLE_INDEX) {
        execute_shuffle(batch, instruction);
        return;
    }
    if (instruction->collective == ACTIVE_MASK) {
        execute_active_mask(batch, instruction);
    } else {
        report_use(batch, instruction, SLOT_EXCHANGE);
        if (instruction->collective == BLOCK_REDUCE)
            execute_block_reduce(batch, instruction);
        else
            execute_warp_vote(batch, instruction);
    }
    drop_tail(batch, instruction->result);
    set_taints(batch, instruction->result, NULL);
}
