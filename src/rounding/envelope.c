#include "rounding/envelope.h"

#include "analysis/analysis.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "rounding/random_rounding.h"
#include "rounding/reordering.h"

#include <math.h>

double *errors_against_truth(const struct analysis *analysis, unsigned array, const struct array_values *side)
{
    const struct view *source = trace_view(analysis->trace, array);
    return element_errors(source->type, source->count, side, &analysis_truth(analysis)->arrays[array]);
}

/* Whatever magnifies the CPU's rounding magnifies the reference's as much. A reference that is no larger than
 * that, with some bits to spare, holds nothing but its own rounding. */
static bool is_only_noise(const struct analysis *analysis, struct gap cpu)
{
    enum { SPARE_BITS = 16 };
    if (cpu.mismatched)
        return false;
    int extra_bits =
        analysis->reference ? (int)analysis->record->precision - precision_of(ELEMENT_F64) - SPARE_BITS : 0;
    return cpu.scale == 0 || (extra_bits > 0 && cpu.scale <= ldexp(cpu.largest, -extra_bits));
}

void begin_envelopes(struct analysis *analysis)
{
    analysis->rounding_runs = (struct rounding_runs){0};
    FOR_EACH_COMPARED(index, analysis) {
        struct gap gap = side_result_gap(analysis->cpu, analysis_truth(analysis), index);
        bool is_float = element_is_float(trace_view(analysis->trace, index)->type);
        g_free(analysis->envelopes[index].spread);
        analysis->envelopes[index] = (struct envelope){.scale = gap.scale,
                                                       .cpu_error = gap.largest,
                                                       .cpu_mismatched = gap.mismatched,
                                                       .is_zero = is_float && is_only_noise(analysis, gap)};
    }
}

VECTORISED static void raise_spread(void *context, uint64_t first, const double *errors, size_t count)
{
    double *spread = (double *)context + first;
    for (size_t i = 0; i < count; i++)
        spread[i] = errors[i] > spread[i] && errors[i] < INFINITY ? errors[i] : spread[i];
}

static void take_in(const struct analysis *analysis, unsigned array, const struct array_values *side,
                    double *spread)
{
    const struct view *source = trace_view(analysis->trace, array);
    for_each_error(source->type, source->count, side, &analysis_truth(analysis)->arrays[array], raise_spread,
                   spread);
}

static double *spread_of(struct analysis *analysis, unsigned array)
{
    struct envelope *envelope = &analysis->envelopes[array];
    if (!envelope->spread) {
        envelope->spread = large_zeros(trace_view(analysis->trace, array)->count + 1, sizeof(double));
        take_in(analysis, array, &analysis->cpu->arrays[array], envelope->spread);
    }
    return envelope->spread;
}

void widen_envelope(struct analysis *analysis, unsigned array, const struct array_values *side)
{
    take_in(analysis, array, side, spread_of(analysis, array));
}

void widen_envelopes(struct analysis *analysis, const struct side_result *result)
{
    FOR_EACH_COMPARED(index, analysis) {
        const struct array_values *side = side_result_array(result, analysis->trace, index);
        /* Where values change places from run to run, their distance is no rounding error. */
        if (side && !analysis_array(analysis, index)->judgement.follows_order)
            widen_envelope(analysis, index, side);
    }
}

struct allowance allowance_of(struct analysis *analysis, unsigned array)
{
    return (struct allowance){trace_view(analysis->trace, array)->type,
                              analysis_truth(analysis)->arrays[array].values, spread_of(analysis, array)};
}

double allowed_error(struct analysis *analysis, unsigned array, size_t element)
{
    return allowance_at(allowance_of(analysis, array), element);
}

double largest_allowed_error(const struct analysis *analysis, unsigned array)
{
    const struct view *source = trace_view(analysis->trace, array);
    const struct envelope *envelope = &analysis->envelopes[array];
    double largest = envelope->cpu_error;
    size_t count = envelope->spread ? source->count : 0;
#pragma omp parallel for if (count > PIECE_LENGTH) reduction(max : largest)
    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, envelope->spread[i]);
    return error_allowed_by(largest, source->type, envelope->scale);
}

/* These runs keep the CPU's order of threads, so they also serve an array that follows that order. */
static bool widen_by(struct analysis *analysis, const char *label, struct machine_options options,
                     uint32_t rounding_seed)
{
    struct side_spec spec = {.label = label,
                             .variant = HOST_BUILD,
                             .numbers = NUMBERS_GIVEN,
                             .machine = options,
                             .recipe.rounds_at_random = rounding_seed != 0,
                             .rounding_seed = rounding_seed};
    g_autoptr(side_result_t) result = run_side(analysis->runner, analysis->runner->workload, spec, NULL);
    if (!result)
        return false;
    FOR_EACH_COMPARED(index, analysis)
        widen_envelope(analysis, index, &result->arrays[index]);
    return true;
}

bool widen_by_random_rounding(struct analysis *analysis)
{
    struct rounding_runs *runs = &analysis->rounding_runs;
    struct random_rounding rounding = {.seed = ++runs->random, .varies_with_time = runs->failed > 0};
    bool ended = widen_by(analysis, "random rounding",
                          (struct machine_options){.numbers = number_native(),
                                                   .observer = round_at_random,
                                                   .is_observed = can_round_at_random,
                                                   .observer_context = &rounding},
                          runs->random);
    runs->failed += !ended;
    return ended;
}

bool widen_by_reordering(struct analysis *analysis)
{
    uint64_t seed = ++analysis->rounding_runs.reordered;
    return widen_by(analysis, "another order of sums",
                    (struct machine_options){
                        .numbers = reordering_numbers(), .observer = reorder_sums, .observer_context = &seed},
                    0);
}

void measure_rounding(struct analysis *analysis)
{
    enum { FEWEST = 2, MOST = 12, MOST_FAILURES = 2 };
    const double BUDGET = 1e8;
    double wanted = CLAMP(BUDGET / (work_of(analysis->cpu) + 1), FEWEST, MOST);
    const struct rounding_runs *runs = &analysis->rounding_runs;
    while (runs->random - runs->failed < wanted && runs->failed < MOST_FAILURES)
        widen_by_random_rounding(analysis);
}

bool exceeds_rounding(struct analysis *analysis, const struct side_result *result)
{
    /* An estimate from a few runs is too low by this much in about one element of a thousand. */
    enum { CLEARLY = 8 };
    measure_rounding(analysis);
    FOR_EACH_COMPARED(index, analysis) {
        const struct array_values *side = side_result_array(result, analysis->trace, index);
        if (!side)
            continue;
        g_autofree double *errors = errors_against_truth(analysis, index, side);
        struct allowance allowance = allowance_of(analysis, index);
        uint64_t count = trace_view(analysis->trace, index)->count, mismatched = 0, beyond = 0;
#pragma omp parallel for if (count > PIECE_LENGTH) reduction(+ : mismatched, beyond)
        for (size_t i = 0; i < count; i++) {
            if (isinf(errors[i]))
                mismatched++;
            else
                beyond += errors[i] > CLEARLY * allowance_at(allowance, i);
        }
        if (beyond || mismatched > 2 * analysis->envelopes[index].cpu_mismatched)
            return true;
    }
    return false;
}
