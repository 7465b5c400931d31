/* What a trace does with each allocation and variable, as one run on the executor shows it. */
#pragma once

#include "device/device.h"
#include "infer/float_tags.h"

/* A kernel was given a pointer to this place. */
struct argument {
    uint64_t offset;
    unsigned module, kernel, parameter;
    bool has_sibling; /* the same launch had a pointer to another place in the allocation */
};

#define NEVER SIZE_MAX

struct usage {
    struct allocation allocation;
    struct location origin;
    size_t exists_from, freed_at; /* events; `freed_at` may be NEVER */

    bool is_written;       /* by a launch, or by a copy of what one wrote */
    size_t overwritten_at; /* the first restart since it was last written, or NEVER */
    float_tag *tags;       /* NULL if it was never written */
    GArray *arguments;     /* struct argument, a few distinct ones */

    GArray *reads;  /* struct area: the distinct ones, of results only */
    size_t read_at; /* the event before which it holds the results that were last read, or NEVER */
};

struct survey_limits {
    uint64_t loop_limit;
    bool may_sample; /* the time is short, so a large run is surveyed by a few blocks of a few launches */
};

/* A list of struct usage, in the order of their making. If the run fails, it tells what happened until then.
 */
GPtrArray *find_usage(const struct trace *trace, const GPtrArray *images, struct survey_limits limits);
