/* A *gate* is a kernel that only waits, and writes nothing. Programs launch one to hold a stream back until
 * the host has given it all its work, and then open it through mapped memory. Run at once, it would never
 * end. So a gate and all the work after it are held, in their order, until the host needs some of it done. */
#include "allocations.h"
#include "stream.h"

struct held_work {
    struct work work;
    cudaStream_t stream;
};

static struct held_work *held;
static size_t held_count;

/* The program may use its pageable memory again as soon as the call returns. */
static bool uses_pageable_memory(const struct work *work)
{
    return work->type == cudaGraphNodeTypeMemcpy &&
           !(allocation_holding(work->copy.to.start) && allocation_holding(work->copy.from.start));
}

bool gate_hold(struct work work, cudaStream_t stream)
{
    bool is_gate = work.type == cudaGraphNodeTypeKernel && work.launch.kernel->facts.only_waits;
    if ((held_count == 0 && !is_gate) || uses_pageable_memory(&work))
        return false;
    held = resized(held, (held_count + 1) * sizeof *held);
    held[held_count++] = (struct held_work){work, stream};
    return true;
}

/* The list is taken first, since performing work calls this again. Work fails only after a fault, which is
 * sticky. */
void gate_release(void)
{
    if (held_count == 0)
        return;
    struct held_work *taken = held;
    size_t count = held_count;
    uint32_t site = site_current();
    held = NULL;
    held_count = 0;
    for (size_t i = 0; i < count; i++) {
        stream_begin_work(taken[i].stream);
        work_perform(&taken[i].work, taken[i].stream);
        work_clear(&taken[i].work);
    }
    free(taken);
    site_set(site);
}
