/* Conditional nodes of graphs. A handle is the address of a word in device memory, to which program/lower.c
 * has cudaGraphSetConditional store. The node reads that word, and runs one of its bodies. */
#include "allocations.h"
#include "graph.h"

static void assign_default(struct condition_default condition, uint32_t stream_number)
{
    struct message request = {.kind = REQUEST_FILL,
                              .site = site_current(),
                              .stream = stream_number,
                              .address = condition.handle,
                              .source = (uint64_t)condition.value << 32 | condition.value,
                              .size = sizeof condition.value};
    connection_send(request, NULL, 0);
}

void conditions_assign_defaults(cudaGraph_t graph, cudaStream_t stream)
{
    for (size_t i = 0; i < graph->default_count; i++)
        assign_default(graph->defaults[i], stream->number);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct work *work = &graph->nodes.nodes[i]->work;
        if (work->type == cudaGraphNodeTypeGraph)
            conditions_assign_defaults(work->child, stream);
        for (size_t k = 0; work->type == NODE_CONDITIONAL && k < work->condition.body_count; k++)
            conditions_assign_defaults(work->condition.bodies[k], stream);
    }
}

#if CUDART_VERSION >= 12030
cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *handle, cudaGraph_t graph,
                                             unsigned value, unsigned flags)
{
    TRY(require_value(handle && graph && (flags & ~(unsigned)cudaGraphCondAssignDefault) == 0));
    const struct runtime_allocation *word = allocation_new(MEMORY_DEVICE, sizeof value, handle, NULL);
    TRY(require(word, cudaErrorMemoryAllocation));
    *handle = (uintptr_t)word->address;
    assign_default((struct condition_default){*handle, 0}, STREAM_OF_HOST);
    if (flags) {
        graph->defaults = resized(graph->defaults, (graph->default_count + 1) * sizeof *graph->defaults);
        graph->defaults[graph->default_count++] = (struct condition_default){*handle, value};
    }
    return cudaSuccess;
}

cudaError_t condition_work(struct work *work, struct cudaConditionalNodeParams *given)
{
    static const unsigned most_bodies[] = {
        [CONDITION_IF] = 2, [CONDITION_WHILE] = 1, [CONDITION_SWITCH] = ~0U};
    unsigned kind = given->type;
    TRY(require_value(kind < COUNT_OF(most_bodies) && given->size > 0 && given->size <= most_bodies[kind]));
    TRY(require_value(allocation_holding((void *)(uintptr_t)given->handle)));
    given->phGraph_out = resized(NULL, given->size * sizeof(cudaGraph_t));
    for (unsigned i = 0; i < given->size; i++)
        cudaGraphCreate(&given->phGraph_out[i], 0);
    *work = (struct work){
        .type = NODE_CONDITIONAL,
        .condition = {given->handle, (enum condition_kind)kind, given->phGraph_out, given->size}};
    return cudaSuccess;
}
#endif

/* After a fault there are no bytes, and the value is zero. */
static uint32_t read_condition(const struct work *work, cudaStream_t stream)
{
    uint32_t value = 0;
    struct message request = {.kind = REQUEST_READ,
                              .site = work->site,
                              .stream = stream->number,
                              .address = work->condition.handle,
                              .size = sizeof value};
    connection_receive(&value, connection_ask(request, NULL, 0).payload_size);
    return value;
}

cudaError_t condition_perform(const struct work *work, cudaStream_t stream)
{
    uint32_t value = read_condition(work, stream);
    if (work->condition.kind == CONDITION_WHILE) {
        for (; value != 0; value = read_condition(work, stream))
            TRY(graph_run(work->condition.bodies[0], stream));
        return cudaSuccess;
    }
    uint32_t body = work->condition.kind == CONDITION_IF ? value == 0 : value;
    return body < work->condition.body_count ? graph_run(work->condition.bodies[body], stream) : cudaSuccess;
}
