/* Questions about a finished trace. */
#pragma once

#include "trace/trace.h"

/* The threads of the launches among the first `event_count` events. */
uint64_t trace_threads_within(const struct trace *trace, size_t event_count);
/* The most memory that is allocated at one time. */
uint64_t trace_peak_bytes(const struct trace *trace);
/* The allocation or variable that a view lies in. */
struct allocation trace_allocation_of(const struct trace *trace, const struct view *view);
/* The number of the event of a launch, counted from 1; or the number of events if there are fewer launches.
 */
size_t trace_find_launch(const struct trace *trace, uint64_t launch);
/* The view that covers all of an allocation by itself, or NULL if it has none or several. */
const struct view *trace_view_of_allocation(const struct trace *trace, int allocation);
/* Whether its allocation began with nothing written, as after cudaMalloc. */
bool view_starts_unwritten(const struct trace *trace, const struct view *view);

/* A variable as if it were allocated, with the number -1. */
static inline struct allocation allocation_of_variable(const struct module_variable *variable)
{
    return (struct allocation){.address = variable->address,
                               .size = variable->size,
                               .name = variable->name,
                               .number = -1,
                               .is_zeroed = true,
                               .layout = variable->layout};
}
