/* CUDA arrays, and the texture and surface objects over them and over plain memory. */
#include "texture.h"
#include "allocations.h"
#include "stream.h"

/* What the program gave for an object, which it may ask for again. */
struct texture_object {
    char *description; /* on the device */
    struct cudaResourceDesc resource;
    struct cudaTextureDesc sampling;
    struct texture_object *next;
};

static struct texture_object *objects;

EXPORTED struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                            enum cudaChannelFormatKind kind)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

/* A texel has one, two or four channels of one size. */
static cudaError_t check_format(const struct cudaChannelFormatDesc *format)
{
    TRY(require_value(format));
    if (format->f > cudaChannelFormatKindNone)
        connection_lack("a packed, normalised or compressed format of texels");
    int bits = format->x;
    bool is_known = format->f != cudaChannelFormatKindNone &&
                    (bits == 32 || bits == 16 || (bits == 8 && format->f != cudaChannelFormatKindFloat));
    bool has_four = format->y == bits && format->z == bits && format->w == bits;
    bool has_fewer = (format->y == bits || format->y == 0) && format->z == 0 && format->w == 0;
    return require(is_known && (has_four || has_fewer), cudaErrorInvalidChannelDescriptor);
}

static size_t at_least_one(size_t size)
{
    return size ? size : 1;
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *format,
                              struct cudaExtent extent, unsigned flags)
{
    enum { LONGEST_SIDE = 1 << 17 };
    TRY(check_format(format));
    TRY(require_value(array && extent.width > 0 && extent.width <= LONGEST_SIDE &&
                      extent.height <= LONGEST_SIDE && extent.depth <= LONGEST_SIDE));
    size_t pitch = extent.width * format_bytes(format), slice = pitch * at_least_one(extent.height);
    struct runtime_allocation *allocation =
        allocation_new(MEMORY_DEVICE, slice * at_least_one(extent.depth), array, NULL);
    TRY(require(allocation, cudaErrorMemoryAllocation));
    *array = duplicated(&(struct cudaArray){{allocation->address, pitch, slice}, *format, extent, flags},
                        sizeof **array);
    return cudaSuccess;
}

cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *format, size_t width,
                            size_t height, unsigned flags)
{
    return cudaMalloc3DArray(array, format, (struct cudaExtent){width, height, 0}, flags);
}

cudaError_t cudaFreeArray(cudaArray_t array)
{
    TRY(cudaFree(array ? array->memory.start : NULL));
    free(array);
    return cudaSuccess;
}

cudaError_t cudaArrayGetInfo(struct cudaChannelFormatDesc *format, struct cudaExtent *extent, unsigned *flags,
                             cudaArray_t array)
{
    TRY(require(array, cudaErrorInvalidResourceHandle));
    if (format)
        *format = array->format;
    if (extent)
        *extent = array->extent;
    if (flags)
        *flags = array->flags;
    return cudaSuccess;
}

cudaError_t cudaGetChannelDesc(struct cudaChannelFormatDesc *format, cudaArray_const_t array)
{
    return cudaArrayGetInfo(format, NULL, NULL, (cudaArray_t)array);
}

/* Plain memory is described as an array would be. */
static cudaError_t array_of(struct cudaArray *array, const struct cudaResourceDesc *resource)
{
    TRY(require_value(resource));
    if (resource->resType == cudaResourceTypeArray) {
        TRY(require(resource->res.array.array, cudaErrorInvalidResourceHandle));
        *array = *resource->res.array.array;
    } else if (resource->resType == cudaResourceTypeLinear) {
        TRY(check_format(&resource->res.linear.desc));
        size_t count =
            resource->res.linear.sizeInBytes / at_least_one(format_bytes(&resource->res.linear.desc));
        *array = (struct cudaArray){
            {resource->res.linear.devPtr, 0, 0}, resource->res.linear.desc, {count, 0, 0}, 0};
    } else {
        TRY(require_value(resource->resType == cudaResourceTypePitch2D));
        TRY(check_format(&resource->res.pitch2D.desc));
        *array = (struct cudaArray){{resource->res.pitch2D.devPtr, resource->res.pitch2D.pitchInBytes, 0},
                                    resource->res.pitch2D.desc,
                                    {resource->res.pitch2D.width, resource->res.pitch2D.height, 0},
                                    0};
    }
    return require_value(allocation_holding(array->memory.start) && array->extent.width <= INT32_MAX);
}

