/* Work runs in the order of the calls, so streams and events change no result. What they promise is passed on
 * to fpcompare, which finds the work that a GPU could have run in another order. */
#include "stream.h"

#include "watch.h"

#include <stdio.h>

enum { LEAST_PRIORITY = 0, GREATEST_PRIORITY = -5 };

static struct CUstream_st legacy = {.number = LEGACY_STREAM};
static _Thread_local cudaStream_t of_this_thread;
cudaStream_t all_streams = &legacy;

/* Streams and events are used again once they are destroyed, which keeps their numbers small. */
static cudaEvent_t destroyed_events;

static void send_order(enum request_kind kind, uint32_t stream, uint32_t token)
{
    watch_order(kind, stream, token);
    if (device_facts.wants_sites)
        connection_send(
            (struct message){.kind = kind, .site = site_current(), .stream = stream, .object = token}, NULL,
            0);
}

/* The stream `after` waits for all that `before` has been given. */
static void order(uint32_t before, uint32_t after)
{
    send_order(REQUEST_SIGNAL, before, PASSING_TOKEN);
    send_order(REQUEST_AWAIT, after, PASSING_TOKEN);
}

/* As in CUDA, what kernels have printed goes through the program's own stdout when it waits. Whatever
 * shows here that the host did not wait soon enough must be told before the order that the wait makes. */
static cudaError_t wait_for_device(void)
{
    gate_release();
    size_t size = connection_ask((struct message){.kind = REQUEST_WAIT}, NULL, 0).payload_size;
    if (size > 0) {
        char *printed = resized(NULL, size);
        connection_receive(printed, size);
        fwrite(printed, 1, size, stdout);
        free(printed);
    }
    mirrors_fetch();
    return connection_fault();
}

cudaError_t stream_wait(cudaStream_t stream)
{
    cudaError_t error = wait_for_device();
    order(stream->number, STREAM_OF_HOST);
    return error;
}

static bool is_blocking(cudaStream_t stream)
{
    return stream != &legacy && !(stream->flags & cudaStreamNonBlocking);
}

void stream_begin_work(cudaStream_t stream)
{
    gate_release();
    if (is_blocking(stream)) {
        if (stream->is_behind_legacy)
            order(LEGACY_STREAM, stream->number);
        stream->is_behind_legacy = false;
        stream->is_ahead_of_legacy = true;
    }
    for (cudaStream_t other = all_streams; stream == &legacy && other; other = other->next) {
        if (other->is_ahead_of_legacy)
            order(other->number, LEGACY_STREAM);
        other->is_ahead_of_legacy = false;
        other->is_behind_legacy = true;
    }
}

cudaError_t stream_resolve(cudaStream_t *stream)
{
    if (*stream == cudaStreamPerThread || (!*stream && entry_is_per_thread())) {
        if (!of_this_thread)
            TRY(cudaStreamCreate(&of_this_thread));
        *stream = of_this_thread;
    } else if (!*stream || *stream == cudaStreamLegacy) {
        *stream = &legacy;
    }
    for (cudaStream_t known = all_streams; known; known = known->next)
        if (known == *stream && !known->is_destroyed)
            return cudaSuccess;
    return cudaErrorInvalidResourceHandle;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority)
{
    TRY(require_value(stream && (flags & ~(unsigned)cudaStreamNonBlocking) == 0));
    priority = priority > LEAST_PRIORITY ? LEAST_PRIORITY : priority;
    priority = priority < GREATEST_PRIORITY ? GREATEST_PRIORITY : priority;
    static uint32_t last_number = LEGACY_STREAM;
    cudaStream_t made = all_streams;
    while (made && !(made->is_destroyed && made->flags == flags))
        made = made->next;
    if (!made) {
        struct CUstream_st fresh = {
            .number = ++last_number, .flags = flags, .is_behind_legacy = true, .next = all_streams};
        made = all_streams = duplicated(&fresh, sizeof fresh);
    }
    made->is_destroyed = false;
    made->priority = priority;
    *stream = made;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    return cudaStreamCreateWithPriority(stream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t *stream)
{
    return cudaStreamCreateWithPriority(stream, cudaStreamDefault, 0);
}

/* It stays in the list, since its work is still to be waited for. */
cudaError_t cudaStreamDestroy(cudaStream_t handle)
{
    cudaStream_t stream = handle;
    TRY(stream_resolve(&stream));
    TRY(require(stream == handle, cudaErrorInvalidResourceHandle));
    stream->is_destroyed = true;
    stream->capture = NULL;
    stream->last.count = 0;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    TRY(stream_resolve(&stream));
    TRY(capture_forbid(stream));
    if (stream == &legacy)
        stream_begin_work(stream);
    return stream_wait(stream);
}

/* A stream is never busy for longer than it takes to ask. */
cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    return cudaStreamSynchronize(stream);
}

