/* Managed, pinned and registered memory has a copy on the host and one on the device. They are kept in step
 * by comparison, with no page faults and no signal handler.
 *
 * A third copy, `agreed`, holds the bytes as they were when the two last agreed. Where the host's copy
 * differs from it, the host has written; those words are sent before the device next works. Where the
 * device's copy differs from it, a kernel has written; those bytes are fetched when the host next waits. So
 * each side may write its own part of one allocation at the same time.
 *
 * Most pinned memory only serves copies. It is left out until it is exposed, which is when the program asks
 * for its device pointer or a pointer into it travels to the device. */
#include "watch.h"

#include <unistd.h>

enum {
    WORD = sizeof(uint64_t),
    BLOCK = 512,
    FETCHED_AT_ONCE = 1 << 24,
    SMALL_MIRROR = 1 << 12,
};

static struct runtime_allocation *mirrors;

void mirror_add(struct runtime_allocation *allocation)
{
    allocation->next_mirror = mirrors;
    mirrors = allocation;
}

void mirror_remove(struct runtime_allocation *allocation)
{
    struct runtime_allocation **link = &mirrors;
    while (*link != allocation)
        link = &(*link)->next_mirror;
    *link = allocation->next_mirror;
    free(allocation->agreed);
}

struct runtime_allocation *mirror_overlapping(const void *pointer, size_t size)
{
    uintptr_t begin = (uintptr_t)pointer;
    for (struct runtime_allocation *mirror = mirrors; mirror; mirror = mirror->next_mirror)
        if (begin < (uintptr_t)mirror->host + mirror->size && (uintptr_t)mirror->host < begin + size)
            return mirror;
    return NULL;
}

/* The device's copy starts as zeros. */
void mirror_expose(struct runtime_allocation *allocation)
{
    if (allocation->agreed)
        return;
    watch_settle(allocation->host, allocation->size);
    allocation->agreed = zeroed(allocation->size);
}

void mirrors_expose_pointees(const void *bytes, size_t size)
{
    bool has_hidden = false;
    for (const struct runtime_allocation *mirror = mirrors; mirror; mirror = mirror->next_mirror)
        has_hidden |= !mirror->agreed;
    for (size_t at = 0; has_hidden && at + WORD <= size; at += WORD) {
        void *pointer;
        memcpy(&pointer, (const char *)bytes + at, WORD);
        struct runtime_allocation *pointee = is_device_address(pointer) ? allocation_holding(pointer) : NULL;
        if (pointee && pointee->host)
            mirror_expose(pointee);
    }
}

static size_t at_most(size_t size, size_t limit)
{
    return size < limit ? size : limit;
}

/* Only bytes that the device changed are stored, since another thread may be writing their neighbours. */
static void merge(char *host, char *agreed, const char *device, size_t size)
{
    for (size_t block = 0; block < size; block += BLOCK) {
        size_t end = at_most(block + BLOCK, size);
        if (memcmp(device + block, agreed + block, end - block) == 0)
            continue;
        for (size_t i = block; i < end; i++)
            if (device[i] != agreed[i])
                host[i] = agreed[i] = device[i];
    }
}

static bool is_touched(const struct runtime_allocation *mirror, size_t begin, size_t size)
{
    for (size_t at = begin; at < begin + size; at += (size_t)getpagesize())
        if (page_is_touched(mirror->host + at))
            return true;
    return false;
}

static bool differs_in_every_float(const char *a, const char *b, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(float))
        if (memcmp(a + at, b + at, at_most(sizeof(float), size - at)) == 0)
            return false;
    return true;
}

/* The host may use its own elements of an allocation while a kernel uses others, and a touch does not tell
 * which it used. So a race is certain only in a cluster of pages all of whose elements the kernel has
 * changed. */
static void report_early_use(const struct runtime_allocation *mirror, size_t begin, const char *device,
                             size_t size)
{
    for (size_t at = 0; at < size; at += PAGE_CLUSTER) {
        size_t length = at_most(PAGE_CLUSTER, size - at);
        if (differs_in_every_float(device + at, mirror->agreed + begin + at, length) &&
            is_touched(mirror, begin + at, length)) {
            watch_report(mirror->address + begin + at, false, STREAM_OF_HOST, NO_SITE);
            return;
        }
    }
}

