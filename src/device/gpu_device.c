/* A GPU as a device. Launches, copies and fills are queued; whatever the host must see done runs the queue.
 */
#include "base/memory.h"
#include "device/gpu_download.h"
#include "device/gpu_memory.h"
#include "device/gpu_queue.h"

enum { LONGEST_QUEUE = 1 << 14 };

struct gpu_module {
    const struct image *image;
    cu_handle handle;
    struct gpu_kernel *kernels; /* each is looked up at its first launch */
};

struct gpu_device {
    struct device device;
    struct gpu *gpu;
    GArray *modules; /* struct gpu_module, by number */
    struct gpu_memory memory;
    struct gpu_queue queue;
    uint8_t *last_read;
    size_t read_capacity;
    unsigned heap_kilobytes; /* as the driver has been told; 0 for its default */
};

static struct gpu_device *gpu_device_of(struct device *device)
{
    return (struct gpu_device *)device;
}

static bool finish(struct device *device, GError **error)
{
    gpu_forget_downloads(gpu_device_of(device)->gpu);
    return gpu_queue_run(&gpu_device_of(device)->queue, &device->gpu_seconds, error);
}

static bool enqueue(struct gpu_device *self, struct gpu_command command, GError **error)
{
    g_array_append_val(self->queue.commands, command);
    return self->queue.commands->len < LONGEST_QUEUE || finish(&self->device, error);
}

static bool load(struct device *device, const struct image *image, GError **error)
{
    struct gpu_device *self = gpu_device_of(device);
    struct gpu *gpu = self->gpu;
    const struct build *build = image->build;
    g_array_set_size(self->modules, MAX(self->modules->len, image->module->number + 1));
    struct gpu_module *module = &g_array_index(self->modules, struct gpu_module, image->module->number);
    *module = (struct gpu_module){image, NULL, g_new0(struct gpu_kernel, build->kernels->len)};
    if (!gpu_enter(gpu, error))
        return false;
    gpu_forget_downloads(gpu);
    const void *code = build->cubin ? g_bytes_get_data(build->cubin, NULL) : build->ptx;
    if (!CALL(gpu, error, cuModuleLoadData, &module->handle, code)) {
        g_prefix_error(error,
                       "the driver (%s) cannot load what %s built, so name an nvcc of that version or older "
                       "in FPCOMPARE_NVCC, or update the driver: ",
                       gpu->info.driver, build->compiler);
        return false;
    }
    for (guint i = 0; i < build->variables->len; i++) {
        cu_address real = 0;
        if (!CALL(gpu, error, cuModuleGetGlobal, &real, NULL, module->handle, build->variables->pdata[i]))
            return false;
        gpu_memory_add_variable(&self->memory,
                                &g_array_index(image->module->variables, struct module_variable, i), real);
    }
    return true;
}

/* Unwritten memory is zeroed too, so that runs can be compared. That is not part of the GPU's time. */
static bool allocate(struct device *device, const struct allocation *allocation, GError **error)
{
    struct gpu_device *self = gpu_device_of(device);
    struct gpu *gpu = self->gpu;
    cu_address real = 0;
    if (!gpu_enter(gpu, error) || !gpu_memory_allocate(&self->memory, allocation, error))
        return false;
    if (allocation->size == 0)
        return true;
    gpu_forget_downloads(gpu);
    if (!gpu_memory_translate(&self->memory, allocation->address, allocation->size, &real, error))
        return false;
    device->has_moved_allocation |= real != allocation->address;
    return CALL(gpu, error, cuMemsetD8Async, real, 0, allocation->size, gpu->stream);
}

static bool release(struct device *device, uint64_t address, GError **error)
{
    return finish(device, error) && gpu_memory_release(&gpu_device_of(device)->memory, address, error);
}

/* A small write may be a table of pointers, some of them to the variables of a module. */
static bool write_bytes(struct device *device, uint64_t address, const void *bytes, size_t size,
                        GError **error)
{
    enum { LARGEST_TABLE = 4096 };
    struct gpu_device *self = gpu_device_of(device);
    cu_address real = 0;
    g_autoptr(GBytes) given = g_bytes_new_static(bytes, size);
    bool may_be_table = size <= LARGEST_TABLE && address % sizeof address == 0;
    g_autoptr(GBytes) sent =
        may_be_table ? gpu_memory_translate_parameters(&self->memory, given) : g_bytes_ref(given);
    return gpu_memory_translate(&self->memory, address, size, &real, error) && finish(device, error) &&
           CALL(self->gpu, error, cuMemcpyHtoD, real, g_bytes_get_data(sent, NULL), size);
}

static const uint8_t *read_bytes(struct device *device, uint64_t address, size_t size, GError **error)
{
    struct gpu_device *self = gpu_device_of(device);
    cu_address real = 0;
    if (!gpu_memory_translate(&self->memory, address, size, &real, error))
        return NULL;
    if (self->queue.commands->len ? !finish(device, error) : !gpu_enter(self->gpu, error))
        return NULL;
    if (size >= self->read_capacity) {
        g_free(self->last_read);
        self->read_capacity = size + 1;
        self->last_read = large_zeros(self->read_capacity, 1);
    }
    struct gpu_range whole = gpu_memory_range_at(&self->memory, address);
    return gpu_download(self->gpu, self->last_read, (struct gpu_range){real, size}, whole, error)
               ? self->last_read
               : NULL;
}

