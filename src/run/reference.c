/* The reference side: the choice between double-double and MPFR, and what limits its exactness. */
#include "run/reference.h"
#include "base/text.h"
#include "budget/recompute.h"
#include "run/scale.h"

#include <math.h>

/* In floating-point operations at 256 bits. */
static const double DOUBLE_DOUBLE_CHECK = 3e6;

struct simulation mpfr_simulation(unsigned precision)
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
    struct simulation simulation = settings->reference == REFERENCE_MPFR && !study->lab->is_sampled
                                       ? mpfr_simulation(settings->precision)
                                       : double_double_simulation();
    simulation.samples = true;
    return simulation;
}

/* Of the first time step that launches anything. */
static uint64_t threads_in_first_step(const struct trace *trace)
{
    unsigned empty_steps = trace_steps_within(trace, trace_find_launch(trace, 1));
    return trace_threads_within(trace, trace_end_of_step(trace, empty_steps + 1));
}

static bool calls_slow_function(const struct machine_instruction *instruction)
{
    return instruction->kind == INSTRUCTION_FLOAT && instruction->real.code == FLOAT_MATH &&
           math_function_is_slow(instruction->real.function);
}

bool is_affordable(const struct study *study, unsigned precision, double budget)
{
    enum { HIGH_PRECISION = 1024, SLOW_FUNCTION_FACTOR = 30 };
    double work = work_of(study->cpu), arithmetic = (double)study->cpu->work.float_operations;
    if (precision >= HIGH_PRECISION && study_has_instruction(study, calls_slow_function))
        work = arithmetic + SLOW_FUNCTION_FACTOR * (work - arithmetic);
    return work * number_mpfr_cost(precision) < budget;
}

void adopt_reference(struct study *study, struct trial *reference, enum reference_kind kind,
                     unsigned precision)
{
    trial_free(study->reference);
    study->reference = reference;
    study->record->reference = kind;
    study->record->precision = precision;
    begin_envelopes(study);
}

static struct trial *explain_failure(struct trial *reference, GError **error)
{
    if (!reference)
        g_prefix_error(error, "in the reference, which takes its own branches (--reference none skips it): ");
    return reference;
}

struct trial *run_mpfr(struct study *study, unsigned precision, GError **error)
{
    struct simulation simulation = mpfr_simulation(precision);
    simulation.samples = true;
    return explain_failure(simulate(study->lab, study->lab->stage, simulation, error), error);
}

