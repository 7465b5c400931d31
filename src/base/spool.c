/* Blocks are cut one after another from segments, each of which is a mapped file. A segment counts its blocks
 * and is unmapped with the last. The first few megabytes come from the heap, so a short run makes no file,
 * and so does whatever the disk has no room for. */
#include "base/spool.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HEAP_ALLOWANCE = 1 << 22, SEGMENT_SIZE = 1 << 25, SWEEP_MICROSECONDS = 2000 };

struct segment {
    uint8_t *start;
    size_t size, used;
    size_t references; /* its blocks, and one while it is the current segment */
};

/* It stands before each block, and keeps that aligned as malloc would. */
struct header {
    struct segment *segment; /* NULL on the heap */
    size_t size;             /* with the header */
};

static struct {
    GMutex lock;
    GList *segments;
    struct segment *current;
    size_t heap_bytes, mapped_bytes;
    bool is_swept;
} spool;

/* A page that has been used stays in the process until memory is short, and batch systems end a job by that
 * count. So a thread lets go of all pages at short intervals, for as long as there are segments. The files
 * keep the bytes. */
static void *sweep(void *unused G_GNUC_UNUSED)
{
    for (bool goes_on = true; goes_on;) {
        g_usleep(SWEEP_MICROSECONDS);
        g_mutex_lock(&spool.lock);
        for (const GList *link = spool.segments; link; link = link->next) {
            const struct segment *segment = link->data;
            madvise(segment->start, segment->size, MADV_DONTNEED);
        }
        goes_on = spool.is_swept = spool.segments != NULL;
        g_mutex_unlock(&spool.lock);
    }
    return NULL;
}

/* The disk's space is claimed at once, since a mapping that finds none later would end the process. */
static struct segment *segment_new(size_t size)
{
    g_autofree char *path = NULL;
    int file = g_file_open_tmp("fpcompare-XXXXXX", &path, NULL);
    if (file < 0)
        return NULL;
    g_unlink(path);
    void *start = posix_fallocate(file, 0, (off_t)size) == 0
                      ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                      : MAP_FAILED;
    close(file);
    if (start == MAP_FAILED)
        return NULL;
    /* With huge pages, a glance through a trace would bring in gigabytes between two sweeps. */
    madvise(start, size, MADV_NOHUGEPAGE);
    struct segment *segment = g_memdup2(&(struct segment){start, size, 0, 1}, sizeof *segment);
    spool.segments = g_list_prepend(spool.segments, segment);
    spool.mapped_bytes += size;
    if (!spool.is_swept)
        g_thread_unref(g_thread_new("spool", sweep, NULL));
    spool.is_swept = true;
    return segment;
}

static void segment_unref(struct segment *segment)
{
    if (!segment || --segment->references > 0)
        return;
    spool.segments = g_list_remove(spool.segments, segment);
    spool.mapped_bytes -= segment->size;
    munmap(segment->start, segment->size);
    g_free(segment);
}

/* NULL if the block is to lie on the heap. Without room on the disk, that takes the next segment's worth. */
static struct segment *segment_with_room(size_t size)
{
    static size_t allowance = HEAP_ALLOWANCE;
    if (spool.current && size <= spool.current->size - spool.current->used)
        return spool.current;
    if (spool.heap_bytes + size <= allowance)
        return NULL;
    segment_unref(spool.current);
    size_t usual_size = MAX(SEGMENT_SIZE, spool.mapped_bytes / 8); /* so that they stay few */
    spool.current = segment_new(MAX(size, usual_size));
    if (!spool.current)
        allowance = spool.heap_bytes + size + SEGMENT_SIZE;
    return spool.current;
}

void *spool_alloc(size_t size)
{
    size = (size + 2 * sizeof(struct header) - 1) / sizeof(struct header) * sizeof(struct header);
    g_mutex_lock(&spool.lock);
    struct segment *segment = segment_with_room(size);
    struct header *header = NULL;
    if (segment) {
        header = (struct header *)(segment->start + segment->used);
        segment->used += size;
        segment->references++;
    } else {
        spool.heap_bytes += size;
    }
    g_mutex_unlock(&spool.lock);
    header = header ? header : g_malloc(size);
    *header = (struct header){segment, size};
    return header + 1;
}

/* Gives the disk back the pages that lie wholly within a block. */
static void remove_pages(struct header *header)
{
    size_t page = (size_t)getpagesize(), before = -(uintptr_t)header % page;
    if (header->size >= before + page)
        madvise((uint8_t *)header + before, (header->size - before) / page * page, MADV_REMOVE);
}

void spool_free(void *memory)
{
    if (!memory)
        return;
    struct header *place = (struct header *)memory - 1, header = *place;
    if (header.segment)
        remove_pages(place);
    else
        g_free(place);
    g_mutex_lock(&spool.lock);
    segment_unref(header.segment);
    spool.heap_bytes -= header.segment ? 0 : header.size;
    g_mutex_unlock(&spool.lock);
}

GBytes *spool_bytes(const void *data, size_t size)
{
    void *copy = spool_alloc(size);
    if (size > 0)
        memcpy(copy, data, size);
    return g_bytes_new_with_free_func(copy, size, spool_free, copy);
}

void spooled_array_append(struct spooled_array *array, const void *elements, size_t count,
                          size_t element_size)
{
    size_t used = array->len * element_size, added = count * element_size;
    if (added == 0)
        return;
    if (used + added > array->capacity) {
        array->capacity = MAX(used + added, 2 * array->capacity);
        void *larger = spool_alloc(array->capacity);
        if (used > 0)
            memcpy(larger, array->data, used);
        spool_free(array->data);
        array->data = larger;
    }
    memcpy((uint8_t *)array->data + used, elements, added);
    array->len += count;
}

void spooled_array_clear(struct spooled_array *array)
{
    spool_free(array->data);
    *array = (struct spooled_array){0};
}
