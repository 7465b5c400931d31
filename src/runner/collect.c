#include "runner/collect.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "pairs/device.h"

#include <omp.h>
#include <string.h>

static bool points_into(const struct event *launch, const struct view *view)
{
    size_t size = 0;
    const uint64_t *words = g_bytes_get_data(launch->bytes, &size);
    for (size_t i = 0; i < size / sizeof *words; i++)
        if (words[i] - view->address < view_extent(view))
            return true;
    return false;
}

/* A GPU cannot tell what its launches wrote. An uploaded view counts as changed if it no longer holds what
 * was uploaded, and any other if a launch was given its address. */
static bool seems_changed(const struct trace *trace, const struct view *view, const uint8_t *memory)
{
    bool is_passed = false;
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        uint64_t offset = view->address - event->area.address;
        if (event->kind == EVENT_WRITE && offset < event->area.row_size &&
            view_extent(view) <= event->area.row_size - offset)
            return memcmp(memory, (const uint8_t *)g_bytes_get_data(event->bytes, NULL) + offset,
                          view_extent(view)) != 0;
        is_passed = is_passed || (event->kind == EVENT_LAUNCH && points_into(event, view));
    }
    return is_passed;
}

static double *residuals_of(const struct view *view, const struct machine_range *range)
{
    enum { ELEMENTS_A_TASK = 4096 };
    double *residuals = large_zeros(view->count, sizeof *residuals);
    struct scalar_type type = element_scalar_type(view->type);
    size_t size = element_size(view->type),
           tasks = MIN(view->count / ELEMENTS_A_TASK + 1, 4 * (size_t)omp_get_num_threads());
    bool is_dense = view_extent(view) == view->count * size;
#pragma omp taskloop num_tasks(tasks)
    for (size_t i = 0; i < view->count; i++)
        residuals[i] = machine_residual(range, is_dense ? i * size : view_offset(view, i), type);
    return residuals;
}

struct written_search {
    const struct view *view;
    const struct machine_range *range;
    uint8_t *written;
};

static void find_written(void *context, size_t first, size_t end)
{
    const struct written_search *search = context;
    size_t size = element_size(search->view->type);
    for (size_t i = first; i < end; i++)
        search->written[i] = machine_is_written(search->range, view_offset(search->view, i), size);
}

/* NULL if all elements are written. */
static uint8_t *written_elements(const struct view *view, const struct machine_range *range)
{
    if (machine_is_written(range, 0, view_extent(view)))
        return NULL;
    uint8_t *written = g_new(uint8_t, view->count);
    for_each_piece(view->count, find_written, &(struct written_search){view, range, written});
    if (!memchr(written, 0, view->count))
        g_clear_pointer(&written, g_free);
    return written;
}

struct array_values read_view(const struct view *view, const struct device *device, const uint8_t *memory)
{
    struct array_values array = {.values = view_gather(view, memory)};
    if (!device->machine)
        return array;
    struct machine_range range = machine_range(device->machine, view->address, view_extent(view));
    if (range.has_precision && element_is_float(view->type))
        array.residual = residuals_of(view, &range);
    array.written = written_elements(view, &range);
    return array;
}

void *device_read_elements(struct device *device, const struct view *view, size_t first, size_t count,
                           double *residuals, GError **error)
{
    size_t size = element_size(view->type);
    uint64_t start = view_offset(view, first), extent = view_offset(view, first + count - 1) + size - start;
    const uint8_t *memory = device->methods->read(device, view->address + start, extent, error);
    if (!memory)
        return NULL;
    g_autofree uint8_t *values = g_malloc_n(count, size);
    if (extent == count * size)
        memcpy(values, memory, extent);
    else
        for (size_t i = 0; i < count; i++)
            memcpy(values + i * size, memory + view_offset(view, first + i) - start, size);
    if (element_is_float(view->type) && pair_device_words(device))
        return pair_device_settle(device, view, first, count, values, residuals, error)
                   ? g_steal_pointer(&values)
                   : NULL;
    if (residuals)
        memset(residuals, 0, count * sizeof *residuals);
    return g_steal_pointer(&values);
}

static bool is_changed(const struct trace *trace, const struct view *view, const struct device *device,
                       const uint8_t *memory)
{
    return device->machine ? machine_range(device->machine, view->address, view_extent(view)).is_changed
                           : seems_changed(trace, view, memory);
}

/* Only the first side follows definedness through every copy, so the others take its word for what is
 * written. */
static void share_written(struct workload *workload, enum keeping keeping, unsigned index,
                          struct array_values *array)
{
    size_t count = trace_view(workload->trace, index)->count;
    if (keeping == KEEP_DECIDING && array->written) {
        workload->written[index] = g_memdup2(array->written, count);
    } else if (keeping == KEEP_COMPARED && workload->written[index]) {
        g_free(array->written);
        array->written = g_memdup2(workload->written[index], count);
    }
}

bool collect_view(struct workload *workload, struct device *device, enum keeping keeping, unsigned index,
                  struct side_result *result, GError **error)
{
    const struct view *view = trace_view(workload->trace, index);
    if (keeping == KEEP_COMPARED ? !workload->compared[index]
                                 : keeping == KEEP_DECIDING && view->compared == COMPARED_NEVER)
        return true;
    const uint8_t *memory = device->methods->read(device, view->address, view_extent(view), error);
    if (!memory)
        return false;
    bool must_have_changed =
        keeping == KEEP_CHANGED || (keeping == KEEP_DECIDING && view->compared == COMPARED_IF_CHANGED);
    if (must_have_changed && !is_changed(workload->trace, view, device, memory))
        return true;
    if (keeping == KEEP_DECIDING)
        workload->compared[index] = true;
    result->arrays[index] = read_view(view, device, memory);
    struct array_values *array = &result->arrays[index];
    share_written(workload, keeping, index, array);
    if (!element_is_float(view->type) || !pair_device_words(device) || view->count == 0)
        return true;
    array->residual = large_zeros(view->count, sizeof(double));
    return pair_device_settle(device, view, 0, view->count, array->values, array->residual, error);
}

/* An array that nobody asked for, and that a later launch goes on to read, is only a stop on the way. */
void check_result(const struct view *view, const struct machine *machine)
{
    struct machine_range range = machine_range(machine, view->address, view_extent(view));
    if (machine_is_written(&range, 0, view_extent(view)) ||
        (view->compared != COMPARED_ALWAYS && machine_is_passed_on(&range)))
        return;
    for (size_t i = 0; i < view->count; i++)
        machine_check_result(&range, view_offset(view, i), element_size(view->type));
}
