/* Refuses a case that is too large, before any long work. */
#include "run/run.h"

#include "base/memory.h"
#include "case/lower.h"
#include "device/gpu.h"

/* The executor needs many minutes for this many threads that do nothing. */
#define MAX_THREADS 0x1p36

/* What the reference keeps beside the values. */
static double tail_bytes(const struct view *view, const struct settings *settings)
{
    if (!settings->cpu || !element_is_float(view->type) || settings->reference == REFERENCE_NONE)
        return 0;
    double each = settings->reference == REFERENCE_DD ? 2.0 * (double)element_size(view->type)
                                                      : settings->precision / 8.0;
    return each * (double)view->count;
}

static bool check_host_memory(const struct plan *plan, const struct settings *settings, GError **error)
{
    double needed = 0, available = memory_limit();
    for (guint i = 0; i < plan->arrays->len; i++) {
        const struct plan_array *array = plan_array(plan, i);
        /* The executor's copy and its shadow, and the sides' results. */
        needed += (settings->cpu ? 5 : 2) * (double)plan_array_bytes(array);
        for (guint j = 0; j < array->views->len; j++)
            needed += tail_bytes(&g_array_index(array->views, struct view, j), settings);
    }
    return needed <= available ||
           fail(error, "%s: the run needs about %.1f GB of memory and has %.1f GB; make the case smaller%s",
                plan->case_path, needed / 1e9, available / 1e9,
                settings->reference == REFERENCE_NONE ? "" : ", or try --reference dd or none");
}

static bool check_threads(const struct plan *plan, GError **error)
{
    for (guint i = 0; i < plan->launches->len; i++) {
        const struct plan_launch *launch = plan->launches->pdata[i];
        double threads = 1;
        for (int axis = 0; axis < 3; axis++)
            threads *= (double)launch->grid[axis] * launch->block[axis];
        if (threads > MAX_THREADS)
            return fail(
                error,
                "%s:%d: a launch of %.3g threads would take the CPU very long; use a smaller grid, or "
                "--force",
                plan->case_path, launch->line, threads);
    }
    return true;
}

bool run_check_size(const struct plan *plan, const struct settings *settings, GError **error)
{
    bool has_gpu = false;
    return (settings->device == DEVICE_EMULATED ||
            gpu_check_capacity(settings->gpu_index, plan->case_path, plan_device_bytes(plan), &has_gpu,
                               error)) &&
           check_host_memory(plan, settings, error) &&
           (settings->force || (has_gpu && !settings->cpu) || check_threads(plan, error));
}
