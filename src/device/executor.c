/* The executor as a device. It does all its work at once. */
#include "device/device.h"

#include <math.h>
#include <string.h>

struct executor {
    struct device device;
    GPtrArray *images; /* by module; NULL for one that is not loaded */
};

static bool load(struct device *device, const struct image *image, GError **error)
{
    GPtrArray *images = ((struct executor *)device)->images;
    g_ptr_array_set_size(images, (gint)MAX(images->len, image->module->number + 1));
    images->pdata[image->module->number] = (void *)image;
    return machine_load(device->machine, image->code, error);
}

static bool allocate(struct device *device, const struct allocation *allocation, GError **error)
{
    struct machine_allocation wanted = {allocation->address, allocation->size, allocation->name,
                                        allocation->number, allocation->is_zeroed};
    return machine_allocate(device->machine, wanted, error);
}

static bool release(struct device *device, uint64_t address, GError **error)
{
    return machine_release(device->machine, address, error);
}

static bool write_bytes(struct device *device, uint64_t address, const void *bytes, size_t size,
                        GError **error)
{
    return machine_write(device->machine, address, bytes, size, error);
}

static const uint8_t *read_bytes(struct device *device, uint64_t address, size_t size, GError **error)
{
    return machine_bytes(device->machine, address, size, error);
}

static bool copy(struct device *device, uint64_t to, uint64_t from, size_t size, GError **error)
{
    return machine_copy(device->machine, to, from, size, error);
}

static bool fill(struct device *device, uint64_t address, uint64_t pattern, size_t size, GError **error)
{
    return machine_fill(device->machine, address, pattern, size, error);
}

static bool launch(struct device *device, const struct event *event, struct launch_options options,
                   GError **error)
{
    const GPtrArray *images = ((struct executor *)device)->images;
    const struct launch *wanted = &event->launch;
    g_assert(wanted->module < images->len && images->pdata[wanted->module]);
    const struct machine_kernel *decoded =
        image_decoded_kernel(images->pdata[wanted->module], wanted->kernel, error);
    if (!decoded)
        return false;
    size_t given = g_bytes_get_size(event->bytes);
    g_autofree uint8_t *parameters = g_malloc0(MAX(decoded->parameter_bytes, given) + 1);
    if (given)
        memcpy(parameters, g_bytes_get_data(event->bytes, NULL), given);
    /* Sides that run at the same time share a kernel's flag. */
    struct machine_launch request = {.kernel = decoded,
                                     .shared_bytes = wanted->shared_bytes,
                                     .heap_bytes = (size_t)wanted->heap_kilobytes << 10,
                                     .parameters = parameters,
                                     .block_limit = options.block_limit,
                                     .blocks = options.blocks,
                                     .in_order = options.keeps_order &&
                                                 __atomic_load_n(options.keeps_order, __ATOMIC_RELAXED)};
    memcpy(request.grid, wanted->grid, sizeof request.grid);
    memcpy(request.block, wanted->block, sizeof request.block);
    enum launch_result result = machine_launch(device->machine, &request, error);
    if (result == LAUNCH_REDONE_IN_ORDER && options.keeps_order)
        __atomic_store_n(options.keeps_order, true, __ATOMIC_RELAXED);
    return result != LAUNCH_FAILED;
}

static bool finish(G_GNUC_UNUSED struct device *device, G_GNUC_UNUSED GError **error)
{
    return true;
}

static void free_executor(struct device *device)
{
    machine_free(device->machine);
    g_ptr_array_unref(((struct executor *)device)->images);
    g_free(device);
}

struct device *executor_new(const struct machine_options *options)
{
    static const struct device_methods methods = {load, allocate, release, write_bytes, read_bytes,
                                                  copy, fill,     launch,  finish,      free_executor};
    struct executor *executor = g_new(struct executor, 1);
    *executor = (struct executor){{&methods, machine_new(options), NAN, false}, g_ptr_array_new()};
    return &executor->device;
}
