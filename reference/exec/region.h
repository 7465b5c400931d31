/* A stretch of device memory: its bytes, their tails, and what the checks know about them. */
#pragma once

#include "check/mark.h"
#include "check/race.h"

#include <stdatomic.h>

struct region {
    const char *name;
    enum ptx_space space;
    int array;        /* its number among the arrays, or -1 */
    uint64_t address; /* of global memory */
    unsigned declared_alignment,
        assured_alignment; /* of a variable that may lie off a multiple of 16; else 0 */
    size_t size, tail_words;
    uint8_t *bytes;
    uint64_t *tails; /* `tail_words` for every 8 bytes */
    atomic_bool has_tails, changed;
    struct shadow shadow;
    _Atomic uint64_t visited_in;        /* the last attempt at a launch that reached it */
    _Atomic uint64_t *_Atomic saved_in; /* by page, the last attempt that saved it for an undo; or NULL */

    uint8_t *_Atomic states;         /* an enum byte_state for every byte; NULL when all are written */
    struct byte_mark *_Atomic marks; /* for every byte; NULL until one is MARKED */
    atomic_bool *is_fetched;         /* by page, where the machine has a source; see fetch.h */
    bool starts_unwritten;           /* such a page gets its states only when it is fetched */
    size_t written_up_to;            /* no byte before this one was unwritten when last looked at */
    /* The last launch that copied an unwritten value into it, and the last that read it since it has marks.
     */
    _Atomic uint64_t copied_to_in, loaded_in;

    _Atomic uint64_t *_Atomic footprint; /* see footprint.h; NULL while the launch has left none */
};

/* The bytes are zero. Memory that is never touched costs nothing. */
bool region_allocate(struct region *region, size_t size, size_t tail_words, bool tracks_unwritten);
void region_clear(struct region *region);
/* Makes bytes unwritten again. Both bounds are multiples of 8, or the end of the region. */
void region_forget(struct region *region, size_t offset, size_t size);
/* Gives it states and marks, unless it has them. Any worker may call it. */
void region_keep_marks(struct region *region);
/* Frees the states once every byte is written, which makes accesses cheaper. */
void region_drop_states_if_written(struct region *region);

#define UNEVEN PTRDIFF_MAX

enum { ROW_MULTIPLE = 8 };

/* A tile, as a block of two dimensions reads it. */
struct rows {
    uint32_t length;         /* a multiple of ROW_MULTIPLE */
    ptrdiff_t stride, pitch; /* within a row, and from one to the next */
};

/* Accesses of `size` bytes by `count` lanes, `stride` bytes apart. */
struct span {
    struct region *region; /* NULL for a lane whose address is not valid */
    size_t offset;
    ptrdiff_t stride;
    uint32_t lane, count;
    /* If the stride is UNEVEN, one of these says where they are. */
    const size_t *offsets;
    struct rows rows; /* only for a load that no check watches */
};

/* `value` is indexed by lane. A load leaves the tail alone if it is NULL; a store takes NULL as exact. */
void span_load(const struct span *span, size_t size, struct column value);
void span_store(const struct span *span, size_t size, struct column value);

static inline size_t span_offset(const struct span *span, size_t index)
{
    if (span->stride != UNEVEN)
        return span->offset + (size_t)((ptrdiff_t)index * span->stride);
    if (span->offsets)
        return span->offsets[index];
    ptrdiff_t row = (uint32_t)index / span->rows.length, column = (uint32_t)index % span->rows.length;
    return span->offset + (size_t)(row * span->rows.pitch + column * span->rows.stride);
}

static inline bool flag_is_set(const atomic_bool *flag)
{
    return atomic_load_explicit(flag, memory_order_relaxed);
}

/* Reads first, so that workers do not fight over the cache line. */
static inline void flag_set(atomic_bool *flag)
{
    if (!flag_is_set(flag))
        atomic_store_explicit(flag, true, memory_order_relaxed);
}
