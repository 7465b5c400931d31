/* A site is a place in the program from which CUDA is called. The caller is often a template in a header, so
 * a site is found from the whole stack. fpcompare reads the debug information, and numbers the sites; the
 * numbers of recent stacks are remembered here, so that a loop asks only once. */
#include "runtime.h"

#include <unwind.h>

enum { REMEMBERED_STACKS = 1 << 12 };

struct unwinding {
    struct stack_frame *frames;
    size_t count;
};

static struct {
    uint64_t hash;
    uint32_t site;
} remembered[REMEMBERED_STACKS];

static uint32_t current;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *pointer)
{
    struct unwinding *unwinding = pointer;
    unwinding->frames[unwinding->count++] =
        (struct stack_frame){_Unwind_GetIP(context), _Unwind_GetCFA(context)};
    return unwinding->count < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

size_t site_frames(struct stack_frame frames[MOST_FRAMES])
{
    struct unwinding unwinding = {frames, 0};
    _Unwind_Backtrace(add_frame, &unwinding);
    return unwinding.count;
}

uint32_t site_of_stack(void)
{
    struct stack_frame frames[MOST_FRAMES];
    size_t count = site_frames(frames);
    uint64_t hash = 1;
    for (size_t i = 0; i < count; i++)
        hash = hash_with(hash, frames[i].return_address);
    size_t place = hash % REMEMBERED_STACKS;
    if (remembered[place].hash != hash) {
        struct reply reply =
            connection_ask((struct message){.kind = REQUEST_SITE}, frames, count * sizeof *frames);
        remembered[place].hash = hash;
        remembered[place].site = (uint32_t)reply.value;
    }
    return remembered[place].site;
}

uint32_t site_current(void)
{
    if (current == NO_SITE && device_facts.wants_sites)
        current = site_of_stack();
    return current;
}

void site_set(uint32_t site)
{
    current = site;
}
