/* The order of the experiments, and what they mean for the verdict. */
#include "explain/explain.h"

#include "explain/atomic_order.h"
#include "explain/block_sweep.h"
#include "explain/conditioning.h"
#include "explain/contraction.h"
#include "explain/evidence.h"
#include "explain/flushing.h"
#include "explain/leads.h"
#include "explain/math_library.h"
#include "explain/ranking.h"
#include "explain/summary.h"
#include "explain/tensor_cores.h"
#include "judge/judge.h"
#include "judge/tolerances.h"
#include "run/run.h"

static bool has_active_effect(const struct record *record)
{
    for (enum effect_kind kind = 0; kind < EFFECT_KIND_COUNT; kind++)
        if (record->explanation->effects[kind].is_found &&
            record_find_cause(record, effect_cause(kind))->active)
            return true;
    return false;
}

/* Whether an effect was found that sets the device apart from the CPU even under the plain settings. */
static bool plain_may_differ(const struct explanation *explanation)
{
    const struct effect *effects = explanation->effects;
    bool in_math = effects[EFFECT_MATH_FUNCTIONS].is_found || effects[EFFECT_SOME_MATH_FUNCTIONS].is_found ||
                   effects[EFFECT_APPROXIMATION].is_found;
    return explanation->order_matters || effects[EFFECT_FLUSHED_ATOMICS].is_found ||
           effects[EFFECT_TENSOR_SUMS].is_found || in_math;
}

/* Small is not the same as explained: every difference needs an experiment that accounts for it. */
static bool conclude(struct device_runs *runs, GError **error)
{
    struct analysis *analysis = runs->analysis;
    struct record *record = analysis->record;
    struct explanation *explanation = record->explanation;
    const struct side_result *plain = device_with(runs, runs->plain, error);
    if (!plain)
        return false;
    give_verdict(analysis);

    bool plain_differs = !plain_may_differ(explanation) && !side_results_agree(plain, analysis->cpu);
    if (record_find_cause(record, CAUSE_BLOCK_SIZE)) {
        record->verdict = VERDICT_DEFECT;
    } else if (record->verdict == VERDICT_ROUNDING && (plain_differs || !has_active_effect(record))) {
        record->verdict = VERDICT_UNEXPLAINED;
        explanation->has_remainder = true;
        explanation->remainder =
            distance_between(analysis, plain_differs ? plain : analysis->device, analysis->cpu);
    }
    return true;
}

/* Those at work come first. */
static int by_importance(const void *a, const void *b)
{
    const struct cause *x = a, *y = b;
    return x->active != y->active ? y->active - x->active : (int)x->kind - (int)y->kind;
}

static void suggest_tolerances_of(const struct device_runs *runs)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    for (guint i = 0; i < runs->runs->len; i++)
        g_ptr_array_add(results, g_array_index(runs->runs, struct device_run, i).result);
    suggest_tolerances(runs->analysis, results);
}

static bool run_experiments(struct device_runs *runs, GError **error)
{
    struct analysis *analysis = runs->analysis;
    struct record *record = analysis->record;
    /* What needs no further build goes first, while nvcc is at work. */
    prepare_math_builds(analysis);
    if (!test_conditioning(analysis, error))
        return false;
    record->errors_are_absolute = errs_only_around_zero(analysis);
    rank_lines(analysis);
    if (!test_atomic_order(runs, error) || !test_contraction(runs, error) || !test_flushing(runs, error) ||
        !test_tensor_cores(analysis, error) || !test_math_library(runs, error) ||
        !sweep_block_sizes(runs, error) || !conclude(runs, error))
        return false;

    g_array_sort(record->causes, by_importance);
    summarise_runs(runs);
    if (record->verdict == VERDICT_UNEXPLAINED && !analysis->runner->is_sampled)
        find_leads(analysis);
    if (record->verdict != VERDICT_DEFECT && record->verdict != VERDICT_UNEXPLAINED)
        suggest_tolerances_of(runs);
    return true;
}

struct record *explain_subject(struct runner *runner, GError **error)
{
    const struct settings *settings = runner->settings;
    prepare_analysis(runner);
    runner_prepare(runner, device_build((struct arithmetic){.fma = !settings->arithmetic.fma}));
    runner_prepare(runner, device_build(flushing_arithmetic(settings->arithmetic)));
    struct analysis *analysis = run_analysis(runner, true, error);
    if (!analysis)
        return NULL;

    analysis->record->explained = true;
    analysis->record->explanation = explanation_new();
    if (analysis->record->verdict == VERDICT_NONE)
        return finish_analysis(analysis);
    if (analysis->record->verdict == VERDICT_DEFECT) {
        sweep_for_hidden_defect(analysis);
        return finish_analysis(analysis);
    }
    struct device_runs runs = device_runs_begin(analysis);
    bool good = run_experiments(&runs, error);
    device_runs_end(&runs);
    return good ? finish_analysis(analysis) : abandon_analysis(analysis);
}
