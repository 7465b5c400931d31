/* One piece of work for a stream. It is performed at once, or kept as a node of a graph. */
#pragma once

#include "registry.h"

/* One end of a copy: rows `pitch` bytes apart, in slices `slice` bytes apart. */
struct pitched {
    char *start;
    size_t pitch, slice;
};

/* These have the values of CUDA's own, which older toolkits lack. */
#define NODE_CONDITIONAL ((enum cudaGraphNodeType)0x0d)
enum condition_kind { CONDITION_IF, CONDITION_WHILE, CONDITION_SWITCH };

struct work {
    enum cudaGraphNodeType type;
    uint32_t site;
    union {
        struct {
            struct kernel *kernel;
            struct launch_shape *shape; /* owned; the bytes of the parameters follow it */
        } launch;
        struct {
            struct pitched to, from;  /* a fill has no `from` */
            struct cudaExtent extent; /* its width is in bytes */
            uint64_t pattern;         /* of a fill */
        } copy;
        struct {
            uint64_t handle;
            enum condition_kind kind;
            cudaGraph_t *bodies; /* owned */
            size_t body_count;
        } condition;
        struct cudaHostNodeParams host;
        cudaGraph_t child; /* owned */
        cudaEvent_t event;
    };
};

/* work.c */
/* Takes over what the work owns. */
cudaError_t work_submit(struct work work, cudaStream_t stream);
cudaError_t work_perform(const struct work *work, cudaStream_t stream);
struct work work_clone(const struct work *work);
void work_clear(struct work *work);

/* gate.c */
/* Returns whether it has taken the work over, to perform it later. The stream is resolved. */
bool gate_hold(struct work work, cudaStream_t stream);
/* Performs all that is held. Call it before anything that must come after that. */
void gate_release(void);

/* kernel.c, copy.c: these check their arguments as CUDA does, and fill *work. */
cudaError_t launch_work(struct work *work, const struct cudaKernelNodeParams *launch, bool is_cooperative);
cudaError_t copy_work(struct work *work, void *to, const void *from, size_t size, enum cudaMemcpyKind kind);
cudaError_t copy_3d_work(struct work *work, const struct cudaMemcpy3DParms *copy);
cudaError_t fill_work(struct work *work, const struct cudaMemsetParams *fill);
cudaError_t to_symbol_work(struct work *work, const void *symbol, const void *from, size_t size,
                           size_t offset, enum cudaMemcpyKind kind);
cudaError_t from_symbol_work(struct work *work, void *to, const void *symbol, size_t size, size_t offset,
                             enum cudaMemcpyKind kind);
void launch_perform(const struct work *work, uint32_t stream_number);
cudaError_t copy_perform(const struct work *work, uint32_t stream_number);
size_t launch_bytes(const struct kernel *kernel);

/* The memory behind a cudaArray_t, which is plain device memory here. */
struct cudaArray {
    struct pitched memory;
    struct cudaChannelFormatDesc format;
    struct cudaExtent extent; /* in elements, with 0 for a dimension that it lacks */
    unsigned flags;
};

static inline size_t format_bytes(const struct cudaChannelFormatDesc *format)
{
    return (size_t)(format->x + format->y + format->z + format->w) / 8;
}
