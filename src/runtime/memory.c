/* The calls that allocate and free each kind of memory. */
#include "allocations.h"
#include "device.h"
#include "graph.h"

/* Only the figures of a pool are kept: its memory is like any other. */
struct CUmemPoolHandle_st {
    uint64_t release_threshold;
};

static struct CUmemPoolHandle_st default_pool;
static cudaMemPool_t current_pool = &default_pool;
static uint64_t graph_bytes;

static cudaError_t allocate(void **pointer, enum memory_kind kind, size_t size, unsigned flags)
{
    TRY(require_value(pointer));
    struct runtime_allocation *allocation = size ? allocation_new(kind, size, pointer, NULL) : NULL;
    *pointer = allocation ? allocation->address : NULL;
    if (allocation)
        allocation->flags = flags;
    return require(allocation || size == 0, cudaErrorMemoryAllocation);
}

cudaError_t cudaMalloc(void **pointer, size_t size)
{
    return allocate(pointer, MEMORY_DEVICE, size, 0);
}

cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned flags)
{
    TRY(require_value(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost));
    return allocate(pointer, MEMORY_MANAGED, size, flags);
}

cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned flags)
{
    const unsigned known = cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
    TRY(require_value((flags & ~known) == 0));
    return allocate(pointer, MEMORY_PINNED, size, flags);
}

cudaError_t cudaMallocHost(void **pointer, size_t size)
{
    return cudaHostAlloc(pointer, size, cudaHostAllocDefault);
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height)
{
    size_t size;
    TRY(require_value(pitch));
    *pitch = round_up(width, PITCH_ALIGNMENT);
    TRY(require(*pitch >= width && !__builtin_mul_overflow(*pitch, height, &size),
                cudaErrorMemoryAllocation));
    return cudaMalloc(pointer, size);
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *memory, struct cudaExtent extent)
{
    size_t rows;
    TRY(require_value(memory));
    TRY(require(!__builtin_mul_overflow(extent.height, extent.depth, &rows), cudaErrorMemoryAllocation));
    memory->xsize = extent.width;
    memory->ysize = extent.height;
    return cudaMallocPitch(&memory->ptr, &memory->pitch, extent.width, rows);
}

static cudaError_t find_start(struct runtime_allocation **allocation, const void *pointer, bool is_pinned)
{
    *allocation = allocation_holding(pointer);
    TRY(require_value(*allocation && (*allocation)->address == pointer));
    enum memory_kind kind = (*allocation)->kind;
    return require_value(is_pinned ? kind == MEMORY_PINNED : kind == MEMORY_DEVICE || kind == MEMORY_MANAGED);
}

/* Freeing waits for the whole device. */
static cudaError_t wait_and_free(struct runtime_allocation *allocation)
{
    TRY(cudaDeviceSynchronize());
    if (!allocation->is_of_graph)
        allocation_free(allocation, STREAM_OF_HOST);
    return cudaSuccess;
}

cudaError_t cudaFree(void *pointer)
{
    struct runtime_allocation *allocation;
    if (!pointer)
        return cudaSuccess;
    TRY(find_start(&allocation, pointer, false));
    return wait_and_free(allocation);
}

cudaError_t cudaFreeHost(void *pointer)
{
    struct runtime_allocation *allocation;
    if (!pointer)
        return cudaSuccess;
    TRY(find_start(&allocation, pointer, true));
    return wait_and_free(allocation);
}

cudaError_t cudaHostRegister(void *host, size_t size, unsigned flags)
{
    TRY(require_value(host && size > 0));
    TRY(require(!mirror_overlapping(host, size), cudaErrorHostMemoryAlreadyRegistered));
    TRY(require_value(!is_device_address(host)));
    struct runtime_allocation *allocation = allocation_new(MEMORY_REGISTERED, size, host, host);
    TRY(require(allocation, cudaErrorMemoryAllocation));
    allocation->flags = flags;
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *host)
{
    struct runtime_allocation *allocation = mirror_overlapping(host, 1);
    TRY(require(allocation && allocation->kind == MEMORY_REGISTERED, cudaErrorHostMemoryNotRegistered));
    TRY(require_value(allocation->host == host));
    return wait_and_free(allocation);
}

cudaError_t cudaHostGetDevicePointer(void **pointer, void *host, unsigned flags)
{
    struct runtime_allocation *allocation = mirror_overlapping(host, 1);
    TRY(require_value(pointer && allocation && flags == 0));
    mirror_expose(allocation);
    *pointer = allocation->address + ((char *)host - allocation->host);
    return cudaSuccess;
}

