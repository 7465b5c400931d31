/* The watched program's device memory: what exists, what is moved, and what has changed. */
#include "watch/watcher.h"

struct watched_region *region_holding(const struct watch *watch, uint64_t address)
{
    const struct interval *found = interval_holding(&watch->regions, address);
    return found ? found->value : NULL;
}

struct watched_memory watch_memory_at(const struct watch *watch, uint64_t address)
{
    const struct watched_region *region = region_holding(watch, address);
    return region ? region->memory : (struct watched_memory){0};
}

bool watch_may_have_missed_writes(const struct watch *watch, int allocation)
{
    return g_hash_table_contains(watch->blurred, GINT_TO_POINTER(allocation));
}

const uint8_t *regions_read(struct device *device, uint64_t address, size_t size, GError **error)
{
    struct watch *watch = (struct watch *)device;
    const struct watched_region *region = region_holding(watch, address);
    g_clear_pointer(&watch->last_read, g_bytes_unref);
    if (!region) {
        fail(error, "the program has unloaded a module whose variables are still needed");
        return NULL;
    }
    struct device_range range = {region->context, address, size};
    watch->last_read = watch_command(watch, COMMAND_READ, &range, sizeof range, NULL, error);
    if (watch->last_read && g_bytes_get_size(watch->last_read) != size && !fail_as_garbled(error))
        return NULL;
    return watch->last_read ? g_bytes_get_data(watch->last_read, NULL) : NULL;
}

static bool tell_allocation(struct watch *watch, struct watched_region *region, GError **error)
{
    struct allocation *allocation = &region->allocation;
    allocation->number = watch->allocation_count++;
    allocation_ensure_name(allocation);
    allocation->is_zeroed = region->kind != REGION_DEVICE;
    region->is_in_trace = true;
    struct event event = {.kind = EVENT_ALLOCATE, .origin = region->origin, .allocation = *allocation};
    return watch_tell(watch, &event, error);
}

/* A program may open the same memory to several devices. Any other memory in the way is gone, since the
 * driver gives its addresses out again. */
bool regions_allocate(struct watch *watch, struct watched_region region, GError **error)
{
    uint64_t address = region.allocation.address, size = region.allocation.size;
    bool is_known = region.kind == REGION_MAPPED && interval_overlapping(&watch->regions, address, size);
    if (size == 0 || is_known)
        return true;
    if (!regions_release(watch, address, size, error))
        return false;
    struct watched_region *kept = g_memdup2(&region, sizeof region);
    interval_map_insert(&watch->regions, (struct interval){address, size, kept});
    watch->is_hash_stale |= region.kind != REGION_DEVICE;
    return region.kind == REGION_PINNED || region.owner || tell_allocation(watch, kept, error);
}

static bool release(struct watch *watch, struct watched_region *region, GError **error)
{
    struct event event = {.kind = EVENT_FREE, .freed = region->allocation.address};
    bool is_allocation = region->is_in_trace && !region->owner;
    interval_map_remove(&watch->regions, event.freed);
    g_free(region);
    return !is_allocation || watch_tell(watch, &event, error);
}

bool regions_release(struct watch *watch, uint64_t address, uint64_t size, GError **error)
{
    for (const struct interval *found; (found = interval_overlapping(&watch->regions, address, size));)
        if (!release(watch, found->value, error))
            return false;
    return true;
}

bool regions_release_owned(struct watch *watch, uint64_t handle, GError **error)
{
    for (const struct interval *found = interval_from(&watch->regions, 0); found;) {
        struct watched_region *region = found->value;
        uint64_t next = found->start + 1;
        if ((region->context == handle || region->owner == handle) && !release(watch, region, error))
            return false;
        found = interval_from(&watch->regions, next);
    }
    return true;
}

static uint64_t extent_of(struct area area)
{
    return (area.rows - 1) * area.pitch + area.row_size;
}

/* The rows without their gaps, as the device holds them now. */
static GBytes *read_area(struct watch *watch, struct area area, GError **error)
{
    const uint8_t *bytes = regions_read(&watch->device, area.address, extent_of(area), error);
    if (!bytes || area.rows == 1)
        return bytes ? g_steal_pointer(&watch->last_read) : NULL;
    uint8_t *packed = g_malloc(area.rows * area.row_size);
    for (uint64_t row = 0; row < area.rows; row++)
        memcpy(packed + row * area.row_size, bytes + row * area.pitch, area.row_size);
    return g_bytes_new_take(packed, area.rows * area.row_size);
}

