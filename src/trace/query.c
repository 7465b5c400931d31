#include "trace/query.h"

uint64_t trace_threads_within(const struct trace *trace, size_t event_count)
{
    uint64_t threads = 0;
    for (size_t at = 0; at < event_count; at++) {
        const struct event *event = trace_event(trace, at);
        if (event->kind == EVENT_LAUNCH)
            threads += launch_block_count(&event->launch) * launch_block_size(&event->launch);
    }
    return threads;
}

size_t trace_find_launch(const struct trace *trace, uint64_t launch)
{
    for (size_t at = 0; at < trace->events->len; at++)
        if (trace_event(trace, at)->kind == EVENT_LAUNCH && --launch == 0)
            return at;
    return trace->events->len;
}

const struct view *trace_view_of_allocation(const struct trace *trace, int allocation)
{
    const struct view *found = NULL;
    for (guint i = 0; allocation >= 0 && i < trace->views->len; i++) {
        const struct view *view = trace_view(trace, i);
        if (view->allocation != allocation)
            continue;
        bool is_plain = view->address == trace_allocation_of(trace, view).address &&
                        view_extent(view) == view_bytes(view);
        if (found || !is_plain)
            return NULL;
        found = view;
    }
    return found;
}

uint64_t trace_peak_bytes(const struct trace *trace)
{
    struct interval_map live = interval_map_new();
    uint64_t bytes = 0, peak = 0;
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        if (event->kind == EVENT_ALLOCATE) {
            interval_map_insert(&live,
                                (struct interval){event->allocation.address, event->allocation.size, NULL});
            bytes += event->allocation.size;
            peak = MAX(peak, bytes);
        } else if (event->kind == EVENT_FREE) {
            bytes -= interval_starting_at(&live, event->freed)->size;
            interval_map_remove(&live, event->freed);
        }
    }
    interval_map_clear(&live, NULL);
    return peak;
}

struct allocation trace_allocation_of(const struct trace *trace, const struct view *view)
{
    for (size_t at = 0; view->allocation >= 0 && at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        if (event->kind == EVENT_ALLOCATE && event->allocation.number == view->allocation)
            return event->allocation;
    }
    for (guint module = 0; module < trace->modules->len; module++) {
        const GArray *variables = trace_module(trace, module)->variables;
        for (guint i = 0; i < variables->len; i++) {
            const struct module_variable *variable = &g_array_index(variables, struct module_variable, i);
            if (view->address - variable->address < variable->size)
                return allocation_of_variable(variable);
        }
    }
    g_assert_not_reached();
}

bool view_starts_unwritten(const struct trace *trace, const struct view *view)
{
    return !trace_allocation_of(trace, view).is_zeroed;
}
