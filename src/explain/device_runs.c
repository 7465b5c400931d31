#include "explain/device_runs.h"

#include <math.h>

struct device_runs device_runs_begin(struct analysis *analysis)
{
    struct arithmetic chosen = analysis->record->arithmetic;
    struct device_runs runs = {.analysis = analysis,
                               .chosen = chosen,
                               .plain = {.tpb = chosen.tpb},
                               .runs = g_array_new(false, false, sizeof(struct device_run)),
                               .in_fixed_order = g_array_new(false, false, sizeof(struct device_run))};
    struct device_run own = {.arithmetic = chosen, .result = analysis->device};
    g_array_append_val(runs.runs, own);
    return runs;
}

static void free_runs(GArray *runs, guint first_owned)
{
    for (guint i = first_owned; i < runs->len; i++)
        side_result_free(g_array_index(runs, struct device_run, i).result);
    g_array_unref(runs);
}

void device_runs_end(struct device_runs *runs)
{
    free_runs(runs->runs, 1);
    free_runs(runs->in_fixed_order, 0);
}

static bool same_arithmetic(struct arithmetic a, struct arithmetic b)
{
    bool approximate_alike = a.fast_math == b.fast_math && a.approximate_division == b.approximate_division &&
                             a.approximate_sqrt == b.approximate_sqrt;
    return a.fma == b.fma && a.ftz == b.ftz && approximate_alike && a.tpb == b.tpb;
}

static const struct side_result *find_run(const GArray *runs, struct arithmetic arithmetic)
{
    for (guint i = 0; i < runs->len; i++) {
        const struct device_run *run = &g_array_index(runs, struct device_run, i);
        if (same_arithmetic(run->arithmetic, arithmetic))
            return run->result;
    }
    return NULL;
}

static const struct side_result *add_run(struct device_runs *runs, struct device_run run, GError **error)
{
    struct runner *runner = runs->analysis->runner;
    struct workload *workload = runner_workload(runner, run.arithmetic.tpb, error);
    if (!workload)
        return NULL;
    uint64_t seed = 1 + runs->runs->len;
    run.result = run_on_device(runner, workload, run.arithmetic, seed, error);
    if (run.result)
        g_array_append_val(runs->runs, run);
    return run.result;
}

const struct side_result *device_with(struct device_runs *runs, struct arithmetic arithmetic, GError **error)
{
    const struct side_result *known = find_run(runs->runs, arithmetic);
    return known ? known : add_run(runs, (struct device_run){.arithmetic = arithmetic}, error);
}

const struct side_result *device_again(struct device_runs *runs, GError **error)
{
    return add_run(runs, (struct device_run){.arithmetic = runs->chosen, .is_repeat = true}, error);
}

const struct side_result *repeatable_device_with(struct device_runs *runs, struct arithmetic arithmetic,
                                                 GError **error)
{
    const struct side_result *on_device = device_with(runs, arithmetic, error);
    if (!on_device || !runs->analysis->record->explanation->order_matters)
        return on_device;
    const struct side_result *known = find_run(runs->in_fixed_order, arithmetic);
    if (known)
        return known;
    struct runner *runner = runs->analysis->runner;
    struct side_spec in_order = emulation(arithmetic, 0);
    in_order.thread_limit = analysis_threads_for(runs->analysis, INFINITY);
    struct device_run run = {.arithmetic = arithmetic,
                             .result = run_side(runner, runner->workload, in_order, error)};
    if (run.result)
        g_array_append_val(runs->in_fixed_order, run);
    return run.result;
}
