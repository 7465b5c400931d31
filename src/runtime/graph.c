/* The shape of graphs, and running them. */
#include "graph.h"

bool node_list_has(const struct node_list *list, cudaGraphNode_t node)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->nodes[i] == node)
            return true;
    return false;
}

static void append(struct node_list *list, cudaGraphNode_t node)
{
    list->nodes = resized(list->nodes, (list->count + 1) * sizeof node);
    list->nodes[list->count++] = node;
}

void node_list_add(struct node_list *list, const cudaGraphNode_t *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!node_list_has(list, nodes[i]))
            append(list, nodes[i]);
}

static void remove_node(struct node_list *list, cudaGraphNode_t node)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->nodes[i] != node)
            list->nodes[kept++] = list->nodes[i];
    list->count = kept;
}

static bool are_in_graph(const cudaGraphNode_t *nodes, size_t count, cudaGraph_t graph)
{
    for (size_t i = 0; i < count; i++)
        if (!nodes || !nodes[i] || nodes[i]->graph != graph)
            return false;
    return graph != NULL;
}

cudaError_t graph_add(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
                      size_t count, struct work work)
{
    if (!node || !are_in_graph(dependencies, count, graph)) {
        work_clear(&work);
        return cudaErrorInvalidValue;
    }
    struct CUgraphNode_st made = {.graph = graph, .work = work};
    made.work.site = work.site != NO_SITE ? work.site : site_current();
    node_list_add(&made.dependencies, dependencies, count);
    *node = duplicated(&made, sizeof made);
    append(&graph->nodes, *node);
    return cudaSuccess;
}

static bool is_ready(cudaGraphNode_t node)
{
    for (size_t i = 0; i < node->dependencies.count; i++)
        if (!node->dependencies.nodes[i]->is_visited)
            return false;
    return !node->is_visited;
}

/* Visits each node after those that it depends on, and performs it unless `stream` is NULL. Nodes mostly
 * depend on earlier ones, so one pass over the list does. A pass that visits none has met a cycle. */
static cudaError_t visit(cudaGraph_t graph, cudaStream_t stream)
{
    const struct node_list *all = &graph->nodes;
    for (size_t i = 0; i < all->count; i++)
        all->nodes[i]->is_visited = false;
    for (size_t left = all->count; left > 0;) {
        size_t before = left;
        for (size_t i = 0; i < all->count; i++) {
            cudaGraphNode_t node = all->nodes[i];
            if (!is_ready(node))
                continue;
            if (stream && !node->is_disabled)
                TRY(work_perform(&node->work, stream));
            node->is_visited = true;
            left--;
        }
        TRY(require_value(left < before));
    }
    return cudaSuccess;
}

cudaError_t graph_run(cudaGraph_t graph, cudaStream_t stream)
{
    return visit(graph, stream);
}

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags)
{
    TRY(require_value(graph && flags == 0));
    *graph = zeroed(sizeof **graph);
    return cudaSuccess;
}

static void free_node(cudaGraphNode_t node)
{
    work_clear(&node->work);
    free(node->dependencies.nodes);
    free(node->arguments);
    free(node);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    TRY(require_value(graph));
    for (size_t i = 0; i < graph->nodes.count; i++)
        free_node(graph->nodes.nodes[i]);
    free(graph->nodes.nodes);
    free(graph->defaults);
    free(graph);
    return cudaSuccess;
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node)
{
    TRY(require_value(node));
    struct node_list *all = &node->graph->nodes;
    remove_node(all, node);
    for (size_t i = 0; i < all->count; i++)
        remove_node(&all->nodes[i]->dependencies, node);
    free_node(node);
    return cudaSuccess;
}

