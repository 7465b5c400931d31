#include "exec/fetch.h"

/* A page is marked only once it is whole, so no worker reads one that is still being filled. */
static void fetch_page(const struct machine_source *source, struct region *region, size_t number)
{
    if (atomic_load_explicit(&region->is_fetched[number], memory_order_acquire))
        return;
    g_autoptr(GMutexLocker) G_GNUC_UNUSED locker = g_mutex_locker_new(source->lock);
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
    region->is_fetched[number] = true;
}

/* No access is wider than its alignment, so none straddles two pages. */
void fetch_spans(const struct machine_source *source, const struct span *spans, size_t count)
{
    for (const struct span *span = spans; span < spans + count; span++)
        for (size_t i = 0; span->region && span->region->is_fetched && i < span->count; i++)
            fetch_page(source, span->region, span_offset(span, i) / FETCHED_PAGE_BYTES);
}
