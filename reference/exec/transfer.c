/* The host's side of global memory: it writes, copies and fills bytes, and asks what is known about them. */
#include "decode/address.h"
#include "exec/launch.h"

#include <string.h>

/* Some bytes of one region. */
struct region_bytes {
    struct region *region;
    size_t offset, size;
};

static bool find_slice(const struct machine *machine, uint64_t address, size_t size,
                       struct region_bytes *slice, GError **error)
{
    struct region *region = global_memory_holding(&machine->memory, address, size);
    if (!region) {
        fail(error, "the %zu bytes at address 0x%" G_GINT64_MODIFIER "x lie in no one allocation", size,
             address);
        return false;
    }
    *slice = (struct region_bytes){region, address - region->address, size};
    return true;
}

static bool is_whole(struct region_bytes slice)
{
    return slice.size == slice.region->size;
}

static uint8_t *tail_byte(struct region_bytes slice, size_t at)
{
    return (uint8_t *)slice.region->tails + tail_place(slice.offset + at, slice.region->tail_words);
}

/* Gives `to` the tails of `from`, or zeros if that is NULL. The tails of whole cells of 8 bytes lie in one
 * piece; at the ends, and where the two slices sit differently in their cells, they go byte by byte. */
static void copy_tails(struct region_bytes to, const struct region_bytes *from)
{
    size_t words = to.region->tail_words;
    for (size_t at = 0; at < to.size;) {
        bool starts_cell = (to.offset + at) % 8 == 0 && (!from || (from->offset + at) % 8 == 0);
        size_t in_cells = starts_cell ? (to.size - at) / 8 * 8 : 0;
        if (in_cells && from)
            memmove(tail_byte(to, at), tail_byte(*from, at), in_cells * words);
        else if (in_cells)
            memset(tail_byte(to, at), 0, in_cells * words);
        else
            for (size_t word = 0; word < words; word++)
                tail_byte(to, at)[8 * word] = from ? tail_byte(*from, at)[8 * word] : 0;
        at += MAX(in_cells, 1);
    }
}

static void make_exact(struct region_bytes slice)
{
    if (slice.region->has_tails)
        copy_tails(slice, NULL);
    if (is_whole(slice))
        slice.region->has_tails = false;
}

static void make_written(struct region_bytes slice)
{
    struct region *region = slice.region;
    if (is_whole(slice))
        g_free(atomic_exchange(&region->states, NULL));
    else if (region->states)
        memset(region->states + slice.offset, WRITTEN, slice.size);
    region_drop_states_if_written(region);
}

bool machine_write(struct machine *machine, uint64_t address, const void *bytes, size_t size, GError **error)
{
    struct region_bytes slice;
    if (!find_slice(machine, address, size, &slice, error))
        return false;
    memcpy(slice.region->bytes + slice.offset, bytes, size);
    make_exact(slice);
    make_written(slice);
    return true;
}

bool machine_fill(struct machine *machine, uint64_t address, uint64_t pattern, size_t size, GError **error)
{
    struct region_bytes slice;
    if (!find_slice(machine, address, size, &slice, error))
        return false;
    uint8_t *bytes = slice.region->bytes + slice.offset;
    size_t at = 0;
    for (; at + sizeof pattern <= size; at += sizeof pattern)
        memcpy(bytes + at, &pattern, sizeof pattern);
    memcpy(bytes + at, &pattern, size - at);
    make_exact(slice);
    make_written(slice);
    return true;
}

static void copy_states(struct region_bytes to, struct region_bytes from)
{
    if (from.region->marks) {
        region_keep_marks(to.region);
        memmove(to.region->marks + to.offset, from.region->marks + from.offset,
                to.size * sizeof(struct byte_mark));
        to.region->loaded_in = 0;
    }
    if (!to.region->states)
        to.region->states = g_malloc0(to.region->size + 1);
    memmove(to.region->states + to.offset, from.region->states + from.offset, to.size);
    region_drop_states_if_written(to.region);
}

bool machine_copy(struct machine *machine, uint64_t to, uint64_t from, size_t size, GError **error)
{
    struct region_bytes target, source;
    if (!find_slice(machine, to, size, &target, error) || !find_slice(machine, from, size, &source, error))
        return false;
    memmove(target.region->bytes + target.offset, source.region->bytes + source.offset, size);
    if (source.region->has_tails) {
        copy_tails(target, &source);
        target.region->has_tails = true;
    } else {
        make_exact(target);
    }
    if (source.region->states)
        copy_states(target, source);
    else
        make_written(target);
    if (source.region->changed)
        target.region->changed = true;
    return true;
}

const uint8_t *machine_bytes(const struct machine *machine, uint64_t address, size_t size, GError **error)
{
    struct region_bytes slice;
    return find_slice(machine, address, size, &slice, error) ? slice.region->bytes + slice.offset : NULL;
}

struct machine_range machine_range(const struct machine *machine, uint64_t address, size_t size)
{
    const struct region *region = global_memory_holding(&machine->memory, address, size);
    g_assert(region);
    return (struct machine_range){machine, region, address - region->address, region->changed,
                                  region->tail_words > 0};
}

size_t machine_run_length(const struct machine_range *range, size_t offset, size_t size)
{
    G_STATIC_ASSERT(WRITTEN == 0);
    static const uint8_t all_written[256];
    if (!range->region->states || size == 0)
        return size;
    const uint8_t *states = range->region->states + range->offset + offset;
    if (states[0] != WRITTEN) {
        const uint8_t *written = memchr(states, WRITTEN, size);
        return written ? (size_t)(written - states) : size;
    }
    size_t length = 0;
    while (size - length >= sizeof all_written &&
           memcmp(states + length, all_written, sizeof all_written) == 0)
        length += sizeof all_written;
    while (length < size && states[length] == WRITTEN)
        length++;
    return length;
}

bool machine_is_written(const struct machine_range *range, size_t offset, size_t size)
{
    const uint8_t *states = range->region->states;
    return !states || size == 0 ||
           (states[range->offset + offset] == WRITTEN && machine_run_length(range, offset, size) == size);
}

bool machine_is_passed_on(const struct machine_range *range)
{
    return range->region->loaded_in > range->region->copied_to_in;
}

void machine_check_result(const struct machine_range *range, size_t offset, size_t size)
{
    const struct region *region = range->region;
    if (!region->states || !region->marks)
        return;
    for (size_t at = range->offset + offset, end = at + size; at < end; at++)
        if (region->states[at] == MARKED && region->marks[at].mark.stage == MARK_COPY)
            findings_confirm(range->machine->findings, region->marks[at].mark.origin);
}

double machine_residual(const struct machine_range *range, size_t offset, struct scalar_type type)
{
    const struct number_system *numbers = &range->machine->options.numbers;
    if (!range->region->has_tails)
        return 0;
    uint64_t bits = 0, *tail = g_newa(uint64_t, numbers->tail_words);
    struct span span = {
        .region = (struct region *)range->region, .offset = range->offset + offset, .count = 1};
    span_load(&span, type.bits / 8, (struct column){&bits, tail});
    return numbers->residual(numbers, type, bits, tail);
}

bool machine_chose_address(uint64_t address)
{
    return is_heap_address(address) || address >= zone_start(ZONE_SHARED);
}
