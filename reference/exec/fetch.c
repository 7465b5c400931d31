#include "exec/fetch.h"

#include <string.h>

/* A page is marked only once it is whole, so no worker reads one that is still being filled. */
static void fetch_page(const struct machine_source *source, struct region *region, size_t number)
{
    if (atomic_load_explicit(&region->is_fetched[number], memory_order_acquire))
        return;
    static GMutex locks[61];
    GMutex *lock = &locks[(number + (uintptr_t)region / sizeof *region) % G_N_ELEMENTS(locks)];
    g_autoptr(GMutexLocker) G_GNUC_UNUSED locker = g_mutex_locker_new(lock);
    if (region->is_fetched[number])
        return;
    size_t offset = number * FETCHED_PAGE_BYTES;
    struct machine_page page = {.name = region->name,
                                .space = region->space,
                                .start = region->address,
                                .offset = offset,
                                .size = MIN(FETCHED_PAGE_BYTES, region->size - offset),
                                .bytes = region->bytes + offset,
                                .tails = (uint8_t *)region->tails + tail_place(offset, region->tail_words)};
    source->fill(source->context, &page);
    if (region->starts_unwritten && region->states)
        memset(region->states + offset, NEVER_WRITTEN, page.size);
    region->is_fetched[number] = true;
}

/* No access is wider than its alignment, so none straddles two pages. Of lanes that are close together, some
 * evenly spaced ones and the last reach every page. */
static void fetch_span(const struct machine_source *source, const struct span *span)
{
    size_t distance = span->stride == UNEVEN ? FETCHED_PAGE_BYTES : (size_t)ABS(span->stride);
    size_t step = MAX(FETCHED_PAGE_BYTES / MAX(distance, 1), 1);
    for (size_t i = 0; i < span->count; i += step)
        fetch_page(source, span->region, span_offset(span, i) / FETCHED_PAGE_BYTES);
    fetch_page(source, span->region, span_offset(span, span->count - 1) / FETCHED_PAGE_BYTES);
}

void fetch_spans(const struct machine_source *source, const struct span *spans, size_t count)
{
    for (const struct span *span = spans; span < spans + count; span++)
        if (span->region && span->region->is_fetched)
            fetch_span(source, span);
}
