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
        bool is_plain = view->address % ALLOCATION_ALIGNMENT == 0 && view_extent(view) == view_bytes(view);
        if (found || !is_plain)
            return NULL;
        found = view;
    }
    return found;
}

bool view_starts_unwritten(const struct trace *trace, const struct view *view)
{
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        if (event->kind == EVENT_ALLOCATE && event->allocation.number == view->allocation)
            return !event->allocation.is_zeroed;
    }
    return false;
}
