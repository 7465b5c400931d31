/* Races that take other orders of threads to find, or to judge. */
#include "defects/defects.h"
#include "finding/consequences.h"

#include <math.h>

static struct side_spec side_in_order(uint64_t seed)
{
    return (struct side_spec){.label = "another thread order",
                              .variant = HOST_BUILD,
                              .machine = {.seed = seed, .finds_races = true}};
}

static struct side_result *run_in_order(struct analysis *analysis, uint64_t seed, uint64_t thread_limit)
{
    struct side_spec other = side_in_order(seed);
    other.thread_limit = thread_limit;
    return run_side(analysis->runner, analysis->runner->workload, other, NULL);
}

static bool has_race_in_kernel(const struct side_result *result, const char *kernel)
{
    FOR_EACH_FINDING(finding, result)
        if (finding->kind == FINDING_RACE && finding->kernel == kernel)
            return true;
    return false;
}

static bool has_same_excuse(const struct side_result *result, const struct finding *harmless)
{
    FOR_EACH_FINDING(finding, result)
        if (finding->kind == FINDING_HARMLESS_RACE && finding->kernel == harmless->kernel &&
            finding->place.name == harmless->place.name && finding->race.excuse == harmless->race.excuse)
            return true;
    return false;
}

static bool takes_part_in_signal(const struct machine_instruction *instruction)
{
    return instruction->is_signal;
}

/* Which accesses a lock orders depends on who takes it first. A thread that lacks its acquire fence, for one,
 * races only if it comes second. So kernels with signals are also run backwards; in a long case, only at its
 * start. */
static void look_for_races_backwards(struct analysis *analysis)
{
    enum { BUDGET = 10000000, SHARE = 8 };
    if (!analysis_has_instruction(analysis, takes_part_in_signal))
        return;
    uint64_t thread_limit = analysis_threads_for(analysis, fmax(BUDGET, work_of(analysis->cpu) / SHARE));
    g_autoptr(side_result_t) backwards = run_in_order(analysis, REVERSED_ORDER, thread_limit);
    if (!backwards)
        return;
    g_autoptr(GArray) news = g_array_new(FALSE, FALSE, sizeof(struct finding));
    FOR_EACH_FINDING(finding, backwards) {
        bool is_new_race =
            finding->kind == FINDING_RACE && !has_race_in_kernel(analysis->cpu, finding->kernel);
        if (is_new_race ||
            (finding->kind == FINDING_HARMLESS_RACE && !has_same_excuse(analysis->cpu, finding)))
            g_array_append_val(news, *finding);
    }
    g_array_append_vals(analysis->cpu->findings, news->data, news->len);
}

/* Float atomics elsewhere in the case may round differently in another order. */
static bool ends_alike(const struct analysis *analysis, const struct side_result *result)
{
    enum { ROUNDINGS = 256 };
    FOR_EACH_COMPARED(index, analysis) {
        struct gap gap = side_result_gap(result, analysis->cpu, index);
        double allowed = ROUNDINGS * spacing_at(trace_view(analysis->trace, index)->type, gap.scale);
        if (gap.mismatched || gap.largest > allowed)
            return false;
    }
    return true;
}

/* Another order may take a suspect's kernel along a path with a true race. */
static bool races_beside_suspect(const struct side_result *cpu, const struct side_result *other)
{
    FOR_EACH_FINDING(race, other)
        FOR_EACH_FINDING(suspect, cpu)
            if (race->kind == FINDING_RACE && race->place.space == SPACE_GLOBAL &&
                suspect->kind == FINDING_SUSPECT_RACE && suspect->kernel == race->kernel)
                return true;
    return false;
}

/* Backwards, a read comes on the other side of each write. In lockstep, the lanes of a warp all read before
 * any of them writes. */
static bool order_changes_nothing(struct analysis *analysis)
{
    static const uint64_t seeds[THREAD_ORDERS] = {REVERSED_ORDER, 1, 2};
    for (size_t i = 0; i < THREAD_ORDERS; i++) {
        g_autoptr(side_result_t) result = run_in_order(analysis, seeds[i], 0);
        if (!result || races_beside_suspect(analysis->cpu, result) || !ends_alike(analysis, result))
            return false;
    }
    return true;
}

static bool has_race_in_variable(const struct side_result *result, const struct place *place)
{
    FOR_EACH_FINDING(finding, result)
        if (finding->kind == FINDING_RACE && finding->place.name == place->name)
            return true;
    return false;
}

/* Graph searches race on purpose, to mark a node or lower its distance. That is no defect as long as every
 * order ends alike. Beside a true race the orders prove nothing, so only that race's own array is blamed, and
 * the other suspects stay suspects. */
static void judge_suspect_races(struct analysis *analysis)
{
    if (!side_result_finding(analysis->cpu, FINDING_SUSPECT_RACE))
        return;
    bool has_race = side_result_finding(analysis->cpu, FINDING_RACE);
    bool are_harmless = !has_race && order_changes_nothing(analysis);
    FOR_EACH_FINDING(finding, analysis->cpu) {
        if (finding->kind != FINDING_SUSPECT_RACE)
            continue;
        if (are_harmless) {
            finding->kind = FINDING_HARMLESS_RACE;
            finding->race.excuse = EXCUSE_SAME_IN_OTHER_ORDERS;
        } else if (!has_race || has_race_in_variable(analysis->cpu, &finding->place)) {
            finding->kind = FINDING_RACE;
        }
    }
}

/* The checks of a sample have done this already, on their excerpt. */
static void look_for_consequences(struct analysis *analysis)
{
    if (analysis->runner->is_sampled || !race_may_have_consequences(analysis->cpu->findings))
        return;
    struct side_spec spec = side_in_order(1);
    spec.machine.finds_unwritten = true;
    g_autoptr(side_result_t) lockstep = run_side(analysis->runner, analysis->runner->workload, spec, NULL);
    if (lockstep)
        mark_consequences_of_races(analysis->cpu->findings, lockstep->findings);
}

void recheck_races(struct analysis *analysis)
{
    look_for_consequences(analysis);
    look_for_races_backwards(analysis);
    judge_suspect_races(analysis);
}
