/* Which pieces of a trace's work a GPU could run at the same time.
 *
 * Each stream counts its pieces of work, and knows how far every other stream is sure to have come: a vector
 * clock. All work is issued by the host, so it follows whatever the host has waited for. */
#pragma once

#include "trace/trace.h"

/* Work in a stream with a higher number is not checked. */
enum { MOST_STREAMS = 2048 };

struct stream_order {
    unsigned stream_count;
    uint64_t *clocks;   /* for each stream, a count for each stream */
    GHashTable *tokens; /* token -> the clock that it stands for */
};

struct stream_order stream_order_new(const struct trace *trace);
void stream_order_clear(struct stream_order *order);
/* Takes the next event of the trace, and returns whether it is work on memory that the program asked for. */
bool stream_order_step(struct stream_order *order, const struct event *event);
/* Whether any two pieces of work in the trace are unordered. */
bool trace_has_concurrent_work(const struct trace *trace);

/* How many pieces of work of `other` come before whatever `stream` does next. */
static inline uint64_t stream_knows(const struct stream_order *order, unsigned stream, unsigned other)
{
    return order->clocks[(size_t)stream * order->stream_count + other];
}
