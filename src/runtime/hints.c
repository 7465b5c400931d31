/* Calls that only tune speed or serve a profiler. They change no result, so checking their arguments is all
 * there is to do. */
#include "allocations.h"
#include "stream.h"

static cudaError_t check_managed(const void *pointer)
{
    const struct runtime_allocation *allocation = allocation_holding(pointer);
    return require_value(allocation && allocation->host);
}

static cudaError_t check_kernel(const void *function)
{
    return require(registry_kernel(function), cudaErrorInvalidDeviceFunction);
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t size, struct cudaMemLocation where,
                                 unsigned flags, cudaStream_t stream)
{
    return check_managed(pointer);
}

cudaError_t cudaMemAdvise(const void *pointer, size_t size, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation where)
{
    return check_managed(pointer);
}
#else
cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t size, int device, cudaStream_t stream)
{
    return check_managed(pointer);
}

cudaError_t cudaMemAdvise(const void *pointer, size_t size, enum cudaMemoryAdvise advice, int device)
{
    return check_managed(pointer);
}
#endif

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *pointer, size_t size, unsigned flags)
{
    return check_managed(pointer);
}

cudaError_t cudaFuncSetCacheConfig(const void *function, enum cudaFuncCache preference)
{
    return check_kernel(function);
}

cudaError_t cudaFuncSetSharedMemConfig(const void *function, enum cudaSharedMemConfig banks)
{
    return check_kernel(function);
}

static enum cudaFuncCache cache_preference;

cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache preference)
{
    cache_preference = preference;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *preference)
{
    TRY(require_value(preference));
    *preference = cache_preference;
    return cudaSuccess;
}

cudaError_t cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig banks)
{
    return cudaSuccess;
}

cudaError_t cudaDeviceGetSharedMemConfig(enum cudaSharedMemConfig *banks)
{
    TRY(require_value(banks));
    *banks = cudaSharedMemBankSizeFourByte;
    return cudaSuccess;
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID attribute,
                                   const cudaStreamAttrValue *value)
{
    return stream_resolve(&stream);
}

cudaError_t cudaCtxResetPersistingL2Cache(void)
{
    return cudaSuccess;
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes_to_keep)
{
    return require_value(pool);
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const struct cudaMemAccessDesc *access, size_t count)
{
    return require_value(pool);
}

cudaError_t cudaDeviceGraphMemTrim(int device)
{
    return require(device == 0, cudaErrorInvalidDevice);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t instance, cudaStream_t stream)
{
    return require_value(instance);
}

cudaError_t cudaProfilerStart(void)
{
    return cudaSuccess;
}

cudaError_t cudaProfilerStop(void)
{
    return cudaSuccess;
}
