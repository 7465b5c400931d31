/* The one device, as a program sees it. */
#include "device.h"
#include "allocations.h"
#include "registry.h"

#include <limits.h>
#include <stdio.h>

/* X(attribute, member of cudaDeviceProp, value). What is in neither list is 0, which means "not supported".
 */
#define PROPERTIES(X) \
    X(ComputeCapabilityMajor, major, (int)device_facts.major) \
    X(ComputeCapabilityMinor, minor, (int)device_facts.minor) \
    X(MultiProcessorCount, multiProcessorCount, (int)device_facts.multiprocessors) \
    X(WarpSize, warpSize, WARP_SIZE) \
    X(MaxThreadsPerBlock, maxThreadsPerBlock, MAX_BLOCK_THREADS) \
    X(MaxBlockDimX, maxThreadsDim[0], MAX_BLOCK_THREADS) \
    X(MaxBlockDimY, maxThreadsDim[1], MAX_BLOCK_THREADS) \
    X(MaxBlockDimZ, maxThreadsDim[2], MAX_BLOCK_DEPTH) \
    X(MaxGridDimX, maxGridSize[0], MAX_GRID_WIDTH) \
    X(MaxGridDimY, maxGridSize[1], MAX_GRID_HEIGHT) \
    X(MaxGridDimZ, maxGridSize[2], MAX_GRID_HEIGHT) \
    X(MaxSharedMemoryPerBlock, sharedMemPerBlock, DEFAULT_SHARED_BYTES) \
    X(MaxSharedMemoryPerBlockOptin, sharedMemPerBlockOptin, MAX_SHARED_BYTES) \
    X(ReservedSharedMemoryPerBlock, reservedSharedMemPerBlock, RESERVED_SHARED_BYTES) \
    X(MaxSharedMemoryPerMultiprocessor, sharedMemPerMultiprocessor, MULTIPROCESSOR_SHARED_BYTES) \
    X(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor, MULTIPROCESSOR_THREADS) \
    X(MaxBlocksPerMultiprocessor, maxBlocksPerMultiProcessor, MULTIPROCESSOR_BLOCKS) \
    X(MaxRegistersPerBlock, regsPerBlock, MULTIPROCESSOR_REGISTERS) \
    X(MaxRegistersPerMultiprocessor, regsPerMultiprocessor, MULTIPROCESSOR_REGISTERS) \
    X(TotalConstantMemory, totalConstMem, 65536) \
    X(MaxPitch, memPitch, INT_MAX) \
    X(GlobalMemoryBusWidth, memoryBusWidth, 5120) \
    X(L2CacheSize, l2CacheSize, 50 << 20) \
    X(MaxPersistingL2CacheSize, persistingL2CacheMaxSize, 32768000) \
    X(MaxAccessPolicyWindowSize, accessPolicyMaxWindowSize, 128 << 20) \
    X(AsyncEngineCount, asyncEngineCount, 3) \
    X(ConcurrentKernels, concurrentKernels, 1) \
    X(UnifiedAddressing, unifiedAddressing, 1) \
    X(CanMapHostMemory, canMapHostMemory, 1) \
    X(HostRegisterSupported, hostRegisterSupported, 1) \
    X(ManagedMemory, managedMemory, 1) \
    X(ConcurrentManagedAccess, concurrentManagedAccess, 1) \
    X(MemoryPoolsSupported, memoryPoolsSupported, 1) \
    X(StreamPrioritiesSupported, streamPrioritiesSupported, 1) \
    X(GlobalL1CacheSupported, globalL1CacheSupported, 1) \
    X(LocalL1CacheSupported, localL1CacheSupported, 1) \
    X(ComputePreemptionSupported, computePreemptionSupported, 1) \
    X(CooperativeLaunch, cooperativeLaunch, 1) \
    X(TextureAlignment, textureAlignment, 512) \
    X(TexturePitchAlignment, texturePitchAlignment, 32) \
    X(SurfaceAlignment, surfaceAlignment, 512) \
    X(MaxTexture1DWidth, maxTexture1D, 131072) \
    X(MaxTexture2DWidth, maxTexture2D[0], 131072) \
    X(MaxTexture2DHeight, maxTexture2D[1], 65536) \
    X(MaxTexture3DWidth, maxTexture3D[0], 16384) \
    X(MaxTexture3DHeight, maxTexture3D[1], 16384) \
    X(MaxTexture3DDepth, maxTexture3D[2], 16384) \
    X(MaxTexture2DLinearWidth, maxTexture2DLinear[0], 131072) \
    X(MaxTexture2DLinearHeight, maxTexture2DLinear[1], 65000) \
    X(MaxTexture2DLinearPitch, maxTexture2DLinear[2], 2097120) \
    X(MaxTexture1DLayeredWidth, maxTexture1DLayered[0], 32768) \
    X(MaxTexture1DLayeredLayers, maxTexture1DLayered[1], 2048) \
    X(MaxTexture2DLayeredWidth, maxTexture2DLayered[0], 32768) \
    X(MaxTexture2DLayeredHeight, maxTexture2DLayered[1], 32768) \
    X(MaxTexture2DLayeredLayers, maxTexture2DLayered[2], 2048) \
    X(MaxSurface1DWidth, maxSurface1D, 32768) \
    X(MaxSurface2DWidth, maxSurface2D[0], 131072) \
    X(MaxSurface2DHeight, maxSurface2D[1], 65536) \
    X(MaxSurface3DWidth, maxSurface3D[0], 16384) \
    X(MaxSurface3DHeight, maxSurface3D[1], 16384) \
    X(MaxSurface3DDepth, maxSurface3D[2], 16384)

