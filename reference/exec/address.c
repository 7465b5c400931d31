/* Addresses to places in memory. Every access passes through here, so none can leave its variable.
 *
 * The active lanes are cut into spans, each of which lies in one variable and is checked once. Lanes nearly
 * always give evenly spaced addresses, and then only the two ends of a span need a look. Where the even runs
 * are short, the lanes are taken as the rows of a tile, or failing that as a list of offsets. A lane whose
 * address is not valid gets a span of its own, with no region. */
#include "base/floats.h"
#include "exec/extent.h"
#include "exec/fetch.h"
#include "exec/footprint.h"

/* `offsets` is the OR of offsets in the region. Libraries choose the width of an asynchronous copy by looking
 * at the address, so those are taken at their word. */
static inline bool is_aligned(const struct extent *extent, const struct access *access, uint64_t offsets)
{
    uint64_t skew = access->agent == AGENT_THREAD ? extent->region->assured_alignment : 0;
    return !((offsets | skew) & (access->align - 1));
}

/* Goes on from `length` in whole stretches, as long as the addresses in them are evenly spaced. Each stretch
 * is some vectors that do not wait for each other. */
FOLDED size_t skip_even_stretches(const uint64_t *addresses, size_t length, size_t count, size_t vectors)
{
    enum { VECTOR = 8 };
    uint64_t stride = addresses[1] - addresses[0];
    for (; length + vectors * VECTOR <= count; length += vectors * VECTOR) {
        uint64_t uneven = 0, expected = addresses[0] + length * stride;
#pragma GCC unroll 1
        for (size_t i = 0; i < VECTOR; i++) {
            uint64_t differences = 0;
            UNROLLED
            for (size_t at = 0; at < vectors * VECTOR; at += VECTOR)
                differences |= (addresses[length + at + i] - at * stride) ^ (expected + i * stride);
            uneven |= differences;
        }
        if (uneven)
            break;
    }
    return length;
}

/* How many addresses from the first on are evenly spaced. */
FOLDED size_t even_run(const uint64_t *addresses, size_t count)
{
    if (count < 3)
        return count;
    uint64_t stride = addresses[1] - addresses[0];
    if (addresses[2] - addresses[1] != stride)
        return 2;
    size_t length = skip_even_stretches(addresses, 0, count, 8);
    length = skip_even_stretches(addresses, length, count, 2);
    while (length < count && addresses[length] == addresses[0] + length * stride)
        length++;
    return length;
}

static bool is_forgiven(const struct batch *batch, const struct extent *extent, uint64_t address, size_t size)
{
    return batch->options->forgives_misaligned_locals && extent->region == &batch->memory.local &&
           holds(extent, address - extent->address, size);
}

static void report_fault(struct batch *batch, const struct instruction *instruction, size_t lane,
                         uint64_t address)
{
    enum { EFFORT_OF_FAULT = 500 };
    batch->watchdog.effort += EFFORT_OF_FAULT;
    struct extent extent = find_extent(batch, lane, address);
    uint64_t at = address - extent.address;
    enum finding_kind kind =
        holds(&extent, at, instruction->access.size) ? FINDING_MISALIGNED : FINDING_OUT_OF_BOUNDS;
    struct finding finding = finding_at(batch, kind, instruction, lane);
    finding.place = (struct place){.space = extent.name ? extent.region->space : SPACE_GENERIC,
                                   .name = extent.name,
                                   .array = extent.region->array,
                                   .offset = (int64_t)(extent.name ? at : address),
                                   .size = kind == FINDING_MISALIGNED ? instruction->access.align
                                                                      : instruction->access.size,
                                   .capacity = extent.size};
    if (kind == FINDING_MISALIGNED && at % instruction->access.align == 0)
        finding.alignment = extent.short_alignment;
    findings_add(batch->launch->machine->findings, &finding);
}

