/* Stream capture. Each captured stream has a list of the nodes that its next work depends on. An event
 * carries such a list from one stream to another, and brings that stream into the capture. */
#include "graph.h"

static void replace_list(struct node_list *list, const cudaGraphNode_t *nodes, size_t count)
{
    cudaGraphNode_t *copy = duplicated(nodes, count * sizeof *nodes);
    free(list->nodes);
    *list = (struct node_list){copy, count};
}

cudaError_t capture_work(struct work work, cudaStream_t stream)
{
    cudaGraphNode_t node;
    TRY(graph_add(&node, stream->capture, stream->last.nodes, stream->last.count, work));
    replace_list(&stream->last, &node, 1);
    return require(!stream->capture->is_invalidated, cudaErrorStreamCaptureInvalidated);
}

void capture_record(cudaEvent_t event, cudaStream_t stream)
{
    event->capture = stream->capture->capture_id;
    replace_list(&event->last, stream->last.nodes, stream->last.count);
}

static cudaError_t spoil(cudaGraph_t capture, cudaError_t error)
{
    capture->is_invalidated = true;
    return error;
}

cudaError_t capture_await(cudaEvent_t event, cudaStream_t stream)
{
    if (!event->capture)
        return event->is_recorded ? spoil(stream->capture, cudaErrorStreamCaptureIsolation) : cudaSuccess;
    cudaGraph_t graph = NULL;
    for (cudaStream_t other = all_streams; other; other = other->next)
        if (other->capture && other->capture->capture_id == event->capture)
            graph = other->capture;
    TRY(require_value(graph));
    if (stream->capture && stream->capture != graph)
        return spoil(stream->capture, cudaErrorStreamCaptureMerge);
    stream->capture = graph;
    node_list_add(&stream->last, event->last.nodes, event->last.count);
    return cudaSuccess;
}

cudaError_t capture_check_legacy(cudaStream_t stream)
{
    for (cudaStream_t other = all_streams; stream->number == LEGACY_STREAM && other; other = other->next)
        if (other->capture && !(other->flags & cudaStreamNonBlocking))
            return spoil(other->capture, cudaErrorStreamCaptureImplicit);
    return cudaSuccess;
}

cudaError_t capture_forbid(cudaStream_t stream)
{
    return stream->capture ? spoil(stream->capture, cudaErrorStreamCaptureUnsupported) : cudaSuccess;
}

static cudaError_t check_can_capture(cudaStream_t *stream)
{
    TRY(stream_resolve(stream));
    TRY(require((*stream)->number != LEGACY_STREAM, cudaErrorStreamCaptureUnsupported));
    return require(!(*stream)->capture, cudaErrorIllegalState);
}

static void begin(cudaStream_t stream, cudaGraph_t graph)
{
    static unsigned long long captures;
    stream->capture = graph;
    graph->origin = stream;
    graph->capture_id = ++captures;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    TRY(check_can_capture(&stream));
    begin(stream, zeroed(sizeof(struct CUgraph_st)));
    return cudaSuccess;
}

#if CUDART_VERSION >= 12030
cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t *dependencies, const cudaGraphEdgeData *edges,
                                          size_t count, enum cudaStreamCaptureMode mode)
{
    TRY(require_value(graph));
    TRY(check_can_capture(&stream));
    begin(stream, graph);
    replace_list(&stream->last, dependencies, count);
    return cudaSuccess;
}
#endif

/* Whether the first stream has waited for the node, or for work that depends on it. */
static bool is_joined(cudaGraphNode_t node, cudaStream_t origin)
{
    const struct node_list *all = &origin->capture->nodes;
    for (size_t i = 0; i < all->count; i++)
        if (node_list_has(&all->nodes[i]->dependencies, node))
            return true;
    return node_list_has(&origin->last, node);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *result)
{
    TRY(stream_resolve(&stream));
    cudaGraph_t graph = stream->capture;
    TRY(require(graph, cudaErrorIllegalState));
    TRY(require(graph->origin == stream, cudaErrorStreamCaptureUnmatched));
    cudaError_t error = require(!graph->is_invalidated, cudaErrorStreamCaptureInvalidated);
    for (cudaStream_t other = all_streams; other; other = other->next)
        for (size_t i = 0; other->capture == graph && error == cudaSuccess && i < other->last.count; i++)
            error = require(is_joined(other->last.nodes[i], stream), cudaErrorStreamCaptureUnjoined);
    for (cudaStream_t other = all_streams; other; other = other->next) {
        if (other->capture == graph) {
            other->capture = NULL;
            other->last.count = 0;
        }
    }
    if (result)
        *result = error == cudaSuccess ? graph : NULL;
    return error;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status)
{
    TRY(require_value(status));
    TRY(stream_resolve(&stream));
    *status = cudaStreamCaptureStatusNone;
    if (stream->capture)
        *status = stream->capture->is_invalidated ? cudaStreamCaptureStatusInvalidated
                                                  : cudaStreamCaptureStatusActive;
    return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id, cudaGraph_t *graph,
                                     const cudaGraphNode_t **dependencies,
                                     SINCE_CUDA_13(const cudaGraphEdgeData **edges, ) size_t *count)
{
    TRY(stream_resolve(&stream));
    TRY(cudaStreamIsCapturing(stream, status));
    if (id && stream->capture)
        *id = stream->capture->capture_id;
    if (graph)
        *graph = stream->capture;
    if (dependencies)
        *dependencies = stream->last.nodes;
    SINCE_CUDA_13(if (edges) *edges = NULL;)
    if (count)
        *count = stream->last.count;
    return cudaSuccess;
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t *dependencies,
                                                SINCE_CUDA_13(const cudaGraphEdgeData *edges, ) size_t count,
                                                unsigned flags)
{
    TRY(stream_resolve(&stream));
    TRY(require(stream->capture, cudaErrorIllegalState));
    if (flags == cudaStreamSetCaptureDependencies)
        replace_list(&stream->last, dependencies, count);
    else
        node_list_add(&stream->last, dependencies, count);
    return cudaSuccess;
}

/* The mode only says which calls are forbidden during a capture, and none is here. */
cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode)
{
    static _Thread_local enum cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
    TRY(require_value(mode));
    enum cudaStreamCaptureMode previous = current;
    current = *mode;
    *mode = previous;
    return cudaSuccess;
}
