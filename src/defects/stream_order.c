#include "defects/stream_order.h"

struct stream_order stream_order_new(const struct trace *trace)
{
    unsigned count = 1;
    for (size_t at = 0; at < trace->events->len; at++)
        count = MAX(count, MIN(trace_event(trace, at)->stream, MOST_STREAMS - 1) + 1);
    return (struct stream_order){count, g_new0(uint64_t, (size_t)count * count),
                                 g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void stream_order_clear(struct stream_order *order)
{
    g_free(order->clocks);
    g_hash_table_unref(order->tokens);
}

static uint64_t *clock_of(const struct stream_order *order, unsigned stream)
{
    return order->clocks + (size_t)stream * order->stream_count;
}

static void join(const struct stream_order *order, uint64_t *clock, const uint64_t *other)
{
    for (unsigned i = 0; other && i < order->stream_count; i++)
        clock[i] = MAX(clock[i], other[i]);
}

/* cudaFree waits for the device, so only a free in a stream can race. */
static bool is_work(const struct event *event)
{
    switch (event->kind) {
    case EVENT_WRITE:
    case EVENT_COPY:
    case EVENT_FILL:
    case EVENT_LAUNCH:
    case EVENT_READ: return !event->is_implicit;
    case EVENT_FREE: return event->stream != HOST_STREAM;
    default: return false;
    }
}

bool stream_order_step(struct stream_order *order, const struct event *event)
{
    uint64_t *host = clock_of(order, HOST_STREAM);
    /* The waits before a restart may have been left out of a long trace, so it stands for all of them. */
    bool awaits_all = event->kind == EVENT_RESTART || event->stream >= order->stream_count;
    for (unsigned stream = 0; awaits_all && stream < order->stream_count; stream++)
        host[stream] = stream_knows(order, stream, stream);
    if (awaits_all)
        return false;

    uint64_t *clock = clock_of(order, event->stream);
    join(order, clock, host);
    void *token = GSIZE_TO_POINTER(event->token);
    if (event->kind == EVENT_SIGNAL)
        g_hash_table_insert(order->tokens, token, g_memdup2(clock, order->stream_count * sizeof *clock));
    else if (event->kind == EVENT_WAIT)
        join(order, clock, g_hash_table_lookup(order->tokens, token));
    clock[event->stream] += is_work(event);
    return is_work(event);
}

bool trace_has_concurrent_work(const struct trace *trace)
{
    struct stream_order order = stream_order_new(trace);
    bool is_concurrent = false;
    for (size_t at = 0; order.stream_count > 1 && at < trace->events->len && !is_concurrent; at++) {
        const struct event *event = trace_event(trace, at);
        if (!stream_order_step(&order, event))
            continue;
        for (unsigned other = 0; other < order.stream_count; other++)
            is_concurrent |= stream_knows(&order, event->stream, other) < stream_knows(&order, other, other);
    }
    stream_order_clear(&order);
    return is_concurrent;
}