cudaError_t cudaDeviceSynchronize(void)
{
    cudaError_t error = wait_for_device();
    for (cudaStream_t stream = all_streams; stream; stream = stream->next)
        order(stream->number, STREAM_OF_HOST);
    return error;
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned *flags)
{
    TRY(require_value(flags));
    TRY(stream_resolve(&stream));
    *flags = stream->flags;
    return cudaSuccess;
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int *priority)
{
    TRY(require_value(priority));
    TRY(stream_resolve(&stream));
    *priority = stream->priority;
    return cudaSuccess;
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id)
{
    TRY(require_value(id));
    TRY(stream_resolve(&stream));
    *id = stream->number;
    return cudaSuccess;
}

#if CUDART_VERSION >= 12080
cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device)
{
    TRY(stream_resolve(&stream));
    return cudaGetDevice(device);
}
#endif

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    if (least)
        *least = LEAST_PRIORITY;
    if (greatest)
        *greatest = GREATEST_PRIORITY;
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    const unsigned known = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
    TRY(require_value(event && (flags & ~known) == 0));
    static uint32_t next_token = FIRST_EVENT_TOKEN;
    cudaEvent_t made = destroyed_events;
    if (made)
        destroyed_events = made->next;
    else
        made = duplicated(&(struct CUevent_st){.token = next_token++}, sizeof *made);
    *made = (struct CUevent_st){.token = made->token, .flags = flags};
    *event = made;
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

static cudaError_t check_event(cudaEvent_t event)
{
    return require(event && !event->is_destroyed, cudaErrorInvalidResourceHandle);
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    TRY(check_event(event));
    free(event->last.nodes);
    *event = (struct CUevent_st){.token = event->token, .is_destroyed = true, .next = destroyed_events};
    destroyed_events = event;
    return cudaSuccess;
}

void event_record(cudaEvent_t event, cudaStream_t stream)
{
    event->is_recorded = true;
    event->capture = 0;
    send_order(REQUEST_SIGNAL, stream->number, event->token);
    if (!(event->flags & cudaEventDisableTiming))
        event->nanoseconds = connection_ask((struct message){.kind = REQUEST_TIME}, NULL, 0).value;
}

void event_await(cudaEvent_t event, cudaStream_t stream)
{
    if (event->is_recorded)
        send_order(REQUEST_AWAIT, stream->number, event->token);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags)
{
    TRY(check_event(event));
    TRY(stream_resolve(&stream));
    if (!stream->capture || flags == cudaEventRecordExternal)
        return work_submit((struct work){.type = cudaGraphNodeTypeEventRecord, .event = event}, stream);
    capture_record(event, stream);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    TRY(check_event(event));
    TRY(stream_resolve(&stream));
    if ((event->capture || stream->capture) && flags != cudaEventWaitExternal)
        return capture_await(event, stream);
    return work_submit((struct work){.type = cudaGraphNodeTypeWaitEvent, .event = event}, stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    TRY(check_event(event));
    TRY(require(!event->capture, cudaErrorCapturedEvent));
    cudaError_t error = wait_for_device();
    if (event->is_recorded)
        send_order(REQUEST_AWAIT, STREAM_OF_HOST, event->token);
    return error;
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    return cudaEventSynchronize(event);
}

static bool has_time(cudaEvent_t event)
{
    return event && event->is_recorded && !(event->flags & cudaEventDisableTiming);
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    TRY(require_value(milliseconds));
    TRY(require(has_time(start) && has_time(end), cudaErrorInvalidResourceHandle));
    *milliseconds = (float)((double)(int64_t)(end->nanoseconds - start->nanoseconds) * 1e-6);
    return cudaSuccess;
}

#if CUDART_VERSION >= 12080 && CUDART_VERSION < 13000
cudaError_t cudaEventElapsedTime_v2(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    return cudaEventElapsedTime(milliseconds, start, end);
}
#endif