static void fetch(struct runtime_allocation *mirror)
{
    if (!mirror->is_stale)
        return;
    char *device = resized(NULL, at_most(mirror->size, FETCHED_AT_ONCE));
    for (size_t at = 0; at < mirror->size; at += FETCHED_AT_ONCE) {
        size_t size = at_most(mirror->size - at, FETCHED_AT_ONCE);
        struct message request = {.kind = REQUEST_READ,
                                  .site = site_current(),
                                  .address = (uintptr_t)mirror->address + at,
                                  .size = size,
                                  .is_implicit = true};
        /* After a fault there are no bytes. */
        size = connection_ask(request, NULL, 0).payload_size;
        connection_receive(device, size);
        if (mirror->is_watched)
            report_early_use(mirror, at, device, size);
        merge(mirror->host + at, mirror->agreed + at, device, size);
    }
    free(device);
    mirror->is_stale = mirror->is_watched = false;
}

/* Whether the host has changed the piece of this size at `at`. */
static bool is_changed(const struct runtime_allocation *mirror, size_t at, size_t piece)
{
    return memcmp(mirror->host + at, mirror->agreed + at, at_most(piece, mirror->size - at)) != 0;
}

/* Sends the bytes from the first changed word in [begin, end) to the last. Some between them may be
 * unchanged, so the host's copy must be up to date. */
static void send_run(struct runtime_allocation *mirror, size_t begin, size_t end)
{
    end = round_up(at_most(end, mirror->size), WORD);
    while (begin < end && !is_changed(mirror, begin, WORD))
        begin += WORD;
    while (begin < end && !is_changed(mirror, end - WORD, WORD))
        end -= WORD;
    if (begin == end)
        return;
    fetch(mirror);
    size_t size = at_most(end, mirror->size) - begin;
    memcpy(mirror->agreed + begin, mirror->host + begin, size);
    struct message request = {.kind = REQUEST_WRITE,
                              .site = site_current(),
                              .address = (uintptr_t)mirror->address + begin,
                              .is_implicit = true};
    connection_send(request, mirror->agreed + begin, size);
    mirrors_expose_pointees(mirror->agreed + begin, size);
}

void mirror_send(struct runtime_allocation *mirror)
{
    mirror->is_watched = false;
    for (size_t begin = 0; begin < mirror->size; begin += BLOCK) {
        size_t end = begin;
        while (end < mirror->size && is_changed(mirror, end, BLOCK))
            end += BLOCK;
        if (end > begin)
            send_run(mirror, begin, end);
        begin = end;
    }
}

static size_t count_exposed(void)
{
    size_t count = 0;
    for (const struct runtime_allocation *mirror = mirrors; mirror; mirror = mirror->next_mirror)
        count += mirror->agreed != NULL;
    return count;
}

/* Sending one may expose another. */
void mirrors_send(void)
{
    for (size_t sent = 0; sent < count_exposed();) {
        sent = count_exposed();
        for (struct runtime_allocation *mirror = mirrors; mirror; mirror = mirror->next_mirror)
            if (mirror->agreed)
                mirror_send(mirror);
    }
    for (struct runtime_allocation *mirror = mirrors; mirror; mirror = mirror->next_mirror)
        mirror->is_stale = mirror->agreed != NULL;
}

void mirrors_fetch(void)
{
    for (struct runtime_allocation *mirror = mirrors; mirror; mirror = mirror->next_mirror)
        fetch(mirror);
}

void mirrors_fetch_if_touched(void)
{
    for (struct runtime_allocation *mirror = mirrors; mirror; mirror = mirror->next_mirror)
        if (mirror->is_watched && is_touched(mirror, 0, mirror->size))
            fetch(mirror);
}

void mirrors_follow_launch(bool meets_host)
{
    for (struct runtime_allocation *mirror = mirrors; mirror; mirror = mirror->next_mirror) {
        bool is_managed = mirror->kind == MEMORY_MANAGED || mirror->kind == MEMORY_VARIABLE;
        if (is_managed && device_facts.wants_sites && !meets_host)
            mirror->is_watched = pages_forget(mirror->host, mirror->size);
        else if (meets_host || mirror->size <= SMALL_MIRROR)
            fetch(mirror);
    }
}
