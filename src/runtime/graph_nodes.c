/* The kinds of graph node. For each kind CUDA has three calls: one adds a node, one changes it, and one
 * changes its clone in an instantiated graph. They differ only in what becomes of the work, so a macro writes
 * them. */
#include "allocations.h"
#include "graph.h"

static cudaError_t replace_work(cudaGraphNode_t node, struct work work)
{
    if (!node || node->work.type != work.type) {
        work_clear(&work);
        return cudaErrorInvalidValue;
    }
    work.site = site_current();
    work_clear(&node->work);
    node->work = work;
    return cudaSuccess;
}

static cudaGraphNode_t clone_in(cudaGraphExec_t instance, cudaGraphNode_t node)
{
    cudaGraphNode_t clone = NULL;
    cudaGraphNodeFindInClone(&clone, node, (cudaGraph_t)instance);
    return clone;
}

/* `making` fills `work` from the parameters that follow it. */
#define NODE_CALLS(add, change, change_clone, making, ...) \
    cudaError_t add(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies, \
                    size_t count, __VA_ARGS__) \
    { \
        struct work work; \
        TRY(making); \
        return graph_add(node, graph, dependencies, count, work); \
    } \
    cudaError_t change(cudaGraphNode_t node, __VA_ARGS__) \
    { \
        struct work work; \
        TRY(making); \
        return replace_work(node, work); \
    } \
    cudaError_t change_clone(cudaGraphExec_t instance, cudaGraphNode_t node, __VA_ARGS__) \
    { \
        struct work work; \
        TRY(making); \
        return replace_work(clone_in(instance, node), work); \
    }

static cudaError_t host_work(struct work *work, const struct cudaHostNodeParams *host)
{
    TRY(require_value(host && host->fn));
    *work = (struct work){.type = cudaGraphNodeTypeHost, .host = *host};
    return cudaSuccess;
}

static cudaError_t event_work(struct work *work, enum cudaGraphNodeType type, cudaEvent_t event)
{
    *work = (struct work){.type = type, .event = event};
    return require_value(event);
}

static cudaError_t child_work(struct work *work, cudaGraph_t child)
{
    *work = (struct work){.type = cudaGraphNodeTypeGraph};
    return cudaGraphClone(&work->child, child);
}

NODE_CALLS(cudaGraphAddKernelNode, cudaGraphKernelNodeSetParams, cudaGraphExecKernelNodeSetParams,
           launch_work(&work, launch, false), const struct cudaKernelNodeParams *launch)

NODE_CALLS(cudaGraphAddMemcpyNode, cudaGraphMemcpyNodeSetParams, cudaGraphExecMemcpyNodeSetParams,
           copy_3d_work(&work, copy), const struct cudaMemcpy3DParms *copy)

NODE_CALLS(cudaGraphAddMemcpyNode1D, cudaGraphMemcpyNodeSetParams1D, cudaGraphExecMemcpyNodeSetParams1D,
           copy_work(&work, to, from, size, kind), void *to, const void *from, size_t size,
           enum cudaMemcpyKind kind)

NODE_CALLS(cudaGraphAddMemcpyNodeToSymbol, cudaGraphMemcpyNodeSetParamsToSymbol,
           cudaGraphExecMemcpyNodeSetParamsToSymbol, to_symbol_work(&work, symbol, from, size, offset, kind),
           const void *symbol, const void *from, size_t size, size_t offset, enum cudaMemcpyKind kind)

NODE_CALLS(cudaGraphAddMemcpyNodeFromSymbol, cudaGraphMemcpyNodeSetParamsFromSymbol,
           cudaGraphExecMemcpyNodeSetParamsFromSymbol,
           from_symbol_work(&work, to, symbol, size, offset, kind), void *to, const void *symbol, size_t size,
           size_t offset, enum cudaMemcpyKind kind)

NODE_CALLS(cudaGraphAddMemsetNode, cudaGraphMemsetNodeSetParams, cudaGraphExecMemsetNodeSetParams,
           fill_work(&work, fill), const struct cudaMemsetParams *fill)

NODE_CALLS(cudaGraphAddHostNode, cudaGraphHostNodeSetParams, cudaGraphExecHostNodeSetParams,
           host_work(&work, host), const struct cudaHostNodeParams *host)

NODE_CALLS(cudaGraphAddEventRecordNode, cudaGraphEventRecordNodeSetEvent,
           cudaGraphExecEventRecordNodeSetEvent, event_work(&work, cudaGraphNodeTypeEventRecord, event),
           cudaEvent_t event)