/* The search goes backwards, since a node mostly depends on the one just before it. */
static cudaGraphNode_t find_clone(cudaGraph_t clone, cudaGraphNode_t original, size_t near)
{
    size_t count = clone->nodes.count;
    for (size_t i = 0; i < count; i++) {
        cudaGraphNode_t node = clone->nodes.nodes[(near + count - i) % count];
        if (node->original == original)
            return node;
    }
    return NULL;
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *node, cudaGraphNode_t original, cudaGraph_t clone)
{
    TRY(require_value(node && original && clone));
    *node = find_clone(clone, original, 0);
    return require_value(*node);
}

static void copy_defaults(cudaGraph_t to, cudaGraph_t from)
{
    free(to->defaults);
    to->defaults = duplicated(from->defaults, from->default_count * sizeof *from->defaults);
    to->default_count = from->default_count;
}

cudaError_t cudaGraphClone(cudaGraph_t *result, cudaGraph_t graph)
{
    TRY(require_value(result && graph));
    cudaGraph_t clone = zeroed(sizeof *clone);
    copy_defaults(clone, graph);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        cudaGraphNode_t node = graph->nodes.nodes[i];
        struct CUgraphNode_st made = {.graph = clone,
                                      .work = work_clone(&node->work),
                                      .original = node,
                                      .is_disabled = node->is_disabled};
        append(&clone->nodes, duplicated(&made, sizeof made));
    }
    for (size_t i = 0; i < clone->nodes.count; i++) {
        cudaGraphNode_t node = clone->nodes.nodes[i];
        for (size_t j = 0; j < node->original->dependencies.count; j++)
            append(&node->dependencies, find_clone(clone, node->original->dependencies.nodes[j], i));
    }
    *result = clone;
    return cudaSuccess;
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to,
                                     SINCE_CUDA_13(const cudaGraphEdgeData *edges, ) size_t count)
{
    TRY(require_value(are_in_graph(from, count, graph) && are_in_graph(to, count, graph)));
    for (size_t i = 0; i < count; i++) {
        TRY(require_value(from[i] != to[i] && !node_list_has(&to[i]->dependencies, from[i])));
        append(&to[i]->dependencies, from[i]);
    }
    return cudaSuccess;
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                        const cudaGraphNode_t *to,
                                        SINCE_CUDA_13(const cudaGraphEdgeData *edges, ) size_t count)
{
    TRY(require_value(are_in_graph(from, count, graph) && are_in_graph(to, count, graph)));
    for (size_t i = 0; i < count; i++) {
        TRY(require_value(node_list_has(&to[i]->dependencies, from[i])));
        remove_node(&to[i]->dependencies, from[i]);
    }
    return cudaSuccess;
}

/* With `nodes` NULL the caller asks for the count. Otherwise *count says how many it has room for. */
static cudaError_t give_list(const struct node_list *list, cudaGraphNode_t *nodes, size_t *count)
{
    TRY(require_value(count));
    for (size_t i = 0; nodes && i < *count; i++)
        nodes[i] = i < list->count ? list->nodes[i] : NULL;
    if (!nodes || list->count < *count)
        *count = list->count;
    return cudaSuccess;
}

/* Gives the nodes that depend on `node`, or with NULL those that depend on nothing. */
static cudaError_t give_dependents(cudaGraph_t graph, cudaGraphNode_t node, cudaGraphNode_t *nodes,
                                   size_t *count)
{
    struct node_list found = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node_list *dependencies = &graph->nodes.nodes[i]->dependencies;
        if (node ? node_list_has(dependencies, node) : dependencies->count == 0)
            append(&found, graph->nodes.nodes[i]);
    }
    cudaError_t error = give_list(&found, nodes, count);
    free(found.nodes);
    return error;
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count)
{
    TRY(require_value(graph));
    return give_list(&graph->nodes, nodes, count);
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count)
{
    TRY(require_value(graph));
    return give_dependents(graph, NULL, nodes, count);
}