/* Member by member: a whole struct would be built on the stack, and copying that stalls the processor. */
FOLDED void start_span(struct span *span, struct region *region, size_t lane, size_t count)
{
    span->region = region;
    span->offset = 0;
    span->stride = UNEVEN;
    span->lane = (uint32_t)lane;
    span->count = (uint32_t)count;
    span->offsets = NULL;
    span->rows = (struct rows){0};
}

/* Takes all the lanes as one span, if every address lies in the extent. */
static inline bool take_scattered(struct batch *batch, const struct extent *extent,
                                  const struct access *access, const uint64_t *addresses, struct span *span)
{
    size_t *restrict offsets = batch->memory.offsets + span->lane;
    uint64_t bias = access->offset - extent->address, furthest = 0, low_bits = 0;
    size_t first = extent->offset, lane_stride = extent->lane_stride, count = span->count;
    for (size_t i = 0; i < count; i++) {
        uint64_t at = addresses[i] + bias;
        furthest = MAX(furthest, at);
        offsets[i] = first + at;
        low_bits |= offsets[i];
    }
    for (size_t i = 0; lane_stride && i < count; i++)
        offsets[i] += i * lane_stride;
    low_bits |= count > 1 ? lane_stride : 0;
    span->offsets = offsets;
    return holds(extent, furthest, access->size) && is_aligned(extent, access, low_bits);
}

static inline bool is_near(uint64_t stride)
{
    return stride + (UINT64_C(1) << ZONE_SHIFT) < UINT64_C(2) << ZONE_SHIFT;
}

/* Takes all the lanes as one span, if they repeat the even run that they start with at even steps. */
static inline bool take_rows(const struct extent *extent, const struct access *access,
                             const uint64_t *addresses, size_t length, struct span *span)
{
    size_t count = span->count;
    uint64_t stride = addresses[1] - addresses[0], pitch = addresses[length] - addresses[0], uneven = 0;
    if (length < ROW_MULTIPLE || length % ROW_MULTIPLE || extent->lane_stride ||
        addresses[count - 1] - addresses[count - 1 - length] != pitch || (uint32_t)count % (uint32_t)length)
        return false;
    for (size_t i = length; i < count; i++)
        uneven |= (addresses[i] - addresses[i - length]) ^ pitch;
    bool fits = !uneven && is_near(stride) && is_near(pitch);
    const size_t corners[] = {0, length - 1, count - length, count - 1};
    for (size_t i = 0; i < G_N_ELEMENTS(corners); i++)
        fits &= holds(extent, addresses[corners[i]] + access->offset - extent->address, access->size);
    size_t first = extent->offset + addresses[0] + access->offset - extent->address;
    if (!fits || !is_aligned(extent, access, first | stride | pitch))
        return false;
    span->offset = first;
    span->rows = (struct rows){(uint32_t)length, (ptrdiff_t)stride, (ptrdiff_t)pitch};
    return true;
}

/* Tries to take all the lanes of a span, of which only the first `even` have evenly spaced addresses. Even
 * runs are cheaper to copy and to check for races, so a list of offsets is made only after two short ones in
 * a row. */
FOLDED bool take_uneven(struct batch *batch, const struct instruction *instruction,
                        const struct extent *extent, size_t even, unsigned *short_runs, struct span *span)
{
    enum { SHORT_IF_WATCHED = 4, SHORT = 24 };
    const struct access *access = &instruction->access;
    const uint64_t *addresses = bits_of(batch, instruction->operands[0]) + span->lane;
    bool is_watched = extent->region->shadow.is_watched && !is_unrivalled(batch, access);
    size_t shortest = is_watched ? SHORT_IF_WATCHED : SHORT;
    *short_runs = even < shortest ? *short_runs + 1 : 0;
    if (instruction->code == OP_LOAD && !is_watched && take_rows(extent, access, addresses, even, span))
        return true;
    return *short_runs == 2 && take_scattered(batch, extent, access, addresses, span);
}

