/* The reference, and the checks by which it vouches for itself. */
#include "base/progress.h"
#include "base/text.h"
#include "run/study.h"

#include <math.h>
#include <omp.h>

/* In floating-point operations at 256 bits. */
static const double SMALL_WORK = 2e7, SETTLING_BUDGET = 6e8, DOUBLE_DOUBLE_CHECK = 3e6;

static struct simulation mpfr_simulation(unsigned precision)
{
    return (struct simulation){.label = text_format("MPFR, %u bits", precision),
                               .variant = HOST_BUILD,
                               .numbers = NUMBERS_MPFR,
                               .precision = precision};
}

struct simulation double_double_simulation(void)
{
    return (struct simulation){
        .label = "double-double", .variant = HOST_BUILD, .numbers = NUMBERS_DOUBLE_DOUBLE};
}

struct simulation reference_simulation(const struct study *study)
{
    return study->record->reference == REFERENCE_MPFR ? mpfr_simulation(study->record->precision)
                                                      : double_double_simulation();
}

const struct trial *study_exact(struct study *study, GError **error)
{
    if (!study->reference && !study->stand_in)
        study->stand_in = simulate(study->lab, study->lab->stage, reference_simulation(study), error);
    return study->reference ? study->reference : study->stand_in;
}

struct simulation first_reference(const struct study *study)
{
    const struct settings *settings = study->lab->settings;
    struct simulation simulation = settings->reference == REFERENCE_DD ? double_double_simulation()
                                                                       : mpfr_simulation(settings->precision);
    simulation.samples = true;
    return simulation;
}

/* Of the first time step that launches anything. */
static uint64_t threads_in_first_step(const struct trace *trace)
{
    unsigned empty_steps = trace_steps_within(trace, trace_find_launch(trace, 1));
    return trace_threads_within(trace, trace_end_of_step(trace, empty_steps + 1));
}

void warn_of_long_reference(struct study *study)
{
    enum { SHARE = 200, FEW_THREADS = 1 << 20, MINUTE = 60 };
    const struct settings *settings = study->lab->settings;
    uint64_t threads = trace_threads_within(study->trace, study->trace->events->len);
    if (settings->reference != REFERENCE_MPFR || threads < FEW_THREADS)
        return;
    struct simulation start = {
        .label = "CPU", .variant = HOST_BUILD, .machine.finds_races = true, .thread_limit = threads / SHARE};
    g_autoptr(trial_t) trial = simulate(study->lab, study->lab->stage, start, NULL);
    if (!trial || trial_has_defect(trial))
        return;
    double work = work_of(trial) * (double)threads / (double)trial->work.threads;
    double seconds = work / number_mpfr_pace(settings->precision) / omp_get_max_threads();
    if (seconds > MINUTE)
        progress_note(
            "%s: the MPFR reference will take about %.0f min; --reference dd is several times quicker",
            study->trace->name, ceil(seconds / MINUTE));
}

/* Whether two references agree far below the last place of each element; one that is only the noise of
 * its own precision is judged beside the largest of the array, or beside the CPU's error. */
static bool references_agree(const struct study *study, const struct trial *a, const struct trial *b)
{
    for (guint index = 0; index < study->trace->views->len; index++) {
        const struct view *array = trace_view(study->trace, index);
        const struct array_values *x = &a->arrays[index], *y = &b->arrays[index];
        if (!x->values || !y->values)
            continue;
        struct gap gap = gap_between(array, x, y);
        double noise =
            0x1p-20 * fmax(spacing_at(array->type, gap.scale), study->envelopes[index].cpu_error * 0x1p-20);
        if (gap.mismatched || gap.largest > (element_is_float(array->type) ? noise : 0))
            return false;
    }
    return true;
}

static void adopt(struct study *study, struct trial *reference, enum reference_kind kind, unsigned precision)
{
    trial_free(study->reference);
    study->reference = reference;
    study->record->reference = kind;
    study->record->precision = precision;
    begin_envelopes(study);
}

/* Finishes `begun`, if there is one. */
static struct trial *run_mpfr(struct study *study, unsigned precision, struct side *begun, GError **error)
{
    struct simulation simulation = mpfr_simulation(precision);
    simulation.samples = true;
    struct trial *trial =
        begun ? side_finish(begun, error) : simulate(study->lab, study->lab->stage, simulation, error);
    if (!trial)
        g_prefix_error(error, "in the reference, which takes its own branches (--reference none skips it): ");
    return trial;
}

