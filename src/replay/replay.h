/* Runs a part of a trace on a device. Every side of a run and every experiment goes through here. */
#pragma once

#include "device/device.h"

/* The events [begin, end) of a trace. The device must hold the memory that they start from: nothing at the
 * beginning of the trace, and otherwise what an earlier segment, or a copy from another device, has left. */
struct segment {
    const struct trace *trace;
    size_t begin, end;
    uint64_t thread_limit; /* it ends once about so many threads have run; 0 for no limit */
};

/* A segment on its way through a device. */
struct replay {
    struct segment segment;
    struct device *device;
    const GPtrArray *images; /* struct image, by module */
    bool *keeps_order;       /* by kernel of the trace: a race was seen, so thread order must be kept */
    size_t next;             /* the first event that has not run */
    uint64_t threads;        /* that have run */
};

struct replay replay_begin(struct segment segment, struct device *device, const GPtrArray *images,
                           bool *keeps_order);
/* Runs the events before `end`, as far as the segment goes. */
bool replay_until(struct replay *replay, size_t end, GError **error);
/* Whether the segment is used up, by its events or by its limit on threads. */
bool replay_is_over(const struct replay *replay);

/* One event, for a host that is still running. A read, a mark and the order of streams ask nothing of a
 * device, since events come in an order that all streams allow. */
bool replay_event(struct device *device, const struct event *event, const GPtrArray *images,
                  struct launch_options options, GError **error);
