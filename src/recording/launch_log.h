/* A hash of what each launch of a program read and wrote, by which two runs are compared. It covers the
 * launches that the trace leaves out, and those of opaque kernels. The values themselves are kept as far as a
 * budget goes.
 */
#pragma once

#include "base/spool.h"
#include "watch/watch.h"

/* These two are stored as they are. Texts and values are places in the log's lists, counted from 1; 0 is
 * none. */
struct logged_launch {
    uint64_t kernel, file, line;
    uint64_t arrays_end;       /* its arrays follow those of the launch before */
    uint64_t numbers, structs; /* hashes of the parameters of those two kinds, less their addresses */
    struct digest memory;      /* of all the device's, before it */
};

#define NOT_GIVEN UINT64_MAX

/* An allocation or variable that a launch wrote, or that its parameters point into. */
struct logged_array {
    uint64_t name, size;
    uint64_t number;     /* counts the allocations and variables of the run */
    uint64_t given_at;   /* the offset of the first such parameter, or NOT_GIVEN */
    uint64_t type;       /* an enum element_type; ELEMENT_TYPE_COUNT if the host declares none, or a struct */
    uint64_t is_written; /* the launch has changed it */
    struct digest before, after;
    uint64_t values; /* after the launch; they may stop where only zeros follow */
};

struct launch_log {
    struct spooled_array launches, arrays; /* the two structs above */
    GPtrArray *texts;                      /* interned */
    GPtrArray *values;                     /* GBytes */
    uint64_t launch_count;  /* of the whole run; the log may stop early, or be empty if none was asked for */
    GArray *opaque_kernels; /* struct opaque_kernel */
};

struct launch_log *launch_log_new(void);
void launch_log_free(struct launch_log *log);
GBytes *launch_log_encode(const struct launch_log *log);
/* The bytes may be anything. NULL if they are no log. */
struct launch_log *launch_log_decode(GBytes *bytes);

static inline const struct logged_launch *launch_log_at(const struct launch_log *log, size_t index)
{
    return (const struct logged_launch *)log->launches.data + index;
}

/* The arrays of a launch, and their count. */
const struct logged_array *launch_log_arrays(const struct launch_log *log, size_t index, size_t *count);
