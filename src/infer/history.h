/* A host often reads one small result again and again, such as a residual or an energy. All its values
 * together are its *history*, which is compared as one array with a row for each read. */
#pragma once

#include "trace/trace.h"

struct history {
    uint64_t rows, filled;
    bool is_part_of_array;
    struct allocation allocation; /* once the first row is filled */
};

struct histories;

struct histories *histories_find(const struct trace *trace);
void histories_free(struct histories *histories);
/* NULL for a read that is large, or made only once. */
struct history *history_of(const struct histories *histories, const struct event *read);
/* The memory for all its rows, but for an address and a number. `source` is what the first read reads from.
 */
struct allocation history_allocation(const struct history *history, const struct event *read,
                                     const struct allocation *source);
