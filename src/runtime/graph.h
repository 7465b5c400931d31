/* Graphs. An instantiated graph is a clone, whose nodes remember the nodes that they were made from. */
#pragma once

#include "stream.h"

struct CUgraphNode_st {
    cudaGraph_t graph;
    struct work work;
    struct node_list dependencies;
    cudaGraphNode_t original; /* in a clone */
    bool is_disabled;
    bool is_visited;  /* by the run that is under way */
    void **arguments; /* what cudaGraphKernelNodeGetParams gave out */
};

/* The value that a condition gets when the outermost graph is launched. An inner loop does not get it anew in
 * each round of an outer one. */
struct condition_default {
    uint64_t handle;
    uint32_t value;
};

struct CUgraph_st {
    struct node_list nodes;
    struct condition_default *defaults;
    size_t default_count;
    /* While it is captured: */
    unsigned long long capture_id;
    cudaStream_t origin;
    bool is_invalidated;
};

bool node_list_has(const struct node_list *list, cudaGraphNode_t node);
/* Leaves out those that are there already. */
void node_list_add(struct node_list *list, const cudaGraphNode_t *nodes, size_t count);

/* Takes over what the work owns. */
cudaError_t graph_add(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
                      size_t count, struct work work);
/* memory.c: memory that a graph allocates each time it runs. */
cudaError_t graph_allocate(void **pointer, size_t size);
cudaError_t graph_run(cudaGraph_t graph, cudaStream_t stream);

/* condition.c */
struct cudaConditionalNodeParams;
/* Makes the bodies, and gives them out in `given`. */
cudaError_t condition_work(struct work *work, struct cudaConditionalNodeParams *given);
cudaError_t condition_perform(const struct work *work, cudaStream_t stream);
void conditions_assign_defaults(cudaGraph_t graph, cudaStream_t stream);
