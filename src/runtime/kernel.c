/* Launches, and what a program may ask about a kernel. */
#include "allocations.h"
#include "device.h"
#include "work.h"

/* A launch's arguments may hold launches of their own, so the configurations form a stack. */
enum { MOST_NESTED_LAUNCHES = 16 };

static _Thread_local struct {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    uint32_t site;
} configurations[MOST_NESTED_LAUNCHES];
static _Thread_local size_t configuration_count;
static _Thread_local bool has_popped; /* the next launch comes from <<< >>> */

size_t launch_bytes(const struct kernel *kernel)
{
    return sizeof(struct launch_shape) + kernel->facts.parameter_bytes;
}

static unsigned max_threads(const struct kernel *kernel)
{
    return kernel->facts.max_threads ? kernel->facts.max_threads : MAX_BLOCK_THREADS;
}

/* Without machine code, a kernel is taken to need so few that they never limit it. */
static size_t registers(const struct kernel *kernel)
{
    return kernel->facts.registers ? kernel->facts.registers
                                   : MULTIPROCESSOR_REGISTERS / MULTIPROCESSOR_THREADS;
}

/* Each quarter of a multiprocessor has its own registers, and gives them to a warp in steps of 256. */
static size_t threads_by_registers(const struct kernel *kernel)
{
    enum { QUARTERS = 4, STEP = 256 };
    return MULTIPROCESSOR_REGISTERS / QUARTERS / round_up(registers(kernel) * WARP_SIZE, STEP) * QUARTERS *
           WARP_SIZE;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* How many blocks fit one multiprocessor. */
static size_t resident_blocks(const struct kernel *kernel, size_t threads, size_t dynamic_shared)
{
    if (threads > max_threads(kernel) || dynamic_shared > (size_t)kernel->most_dynamic_shared)
        return 0;
    size_t shared = round_up(kernel->facts.shared_bytes + dynamic_shared + RESERVED_SHARED_BYTES, 128);
    size_t by_threads =
        least(MULTIPROCESSOR_THREADS, threads_by_registers(kernel)) / round_up(threads, WARP_SIZE);
    return least(MULTIPROCESSOR_BLOCKS, least(by_threads, MULTIPROCESSOR_SHARED_BYTES / shared));
}

static cudaError_t check_shape(const struct kernel *kernel, const struct cudaKernelNodeParams *launch,
                               bool is_cooperative)
{
    dim3 grid = launch->gridDim, block = launch->blockDim;
    bool block_fits =
        block.x <= MAX_BLOCK_THREADS && block.y <= MAX_BLOCK_THREADS && block.z <= MAX_BLOCK_DEPTH;
    bool grid_fits = grid.x <= MAX_GRID_WIDTH && grid.y <= MAX_GRID_HEIGHT && grid.z <= MAX_GRID_HEIGHT;
    size_t threads = (size_t)block.x * block.y * block.z, blocks = (size_t)grid.x * grid.y * grid.z;
    bool is_possible = block_fits && grid_fits && blocks > 0 && threads > 0 && threads <= MAX_BLOCK_THREADS;
    TRY(require(is_possible,
                CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration));
    TRY(require_value(threads <= max_threads(kernel) &&
                      launch->sharedMemBytes <= (unsigned)kernel->most_dynamic_shared));
    TRY(require(threads <= threads_by_registers(kernel), cudaErrorLaunchOutOfResources));
    size_t room = device_facts.multiprocessors * resident_blocks(kernel, threads, launch->sharedMemBytes);
    return require(!is_cooperative || blocks <= room, cudaErrorCooperativeLaunchTooLarge);
}

cudaError_t launch_work(struct work *work, const struct cudaKernelNodeParams *launch, bool is_cooperative)
{
    TRY(require_value(launch));
    struct kernel *kernel = registry_kernel(launch->func);
    TRY(require(kernel, cudaErrorInvalidDeviceFunction));
    entry_concerns_kernel(kernel->number);
    if (launch->extra)
        connection_lack("a kernel node's `extra`");
    TRY(require_value(launch->kernelParams || kernel->facts.parameter_count == 0));
    TRY(check_shape(kernel, launch, is_cooperative));

    dim3 grid = launch->gridDim, block = launch->blockDim;
    struct launch_shape *shape = zeroed(launch_bytes(kernel));
    *shape = (struct launch_shape){
        {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, launch->sharedMemBytes, is_cooperative, 0};
    for (size_t i = 0; i < kernel->facts.parameter_count; i++)
        memcpy((char *)(shape + 1) + kernel->parameters[i].offset, launch->kernelParams[i],
               kernel->parameters[i].size);
    *work = (struct work){.type = cudaGraphNodeTypeKernel, .launch = {kernel, shape}};
    return cudaSuccess;
}

void launch_perform(const struct work *work, uint32_t stream_number)
{
    const struct kernel *kernel = work->launch.kernel;
    size_t heap_bytes;
    cudaDeviceGetLimit(&heap_bytes, cudaLimitMallocHeapSize);
    work->launch.shape->heap_kilobytes = (uint32_t)least(heap_bytes >> 10, UINT32_MAX);
    mirrors_expose_pointees(work->launch.shape + 1, kernel->facts.parameter_bytes);
    mirrors_send();
    struct message request = {
        .kind = REQUEST_LAUNCH, .site = work->site, .stream = stream_number, .object = kernel->number};
    connection_send(request, work->launch.shape, launch_bytes(kernel));
    mirrors_follow_launch(kernel->facts.meets_host);
}

static cudaError_t launch(const void *function, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                          cudaStream_t stream, bool is_cooperative)
{
    struct work work;
    struct cudaKernelNodeParams given = {
        (void *)function, grid, block, (unsigned)least(shared_bytes, UINT32_MAX), arguments, NULL};
    TRY(launch_work(&work, &given, is_cooperative));
    return work_submit(work, stream);
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream)
{
    /* Before CUDA 13, this is what <<< >>> calls. */
    if (has_popped) {
        site_set(configurations[configuration_count].site);
        entry_drops_result();
    }
    has_popped = false;
    return launch(function, grid, block, arguments, shared_bytes, stream, false);
}

cudaError_t cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                        size_t shared_bytes, cudaStream_t stream)
{
    return launch(function, grid, block, arguments, shared_bytes, stream, true);
}

/* The other attributes are hints, which change no result. */
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *how, const void *function, void **arguments)
{
    TRY(require_value(how));
    bool is_cooperative = false;
    for (const cudaLaunchAttribute *attribute = how->attrs; attribute < how->attrs + how->numAttrs;
         attribute++) {
        const cudaLaunchAttributeValue *value = &attribute->val;
        is_cooperative |= attribute->id == cudaLaunchAttributeCooperative && value->cooperative;
        if (attribute->id == cudaLaunchAttributeClusterDimension &&
            value->clusterDim.x * value->clusterDim.y * value->clusterDim.z > 1)
            connection_lack("a launch in clusters of blocks");
    }
    return launch(function, how->gridDim, how->blockDim, arguments, how->dynamicSmemBytes, how->stream,
                  is_cooperative);
}

