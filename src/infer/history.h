/* A host often reads the same bytes again and again: a residual, or a field that it writes to a file. Only
 * the last read would be compared, and an earlier result could differ unseen. So the earlier ones are kept as
 * the rows of an array, the *history* of those bytes.
 *
 * A small result's history has a row for every read. A large one stays an array of its own, and its history
 * has as many of the earlier reads, evenly spread, as fit a budget.
 *
 * A small result may lie somewhere else each time: in a temporary of Thrust's, or wherever the largest
 * element is. Such reads share one history if they come at the same point of the program. */
#pragma once

#include "trace/trace.h"

struct read_history {
    uint64_t rows, filled;
    bool holds_last;              /* the last read is a row too, and not an array of its own */
    struct allocation allocation; /* once the first row is filled */
};

struct histories;

struct histories *histories_find(const struct trace *trace);
void histories_free(struct histories *histories);
/* The history whose next row is the read at this event, or NULL. */
struct read_history *history_filled_by(const struct histories *histories, size_t at);
/* Whether that read's result is in a history that stands for it, so that it is no array of its own. */
bool history_replaces(const struct histories *histories, size_t at);
/* The memory for all its rows, but for an address and a number. `source` is what the first read reads from.
 */
struct allocation history_allocation(const struct read_history *history, const struct event *read,
                                     const struct allocation *source);
