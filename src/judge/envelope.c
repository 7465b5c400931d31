#include "judge/envelope.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "judge/random_rounding.h"
#include "judge/reordering.h"
#include "run/study.h"

#include <math.h>

/* Random rounding already makes errors five times too large, so the margin on top of it is small. The floor
 * is for what no run of this kernel shows, such as a quotient that another program forms by a reciprocal. */
enum { MARGIN = 2, FLOOR_ULPS = 4 };

double *errors_against_truth(const struct study *study, unsigned array, const struct array_values *side)
{
    const struct view *source = trace_view(study->trace, array);
    return element_errors(source->type, source->count, side, &study_truth(study)->arrays[array]);
}

/* Whatever magnifies the CPU's rounding magnifies the reference's as much. A reference that is no larger than
 * that, with some bits to spare, holds nothing but its own rounding. */
static bool is_only_noise(const struct study *study, struct gap cpu)
{
    enum { SPARE_BITS = 16 };
    if (cpu.mismatched)
        return false;
    int extra_bits =
        study->reference ? (int)study->record->precision - precision_of(ELEMENT_F64) - SPARE_BITS : 0;
    return cpu.scale == 0 || (extra_bits > 0 && cpu.scale <= ldexp(cpu.largest, -extra_bits));
}

void begin_envelopes(struct study *study)
{
    study->rounding_runs = (struct rounding_runs){0};
    FOR_EACH_COMPARED(index, study) {
        struct gap gap = trial_gap(study->cpu, study_truth(study), index);
        bool is_float = element_is_float(trace_view(study->trace, index)->type);
        g_free(study->envelopes[index].spread);
        study->envelopes[index] = (struct envelope){.scale = gap.scale,
                                                    .cpu_error = gap.largest,
                                                    .cpu_mismatched = gap.mismatched,
                                                    .is_zero = is_float && is_only_noise(study, gap)};
    }
}

static void take_in(const struct study *study, unsigned array, const struct array_values *side,
                    double *spread)
{
    g_autofree double *errors = errors_against_truth(study, array, side);
    size_t count = trace_view(study->trace, array)->count;
#pragma omp parallel for if (count > PIECE_LENGTH)
    for (size_t i = 0; i < count; i++)
        spread[i] = errors[i] > spread[i] && errors[i] < INFINITY ? errors[i] : spread[i];
}

static double *spread_of(struct study *study, unsigned array)
{
    struct envelope *envelope = &study->envelopes[array];
    if (!envelope->spread) {
        envelope->spread = large_zeros(trace_view(study->trace, array)->count + 1, sizeof(double));
        take_in(study, array, &study->cpu->arrays[array], envelope->spread);
    }
    return envelope->spread;
}

void widen_envelope(struct study *study, unsigned array, const struct array_values *side)
{
    take_in(study, array, side, spread_of(study, array));
}

void widen_envelopes(struct study *study, const struct trial *trial)
{
    FOR_EACH_COMPARED(index, study) {
        const struct array_values *side = trial_array(trial, study->trace, index);
        /* Where values change places from run to run, their distance is no rounding error. */
        if (side && !study_array(study, index)->judgement.follows_order)
            widen_envelope(study, index, side);
    }
}

double allowed_error(struct study *study, unsigned array, size_t element)
{
    enum element_type type = trace_view(study->trace, array)->type;
    double truth = element_value(type, study_truth(study)->arrays[array].values, element);
    return fmax(MARGIN * spread_of(study, array)[element], FLOOR_ULPS * spacing_at(type, fabs(truth)));
}

double largest_allowed_error(const struct study *study, unsigned array)
{
    const struct view *source = trace_view(study->trace, array);
    const struct envelope *envelope = &study->envelopes[array];
    double largest = envelope->cpu_error;
    size_t count = envelope->spread ? source->count : 0;
#pragma omp parallel for if (count > PIECE_LENGTH) reduction(max : largest)
    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, envelope->spread[i]);
    return fmax(MARGIN * largest, FLOOR_ULPS * spacing_at(source->type, envelope->scale));
}

/* These runs keep the CPU's order of threads, so they also serve an array that follows that order. */
static bool widen_by(struct study *study, const char *label, struct machine_options options,
                     uint32_t rounding_seed)
{
    struct simulation simulation = {.label = label,
                                    .variant = HOST_BUILD,
                                    .numbers = NUMBERS_GIVEN,
                                    .machine = options,
                                    .recipe.rounds_at_random = rounding_seed != 0,
                                    .rounding_seed = rounding_seed};
    g_autoptr(trial_t) trial = simulate(study->lab, study->lab->stage, simulation, NULL);
    if (!trial)
        return false;
    FOR_EACH_COMPARED(index, study)
        widen_envelope(study, index, &trial->arrays[index]);
    return true;
}

bool widen_by_random_rounding(struct study *study)
{
    struct rounding_runs *runs = &study->rounding_runs;
    struct random_rounding rounding = {.seed = ++runs->random, .varies_with_time = runs->failed > 0};
    bool ended = widen_by(study, "random rounding",
                          (struct machine_options){.numbers = number_native(),
                                                   .observer = round_at_random,
                                                   .is_observed = can_round_at_random,
                                                   .observer_context = &rounding},
                          runs->random);
    runs->failed += !ended;
    return ended;
}

bool widen_by_reordering(struct study *study)
{
    uint64_t seed = ++study->rounding_runs.reordered;
    return widen_by(study, "another order of sums",
                    (struct machine_options){
                        .numbers = reordering_numbers(), .observer = reorder_sums, .observer_context = &seed},
                    0);
}

void measure_rounding(struct study *study)
{
    enum { FEWEST = 2, MOST = 12, MOST_FAILURES = 2 };
    const double BUDGET = 1e8;
    double wanted = CLAMP(BUDGET / (work_of(study->cpu) + 1), FEWEST, MOST);
    const struct rounding_runs *runs = &study->rounding_runs;
    while (runs->random - runs->failed < wanted && runs->failed < MOST_FAILURES)
        widen_by_random_rounding(study);
}

bool study_exceeds_rounding(struct study *study, const struct trial *trial)
{
    /* An estimate from a few runs is too low by this much in about one element of a thousand. */
    enum { CLEARLY = 8 };
    measure_rounding(study);
    FOR_EACH_COMPARED(index, study) {
        const struct array_values *side = trial_array(trial, study->trace, index);
        if (!side)
            continue;
        g_autofree double *errors = errors_against_truth(study, index, side);
        uint64_t mismatched = 0;
        for (size_t i = 0; i < trace_view(study->trace, index)->count; i++) {
            if (isinf(errors[i]))
                mismatched++;
            else if (errors[i] > CLEARLY * allowed_error(study, index, i))
                return true;
        }
        if (mismatched > 2 * study->envelopes[index].cpu_mismatched)
            return true;
    }
    return false;
}