static bool copy(struct device *device, uint64_t to, uint64_t from, size_t size, GError **error)
{
    struct gpu_device *self = gpu_device_of(device);
    cu_address target = 0, source = 0;
    if (!gpu_memory_translate(&self->memory, to, size, &target, error) ||
        !gpu_memory_translate(&self->memory, from, size, &source, error))
        return false;
    struct event event = {.kind = EVENT_COPY,
                          .copy = {area_of_range(target, size), area_of_range(source, size)}};
    return enqueue(self, (struct gpu_command){event, NULL}, error);
}

static bool fill(struct device *device, uint64_t address, uint64_t pattern, size_t size, GError **error)
{
    struct gpu_device *self = gpu_device_of(device);
    cu_address real = 0;
    if (!gpu_memory_translate(&self->memory, address, size, &real, error))
        return false;
    struct event event = {.kind = EVENT_FILL, .fill = {area_of_range(real, size), pattern}};
    return enqueue(self, (struct gpu_command){event, NULL}, error);
}

static struct gpu_kernel *find_kernel(struct gpu_device *self, const struct launch *launch, GError **error)
{
    const struct gpu_module *module = &g_array_index(self->modules, struct gpu_module, launch->module);
    struct gpu_kernel *kernel = &module->kernels[launch->kernel];
    if (kernel->name)
        return kernel;
    const struct build *build = module->image->build;
    struct gpu *gpu = self->gpu;
    if (!gpu_enter(gpu, error) ||
        !CALL(gpu, error, cuModuleGetFunction, &kernel->function, module->handle,
              build->kernels->pdata[launch->kernel]) ||
        !CALL(gpu, error, cuFuncGetAttribute, &kernel->max_threads, CU_FUNCTION_MAX_THREADS,
              kernel->function))
        return NULL;
    kernel->name = module->image->module->kernels->pdata[launch->kernel];
    kernel->prints = ptx_find_function(build->module, "vprintf") != NULL;
    return kernel;
}

/* Past 48 KiB a kernel has to be allowed its shared memory. */
static bool allow_shared_memory(struct gpu *gpu, struct gpu_kernel *kernel, unsigned bytes)
{
    if (bytes <= kernel->allowed_shared)
        return true;
    if (!gpu_enter(gpu, NULL) ||
        !CALL(gpu, NULL, cuFuncSetAttribute, kernel->function, CU_FUNCTION_MAX_DYNAMIC_SHARED, (int)bytes))
        return false;
    kernel->allowed_shared = bytes;
    return true;
}

static bool check_limits(struct gpu *gpu, struct gpu_kernel *kernel, const struct event *event,
                         GError **error)
{
    bool has_registers = launch_block_size(&event->launch) <= (uint64_t)kernel->max_threads;
    if (has_registers && allow_shared_memory(gpu, kernel, event->launch.shared_bytes))
        return true;
    g_autofree char *place = location_text(event->origin, "the host");
    if (!has_registers)
        return fail(
            error,
            "%s: %s uses so many registers that a block can have at most %d threads; use a smaller --tpb",
            place, kernel->name, kernel->max_threads);
    return fail(error, "%s: the %s cannot give a block %u bytes of shared memory; ask for less", place,
                gpu->info.name, event->launch.shared_bytes);
}

/* The driver refuses once a kernel has used the heap, as it would have refused the program. */
static bool size_heap(struct gpu_device *self, unsigned kilobytes, GError **error)
{
    if (kilobytes == self->heap_kilobytes || kilobytes == 0)
        return true;
    self->heap_kilobytes = kilobytes;
    if (!finish(&self->device, error))
        return false;
    CALL(self->gpu, NULL, cuCtxSetLimit, CU_LIMIT_HEAP, (size_t)kilobytes << 10);
    return true;
}

static bool launch(struct device *device, const struct event *event,
                   G_GNUC_UNUSED struct launch_options options, GError **error)
{
    struct gpu_device *self = gpu_device_of(device);
    struct gpu_command command = {*event, find_kernel(self, &event->launch, error)};
    if (!command.kernel || !check_limits(self->gpu, command.kernel, event, error) ||
        !size_heap(self, event->launch.heap_kilobytes, error))
        return false;
    command.event.bytes = gpu_memory_translate_parameters(&self->memory, event->bytes);
    return enqueue(self, command, error);
}

static void free_gpu_device(struct device *device)
{
    struct gpu_device *self = gpu_device_of(device);
    struct gpu *gpu = self->gpu;
    gpu->broken = !gpu_enter(gpu, NULL) || !CALL(gpu, NULL, cuStreamSynchronize, gpu->stream);
    gpu_queue_clear(&self->queue);
    gpu_memory_clear(&self->memory);
    for (guint i = 0; i < self->modules->len; i++) {
        struct gpu_module *module = &g_array_index(self->modules, struct gpu_module, i);
        gpu->broken = gpu->broken || (module->handle && !CALL(gpu, NULL, cuModuleUnload, module->handle));
        g_free(module->kernels);
    }
    g_array_unref(self->modules);
    g_free(self->last_read);
    g_free(self);
}

struct device *gpu_device_new(struct gpu *gpu)
{
    static const struct device_methods methods = {load, allocate, release, write_bytes, read_bytes,
                                                  copy, fill,     launch,  finish,      free_gpu_device};
    struct gpu_device *self = g_new(struct gpu_device, 1);
    *self = (struct gpu_device){.device = {.methods = &methods},
                                .gpu = gpu,
                                .modules = g_array_new(FALSE, TRUE, sizeof(struct gpu_module)),
                                .memory = gpu_memory_new(gpu),
                                .queue = gpu_queue_new(gpu)};
    return &self->device;
}