unsigned next_precision(const struct study *study, unsigned precision)
{
    bool is_double_double = study->record->reference != REFERENCE_MPFR && precision == DOUBLE_DOUBLE_BITS;
    return is_double_double ? MAX(study->lab->settings->precision, 2 * precision) : 2 * precision;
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

/* Compares the start of the run with MPFR. */
static enum takeover check_first_step(struct study *study)
{
    struct lab *lab = study->lab;
    struct simulation quick = double_double_simulation(),
                      slow = mpfr_simulation(MAX(lab->settings->precision, 2 * DOUBLE_DOUBLE_BITS));
    uint64_t affordable = study_threads_for(study, DOUBLE_DOUBLE_CHECK),
             first_step = threads_in_first_step(study->trace);
    quick.thread_limit = slow.thread_limit = affordable ? MIN(affordable, first_step) : first_step;
    g_autoptr(trial_t) quick_start = simulate(lab, lab->stage, quick, NULL);
    g_autoptr(trial_t) slow_start = quick_start ? simulate(lab, lab->stage, slow, NULL) : NULL;
    if (!slow_start)
        return TAKEOVER_FAILED;
    bool differs = !quick_start->left_range && !references_agree(study, quick_start, slow_start);
    return differs ? TAKEOVER_FIRST_STEP_DIFFERS : TAKEOVER_NONE;
}

static enum takeover doubt_about_double_double(const struct study *study)
{
    if (study->reference->left_range)
        return TAKEOVER_OUT_OF_RANGE;
    if (study->reference->dropped_tail)
        return TAKEOVER_TAIL_DROPPED;
    if (study->record->reference_facts.on_gpu.differing_kernel)
        return TAKEOVER_SAMPLE_DIFFERS;
    /* Whatever magnifies the CPU's rounding magnifies that of double-double as much. */
    return cpu_error_exceeds(study, 0x1p-16, 0.01) ? TAKEOVER_TOO_FEW_BITS : TAKEOVER_NONE;
}

/* The reference of a sampled run, or one on the GPU. Rewritten PTX is checked against MPFR all the way. */
static bool run_large_reference(struct study *study, GError **error)
{
    struct lab *lab = study->lab;
    struct reference_facts *facts = &study->record->reference_facts;
    struct simulation simulation = first_reference(study);
    g_autoptr(recomputation_t) check =
        lab->rewriting ? recomputation_new(lab, SHARE_OF_MPFR * lab->budget) : NULL;
    if (check) {
        simulation.is_rewritten = true;
        simulation.launch_hook = recomputation_of_reference(check);
    }
    struct trial *whole = explain_failure(simulate(lab, lab->stage, simulation, error), error);
    if (!whole)
        return false;
    adopt_reference(study, whole, check ? REFERENCE_GPU : REFERENCE_DD, DOUBLE_DOUBLE_BITS);
    study->record->reference_gpu_seconds = whole->gpu_seconds;
    enum takeover doubt = TAKEOVER_NONE;
    if (check) {
        facts->on_gpu = recomputation_facts(check);
        recomputation_take_findings(check, whole->findings);
    } else {
        doubt = check_first_step(study);
    }
    doubt = doubt == TAKEOVER_NONE ? doubt_about_double_double(study) : doubt;
    *(lab->is_sampled ? &facts->unmet_need : &facts->takeover) = doubt;
    facts->is_unsettled = facts->unmet_need != TAKEOVER_NONE;
    return true;
}

/* Makes double-double the reference, or says why it will not do. Finishes or frees `first`. */
static enum takeover try_double_double(struct study *study, struct side *first)
{
    enum takeover takeover = check_first_step(study);
    if (takeover != TAKEOVER_NONE) {
        side_free(first);
        return takeover;
    }
    struct trial *whole = side_finish(first, NULL);
    if (!whole)
        return TAKEOVER_FAILED;
    adopt_reference(study, whole, REFERENCE_DD, DOUBLE_DOUBLE_BITS);
    return doubt_about_double_double(study);
}

/* Runs the reference that the settings ask for, or MPFR where double-double will not do. */
static bool run_first_reference(struct study *study, struct side *first, GError **error)
{
    const struct settings *settings = study->lab->settings;
    if (!first) {
        if (!run_large_reference(study, error))
            return false;
        if (study->record->reference_facts.takeover == TAKEOVER_NONE)
            return true;
    } else if (settings->reference == REFERENCE_DD) {
        study->record->reference_facts.takeover = try_double_double(study, g_steal_pointer(&first));
        if (study->record->reference_facts.takeover == TAKEOVER_NONE)
            return true;
    }
    struct trial *reference = first ? explain_failure(side_finish(first, error), error)
                                    : run_mpfr(study, settings->precision, error);
    if (reference)
        adopt_reference(study, reference, REFERENCE_MPFR, settings->precision);
    return reference != NULL;
}

/* Raises the precision until the terms that it absorbs reach no result, if the time allows. A few small
 * elements are worth less time than an array is. */
static bool keep_absorbed_terms(struct study *study, GError **error)
{
    struct record *record = study->record;
    struct reference_facts *facts = &record->reference_facts;
    if (study->lab->is_sampled) {
        facts->absorbed.reach =
            study->cpu->work.precision_to_keep_terms > record->precision ? REACH_NOT_TRIED : REACHES_NOTHING;
        return true;
    }
    facts->absorbed = find_absorbed_terms(study, record->precision);
    struct absorbed_terms left = facts->absorbed;
    unsigned needed = record->precision;
    while (left.reach >= REACHES_SMALL_ELEMENTS) {
        unsigned higher = MIN(next_precision(study, needed), MAX_PRECISION);
        bool matters = left.reach == REACHES_ARRAY;
        bool replaces_double_double =
            matters && record->reference != REFERENCE_MPFR && needed == record->precision;
        bool has_time = is_affordable(study, higher, matters ? SETTLING_BUDGET : SMALL_WORK);
        if (higher == needed || !(has_time || replaces_double_double))
            break;
        needed = higher;
        left = find_absorbed_terms(study, needed);
    }
    bool gains = left.reach < facts->absorbed.reach;
    if (!gains)
        return true;
    struct trial *reference = run_mpfr(study, needed, error);
    if (!reference)
        return false;
    if (record->reference != REFERENCE_MPFR)
        facts->takeover = TAKEOVER_ABSORBED_TERM;
    facts->absorbed = left;
    adopt_reference(study, reference, REFERENCE_MPFR, needed);
    return true;
}

/* Whether the reference is worth a second run at a higher precision, though nobody has asked for one. */
static bool deserves_check(const struct study *study)
{
    bool has_zero_array = false;
    FOR_EACH_COMPARED(index, study)
        has_zero_array |= study->envelopes[index].is_zero;
    if (has_zero_array && study->reference->work.longest_loop > study->cpu->work.longest_loop)
        return true;
    unsigned asked = study->lab->settings->precision;
    return study->record->reference == REFERENCE_MPFR &&
           (is_affordable(study, asked, SMALL_WORK) || cpu_error_exceeds(study, 0.1, 0.1));
}

static bool is_approximation(const struct machine_instruction *instruction)
{
    return instruction->kind == INSTRUCTION_FLOAT && instruction->real.approximates_function;
}

static void find_limits(const struct study *study)
{
    struct reference_facts *facts = &study->record->reference_facts;
    facts->has_own_defect = !trial_has_defect(study->cpu) && trial_has_defect(study->reference);
    facts->has_inlined_math = lab_build(study->lab, study->lab->stage, HOST_BUILD, NULL)->from_ptx &&
                              study_has_instruction(study, is_approximation);
    /* Those functions take exponents out of the bits all the time, and lose nothing by it. */
    for (guint i = 0; !facts->has_inlined_math && i < study->reference->findings->len; i++) {
        const struct finding *finding = &g_array_index(study->reference->findings, struct finding, i);
        if (finding->kind != FINDING_LOST_PRECISION)
            continue;
        struct location location = finding->sites[0].location;
        if (facts->rounded_line_count < MOST_ROUNDED_LINES)
            facts->rounded_lines[facts->rounded_line_count] =
                (struct kernel_line){location.file, location.line};
        facts->rounded_line_count++;
    }
}

bool compute_reference(struct study *study, struct side *first, GError **error)
{
    if (!run_first_reference(study, first, error) || !keep_absorbed_terms(study, error))
        return false;
    if (!study->lab->is_sampled && deserves_check(study) && !check_reference(study, SMALL_WORK, error))
        return false;
    find_limits(study);
    study->record->settling = settling_of(&study->record->reference_facts);
    return true;
}

bool settle_reference(struct study *study, GError **error)
{
    const struct reference_facts *facts = &study->record->reference_facts;
    bool is_open = facts->has_unproven_zero || !(facts->is_confirmed || facts->is_unsettled);
    if (is_open && !study->lab->is_sampled && !check_reference(study, SETTLING_BUDGET, error))
        return false;
    study->record->settling = settling_of(facts);
    return true;
}
