#include "infer/history.h"

enum { LARGEST_SMALL_RESULT = 256, BUDGET_BYTES = 4 << 20 };

/* All the reads of some bytes. */
struct repeated_read {
    uint64_t size;
    GArray *events;  /* size_t: those that saw a new result */
    GArray *repeats; /* size_t: those that saw the same again */
    uint64_t last_digest;
    bool is_row_of_copy;
    struct history history;
};

struct histories {
    GHashTable *by_area;         /* the bytes of a struct area -> struct repeated_read */
    GHashTable *rows, *replaced; /* the number of an event -> its struct history */
};

static void repeated_read_free(void *data)
{
    struct repeated_read *reads = data;
    g_array_unref(reads->events);
    g_array_unref(reads->repeats);
    g_free(reads);
}

/* The rows of a two-dimensional copy come one after another, and are one array. */
static bool is_row_of_copy(const struct trace *trace, size_t at)
{
    const struct event *read = trace_event(trace, at);
    for (size_t other = at - 1; other <= at + 1 && other < trace->events->len; other += 2) {
        const struct event *neighbour = trace_event(trace, other);
        if (neighbour->kind != EVENT_READ || !location_equal(neighbour->origin, read->origin))
            continue;
        uint64_t here = read->area.address, there = neighbour->area.address;
        uint64_t distance = MAX(here, there) - MIN(here, there);
        if (neighbour->area.row_size == read->area.row_size && distance > 0 &&
            distance < ALLOCATION_ALIGNMENT)
            return true;
    }
    return false;
}

static void add_read(struct histories *histories, const struct trace *trace, size_t at)
{
    const struct event *read = trace_event(trace, at);
    g_autoptr(GBytes) key = g_bytes_new(&read->area, sizeof read->area);
    struct repeated_read *reads = g_hash_table_lookup(histories->by_area, key);
    if (!reads) {
        reads = g_new(struct repeated_read, 1);
        *reads = (struct repeated_read){.size = read->area.row_size,
                                        .events = g_array_new(FALSE, FALSE, sizeof at),
                                        .repeats = g_array_new(FALSE, FALSE, sizeof at)};
        g_hash_table_insert(histories->by_area, g_steal_pointer(&key), reads);
    }
    /* Managed memory is fetched whenever the host waits, whether or not anything has changed it. */
    bool is_repeat = read->is_implicit && reads->events->len && read->digest == reads->last_digest;
    g_array_append_val(is_repeat ? reads->repeats : reads->events, at);
    reads->last_digest = read->digest;
    reads->is_row_of_copy |= is_row_of_copy(trace, at);
}

static void assign_all(GHashTable *table, const GArray *events, struct history *history)
{
    for (guint i = 0; i < events->len; i++)
        g_hash_table_insert(table, GSIZE_TO_POINTER(g_array_index(events, size_t, i)), history);
}

static void choose_rows(struct histories *histories, struct repeated_read *reads)
{
    struct history *history = &reads->history;
    history->holds_last = reads->size <= LARGEST_SMALL_RESULT;
    uint64_t candidates = reads->events->len - !history->holds_last;
    history->rows = MIN(candidates, BUDGET_BYTES / reads->size);
    for (uint64_t row = 0; row < history->rows; row++) {
        size_t at = g_array_index(reads->events, size_t, (row + 1) * candidates / history->rows - 1);
        g_hash_table_insert(histories->rows, GSIZE_TO_POINTER(at), history);
    }
    if (history->holds_last) {
        assign_all(histories->replaced, reads->events, history);
        assign_all(histories->replaced, reads->repeats, history);
    }
}

struct histories *histories_find(const struct trace *trace)
{
    struct histories *histories = g_new(struct histories, 1);
    *histories = (struct histories){
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, repeated_read_free),
        g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        if (event->kind == EVENT_READ && event->area.rows == 1 && event->area.row_size > 0)
            add_read(histories, trace, at);
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, histories->by_area);
    for (struct repeated_read *reads; g_hash_table_iter_next(&iterator, NULL, (void **)&reads);)
        if (reads->events->len > 1 && !reads->is_row_of_copy)
            choose_rows(histories, reads);
    return histories;
}

void histories_free(struct histories *histories)
{
    g_hash_table_unref(histories->by_area);
    g_hash_table_unref(histories->rows);
    g_hash_table_unref(histories->replaced);
    g_free(histories);
}

struct history *history_filled_by(const struct histories *histories, size_t at)
{
    return g_hash_table_lookup(histories->rows, GSIZE_TO_POINTER(at));
}

bool history_replaces(const struct histories *histories, size_t at)
{
    return g_hash_table_contains(histories->replaced, GSIZE_TO_POINTER(at));
}

struct allocation history_allocation(const struct history *history, const struct event *read,
                                     const struct allocation *source)
{
    const struct element_layout *layout = source->layout;
    bool holds_whole_elements = layout && (read->area.address - source->address) % layout->size == 0 &&
                                read->area.row_size % layout->size == 0;
    g_autofree char *name = g_strconcat(source->name, history->holds_last ? "" : ":earlier", NULL);
    return (struct allocation){.size = history->rows * read->area.row_size,
                               .name = g_intern_string(name),
                               .layout = holds_whole_elements ? layout : NULL};
}
