/* The nodes of a graph, as ordinary calls of the driver. */
#include "injection/injection.h"

#include <search.h>
#include <stdlib.h>

static CUgraphNodeType type_of(CUgraphNode node)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_MEM_ALLOC;
    driver.cuGraphNodeGetType(node, &type);
    return type;
}

static int by_handle(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static bool add_own_work(CUgraphNode node, struct node_list *list)
{
    CUgraph child = NULL;
    switch (type_of(node)) {
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return driver.cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS && nodes_list(child, list);
    /* All earlier work has ended by the time a graph is launched. */
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EMPTY: return true;
    case CU_GRAPH_NODE_TYPE_KERNEL:
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
    case CU_GRAPH_NODE_TYPE_HOST:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        list->nodes = must_have(reallocarray(list->nodes, list->count + 1, sizeof(CUgraphNode)));
        list->nodes[list->count++] = node;
        return true;
    default: return false;
    }
}

/* Nodes mostly come in the order of their making, so that those they wait for are listed and this goes no
 * deeper. `listed` is a tree for tsearch. */
static bool add_node(CUgraphNode node, struct node_list *list, void **listed)
{
    size_t count = 0;
    if (tfind(node, listed, by_handle))
        return true;
    must_have(tsearch(node, listed, by_handle));
    bool good = driver.dependencies(node, NULL, NULL, &count) == CUDA_SUCCESS;
    CUgraphNode *earlier = must_have(calloc(count + 1, sizeof(CUgraphNode)));
    uint64_t *edges = must_have(calloc(count + 1, sizeof *edges));
    good = good && (count == 0 || driver.dependencies(node, earlier, edges, &count) == CUDA_SUCCESS);
    for (size_t i = 0; good && i < count; i++)
        good = add_node(earlier[i], list, listed);
    free(earlier);
    free(edges);
    return good && add_own_work(node, list);
}

static void keep(__attribute__((unused)) void *node)
{
}

bool nodes_list(CUgraph graph, struct node_list *list)
{
    size_t count = 0;
    bool good = driver.cuGraphGetNodes(graph, NULL, &count) == CUDA_SUCCESS;
    CUgraphNode *nodes = must_have(calloc(count + 1, sizeof(CUgraphNode)));
    good = good && (count == 0 || driver.cuGraphGetNodes(graph, nodes, &count) == CUDA_SUCCESS);
    void *listed = NULL;
    for (size_t i = 0; good && i < count; i++)
        good = add_node(nodes[i], list, &listed);
    tdestroy(listed, keep);
    free(nodes);
    return good;
}

/* Of a node's attributes, only these change what its kernel computes. */
static unsigned take_attributes(CUgraphNode node, CUlaunchAttribute *attributes)
{
    unsigned count = 0;
    CUlaunchAttributeValue value = {0};
    if (!driver.cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value) &&
        value.cooperative)
        attributes[count++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = value};
    if (!driver.cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value) &&
        value.clusterDim.x > 0)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value = value};
    return count;
}

static CUresult run_kernel(CUgraphNode node, CUcontext context)
{
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    CUresult result = driver.cuGraphKernelNodeGetParams(node, &kernel);
    if (result != CUDA_SUCCESS)
        return result;
    /* Where a node has both, only the library's kernel leads back to its code. */
    CUfunction function = kernel.kern ? (CUfunction)kernel.kern : kernel.func;
    CUlaunchAttribute attributes[2];
    CUlaunchConfig shape = {
        kernel.gridDimX,       kernel.gridDimY,     kernel.gridDimZ,
        kernel.blockDimX,      kernel.blockDimY,    kernel.blockDimZ,
        kernel.sharedMemBytes, .attrs = attributes, .numAttrs = take_attributes(node, attributes)};
    const void *arguments[] = {&shape, function, kernel.kernelParams, kernel.extra};
    struct driver_call call = {.arguments = arguments, .context = context};
    if (driver.function_name(&call.symbol, function) != CUDA_SUCCESS)
        driver.kernel_name(&call.symbol, function);
    handle_own_call("cuLaunchKernelEx", call, false);
    call.result = driver.cuLaunchKernelEx(&shape, function, kernel.kernelParams, kernel.extra);
    handle_own_call("cuLaunchKernelEx", call, true);
    return call.result;
}

static CUresult run_copy(CUgraphNode node)
{
    CUDA_MEMCPY3D copy = {0};
    CUresult result = driver.cuGraphMemcpyNodeGetParams(node, &copy);
    if (result != CUDA_SUCCESS)
        return result;
    /* A node for a plain range has pitches that cuMemcpy3D may refuse. */
    uint64_t to = linear_start(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstXInBytes),
             from = linear_start(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcXInBytes);
    bool is_one_row = copy.Height * copy.Depth == 1 && (copy.dstY | copy.dstZ | copy.srcY | copy.srcZ) == 0;
    result =
        is_one_row && to && from ? driver.cuMemcpy(to, from, copy.WidthInBytes) : driver.cuMemcpy3D(&copy);
    handle_own_call("cuMemcpy3D", (struct driver_call){.arguments = &(const void *){&copy}, .result = result},
                    true);
    return result;
}

static CUresult fill_row(const CUDA_MEMSET_NODE_PARAMS *fill, CUdeviceptr row)
{
    switch (fill->elementSize) {
    case 1: return driver.cuMemsetD8(row, (unsigned char)fill->value, fill->width);
    case 2: return driver.cuMemsetD16(row, (unsigned short)fill->value, fill->width);
    default: return driver.cuMemsetD32(row, fill->value, fill->width);
    }
}

static CUresult run_fill(CUgraphNode node)
{
    static const char *const calls[] = {"cuMemsetD2D8", "cuMemsetD2D16", "cuMemsetD2D32"};
    CUDA_MEMSET_NODE_PARAMS fill = {0};
    CUresult result = driver.cuGraphMemsetNodeGetParams(node, &fill);
    for (size_t row = 0; result == CUDA_SUCCESS && row < fill.height; row++)
        result = fill_row(&fill, fill.dst + row * fill.pitch);
    uint64_t arguments[] = {fill.dst, fill.pitch, fill.value, fill.width, fill.height};
    handle_own_call(calls[fill.elementSize / 2],
                    (struct driver_call){.arguments = arguments, .result = result}, true);
    return result;
}

static CUresult run_on_host(CUgraphNode node)
{
    CUDA_HOST_NODE_PARAMS host = {0};
    CUresult result = driver.cuGraphHostNodeGetParams(node, &host);
    if (result == CUDA_SUCCESS)
        host.fn(host.userData);
    return result;
}

static CUresult record_event(CUgraphNode node)
{
    CUevent event = NULL;
    CUresult result = driver.cuGraphEventRecordNodeGetEvent(node, &event);
    return result == CUDA_SUCCESS ? driver.cuEventRecord(event, NULL) : result;
}

CUresult node_run(CUgraphNode node, CUcontext context)
{
    switch (type_of(node)) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return run_kernel(node, context);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return run_copy(node);
    case CU_GRAPH_NODE_TYPE_MEMSET: return run_fill(node);
    case CU_GRAPH_NODE_TYPE_HOST: return run_on_host(node);
    default: return record_event(node);
    }
}
