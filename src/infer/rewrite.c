/* Turns what only a recording has into plain events, so that no side needs to know about programs. */
#include "infer/infer.h"

#include "infer/history.h"
#include "trace/query.h"

struct trace_rewriter {
    const struct trace *recorded;
    struct trace *trace;
    struct address_space scratch; /* above all of the program's own addresses */
    int next_number;
    struct interval_map memory;  /* the program's live allocations and variables: struct allocation */
    GHashTable *last_echoes;     /* the number of a read -> that of its last echo */
    GHashTable *stagings;        /* a digest -> struct staging */
    struct histories *histories; /* NULL where only the last reads of several runs are compared */
};

/* Where a side keeps its own version of some bytes, while the host holds the leader's. */
struct staging {
    uint64_t address;
    size_t last_echo;
};

static void find_echoes(struct trace_rewriter *rewriter)
{
    g_autoptr(GHashTable) reads = g_hash_table_new(NULL, NULL); /* a digest -> the number of its last read */
    for (size_t at = 0; at < rewriter->recorded->events->len; at++) {
        const struct event *event = trace_event(rewriter->recorded, at);
        void *read = NULL;
        if (event->kind == EVENT_READ)
            g_hash_table_insert(reads, GSIZE_TO_POINTER(event->digest), GSIZE_TO_POINTER(at));
        else if (event->kind == EVENT_ECHO &&
                 g_hash_table_lookup_extended(reads, GSIZE_TO_POINTER(event->digest), NULL, &read))
            g_hash_table_insert(rewriter->last_echoes, read, GSIZE_TO_POINTER(at));
    }
}

struct trace *trace_with_modules_of(const struct trace *original)
{
    struct trace *trace = trace_new(original->name);
    for (guint i = 0; i < original->modules->len; i++) {
        const struct trace_module *from = trace_module(original, i);
        struct trace_module *to =
            trace_add_module(trace, (const char *const *)from->kernels->pdata, from->kernels->len);
        g_array_append_vals(to->variables, from->variables->data, from->variables->len);
    }
    return trace;
}

static void remember(struct trace_rewriter *rewriter, struct allocation allocation)
{
    interval_map_insert(&rewriter->memory, (struct interval){allocation.address, allocation.size,
                                                             g_memdup2(&allocation, sizeof allocation)});
}

static void follow_memory(struct trace_rewriter *rewriter, const struct event *event)
{
    if (event->kind == EVENT_ALLOCATE)
        remember(rewriter, event->allocation);
    if (event->kind == EVENT_FREE) {
        g_free(interval_starting_at(&rewriter->memory, event->freed)->value);
        interval_map_remove(&rewriter->memory, event->freed);
    }
    const GArray *variables =
        event->kind == EVENT_MODULE ? trace_module(rewriter->recorded, event->module)->variables : NULL;
    for (guint i = 0; variables && i < variables->len; i++)
        remember(rewriter, allocation_of_variable(&g_array_index(variables, struct module_variable, i)));
}

/* A watched program's memory lies outside our own range. */
static uint64_t end_in_our_range(uint64_t address, uint64_t size)
{
    return address < TRACE_END_ADDRESS ? address + size : 0;
}

/* Our own allocations get numbers and addresses beyond all of the program's. */
static void reserve_scratch(struct trace_rewriter *rewriter)
{
    uint64_t highest = TRACE_FIRST_ADDRESS;
    for (size_t at = 0; at < rewriter->recorded->events->len; at++) {
        const struct event *event = trace_event(rewriter->recorded, at);
        if (event->kind == EVENT_ALLOCATE) {
            highest = MAX(highest, end_in_our_range(event->allocation.address, event->allocation.size));
            rewriter->next_number = MAX(rewriter->next_number, event->allocation.number + 1);
        }
    }
    for (guint i = 0; i < rewriter->recorded->modules->len; i++) {
        const GArray *variables = trace_module(rewriter->recorded, i)->variables;
        for (guint k = 0; k < variables->len; k++) {
            const struct module_variable *variable = &g_array_index(variables, struct module_variable, k);
            highest = MAX(highest, end_in_our_range(variable->address, variable->size));
        }
    }
    struct address_allocator *allocator = &rewriter->scratch.allocator;
    allocator->start = MIN((highest / ALLOCATION_ALIGNMENT + 1) * ALLOCATION_ALIGNMENT, allocator->end);
}

static bool allocate_scratch(struct trace_rewriter *rewriter, struct allocation *allocation, GError **error)
{
    const struct address_allocator *allocator = &rewriter->scratch.allocator;
    bool has_room = allocator->end - allocator->start > 4 * (uint64_t)ALLOCATION_ALIGNMENT;
    allocation->address = has_room ? address_space_take(&rewriter->scratch, allocation->size, NULL) : 0;
    allocation->number = rewriter->next_number++;
    if (!allocation->address)
        return fail(error, "%s has used up a device's addresses", rewriter->trace->name);
    trace_add(rewriter->trace, &(struct event){.kind = EVENT_ALLOCATE, .allocation = *allocation});
    return true;
}

/* A copy that does what a read or an echo did, in its stream and under its line. */
static void add_copy(struct trace_rewriter *rewriter, const struct event *like, struct area to,
                     struct area from)
{
    trace_add(rewriter->trace, &(struct event){.kind = EVENT_COPY,
                                               .stream = like->stream,
                                               .is_implicit = like->is_implicit,
                                               .origin = like->origin,
                                               .copy = {to, from}});
}

static struct area packed_like(struct area area, uint64_t address)
{
    return (struct area){address, area.row_size, area.rows, area.row_size};
}