/* The next three are what nvcc makes of <<< >>>. */

/* The launch itself is called from generated code, so this call is the one that has the user's line. */
EXPORTED unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
{
    if (configuration_count == MOST_NESTED_LAUNCHES)
        return cudaErrorMissingConfiguration;
    entry_lock();
    site_set(NO_SITE);
    uint32_t site = connection_open() == cudaSuccess ? site_current() : NO_SITE;
    entry_unlock();
    configurations[configuration_count].grid = grid;
    configurations[configuration_count].block = block;
    configurations[configuration_count].shared_bytes = shared_bytes;
    configurations[configuration_count].stream = stream;
    configurations[configuration_count++].site = site;
    return cudaSuccess;
}

EXPORTED cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                                cudaStream_t *stream)
{
    if (configuration_count == 0) {
        error_keep(cudaErrorMissingConfiguration, false);
        return cudaErrorMissingConfiguration;
    }
    *grid = configurations[--configuration_count].grid;
    *block = configurations[configuration_count].block;
    *shared_bytes = configurations[configuration_count].shared_bytes;
    *stream = configurations[configuration_count].stream;
    has_popped = true;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

static cudaError_t find(struct kernel **kernel, const void *function)
{
    *kernel = registry_kernel(function);
    return require(*kernel, cudaErrorInvalidDeviceFunction);
}

#if CUDART_VERSION >= 12010
cudaError_t cudaGetKernel(cudaKernel_t *handle, const void *function)
{
    TRY(require_value(handle));
    *handle = (cudaKernel_t)function;
    return find(&(struct kernel *){NULL}, function);
}
#endif

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *function)
{
    struct kernel *kernel;
    TRY(require_value(attributes));
    TRY(find(&kernel, function));
    *attributes = (struct cudaFuncAttributes){
        .sharedSizeBytes = kernel->facts.shared_bytes,
        .localSizeBytes = kernel->facts.local_bytes,
        .maxThreadsPerBlock = (int)least(max_threads(kernel), threads_by_registers(kernel)),
        .numRegs = (int)registers(kernel),
        .ptxVersion = (int)kernel->facts.architecture,
        .binaryVersion = (int)(10 * device_facts.major + device_facts.minor),
        .maxDynamicSharedSizeBytes = kernel->most_dynamic_shared,
        .preferredShmemCarveout = -1};
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *function, enum cudaFuncAttribute attribute, int value)
{
    struct kernel *kernel;
    TRY(find(&kernel, function));
    if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout)
        return require_value(value >= -1 && value <= 100);
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
        connection_lack("cudaFuncSetAttribute for clusters of blocks");
    TRY(require_value(value >= 0 && (size_t)value + kernel->facts.shared_bytes <= MAX_SHARED_BYTES));
    kernel->most_dynamic_shared = value;
    return cudaSuccess;
}

