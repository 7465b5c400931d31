#include "run/scale.h"

#include "base/progress.h"
#include "budget/cost.h"
#include "budget/shares.h"
#include "result/kernel.h"
#include "side/placement.h"

#include <math.h>

static void warn_of_long_run(const struct runner *runner)
{
    enum { MINUTE = 60 };
    enum reference_kind reference = runner->settings->reference;
    double minutes = estimate_run(runner, runner->costs, reference) / MINUTE;
    if (minutes <= 1)
        return;
    const char *name = runner->workload->trace->name;
    if (runner->gpu && reference == REFERENCE_NONE)
        progress_note("%s: the CPU will take about %.0f min; --budget 10 checks a sample and is quick", name,
                      ceil(minutes));
    else if (runner->gpu)
        progress_note(
            "%s: the CPU will take about %.0f min; --reference gpu leaves the work to the GPU and is quick",
            name, ceil(minutes));
    else
        progress_note("%s: the CPU will take about %.0f min; --budget 10 checks a sample and is %squicker",
                      name, ceil(minutes), reference == REFERENCE_MPFR ? "several times " : "");
}

bool choose_scale(struct analysis *analysis, GError **error)
{
    /* The estimate is rough, and judging may take further runs. */
    enum { MARGIN = 3, FEW_THREADS = 1 << 16 };
    struct runner *runner = analysis->runner;
    const struct settings *settings = runner->settings;
    bool asks_for_gpu = settings->reference == REFERENCE_GPU;
    runner->budget = settings->budget == 0 && asks_for_gpu ? DEFAULT_BUDGET : settings->budget;
    bool is_small = trace_threads_within(analysis->trace, analysis->trace->events->len) < FEW_THREADS;
    if (!settings->cpu || (runner->budget == 0 && is_small))
        return true;
    runner->costs = estimate_costs(runner, error);
    if (!runner->costs)
        return false;
    if (runner->budget == 0) {
        warn_of_long_run(runner);
        return true;
    }
    runner->is_sampled = MARGIN * estimate_run(runner, runner->costs, settings->reference) > runner->budget;
    return !(asks_for_gpu || (runner->is_sampled && runner->gpu)) || prepare_rewritten_code(runner, error);
}

void record_coverage(struct analysis *analysis)
{
    const struct workload *workload = analysis->runner->workload;
    struct coverage *coverage = &analysis->record->coverage;
    *coverage = (struct coverage){.is_sampled = true,
                                  .budget = analysis->runner->budget,
                                  .checked = analysis->cpu->checked,
                                  .has_cpu_side_on_device = analysis->runner->rewriting != NULL};
    for (size_t at = 0; at < analysis->trace->events->len; at++) {
        const struct event *event = trace_event(analysis->trace, at);
        if (event->kind != EVENT_LAUNCH)
            continue;
        coverage->all.launches++;
        coverage->all.blocks += launch_block_count(&event->launch);
        if (at == workload->event_limit)
            coverage->stopped_at = coverage->all.launches;
    }
    for (guint i = 0; i < analysis->record->kernels->len; i++)
        g_array_index(analysis->record->kernels, struct kernel_result, i).checked_launches =
            analysis->cpu->checked_launches[i];
    GArray *findings = analysis->cpu->findings;
    for (guint i = findings->len; i-- > 0;) {
        if (finding_is_suspect(g_array_index(findings, struct finding, i).kind)) {
            coverage->untried_suspects++;
            g_array_remove_index(findings, i);
        }
    }
}
