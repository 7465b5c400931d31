/* One thing that a host asks of its device, on byte addresses. A Lua case and a program both come down to a
 * sequence of these. */
#pragma once

#include "ptx/ptx.h"
#include "trace/layout.h"

enum event_kind {
    EVENT_MODULE,   /* a module is loaded, and its variables get their first values */
    EVENT_ALLOCATE, /* these two are cudaMalloc and cudaFree */
    EVENT_FREE,
    EVENT_WRITE, /* from the host to the device */
    EVENT_COPY,  /* within the device */
    EVENT_FILL,
    EVENT_LAUNCH,
    EVENT_READ,   /* from the device to the host */
    EVENT_MARK,   /* a time step ends */
    EVENT_SIGNAL, /* a token now stands for all that its stream has been given so far */
    EVENT_WAIT,   /* the stream goes on only once all that a token stands for is done */
    /* These two come only from programs, whose host may feed results back. */
    EVENT_ECHO,    /* a write of the very bytes that the last read with this digest gave */
    EVENT_RESTART, /* an allocation takes the bytes that the leading device had here; no act of the program's
                    */
};

/* Streams are numbered from 1. What the host does by itself, and waits for, is in this one. */
enum { HOST_STREAM = 0 };

/* Rows of bytes in device memory, within one allocation or variable. A plain range is one row. */
struct area {
    uint64_t address, row_size;
    uint64_t rows, pitch;
};

struct allocation {
    uint64_t address, size;
    const char *name;                    /* interned; as the author knows it */
    int number;                          /* counts the trace's allocations from 0 */
    bool is_nameless;                    /* `name` is only made of `number` */
    bool is_zeroed;                      /* otherwise nothing has written it yet */
    const struct element_layout *layout; /* as the host declares it; NULL if that is not known */
};

struct launch {
    unsigned module, kernel; /* the kernel's place in its module's list */
    unsigned grid[3], block[3];
    unsigned shared_bytes;
    unsigned heap_kilobytes; /* for malloc in device code; 0 for CUDA's default */
};

struct event {
    enum event_kind kind;
    unsigned stream;
    bool is_implicit; /* a read or write that keeps managed memory in step, which the program never asked for
                       */
    bool defines;     /* a restart that stands in for launches which were left out, so all its bytes count as
                         written */
    uint64_t digest;  /* of the bytes of a read or an echo, where they themselves are not kept */
    struct location origin; /* the host's source line; its file is NULL when unknown */
    union {
        unsigned module;
        struct allocation allocation;
        uint64_t freed;   /* the allocation's address */
        struct area area; /* of a write, a read, an echo or a restart */
        struct {
            struct area to, from; /* with the same rows and row size */
        } copy;
        struct {
            struct area area;
            uint64_t pattern; /* eight bytes, repeated along each row */
        } fill;
        struct launch launch;
        uint64_t token; /* of a signal or a wait; a later signal gives it a new meaning */
    };
    /* Of a write, a restart or a read, the rows one after another; a read may lack them. Of a launch, the
     * parameters as PTX lays them out. Of a mark, the views to sample as unsigned numbers, where none means
     * the compared ones. */
    GBytes *bytes;
};

static inline struct area area_of_range(uint64_t address, uint64_t size)
{
    return (struct area){address, size, 1, size};
}

static inline uint64_t launch_block_size(const struct launch *launch)
{
    return (uint64_t)launch->block[0] * launch->block[1] * launch->block[2];
}

static inline uint64_t launch_block_count(const struct launch *launch)
{
    return (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
}

/* Calls an allocation that has no name "allocation N". */
void allocation_ensure_name(struct allocation *allocation);

bool events_equal(const struct event *a, const struct event *b);
guint event_hash(const struct event *event);
/* A copy that shares the bytes. */
struct event *event_copy(const struct event *event);
void event_free(struct event *event);
