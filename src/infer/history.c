#include "infer/history.h"

enum { LARGEST_SMALL_RESULT = 256, BUDGET_BYTES = 4 << 20, WANDERING_ADDRESSES = 5 };

/* All the reads of some bytes, or of one role. */
struct repeated_read {
    uint64_t size;
    GArray *events;  /* size_t: those that saw a new result */
    GArray *repeats; /* size_t: those that saw the same again */
    uint64_t last_digest;
    bool is_row_of_copy;
    struct read_history history;
};

struct histories {
    GHashTable *groups; /* the bytes of a struct area or a struct read_role -> struct repeated_read */
    GHashTable *rows, *replaced; /* the number of an event -> its struct read_history */
};

/* A read's place in the program's rhythm. Reads with the same role fetch the same kind of result, wherever it
 * lies. Its bytes are a key, so it has no padding. */
struct read_role {
    const char *file;
    uint64_t line, size, source;
    uint64_t kernel, ordinal; /* the last that was launched, and the reads since */
};

G_STATIC_ASSERT(sizeof(struct read_role) != sizeof(struct area)); /* So the two kinds of key never meet. */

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

static GHashTable *table_by_bytes(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, free_value);
}

/* Goes through a trace, and knows the role of its latest read. */
struct role_finder {
    struct read_role role;
    struct interval_map allocations; /* the live ones: const struct allocation */
};

/* What stays the same about the memory that a role reads: its name, if the program has one for it. */
static uint64_t source_of(const struct role_finder *finder, uint64_t address)
{
    const struct interval *holder = interval_holding(&finder->allocations, address);
    if (!holder)
        return address;
    const struct allocation *allocation = holder->value;
    return allocation->is_nameless ? allocation->size : (uintptr_t)allocation->name;
}

/* Moves on to the event. Returns whether that is a read which can have a history. */
static bool follow_role(struct role_finder *finder, const struct trace *trace, size_t at)
{
    const struct event *event = trace_event(trace, at);
    const struct allocation *allocation = &event->allocation;
    struct read_role *role = &finder->role;
    if (event->kind == EVENT_ALLOCATE)
        interval_map_insert(&finder->allocations,
                            (struct interval){allocation->address, allocation->size, (void *)allocation});
    if (event->kind == EVENT_FREE)
        interval_map_remove(&finder->allocations, event->freed);
    if (event->kind == EVENT_LAUNCH)
        *role = (struct read_role){.kernel = trace_kernel_of(trace, &event->launch)};
    if (event->kind != EVENT_READ || event->area.rows != 1 || event->area.row_size == 0)
        return false;
    role->file = event->origin.file;
    role->line = (uint64_t)event->origin.line;
    role->size = event->area.row_size;
    role->source = source_of(finder, event->area.address);
    role->ordinal++;
    return true;
}

/* For the role of each small read, the set of the first few addresses that it has read from. */
static GHashTable *find_addresses_by_role(const struct trace *trace)
{
    GHashTable *by_role = table_by_bytes((GDestroyNotify)g_hash_table_unref);
    struct role_finder finder = {.allocations = interval_map_new()};
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *read = trace_event(trace, at);
        if (!follow_role(&finder, trace, at) || finder.role.size > LARGEST_SMALL_RESULT ||
            read->is_implicit || is_row_of_copy(trace, at))
            continue;
        g_autoptr(GBytes) key = g_bytes_new(&finder.role, sizeof finder.role);
        GHashTable *addresses = g_hash_table_lookup(by_role, key);
        if (!addresses) {
            addresses = g_hash_table_new(NULL, NULL);
            g_hash_table_insert(by_role, g_steal_pointer(&key), addresses);
        }
        if (g_hash_table_size(addresses) < WANDERING_ADDRESSES)
            g_hash_table_add(addresses, GSIZE_TO_POINTER(read->area.address));
    }
    interval_map_clear(&finder.allocations, NULL);
    return by_role;
}

/* The role if its reads wander, and else the area. */
static GBytes *group_of(GHashTable *addresses_by_role, const struct read_role *role, const struct area *area)
{
    g_autoptr(GBytes) key = g_bytes_new(role, sizeof *role);
    GHashTable *addresses = g_hash_table_lookup(addresses_by_role, key);
    bool wanders = addresses && g_hash_table_size(addresses) == WANDERING_ADDRESSES;
    return wanders ? g_steal_pointer(&key) : g_bytes_new(area, sizeof *area);
}

static void add_read(struct histories *histories, const struct trace *trace, size_t at, GBytes *key)
{
    const struct event *read = trace_event(trace, at);
    struct repeated_read *reads = g_hash_table_lookup(histories->groups, key);
    if (!reads) {
        reads = g_new(struct repeated_read, 1);
        *reads = (struct repeated_read){.size = read->area.row_size,
                                        .events = g_array_new(FALSE, FALSE, sizeof at),
                                        .repeats = g_array_new(FALSE, FALSE, sizeof at)};
        g_hash_table_insert(histories->groups, g_bytes_ref(key), reads);
    }
    /* Managed memory is fetched whenever the host waits, whether or not anything has changed it. */
    bool is_repeat = read->is_implicit && reads->events->len && read->digest == reads->last_digest;
    g_array_append_val(is_repeat ? reads->repeats : reads->events, at);
    reads->last_digest = read->digest;
    reads->is_row_of_copy |= is_row_of_copy(trace, at);
}

static void assign_all(GHashTable *table, const GArray *events, struct read_history *history)
{
    for (guint i = 0; i < events->len; i++)
        g_hash_table_insert(table, GSIZE_TO_POINTER(g_array_index(events, size_t, i)), history);
}

static void choose_rows(struct histories *histories, struct repeated_read *reads)
{
    struct read_history *history = &reads->history;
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
    *histories = (struct histories){table_by_bytes(repeated_read_free), g_hash_table_new(NULL, NULL),
                                    g_hash_table_new(NULL, NULL)};
    g_autoptr(GHashTable) addresses_by_role = find_addresses_by_role(trace);
    struct role_finder finder = {.allocations = interval_map_new()};
    for (size_t at = 0; at < trace->events->len; at++) {
        if (!follow_role(&finder, trace, at))
            continue;
        g_autoptr(GBytes) key = group_of(addresses_by_role, &finder.role, &trace_event(trace, at)->area);
        add_read(histories, trace, at, key);
    }
    interval_map_clear(&finder.allocations, NULL);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, histories->groups);
    for (struct repeated_read *reads; g_hash_table_iter_next(&iterator, NULL, (void **)&reads);)
        if (reads->events->len > 1 && !reads->is_row_of_copy)
            choose_rows(histories, reads);
    return histories;
}

void histories_free(struct histories *histories)
{
    g_hash_table_unref(histories->groups);
    g_hash_table_unref(histories->rows);
    g_hash_table_unref(histories->replaced);
    g_free(histories);
}

struct read_history *history_filled_by(const struct histories *histories, size_t at)
{
    return g_hash_table_lookup(histories->rows, GSIZE_TO_POINTER(at));
}

bool history_replaces(const struct histories *histories, size_t at)
{
    return g_hash_table_contains(histories->replaced, GSIZE_TO_POINTER(at));
}

struct allocation history_allocation(const struct read_history *history, const struct event *read,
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
