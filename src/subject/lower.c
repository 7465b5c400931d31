#include "subject/lower.h"

#include <string.h>

struct lowering {
    const struct plan *plan;
    struct trace *trace;
    struct address_space space;
    const char *file;      /* interned */
    uint64_t *addresses;   /* by array */
    unsigned *first_views; /* likewise; an array's views follow one another */
};

static void add_event(const struct lowering *lowering, int line, struct event event)
{
    event.origin = (struct location){lowering->file, line};
    trace_add(lowering->trace, &event);
    g_bytes_unref(event.bytes);
}

static bool place(struct lowering *lowering, uint64_t size, uint64_t *address, GError **error)
{
    *address = address_space_take(&lowering->space, size, NULL);
    return *address || fail(error, "%s: its arrays do not fit a device's addresses", lowering->file);
}

static bool lower_module(struct lowering *lowering, const struct build *build, GError **error)
{
    const struct plan *plan = lowering->plan;
    struct trace_module *module =
        trace_add_module(lowering->trace, (const char *const *)plan->kernels->pdata, plan->kernels->len);
    for (guint i = 0; i < plan->variables->len; i++) {
        struct module_variable variable = {
            .name = g_intern_string(plan->variables->pdata[i]),
            .size = ptx_find_variable(build->module, build->variables->pdata[i])->size};
        if (!place(lowering, variable.size, &variable.address, error))
            return false;
        g_array_append_val(module->variables, variable);
    }
    add_event(lowering, 1, (struct event){.kind = EVENT_MODULE, .module = module->number});
    return true;
}

static void add_views(struct lowering *lowering, unsigned index)
{
    const GArray *views = plan_array(lowering->plan, index)->views;
    lowering->first_views[index] = lowering->trace->views->len;
    for (guint i = 0; i < views->len; i++) {
        struct view view = g_array_index(views, struct view, i);
        view.address += lowering->addresses[index];
        view.allocation = (int)index;
        view.read_at = READ_AT_END;
        if (lowering->plan->has_compare && view.compared != COMPARED_ALWAYS)
            view.compared = COMPARED_NEVER;
        g_array_append_val(lowering->trace->views, view);
    }
}

static bool lower_array(struct lowering *lowering, unsigned index, GError **error)
{
    const struct plan_array *array = plan_array(lowering->plan, index);
    struct allocation allocation = {.size = plan_array_bytes(array),
                                    .name = g_intern_string(array->name),
                                    .number = (int)index,
                                    .is_zeroed = !array->undefined};
    if (!place(lowering, allocation.size, &allocation.address, error))
        return false;
    add_event(lowering, array->line, (struct event){.kind = EVENT_ALLOCATE, .allocation = allocation});
    if (array->initial && !array->undefined)
        add_event(lowering, array->line,
                  (struct event){.kind = EVENT_WRITE,
                                 .area = area_of_range(allocation.address, allocation.size),
                                 .bytes = g_bytes_new_static(array->initial, allocation.size)});
    lowering->addresses[index] = allocation.address;
    add_views(lowering, index);
    return true;
}

static struct area area_of_array(const struct lowering *lowering, unsigned index)
{
    return area_of_range(lowering->addresses[index], plan_array_bytes(plan_array(lowering->plan, index)));
}

static struct event launch_event(const struct lowering *lowering, const struct plan_launch *launch)
{
    uint8_t *parameters = g_memdup2(launch->parameters->data, launch->parameters->len);
    for (guint i = 0; i < launch->pointers->len; i++) {
        struct plan_pointer pointer = g_array_index(launch->pointers, struct plan_pointer, i);
        uint64_t address = area_of_array(lowering, pointer.array).address;
        memcpy(parameters + pointer.offset, &address, sizeof address);
    }
    struct event event = {.kind = EVENT_LAUNCH,
                          .launch = {.kernel = launch->kernel, .shared_bytes = launch->shared_bytes},
                          .bytes = g_bytes_new_take(parameters, launch->parameters->len)};
    memcpy(event.launch.grid, launch->grid, sizeof launch->grid);
    memcpy(event.launch.block, launch->block, sizeof launch->block);
    return event;
}

static struct event constant_event(const struct lowering *lowering, const struct plan_constant *constant)
{
    const GArray *variables = trace_module(lowering->trace, 0)->variables;
    const struct module_variable *variable =
        &g_array_index(variables, struct module_variable, constant->variable);
    size_t size = MIN(constant->bytes->len, variable->size);
    return (struct event){.kind = EVENT_WRITE,
                          .area = area_of_range(variable->address, size),
                          .bytes = g_bytes_new_static(constant->bytes->data, size)};
}

/* Eight bytes of copies of one element. */
static uint64_t repeated(uint64_t bits, size_t element_size)
{
    for (size_t width = 8 * element_size; width < 64; width *= 2) {
        bits &= (UINT64_C(1) << width) - 1;
        bits |= bits << width;
    }
    return bits;
}

/* Structs are filled only with zeros. */
static struct event fill_event(const struct lowering *lowering, unsigned array, uint64_t bits)
{
    size_t size = plan_array(lowering->plan, array)->element->size;
    return (struct event){.kind = EVENT_FILL, .fill = {area_of_array(lowering, array), repeated(bits, size)}};
}

static struct event mark_event(const struct lowering *lowering, const GArray *arrays)
{
    GByteArray *views = g_byte_array_new();
    for (guint i = 0; i < arrays->len; i++) {
        unsigned array = g_array_index(arrays, unsigned, i), first = lowering->first_views[array];
        for (unsigned view = first; view < first + plan_array(lowering->plan, array)->views->len; view++)
            g_byte_array_append(views, (const guint8 *)&view, sizeof view);
    }
    return (struct event){.kind = EVENT_MARK, .bytes = g_byte_array_free_to_bytes(views)};
}

static struct event event_of(const struct lowering *lowering, const struct plan_op *op)
{
    switch (op->kind) {
    case PLAN_LAUNCH: return launch_event(lowering, op->launch);
    case PLAN_CONSTANT: return constant_event(lowering, op->constant);
    case PLAN_COPY:
        return (struct event){
            .kind = EVENT_COPY,
            .copy = {area_of_array(lowering, op->copy.to), area_of_array(lowering, op->copy.from)}};
    case PLAN_FILL: return fill_event(lowering, op->fill.array, op->fill.bits);
    case PLAN_STEP: break;
    }
    return mark_event(lowering, op->step);
}

struct trace *plan_lower(const struct plan *plan, const struct build *build, GError **error)
{
    g_autofree uint64_t *addresses = g_new(uint64_t, plan->arrays->len);
    g_autofree unsigned *first_views = g_new(unsigned, plan->arrays->len);
    struct lowering lowering = {
        plan,       trace_new(plan->name), address_space_new(), g_intern_string(plan->case_path), addresses,
        first_views};
    bool good = lower_module(&lowering, build, error);
    for (guint i = 0; good && i < plan->arrays->len; i++)
        good = lower_array(&lowering, i, error);
    for (guint i = 0; good && i < plan->ops->len; i++) {
        const struct plan_op *op = &g_array_index(plan->ops, struct plan_op, i);
        add_event(&lowering, op->line, event_of(&lowering, op));
    }
    address_space_clear(&lowering.space);
    if (!good)
        g_clear_pointer(&lowering.trace, trace_free);
    return lowering.trace;
}

uint64_t plan_device_bytes(const struct plan *plan)
{
    uint64_t bytes = 0;
    for (guint i = 0; i < plan->arrays->len; i++)
        bytes += plan_array_bytes(plan_array(plan, i));
    return bytes;
}
