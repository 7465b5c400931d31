/* Finds the array or variable of an address. It is inline, since every access begins with it. */
#pragma once

#include "decode/address.h"
#include "exec/batch.h"

/* The array or variable that an address points into, or near. */
struct extent {
    struct region *region;
    uint64_t address; /* of its first byte */
    size_t offset, size;
    size_t lane_stride; /* local memory is a lane's own */
    size_t lane_end;    /* and shared memory a block's */
    const char *name;
    unsigned short_alignment; /* of a variable that may lie off a multiple of 16: as it is declared */
};

static inline size_t window_size(const struct batch *batch, const struct window *window)
{
    return window->is_dynamic ? batch->launch->request->shared_bytes : window->size;
}

/* An instruction nearly always reaches the region that it reached last time, which saves the search. */
static inline struct region *find_global_region(struct batch *batch, uint64_t address)
{
    struct running_launch *launch = batch->launch;
    struct region **recent = &batch->memory.recent_regions[batch->pc % RECENT_REGIONS];
    if (!*recent || address - (*recent)->address >= (*recent)->size)
        *recent = global_memory_near(&launch->machine->memory, address);
    if (atomic_load_explicit(&(*recent)->visited_in, memory_order_acquire) != launch->attempt)
        visit_region(launch, *recent);
    return *recent;
}

static inline struct extent find_extent(struct batch *batch, size_t lane, uint64_t address)
{
    uint64_t zone = address >> ZONE_SHIFT;
    if (zone != ZONE_SHARED && zone != ZONE_LOCAL) {
        struct region *region = find_global_region(batch, address);
        return (struct extent){region,
                               region->address,
                               0,
                               region->size,
                               0,
                               MAX_LANES,
                               region->name,
                               region->assured_alignment ? region->declared_alignment : 0};
    }

    const GArray *windows =
        zone == ZONE_SHARED ? batch->program->shared_windows : batch->program->local_windows;
    size_t number = (address >> WINDOW_SHIFT) % MAX_WINDOWS,
           depth = (address >> DEPTH_SHIFT) % MAX_CALL_DEPTH;
    bool exists = number < windows->len && depth < (zone == ZONE_SHARED ? 1 : batch->program->call_depth);
    const struct window *window = &g_array_index(windows, struct window, exists ? number : 0);
    struct extent extent = {.address = (address >> DEPTH_SHIFT << DEPTH_SHIFT) + window_address(number) +
                                       window->skew,
                            .offset = window->offset,
                            .size = window_size(batch, window),
                            .lane_end = MAX_LANES,
                            .name = window->name,
                            .short_alignment = window->skew ? window->align : 0};
    if (zone == ZONE_SHARED) {
        g_assert(batch->width > 0);
        size_t block = lane < batch->width ? 0 : (uint32_t)lane / (uint32_t)batch->width;
        extent.region = &batch->memory.shared;
        extent.offset += block * batch->launch->shared_bytes;
        extent.lane_end = (block + 1) * batch->width;
    } else {
        extent.region = &batch->memory.local;
        extent.lane_stride = batch->program->frame_bytes;
        extent.offset += (depth * batch->registers.stride + lane) * extent.lane_stride;
    }
    return extent;
}

static inline bool holds(const struct extent *extent, uint64_t at, size_t size)
{
    return at < extent->size && size <= extent->size - at;
}