static cudaError_t describe(struct texture *texture, const struct cudaResourceDesc *resource,
                            const struct cudaTextureDesc *sampling)
{
    struct cudaArray array;
    TRY(array_of(&array, resource));
    bool is_linear = resource->resType == cudaResourceTypeLinear;
    *texture = (struct texture){
        .memory = (uintptr_t)array.memory.start,
        .pitch = array.memory.pitch,
        .slice = array.memory.slice,
        .size = {(int)array.extent.width, (int)at_least_one(array.extent.height),
                 (int)at_least_one(array.extent.depth)},
        .channels = (int)format_bytes(&array.format) * 8 / array.format.x,
        .channel_bytes = array.format.x / 8,
        .kind = (int)array.format.f,
        .is_filtered = !is_linear && sampling->filterMode == cudaFilterModeLinear,
        .has_unit_coordinates = !is_linear && sampling->normalizedCoords,
        .has_unit_values =
            sampling->readMode == cudaReadModeNormalizedFloat && array.format.f != cudaChannelFormatKindFloat,
    };
    /* Wrapping and mirroring need coordinates from 0 to 1, and linear memory has zeros beyond its ends. */
    for (int axis = 0; axis < 3; axis++) {
        int edge = (int)sampling->addressMode[axis];
        texture->edge[axis] = texture->has_unit_coordinates || edge == EDGE_BORDER ? edge : EDGE_CLAMP;
    }
    if (is_linear)
        texture->edge[0] = EDGE_BORDER;
    else
        memcpy(texture->border, sampling->borderColor, sizeof texture->border);
    if (sampling->sRGB)
        connection_lack("a texture in sRGB");
    TRY(require(!texture->has_unit_values || texture->channel_bytes < 4, cudaErrorInvalidNormSetting));
    return require(!texture->is_filtered || texture->has_unit_values || texture->kind == TEXEL_FLOAT,
                   cudaErrorInvalidFilterSetting);
}

static cudaError_t create(unsigned long long *handle, const struct cudaResourceDesc *resource,
                          const struct cudaTextureDesc *sampling)
{
    struct texture texture;
    TRY(require_value(handle && sampling));
    TRY(describe(&texture, resource, sampling));
    struct runtime_allocation *allocation = allocation_new(MEMORY_DEVICE, sizeof texture, handle, NULL);
    TRY(require(allocation, cudaErrorMemoryAllocation));
    struct message request = {
        .kind = REQUEST_WRITE, .site = site_current(), .address = (uintptr_t)allocation->address};
    connection_send(request, &texture, sizeof texture);
    mirrors_expose_pointees(&texture, sizeof texture);
    objects = duplicated(&(struct texture_object){allocation->address, *resource, *sampling, objects},
                         sizeof *objects);
    *handle = (uintptr_t)allocation->address;
    return cudaSuccess;
}

static struct texture_object **link_to(unsigned long long handle)
{
    struct texture_object **link = &objects;
    while (*link && (uintptr_t)(*link)->description != handle)
        link = &(*link)->next;
    return link;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *handle, const struct cudaResourceDesc *resource,
                                    const struct cudaTextureDesc *sampling,
                                    const struct cudaResourceViewDesc *view)
{
    if (view)
        connection_lack("a texture with a cudaResourceViewDesc");
    return create(handle, resource, sampling);
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *handle, const struct cudaResourceDesc *resource)
{
    TRY(require_value(resource && resource->resType == cudaResourceTypeArray));
    return create(handle, resource, &(struct cudaTextureDesc){0});
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t handle)
{
    struct texture_object **link = link_to(handle), *object = *link;
    if (!object)
        return require_value(handle == 0);
    TRY(cudaFree(object->description));
    *link = object->next;
    free(object);
    return cudaSuccess;
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t handle)
{
    return cudaDestroyTextureObject(handle);
}

cudaError_t cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *resource, cudaTextureObject_t handle)
{
    const struct texture_object *object = *link_to(handle);
    TRY(require_value(resource && object));
    *resource = object->resource;
    return cudaSuccess;
}

cudaError_t cudaGetSurfaceObjectResourceDesc(struct cudaResourceDesc *resource, cudaSurfaceObject_t handle)
{
    return cudaGetTextureObjectResourceDesc(resource, handle);
}

cudaError_t cudaGetTextureObjectTextureDesc(struct cudaTextureDesc *sampling, cudaTextureObject_t handle)
{
    const struct texture_object *object = *link_to(handle);
    TRY(require_value(sampling && object));
    *sampling = object->sampling;
    return cudaSuccess;
}
