#include "device/gpu_memory.h"

#include <string.h>

/* All the addresses that a trace, or a reference on the GPU, may use. They are reserved in one piece, since
 * the driver takes an address as a wish, and ignores it for a reservation of less than 32 MiB. */
static const uint64_t WINDOW_START = TRACE_FIRST_ADDRESS, WINDOW_SIZE = UINT64_C(0x300000000000);

/* A watched program's allocations lie elsewhere, and close together. They share chunks, which stay mapped. */
enum { CHUNK_SIZE = 32 << 20 };

struct range {
    cu_address real;
    enum { RANGE_MAPPED, RANGE_IN_CHUNKS, RANGE_ALLOCATED, RANGE_VARIABLE } kind;
};

struct gpu_memory gpu_memory_new(struct gpu *gpu)
{
    return (struct gpu_memory){gpu, interval_map_new(), g_hash_table_new(NULL, NULL), 0, WINDOW_NOT_TRIED};
}

static size_t mapped_size(uint64_t size)
{
    return (MAX(size, 1) + ALLOCATION_ALIGNMENT - 1) / ALLOCATION_ALIGNMENT * ALLOCATION_ALIGNMENT;
}

/* The mapping keeps the physical memory alive, so its handle can go at once. */
static bool map_new_memory(struct gpu *gpu, cu_address address, size_t size)
{
    struct cu_location location = {CU_LOCATION_DEVICE, gpu->device};
    struct cu_allocation_properties properties = {.type = CU_MEMORY_PINNED, .location = location};
    unsigned long long physical = 0;
    if (!CALL(gpu, NULL, cuMemCreate, &physical, size, &properties, 0))
        return false;
    bool is_mapped = CALL(gpu, NULL, cuMemMap, address, size, 0, physical, 0);
    CALL(gpu, NULL, cuMemRelease, physical);
    struct cu_access access = {location, CU_ACCESS_READ_WRITE};
    bool is_usable = is_mapped && CALL(gpu, NULL, cuMemSetAccess, address, size, &access, 1);
    if (is_mapped && !is_usable)
        CALL(gpu, NULL, cuMemUnmap, address, size);
    return is_usable;
}

static bool reserve_window(struct gpu *gpu)
{
    cu_address reserved = 0;
    if (!CALL(gpu, NULL, cuMemAddressReserve, &reserved, WINDOW_SIZE, ALLOCATION_ALIGNMENT, WINDOW_START, 0))
        return false;
    if (reserved != WINDOW_START)
        CALL(gpu, NULL, cuMemAddressFree, reserved, WINDOW_SIZE);
    return reserved == WINDOW_START;
}

static bool map_at(struct gpu_memory *memory, cu_address wanted, size_t size)
{
    if (memory->window == WINDOW_NOT_TRIED)
        memory->window = reserve_window(memory->gpu) ? WINDOW_RESERVED : WINDOW_REFUSED;
    bool fits = wanted % ALLOCATION_ALIGNMENT == 0 && wanted - WINDOW_START < WINDOW_SIZE;
    return memory->window == WINDOW_RESERVED && fits && map_new_memory(memory->gpu, wanted, size);
}

static bool map_chunk(struct gpu *gpu, cu_address chunk)
{
    cu_address reserved = 0;
    if (!CALL(gpu, NULL, cuMemAddressReserve, &reserved, CHUNK_SIZE, CHUNK_SIZE, chunk, 0))
        return false;
    if (reserved == chunk && map_new_memory(gpu, chunk, CHUNK_SIZE))
        return true;
    CALL(gpu, NULL, cuMemAddressFree, reserved, CHUNK_SIZE);
    return false;
}

static bool map_in_chunks(struct gpu_memory *memory, cu_address address, size_t size)
{
    for (cu_address chunk = address - address % CHUNK_SIZE; chunk < address + size; chunk += CHUNK_SIZE) {
        if (!g_hash_table_contains(memory->chunks, GSIZE_TO_POINTER(chunk)) && !map_chunk(memory->gpu, chunk))
            return false;
        g_hash_table_add(memory->chunks, GSIZE_TO_POINTER(chunk));
    }
    return true;
}

static void unmap_chunk(void *chunk, G_GNUC_UNUSED void *value, void *context)
{
    struct gpu *gpu = context;
    gpu->broken = gpu->broken || !CALL(gpu, NULL, cuMemUnmap, GPOINTER_TO_SIZE(chunk), CHUNK_SIZE) ||
                  !CALL(gpu, NULL, cuMemAddressFree, GPOINTER_TO_SIZE(chunk), CHUNK_SIZE);
}

