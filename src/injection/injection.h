/* The library that NVIDIA's driver loads into a program, since CUDA_INJECTION64_PATH names it. It is only
 * eyes and hands: all that is remembered or decided is in src/watch.
 *
 *   subscribe.c  finds CUPTI, and gets each call of the driver from it
 *   calls.c      says what the calls for memory and code mean; launch.c does so for launches
 *   graphs.c     follows the program's graphs, and nodes.c runs them as ordinary calls
 *   channel.c    sends notices to fpcompare, and inspect.c obeys its commands
 *
 * One lock is held from the start to the end of each call that matters, so these files need no other. */
#pragma once

#include "injection/protocol.h"

#include <cuda.h>
#include <sys/uio.h>

/* cuda.h turns these names into those of their current versions. */
// clang-format off
#define DRIVER_FUNCTIONS(X) \
    X(cuGetErrorName) X(cuCtxSynchronize) X(cuCtxGetDevice) X(cuCtxPushCurrent) \
    X(cuCtxPopCurrent) X(cuDeviceGetAttribute) X(cuMemAlloc) X(cuMemFree) \
    X(cuMemcpyHtoD) X(cuMemcpyDtoH) X(cuMemsetD8) X(cuModuleLoadData) \
    X(cuModuleGetFunction) X(cuModuleGetGlobal) X(cuLibraryGetGlobal) X(cuFuncGetModule) \
    X(cuLaunchKernel) X(cuMemGetAddressRange) X(cuLaunchKernelEx) X(cuMemcpy) X(cuMemcpy3D) \
    X(cuMemsetD16) X(cuMemsetD32) X(cuEventRecord) X(cuGraphCreate) X(cuGraphClone) X(cuGraphDestroy) \
    X(cuGraphAddHostNode) X(cuGraphInstantiate) X(cuGraphExecDestroy) X(cuGraphGetNodes) \
    X(cuGraphNodeGetType) X(cuGraphNodeFindInClone) X(cuGraphKernelNodeGetParams) \
    X(cuGraphKernelNodeSetParams) X(cuGraphKernelNodeGetAttribute) X(cuGraphMemcpyNodeGetParams) \
    X(cuGraphMemsetNodeGetParams) X(cuGraphHostNodeGetParams) X(cuGraphEventRecordNodeGetEvent) \
    X(cuGraphChildGraphNodeGetGraph)
// clang-format on

struct driver {
#define AS_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    DRIVER_FUNCTIONS(AS_MEMBER)
#undef AS_MEMBER
    /* These are younger than the oldest headers. The last may be NULL. */
    CUresult (*function_parameter)(void *function, size_t index, size_t *offset, size_t *size);
    CUresult (*kernel_parameter)(void *kernel, size_t index, size_t *offset, size_t *size);
    CUresult (*function_name)(const char **name, void *function);
    CUresult (*kernel_name)(const char **name, void *kernel);
    CUresult (*dependencies)(CUgraphNode node, CUgraphNode *earlier, uint64_t *edges, size_t *count);
    CUresult (*kernel_library)(void **library, void *kernel);
};

extern struct driver driver;

/* One call of the driver, as it begins or ends. */
struct driver_call {
    const void *arguments; /* a struct with the function's parameters as its members */
    CUcontext context;
    const char *symbol;     /* of a launch's kernel */
    void *pointer_variable; /* the first argument of the cudaMalloc that this call serves, or NULL */
    CUresult result;
    int variant; /* from its handler */
};

struct handler {
    const char *name; /* without a suffix such as _v2; a final * stands for any ending */
    void (*before)(const struct driver_call *call);
    void (*after)(const struct driver_call *call); /* only if it has succeeded, but for a launch */
    int variant;
    enum { ALWAYS, WORK, LAUNCH } role; /* work that a graph captures does not run, and is not reported */
};

/* Most calls begin with pointers and sizes only, which lie in their struct as in an array. */
static inline uint64_t argument(const struct driver_call *call, size_t index)
{
    return ((const uint64_t *)call->arguments)[index];
}

static inline uint64_t returned(const struct driver_call *call, size_t index)
{
    return *(const uint64_t *)argument(call, index);
}

/* These end with an entry that has no name. The first that matches counts. */
extern const struct handler call_handlers[], launch_handlers[], graph_handlers[];

/* subscribe.c: CUPTI's callbacks are ignored during a handler, so one that makes a call for the program has
 * it handled by this. */
void handle_own_call(const char *name, struct driver_call call, bool has_ended);

/* launch.c */
/* Announces a graph that runs as a whole. */
void announce_whole_graph(const struct driver_call *call);
void announce_launch_end(const struct driver_call *call);

/* nodes.c */
struct node_list {
    CUgraphNode *nodes;
    size_t count;
};

/* Lists a graph's nodes, and those of the graphs in it, each after all that it waits for. Fails if one cannot
 * be run by itself. Either way the caller frees the list. */
bool nodes_list(CUgraph graph, struct node_list *list);
CUresult node_run(CUgraphNode node, CUcontext context);

/* calls.c */
/* While a stream is captured, nothing may wait for the GPU. */
bool is_capturing(void);
/* The first byte of a side of a CUDA_MEMCPY2D or CUDA_MEMCPY3D; 0 for an array of a texture. */
uint64_t linear_start(CUmemorytype type, const void *host, CUdeviceptr device, uint64_t offset);

/* channel.c */
bool channel_open(void);
void channel_send(struct message message, const struct iovec *parts, size_t count);
/* Sends a notice, and obeys commands until the program may go on. */
void channel_stop_at(struct message notice, const struct iovec *parts, size_t count);
_Noreturn void channel_fail(const char *why);
void *must_have(void *memory);
void call_site_find(struct call_site *site);

/* inspect.c */
void inspect_obey(enum command_kind command, const void *payload, size_t size);
void inspect_forget_context(CUcontext context);
