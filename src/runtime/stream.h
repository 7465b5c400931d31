/* Streams and events. */
#pragma once

#include "work.h"

struct node_list {
    cudaGraphNode_t *nodes;
    size_t count;
};

struct CUstream_st {
    uint32_t number;
    unsigned flags;
    int priority;
    bool is_destroyed;
    /* The legacy stream and the blocking ones wait for each other. These say what is still to be waited for.
     */
    bool is_ahead_of_legacy, is_behind_legacy;
    cudaGraph_t capture;   /* the graph that takes its work, or NULL */
    struct node_list last; /* what the next captured work depends on */
    struct CUstream_st *next;
};

struct CUevent_st {
    uint32_t token;
    bool is_recorded, is_destroyed;
    unsigned flags;
    uint64_t nanoseconds;
    unsigned long long capture; /* the id of the capture in which it was last recorded, or 0 */
    struct node_list last;
    struct CUevent_st *next; /* among the destroyed */
};

/* stream.c */
extern cudaStream_t all_streams;
/* Replaces a default stream's handle with its object. */
cudaError_t stream_resolve(cudaStream_t *stream);
/* Orders the next work of a resolved stream after the streams that it waits for. */
void stream_begin_work(cudaStream_t stream);
/* The host waits for a resolved stream. */
cudaError_t stream_wait(cudaStream_t stream);
void event_record(cudaEvent_t event, cudaStream_t stream);
void event_await(cudaEvent_t event, cudaStream_t stream);

/* capture.c: the stream is resolved. */
cudaError_t capture_work(struct work work, cudaStream_t stream);
void capture_record(cudaEvent_t event, cudaStream_t stream);
cudaError_t capture_await(cudaEvent_t event, cudaStream_t stream);
/* Fails for the legacy stream while a blocking stream is captured, and spoils that capture. */
cudaError_t capture_check_legacy(cudaStream_t stream);
/* Fails for a stream that is being captured, and spoils the capture. */
cudaError_t capture_forbid(cudaStream_t stream);