bool settle_reference(struct study *study, GError **error)
{
    struct record *record = study->record;
    while (record->settling != SETTLING_SETTLED && 2 * record->precision <= MAX_PRECISION) {
        unsigned higher = record->reference == REFERENCE_DD
                              ? MAX(study->lab->settings->precision, 2 * DOUBLE_DOUBLE_BITS)
                              : 2 * record->precision;
        if (record->settling == SETTLING_UNSETTLED &&
            work_of(study->cpu) * number_mpfr_cost(higher) > SETTLING_BUDGET)
            break;
        struct trial *repeated = run_mpfr(study, higher, NULL, error);
        if (!repeated)
            return false;
        record->settling =
            references_agree(study, study->reference, repeated) ? SETTLING_SETTLED : SETTLING_UNSETTLED;
        if (record->settling == SETTLING_SETTLED)
            trial_free(repeated);
        else
            adopt(study, repeated, REFERENCE_MPFR, higher);
    }
    return true;
}

/* Whether, in some array, the CPU's error relative to the largest value is above the bound for its type. */
static bool cpu_error_exceeds(const struct study *study, double f64_bound, double f32_bound)
{
    FOR_EACH_COMPARED(index, study) {
        const struct envelope *envelope = &study->envelopes[index];
        double bound = trace_view(study->trace, index)->type == ELEMENT_F64 ? f64_bound : f32_bound;
        if (!envelope->is_zero && envelope->cpu_error > bound * envelope->scale)
            return true;
    }
    return false;
}

/* Returns why double-double will not do, or NULL after making it the reference. Sets *error on a failure. */
static const char *try_double_double(struct study *study, struct side **first, GError **error)
{
    struct lab *lab = study->lab;
    struct simulation quick = double_double_simulation(),
                      slow = mpfr_simulation(MAX(lab->settings->precision, 2 * DOUBLE_DOUBLE_BITS));
    uint64_t affordable = study_threads_for(study, DOUBLE_DOUBLE_CHECK),
             first_step = threads_in_first_step(study->trace);
    quick.thread_limit = slow.thread_limit = affordable ? MIN(affordable, first_step) : first_step;
    g_autoptr(trial_t) quick_start = simulate(lab, lab->stage, quick, error);
    g_autoptr(trial_t) slow_start = quick_start ? simulate(lab, lab->stage, slow, error) : NULL;
    if (!slow_start)
        return NULL;
    if (!quick_start->left_range && !references_agree(study, quick_start, slow_start))
        return "it differed from MPFR in the first step";

    struct trial *whole = side_finish(g_steal_pointer(first), error);
    if (!whole)
        return NULL;
    adopt(study, whole, REFERENCE_DD, DOUBLE_DOUBLE_BITS);
    /* Whatever magnifies the CPU's rounding magnifies that of double-double as much. */
    return whole->left_range                         ? "a value left its range"
           : cpu_error_exceeds(study, 0x1p-16, 0.01) ? "106 bits are too few for this case"
                                                     : NULL;
}

static void note_lost_precision(struct study *study)
{
    enum { MOST_NAMED = 3 };
    g_autoptr(GString) places = g_string_new(NULL);
    unsigned count = 0;
    for (guint i = 0; i < study->reference->findings->len; i++) {
        const struct finding *finding = &g_array_index(study->reference->findings, struct finding, i);
        if (finding->kind == FINDING_LOST_PRECISION && count++ < MOST_NAMED)
            g_string_append_printf(places, "%s%s", count > 1 ? ", " : "",
                                   place_text(finding->sites[0].location));
    }
    if (count)
        study_note(study,
                   "At %s%s the kernel works on a float's bits, so there the reference had to use the "
                   "rounded value.",
                   places->str, count > MOST_NAMED ? " and elsewhere" : "");
    if (lab_build(study->lab, study->lab->stage, HOST_BUILD, NULL)->from_ptx)
        study_note(study, "The source is PTX, so math functions inlined in it are no more exact in the "
                          "reference than CUDA's.");
    if (!trial_has_defect(study->cpu) && trial_has_defect(study->reference))
        study_note(study, "The reference took a branch of its own that left an array's bounds or a barrier, "
                          "so it may not be exact.");
}

bool compute_reference(struct study *study, struct side *first, GError **error)
{
    const struct settings *settings = study->lab->settings;
    g_autoptr(GError) failure = NULL;
    const char *objection =
        settings->reference == REFERENCE_DD ? try_double_double(study, &first, &failure) : NULL;
    if (failure || objection) {
        g_clear_pointer(&first, side_free);
        study_note(study, "MPFR took over from double-double, since %s.",
                   objection ? objection : "that did not get through the case");
    }
    if (settings->reference == REFERENCE_MPFR || failure || objection) {
        struct trial *reference = run_mpfr(study, settings->precision, first, error);
        if (!reference)
            return false;
        adopt(study, reference, REFERENCE_MPFR, settings->precision);
        bool is_small = work_of(study->cpu) * number_mpfr_cost(settings->precision) < SMALL_WORK;
        if ((is_small || cpu_error_exceeds(study, 0.1, 0.1)) && !settle_reference(study, error))
            return false;
    }
    note_lost_precision(study);
    return true;
}
