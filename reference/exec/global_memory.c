#include "exec/global_memory.h"

#include "machine.h"

#include <string.h>

enum { QUARANTINE_LENGTH = 1 << 12 };

/* An index of 32 bits into an array of 16-byte elements reaches this far. */
static const uint64_t LONGEST_OVERRUN = UINT64_C(1) << 36;

static void region_free(void *region)
{
    region_clear(region);
    g_free(region);
}

void global_memory_init(struct global_memory *memory, size_t tail_words)
{
    *memory = (struct global_memory){.live = interval_map_new(),
                                     .freed = interval_map_new(),
                                     .spare = g_ptr_array_new_with_free_func(region_free),
                                     .nowhere = {.space = SPACE_GENERIC, .array = -1},
                                     .tail_words = tail_words};
}

void global_memory_clear(struct global_memory *memory)
{
    interval_map_clear(&memory->live, region_free);
    interval_map_clear(&memory->freed, NULL);
    g_queue_clear_full(&memory->quarantine, region_free);
    g_ptr_array_unref(memory->spare);
}

struct region *global_memory_add(struct global_memory *memory, struct region form, bool is_unwritten,
                                 GError **error)
{
    bool wraps_round = form.address + form.size < form.address;
    if (wraps_round || interval_overlapping(&memory->live, form.address, form.size)) {
        fail(error, "%s would overlap other memory", form.name);
        return NULL;
    }
    GPtrArray *spare = memory->spare;
    struct region *region =
        spare->len ? g_ptr_array_steal_index(spare, spare->len - 1) : g_new(struct region, 1);
    *region = form;
    region->shadow.is_sparse = memory->has_source;
    if (!region_allocate(region, form.size, memory->tail_words, is_unwritten)) {
        region_clear(region);
        region->size = 0;
        g_ptr_array_add(spare, region);
        fail(error, "not enough memory for %s (%zu bytes) on the CPU", form.name, form.size);
        return NULL;
    }
    if (is_unwritten && !memory->has_source)
        memset(region->states, NEVER_WRITTEN, region->size);
    if (memory->has_source) {
        region->starts_unwritten = is_unwritten;
        region->is_fetched = g_new0(atomic_bool, region->size / FETCHED_PAGE_BYTES + 1);
        region->has_tails = memory->tail_words > 0;
    }
    interval_map_insert(&memory->live, (struct interval){region->address, region->size, region});
    return region;
}

static void end_oldest_quarantine(struct global_memory *memory)
{
    struct region *oldest = g_queue_pop_head(&memory->quarantine);
    const struct interval *known = interval_starting_at(&memory->freed, oldest->address);
    if (known && known->value == oldest)
        interval_map_remove(&memory->freed, oldest->address);
    g_ptr_array_add(memory->spare, oldest);
}

void global_memory_remove(struct global_memory *memory, struct region *region, const char *freed_name)
{
    interval_map_remove(&memory->live, region->address);
    interval_map_insert(&memory->freed, (struct interval){region->address, MAX(region->size, 1), region});
    region_clear(region);
    *region = (struct region){
        .name = freed_name, .space = region->space, .array = region->array, .address = region->address};
    g_queue_push_tail(&memory->quarantine, region);
    if (memory->quarantine.length > QUARANTINE_LENGTH)
        end_oldest_quarantine(memory);
}

struct region *global_memory_holding(const struct global_memory *memory, uint64_t address, size_t size)
{
    const struct interval *found = interval_holding(&memory->live, address);
    return found && size <= found->size - (address - found->start) ? found->value : NULL;
}

struct region *global_memory_near(struct global_memory *memory, uint64_t address)
{
    const struct interval *nearest = interval_nearest(&memory->live, address);
    uint64_t distance = nearest ? interval_distance(nearest, address) : UINT64_MAX;
    const struct interval *freed = distance ? interval_holding(&memory->freed, address) : NULL;
    if (freed)
        return freed->value;
    return nearest && distance <= LONGEST_OVERRUN ? nearest->value : &memory->nowhere;
}
