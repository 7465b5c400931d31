#include "watch.h"

#include <search.h>
#include <sys/mman.h>

static void *by_address; /* a tsearch tree */
static char *lowest, *highest;
static size_t device_bytes;

/* Allocations do not overlap, so one that overlaps the key is equal to it. */
static int compare_ranges(const void *a, const void *b)
{
    const struct runtime_allocation *first = a, *second = b;
    if ((uintptr_t)first->address + first->size <= (uintptr_t)second->address)
        return -1;
    return (uintptr_t)second->address + second->size <= (uintptr_t)first->address;
}

struct runtime_allocation *allocation_holding(const void *pointer)
{
    struct runtime_allocation **found = tfind(
        &(struct runtime_allocation){.address = (char *)pointer, .size = 1}, &by_address, compare_ranges);
    return found ? *found : mirror_overlapping(pointer, 1);
}

size_t allocation_offset(const struct runtime_allocation *allocation, const char *pointer)
{
    uintptr_t offset = (uintptr_t)pointer - (uintptr_t)allocation->address;
    return offset < allocation->size ? offset : (size_t)(pointer - allocation->host);
}

bool is_device_address(const void *pointer)
{
    return (uintptr_t)pointer >= (uintptr_t)lowest && (uintptr_t)pointer < (uintptr_t)highest;
}

size_t allocations_device_bytes(void)
{
    return device_bytes;
}

static struct runtime_allocation *add(struct runtime_allocation given)
{
    struct runtime_allocation *allocation = duplicated(&given, sizeof given);
    tsearch(allocation, &by_address, compare_ranges);
    if (!lowest || given.address < lowest)
        lowest = given.address;
    if (given.address + given.size > highest)
        highest = given.address + given.size;
    if (allocation->host)
        mirror_add(allocation);
    return allocation;
}

/* The host's copy has the device's address, so that a pointer means the same on both. Only a shared mapping
 * can be watched. */
static bool map_host_copy(char *address, size_t size)
{
    int sharing = device_facts.wants_sites ? MAP_SHARED : MAP_PRIVATE;
    return mmap(address, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
                0) == address;
}

static void release(char *address, uint32_t stream_number)
{
    struct message request = {
        .kind = REQUEST_FREE, .site = site_current(), .stream = stream_number, .address = (uintptr_t)address};
    connection_send(request, NULL, 0);
}

struct runtime_allocation *allocation_new(enum memory_kind kind, size_t size, const void *holder, char *host)
{
    struct stack_frame frames[MOST_FRAMES];
    size_t count = device_facts.wants_sites ? site_frames(frames) : 0;
    struct message request = {.kind = REQUEST_ALLOCATE,
                              .site = site_current(),
                              .object = kind,
                              .source = (uintptr_t)holder,
                              .size = size};
    char *address = (char *)(uintptr_t)connection_ask(request, frames, count * sizeof *frames).value;
    if (!address)
        return NULL;
    if (kind == MEMORY_MANAGED || kind == MEMORY_PINNED) {
        if (!map_host_copy(address, size)) {
            release(address, STREAM_OF_HOST);
            return NULL;
        }
        host = address;
    }
    device_bytes += kind == MEMORY_DEVICE ? size : 0;
    struct runtime_allocation *allocation =
        add((struct runtime_allocation){.address = address, .size = size, .kind = kind, .host = host});
    if (kind == MEMORY_MANAGED)
        mirror_expose(allocation);
    return allocation;
}

void allocation_add_variable(char *address, size_t size, bool is_managed)
{
    if (size == 0 || allocation_holding(address))
        return;
    if (is_managed && !map_host_copy(address, size))
        connection_lack("a __managed__ variable on this device");
    struct runtime_allocation *allocation = add((struct runtime_allocation){
        .address = address, .size = size, .kind = MEMORY_VARIABLE, .host = is_managed ? address : NULL});
    if (is_managed) {
        mirror_expose(allocation);
        allocation->is_stale = true; /* it has its first value on the device */
        mirrors_fetch();
    }
}

void allocation_free(struct runtime_allocation *allocation, uint32_t stream_number)
{
    if (allocation->host)
        watch_settle(allocation->host, allocation->size);
    release(allocation->address, stream_number);
    device_bytes -= allocation->kind == MEMORY_DEVICE ? allocation->size : 0;
    tdelete(allocation, &by_address, compare_ranges);
    if (allocation->host)
        mirror_remove(allocation);
    if (allocation->host == allocation->address)
        munmap(allocation->host, allocation->size);
    free(allocation);
}

void allocations_free_all(void)
{
    /* A key that spans the whole address space finds some allocation while there is one. */
    const struct runtime_allocation any = {.size = UINTPTR_MAX};
    void *variables = NULL;
    for (struct runtime_allocation **found; (found = tfind(&any, &by_address, compare_ranges));) {
        struct runtime_allocation *allocation = *found;
        if (allocation->kind == MEMORY_VARIABLE) {
            tsearch(allocation, &variables, compare_ranges);
            tdelete(allocation, &by_address, compare_ranges);
        } else {
            allocation_free(allocation, STREAM_OF_HOST);
        }
    }
    by_address = variables;
}
