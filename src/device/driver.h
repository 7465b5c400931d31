/* The part of the CUDA driver API that we use. It is declared here so that building needs no CUDA. */
#pragma once

#include "device/gpu.h"

typedef int cu_result;
typedef unsigned long long cu_address;
typedef void *cu_handle; /* a context, module, function, stream, event or graph */

enum { CU_STUB_LIBRARY = 34, CU_NO_DEVICE = 100, CU_NOT_READY = 600, CU_LAUNCH_TIMEOUT = 702 };
enum { CU_DEVICE_MAJOR = 75, CU_DEVICE_MINOR = 76 };
enum { CU_FUNCTION_MAX_THREADS = 0, CU_FUNCTION_MAX_DYNAMIC_SHARED = 8 };
enum { CU_LIMIT_HEAP = 2 };
enum { CU_CAPTURE_THREAD_LOCAL = 1 };
enum { CU_LAUNCH_END, CU_LAUNCH_BUFFER, CU_LAUNCH_BUFFER_SIZE };
enum { CU_MEMORY_PINNED = 1, CU_LOCATION_DEVICE = 1, CU_ACCESS_READ_WRITE = 3 };

struct cu_location {
    int type, id;
};

/* CUmemAllocationProp and CUmemAccessDesc. */
struct cu_allocation_properties {
    int type, handle_types;
    struct cu_location location;
    void *win32_metadata;
    unsigned char flags[8];
};

struct cu_access {
    struct cu_location location;
    int flags;
};

/* X(name, version suffix of its symbol, parameters) */
// clang-format off
#define DRIVER_FUNCTIONS(X) \
    X(cuInit, "", unsigned flags) \
    X(cuDriverGetVersion, "", int *version) \
    X(cuGetErrorString, "", cu_result result, const char **text) \
    X(cuDeviceGetCount, "", int *count) \
    X(cuDeviceGet, "", int *device, int index) \
    X(cuDeviceGetName, "", char *name, int size, int device) \
    X(cuDeviceGetAttribute, "", int *value, int attribute, int device) \
    X(cuDeviceTotalMem, "_v2", size_t *size, int device) \
    X(cuDevicePrimaryCtxRetain, "", cu_handle *context, int device) \
    X(cuDevicePrimaryCtxRelease, "_v2", int device) \
    X(cuCtxSetCurrent, "", cu_handle context) \
    X(cuCtxSetLimit, "", int limit, size_t value) \
    X(cuMemGetInfo, "_v2", size_t *free, size_t *total) \
    X(cuMemAlloc, "_v2", cu_address *address, size_t size) \
    X(cuMemAllocHost, "_v2", void **bytes, size_t size) \
    X(cuMemFree, "_v2", cu_address address) \
    X(cuMemAddressReserve, "", cu_address *address, size_t size, size_t alignment, cu_address wanted, \
      unsigned long long flags) \
    X(cuMemAddressFree, "", cu_address address, size_t size) \
    X(cuMemCreate, "", unsigned long long *memory, size_t size, \
      const struct cu_allocation_properties *properties, unsigned long long flags) \
    X(cuMemRelease, "", unsigned long long memory) \
    X(cuMemMap, "", cu_address address, size_t size, size_t offset, unsigned long long memory, \
      unsigned long long flags) \
    X(cuMemUnmap, "", cu_address address, size_t size) \
    X(cuMemSetAccess, "", cu_address address, size_t size, const struct cu_access *access, size_t count) \
    X(cuMemcpyHtoD, "_v2", cu_address to, const void *from, size_t size) \
    X(cuMemcpyDtoH, "_v2", void *to, cu_address from, size_t size) \
    X(cuMemcpyDtoDAsync, "_v2", cu_address to, cu_address from, size_t size, cu_handle stream) \
    X(cuMemsetD8Async, "", cu_address to, unsigned char value, size_t count, cu_handle stream) \
    X(cuMemsetD16Async, "", cu_address to, unsigned short value, size_t count, cu_handle stream) \
    X(cuMemsetD32Async, "", cu_address to, unsigned value, size_t count, cu_handle stream) \
    X(cuMemsetD2D32Async, "", cu_address to, size_t pitch, unsigned value, size_t width, size_t height, \
      cu_handle stream) \
    X(cuModuleLoadData, "", cu_handle *module, const void *image) \
    X(cuModuleUnload, "", cu_handle module) \
    X(cuModuleGetFunction, "", cu_handle *function, cu_handle module, const char *name) \
    X(cuModuleGetGlobal, "_v2", cu_address *address, size_t *size, cu_handle module, const char *name) \
    X(cuFuncGetAttribute, "", int *value, int attribute, cu_handle function) \
    X(cuFuncSetAttribute, "", cu_handle function, int attribute, int value) \
    X(cuLaunchKernel, "", cu_handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, \
      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, cu_handle stream, \
      void **parameters, void **extra) \
    X(cuStreamCreate, "", cu_handle *stream, unsigned flags) \
    X(cuStreamQuery, "", cu_handle stream) \
    X(cuStreamSynchronize, "", cu_handle stream) \
    X(cuStreamBeginCapture, "_v2", cu_handle stream, int mode) \
    X(cuStreamEndCapture, "", cu_handle stream, cu_handle *graph) \
    X(cuGraphInstantiateWithFlags, "", cu_handle *executable, cu_handle graph, unsigned long long flags) \
    X(cuGraphDestroy, "", cu_handle graph) \
    X(cuGraphLaunch, "", cu_handle executable, cu_handle stream) \
    X(cuGraphExecDestroy, "", cu_handle executable) \
    X(cuEventCreate, "", cu_handle *event, unsigned flags) \
    X(cuEventRecord, "", cu_handle event, cu_handle stream) \
    X(cuEventQuery, "", cu_handle event) \
    X(cuEventElapsedTime, "", float *milliseconds, cu_handle start, cu_handle end)
// clang-format on

struct gpu_range {
    cu_address start;
    size_t size;
};

struct gpu {
#define AS_MEMBER(name, version, ...) cu_result (*name)(__VA_ARGS__);
    DRIVER_FUNCTIONS(AS_MEMBER)
#undef AS_MEMBER
    struct gpu_info info;
    int device;
    GThread *starter; /* makes the context, the stream and the events */
    GError *start_error;
    cu_handle context, stream, started, finished;
    struct gpu_downloads *downloads; /* NULL until a large array is read */
    int output;                      /* where kernels print; 0 for standard error */
    cu_result fault;                 /* what stopped a kernel; 0 if nothing has */
    bool broken;                     /* after a fault or a hang, when a further call could block for ever */
};

/* Calls the driver, and is false with *error set if that fails. */
#define CALL(gpu, error, name, ...) gpu_check(gpu, (gpu)->name(__VA_ARGS__), #name, error)

bool gpu_check(const struct gpu *gpu, cu_result result, const char *call, GError **error);
const char *gpu_result_text(const struct gpu *gpu, cu_result result);
/* Makes the GPU ready for calls from this thread. */
bool gpu_enter(struct gpu *gpu, GError **error);
