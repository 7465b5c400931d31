#include "infer/history.h"

enum { LONGEST_ROW = 256 };

struct histories {
    GHashTable *by_key;
};

/* Reads belong together if they have the same size, line and address. */
static char *key_of(const struct event *read)
{
    if (read->area.rows != 1 || read->area.row_size == 0 || read->area.row_size > LONGEST_ROW)
        return NULL;
    struct location origin = read->is_implicit ? (struct location){0} : read->origin;
    return g_strdup_printf("%p %d %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT, (const void *)origin.file,
                           origin.line, read->area.address, read->area.row_size);
}

/* The rows of a two-dimensional copy come one after another, and are one array. */
static bool is_row_of_copy(const struct trace *trace, size_t at)
{
    const struct event *read = trace_event(trace, at);
    for (size_t other = at - 1; other <= at + 1 && other < trace->events->len; other += 2) {
        const struct event *neighbour = trace_event(trace, other);
        uint64_t distance = MAX(neighbour->area.address, read->area.address) -
                            MIN(neighbour->area.address, read->area.address);
        if (neighbour->kind == EVENT_READ && location_equal(neighbour->origin, read->origin) &&
            neighbour->area.row_size == read->area.row_size && distance > 0 &&
            distance < ALLOCATION_ALIGNMENT)
            return true;
    }
    return false;
}

struct histories *histories_find(const struct trace *trace)
{
    struct histories *histories = g_new(struct histories, 1);
    histories->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        g_autofree char *key = event->kind == EVENT_READ ? key_of(event) : NULL;
        struct history *history = key ? g_hash_table_lookup(histories->by_key, key) : NULL;
        if (key && !history) {
            history = g_new0(struct history, 1);
            g_hash_table_insert(histories->by_key, g_steal_pointer(&key), history);
        }
        if (history) {
            history->rows++;
            history->is_part_of_array |= is_row_of_copy(trace, at);
        }
    }
    return histories;
}

void histories_free(struct histories *histories)
{
    g_hash_table_unref(histories->by_key);
    g_free(histories);
}

struct history *history_of(const struct histories *histories, const struct event *read)
{
    g_autofree char *key = key_of(read);
    struct history *history = key ? g_hash_table_lookup(histories->by_key, key) : NULL;
    return history && history->rows > 1 && !history->is_part_of_array ? history : NULL;
}

struct allocation history_allocation(const struct history *history, const struct event *read,
                                     const struct allocation *source)
{
    const struct element_layout *layout = source->layout;
    bool holds_whole_elements = layout && (read->area.address - source->address) % layout->size == 0 &&
                                read->area.row_size % layout->size == 0;
    return (struct allocation){.size = history->rows * read->area.row_size,
                               .name = source->name,
                               .layout = holds_whole_elements ? layout : NULL};
}
