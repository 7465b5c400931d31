/* Which lines lose the accuracy. The reference runs once for each line, with that line alone rounding, and
 * deciding, as the CPU does; how far that moves the result is the line's own error. */
#include "explain/inquiry.h"

#include <math.h>
#include <string.h>

/* Floating-point operations for all the lines together, unless the case itself takes more. */
static const double RANKING_BUDGET = 1e8;

static bool is_on_line(void *context, const struct instruction *instruction)
{
    const struct probe *probe = context;
    return location_equal(instruction->location, probe->line) &&
           (probe->rounding != ROUNDS_NOTHING_ELSE || is_decision(instruction));
}

static void round_on_line(void *context, const struct observation *observation)
{
    const struct probe *probe = context;
    const struct instruction *instruction = observation->instruction;
    if (probe->rounding == ROUNDS_OPERANDS || is_decision(instruction)) {
        struct number_system native = number_native();
        struct column rounded[MAX_FLOAT_OPERANDS];
        for (int i = 0; i < MAX_FLOAT_OPERANDS; i++)
            rounded[i] = (struct column){observation->operands[i].bits, NULL};
        native.select(&native, &instruction->real)(&native, &instruction->real, observation->lanes,
                                                   (struct column){observation->result.bits, NULL}, rounded);
    }
    size_t words = observation->tail_words;
    FOR_EACH_RUN(run, observation->lanes)
        if (observation->result.tail)
            memset(observation->result.tail + run->begin * words, 0,
                   (size_t)(run->end - run->begin) * words * sizeof(uint64_t));
}

/* A run of only the start has not reached every compared array, and then all that it wrote stands in. */
static double distance_from(const struct study *study, const struct trial *trial, const struct trial *exact)
{
    double compared = -1, any = 0;
    for (unsigned index = 0; index < study->plan->arrays->len; index++) {
        if (!exact->arrays[index].values || study->envelopes[index].is_zero)
            continue;
        double ratio = gap_ratio(trial_gap(trial, exact, index));
        any = fmax(any, ratio);
        compared = study->lab->stage->compared[index] ? fmax(compared, ratio) : compared;
    }
    return compared >= 0 ? compared : any;
}

static struct trial *run_probe(struct study *study, struct simulation exact, struct probe probe,
                               GError **error)
{
    exact.label = text_format("rounding at %s", place_text(probe.line));
    exact.machine.observer = round_on_line;
    exact.machine.is_observed = is_on_line;
    exact.machine.observer_context = &probe;
    return simulate(study->lab, study->lab->stage, exact, error);
}

bool measure_line(struct inquiry *inquiry, struct probe probe, unsigned array, double *share, GError **error)
{
    struct study *study = inquiry->study;
    g_autoptr(trial_t) trial = run_probe(study, reference_simulation(study), probe, error);
    struct gap gap =
        trial && !trial->left_range ? trial_gap(trial, study->reference, array) : (struct gap){0};
    const struct envelope *whole = &study->envelopes[array];
    *share = fmax(whole->cpu_error > 0 ? gap.largest / whole->cpu_error : 0,
                  (double)gap.mismatched / (double)MAX(whole->cpu_mismatched, 1));
    return trial != NULL;
}

static GArray *lines_that_round(const struct study *study)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct location));
    FOR_EACH_KERNEL_INSTRUCTION(instruction, study) {
        bool is_new = computes_floats(instruction) && instruction->location.file;
        for (guint i = 0; is_new && i < lines->len; i++)
            is_new = !location_equal(g_array_index(lines, struct location, i), instruction->location);
        if (is_new)
            g_array_append_val(lines, instruction->location);
    }
    return lines;
}

static int by_falling_error(const void *a, const void *b)
{
    double x = ((const struct line_error *)a)->error, y = ((const struct line_error *)b)->error;
    return (x < y) - (x > y);
}

bool rank_lines(struct inquiry *inquiry, GError **error)
{
    enum { ENOUGH_BITS = 128, RUNS_WORTH = 8 };
    struct study *study = inquiry->study;
    g_autoptr(GArray) lines = lines_that_round(study);
    struct simulation exact = double_double_simulation();
    exact.thread_limit =
        study_threads_for(study, fmax(RANKING_BUDGET, RUNS_WORTH * fmin(work_of(study->cpu), LONG_RUN_WORK)) /
                                     MAX(lines->len, 1));
    g_autoptr(trial_t) baseline = simulate(study->lab, study->lab->stage, exact, error);
    if (baseline && baseline->left_range) {
        exact.numbers = NUMBERS_MPFR;
        exact.precision = ENOUGH_BITS;
        trial_free(baseline);
        baseline = simulate(study->lab, study->lab->stage, exact, error);
    }
    if (!baseline)
        return false;

    for (guint i = 0; i < lines->len; i++) {
        struct location line = g_array_index(lines, struct location, i);
        g_autoptr(trial_t) trial = run_probe(study, exact, (struct probe){line, ROUNDS_RESULTS}, error);
        if (!trial)
            return false;
        double ratio = trial->left_range ? 0 : distance_from(study, trial, baseline);
        if (ratio > 0) {
            struct line_error entry = {study_source_line(study, line), ratio};
            g_array_append_val(study->record->line_errors, entry);
        }
    }
    g_array_sort(study->record->line_errors, by_falling_error);
    if (exact.thread_limit && study->record->line_errors->len)
        study_note(study, "Lines were ranked on the first %s of the run.",
                   text_percent(exact.thread_limit, study->cpu->work.threads));
    return true;
}
