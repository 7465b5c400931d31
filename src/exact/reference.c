/* The reference side: the choice between double-double and MPFR, and what limits its exactness. */
#include "exact/reference.h"
#include "base/text.h"
#include "budget/shares.h"
#include "rounding/envelope.h"
#include "side/recompute.h"

#include <math.h>

/* In floating-point operations at 256 bits. */
static const double DOUBLE_DOUBLE_CHECK = 3e6;

struct side_spec mpfr_spec(unsigned precision)
{
    return (struct side_spec){.label = text_format("MPFR, %u bits", precision),
                              .variant = HOST_BUILD,
                              .numbers = NUMBERS_MPFR,
                              .precision = precision};
}

struct side_spec double_double_spec(void)
{
    return (struct side_spec){
        .label = "double-double", .variant = HOST_BUILD, .numbers = NUMBERS_DOUBLE_DOUBLE};
}

struct side_spec reference_spec(const struct analysis *analysis)
{
    return analysis->record->reference == REFERENCE_MPFR ? mpfr_spec(analysis->record->precision)
                                                         : double_double_spec();
}

const struct side_result *exact_result(struct analysis *analysis, GError **error)
{
    if (!analysis->reference && !analysis->substitute)
        analysis->substitute =
            run_side(analysis->runner, analysis->runner->workload, reference_spec(analysis), error);
    return analysis->reference ? analysis->reference : analysis->substitute;
}

