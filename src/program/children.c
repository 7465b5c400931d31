/* Performs the work that a kernel has left in its module's queue. Each piece becomes an event like the host's
 * own, so other devices need no queue. A child's own children run before the next child, since they are part
 * of it. */
#include "program/child_queue.h"
#include "program/lower.h"
#include "program/server.h"

enum { DEEPEST_NESTING = 1000 };

/* What all the work below one launch of the host's shares. */
struct family {
    const struct call *call;
    struct launch first;
    uint64_t queue; /* its address */
};

static bool run_children(const struct family *family, unsigned depth, GError **error);

/* Sets *taken to NULL if the queue is empty. */
static bool take_queue(const struct family *family, GBytes **taken, GError **error)
{
    struct device *device = family->call->server->session->leader->device;
    uint64_t used = 0;
    const uint8_t *bytes = device->methods->read(device, family->queue, sizeof used, error);
    if (!bytes)
        return false;
    memcpy(&used, bytes, sizeof used);
    if (used == 0)
        return true;
    if (used > CHILD_QUEUE_BYTES)
        return fail(error, "a kernel launched more kernels than fit in %d MB, which is the limit",
                    CHILD_QUEUE_BYTES >> 20);
    bytes = device->methods->read(device, family->queue + offsetof(struct child_queue, bytes), used, error);
    *taken = bytes ? g_bytes_new(bytes, used) : NULL;
    struct event emptying = {.kind = EVENT_FILL, .fill = {area_of_range(family->queue, sizeof used), 0}};
    return bytes && serve_event(family->call, emptying, error);
}

static bool launch_child(const struct family *family, const struct child *child, unsigned depth,
                         GError **error)
{
    struct session *session = family->call->server->session;
    if (child->kernel >= trace_module(session->trace, family->first.module)->kernels->len)
        return fail_as_garbled(error);
    g_autoptr(GBytes) parameters = g_bytes_new(child + 1, child->parameter_bytes);
    struct event event = {.kind = EVENT_LAUNCH, .launch = family->first, .bytes = parameters};
    event.launch.kernel = child->kernel;
    event.launch.shared_bytes = child->shared_bytes;
    memcpy(event.launch.grid, child->grid, sizeof child->grid);
    memcpy(event.launch.block, child->block, sizeof child->block);
    /* CUDA refuses a launch without threads, and programs count on that at the end of a recursion. */
    if (launch_block_count(&event.launch) == 0 || launch_block_size(&event.launch) == 0)
        return true;
    return serve_event(family->call, event, error) && run_children(family, depth + 1, error);
}

static bool run_child(const struct family *family, const struct child *child, unsigned depth, GError **error)
{
    struct area to = area_of_range(child->to, child->size), from = area_of_range(child->from, child->size);
    uint64_t pattern = (uint8_t)child->value * (UINT64_MAX / UINT8_MAX);
    if (child->kind == CHILD_LAUNCH)
        return launch_child(family, child, depth, error);
    if (child->kind == CHILD_COPY && child->size > 0)
        return serve_event(family->call, (struct event){.kind = EVENT_COPY, .copy = {to, from}}, error);
    if (child->kind == CHILD_FILL && child->size > 0)
        return serve_event(family->call, (struct event){.kind = EVENT_FILL, .fill = {to, pattern}}, error);
    return true;
}

static bool run_children(const struct family *family, unsigned depth, GError **error)
{
    g_autoptr(GBytes) taken = NULL;
    if (depth > DEEPEST_NESTING)
        return fail(error,
                    "kernels launch kernels more than %d deep, which is the limit; does the recursion end?",
                    DEEPEST_NESTING);
    if (!serve_finish(family->call, error) ||
        (family->call->client->fault == FAULT_NONE && !take_queue(family, &taken, error)))
        return false;
    size_t size = 0;
    const uint8_t *bytes = taken ? g_bytes_get_data(taken, &size) : NULL;
    for (unsigned tails = 0; tails <= 1; tails++) {
        for (size_t at = 0; at + sizeof(struct child) <= size;) {
            const struct child *child = (const struct child *)(bytes + at);
            at += sizeof *child +
                  ((size_t)child->parameter_bytes + CHILD_ALIGNMENT - 1) / CHILD_ALIGNMENT * CHILD_ALIGNMENT;
            if (at > size)
                return fail_as_garbled(error);
            if (child->is_tail == tails && !run_child(family, child, depth, error))
                return false;
        }
    }
    return true;
}

bool serve_children(const struct call *call, struct launch parent, uint64_t queue, GError **error)
{
    return run_children(&(struct family){call, parent, queue}, 0, error);
}
