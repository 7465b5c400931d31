/* An asynchronous copy is done at once, but stays *pending* until the host has waited for it. By then the
 * bytes that it read must be unchanged, and the pages that it wrote must be untouched.
 *
 * Touches are seen without a signal handler. The host's copy is a shared mapping, whose pages keep their
 * contents when they are taken out of the page table; /proc/self/pagemap then shows which ones have come
 * back.
 *
 * To know when the host has waited, each pending copy has the set of streams and the set of tokens that come
 * after it. Streams may share a place in a set, and so may events, which can only end the watch early. */
#include "watch.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_PENDING = 64, SET_SIZE = 64 };

struct pending_copy {
    char *bytes, *address; /* on the host, and on the device */
    size_t size;
    bool is_written;
    uint64_t hash; /* of bytes that it reads */
    uint32_t stream, site;
    uint64_t later_streams, later_tokens;
};

static struct pending_copy pending[MOST_PENDING];
static size_t pending_count;

static size_t page_size(void)
{
    return (size_t)getpagesize();
}

/* Pages that are locked in memory stay. */
bool pages_forget(char *bytes, size_t size)
{
    return madvise(bytes, size, MADV_DONTNEED) == 0 && !page_is_touched(bytes);
}

bool page_is_touched(const char *byte)
{
    enum { PRESENT_BIT = 63 };
    static int page_map = -1;
    uint64_t entry = 0;
    if (page_map < 0)
        page_map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    off_t place = (off_t)((uintptr_t)byte / page_size() * sizeof entry);
    return pread(page_map, &entry, sizeof entry, place) == sizeof entry && entry >> PRESENT_BIT;
}

/* Writes are only told of memory whose copy on the device is not in use, where a zero changes nothing. */
void watch_report(const char *address, bool is_write, uint32_t stream, uint32_t site)
{
    char byte = 0;
    struct message request = {.kind = is_write ? REQUEST_WRITE : REQUEST_READ,
                              .site = site,
                              .stream = stream,
                              .address = (uintptr_t)address,
                              .size = 1};
    if (is_write)
        connection_send(request, &byte, 1);
    else
        connection_receive(&byte, connection_ask(request, NULL, 0).payload_size);
}

static uint64_t hash_of(const char *bytes, size_t size)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, size - at < sizeof word ? size - at : sizeof word);
        hash = hash_with(hash, word);
    }
    return hash;
}

/* The first of the copy's bytes in a page that the host has touched, or NULL. */
static const char *first_touched(const struct pending_copy *copy)
{
    for (size_t at = 0; at < copy->size; at += page_size())
        if (page_is_touched(copy->bytes + at))
            return copy->bytes + at;
    return NULL;
}

/* A race is told as two accesses that nothing orders: the copy's in its stream, and the host's. */
static void settle(size_t index)
{
    struct pending_copy copy = pending[index];
    pending[index] = pending[--pending_count];
    const char *place = copy.is_written ? first_touched(&copy) : copy.bytes;
    if (copy.is_written)
        madvise(copy.bytes, copy.size, MADV_NORMAL);
    if (!place || (!copy.is_written && hash_of(copy.bytes, copy.size) == copy.hash))
        return;
    const char *address = copy.address + (place - copy.bytes);
    watch_report(address, copy.is_written, copy.stream, copy.site);
    watch_report(address, !copy.is_written, STREAM_OF_HOST, NO_SITE);
}

void watch_settle(const char *bytes, size_t size)
{
    for (size_t i = pending_count; i-- > 0;) {
        uintptr_t begin = (uintptr_t)pending[i].bytes;
        if (begin < (uintptr_t)bytes + size && (uintptr_t)bytes < begin + pending[i].size)
            settle(i);
    }
}

/* Only pages that hold nothing else can tell of a touch. Advice that differs from their neighbours' makes
 * them a mapping of their own, so that a touch of a neighbour does not bring them back too. */
static bool watch_pages(struct pending_copy *copy, const struct runtime_allocation *allocation)
{
    size_t offset = (size_t)(copy->bytes - allocation->host), end = offset + copy->size;
    size_t first = round_up(offset, page_size());
    end = end == allocation->size ? end : end / page_size() * page_size();
    if (allocation->kind != MEMORY_PINNED || first >= end)
        return false;
    copy->bytes = allocation->host + first;
    copy->size = end - first;
    return madvise(copy->bytes, copy->size, MADV_RANDOM) == 0 && pages_forget(copy->bytes, copy->size);
}

void watch_copy(char *bytes, size_t size, bool is_written, uint32_t stream)
{
    const struct runtime_allocation *allocation = mirror_overlapping(bytes, 1);
    if (!device_facts.wants_sites || !allocation || pending_count == MOST_PENDING)
        return;
    struct pending_copy copy = {.bytes = bytes,
                                .size = size,
                                .is_written = is_written,
                                .stream = stream,
                                .site = site_current(),
                                .later_streams = UINT64_C(1) << stream % SET_SIZE};
    if (is_written && !watch_pages(&copy, allocation))
        return;
    copy.hash = is_written ? 0 : hash_of(bytes, size);
    copy.address = allocation->address + (copy.bytes - allocation->host);
    pending[pending_count++] = copy;
}

void watch_order(enum request_kind kind, uint32_t stream, uint32_t token)
{
    uint64_t stream_bit = UINT64_C(1) << stream % SET_SIZE,
             token_bit = token == PASSING_TOKEN ? 1 : UINT64_C(2) << token % (SET_SIZE - 1);
    for (size_t i = pending_count; i-- > 0;) {
        struct pending_copy *copy = &pending[i];
        if (kind == REQUEST_SIGNAL && (copy->later_streams & stream_bit))
            copy->later_tokens |= token_bit;
        else if (kind == REQUEST_SIGNAL && token == PASSING_TOKEN)
            copy->later_tokens &= ~token_bit;
        else if (kind == REQUEST_AWAIT && (copy->later_tokens & token_bit) && stream == STREAM_OF_HOST)
            settle(i);
        else if (kind == REQUEST_AWAIT && (copy->later_tokens & token_bit))
            copy->later_streams |= stream_bit;
    }
}

/* A program that forgets to wait may well exit without doing so. Another thread may be in a call by then. */
__attribute__((destructor)) static void settle_at_exit(void)
{
    if (!device_facts.wants_sites || !entry_try_lock())
        return;
    if (connection_open() == cudaSuccess) {
        watch_settle(NULL, SIZE_MAX);
        mirrors_fetch_if_touched();
    }
    entry_unlock();
}