#if CUDART_VERSION >= 12040
cudaError_t cudaFuncGetName(const char **name, const void *function)
{
    struct kernel *kernel;
    TRY(require_value(name));
    TRY(find(&kernel, function));
    *name = kernel->name;
    return cudaSuccess;
}

cudaError_t cudaFuncGetParamInfo(const void *function, size_t index, size_t *offset, size_t *size)
{
    struct kernel *kernel;
    TRY(find(&kernel, function));
    TRY(require_value(offset && index < kernel->facts.parameter_count));
    *offset = kernel->parameters[index].offset;
    if (size)
        *size = kernel->parameters[index].size;
    return cudaSuccess;
}
#endif

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *function, int threads,
                                                          size_t dynamic_shared)
{
    struct kernel *kernel;
    TRY(find(&kernel, function));
    TRY(require_value(blocks && threads > 0));
    *blocks = (int)resident_blocks(kernel, (size_t)threads, dynamic_shared);
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *function,
                                                                   int threads, size_t dynamic_shared,
                                                                   unsigned flags)
{
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, dynamic_shared);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, const void *function, int blocks,
                                                      int threads)
{
    struct kernel *kernel;
    TRY(find(&kernel, function));
    TRY(require_value(bytes && blocks > 0 && threads > 0 &&
                      (size_t)blocks <= resident_blocks(kernel, (size_t)threads, 0)));
    size_t share = MULTIPROCESSOR_SHARED_BYTES / (size_t)blocks / 128 * 128;
    *bytes = least(share - RESERVED_SHARED_BYTES - kernel->facts.shared_bytes,
                   (size_t)kernel->most_dynamic_shared);
    return cudaSuccess;
}
