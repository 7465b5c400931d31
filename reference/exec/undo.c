#include "exec/undo.h"

#include "decode/address.h"

#include <string.h>

/* No access is wider than its alignment, so none straddles two pages. */
enum { PAGE_BYTES = 1 << 15 };

struct saved_page {
    struct region *region;
    size_t offset, size;
    bool has_states, has_marks, has_tails;
    uint8_t *states, *tails; /* these three are allocated when first needed */
    struct byte_mark *marks;
    uint8_t bytes[PAGE_BYTES]; /* last, and first touched by the worker that fills it */
};

static struct saved_page *new_saved_page(void)
{
    struct saved_page *page = g_new(struct saved_page, 1);
    memset(page, 0, offsetof(struct saved_page, bytes));
    return page;
}

static void saved_page_free(void *data)
{
    struct saved_page *page = data;
    g_free(page->states);
    g_free(page->marks);
    g_free(page->tails);
    g_free(page);
}

void undo_init(struct undo_log *log)
{
    *log = (struct undo_log){.visits = g_array_new(FALSE, FALSE, sizeof(struct visit)),
                             .pages = g_ptr_array_new_with_free_func(saved_page_free)};
    g_mutex_init(&log->lock);
}

void undo_clear(struct undo_log *log)
{
    g_mutex_clear(&log->lock);
    g_array_unref(log->visits);
    g_ptr_array_unref(log->pages);
}

void undo_begin(struct undo_log *log, uint64_t attempt)
{
    log->attempt = attempt;
    log->saved = 0;
    g_array_set_size(log->visits, 0);
}

/* The flag `changed` is lowered for the time of the attempt, so that it shows what this one writes. */
void undo_note_visit(struct undo_log *log, struct region *region)
{
    struct visit visit = {.region = region,
                          .was_changed = atomic_exchange(&region->changed, false),
                          .had_tails = region->has_tails,
                          .had_states = region->states != NULL};
    g_array_append_val(log->visits, visit);
}

static uint8_t *tails_of(const struct saved_page *page)
{
    return (uint8_t *)page->region->tails + tail_place(page->offset, page->region->tail_words);
}

static size_t tail_bytes_of(const struct saved_page *page)
{
    return (page->size + 7) / 8 * 8 * page->region->tail_words;
}

static void copy_page(struct saved_page *page, struct region *region, size_t number)
{
    page->region = region;
    page->offset = number * PAGE_BYTES;
    page->size = MIN(PAGE_BYTES, region->size - page->offset);
    memcpy(page->bytes, region->bytes + page->offset, page->size);

    const uint8_t *states = region->states;
    page->has_states = states != NULL;
    if (states) {
        page->states = g_realloc(page->states, PAGE_BYTES);
        memcpy(page->states, states + page->offset, page->size);
    }
    const struct byte_mark *marks = region->marks;
    page->has_marks = marks != NULL;
    if (marks) {
        page->marks = g_renew(struct byte_mark, page->marks, PAGE_BYTES);
        memcpy(page->marks, marks + page->offset, page->size * sizeof *marks);
    }
    page->has_tails = region->has_tails;
    if (page->has_tails) {
        page->tails = g_realloc(page->tails, PAGE_BYTES * region->tail_words);
        memcpy(page->tails, tails_of(page), tail_bytes_of(page));
    }
}

/* The lock covers only the claim to a page, so that workers copy theirs at the same time. */
static void save_page_once(struct undo_log *log, struct region *region, size_t number)
{
    const uint64_t being_copied = ~log->attempt;
    struct saved_page *page = NULL;
    g_mutex_lock(&log->lock);
    if (!region->saved_in)
        region->saved_in = g_malloc0_n(region->size / PAGE_BYTES + 1, sizeof(uint64_t));
    _Atomic uint64_t *stamp = &region->saved_in[number];
    uint64_t known = *stamp;
    if (known != log->attempt && known != being_copied) {
        if (log->saved == log->pages->len)
            g_ptr_array_add(log->pages, new_saved_page());
        page = log->pages->pdata[log->saved++];
        *stamp = being_copied;
    }
    g_mutex_unlock(&log->lock);
    if (page) {
        copy_page(page, region, number);
        *stamp = log->attempt;
    }
    while (*stamp != log->attempt)
        g_thread_yield();
}

static inline void save_page(struct undo_log *log, struct region *region, size_t number)
{
    const _Atomic uint64_t *saved_in = region->saved_in;
    if (!saved_in || saved_in[number] != log->attempt)
        save_page_once(log, region, number);
}

/* Lanes that are close together share their pages, and then the pages between the two ends are all there is.
 */
VECTORISED static void save_span(struct undo_log *log, const struct span *span)
{
    size_t first = span_offset(span, 0), last = span_offset(span, span->count - 1);
    size_t lowest = MIN(first, last), highest = MAX(first, last);
    for (size_t i = 0; span->stride == UNEVEN && i < span->count; i++) {
        lowest = MIN(lowest, span->offsets[i]);
        highest = MAX(highest, span->offsets[i]);
    }
    if (highest / PAGE_BYTES - lowest / PAGE_BYTES < span->count)
        for (size_t number = lowest / PAGE_BYTES; number <= highest / PAGE_BYTES; number++)
            save_page(log, span->region, number);
    else
        for (size_t i = 0; i < span->count; i++)
            save_page(log, span->region, span_offset(span, i) / PAGE_BYTES);
}

void undo_save(struct undo_log *log, const struct span *spans, size_t count)
{
    for (const struct span *span = spans; span < spans + count; span++) {
        bool outlives_launch =
            span->region && span->region->address && !is_heap_address(span->region->address);
        if (outlives_launch)
            save_span(log, span);
    }
}

static void restore_page(const struct saved_page *page)
{
    struct region *region = page->region;
    memcpy(region->bytes + page->offset, page->bytes, page->size);
    if (page->has_states)
        memcpy(region->states + page->offset, page->states, page->size);
    if (page->has_marks)
        memcpy(region->marks + page->offset, page->marks, page->size * sizeof *page->marks);
    if (page->has_tails)
        memcpy(tails_of(page), page->tails, tail_bytes_of(page));
    else if (region->has_tails)
        memset(tails_of(page), 0, tail_bytes_of(page));
}

void undo_restore(struct undo_log *log)
{
    for (guint i = 0; i < log->saved; i++)
        restore_page(log->pages->pdata[i]);
    for (guint i = 0; i < log->visits->len; i++) {
        const struct visit *visit = &g_array_index(log->visits, struct visit, i);
        visit->region->changed = visit->was_changed;
        visit->region->has_tails = visit->had_tails;
        if (!visit->had_states)
            g_free(atomic_exchange(&visit->region->states, NULL));
    }
}

void undo_commit(struct undo_log *log)
{
    for (guint i = 0; i < log->visits->len; i++) {
        struct visit *visit = &g_array_index(log->visits, struct visit, i);
        visit->is_written = visit->region->changed;
        visit->region->changed = visit->is_written || visit->was_changed;
        if (visit->is_written)
            region_drop_states_if_written(visit->region);
    }
}
