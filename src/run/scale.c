#include "run/scale.h"

#include "base/progress.h"
#include "budget/cost.h"
#include "result/kernel.h"
#include "run/placement.h"

#include <math.h>

static void warn_of_long_run(const struct lab *lab)
{
    enum { MINUTE = 60 };
    enum reference_kind reference = lab->settings->reference;
    double minutes = estimate_run(lab, lab->costs, reference) / MINUTE;
    if (minutes <= 1)
        return;
    const char *name = lab->stage->trace->name;
    if (lab->gpu && reference == REFERENCE_NONE)
        progress_note("%s: the CPU will take about %.0f min; --budget 10 checks a sample and is quick", name,
                      ceil(minutes));
    else if (lab->gpu)
        progress_note(
            "%s: the CPU will take about %.0f min; --reference gpu leaves the work to the GPU and is quick",
            name, ceil(minutes));
    else
        progress_note("%s: the CPU will take about %.0f min; --budget 10 checks a sample and is %squicker",
                      name, ceil(minutes), reference == REFERENCE_MPFR ? "several times " : "");
}

bool choose_scale(struct study *study, GError **error)
{
    /* The estimate is rough, and judging may take further runs. */
    enum { MARGIN = 3, FEW_THREADS = 1 << 16 };
    struct lab *lab = study->lab;
    const struct settings *settings = lab->settings;
    bool asks_for_gpu = settings->reference == REFERENCE_GPU;
    lab->budget = settings->budget == 0 && asks_for_gpu ? DEFAULT_BUDGET : settings->budget;
    bool is_small = trace_threads_within(study->trace, study->trace->events->len) < FEW_THREADS;
    if (!settings->cpu || (lab->budget == 0 && is_small))
        return true;
    lab->costs = estimate_costs(lab, error);
    if (!lab->costs)
        return false;
    if (lab->budget == 0) {
        warn_of_long_run(lab);
        return true;
    }
    lab->is_sampled = MARGIN * estimate_run(lab, lab->costs, settings->reference) > lab->budget;
    return !(asks_for_gpu || (lab->is_sampled && lab->gpu)) || prepare_rewritten_code(lab, error);
}

void record_coverage(struct study *study)
{
    const struct stage *stage = study->lab->stage;
    struct coverage *coverage = &study->record->coverage;
    *coverage = (struct coverage){.is_sampled = true,
                                  .budget = study->lab->budget,
                                  .checked = study->cpu->checked,
                                  .has_cpu_side_on_device = study->lab->rewriting != NULL};
    for (size_t at = 0; at < study->trace->events->len; at++) {
        const struct event *event = trace_event(study->trace, at);
        if (event->kind != EVENT_LAUNCH)
            continue;
        coverage->all.launches++;
        coverage->all.blocks += launch_block_count(&event->launch);
        if (at == stage->event_limit)
            coverage->stopped_at = coverage->all.launches;
    }
    for (guint i = 0; i < study->record->kernels->len; i++)
        g_array_index(study->record->kernels, struct kernel_result, i).checked_launches =
            study->cpu->checked_launches[i];
    GArray *findings = study->cpu->findings;
    for (guint i = findings->len; i-- > 0;) {
        if (finding_is_suspect(g_array_index(findings, struct finding, i).kind)) {
            coverage->untried_suspects++;
            g_array_remove_index(findings, i);
        }
    }
}
