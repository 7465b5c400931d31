/* Runs a program once, on the leading device, and records it.
 *
 * The host sees only the leader's results, and may compute from them what it sends next: a time step, or the
 * coefficients of conjugate gradients. A side that kept its own memory but took those numbers would compute
 * nonsense. So wherever the host has read results and then sends something new, the recording gets a
 * *restart*: the leader's bytes for every allocation that launches have written since the last one. Errors
 * are then measured between such round trips. Bytes that only come back unchanged are an *echo*, and need no
 * restart. An opaque kernel computes from the leader's results as the host does, so it ends a round trip too.
 */
#pragma once

#include "recording/recording.h"

/* Which launches are recorded. The others run on the leader only, and what they write is taken as input. */
struct launch_filter {
    char *const *kernels; /* globs; NULL for all */
    uint64_t first, last; /* counted from 1; 0 for no bound */
};

struct recorder_request {
    struct session_request session; /* but for its sinks */
    struct launch_filter filter;
    double budget; /* for restarts, in bytes; see recording/thinning.h */
    bool keeps_last_reads;
    bool is_watched;    /* it runs on NVIDIA's runtime and its own GPU; see watch/watch.h */
    bool logs_launches; /* with the values of those that the filter names, as far as a budget goes */
};

/* A program that fails, or that we cannot run to its end, still gives a recording of what it did. One that
 * never launches a kernel is an error. */
struct recording *record_program(const struct recorder_request *request, GError **error);