/* Every edge is an ordinary one, whose data is all zeros. */
#define CLEAR_EDGES(edges, count) \
    SINCE_CUDA_13(if ((edges) && (count)) memset(edges, 0, *(count) * sizeof *(edges)))

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t *nodes,
                                         SINCE_CUDA_13(cudaGraphEdgeData *edges, ) size_t *count)
{
    TRY(require_value(node));
    CLEAR_EDGES(edges, count);
    return give_list(&node->dependencies, nodes, count);
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t *nodes,
                                           SINCE_CUDA_13(cudaGraphEdgeData *edges, ) size_t *count)
{
    TRY(require_value(node));
    CLEAR_EDGES(edges, count);
    return give_dependents(node->graph, node, nodes, count);
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                              SINCE_CUDA_13(cudaGraphEdgeData *edges, ) size_t *count)
{
    TRY(require_value(graph && count && !from == !to));
    CLEAR_EDGES(edges, count);
    struct node_list starts = {0}, ends = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        cudaGraphNode_t node = graph->nodes.nodes[i];
        for (size_t j = 0; j < node->dependencies.count; j++) {
            append(&starts, node->dependencies.nodes[j]);
            append(&ends, node);
        }
    }
    give_list(&starts, from, &(size_t){*count});
    give_list(&ends, to, count);
    free(starts.nodes);
    free(ends.nodes);
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *instance, cudaGraph_t graph,
                                          unsigned long long flags)
{
    TRY(require_value(graph));
    TRY(visit(graph, NULL));
    if (flags & cudaGraphInstantiateFlagDeviceLaunch)
        connection_lack("cudaGraphInstantiateFlagDeviceLaunch");
    return cudaGraphClone((cudaGraph_t *)instance, graph);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *instance, cudaGraph_t graph, unsigned long long flags)
{
    return cudaGraphInstantiateWithFlags(instance, graph, flags);
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *instance, cudaGraph_t graph,
                                           cudaGraphInstantiateParams *how)
{
    TRY(require_value(how));
    cudaError_t error = cudaGraphInstantiateWithFlags(instance, graph, how->flags);
    how->errNode_out = NULL;
    how->result_out = error == cudaSuccess ? cudaGraphInstantiateSuccess : cudaGraphInstantiateError;
    return error;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance)
{
    return cudaGraphDestroy((cudaGraph_t)instance);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream)
{
    TRY(require_value(instance));
    TRY(stream_resolve(&stream));
    struct work whole = {.type = cudaGraphNodeTypeGraph, .child = (cudaGraph_t)instance};
    if (stream->capture)
        return capture_work(work_clone(&whole), stream);
    stream_begin_work(stream);
    conditions_assign_defaults(whole.child, stream);
    return work_perform(&whole, stream);
}

static enum cudaGraphExecUpdateResult compare_shapes(const struct node_list *old, const struct node_list *new)
{
    if (old->count != new->count)
        return cudaGraphExecUpdateErrorTopologyChanged;
    for (size_t i = 0; i < old->count; i++) {
        if (old->nodes[i]->dependencies.count != new->nodes[i]->dependencies.count)
            return cudaGraphExecUpdateErrorTopologyChanged;
        if (old->nodes[i]->work.type != new->nodes[i]->work.type)
            return cudaGraphExecUpdateErrorNodeTypeChanged;
    }
    return cudaGraphExecUpdateSuccess;
}

/* Nodes are paired in the order in which they were added. */
cudaError_t cudaGraphExecUpdate(cudaGraphExec_t instance, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo *info)
{
    TRY(require_value(instance && graph && info));
    const struct node_list *old = &((cudaGraph_t)instance)->nodes;
    *info = (cudaGraphExecUpdateResultInfo){.result = compare_shapes(old, &graph->nodes)};
    TRY(require(info->result == cudaGraphExecUpdateSuccess, cudaErrorGraphExecUpdateFailure));
    for (size_t i = 0; i < old->count; i++) {
        work_clear(&old->nodes[i]->work);
        old->nodes[i]->work = work_clone(&graph->nodes.nodes[i]->work);
    }
    copy_defaults((cudaGraph_t)instance, graph);
    return cudaSuccess;
}
