/* Moves values between a column of lanes and a span of memory. Each common size and stride gets a loop of its
 * own, with those as constants, which is what lets the compiler turn it into vector loads and stores. */
#include "exec/region.h"

#include "base/floats.h"
#include "base/huge_pages.h"

#include <string.h>

static size_t cells_in(size_t size)
{
    return (size + 7) / 8;
}

bool region_allocate(struct region *region, size_t size, size_t tail_words, bool tracks_unwritten)
{
    region->size = size;
    region->tail_words = tail_words;
    region->bytes = g_try_malloc0_n(cells_in(size) + 1, 8);
    region->tails = g_try_malloc0_n(cells_in(size) * tail_words + 1, 8);
    region->states = tracks_unwritten ? g_try_malloc0(size + 1) : NULL;
    if (!region->shadow.is_sparse) {
        in_huge_pages(region->bytes, size);
        in_huge_pages(region->tails, size * tail_words);
        in_huge_pages(region->states, size);
    }
    return region->bytes && region->tails && (region->states || !tracks_unwritten);
}

void region_clear(struct region *region)
{
    g_clear_pointer(&region->bytes, g_free);
    g_clear_pointer(&region->tails, g_free);
    g_free(atomic_exchange(&region->states, NULL));
    g_free(atomic_exchange(&region->marks, NULL));
    g_free((void *)atomic_exchange(&region->footprint, NULL));
    g_free(atomic_exchange(&region->saved_in, NULL));
    g_clear_pointer(&region->is_fetched, g_free);
    shadow_clear(&region->shadow);
}

void region_forget(struct region *region, size_t offset, size_t size)
{
    memset(region->bytes + offset, 0, size);
    if (flag_is_set(&region->has_tails))
        memset(region->tails + offset / 8 * region->tail_words, 0, cells_in(size) * region->tail_words * 8);
    if (region->states)
        memset(region->states + offset, NEVER_WRITTEN, size);
}

void region_keep_marks(struct region *region)
{
    if (!region->states) {
        uint8_t *none = NULL, *states = g_malloc0(region->size + 1);
        if (!atomic_compare_exchange_strong(&region->states, &none, states))
            g_free(states);
    }
    if (!region->marks) {
        struct byte_mark *none = NULL, *marks = g_new0(struct byte_mark, region->size + 1);
        if (!atomic_compare_exchange_strong(&region->marks, &none, marks))
            g_free(marks);
    }
}

/* The search goes on from where the last one stopped, so all calls together read the states about twice. A
 * byte behind that place may have become unwritten since, so the last search starts again from the front. */
void region_drop_states_if_written(struct region *region)
{
    if (region->is_fetched)
        return;
    const uint8_t *states = region->states;
    for (int pass = 0; states && pass < 2; pass++) {
        size_t at = pass == 0 ? region->written_up_to : 0;
        while (at + 8 <= region->size && memcmp(states + at, &(uint64_t){WRITTEN}, 8) == 0)
            at += 8;
        while (at < region->size && states[at] == WRITTEN)
            at++;
        region->written_up_to = at;
        if (at < region->size)
            return;
    }
    region->written_up_to = 0;
    g_free(atomic_exchange(&region->states, NULL));
}

/* With a constant size and direction, this is one load and one store. */
FOLDED void transfer_one(uint8_t *memory, uint64_t *word, size_t size, bool stores)
{
    if (size == 4) {
        uint32_t narrow = (uint32_t)*word;
        memcpy(stores ? (void *)memory : &narrow, stores ? (void *)&narrow : memory, 4);
        if (!stores)
            *word = narrow;
    } else if (stores) {
        memcpy(memory, word, size);
    } else {
        uint64_t wide = 0;
        memcpy(&wide, memory, size);
        *word = wide;
    }
}

FOLDED void transfer_even(uint8_t *restrict memory, ptrdiff_t stride, size_t count, uint64_t *restrict words,
                          size_t size, bool stores)
{
    for (size_t i = 0; i < count; i++)
        transfer_one(memory + (ptrdiff_t)i * stride, words + i, size, stores);
}

FOLDED void transfer_scattered(uint8_t *restrict memory, const size_t *offsets, size_t count,
                               uint64_t *restrict words, size_t size, bool stores)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        transfer_one(memory + offsets[i], words + i, size, stores);
}

/* With a constant stride, each piece of a row is one vector. */
FOLDED void load_rows(uint8_t *memory, struct span places, ptrdiff_t stride, uint64_t *words, size_t size)
{
    for (const uint64_t *end = words + places.count; words < end; memory += places.rows.pitch)
        for (ptrdiff_t column = 0; column < places.rows.length; column += ROW_MULTIPLE, words += ROW_MULTIPLE)
            transfer_even(memory + column * stride, stride, ROW_MULTIPLE, words, size, false);
}

