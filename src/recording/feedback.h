/* Tells whether a launch may carry results that the host has read.
 *
 * A time loop's launches differ from each other only in ways that follow from the launches before: pointers
 * are swapped, a counter goes up, a time grows by its step. Any other new number, such as a coefficient of
 * conjugate gradients or an adaptive step, may come from what the host has read. */
#pragma once

#include "trace/trace.h"

/* The last two launches of one kernel. Starts zeroed. */
struct launch_history {
    struct event *last, *before_last;
};

/* `memory` holds the live allocations and variables, since a pointer into one of them is never news. */
bool launch_is_predictable(const struct launch_history *history, const struct event *launch,
                           const struct interval_map *memory);
void launch_history_add(struct launch_history *history, const struct event *launch);
void launch_history_clear(struct launch_history *history);
