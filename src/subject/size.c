#include "subject/size.h"

#include "base/memory.h"
#include "device/gpu.h"
#include "subject/lower.h"

/* The executor needs many minutes for this many threads that do nothing. */
#define MAX_THREADS 0x1p36

/* What the reference keeps beside the values. */
static double tail_bytes(const struct view *view, const struct settings *settings)
{
    if (!settings->cpu || !element_is_float(view->type) || settings->reference == REFERENCE_NONE)
        return 0;
    bool is_mpfr = settings->reference == REFERENCE_MPFR && settings->budget == 0;
    double each = !is_mpfr ? 2.0 * (double)element_size(view->type) : settings->precision / 8.0;
    return each * (double)view->count;
}

/* The executor's copy and its shadow, and the sides' results. */
static double copies_of(uint64_t bytes, const struct settings *settings)
{
    return (settings->cpu ? 5 : 2) * (double)bytes;
}

static bool check_room(double needed, const char *path, const struct settings *settings, GError **error)
{
    double available = memory_limit();
    return needed <= available ||
           fail(error, "%s: the run needs about %.1f GB of memory and has %.1f GB; make the case smaller%s",
                path, needed / 1e9, available / 1e9,
                settings->reference == REFERENCE_NONE ? "" : ", or try --reference dd or none");
}

static bool check_host_memory(const struct plan *plan, const struct settings *settings, GError **error)
{
    double needed = copies_of(plan_device_bytes(plan), settings);
    for (guint i = 0; i < plan->arrays->len; i++) {
        const GArray *views = plan_array(plan, i)->views;
        for (guint k = 0; k < views->len; k++)
            needed += tail_bytes(&g_array_index(views, struct view, k), settings);
    }
    return check_room(needed, plan->case_path, settings, error);
}

/* In doubles, since the product can pass 2^64. */
static bool check_launch(const unsigned grid[3], const unsigned block[3], struct location origin,
                         GError **error)
{
    double threads = 1;
    for (int axis = 0; axis < 3; axis++)
        threads *= (double)grid[axis] * block[axis];
    if (threads <= MAX_THREADS)
        return true;
    g_autofree char *place = location_text(origin, "the program");
    return fail(error,
                "%s: a launch of %.3g threads would take the CPU very long; use a smaller grid, or --force",
                place, threads);
}

static bool check_threads(const struct plan *plan, GError **error)
{
    for (guint i = 0; i < plan->launches->len; i++) {
        const struct plan_launch *launch = plan->launches->pdata[i];
        if (!check_launch(launch->grid, launch->block, (struct location){plan->case_path, launch->line},
                          error))
            return false;
    }
    return true;
}

bool check_trace_size(const struct trace *trace, const char *path, const struct settings *settings,
                      GError **error)
{
    for (size_t at = 0; !settings->force && at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        if (event->kind == EVENT_LAUNCH &&
            !check_launch(event->launch.grid, event->launch.block, event->origin, error))
            return false;
    }
    double needed = copies_of(trace_peak_bytes(trace), settings);
    for (guint i = 0; i < trace->views->len; i++)
        needed += tail_bytes(trace_view(trace, i), settings);
    return check_room(needed, path, settings, error);
}

bool check_plan_size(const struct plan *plan, const struct settings *settings, GError **error)
{
    bool has_gpu = false;
    return (settings->device == DEVICE_EMULATED ||
            gpu_check_capacity(settings->gpu_index, plan->case_path, plan_device_bytes(plan), &has_gpu,
                               error)) &&
           check_host_memory(plan, settings, error) &&
           (settings->force || (has_gpu && !settings->cpu) || check_threads(plan, error));
}