static bool stage_read(struct trace_rewriter *rewriter, size_t at, GError **error)
{
    const struct event *read = trace_event(rewriter->recorded, at);
    size_t last_echo = GPOINTER_TO_SIZE(g_hash_table_lookup(rewriter->last_echoes, GSIZE_TO_POINTER(at)));
    if (!last_echo)
        return true;
    struct allocation buffer = {.size = read->area.row_size * read->area.rows,
                                .name = g_intern_string(ECHO_BUFFER)};
    if (!allocate_scratch(rewriter, &buffer, error))
        return false;
    add_copy(rewriter, read, packed_like(read->area, buffer.address), read->area);
    struct staging staging = {buffer.address, last_echo};
    g_hash_table_insert(rewriter->stagings, GSIZE_TO_POINTER(read->digest),
                        g_memdup2(&staging, sizeof staging));
    return true;
}

static bool rewrite_echo(struct trace_rewriter *rewriter, size_t at, GError **error)
{
    const struct event *echo = trace_event(rewriter->recorded, at);
    const struct staging *staging = g_hash_table_lookup(rewriter->stagings, GSIZE_TO_POINTER(echo->digest));
    const struct interval *buffer =
        staging ? interval_starting_at(&rewriter->scratch.live, staging->address) : NULL;
    if (!buffer || buffer->size != echo->area.row_size * echo->area.rows)
        return fail(error, "the recording of %s is damaged: it sends back bytes that it never read",
                    rewriter->trace->name);
    add_copy(rewriter, echo, echo->area, packed_like(echo->area, staging->address));
    if (staging->last_echo == at) {
        trace_add(rewriter->trace, &(struct event){.kind = EVENT_FREE, .freed = staging->address});
        address_space_give_back(&rewriter->scratch, staging->address);
    }
    return true;
}

/* Copies what is read into the history's next row. Once that is the last, the host reads them all. */
static bool fill_history(struct trace_rewriter *rewriter, struct read_history *history,
                         const struct event *read, GError **error)
{
    uint64_t row_size = read->area.row_size;
    if (history->filled == 0) {
        const struct allocation *source = interval_holding(&rewriter->memory, read->area.address)->value;
        history->allocation = history_allocation(history, read, source);
        if (!allocate_scratch(rewriter, &history->allocation, error))
            return false;
    }
    uint64_t address = history->allocation.address;
    add_copy(rewriter, read, area_of_range(address + history->filled++ * row_size, row_size), read->area);
    if (history->filled == history->rows)
        trace_add(rewriter->trace, &(struct event){.kind = EVENT_READ,
                                                   .is_implicit = true,
                                                   .origin = read->origin,
                                                   .area = {address, row_size, history->rows, row_size}});
    return true;
}

static bool rewrite_read(struct trace_rewriter *rewriter, size_t at, GError **error)
{
    const struct event *read = trace_event(rewriter->recorded, at);
    const struct histories *histories = rewriter->histories;
    struct read_history *history = histories ? history_filled_by(histories, at) : NULL;
    if (!stage_read(rewriter, at, error) || (history && !fill_history(rewriter, history, read, error)))
        return false;
    if (!histories || !history_replaces(histories, at))
        trace_add(rewriter->trace, read);
    return true;
}

/* The kernel whose launches stand for time steps: the last to appear of those that are launched most. */
static unsigned find_stepping_kernel(const struct trace *trace)
{
    enum { FEWEST_STEPS = 2 };
    g_autofree uint64_t *launches = g_new0(uint64_t, trace->kernel_count + 1);
    uint64_t most = FEWEST_STEPS;
    unsigned stepping = G_MAXUINT;
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        unsigned kernel = event->kind == EVENT_LAUNCH ? trace_kernel_of(trace, &event->launch) : 0;
        if (event->kind == EVENT_LAUNCH && ++launches[kernel] >= most) {
            most = launches[kernel];
            stepping = kernel;
        }
    }
    return stepping;
}

static bool rewrite_events(struct trace_rewriter *rewriter, GError **error)
{
    const struct trace *recorded = rewriter->recorded;
    unsigned stepping = find_stepping_kernel(recorded);
    bool good = true;
    for (size_t at = 0; good && at < recorded->events->len; at++) {
        const struct event *event = trace_event(recorded, at);
        follow_memory(rewriter, event);
        if (event->kind == EVENT_READ)
            good = rewrite_read(rewriter, at, error);
        else if (event->kind == EVENT_ECHO)
            good = rewrite_echo(rewriter, at, error);
        else
            trace_add(rewriter->trace, event);
        if (event->kind == EVENT_LAUNCH && trace_kernel_of(recorded, &event->launch) == stepping)
            trace_add(rewriter->trace, &(struct event){.kind = EVENT_MARK});
    }
    return good;
}

struct trace *rewrite_trace(const struct recording *recording, GError **error)
{
    g_autoptr(GHashTable) last_echoes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) stagings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct trace_rewriter rewriter = {.recorded = recording->trace,
                                      .trace = trace_with_modules_of(recording->trace),
                                      .scratch = address_space_new(),
                                      .memory = interval_map_new(),
                                      .last_echoes = last_echoes,
                                      .stagings = stagings,
                                      .histories =
                                          recording->last_reads ? NULL : histories_find(recording->trace)};
    reserve_scratch(&rewriter);
    find_echoes(&rewriter);
    if (!rewrite_events(&rewriter, error))
        g_clear_pointer(&rewriter.trace, trace_free);
    g_clear_pointer(&rewriter.histories, histories_free);
    interval_map_clear(&rewriter.memory, g_free);
    address_space_clear(&rewriter.scratch);
    return rewriter.trace;
}
