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
#include "judge/tolerances.h"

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
    return explanation->order_matters || effects[EFFECT_FLUSHED_ATOMICS].is_found || in_math;
}

/* Small is not the same as explained: every difference needs an experiment that accounts for it. */
static bool conclude(struct device_runs *runs, GError **error)
{
    struct study *study = runs->study;
    struct record *record = study->record;
    struct explanation *explanation = record->explanation;
    const struct trial *plain = device_with(runs, runs->plain, error);
    if (!plain)
        return false;
    give_verdict(study);

    bool plain_differs = !plain_may_differ(explanation) && !trials_agree(plain, study->cpu);
    if (record_find_cause(record, CAUSE_BLOCK_SIZE)) {
        record->verdict = VERDICT_DEFECT;
    } else if (record->verdict == VERDICT_ROUNDING && (plain_differs || !has_active_effect(record))) {
        record->verdict = VERDICT_UNEXPLAINED;
        explanation->has_remainder = true;
        explanation->remainder = distance_between(study, plain_differs ? plain : study->device, study->cpu);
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
    g_autoptr(GPtrArray) trials = g_ptr_array_new();
    for (guint i = 0; i < runs->runs->len; i++)
        g_ptr_array_add(trials, g_array_index(runs->runs, struct device_run, i).trial);
    suggest_tolerances(runs->study, trials);
}

static bool run_experiments(struct device_runs *runs, GError **error)
{
    struct study *study = runs->study;
    struct record *record = study->record;
    /* What needs no further build goes first, while nvcc is at work. */
    prepare_math_builds(study);
    if (!test_conditioning(study, error))
        return false;
    record->errors_are_absolute = errs_only_around_zero(study);
    rank_lines(study);
    if (!test_atomic_order(runs, error) || !test_contraction(runs, error) || !test_flushing(runs, error) ||
        !test_math_library(runs, error) || !sweep_block_sizes(runs, error) || !conclude(runs, error))
        return false;

    g_array_sort(record->causes, by_importance);
    summarise_runs(runs);
    if (record->verdict == VERDICT_UNEXPLAINED && !study->lab->is_sampled)
        find_leads(study);
    if (record->verdict != VERDICT_DEFECT && record->verdict != VERDICT_UNEXPLAINED)
        suggest_tolerances_of(runs);
    return true;
}

struct record *explain_subject(struct lab *lab, GError **error)
{
    const struct settings *settings = lab->settings;
    study_prepare(lab);
    lab_prepare(lab, device_build((struct arithmetic){.fma = !settings->arithmetic.fma}));
    lab_prepare(lab, device_build(flushing_arithmetic(settings->arithmetic)));
    struct study *study = study_run(lab, true, error);
    if (!study)
        return NULL;

    study->record->explained = true;
    study->record->explanation = explanation_new();
    if (study->record->verdict == VERDICT_NONE)
        return study_finish(study);
    if (study->record->verdict == VERDICT_DEFECT) {
        sweep_for_hidden_defect(study);
        return study_finish(study);
    }
    struct device_runs runs = device_runs_begin(study);
    bool good = run_experiments(&runs, error);
    device_runs_end(&runs);
    return good ? study_finish(study) : study_abandon(study);
}
