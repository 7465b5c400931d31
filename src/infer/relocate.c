/* Moves a watched program's memory from the driver's addresses into our own range.
 *
 * A word of a launch's parameters that lies near the program's memory is taken for a pointer. It moves with
 * the allocation that holds it. That would be wrong for a pointer which lies before its array, as one to a
 * Fortran array with a lower bound may, so the move is given up if a pointer is closer to the next allocation
 * than to the start of its own. It is also given up if uploaded bytes may hold a pointer, since they may as
 * well be integers. */
#include "infer/infer.h"

#include <string.h>

struct relocation {
    struct address_space space;
    struct interval_map moves; /* what is live, at its old address; each value is the new one */
    bool is_in_doubt;
};

static uint64_t add_move(struct relocation *relocation, uint64_t address, uint64_t size)
{
    uint64_t moved = address_space_take(&relocation->space, size, NULL);
    relocation->is_in_doubt |= moved == 0;
    interval_map_insert(&relocation->moves, (struct interval){address, size, GSIZE_TO_POINTER(moved)});
    return moved;
}

static uint64_t moved(const struct relocation *relocation, uint64_t address)
{
    const struct interval *memory = interval_holding(&relocation->moves, address);
    return memory ? GPOINTER_TO_SIZE(memory->value) + (address - memory->start) : address;
}

static bool may_be_pointer(const struct relocation *relocation, uint64_t word)
{
    enum { REACH = 1 << 28 };
    const struct interval *nearest =
        word >> 32 && word >> 47 == 0 ? interval_nearest(&relocation->moves, word) : NULL;
    return nearest && interval_distance(nearest, word) < REACH;
}

static bool belongs_to_its_allocation(const struct relocation *relocation, uint64_t pointer)
{
    const struct interval *own = interval_holding(&relocation->moves, pointer);
    const struct interval *next = interval_from(&relocation->moves, pointer + 1);
    return own && (!next || pointer - own->start < next->start - pointer);
}

static GBytes *moved_parameters(struct relocation *relocation, GBytes *parameters)
{
    size_t size = g_bytes_get_size(parameters);
    uint64_t *words = g_memdup2(g_bytes_get_data(parameters, NULL), size);
    for (size_t i = 0; i < size / sizeof *words; i++) {
        if (!may_be_pointer(relocation, words[i]))
            continue;
        relocation->is_in_doubt |= !belongs_to_its_allocation(relocation, words[i]);
        words[i] = moved(relocation, words[i]);
    }
    return g_bytes_new_take(words, size);
}

static void look_for_pointers(struct relocation *relocation, const struct event *upload)
{
    size_t size = 0;
    const uint8_t *bytes = g_bytes_get_data(upload->bytes, &size);
    g_assert(bytes || size == 0);
    for (size_t at = -upload->area.address % sizeof(uint64_t); at + sizeof(uint64_t) <= size;
         at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, sizeof word);
        relocation->is_in_doubt |= may_be_pointer(relocation, word);
    }
}

static void move_variables(struct relocation *relocation, const struct trace_module *module)
{
    for (guint i = 0; i < module->variables->len; i++) {
        struct module_variable *variable = &g_array_index(module->variables, struct module_variable, i);
        variable->address = add_move(relocation, variable->address, variable->size);
    }
}

static void add_moved_event(struct relocation *relocation, struct trace *trace, struct event event)
{
    uint64_t freed = event.freed;
    switch (event.kind) {
    case EVENT_MODULE: move_variables(relocation, trace_module(trace, event.module)); break;
    case EVENT_ALLOCATE:
        event.allocation.address = add_move(relocation, event.allocation.address, event.allocation.size);
        break;
    case EVENT_FREE:
        event.freed = moved(relocation, freed);
        interval_map_remove(&relocation->moves, freed);
        address_space_give_back(&relocation->space, event.freed);
        break;
    case EVENT_WRITE:
    case EVENT_RESTART:
    case EVENT_READ:
    case EVENT_ECHO:
        if (event.bytes)
            look_for_pointers(relocation, &event);
        event.area.address = moved(relocation, event.area.address);
        break;
    case EVENT_COPY:
        event.copy.to.address = moved(relocation, event.copy.to.address);
        event.copy.from.address = moved(relocation, event.copy.from.address);
        break;
    case EVENT_FILL: event.fill.area.address = moved(relocation, event.fill.area.address); break;
    case EVENT_LAUNCH: event.bytes = moved_parameters(relocation, event.bytes); break;
    default: break;
    }
    trace_add(trace, &event);
    if (event.kind == EVENT_LAUNCH)
        g_bytes_unref(event.bytes);
}

static bool has_foreign_addresses(const struct trace *trace)
{
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        if (event->kind == EVENT_ALLOCATE && (event->allocation.address < TRACE_FIRST_ADDRESS ||
                                              event->allocation.address >= TRACE_END_ADDRESS))
            return true;
    }
    return false;
}

void relocate_recording(struct recording *recording)
{
    struct trace *old = recording->trace;
    if (!has_foreign_addresses(old))
        return;
    struct trace *trace = trace_with_modules_of(old);
    struct relocation relocation = {address_space_new(), interval_map_new(), false};
    for (size_t at = 0; at < old->events->len && !relocation.is_in_doubt; at++)
        add_moved_event(&relocation, trace, *trace_event(old, at));
    recording->trace = relocation.is_in_doubt ? old : trace;
    trace_free(relocation.is_in_doubt ? trace : old);
    address_space_clear(&relocation.space);
    interval_map_clear(&relocation.moves, NULL);
}