/* The span of `count` lanes with even addresses; or of the first alone, unless all of them are valid. */
FOLDED void take_even(const struct extent *extent, const struct access *access, const uint64_t *addresses,
                      size_t lane, size_t count, struct span *span)
{
    uint64_t at = addresses[lane] + access->offset - extent->address;
    uint64_t stride = count > 1 ? addresses[lane + 1] - addresses[lane] : 0;
    bool is_first_valid = holds(extent, at, access->size) && is_aligned(extent, access, extent->offset + at);
    bool are_all_valid = is_first_valid && is_near(stride) && is_aligned(extent, access, stride) &&
                         holds(extent, at + (count - 1) * stride, access->size);
    start_span(span, is_first_valid ? extent->region : NULL, lane, are_all_valid ? count : 1);
    span->offset = extent->offset + at;
    span->stride = (ptrdiff_t)((are_all_valid ? stride : 0) + extent->lane_stride);
}

static inline void prepare_spans(const struct batch *batch, const struct instruction *instruction,
                                 const struct span *spans, size_t count)
{
    if (batch->options->source)
        fetch_spans(batch->options->source, spans, count);
    if (instruction->code != OP_LOAD && batch->launch->is_undoable)
        undo_save(&batch->launch->machine->undo, spans, count);
    if (batch->options->keeps_footprints)
        footprint_add(instruction, spans, count);
}

VECTORISED static size_t cut_into_spans(struct batch *batch, const struct instruction *instruction)
{
    const uint64_t *addresses = bits_of(batch, instruction->operands[0]);
    const struct access access = instruction->access;
    struct span *span = batch->memory.spans;
    FOR_EACH_RUN(run, batch->active) {
        unsigned short_runs = 0;
        for (size_t lane = run->begin; lane < run->end; lane += span++->count) {
            uint64_t address = addresses[lane] + access.offset;
            struct extent extent = find_extent(batch, lane, address);
            size_t left = MIN(run->end, extent.lane_end) - lane, even = even_run(addresses + lane, left);
            if (even < left) {
                start_span(span, extent.region, lane, left);
                if (take_uneven(batch, instruction, &extent, even, &short_runs, span))
                    continue;
            } else {
                short_runs = 0;
            }
            take_even(&extent, &access, addresses, lane, even, span);
            if (!span->region && is_forgiven(batch, &extent, address, access.size))
                span->region = extent.region;
            if (!span->region)
                report_fault(batch, instruction, lane, address);
        }
    }
    return (size_t)(span - batch->memory.spans);
}

/* While packing is on, an anchor may have run packed and left nothing to follow. */
size_t find_spans(struct batch *batch, const struct instruction *instruction)
{
    size_t count = instruction->access.anchor_distance ? follow_spans(batch, instruction) : 0;
    if (count == 0)
        count = cut_into_spans(batch, instruction);
    if (instruction->access.has_followers && !batch->packing.is_on)
        remember_spans(batch, instruction, count);
    prepare_spans(batch, instruction, batch->memory.spans, count);
    return count;
}

/* Moves offsets that were found as for lane 0 to each lane's own frame, or to its block's shared memory. The
 * product divides by the width, exactly for numbers as small as lanes are. */
FOLDED void move_to_own_memory(struct batch *batch, const struct region *region, size_t count)
{
    enum { SHIFT = 20 };
    G_STATIC_ASSERT(MAX_LANES * MAX_LANES <= 1 << SHIFT);
    bool is_local = region == &batch->memory.local;
    if (!is_local && (region != &batch->memory.shared || batch->width == batch->lane_count))
        return;
    const uint64_t *lanes = packed_lane_numbers(batch);
    uint32_t reciprocal =
        is_local ? 1 << SHIFT : (uint32_t)(((1 << SHIFT) + batch->width - 1) / batch->width);
    size_t bytes = is_local ? batch->program->frame_bytes : batch->launch->shared_bytes;
    for (size_t i = 0; i < count; i++)
        batch->memory.offsets[i] += ((uint32_t)lanes[i] * reciprocal >> SHIFT) * bytes;
}