static bool is_moved(const struct range *range)
{
    return range->kind == RANGE_ALLOCATED || range->kind == RANGE_VARIABLE;
}

static void add_range(struct gpu_memory *memory, uint64_t address, uint64_t size, struct range range)
{
    interval_map_insert(&memory->ranges, (struct interval){address, size, g_memdup2(&range, sizeof range)});
    memory->moved_count += is_moved(&range);
}

bool gpu_memory_allocate(struct gpu_memory *memory, const struct allocation *allocation, GError **error)
{
    bool is_ours = allocation->address - WINDOW_START < WINDOW_SIZE;
    struct range range = {allocation->address, is_ours ? RANGE_MAPPED : RANGE_IN_CHUNKS};
    if (is_ours ? !map_at(memory, allocation->address, mapped_size(allocation->size))
                : !map_in_chunks(memory, allocation->address, allocation->size)) {
        range.kind = RANGE_ALLOCATED;
        if (!CALL(memory->gpu, error, cuMemAlloc, &range.real, MAX(allocation->size, 1)))
            return false;
    }
    add_range(memory, allocation->address, allocation->size, range);
    return true;
}

void gpu_memory_add_variable(struct gpu_memory *memory, const struct module_variable *variable,
                             cu_address real)
{
    add_range(memory, variable->address, variable->size, (struct range){real, RANGE_VARIABLE});
}

static bool free_on_gpu(struct gpu *gpu, const struct interval *interval, GError **error)
{
    const struct range *range = interval->value;
    size_t size = mapped_size(interval->size);
    if (range->kind == RANGE_MAPPED)
        return CALL(gpu, error, cuMemUnmap, range->real, size);
    return range->kind != RANGE_ALLOCATED || CALL(gpu, error, cuMemFree, range->real);
}

bool gpu_memory_release(struct gpu_memory *memory, uint64_t address, GError **error)
{
    const struct interval *interval = interval_starting_at(&memory->ranges, address);
    struct range *range = interval ? interval->value : NULL;
    if (!range || range->kind == RANGE_VARIABLE)
        return fail(error, "no allocation starts at address 0x%" G_GINT64_MODIFIER "x", address);
    if (!free_on_gpu(memory->gpu, interval, error))
        return false;
    memory->moved_count -= is_moved(range);
    g_free(range);
    interval_map_remove(&memory->ranges, address);
    return true;
}

void gpu_memory_clear(struct gpu_memory *memory)
{
    FOR_EACH_INTERVAL(interval, &memory->ranges)
    memory->gpu->broken = memory->gpu->broken || !free_on_gpu(memory->gpu, interval, NULL);
    if (memory->window == WINDOW_RESERVED && !memory->gpu->broken)
        CALL(memory->gpu, NULL, cuMemAddressFree, WINDOW_START, WINDOW_SIZE);
    g_hash_table_foreach(memory->chunks, unmap_chunk, memory->gpu);
    g_hash_table_unref(memory->chunks);
    interval_map_clear(&memory->ranges, g_free);
}

static cu_address real_address(const struct interval *interval, uint64_t address)
{
    return ((const struct range *)interval->value)->real + (address - interval->start);
}

bool gpu_memory_translate(const struct gpu_memory *memory, uint64_t address, size_t size, cu_address *real,
                          GError **error)
{
    const struct interval *interval = interval_holding(&memory->ranges, address);
    if (!interval || size > interval->size - (address - interval->start))
        return fail(error, "the %zu bytes at address 0x%" G_GINT64_MODIFIER "x lie in no one allocation",
                    size, address);
    *real = real_address(interval, address);
    return true;
}

struct gpu_range gpu_memory_range_at(const struct gpu_memory *memory, uint64_t address)
{
    const struct interval *interval = interval_holding(&memory->ranges, address);
    return (struct gpu_range){real_address(interval, interval->start), interval->size};
}

/* A pointer may lie a little outside its array, as one past the end does. */
GBytes *gpu_memory_translate_parameters(const struct gpu_memory *memory, GBytes *parameters)
{
    enum { MARGIN = ALLOCATION_ALIGNMENT / 2 };
    if (memory->moved_count == 0)
        return g_bytes_ref(parameters);
    size_t size = g_bytes_get_size(parameters);
    uint64_t *words = g_memdup2(g_bytes_get_data(parameters, NULL), size);
    for (size_t i = 0; i < size / sizeof *words; i++) {
        const struct interval *nearest = interval_nearest(&memory->ranges, words[i]);
        if (interval_distance(nearest, words[i]) < MARGIN)
            words[i] = real_address(nearest, words[i]);
    }
    return g_bytes_new_take(words, size);
}
