/* The CPU's own error shows that a problem is ill-conditioned. Probes then look for what magnifies the
 * rounding: a suspect line is named only if rounding there alone brings back a share of the CPU's error. */
#include "explain/conditioning.h"

#include "analysis/observe.h"
#include "exact/exact.h"
#include "explain/divergence.h"
#include "explain/lost_digits.h"
#include "explain/probe.h"
#include "judge/judge.h"

#include <math.h>

static struct accuracy_loss *loss_of(const struct analysis *analysis)
{
    return &analysis->record->explanation->loss;
}

static void name_line(const struct analysis *analysis, struct position position)
{
    struct cause *cause = record_find_cause(analysis->record, CAUSE_ILL_CONDITIONED);
    cause_add_line(analysis, cause, (struct location){position.file, position.line});
}

/* Adds the cause, if the CPU has lost its digits in any array, and returns the first such array. */
static unsigned find_loss(struct analysis *analysis)
{
    struct accuracy_loss *first = loss_of(analysis);
    struct cause *cause = NULL;
    unsigned first_array = 0;
    FOR_EACH_COMPARED(index, analysis) {
        struct accuracy_loss loss = loss_in_array(analysis, analysis->cpu, index);
        if (loss.kind == LOSS_NONE)
            continue;
        if (!cause) {
            *first = loss;
            first->spares_device = loss_in_array(analysis, analysis->device, index).kind == LOSS_NONE;
            first_array = index;
            cause = record_add_cause(analysis->record, CAUSE_ILL_CONDITIONED);
            cause->active = true;
        }
        cause_add_array(cause, loss.array);
    }
    return first_array;
}

/* Whether a probe of the line brings back that share of the CPU's error in the array. */
static bool brings_back(struct analysis *analysis, unsigned array, struct location location,
                        enum probe_kind kind, double share)
{
    enum { SLACK = 8 };
    struct weighted_line line = {.location = location};
    g_autoptr(side_result_t) probe =
        run_probe(analysis, reference_spec(analysis), kind, (struct line_group){&line, 1});
    if (!probe || probe->left_range)
        return false;
    double error = reproduced_error(
        analysis, (struct probe_bounds){analysis->reference, analysis->cpu, SLACK}, probe, array);
    bool is_nonfinite =
        loss_of(analysis)->kind == LOSS_NONFINITE || loss_of(analysis)->kind == LOSS_HIDDEN_SINGULARITY;
    return is_nonfinite ? isinf(error) : error >= share * analysis->envelopes[array].cpu_error;
}

/* Whether the CPU's error in the array has grown manyfold before a time step, and between which snapshots. */
static bool grows_before(const struct analysis *analysis, unsigned array, unsigned step,
                         struct error_at_step *from, struct error_at_step *to)
{
    const double MANYFOLD = 1e4;
    *from = *to = (struct error_at_step){0};
    for (guint i = 0; i < analysis->device->snapshots->len; i++) {
        const struct snapshot *snapshot = &g_array_index(analysis->device->snapshots, struct snapshot, i);
        if (snapshot->array != array || snapshot->step >= step)
            continue;
        struct error_at_step now = {snapshot->step, analysis_growth(analysis, i).cpu};
        if (now.error > 0) {
            *from = from->step ? *from : now;
            *to = now;
        }
    }
    return to->error > MANYFOLD * from->error;
}

static void blame_growth(const struct analysis *analysis, unsigned array)
{
    struct error_at_step from, to;
    if (grows_before(analysis, array, UINT_MAX, &from, &to)) {
        loss_of(analysis)->growth_from = from;
        loss_of(analysis)->growth_to = to;
    }
}

static bool branch_brings_back(struct analysis *analysis, unsigned array, struct location line)
{
    const double GOOD_SHARE = 0.1;
    return brings_back(analysis, array, line, PROBE_DECISIONS, GOOD_SHARE) ||
           brings_back(analysis, array, line, PROBE_DECISIONS_ABOVE, GOOD_SHARE) ||
           brings_back(analysis, array, line, PROBE_DECISIONS_BELOW, GOOD_SHARE);
}

static bool blame_branch(struct analysis *analysis, unsigned array, const GArray *divergences)
{
    enum { MAX_SUSPECTS = 4 };
    for (guint i = 0; i < MIN(divergences->len, MAX_SUSPECTS); i++) {
        struct divergence suspect = g_array_index(divergences, struct divergence, i);
        struct error_at_step from, to;
        bool only_follows_growth =
            grows_before(analysis, array, analysis_step_of(analysis, suspect.launch), &from, &to);
        if (only_follows_growth || !branch_brings_back(analysis, array, suspect.location))
            continue;
        loss_of(analysis)->branch = position_of(analysis, suspect.location, suspect.launch);
        name_line(analysis, loss_of(analysis)->branch);
        return true;
    }
    return false;
}

