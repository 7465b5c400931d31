// The calls of CUDA's runtime that kernels may make. lower_children.c points them here. Children run one after
// another, so streams and events have nothing to do.
//
// The build puts child_queue.h before this text.

#define ENTRY extern "C" __device__ __noinline__

extern "C" {
__device__ __align__(CHILD_ALIGNMENT) child_queue fpcompare_child_queue;
}

static __device__ child *enqueue(child asked)
{
    unsigned size = sizeof asked + (asked.parameter_bytes + CHILD_ALIGNMENT - 1) / CHILD_ALIGNMENT * CHILD_ALIGNMENT;
    unsigned long long at = atomicAdd(&fpcompare_child_queue.used, size);
    if (at + size > CHILD_QUEUE_BYTES)
        return nullptr;
    child *place = (child *)(fpcompare_child_queue.bytes + at);
    *place = asked;
    return place;
}

ENTRY void *fpcompare_GetParameterBufferV2(unsigned long long kernel, dim3 grid, dim3 block, unsigned shared_bytes)
{
    unsigned number = kernel >> CHILD_KERNEL_SHIFT, bytes = kernel % (1 << CHILD_KERNEL_SHIFT);
    child *place = enqueue({CHILD_UNSENT, 0, number, bytes, {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes});
    return place ? place + 1 : nullptr;
}

ENTRY int fpcompare_LaunchDeviceV2(void *parameters, cudaStream_t stream)
{
    child *place = (child *)parameters - 1;
    place->kind = CHILD_LAUNCH;
    place->is_tail = stream == cudaStreamTailLaunch;
    return cudaSuccess;
}

ENTRY int fpcompare_MemcpyAsync(unsigned long long to, unsigned long long from, size_t size, int, cudaStream_t stream)
{
    enqueue({CHILD_COPY, stream == cudaStreamTailLaunch, 0, 0, {}, {}, 0, 0, to, from, size});
    return cudaSuccess;
}

ENTRY int fpcompare_MemsetAsync(unsigned long long to, unsigned value, size_t size, cudaStream_t stream)
{
    enqueue({CHILD_FILL, stream == cudaStreamTailLaunch, 0, 0, {}, {}, 0, value, to, 0, size});
    return cudaSuccess;
}

ENTRY int fpcompare_Malloc(void **pointer, size_t size)
{
    *pointer = malloc(size);
    return *pointer ? cudaSuccess : cudaErrorMemoryAllocation;
}

ENTRY int fpcompare_Free(void *pointer)
{
    free(pointer);
    return cudaSuccess;
}

ENTRY int fpcompare_StreamCreateWithFlags(cudaStream_t *stream, unsigned)
{
    *stream = nullptr;
    return cudaSuccess;
}

ENTRY int fpcompare_EventCreateWithFlags(cudaEvent_t *event, unsigned)
{
    *event = nullptr;
    return cudaSuccess;
}

ENTRY int fpcompare_GetDevice(int *device)
{
    *device = 0;
    return cudaSuccess;
}

#define SUCCEEDS(name, ...) \
    ENTRY int fpcompare_##name(__VA_ARGS__) \
    { \
        return cudaSuccess; \
    }
SUCCEEDS(StreamDestroy, cudaStream_t)
SUCCEEDS(StreamWaitEvent, cudaStream_t, cudaEvent_t, unsigned)
SUCCEEDS(EventRecord, cudaEvent_t, cudaStream_t)
SUCCEEDS(EventDestroy, cudaEvent_t)
// A child that cannot be launched ends the run with a message.
SUCCEEDS(GetLastError)
SUCCEEDS(PeekAtLastError)

ENTRY const char *fpcompare_GetErrorString(int error)
{
    return error == cudaSuccess ? "no error" : "out of memory";
}