NODE_CALLS(cudaGraphAddEventWaitNode, cudaGraphEventWaitNodeSetEvent, cudaGraphExecEventWaitNodeSetEvent,
           event_work(&work, cudaGraphNodeTypeWaitEvent, event), cudaEvent_t event)

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                       const cudaGraphNode_t *dependencies, size_t count, cudaGraph_t child)
{
    struct work work;
    TRY(child_work(&work, child));
    return graph_add(node, graph, dependencies, count, work);
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t instance, cudaGraphNode_t node,
                                                 cudaGraph_t child)
{
    struct work work;
    TRY(child_work(&work, child));
    return replace_work(clone_in(instance, node), work);
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                  const cudaGraphNode_t *dependencies, size_t count)
{
    return graph_add(node, graph, dependencies, count, (struct work){.type = cudaGraphNodeTypeEmpty});
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *dependencies, size_t count,
                                     struct cudaMemAllocNodeParams *memory)
{
    TRY(require_value(memory && memory->bytesize > 0));
    TRY(graph_allocate(&memory->dptr, memory->bytesize));
    return graph_add(node, graph, dependencies, count, (struct work){.type = cudaGraphNodeTypeMemAlloc});
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                    const cudaGraphNode_t *dependencies, size_t count, void *pointer)
{
    const struct runtime_allocation *allocation = allocation_holding(pointer);
    TRY(require_value(allocation && allocation->is_of_graph));
    return graph_add(node, graph, dependencies, count, (struct work){.type = cudaGraphNodeTypeMemFree});
}

#if CUDART_VERSION >= 12020
static cudaError_t any_work(struct work *work, struct cudaGraphNodeParams *given)
{
    TRY(require_value(given));
    const struct cudaKernelNodeParamsV2 *kernel = &given->kernel;
    const struct cudaMemsetParamsV2 *fill = &given->memset;
    switch (given->type) {
    case cudaGraphNodeTypeKernel:
        return launch_work(work,
                           &(struct cudaKernelNodeParams){kernel->func, kernel->gridDim, kernel->blockDim,
                                                          kernel->sharedMemBytes, kernel->kernelParams,
                                                          kernel->extra},
                           false);
    case cudaGraphNodeTypeMemcpy: return copy_3d_work(work, &given->memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
        return fill_work(work, &(struct cudaMemsetParams){fill->dst, fill->pitch, fill->value,
                                                          fill->elementSize, fill->width, fill->height});
    case cudaGraphNodeTypeHost:
        return host_work(work, &(struct cudaHostNodeParams){given->host.fn, given->host.userData});
    case cudaGraphNodeTypeGraph: return child_work(work, given->graph.graph);
    case cudaGraphNodeTypeEventRecord: return event_work(work, given->type, given->eventRecord.event);
    case cudaGraphNodeTypeWaitEvent: return event_work(work, given->type, given->eventWait.event);
#if CUDART_VERSION >= 12030
    case cudaGraphNodeTypeConditional: return condition_work(work, &given->conditional);
#endif
    case cudaGraphNodeTypeEmpty: *work = (struct work){.type = given->type}; return cudaSuccess;
    default: connection_lack("cudaGraphAddNode for this type of node");
    }
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
                             SINCE_CUDA_13(const cudaGraphEdgeData *edges, ) size_t count,
                             struct cudaGraphNodeParams *given)
{
    struct work work;
    TRY(any_work(&work, given));
    return graph_add(node, graph, dependencies, count, work);
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *given)
{
    struct work work;
    TRY(any_work(&work, given));
    return replace_work(node, work);
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t instance, cudaGraphNode_t node,
                                       struct cudaGraphNodeParams *given)
{
    return cudaGraphNodeSetParams(clone_in(instance, node), given);
}
#endif

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *type)
{
    TRY(require_value(node && type));
    *type = node->work.type;
    return cudaSuccess;
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, struct cudaKernelNodeParams *launch)
{
    TRY(require_value(node && launch && node->work.type == cudaGraphNodeTypeKernel));
    const struct kernel *kernel = node->work.launch.kernel;
    struct launch_shape *shape = node->work.launch.shape;
    node->arguments = resized(node->arguments, kernel->facts.parameter_count * sizeof(void *));
    for (size_t i = 0; i < kernel->facts.parameter_count; i++)
        node->arguments[i] = (char *)(shape + 1) + kernel->parameters[i].offset;
    *launch = (struct cudaKernelNodeParams){.func = (void *)kernel->host_function,
                                            .gridDim = {shape->grid[0], shape->grid[1], shape->grid[2]},
                                            .blockDim = {shape->block[0], shape->block[1], shape->block[2]},
                                            .sharedMemBytes = shape->shared_bytes,
                                            .kernelParams = node->arguments};
    return cudaSuccess;
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, struct cudaHostNodeParams *host)
{
    TRY(require_value(node && host && node->work.type == cudaGraphNodeTypeHost));
    *host = node->work.host;
    return cudaSuccess;
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t *child)
{
    TRY(require_value(node && child && node->work.type == cudaGraphNodeTypeGraph));
    *child = node->work.child;
    return cudaSuccess;
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t instance, cudaGraphNode_t node, unsigned is_enabled)
{
    cudaGraphNode_t clone = clone_in(instance, node);
    TRY(require_value(clone));
    clone->is_disabled = !is_enabled;
    return cudaSuccess;
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t instance, cudaGraphNode_t node, unsigned *is_enabled)
{
    cudaGraphNode_t clone = clone_in(instance, node);
    TRY(require_value(clone && is_enabled));
    *is_enabled = !clone->is_disabled;
    return cudaSuccess;
}
