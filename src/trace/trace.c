#include "trace/trace.h"

#include "base/spool.h"

enum { MOST_RECENT_EVENTS = 1 << 16 };

struct kept_event {
    struct event event;
    struct kept_event *older;
};

struct address_space address_space_new(void)
{
    return (struct address_space){{TRACE_FIRST_ADDRESS, TRACE_END_ADDRESS, ALLOCATION_ALIGNMENT, 0},
                                  interval_map_new()};
}

void address_space_clear(struct address_space *space)
{
    interval_map_clear(&space->live, NULL);
}

uint64_t address_space_take(struct address_space *space, uint64_t size, void *value)
{
    uint64_t address =
        address_allocate(&space->allocator, &space->live, interval_map_count(&space->live), size);
    if (address)
        interval_map_insert(&space->live, (struct interval){address, size, value});
    return address;
}

void address_space_give_back(struct address_space *space, uint64_t address)
{
    interval_map_remove(&space->live, address);
}

static guint hash_event(const void *event)
{
    return event_hash(event);
}

static gboolean is_same_event(const void *a, const void *b)
{
    return events_equal(a, b);
}

static void free_module(void *data)
{
    struct trace_module *module = data;
    g_ptr_array_unref(module->kernels);
    g_array_unref(module->variables);
    g_free(module);
}

struct trace *trace_new(const char *name)
{
    struct trace *trace = g_new(struct trace, 1);
    *trace = (struct trace){.name = g_intern_string(name),
                            .events = g_ptr_array_new(),
                            .recent = g_hash_table_new(hash_event, is_same_event),
                            .modules = g_ptr_array_new_with_free_func(free_module),
                            .views = g_array_new(FALSE, FALSE, sizeof(struct view))};
    return trace;
}

void trace_free(struct trace *trace)
{
    if (!trace)
        return;
    g_ptr_array_unref(trace->events);
    g_hash_table_unref(trace->recent);
    for (struct kept_event *kept = trace->newest, *older; kept; kept = older) {
        older = kept->older;
        g_bytes_unref(kept->event.bytes);
        spool_free(kept);
    }
    g_ptr_array_unref(trace->modules);
    g_array_unref(trace->views);
    g_free(trace);
}

static struct event *keep_event(struct trace *trace, const struct event *event)
{
    struct kept_event *kept = spool_alloc(sizeof *kept);
    *kept = (struct kept_event){*event, trace->newest};
    trace->newest = kept;
    if (event->bytes)
        g_bytes_ref(event->bytes);
    if (g_hash_table_size(trace->recent) == MOST_RECENT_EVENTS)
        g_hash_table_remove_all(trace->recent);
    g_hash_table_add(trace->recent, &kept->event);
    return &kept->event;
}

bool trace_add(struct trace *trace, const struct event *event)
{
    struct event *equal = g_hash_table_lookup(trace->recent, event);
    g_ptr_array_add(trace->events, equal ? equal : keep_event(trace, event));
    trace->steps += event->kind == EVENT_MARK;
    return !equal;
}

bool trace_has_recent(const struct trace *trace, const struct event *event)
{
    return g_hash_table_contains(trace->recent, event);
}

void trace_replace_events(struct trace *trace, struct trace *other)
{
    struct trace old = *trace;
    trace->events = other->events;
    trace->recent = other->recent;
    trace->newest = other->newest;
    trace->steps = other->steps;
    other->events = old.events;
    other->recent = old.recent;
    other->newest = old.newest;
    trace_free(other);
}

struct trace_module *trace_add_module(struct trace *trace, const char *const *kernels, size_t kernel_count)
{
    struct trace_module *module = g_new(struct trace_module, 1);
    *module = (struct trace_module){.number = trace->modules->len,
                                    .first_kernel = trace->kernel_count,
                                    .kernels = g_ptr_array_new(),
                                    .variables = g_array_new(FALSE, FALSE, sizeof(struct module_variable))};
    for (size_t i = 0; i < kernel_count; i++)
        g_ptr_array_add(module->kernels, (void *)g_intern_string(kernels[i]));
    trace->kernel_count += (unsigned)kernel_count;
    g_ptr_array_add(trace->modules, module);
    return module;
}

unsigned trace_steps_within(const struct trace *trace, size_t event_count)
{
    unsigned steps = 0;
    for (size_t at = 0; at < event_count; at++)
        steps += trace_event(trace, at)->kind == EVENT_MARK;
    return steps;
}

size_t trace_end_of_step(const struct trace *trace, unsigned step)
{
    unsigned steps = 0;
    for (size_t at = 0; at < trace->events->len; at++)
        if (trace_event(trace, at)->kind == EVENT_MARK && ++steps == step)
            return at + 1;
    return trace->events->len;
}
