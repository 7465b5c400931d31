/* Nothing can stop a graph between its kernels. So when the program launches one, its nodes are run here, one
 * at a time, and the driver is handed a stand-in that does no work. The nodes are those of a clone, since the
 * program may destroy or change its graph once that is instantiated. A graph whose clone cannot be made or
 * kept up to date runs as a whole, and is opaque. */
#include "injection/injection.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>

struct followed_graph {
    uint64_t executable; /* the program's handle */
    CUgraph clone;
    struct node_list list;
    CUgraphExec stand_in;
    struct followed_graph *next;
};

enum flags_place { FLAGS_NOWHERE, FLAGS_IN_ARGUMENT, FLAGS_IN_STRUCT };

static struct followed_graph *followed;
/* A kernel may launch a graph only if it runs in one itself. */
static bool kernels_may_launch_graphs;
static bool is_stood_in; /* the launch that is under way */
static atomic_bool has_stand_in_run;

static struct followed_graph **link_to(uint64_t executable)
{
    struct followed_graph **link = &followed;
    while (*link && (*link)->executable != executable)
        link = &(*link)->next;
    return link;
}

static void forget(uint64_t executable)
{
    struct followed_graph **link = link_to(executable), *graph = *link;
    if (!graph)
        return;
    *link = graph->next;
    if (graph->clone)
        driver.cuGraphDestroy(graph->clone);
    if (graph->stand_in)
        driver.cuGraphExecDestroy(graph->stand_in);
    free(graph->list.nodes);
    free(graph);
}

static void note_stand_in(__attribute__((unused)) void *data)
{
    has_stand_in_run = true;
}

static bool make_stand_in(CUgraphExec *stand_in)
{
    CUgraph graph = NULL;
    CUgraphNode node = NULL;
    if (driver.cuGraphCreate(&graph, 0) != CUDA_SUCCESS)
        return false;
    bool is_made =
        !driver.cuGraphAddHostNode(&node, graph, NULL, 0, &(CUDA_HOST_NODE_PARAMS){.fn = note_stand_in}) &&
        !driver.cuGraphInstantiate(stand_in, graph, 0);
    driver.cuGraphDestroy(graph);
    return is_made;
}

static void follow(uint64_t executable, CUgraph original)
{
    struct followed_graph *graph = must_have(malloc(sizeof *graph));
    *graph = (struct followed_graph){.executable = executable, .next = followed};
    followed = graph;
    if (driver.cuGraphClone(&graph->clone, original) != CUDA_SUCCESS ||
        !nodes_list(graph->clone, &graph->list) || !make_stand_in(&graph->stand_in))
        forget(executable);
}

static void instantiated(const struct driver_call *call)
{
    uint64_t flags = call->variant == FLAGS_IN_ARGUMENT ? argument(call, 2) : 0;
    if (call->variant == FLAGS_IN_STRUCT)
        flags = ((const CUDA_GRAPH_INSTANTIATE_PARAMS *)argument(call, 2))->flags;
    kernels_may_launch_graphs |= (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0;
    /* An earlier graph with this handle has gone with its context, and its stand-in with it. */
    struct followed_graph *stale = *link_to(returned(call, 0));
    if (stale)
        stale->stand_in = NULL;
    forget(returned(call, 0));
    follow(returned(call, 0), (CUgraph)argument(call, 1));
}

static void updated(const struct driver_call *call)
{
    forget(argument(call, 0));
    follow(argument(call, 0), (CUgraph)argument(call, 1));
}

static void lose_track(const struct driver_call *call)
{
    forget(argument(call, 0));
}

static void kernel_changed(const struct driver_call *call)
{
    const struct followed_graph *graph = *link_to(argument(call, 0));
    const CUDA_KERNEL_NODE_PARAMS *given = (const void *)argument(call, 2);
    /* The first version of the struct ends before `kern`. */
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    memcpy(&kernel, given, given->func ? offsetof(CUDA_KERNEL_NODE_PARAMS, kern) : sizeof kernel);
    CUgraphNode node = NULL;
    if (graph && (driver.cuGraphNodeFindInClone(&node, (CUgraphNode)argument(call, 1), graph->clone) ||
                  driver.cuGraphKernelNodeSetParams(node, &kernel)))
        lose_track(call);
}

/* After a fault the launch of the stand-in fails too, and so the program learns of it. */
static void launching(const struct driver_call *call)
{
    const struct followed_graph *graph = *link_to(argument(call, 0));
    is_stood_in = graph && !kernels_may_launch_graphs;
    if (!is_stood_in) {
        announce_whole_graph(call);
        return;
    }
    CUresult result = driver.cuCtxSynchronize();
    for (size_t i = 0; result == CUDA_SUCCESS && i < graph->list.count; i++)
        result = node_run(graph->list.nodes[i], call->context);
    if (driver.cuCtxSynchronize() == CUDA_SUCCESS && result != CUDA_SUCCESS)
        channel_fail("a node of the program's graph cannot be run by itself; build the program with "
                     "'fpcompare nvcc' and use --no-watch");
    has_stand_in_run = false;
    ((uint64_t *)call->arguments)[0] = (uint64_t)graph->stand_in;
}

/* The driver reads its arguments from CUPTI's struct. If one did not, the graph would have run twice. */
static void launched(const struct driver_call *call)
{
    if (!is_stood_in)
        announce_launch_end(call);
    else if (call->result == CUDA_SUCCESS && driver.cuCtxSynchronize() == CUDA_SUCCESS && !has_stand_in_run)
        channel_fail(
            "this driver does not let a graph be watched; build the program with 'fpcompare nvcc' and "
            "use --no-watch");
}

const struct handler graph_handlers[] = {
    {"cuGraphInstantiate", NULL, instantiated, FLAGS_NOWHERE, ALWAYS},
    {"cuGraphInstantiateWithFlags", NULL, instantiated, FLAGS_IN_ARGUMENT, ALWAYS},
    {"cuGraphInstantiateWithParams", NULL, instantiated, FLAGS_IN_STRUCT, ALWAYS},
    {"cuGraphExecUpdate", NULL, updated, 0, ALWAYS},
    {"cuGraphExecKernelNodeSetParams", NULL, kernel_changed, 0, ALWAYS},
    {"cuGraphExecGet*", NULL, NULL, 0, ALWAYS},
    {"cuGraphExec*", NULL, lose_track, 0, ALWAYS},
    {"cuGraphNodeSetEnabled", NULL, lose_track, 0, ALWAYS},
    {"cuGraphLaunch", launching, launched, 0, LAUNCH},
    {0},
};