static void note_written(struct watch *watch, struct watched_region *region, struct area area)
{
    uint64_t end = area.address - region->allocation.address + extent_of(area);
    region->memory.used_size = MAX(region->memory.used_size, end);
    region->is_explained = watch->is_hash_stale = true;
}

static bool tell_with_bytes(struct watch *watch, struct event event, GError **error)
{
    g_autoptr(GBytes) bytes = event.bytes = read_area(watch, event.area, error);
    return bytes && (event.kind == EVENT_READ || watch_foretell(watch, &event, error)) &&
           watch_tell(watch, &event, error);
}

bool regions_adopt(struct watch *watch, struct watched_region *region, GError **error)
{
    struct area whole = area_of_range(region->allocation.address, region->allocation.size);
    region->is_in_trace = true;
    note_written(watch, region, whole);
    return tell_with_bytes(watch, (struct event){.kind = EVENT_WRITE, .is_implicit = true, .area = whole},
                           error);
}

/* NULL for the host's memory, and for an area that leaves its region. */
static struct watched_region *device_region_of(const struct watch *watch, struct area area)
{
    struct watched_region *region = region_holding(watch, area.address);
    bool is_within = region && area.pitch >= area.row_size &&
                     area.address - region->allocation.address + extent_of(area) <= region->allocation.size;
    return is_within && region->is_in_trace ? region : NULL;
}

static struct area area_at(const struct transfer_notice *transfer, uint64_t address, uint64_t pitch)
{
    return (struct area){address, transfer->row_size, transfer->rows,
                         transfer->rows > 1 ? pitch : transfer->row_size};
}

/* The transfer is done, so the device has the bytes of both a write and a read. */
bool regions_transfer(struct watch *watch, const struct transfer_notice *transfer, struct location origin,
                      GError **error)
{
    if (transfer->rows == 0 || transfer->row_size == 0)
        return true;
    struct area to = area_at(transfer, transfer->to, transfer->to_pitch);
    struct area from = area_at(transfer, transfer->from, transfer->from_pitch);
    struct watched_region *target = device_region_of(watch, to);
    bool has_source = !transfer->is_fill && device_region_of(watch, from);
    const struct watched_region *touched = region_holding(watch, to.address);
    if (!target && touched && touched->is_in_trace)
        regions_note_unseen_writer(watch);
    if (!target)
        return !has_source ||
               tell_with_bytes(watch, (struct event){.kind = EVENT_READ, .origin = origin, .area = from},
                               error);
    note_written(watch, target, to);
    if (transfer->is_fill)
        return watch_tell(
            watch, &(struct event){.kind = EVENT_FILL, .origin = origin, .fill = {to, transfer->pattern}},
            error);
    if (has_source && region_holding(watch, from.address)->kind == REGION_DEVICE)
        return watch_tell(watch, &(struct event){.kind = EVENT_COPY, .origin = origin, .copy = {to, from}},
                          error);
    return tell_with_bytes(watch, (struct event){.kind = EVENT_WRITE, .origin = origin, .area = to}, error);
}

static void blur_all(struct watch *watch)
{
    FOR_EACH_INTERVAL(interval, &watch->regions)
    g_hash_table_add(watch->blurred,
                     GINT_TO_POINTER(((struct watched_region *)interval->value)->allocation.number));
}

void regions_note_unseen_writer(struct watch *watch)
{
    watch->is_hash_stale = watch->has_unseen_writer = true;
    blur_all(watch);
}

