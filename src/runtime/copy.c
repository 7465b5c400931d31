/* Copies and fills. Every one becomes a box of rows, and each row is a write, a read, a copy or a fill. */
#include "stream.h"
#include "watch.h"

/* Where the bytes of one end are. */
enum place { ON_HOST, ON_DEVICE, NOWHERE };

static size_t span(struct pitched end, struct cudaExtent extent)
{
    return (extent.depth - 1) * end.slice + (extent.height - 1) * end.pitch + extent.width;
}

static bool is_empty(struct cudaExtent extent)
{
    return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

/* Pinned memory counts as the host's until the device can reach it. A range that starts in an allocation must
 * end there. */
static enum place place_of(struct pitched end, struct cudaExtent extent)
{
    const struct runtime_allocation *allocation = allocation_holding(end.start);
    if (!allocation)
        return end.start && !is_device_address(end.start) ? ON_HOST : NOWHERE;
    if (span(end, extent) > allocation->size - allocation_offset(allocation, end.start))
        return NOWHERE;
    return allocation->host && !allocation->agreed ? ON_HOST : ON_DEVICE;
}

/* CUDA goes by the pointers. It only objects where the kind names the device and the pointer is pageable. */
static cudaError_t check_end(struct pitched end, struct cudaExtent extent, bool is_said_on_device)
{
    TRY(require(extent.width <= end.pitch || (extent.height == 1 && extent.depth == 1),
                cudaErrorInvalidPitchValue));
    TRY(require_value(place_of(end, extent) != NOWHERE));
    return require_value(!is_said_on_device || allocation_holding(end.start));
}

static cudaError_t box_work(struct work *work, struct pitched to, struct pitched from,
                            struct cudaExtent extent, enum cudaMemcpyKind kind)
{
    *work = (struct work){.type = cudaGraphNodeTypeMemcpy, .copy = {to, from, extent, 0}};
    TRY(require((unsigned)kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection));
    if (is_empty(extent))
        return cudaSuccess;
    TRY(check_end(to, extent, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice));
    return check_end(from, extent, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice);
}

static struct pitched rows(const void *start, size_t pitch)
{
    return (struct pitched){(char *)start, pitch, 0};
}

cudaError_t copy_work(struct work *work, void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
    return box_work(work, rows(to, size), rows(from, size), (struct cudaExtent){size, 1, 1}, kind);
}

/* A position in an array counts elements, and one in plain memory counts bytes. */
static cudaError_t end_3d(struct pitched *end, cudaArray_const_t array, struct cudaPitchedPtr plain,
                          struct cudaPos at)
{
    TRY(require_value(!array != !plain.ptr));
    *end = array ? array->memory : (struct pitched){plain.ptr, plain.pitch, plain.pitch * plain.ysize};
    end->start += at.z * end->slice + at.y * end->pitch + at.x * (array ? format_bytes(&array->format) : 1);
    return cudaSuccess;
}

cudaError_t copy_3d_work(struct work *work, const struct cudaMemcpy3DParms *copy)
{
    struct pitched to, from;
    TRY(require_value(copy));
    TRY(end_3d(&to, copy->dstArray, copy->dstPtr, copy->dstPos));
    TRY(end_3d(&from, copy->srcArray, copy->srcPtr, copy->srcPos));
    cudaArray_const_t array = copy->srcArray ? copy->srcArray : copy->dstArray;
    struct cudaExtent extent = copy->extent;
    extent.width *= array ? format_bytes(&array->format) : 1;
    return box_work(work, to, from, extent, copy->kind);
}

static cudaError_t box_fill_work(struct work *work, struct pitched to, struct cudaExtent extent,
                                 uint64_t pattern)
{
    *work = (struct work){.type = cudaGraphNodeTypeMemset,
                          .copy = {.to = to, .extent = extent, .pattern = pattern}};
    return is_empty(extent) ? cudaSuccess : require_value(check_end(to, extent, true) == cudaSuccess);
}

/* The low `size` bytes of the value, repeated to make eight. */
static uint64_t repeated(unsigned value, unsigned size)
{
    uint64_t mask = (UINT64_C(1) << 8 * size) - 1;
    return (value & mask) * (UINT64_MAX / mask);
}

cudaError_t fill_work(struct work *work, const struct cudaMemsetParams *fill)
{
    TRY(require_value(fill && (fill->elementSize == 1 || fill->elementSize == 2 || fill->elementSize == 4)));
    struct cudaExtent extent = {fill->width * fill->elementSize, fill->height, 1};
    return box_fill_work(work, rows(fill->dst, fill->pitch), extent,
                         repeated(fill->value, fill->elementSize));
}

static cudaError_t symbol_range(char **address, const void *symbol, size_t offset, size_t size)
{
    size_t whole;
    TRY(registry_variable(symbol, address, &whole));
    *address += offset;
    return require_value(offset <= whole && size <= whole - offset);
}

/* Gives an end the address by which its place knows it, and brings the device's copy up to date. */
static enum place prepare(struct pitched *end, struct cudaExtent extent, bool is_written)
{
    enum place place = place_of(*end, extent);
    struct runtime_allocation *allocation = allocation_holding(end->start);
    if (place == ON_HOST)
        watch_settle(end->start, span(*end, extent));
    if (place != ON_DEVICE || !allocation->host)
        return place;
    end->start = allocation->address + allocation_offset(allocation, end->start);
    mirror_send(allocation);
    allocation->is_stale |= is_written;
    return place;
}

struct row_mover {
    enum place to, from; /* a fill is from NOWHERE */
    struct message request;
    uint64_t pattern;
};

static void move_row(const struct row_mover *mover, char *to, const char *from, size_t size)
{
    struct message request = mover->request;
    request.address = (uintptr_t)to;
    request.size = size;
    if (mover->to == ON_DEVICE && mover->from == ON_HOST) {
        request.kind = REQUEST_WRITE;
        connection_send(request, from, size);
        mirrors_expose_pointees(from, size);
    } else if (mover->to == ON_DEVICE) {
        request.kind = mover->from == ON_DEVICE ? REQUEST_COPY : REQUEST_FILL;
        request.source = mover->from == ON_DEVICE ? (uintptr_t)from : mover->pattern;
        connection_send(request, NULL, 0);
    } else if (mover->from == ON_DEVICE) {
        request.kind = REQUEST_READ;
        request.address = (uintptr_t)from;
        connection_receive(to, connection_ask(request, NULL, 0).payload_size);
    } else if (mover->from == ON_HOST) {
        memmove(to, from, size);
    } else {
        for (size_t i = 0; i < size; i++)
            to[i] = (char)(mover->pattern >> i % 8 * 8);
    }
}

cudaError_t copy_perform(const struct work *work, uint32_t stream_number)
{
    struct pitched to = work->copy.to, from = work->copy.from;
    struct cudaExtent extent = work->copy.extent;
    if (is_empty(extent))
        return cudaSuccess;
    bool is_fill = work->type == cudaGraphNodeTypeMemset;
    struct row_mover mover = {.from = NOWHERE,
                              .request = {.site = work->site, .stream = stream_number},
                              .pattern = work->copy.pattern};
    if (is_fill)
        from = to;
    else
        mover.from = prepare(&from, extent, false);
    mover.to = prepare(&to, extent, true);
    /* A graph may outlive its memory. */
    TRY(require_value(mover.to != NOWHERE && (is_fill || mover.from != NOWHERE)));

    /* Rows with no gaps between them travel as one, and so do slices. */
    if (to.pitch == extent.width && from.pitch == extent.width)
        extent = (struct cudaExtent){extent.width * extent.height, 1, extent.depth};
    if (extent.height == 1 && to.slice == extent.width && from.slice == extent.width)
        extent = (struct cudaExtent){extent.width * extent.depth, 1, 1};
    for (size_t z = 0; z < extent.depth; z++)
        for (size_t y = 0; y < extent.height; y++)
            move_row(&mover, to.start + z * to.slice + y * to.pitch,
                     from.start + z * from.slice + y * from.pitch, extent.width);
    bool is_one_row = extent.height == 1 && extent.depth == 1;
    if (is_one_row && mover.to == ON_HOST && mover.from == ON_DEVICE)
        watch_copy(to.start, extent.width, true, stream_number);
    if (is_one_row && mover.to == ON_DEVICE && mover.from == ON_HOST)
        watch_copy(from.start, extent.width, false, stream_number);
    return cudaSuccess;
}

static bool is_pageable(const char *pointer)
{
    return !allocation_holding(pointer);
}

static bool host_can_see(const char *pointer)
{
    return is_pageable(pointer) || allocation_holding(pointer)->host;
}

/* CUDA's rules of who waits. A copy to pageable memory always makes the host wait. A call without "Async"
 * does so whenever one end is memory that the host can see. */
static cudaError_t submit(struct work work, cudaStream_t stream, bool is_async)
{
    const char *to = work.copy.to.start,
               *from = work.type == cudaGraphNodeTypeMemcpy ? work.copy.from.start : to;
    TRY(stream_resolve(&stream));
    if (is_empty(work.copy.extent))
        return cudaSuccess;
    bool waits = is_async ? is_pageable(to) : host_can_see(to) || host_can_see(from);
    TRY(work_submit(work, stream));
    return waits && !stream->capture ? stream_wait(stream) : cudaSuccess;
}

/* Writes a call and its Async form. `making` fills `work` from the parameters that follow it. */
#define COPY_CALLS(name, async_name, making, ...) \
    cudaError_t name(__VA_ARGS__) \
    { \
        struct work work; \
        TRY(making); \
        return submit(work, NULL, false); \
    } \
    cudaError_t async_name(__VA_ARGS__, cudaStream_t stream) \
    { \
        struct work work; \
        TRY(making); \
        return submit(work, stream, true); \
    }

static cudaError_t check_direction(enum cudaMemcpyKind kind, enum cudaMemcpyKind with_host)
{
    return require(kind == with_host || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault,
                   cudaErrorInvalidMemcpyDirection);
}

cudaError_t to_symbol_work(struct work *work, const void *symbol, const void *from, size_t size,
                           size_t offset, enum cudaMemcpyKind kind)
{
    char *to;
    TRY(symbol_range(&to, symbol, offset, size));
    TRY(check_direction(kind, cudaMemcpyHostToDevice));
    return copy_work(work, to, from, size, kind);
}

cudaError_t from_symbol_work(struct work *work, void *to, const void *symbol, size_t size, size_t offset,
                             enum cudaMemcpyKind kind)
{
    char *from;
    TRY(symbol_range(&from, symbol, offset, size));
    TRY(check_direction(kind, cudaMemcpyDeviceToHost));
    return copy_work(work, to, from, size, kind);
}

static cudaError_t peer_work(struct work *work, void *to, int to_device, const void *from, int from_device,
                             size_t size)
{
    TRY(require(to_device == 0 && from_device == 0, cudaErrorInvalidDevice));
    return copy_work(work, to, from, size, cudaMemcpyDeviceToDevice);
}

/* `x` is in bytes. Without an array this gives an end that is NOWHERE. */
static struct pitched in_array(cudaArray_const_t array, size_t x, size_t y)
{
    return array ? rows(array->memory.start + y * array->memory.pitch + x, array->memory.pitch)
                 : rows(NULL, SIZE_MAX);
}

static struct cudaExtent area(size_t width, size_t height)
{
    return (struct cudaExtent){width, height, 1};
}

COPY_CALLS(cudaMemcpy, cudaMemcpyAsync, copy_work(&work, to, from, size, kind), void *to, const void *from,
           size_t size, enum cudaMemcpyKind kind)

COPY_CALLS(cudaMemcpyPeer, cudaMemcpyPeerAsync, peer_work(&work, to, to_device, from, from_device, size),
           void *to, int to_device, const void *from, int from_device, size_t size)

COPY_CALLS(cudaMemcpy2D, cudaMemcpy2DAsync,
           box_work(&work, rows(to, to_pitch), rows(from, from_pitch), area(width, height), kind), void *to,
           size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
           enum cudaMemcpyKind kind)

COPY_CALLS(cudaMemcpy3D, cudaMemcpy3DAsync, copy_3d_work(&work, copy), const struct cudaMemcpy3DParms *copy)

COPY_CALLS(cudaMemcpyToSymbol, cudaMemcpyToSymbolAsync,
           to_symbol_work(&work, symbol, from, size, offset, kind), const void *symbol, const void *from,
           size_t size, size_t offset, enum cudaMemcpyKind kind)

COPY_CALLS(cudaMemcpyFromSymbol, cudaMemcpyFromSymbolAsync,
           from_symbol_work(&work, to, symbol, size, offset, kind), void *to, const void *symbol, size_t size,
           size_t offset, enum cudaMemcpyKind kind)

COPY_CALLS(cudaMemcpy2DToArray, cudaMemcpy2DToArrayAsync,
           box_work(&work, in_array(to, x, y), rows(from, pitch), area(width, height), kind), cudaArray_t to,
           size_t x, size_t y, const void *from, size_t pitch, size_t width, size_t height,
           enum cudaMemcpyKind kind)

COPY_CALLS(cudaMemcpy2DFromArray, cudaMemcpy2DFromArrayAsync,
           box_work(&work, rows(to, pitch), in_array(from, x, y), area(width, height), kind), void *to,
           size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width, size_t height,
           enum cudaMemcpyKind kind)

COPY_CALLS(cudaMemcpyToArray, cudaMemcpyToArrayAsync,
           copy_work(&work, in_array(to, x, y).start, from, size, kind), cudaArray_t to, size_t x, size_t y,
           const void *from, size_t size, enum cudaMemcpyKind kind)

COPY_CALLS(cudaMemcpyFromArray, cudaMemcpyFromArrayAsync,
           copy_work(&work, to, in_array(from, x, y).start, size, kind), void *to, cudaArray_const_t from,
           size_t x, size_t y, size_t size, enum cudaMemcpyKind kind)

COPY_CALLS(cudaMemset, cudaMemsetAsync,
           box_fill_work(&work, rows(to, size), area(size, 1), repeated((unsigned)value, 1)), void *to,
           int value, size_t size)

COPY_CALLS(cudaMemset2D, cudaMemset2DAsync,
           box_fill_work(&work, rows(to, pitch), area(width, height), repeated((unsigned)value, 1)), void *to,
           size_t pitch, int value, size_t width, size_t height)

COPY_CALLS(cudaMemset3D, cudaMemset3DAsync,
           box_fill_work(&work, (struct pitched){to.ptr, to.pitch, to.pitch *to.ysize}, extent,
                         repeated((unsigned)value, 1)),
           struct cudaPitchedPtr to, int value, struct cudaExtent extent)

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from,
                                     size_t from_x, size_t from_y, size_t width, size_t height,
                                     enum cudaMemcpyKind kind)
{
    struct work work;
    TRY(box_work(&work, in_array(to, to_x, to_y), in_array(from, from_x, from_y), area(width, height), kind));
    return submit(work, NULL, false);
}