VECTORISED bool find_packed_span(struct batch *batch, const struct instruction *instruction)
{
    const struct access *access = &instruction->access;
    const uint64_t *addresses = bits_of(batch, instruction->operands[0]);
    struct extent extent = find_extent(batch, 0, addresses[0] + access->offset);
    if ((extent.region->shadow.is_watched && !is_unrivalled(batch, access)) ||
        (extent.lane_stride & (access->align - 1)))
        return false;
    extent.lane_stride = 0;
    /* The copies that fill a vector need values too, but must not act. */
    size_t count = instruction->code == OP_LOAD ? batch->packing.run.end : batch->active_count;
    struct span *span = batch->memory.spans;
    start_span(span, extent.region, 0, count);
    if (!take_scattered(batch, &extent, access, addresses, span))
        return false;
    move_to_own_memory(batch, extent.region, count);
    prepare_spans(batch, instruction, span, 1);
    return true;
}

const uint8_t *find_bytes(struct batch *batch, size_t lane, uint64_t address, size_t *available)
{
    struct extent extent = find_extent(batch, lane, address);
    uint64_t at = address - extent.address;
    *available = holds(&extent, at, 1) ? extent.size - at : 0;
    return *available ? extent.region->bytes + extent.offset + at : NULL;
}

/* The variable that holds a byte of a block's shared memory or of a thread's frame, or NULL. */
static const struct window *window_at(const struct batch *batch, const GArray *windows, size_t offset)
{
    for (guint i = windows->len; i-- > 0;) {
        const struct window *window = &g_array_index(windows, struct window, i);
        if (offset - window->offset < window_size(batch, window))
            return window;
    }
    return NULL;
}

struct place describe_place(const struct batch *batch, const struct region *region, size_t offset,
                            size_t size)
{
    struct place place = {region->space, region->name, region->array, (int64_t)offset, size, region->size};
    bool is_shared = region == &batch->memory.shared;
    if (!is_shared && region != &batch->memory.local)
        return place;
    offset %= is_shared ? batch->launch->shared_bytes : batch->program->frame_bytes;
    const struct window *window =
        window_at(batch, is_shared ? batch->program->shared_windows : batch->program->local_windows, offset);
    if (window) {
        place.name = window->name;
        place.offset = (int64_t)(offset - window->offset);
        place.capacity = window_size(batch, window);
    }
    return place;
}

/* Structs with more alignment than a word are copied in vectors. Dynamic memory always claims the widest
 * alignment, so there only a copy in pieces smaller than any member is a sign of padding. */
size_t shared_alignment(const struct batch *batch, size_t offset, size_t access_size)
{
    enum { WORD = 8 };
    const struct window *window =
        window_at(batch, batch->program->shared_windows, offset % batch->launch->shared_bytes);
    if (!window || (window->is_dynamic && access_size >= sizeof(int)))
        return 1;
    return CLAMP(window->align, 1, WORD);
}

VECTORISED bool shared_memory_is_written(const struct batch *batch)
{
    const GArray *windows = batch->program->shared_windows;
    uint8_t any = WRITTEN;
    for (size_t block = 0; block * batch->width < batch->lane_count; block++) {
        for (guint i = 0; i < windows->len && !any; i++) {
            const struct window *window = &g_array_index(windows, struct window, i);
            const uint8_t *states =
                batch->memory.shared.states + block * batch->launch->shared_bytes + window->offset;
            for (size_t at = 0, size = window_size(batch, window); at < size; at++)
                any |= states[at];
        }
    }
    return any == WRITTEN;
}

void execute_open_local(struct batch *batch, const struct instruction *instruction)
{
    const uint64_t *addresses = bits_of(batch, instruction->operands[0]);
    FOR_EACH_LANE(lane, batch->active) {
        struct extent extent = find_extent(batch, lane, zone_start(ZONE_LOCAL) + addresses[lane]);
        if (extent.region == &batch->memory.local && extent.size)
            region_forget(extent.region, extent.offset, extent.size);
    }
}