/* CUDA 13 dropped these from cudaDeviceProp. */
#define OLD_PROPERTIES(X) \
    X(ClockRate, clockRate, 1980000) \
    X(MemoryClockRate, memoryClockRate, 2619000) \
    X(GpuOverlap, deviceOverlap, 1) \
    X(MaxTexture1DLinearWidth, maxTexture1DLinear, 1 << 28) \
    X(SingleToDoublePrecisionPerfRatio, singleToDoublePrecisionPerfRatio, 2)

static size_t limits[] = {
    [cudaLimitStackSize] = 1024,
    [cudaLimitPrintfFifoSize] = 1 << 20,
    [cudaLimitMallocHeapSize] = 8 << 20,
    [cudaLimitDevRuntimeSyncDepth] = 2,
    [cudaLimitDevRuntimePendingLaunchCount] = 2048,
    [cudaLimitMaxL2FetchGranularity] = 64,
    [cudaLimitPersistingL2CacheSize] = 0,
};
static unsigned device_flags;

static cudaError_t check_device(int device)
{
    return require(device == 0, cudaErrorInvalidDevice);
}

static cudaError_t give(int *result, int value)
{
    TRY(require_value(result));
    *result = value;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    TRY(require_value(properties));
    TRY(check_device(device));
    memset(properties, 0, sizeof *properties);
    memcpy(properties->name, device_facts.name, sizeof properties->name);
    properties->totalGlobalMem = device_facts.memory;
#define AS_MEMBER(attribute, member, value) properties->member = (value);
    PROPERTIES(AS_MEMBER)
#if CUDART_VERSION < 13000
    OLD_PROPERTIES(AS_MEMBER)
#endif
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *result, enum cudaDeviceAttr attribute, int device)
{
    TRY(check_device(device));
    TRY(require_value(attribute > 0 && attribute < cudaDevAttrMax));
#define AS_ENTRY(name, member, value) [cudaDevAttr##name] = (value),
    const int values[cudaDevAttrMax] = {PROPERTIES(AS_ENTRY) OLD_PROPERTIES(AS_ENTRY)};
    return give(result, values[attribute]);
}

cudaError_t cudaGetDeviceCount(int *count)
{
    return give(count, 1);
}

cudaError_t cudaGetDevice(int *device)
{
    return give(device, 0);
}

cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *wishes)
{
    return give(device, 0);
}

cudaError_t cudaSetDevice(int device)
{
    return check_device(device);
}

cudaError_t cudaInitDevice(int device, unsigned flags, unsigned how)
{
    return check_device(device);
}

cudaError_t cudaSetDeviceFlags(unsigned flags)
{
    TRY(require_value((flags & ~(unsigned)cudaDeviceMask) == 0));
    device_flags = flags;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceFlags(unsigned *flags)
{
    return give((int *)flags, (int)(device_flags | cudaDeviceMapHost));
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int device)
{
    TRY(require_value(text && size > 0));
    snprintf(text, (size_t)size, "0000:00:00.0");
    return check_device(device);
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer)
{
    TRY(check_device(device));
    TRY(check_device(peer));
    return give(can, 0);
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags)
{
    return cudaErrorInvalidDevice;
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value)
{
    TRY(require((size_t)limit < COUNT_OF(limits), cudaErrorUnsupportedLimit));
    limits[limit] = value;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetLimit(size_t *value, enum cudaLimit limit)
{
    TRY(require_value(value));
    TRY(require((size_t)limit < COUNT_OF(limits), cudaErrorUnsupportedLimit));
    *value = limits[limit];
    return cudaSuccess;
}

cudaError_t cudaDeviceReset(void)
{
    cudaDeviceSynchronize();
    allocations_free_all();
    registry_reset();
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
    return give(version, CUDART_VERSION);
}

cudaError_t cudaDriverGetVersion(int *version)
{
    return give(version, CUDART_VERSION);
}

#if CUDART_VERSION < 13000
cudaError_t cudaThreadSynchronize(void)
{
    return cudaDeviceSynchronize();
}

cudaError_t cudaThreadExit(void)
{
    return cudaDeviceReset();
}
#endif