/* Hashes the regions of one context, and marks those that have changed as written. */
static bool hash_context(struct watch *watch, uint64_t context, GError **error)
{
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct device_range));
    FOR_EACH_INTERVAL(interval, &watch->regions)
    {
        const struct watched_region *region = interval->value;
        if (region->is_in_trace && region->context == context)
            g_array_append_val(ranges, ((struct device_range){context, interval->start, interval->size}));
    }
    g_autoptr(GBytes) answer = watch_command(watch, COMMAND_DIGEST, ranges->data,
                                             ranges->len * sizeof(struct device_range), NULL, error);
    if (!answer)
        return false;
    if (g_bytes_get_size(answer) != ranges->len * sizeof(struct digest))
        return fail_as_garbled(error);
    const struct digest *digests = g_bytes_get_data(answer, NULL);
    for (guint i = 0; i < ranges->len; i++) {
        const struct device_range *range = &g_array_index(ranges, struct device_range, i);
        struct watched_memory *memory = &region_holding(watch, range->address)->memory;
        *memory = (struct watched_memory){
            .digest = digests[i],
            .used_size = MAX(memory->used_size, MIN(digests[i].used_words * sizeof(uint64_t), range->size)),
            .is_written = digests[i].sum != memory->digest.sum};
    }
    return true;
}

static bool hash_all(struct watch *watch, GError **error)
{
    g_autoptr(GHashTable) contexts = g_hash_table_new(NULL, NULL);
    watch->is_hash_stale = false;
    FOR_EACH_INTERVAL(interval, &watch->regions)
    {
        const struct watched_region *region = interval->value;
        /* The host or another process may store to it at any time. */
        watch->is_hash_stale |= region->is_in_trace && region->kind != REGION_DEVICE;
        if (region->is_in_trace && g_hash_table_add(contexts, GSIZE_TO_POINTER(region->context)) &&
            !hash_context(watch, region->context, error))
            return false;
    }
    return true;
}

/* The region that a word of the parameters points into, or NULL. */
static struct watched_region *given_region(const struct watch *watch, size_t word)
{
    return region_holding(watch, ((const uint64_t *)g_bytes_get_data(watch->launch.bytes, NULL))[word]);
}

static size_t parameter_words(const struct watch *watch)
{
    return g_bytes_get_size(watch->launch.bytes) / sizeof(uint64_t);
}

bool regions_before_launch(struct watch *watch, GError **error)
{
    for (size_t word = 0; word < parameter_words(watch) && watch->launch.launch.module != OPAQUE_MODULE;
         word++) {
        struct watched_region *region = given_region(watch, word);
        if (region && !region->is_in_trace &&
            !(tell_allocation(watch, region, error) && regions_adopt(watch, region, error)))
            return false;
    }
    if (!watch->is_hash_stale)
        return true;
    if (!hash_all(watch, error))
        return false;
    FOR_EACH_INTERVAL(interval, &watch->regions)
    {
        struct watched_region *region = interval->value;
        bool is_explained =
            region->is_explained && !watch->has_unseen_writer && region->kind == REGION_DEVICE;
        region->is_explained = false;
        struct event change = {.kind = EVENT_RESTART, .area = area_of_range(interval->start, interval->size)};
        if (region->memory.is_written && !is_explained && !watch_tell(watch, &change, error))
            return false;
    }
    watch->has_unseen_writer = false;
    return true;
}

/* The host may look at what a launch has left in memory that they share, with no call to show it. */
static bool tell_implicit_reads(struct watch *watch, GError **error)
{
    FOR_EACH_INTERVAL(interval, &watch->regions)
    {
        const struct watched_region *region = interval->value;
        struct event read = {.kind = EVENT_READ,
                             .is_implicit = true,
                             .origin = watch->launch.origin,
                             .area = area_of_range(interval->start, interval->size)};
        bool is_shared = region->kind == REGION_MANAGED || region->kind == REGION_PINNED;
        if (is_shared && region->memory.is_written && !watch_tell(watch, &read, error))
            return false;
    }
    return true;
}

/* A kernel that stores zeros in new memory changes no hash, so the first to be given an array counts as its
 * writer. */
static void note_first_uses(struct watch *watch)
{
    for (size_t word = 0; word < parameter_words(watch); word++) {
        struct watched_region *region = given_region(watch, word);
        if (!region)
            continue;
        region->memory.is_written |= !region->was_given && region->memory.used_size == 0;
        region->was_given = true;
    }
}

bool regions_after_launch(struct watch *watch, GError **error)
{
    if (!watch->has_faulted && !hash_all(watch, error))
        return false;
    if (watch->launch.launch.module == OPAQUE_MODULE)
        blur_all(watch);
    else
        note_first_uses(watch);
    return watch_tell(watch, &watch->launch, error) && tell_implicit_reads(watch, error);
}