struct side_spec first_reference(const struct analysis *analysis)
{
    const struct settings *settings = analysis->runner->settings;
    struct side_spec spec = settings->reference == REFERENCE_MPFR && !analysis->runner->is_sampled
                                ? mpfr_spec(settings->precision)
                                : double_double_spec();
    spec.takes_snapshots = true;
    return spec;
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

bool is_affordable(const struct analysis *analysis, unsigned precision, double budget)
{
    enum { HIGH_PRECISION = 1024, SLOW_FUNCTION_FACTOR = 30 };
    double work = work_of(analysis->cpu), arithmetic = (double)analysis->cpu->work.float_operations;
    if (precision >= HIGH_PRECISION && analysis_has_instruction(analysis, calls_slow_function))
        work = arithmetic + SLOW_FUNCTION_FACTOR * (work - arithmetic);
    return work * number_mpfr_cost(precision) < budget;
}

void adopt_reference(struct analysis *analysis, struct side_result *reference, enum reference_kind kind,
                     unsigned precision)
{
    side_result_free(analysis->reference);
    analysis->reference = reference;
    analysis->record->reference = kind;
    analysis->record->precision = precision;
    begin_envelopes(analysis);
}

static struct side_result *explain_failure(struct side_result *reference, GError **error)
{
    if (!reference)
        g_prefix_error(error, "in the reference, which takes its own branches (--reference none skips it): ");
    return reference;
}

struct side_result *run_mpfr(struct analysis *analysis, unsigned precision, GError **error)
{
    struct side_spec spec = mpfr_spec(precision);
    spec.takes_snapshots = true;
    return explain_failure(run_side(analysis->runner, analysis->runner->workload, spec, error), error);
}

unsigned next_precision(const struct analysis *analysis, unsigned precision)
{
    bool is_double_double = analysis->record->reference != REFERENCE_MPFR && precision == DOUBLE_DOUBLE_BITS;
    return is_double_double ? MAX(analysis->runner->settings->precision, 2 * precision) : 2 * precision;
}

/* Whether, in some array, the CPU's error relative to the largest value is above the bound for its type. */
static bool cpu_error_exceeds(const struct analysis *analysis, double f64_bound, double f32_bound)
{
    FOR_EACH_COMPARED(index, analysis) {
        const struct envelope *envelope = &analysis->envelopes[index];
        double bound = trace_view(analysis->trace, index)->type == ELEMENT_F64 ? f64_bound : f32_bound;
        if (!envelope->is_zero && envelope->cpu_error > bound * envelope->scale)
            return true;
    }
    return false;
}

/* Compares the start of the run with MPFR. */
static enum takeover check_first_step(struct analysis *analysis)
{
    struct runner *runner = analysis->runner;
    struct side_spec quick = double_double_spec(),
                     slow = mpfr_spec(MAX(runner->settings->precision, 2 * DOUBLE_DOUBLE_BITS));
    uint64_t affordable = analysis_threads_for(analysis, DOUBLE_DOUBLE_CHECK),
             first_step = threads_in_first_step(analysis->trace);
    quick.thread_limit = slow.thread_limit = affordable ? MIN(affordable, first_step) : first_step;
    g_autoptr(side_result_t) quick_start = run_side(runner, runner->workload, quick, NULL);
    g_autoptr(side_result_t) slow_start = quick_start ? run_side(runner, runner->workload, slow, NULL) : NULL;
    if (!slow_start)
        return TAKEOVER_FAILED;
    bool differs = !quick_start->left_range && !references_agree(analysis, quick_start, slow_start);
    return differs ? TAKEOVER_FIRST_STEP_DIFFERS : TAKEOVER_NONE;
}

static enum takeover doubt_about_double_double(const struct analysis *analysis)
{
    /* Values fade to nothing ahead of every wave. That is no reason to doubt the rest, where MPFR cannot take
     * over. */
    bool minds_underflow = analysis->reference->has_underflowed && !analysis->runner->is_sampled;
    if (analysis->reference->left_range || minds_underflow)
        return TAKEOVER_OUT_OF_RANGE;
    if (analysis->reference->dropped_tail)
        return TAKEOVER_TAIL_DROPPED;
    if (analysis->record->reference_facts.on_gpu.differing_kernel)
        return TAKEOVER_SAMPLE_DIFFERS;
    /* Whatever magnifies the CPU's rounding magnifies that of double-double as much. */
    return cpu_error_exceeds(analysis, 0x1p-16, 0.01) ? TAKEOVER_TOO_FEW_BITS : TAKEOVER_NONE;
}

/* The reference of a sampled run, or one on the GPU. Rewritten PTX is checked against MPFR all the way. */
static bool run_large_reference(struct analysis *analysis, GError **error)
{
    struct runner *runner = analysis->runner;
    struct reference_facts *facts = &analysis->record->reference_facts;
    struct side_spec spec = first_reference(analysis);
    g_autoptr(recomputation_t) check =
        runner->rewriting ? recomputation_new(runner, SHARE_OF_MPFR * runner->budget) : NULL;
    if (check) {
        spec.is_rewritten = true;
        spec.launch_hook = recomputation_of_reference(check);
    }
    struct side_result *whole = explain_failure(run_side(runner, runner->workload, spec, error), error);
    if (!whole)
        return false;
    adopt_reference(analysis, whole, check ? REFERENCE_GPU : REFERENCE_DD, DOUBLE_DOUBLE_BITS);
    analysis->record->reference_gpu_seconds = whole->gpu_seconds;
    enum takeover doubt = TAKEOVER_NONE;
    if (check) {
        facts->on_gpu = recomputation_facts(check);
        recomputation_take_findings(check, whole->findings);
    } else {
        doubt = check_first_step(analysis);
    }
    doubt = doubt == TAKEOVER_NONE ? doubt_about_double_double(analysis) : doubt;
    *(runner->is_sampled ? &facts->unmet_need : &facts->takeover) = doubt;
    facts->is_unsettled = facts->unmet_need != TAKEOVER_NONE;
    facts->has_underflowed = whole->has_underflowed && runner->is_sampled;
    return true;
}

/* Makes double-double the reference, or says why it will not do. Finishes or frees `first`. */
static enum takeover try_double_double(struct analysis *analysis, struct side *first)
{
    enum takeover takeover = check_first_step(analysis);
    if (takeover != TAKEOVER_NONE) {
        side_free(first);
        return takeover;
    }
    struct side_result *whole = side_finish(first, NULL);
    if (!whole)
        return TAKEOVER_FAILED;
    adopt_reference(analysis, whole, REFERENCE_DD, DOUBLE_DOUBLE_BITS);
    return doubt_about_double_double(analysis);
}

/* Runs the reference that the settings ask for, or MPFR where double-double will not do. */
static bool run_first_reference(struct analysis *analysis, struct side *first, GError **error)
{
    const struct settings *settings = analysis->runner->settings;
    if (!first) {
        if (!run_large_reference(analysis, error))
            return false;
        if (analysis->record->reference_facts.takeover == TAKEOVER_NONE)
            return true;
    } else if (settings->reference == REFERENCE_DD) {
        analysis->record->reference_facts.takeover = try_double_double(analysis, g_steal_pointer(&first));
        if (analysis->record->reference_facts.takeover == TAKEOVER_NONE)
            return true;
    }
    struct side_result *reference = first ? explain_failure(side_finish(first, error), error)
                                          : run_mpfr(analysis, settings->precision, error);
    if (reference)
        adopt_reference(analysis, reference, REFERENCE_MPFR, settings->precision);
    return reference != NULL;
}

/* Raises the precision until the terms that it absorbs reach no result, if the time allows. A few small
 * elements are worth less time than an array is. */
static bool keep_absorbed_terms(struct analysis *analysis, GError **error)
{
    struct record *record = analysis->record;
    struct reference_facts *facts = &record->reference_facts;
    if (analysis->runner->is_sampled) {
        facts->absorbed.reach = analysis->cpu->work.precision_to_keep_terms > record->precision
                                    ? REACH_NOT_TRIED
                                    : REACHES_NOTHING;
        return true;
    }
    facts->absorbed = find_absorbed_terms(analysis, record->precision);
    struct absorbed_terms left = facts->absorbed;
    unsigned needed = record->precision;
    while (left.reach >= REACHES_SMALL_ELEMENTS) {
        unsigned higher = MIN(next_precision(analysis, needed), MAX_PRECISION);
        bool matters = left.reach == REACHES_ARRAY;
        bool replaces_double_double =
            matters && record->reference != REFERENCE_MPFR && needed == record->precision;
        bool has_time = is_affordable(analysis, higher, matters ? SETTLING_BUDGET : SMALL_WORK);
        if (higher == needed || !(has_time || replaces_double_double))
            break;
        needed = higher;
        left = find_absorbed_terms(analysis, needed);
    }
    bool gains = left.reach < facts->absorbed.reach;
    if (!gains)
        return true;
    struct side_result *reference = run_mpfr(analysis, needed, error);
    if (!reference)
        return false;
    if (record->reference != REFERENCE_MPFR)
        facts->takeover = TAKEOVER_ABSORBED_TERM;
    facts->absorbed = left;
    adopt_reference(analysis, reference, REFERENCE_MPFR, needed);
    return true;
}

/* Whether the reference is worth a second run at a higher precision, though nobody has asked for one. */
static bool deserves_check(const struct analysis *analysis)
{
    bool has_zero_array = false;
    FOR_EACH_COMPARED(index, analysis)
        has_zero_array |= analysis->envelopes[index].is_zero;
    if (has_zero_array && analysis->reference->work.longest_loop > analysis->cpu->work.longest_loop)
        return true;
    unsigned asked = analysis->runner->settings->precision;
    return analysis->record->reference == REFERENCE_MPFR &&
           (is_affordable(analysis, asked, SMALL_WORK) || cpu_error_exceeds(analysis, 0.1, 0.1));
}

static bool is_approximation(const struct machine_instruction *instruction)
{
    return instruction->kind == INSTRUCTION_FLOAT && instruction->real.approximates_function;
}

static void find_limits(const struct analysis *analysis)
{
    struct reference_facts *facts = &analysis->record->reference_facts;
    facts->has_own_defect =
        !side_result_has_defect(analysis->cpu) && side_result_has_defect(analysis->reference);
    facts->has_inlined_math =
        runner_build(analysis->runner, analysis->runner->workload, HOST_BUILD, NULL)->from_ptx &&
        analysis_has_instruction(analysis, is_approximation);
    /* Those functions take exponents out of the bits all the time, and lose nothing by it. */
    for (guint i = 0; !facts->has_inlined_math && i < analysis->reference->findings->len; i++) {
        const struct finding *finding = &g_array_index(analysis->reference->findings, struct finding, i);
        if (finding->kind != FINDING_LOST_PRECISION)
            continue;
        struct location location = finding->sites[0].location;
        if (facts->rounded_line_count < MOST_ROUNDED_LINES)
            facts->rounded_lines[facts->rounded_line_count] =
                (struct kernel_line){location.file, location.line};
        facts->rounded_line_count++;
    }
}

bool compute_reference(struct analysis *analysis, struct side *first, GError **error)
{
    if (!run_first_reference(analysis, first, error) || !keep_absorbed_terms(analysis, error))
        return false;
    if (!analysis->runner->is_sampled && deserves_check(analysis) &&
        !check_reference(analysis, SMALL_WORK, error))
        return false;
    find_limits(analysis);
    analysis->record->settling = settling_of(&analysis->record->reference_facts);
    return true;
}

bool settle_reference(struct analysis *analysis, GError **error)
{
    const struct reference_facts *facts = &analysis->record->reference_facts;
    bool is_open = facts->has_unproven_zero || !(facts->is_confirmed || facts->is_unsettled);
    if (is_open && !analysis->runner->is_sampled && !check_reference(analysis, SETTLING_BUDGET, error))
        return false;
    analysis->record->settling = settling_of(facts);
    return true;
}