static void blame_cancellation(struct analysis *analysis, unsigned array, const GArray *cancellations)
{
    enum { MAX_SUSPECTS = 3, MANY_DIGITS = 2 };
    /* The operands hold more error than their last rounding, so a small share is enough. */
    const double SMALL_SHARE = 0.003;
    for (guint i = 0; i < MIN(cancellations->len, MAX_SUSPECTS); i++) {
        const struct weighted_line *suspect = line_at(cancellations, i);
        if (suspect->weight < MANY_DIGITS ||
            !brings_back(analysis, array, suspect->location, PROBE_OPERANDS, SMALL_SHARE))
            continue;
        loss_of(analysis)->subtraction = position_of(analysis, suspect->location, 0);
        loss_of(analysis)->cancelled_digits = suspect->weight;
        name_line(analysis, loss_of(analysis)->subtraction);
        return;
    }
}

static bool makes_zero(const struct observation *observation, size_t lane)
{
    if (observed_value(observation, OBSERVED_RESULT, lane) != 0)
        return false;
    for (int i = 0; i < observed_operand_count(observation); i++) {
        double operand = observed_value(observation, i, lane);
        if (operand == 0 || !isfinite(operand))
            return false;
    }
    return true;
}

static bool underflows_to_zero(const struct observation *observation, size_t lane)
{
    const struct float_op *op = &observation->instruction->real;
    const char *function = op->function ? math_function_name(op->function) : "";
    bool scales = op->code == FLOAT_MUL || op->code == FLOAT_DIV || op->code == FLOAT_CONVERT;
    bool decays = op->code == FLOAT_EX2 || g_str_has_prefix(function, "exp") ||
                  g_str_has_prefix(function, "pow") || g_str_has_prefix(function, "erfc");
    return (scales || decays) && makes_zero(observation, lane);
}

static bool cancels_to_zero(const struct observation *observation, size_t lane)
{
    enum float_opcode code = observation->instruction->real.code;
    return (code == FLOAT_ADD || code == FLOAT_SUB || code == FLOAT_FMA) && makes_zero(observation, lane);
}

static bool happens_on_cpu(struct analysis *analysis, lane_test *test, bool *happens, GError **error)
{
    struct side_spec cpu = {.variant = HOST_BUILD, .label = "looking for the zero"};
    g_autoptr(GArray) matches = find_matches(analysis, cpu, test, error);
    *happens = matches && matches->len > 0;
    return matches != NULL;
}

/* Scaling helps against a zero that is an underflow, and not against one that is a difference. */
static bool blame_nonfinite(struct analysis *analysis, GError **error)
{
    struct accuracy_loss *loss = loss_of(analysis);
    bool is_on_cpu = loss->kind == LOSS_NONFINITE;
    const struct nonfinite *first =
        &analysis->record->nonfinite[is_on_cpu ? NONFINITE_ON_CPU : NONFINITE_IN_REFERENCE];
    name_line(analysis, first->origin);
    if (!is_on_cpu || first->source != SOURCE_ZERO_OPERAND)
        return true;
    if (!happens_on_cpu(analysis, underflows_to_zero, &loss->zero_underflows, error))
        return false;
    return !loss->zero_underflows || happens_on_cpu(analysis, cancels_to_zero, &loss->zero_cancels, error);
}

/* A branch that is to blame is the whole story. Otherwise a NaN's origin comes before a cancellation. */
static bool blame(struct analysis *analysis, unsigned array, const struct side_comparison *comparison,
                  GError **error)
{
    const struct accuracy_loss *loss = loss_of(analysis);
    if (blame_branch(analysis, array, comparison->divergences))
        return true;
    blame_growth(analysis, array);
    if (loss->kind == LOSS_NONFINITE || loss->kind == LOSS_HIDDEN_SINGULARITY)
        return blame_nonfinite(analysis, error);
    if (!loss->growth_to.step)
        blame_cancellation(analysis, array, comparison->cancellations);
    return true;
}

bool test_conditioning(struct analysis *analysis, GError **error)
{
    /* Floating-point operations for finding a branch that does no harm. */
    const double BRANCH_BUDGET = 1e7;
    if (!analysis->reference)
        return true;
    if (find_array_losing_digits(analysis) && !settle_reference(analysis, error))
        return false;
    unsigned array = find_loss(analysis);
    bool has_loss = loss_of(analysis)->kind != LOSS_NONE;
    if (!has_loss && !analysis_has_instruction(analysis, is_decision))
        return true;

    struct side_comparison comparison;
    uint64_t thread_limit = analysis_threads_for(analysis, has_loss ? INFINITY : BRANCH_BUDGET);
    bool good = compare_sides(analysis, thread_limit, &comparison, error) &&
                (!has_loss || blame(analysis, array, &comparison, error));
    if (comparison.divergences->len > 0) {
        struct divergence first = g_array_index(comparison.divergences, struct divergence, 0);
        analysis->record->explanation->first_divergence = position_of(analysis, first.location, first.launch);
    }
    side_comparison_clear(&comparison);
    return good;
}
