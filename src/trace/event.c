#include "trace/event.h"

#include "base/splitmix.h"

#include <string.h>

void allocation_ensure_name(struct allocation *allocation)
{
    if (allocation->name)
        return;
    g_autofree char *numbered = g_strdup_printf("allocation %d", allocation->number);
    allocation->name = g_intern_string(numbered);
    allocation->is_nameless = true;
}

/* An event's own fields as plain numbers, so that padding plays no part in comparing or hashing them. */
struct event_key {
    uint64_t kind, stream, file, line;
    uint64_t words[9];
};

static void put_area(uint64_t *words, struct area area)
{
    memcpy(words, &area, sizeof area);
}

static struct event_key key_of(const struct event *event)
{
    enum { AREA_WORDS = sizeof(struct area) / sizeof(uint64_t) };
    struct event_key key = {
        event->kind, event->stream, (uintptr_t)event->origin.file, (uint64_t)event->origin.line, {0}};
    switch (event->kind) {
    case EVENT_MODULE: key.words[0] = event->module; break;
    case EVENT_ALLOCATE:
        key.words[0] = event->allocation.address;
        key.words[1] = (uint64_t)event->allocation.number;
        break;
    case EVENT_FREE: key.words[0] = event->freed; break;
    case EVENT_WRITE:
    case EVENT_ECHO:
    case EVENT_RESTART:
    case EVENT_READ:
        put_area(key.words, event->area);
        key.words[AREA_WORDS] = event->is_implicit;
        key.words[AREA_WORDS + 1] = event->defines;
        key.words[AREA_WORDS + 2] = event->digest;
        break;
    case EVENT_COPY:
        put_area(key.words, event->copy.to);
        put_area(key.words + AREA_WORDS, event->copy.from);
        break;
    case EVENT_FILL:
        put_area(key.words, event->fill.area);
        key.words[AREA_WORDS] = event->fill.pattern;
        break;
    case EVENT_LAUNCH: memcpy(key.words, &event->launch, sizeof event->launch); break;
    case EVENT_MARK: break;
    case EVENT_SIGNAL:
    case EVENT_WAIT: key.words[0] = event->token; break;
    }
    return key;
}

bool events_equal(const struct event *a, const struct event *b)
{
    struct event_key x = key_of(a), y = key_of(b);
    bool has_same_bytes = a->bytes == b->bytes || (a->bytes && b->bytes && g_bytes_equal(a->bytes, b->bytes));
    return memcmp(&x, &y, sizeof x) == 0 && has_same_bytes;
}

/* Of long bytes it takes words at even steps, so that a large upload costs no more than a small one. */
static uint64_t hash_words(uint64_t hash, const void *bytes, size_t size)
{
    enum { MOST_WORDS = 512 };
    size_t step = MAX(size / 8 / MOST_WORDS, 1) * 8;
    for (size_t at = 0; at < size; at += step) {
        uint64_t word = 0;
        memcpy(&word, (const uint8_t *)bytes + at, MIN(sizeof word, size - at));
        hash = scramble(hash + word);
    }
    return hash;
}

guint event_hash(const struct event *event)
{
    struct event_key key = key_of(event);
    size_t size = 0;
    const void *bytes = event->bytes ? g_bytes_get_data(event->bytes, &size) : NULL;
    return (guint)hash_words(hash_words(0, &key, sizeof key), bytes, size);
}

struct event *event_copy(const struct event *event)
{
    struct event *copy = g_memdup2(event, sizeof *event);
    if (copy->bytes)
        g_bytes_ref(copy->bytes);
    return copy;
}

void event_free(struct event *event)
{
    g_bytes_unref(event->bytes);
    g_free(event);
}
