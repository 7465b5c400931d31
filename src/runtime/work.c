#include "graph.h"

cudaError_t work_perform(const struct work *work, cudaStream_t stream)
{
    site_set(work->site);
    if (work->type == NODE_CONDITIONAL)
        return condition_perform(work, stream);
    switch (work->type) {
    case cudaGraphNodeTypeKernel: launch_perform(work, stream->number); return cudaSuccess;
    case cudaGraphNodeTypeMemcpy:
    case cudaGraphNodeTypeMemset: return copy_perform(work, stream->number);
    case cudaGraphNodeTypeGraph: return graph_run(work->child, stream);
    case cudaGraphNodeTypeEventRecord: event_record(work->event, stream); return cudaSuccess;
    case cudaGraphNodeTypeWaitEvent: event_await(work->event, stream); return cudaSuccess;
    case cudaGraphNodeTypeHost:
        /* The function runs in the caller's thread, once the stream has come so far. */
        TRY(stream_wait(stream));
        work->host.fn(work->host.userData);
        stream_begin_work(stream);
        return cudaSuccess;
    default: return cudaSuccess; /* a graph's memory is allocated once, and the other nodes are empty */
    }
}

cudaError_t work_submit(struct work work, cudaStream_t stream)
{
    work.site = site_current();
    cudaError_t error = stream_resolve(&stream);
    if (error == cudaSuccess && stream->capture)
        return capture_work(work, stream);
    if (error == cudaSuccess)
        error = capture_check_legacy(stream);
    if (error == cudaSuccess && gate_hold(work, stream))
        return cudaSuccess;
    if (error == cudaSuccess) {
        stream_begin_work(stream);
        error = work_perform(&work, stream);
    }
    work_clear(&work);
    return error;
}

struct work work_clone(const struct work *work)
{
    struct work clone = *work;
    if (work->type == cudaGraphNodeTypeKernel)
        clone.launch.shape = duplicated(work->launch.shape, launch_bytes(work->launch.kernel));
    if (work->type == cudaGraphNodeTypeGraph)
        cudaGraphClone(&clone.child, work->child);
    if (work->type == NODE_CONDITIONAL) {
        clone.condition.bodies = resized(NULL, work->condition.body_count * sizeof(cudaGraph_t));
        for (size_t i = 0; i < work->condition.body_count; i++)
            cudaGraphClone(&clone.condition.bodies[i], work->condition.bodies[i]);
    }
    return clone;
}

void work_clear(struct work *work)
{
    if (work->type == cudaGraphNodeTypeKernel)
        free(work->launch.shape);
    if (work->type == cudaGraphNodeTypeGraph)
        cudaGraphDestroy(work->child);
    if (work->type == NODE_CONDITIONAL) {
        for (size_t i = 0; i < work->condition.body_count; i++)
            cudaGraphDestroy(work->condition.bodies[i]);
        free(work->condition.bodies);
    }
    work->type = cudaGraphNodeTypeEmpty;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data)
{
    TRY(require_value(function));
    return work_submit((struct work){.type = cudaGraphNodeTypeHost, .host = {function, data}}, stream);
}

cudaError_t cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t callback, void *data,
                                  unsigned flags)
{
    cudaStream_t stream = handle;
    TRY(require_value(callback && flags == 0));
    TRY(stream_resolve(&stream));
    TRY(capture_forbid(stream));
    stream_begin_work(stream);
    callback(handle, stream_wait(stream), data);
    return cudaSuccess;
}