/* `places` is a span whose offsets count from `memory`. */
FOLDED void transfer_all(uint8_t *restrict memory, struct span places, uint64_t *restrict words, size_t size,
                         bool stores)
{
    memory += places.offset;
    if (places.stride == (ptrdiff_t)size)
        transfer_even(memory, (ptrdiff_t)size, places.count, words, size, stores);
    else if (places.stride == 0)
        transfer_even(memory, 0, places.count, words, size, stores);
    else if (places.stride != UNEVEN)
        transfer_even(memory, places.stride, places.count, words, size, stores);
    else if (places.offsets)
        transfer_scattered(memory, places.offsets, places.count, words, size, stores);
    else if (stores)
        g_assert_not_reached();
    else if (places.rows.stride == (ptrdiff_t)size)
        load_rows(memory, places, (ptrdiff_t)size, words, size);
    else if (places.rows.stride == 0)
        load_rows(memory, places, 0, words, size);
    else
        load_rows(memory, places, places.rows.stride, words, size);
}

FOLDED void transfer(uint8_t *memory, struct span places, uint64_t *words, size_t size, bool stores)
{
    switch (size) {
    case 8: transfer_all(memory, places, words, 8, stores); break;
    case 4: transfer_all(memory, places, words, 4, stores); break;
    case 2: transfer_all(memory, places, words, 2, stores); break;
    default: transfer_all(memory, places, words, 1, stores); break;
    }
}

FOLDED void transfer_tails_singly(struct span span, size_t words, size_t size, uint64_t *tail, bool stores)
{
    uint8_t *tails = (uint8_t *)span.region->tails;
    for (size_t i = 0; i < span.count; i++)
        transfer_even(tails + tail_place(span_offset(&span, i), words), 8, words, tail + i * words, size,
                      stores);
}

/* Not of rows. */
FOLDED void transfer_long_tails(struct span span, size_t size, uint64_t *tail, bool stores)
{
    size_t words = span.region->tail_words;
    if (size == 8 && span.stride == 8)
        transfer_even((uint8_t *)span.region->tails + span.offset * words, 8, span.count * words, tail, 8,
                      stores);
    else if (size == 4 && words == 2)
        transfer_tails_singly(span, 2, 4, tail, stores);
    else if (size == 4)
        transfer_tails_singly(span, words, 4, tail, stores);
    else if (size == 8)
        transfer_tails_singly(span, words, 8, tail, stores);
    else
        transfer_tails_singly(span, words, size, tail, stores);
}

FOLDED void transfer_tails(const struct span *span, size_t size, uint64_t *tail, bool stores)
{
    size_t words = span->region->tail_words;
    if (words == 1) {
        transfer((uint8_t *)span->region->tails, *span, tail, size, stores);
        return;
    }
    struct span row = *span;
    if (span->rows.length) {
        row.count = span->rows.length;
        row.stride = span->rows.stride;
    }
    for (size_t done = 0; done < span->count; done += row.count, row.offset += (size_t)span->rows.pitch)
        transfer_long_tails(row, size, tail + done * words, stores);
}

/* The next batch, or the next turn of a loop, usually goes on where a long run ends. The processor's own
 * prefetcher cannot keep track of all the runs that a kernel has going at once. */
FOLDED void prefetch_onward(const struct span *span, size_t size, bool with_tails)
{
    enum { CACHE_LINE = 64, LONG_RUN = 64 };
    const struct region *region = span->region;
    size_t length = span->count * size, end = span->offset + length;
    if (span->stride != (ptrdiff_t)size || span->count < LONG_RUN || end + length > region->size)
        return;
    for (size_t at = end; at < end + length; at += CACHE_LINE)
        __builtin_prefetch(region->bytes + at, 0, 2);
    for (size_t at = end; with_tails && region->tail_words == 1 && at < end + length; at += CACHE_LINE)
        __builtin_prefetch((const uint8_t *)region->tails + at, 0, 2);
}

VECTORISED void span_load(const struct span *span, size_t size, struct column value)
{
    const struct region *region = span->region;
    transfer(region->bytes, *span, value.bits + span->lane, size, false);
    if (value.tail)
        transfer_tails(span, size, value.tail + span->lane * region->tail_words, false);
    prefetch_onward(span, size, value.tail != NULL);
}

static void clear_tails(const struct span *span, size_t size)
{
    size_t words = span->region->tail_words;
    uint8_t *tails = (uint8_t *)span->region->tails;
    if (size == 8 && span->stride == 8) {
        memset(tails + span->offset * words, 0, 8 * words * span->count);
        return;
    }
    for (size_t i = 0; i < span->count; i++)
        for (size_t word = 0; word < words; word++)
            transfer_one(tails + tail_place(span_offset(span, i), words) + 8 * word, &(uint64_t){0}, size,
                         true);
}

VECTORISED void span_store(const struct span *span, size_t size, struct column value)
{
    struct region *region = span->region;
    flag_set(&region->changed);
    transfer(region->bytes, *span, value.bits + span->lane, size, true);
    if (value.tail) {
        flag_set(&region->has_tails);
        transfer_tails(span, size, value.tail + span->lane * region->tail_words, true);
    } else if (flag_is_set(&region->has_tails)) {
        clear_tails(span, size);
    }
    enum { OUT_OF_CACHE = 1 << 22 };
    if (region->size >= OUT_OF_CACHE)
        prefetch_onward(span, size, value.tail != NULL);
}
