/* All that a host asked of its device, in order, with the modules that the events name and the views that
 * give the bytes a meaning. Every side of a run, and every experiment, replays a trace.
 *
 * Addresses are the same on every device, so a pointer that is stored in memory means the same everywhere. */
#pragma once

#include "base/intervals.h"
#include "trace/event.h"
#include "trace/view.h"

/* A variable of a module that the host may reach. */
struct module_variable {
    const char *name; /* interned */
    uint64_t address, size;
    const struct element_layout *layout; /* as the host declares it; NULL if that is not known */
};

/* A module, whichever way it is built. A build of it has a PTX symbol for each of these kernels and
 * variables, in the same order. */
struct trace_module {
    unsigned number;
    unsigned first_kernel; /* the trace numbers its kernels on from module to module */
    GPtrArray *kernels;    /* interned names, as in the source */
    GArray *variables;     /* struct module_variable */
};

/* Places allocations and variables far apart, at addresses that a GPU can map too. */
struct address_space {
    struct address_allocator allocator;
    struct interval_map live;
};

/* Allocations and variables lie in this range. It is free in a Linux process, under AddressSanitizer too, and
 * within a GPU's 47 bits. So is the range from there to 0x500000000000, where a reference on the GPU keeps
 * its tails. */
#define TRACE_FIRST_ADDRESS UINT64_C(0x200000000000)
#define TRACE_END_ADDRESS UINT64_C(0x2f0000000000)

enum { ALLOCATION_ALIGNMENT = 2 << 20 };

struct trace {
    const char *name; /* interned */
    GPtrArray
        *events; /* const struct event; they lie in the spool, and an event that repeats is one object */
    GHashTable *recent; /* the objects that were made last, among which a repeated event is looked for */
    struct kept_event *newest; /* all the objects, as a list */
    GPtrArray *modules;        /* struct trace_module */
    GArray *views;             /* struct view */
    unsigned kernel_count, steps;
};

struct address_space address_space_new(void);
void address_space_clear(struct address_space *space);
/* Returns 0 if there is no room. `value` is the interval's in `live`. */
uint64_t address_space_take(struct address_space *space, uint64_t size, void *value);
void address_space_give_back(struct address_space *space, uint64_t address);

struct trace *trace_new(const char *name);
void trace_free(struct trace *trace);
/* Appends a copy of the event, which shares its bytes. Returns false if it repeats a recent one. */
bool trace_add(struct trace *trace, const struct event *event);
/* Whether trace_add would find an equal event. */
bool trace_has_recent(const struct trace *trace, const struct event *event);
/* Gives the trace the events of `other` in place of its own, and frees `other`. */
void trace_replace_events(struct trace *trace, struct trace *other);
/* Appends a module without variables; the caller adds them, and then its EVENT_MODULE. */
struct trace_module *trace_add_module(struct trace *trace, const char *const *kernels, size_t kernel_count);

static inline const struct event *trace_event(const struct trace *trace, size_t at)
{
    return trace->events->pdata[at];
}

static inline const struct view *trace_view(const struct trace *trace, unsigned index)
{
    return &g_array_index(trace->views, struct view, index);
}

static inline const struct trace_module *trace_module(const struct trace *trace, unsigned number)
{
    return trace->modules->pdata[number];
}

/* The trace's number for the kernel of a launch. */
static inline unsigned trace_kernel_of(const struct trace *trace, const struct launch *launch)
{
    return trace_module(trace, launch->module)->first_kernel + launch->kernel;
}

/* The time steps that end among the first `event_count` events. */
unsigned trace_steps_within(const struct trace *trace, size_t event_count);
/* The number of events up to the end of a time step, counted from 1; all of them for a step past the last. */
size_t trace_end_of_step(const struct trace *trace, unsigned step);