cudaError_t cudaHostGetFlags(unsigned *flags, void *host)
{
    const struct runtime_allocation *allocation = mirror_overlapping(host, 1);
    TRY(require_value(flags && allocation));
    *flags = allocation->flags | cudaHostAllocMapped;
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer)
{
    TRY(require_value(attributes));
    const struct runtime_allocation *allocation = allocation_holding(pointer);
    char *given = (char *)pointer;
    if (!allocation)
        *attributes = (struct cudaPointerAttributes){
            .type = cudaMemoryTypeUnregistered, .device = cudaInvalidDeviceId, .hostPointer = given};
    else if (!allocation->host)
        *attributes = (struct cudaPointerAttributes){.type = cudaMemoryTypeDevice, .devicePointer = given};
    else if (allocation->kind == MEMORY_MANAGED || allocation->kind == MEMORY_VARIABLE)
        *attributes = (struct cudaPointerAttributes){
            .type = cudaMemoryTypeManaged, .devicePointer = given, .hostPointer = given};
    else
        *attributes = (struct cudaPointerAttributes){
            .type = cudaMemoryTypeHost,
            .devicePointer = allocation->address + allocation_offset(allocation, pointer),
            .hostPointer = allocation->host + allocation_offset(allocation, pointer)};
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total)
{
    size_t used = allocations_device_bytes();
    if (available)
        *available = used < device_facts.memory ? device_facts.memory - used : 0;
    if (total)
        *total = device_facts.memory;
    return cudaSuccess;
}

cudaError_t graph_allocate(void **pointer, size_t size)
{
    TRY(cudaMalloc(pointer, size));
    if (*pointer)
        allocation_holding(*pointer)->is_of_graph = true;
    graph_bytes += size;
    return cudaSuccess;
}

/* A graph's memory is never given back, so what is in use, what is reserved and their peaks are one figure.
 */
cudaError_t cudaDeviceGetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attribute, void *value)
{
    TRY(require_value(value));
    memcpy(value, &graph_bytes, sizeof graph_bytes);
    return require(device == 0, cudaErrorInvalidDevice);
}

cudaError_t cudaMallocAsync(void **pointer, size_t size, cudaStream_t stream)
{
    TRY(stream_resolve(&stream));
    TRY(stream->capture ? graph_allocate(pointer, size) : cudaMalloc(pointer, size));
    return work_submit((struct work){.type = cudaGraphNodeTypeMemAlloc}, stream);
}

cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream)
{
    TRY(require_value(pool));
    return cudaMallocAsync(pointer, size, stream);
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream)
{
    struct runtime_allocation *allocation;
    if (!pointer)
        return cudaSuccess;
    TRY(stream_resolve(&stream));
    TRY(find_start(&allocation, pointer, false));
    TRY(require_value(allocation->is_of_graph || !stream->capture));
    TRY(work_submit((struct work){.type = cudaGraphNodeTypeMemFree}, stream));
    if (allocation->is_of_graph)
        return cudaSuccess;
    gate_release();
    allocation_free(allocation, stream->number);
    return cudaSuccess;
}

static cudaError_t give_pool(cudaMemPool_t *result, cudaMemPool_t pool, int device)
{
    TRY(require_value(result));
    *result = pool;
    return require(device == 0, cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device)
{
    return give_pool(pool, &default_pool, device);
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int device)
{
    return give_pool(pool, current_pool, device);
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool)
{
    TRY(require_value(pool && device == 0));
    current_pool = pool;
    return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties)
{
    TRY(require_value(pool && properties));
    if (properties->location.type != cudaMemLocationTypeDevice)
        connection_lack("cudaMemPoolCreate for the host's memory");
    return give_pool(pool, zeroed(sizeof **pool), properties->location.id);
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool)
{
    TRY(require_value(pool && pool != &default_pool));
    if (current_pool == pool)
        current_pool = &default_pool;
    free(pool);
    return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value)
{
    TRY(require_value(pool && value));
    if (attribute == cudaMemPoolAttrReleaseThreshold)
        memcpy(&pool->release_threshold, value, sizeof pool->release_threshold);
    return cudaSuccess;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value)
{
    TRY(require_value(pool && value));
    if (attribute != cudaMemPoolAttrReleaseThreshold)
        connection_lack("cudaMemPoolGetAttribute, but for the release threshold,");
    memcpy(value, &pool->release_threshold, sizeof pool->release_threshold);
    return cudaSuccess;
}
