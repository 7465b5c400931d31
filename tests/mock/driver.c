/* A mock of NVIDIA's driver and of CUPTI, as far as the injected library calls them. Device memory is the
 * host's. gpu.py plays the other half: it makes a program's calls, and tells the subscriber of them. */
#include "injection/digest.h"

#include <stdlib.h>

enum { INVALID_VALUE = 1, NOT_FOUND = 500, MAJOR_VERSION = 75 };

/* gpu.py makes these handles. */
struct module {
    const char *variable;
    void *address;
};

struct function {
    struct module *module;
    size_t count, places[16][2];
};

int mock_fault, mock_capturing, mock_waits_in_capture;
void *mock_subscriber;
static _Thread_local int pushed_contexts;

int cuptiSubscribe(void **handle, void *callback, void *context)
{
    *handle = mock_subscriber = callback;
    return context != NULL;
}

int cuptiEnableDomain(unsigned is_on, void *handle, int domain)
{
    return !is_on || handle != mock_subscriber || domain < 1;
}

int cuGetErrorName(int result, const char **name)
{
    *name = result == INVALID_VALUE ? "CUDA_ERROR_INVALID_VALUE" : "CUDA_ERROR_ILLEGAL_ADDRESS";
    return 0;
}

int cuCtxSynchronize(void)
{
    mock_waits_in_capture += mock_capturing;
    return mock_fault;
}

int cuCtxGetDevice(int *device)
{
    return *device = 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = attribute == MAJOR_VERSION ? 9 : 0;
    return device;
}

int cuCtxPushCurrent_v2(void *context)
{
    pushed_contexts++;
    return context == NULL;
}

int cuCtxPopCurrent_v2(void **context)
{
    *context = NULL;
    return pushed_contexts-- == 0;
}

int cuMemAlloc_v2(void **address, size_t size)
{
    return (*address = malloc(size)) == NULL;
}

int cuMemFree_v2(void *address)
{
    free(address);
    return 0;
}

int cuMemcpyHtoD_v2(void *to, const void *from, size_t size)
{
    memcpy(to, from, size);
    return mock_fault;
}

int cuMemcpyDtoH_v2(void *to, const void *from, size_t size)
{
    return cuMemcpyHtoD_v2(to, from, size);
}

int cuMemsetD8_v2(void *to, unsigned char value, size_t size)
{
    memset(to, value, size);
    return 0;
}

int cuModuleLoadData(void **module, const char *ptx)
{
    *module = (void *)ptx;
    return 0;
}

int cuModuleGetFunction(void **function, const char *ptx, const char *name)
{
    return (*function = strstr(ptx, name)) ? 0 : NOT_FOUND;
}

int cuModuleGetGlobal_v2(void **address, size_t *size, const struct module *module, const char *name)
{
    *address = module->address;
    *size = 0;
    return module->variable && strcmp(module->variable, name) == 0 ? 0 : NOT_FOUND;
}

int cuLibraryGetGlobal(void **address, size_t *size, const struct module *library, const char *name)
{
    return cuModuleGetGlobal_v2(address, size, library, name);
}

/* A library's kernel has no module. */
int cuFuncGetModule(struct module **module, const struct function *function)
{
    return (*module = function->module) ? 0 : INVALID_VALUE;
}

static int describe_parameter(const struct function *function, size_t index, size_t *offset, size_t *size)
{
    if (index >= function->count)
        return INVALID_VALUE;
    *offset = function->places[index][0];
    *size = function->places[index][1];
    return 0;
}

int cuFuncGetParamInfo(const struct function *function, size_t index, size_t *offset, size_t *size)
{
    return function->module ? describe_parameter(function, index, offset, size) : INVALID_VALUE;
}

int cuKernelGetParamInfo(const struct function *function, size_t index, size_t *offset, size_t *size)
{
    return function->module ? INVALID_VALUE : describe_parameter(function, index, offset, size);
}

/* Only the library's own kernel comes here, and the first piece of each range gets the hash of all of it.
 * unit/digest.c tests the real kernel. */
int cuLaunchKernel(void *function, unsigned blocks, unsigned y, unsigned z, unsigned threads,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **arguments,
                   void **extra)
{
    struct {
        const uint8_t *address;
        uint64_t size, first, end;
        struct digest digest;
    } *pieces = *(void **)arguments[0];
    for (unsigned i = 0; i < blocks; i++)
        if (pieces[i].first == 0)
            pieces[i].digest =
                digest_of_memory(pieces[i].address, pieces[i].size, (uint64_t)pieces[i].address);
    bool is_plain =
        function && threads && y * z * block_y * block_z == 1 && !shared_bytes && !stream && !extra;
    return is_plain && pushed_contexts == 1 ? 0 : INVALID_VALUE;
}

/* graphs.py answers these. It looks only at as many arguments as each has. */
int (*mock_graph_call)(const char *name, const uint64_t *arguments);

#define GRAPH_CALL(name) \
    int name(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e) \
    { \
        return mock_graph_call(#name, (uint64_t[]){a, b, c, d, e}); \
    }

GRAPH_CALL(cuGraphCreate)
GRAPH_CALL(cuGraphClone)
GRAPH_CALL(cuGraphDestroy)
GRAPH_CALL(cuGraphAddHostNode)
GRAPH_CALL(cuGraphInstantiateWithFlags)
GRAPH_CALL(cuGraphExecDestroy)
GRAPH_CALL(cuGraphGetNodes)
GRAPH_CALL(cuGraphNodeGetDependencies_v2)
GRAPH_CALL(cuGraphNodeGetType)
GRAPH_CALL(cuGraphNodeFindInClone)
GRAPH_CALL(cuGraphKernelNodeGetParams_v2)
GRAPH_CALL(cuGraphKernelNodeSetParams_v2)
GRAPH_CALL(cuGraphKernelNodeGetAttribute)
GRAPH_CALL(cuGraphMemsetNodeGetParams)
GRAPH_CALL(cuFuncGetName)
GRAPH_CALL(cuLaunchKernelEx)
