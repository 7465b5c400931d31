/* What rounding explains. One CPU run is no measure of that: where it does not cover an error, other
 * thread orders and the other FMA setting are tried before anything is called unexplained. */
#include "run/study.h"

#include <math.h>

enum { FLOOR_ULPS = 4, MARGIN = 8, SEEDS = 4 };

void widen_envelopes(struct study *study, const struct trial *trial)
{
    FOR_EACH_COMPARED(index, study) {
        struct gap gap = trial_gap(trial, study_truth(study), index);
        struct envelope *envelope = &study->envelopes[index];
        envelope->error = fmax(envelope->error, gap.largest);
        envelope->mismatched = MAX(envelope->mismatched, gap.mismatched);
    }
}

void begin_envelopes(struct study *study)
{
    FOR_EACH_COMPARED(index, study) {
        enum element_type type = plan_array(study->plan, index)->type;
        struct gap gap = trial_gap(study->cpu, study_truth(study), index);
        /* A reference that is as far below the CPU's error as its own rounding is, holds only that rounding.
         */
        int extra_bits = study->reference ? (int)study->record->precision - precision_of(ELEMENT_F64) : 0;
        study->envelopes[index] =
            (struct envelope){.error = fmax(gap.largest, FLOOR_ULPS * spacing_at(type, gap.scale)),
                              .mismatched = gap.mismatched,
                              .scale = gap.scale,
                              .cpu_error = gap.largest,
                              .cpu_mismatched = gap.mismatched,
                              .is_zero = element_is_float(type) && !gap.mismatched &&
                                         gap.scale <= ldexp(gap.largest, -MIN(extra_bits / 2, 100))};
        study->envelopes[index].is_zero &= extra_bits > 0 || gap.scale == 0;
    }
}

static bool exceeds(struct gap gap, const struct envelope *envelope, double allowed)
{
    return gap.largest > allowed || gap.mismatched > 2 * envelope->mismatched;
}

static bool is_beyond_rounding(const struct study *study, unsigned index, struct gap gap)
{
    return exceeds(gap, &study->envelopes[index], MARGIN * study->envelopes[index].error);
}

bool study_exceeds_rounding(const struct study *study, const struct trial *trial)
{
    bool any = false;
    FOR_EACH_COMPARED(index, study)
        any |= is_beyond_rounding(study, index, trial_gap(trial, study_truth(study), index));
    return any;
}

/* The user's own program may add in one long loop what the kernel adds as a tree, and so be off by the
 * square root of its length. */
static bool expected_is_beyond(const struct study *study, unsigned index)
{
    const struct plan_array *array = plan_array(study->plan, index);
    if (!array->expected)
        return false;
    size_t longest = 0;
    for (guint i = 0; i < study->plan->arrays->len; i++)
        longest = MAX(longest, plan_array(study->plan, i)->count);
    const struct envelope *envelope = &study->envelopes[index];
    double serial =
        sqrt((double)longest / (double)array->count) * FLOOR_ULPS * spacing_at(array->type, envelope->scale);
    struct gap gap = gap_between(array, &(struct trial_array){.values = array->expected},
                                 &study_truth(study)->arrays[index]);
    return exceeds(gap, envelope, fmax(MARGIN * envelope->error, serial));
}

static bool mark_unexplained(struct study *study)
{
    bool any = false;
    FOR_EACH_COMPARED(index, study) {
        struct recorded_array *array = study_array(study, index);
        const struct envelope *envelope = &study->envelopes[index];
        array->device_unexplained =
            is_beyond_rounding(study, index, trial_gap(study->device, study_truth(study), index));
        array->expected_unexplained = expected_is_beyond(study, index);
        array->envelope =
            envelope->scale > 0 && !envelope->is_zero ? MARGIN * envelope->error / envelope->scale : NAN;
        any |= array->device_unexplained || array->expected_unexplained;
    }
    return any;
}

/* Atomics can also hand out tickets and places. Then high precision, too, depends on the order. */
static bool check_order_in_truth(struct study *study, GError **error)
{
    const struct trial *exact = study_exact(study, error);
    struct simulation other_order = reference_simulation(study);
    other_order.machine.seed = 1;
    g_autoptr(trial_t) shuffled = exact ? simulate(study->lab, study->lab->stage, other_order, error) : NULL;
    if (!shuffled)
        return false;
    FOR_EACH_COMPARED(index, study)
        study->order_changes_truth |= is_beyond_rounding(study, index, trial_gap(shuffled, exact, index));
    return true;
}

static bool widen_by_emulation(struct study *study, struct arithmetic arithmetic, uint64_t seed,
                               GError **error)
{
    g_autoptr(trial_t) trial = simulate(study->lab, study->lab->stage, emulation(arithmetic, seed), error);
    if (trial)
        widen_envelopes(study, trial);
    return trial != NULL;
}

bool judge_errors(struct study *study, GError **error)
{
    if (!mark_unexplained(study))
        return true;
    bool has_atomics = study_has_atomics(study);
    if (has_atomics && !check_order_in_truth(study, error))
        return false;
    struct arithmetic arithmetic = study->record->arithmetic;
    uint64_t last_seed = has_atomics && !study->order_changes_truth ? SEEDS : 0;

    study->device_adds_error = study_exceeds_rounding(study, study->device) &&
                               study_distance(study, study->device, study->cpu) > 0x1p-16;
    for (int flips = 0; flips < 2; flips++, arithmetic.fma = !arithmetic.fma) {
        for (uint64_t seed = MIN(last_seed, 1); seed <= last_seed; seed++) {
            if (!widen_by_emulation(study, arithmetic, seed, error))
                return false;
            if (!mark_unexplained(study))
                return true;
        }
    }
    return true;
}
