/* A recording may come from a stranger. All later steps rely on what is checked here. */
#include "recording/file.h"

struct validator {
    const struct trace *trace;
    struct interval_map live; /* an allocation has a value, and a variable has none */
    bool *is_loaded;          /* by module */
};

static bool take_room(struct validator *validator, uint64_t address, uint64_t size, void *value)
{
    /* A watched program's addresses are the driver's choice. The executor has its heap in between. */
    const uint64_t heap_start = UINT64_C(1) << 43, heap_end = UINT64_C(1) << 44, end = UINT64_C(1) << 47;
    uint64_t limit = address < heap_end ? heap_start : end;
    bool is_in_range = address > 0 && address < limit && size <= limit - address;
    if (!is_in_range || interval_overlapping(&validator->live, address, size))
        return false;
    interval_map_insert(&validator->live, (struct interval){address, size, value});
    return true;
}

static bool load_module(struct validator *validator, unsigned number)
{
    if (number >= validator->trace->modules->len || validator->is_loaded[number])
        return false;
    validator->is_loaded[number] = true;
    const GArray *variables = trace_module(validator->trace, number)->variables;
    for (guint i = 0; i < variables->len; i++) {
        const struct module_variable *variable = &g_array_index(variables, struct module_variable, i);
        if (!take_room(validator, variable->address, variable->size, NULL))
            return false;
    }
    return true;
}

static bool release(struct validator *validator, uint64_t address)
{
    const struct interval *allocation = interval_starting_at(&validator->live, address);
    if (!allocation || !allocation->value)
        return false;
    interval_map_remove(&validator->live, address);
    return true;
}

/* Its rows are apart, and all lie within one allocation or variable. */
static bool is_live(const struct validator *validator, struct area area)
{
    const struct interval *memory = interval_holding(&validator->live, area.address);
    if (area.rows == 1 && area.row_size == 0)
        return true;
    if (!memory || area.rows == 0 || area.row_size == 0 || area.pitch < area.row_size)
        return false;
    uint64_t room = memory->size - (area.address - memory->start);
    return area.row_size <= room && area.rows - 1 <= (room - area.row_size) / area.pitch;
}

static bool has_bytes_for(const struct event *event)
{
    size_t size = event->bytes ? g_bytes_get_size(event->bytes) : 0;
    return event->bytes && size == event->area.rows * event->area.row_size;
}

static bool can_launch(const struct validator *validator, const struct event *event)
{
    enum { MOST_THREADS = 1024, MOST_ROWS = 65535 };
    const struct launch *launch = &event->launch;
    bool has_shape = launch->grid[1] <= MOST_ROWS && launch->grid[2] <= MOST_ROWS;
    for (int axis = 0; axis < 3; axis++)
        has_shape &= launch->grid[axis] > 0 && launch->block[axis] > 0 && launch->block[axis] <= MOST_THREADS;
    return has_shape && launch_block_size(launch) <= MOST_THREADS &&
           launch->module < validator->trace->modules->len && validator->is_loaded[launch->module] &&
           launch->kernel < trace_module(validator->trace, launch->module)->kernels->len && event->bytes &&
           g_bytes_get_size(event->bytes) <= MAX_LAUNCH_PARAMETER_BYTES;
}

/* Follows the event, and returns whether it is possible. */
static bool follow_event(struct validator *validator, const struct event *event)
{
    switch (event->kind) {
    case EVENT_MODULE: return load_module(validator, event->module);
    case EVENT_ALLOCATE:
        return event->allocation.name && event->allocation.number < G_MAXINT / 2 &&
               take_room(validator, event->allocation.address, event->allocation.size, validator);
    case EVENT_FREE: return release(validator, event->freed);
    case EVENT_WRITE: return is_live(validator, event->area) && has_bytes_for(event);
    case EVENT_RESTART:
        return event->area.rows == 1 && is_live(validator, event->area) && has_bytes_for(event);
    case EVENT_READ:
    case EVENT_ECHO: return is_live(validator, event->area);
    case EVENT_COPY:
        return is_live(validator, event->copy.to) && is_live(validator, event->copy.from) &&
               event->copy.to.rows == event->copy.from.rows &&
               event->copy.to.row_size == event->copy.from.row_size;
    case EVENT_FILL: return is_live(validator, event->fill.area);
    case EVENT_LAUNCH: return can_launch(validator, event);
    case EVENT_SIGNAL:
    case EVENT_WAIT: return true;
    case EVENT_MARK: break;
    }
    return false;
}

bool recording_validate(const struct recording *recording, GError **error)
{
    const struct trace *trace = recording->trace;
    g_autofree bool *is_loaded = g_new0(bool, trace->modules->len + 1);
    struct validator validator = {trace, interval_map_new(), is_loaded};
    size_t at = 0;
    while (at < trace->events->len && follow_event(&validator, trace_event(trace, at)))
        at++;
    interval_map_clear(&validator.live, NULL);
    if (trace->modules->len == 0 && trace->events->len > 0)
        return fail(error, "it holds no device code");
    return at == trace->events->len || fail(error, "its event %zu is not possible", at + 1);
}
