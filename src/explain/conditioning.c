/* Problems that magnify any rounding, on every side: by a branch, by cancellation, or over time. */
#include "explain/inquiry.h"
#include "run/watch.h"

#include <math.h>

static const char REARRANGE[] =
    "Rearrange the formula so that it does not subtract nearly equal numbers, or use a wider type there.";
static const char SCALE[] =
    "Scale the values so that they stay within the type's range, or use a wider type.";

/* Beside its large elements an array may look fine, while a good share of the rest has lost nearly all. */
static double share_without_digits(const struct study *study, unsigned index)
{
    const struct plan_array *array = plan_array(study->plan, index);
    if (!element_is_float(array->type) || study->envelopes[index].is_zero)
        return 0;
    struct stats stats = stats_against_truth(study, study->cpu, index);
    uint64_t lost = stats.nonfinite_mismatch;
    for (int bin = stats_bin_of(exp2(0.75 * precision_of(array->type))) + 1; bin < STATS_BINS; bin++)
        lost += stats.histogram[bin];
    return (double)lost / (double)MAX(stats.count, 1);
}

struct ruin {
    struct cause *cause; /* NULL: there is none */
    unsigned array;      /* the first that is ruined */
};

static struct ruin find_ruin(struct study *study)
{
    const double GOOD_SHARE = 0.05;
    struct cause *cause = NULL;
    unsigned first = 0;
    FOR_EACH_COMPARED(index, study) {
        const struct envelope *envelope = &study->envelopes[index];
        const char *name = plan_array(study->plan, index)->name;
        bool is_ruined = study_ruin(study, index) > 1;
        double share = is_ruined ? 0 : share_without_digits(study, index);
        if (!is_ruined && !envelope->cpu_mismatched && share < GOOD_SHARE)
            continue;
        if (!cause) {
            cause = record_add_cause(study->record, CAUSE_ILL_CONDITIONED);
            cause->active = true;
            first = index;
            cause->evidence =
                envelope->cpu_mismatched
                    ? g_strdup_printf("On the CPU too, %s has NaN or infinity where the reference has none.",
                                      name)
                : is_ruined ? g_strdup_printf("The CPU's own %s is off by %s of its largest value.", name,
                                              text_error(envelope->cpu_error / envelope->scale))
                            : g_strdup_printf("On the CPU too, %.0f%% of %s has lost nearly all its digits.",
                                              100 * share, name);
        }
        cause_add_array(cause, name);
    }
    return (struct ruin){cause, first};
}

/* The first and the last sample of the CPU's error in an array. */
struct growth {
    struct growth_sample first, last;
};

static struct growth growth_until(const struct study *study, unsigned array, unsigned step)
{
    struct growth growth = {0};
    for (guint i = 0; i < study->device->samples->len; i++) {
        const struct sample *sample = &g_array_index(study->device->samples, struct sample, i);
        struct growth_sample errors = sample->array == array && sample->step < step
                                          ? study_growth(study, i)
                                          : (struct growth_sample){0};
        if (errors.cpu > 0) {
            growth.first = growth.first.step ? growth.first : errors;
            growth.last = errors;
        }
    }
    return growth;
}

static bool has_grown(struct growth growth)
{
    return growth.last.cpu > 1e4 * growth.first.cpu;
}

/* A branch is to blame if taking it as the CPU does brings in a good part of the CPU's whole error. */
static bool blame_decision(struct inquiry *inquiry, const GArray *partings, struct ruin ruin, GError **error)
{
    enum { CANDIDATES = 4 };
    struct study *study = inquiry->study;
    for (guint i = 0; i < MIN(partings->len, CANDIDATES) && !ruin.cause->remedy; i++) {
        struct parting parting = g_array_index(partings, struct parting, i);
        double share = 0;
        if (!measure_line(inquiry, (struct probe){parting.location, ROUNDS_NOTHING_ELSE}, ruin.array, &share,
                          error))
            return false;
        /* Where the error has already grown, the branch only follows it. */
        if (share < 0.1 || has_grown(growth_until(study, ruin.array, study_step_of(study, parting.launch))))
            continue;
        cause_add_line(study, ruin.cause, parting.location);
        cause_explain(ruin.cause,
                      "The result jumps there when a last bit changes. Make it continuous, or keep values "
                      "off that edge.",
                      "The CPU and the reference part%s at %s, where they round or branch differently.",
                      study_step_text(study, parting.launch), place_text(parting.location));
    }
    return true;
}

/* The operands hold more error than their last rounding, so a small share is enough. */
static bool blame_cancellation(struct inquiry *inquiry, const struct cancellation *worst, struct ruin ruin,
                               GError **error)
{
    enum { MANY_DIGITS = 2 };
    for (int i = 0; i < MOST_CANCELLATIONS && worst[i].digits >= MANY_DIGITS && !ruin.cause->remedy; i++) {
        double share = 0;
        if (!measure_line(inquiry, (struct probe){worst[i].location, ROUNDS_OPERANDS}, ruin.array, &share,
                          error))
            return false;
        if (share < 0.003)
            continue;
        cause_add_line(inquiry->study, ruin.cause, worst[i].location);
        cause_explain(ruin.cause, REARRANGE, "%s subtracts numbers that share about %.0f digits.",
                      place_text(worst[i].location), worst[i].digits);
    }
    return true;
}

static void blame_growth(const struct study *study, struct ruin ruin)
{
    struct growth growth = growth_until(study, ruin.array, UINT_MAX);
    if (has_grown(growth))
        cause_explain(ruin.cause,
                      "No two machines stay together this long. Compare early steps, or statistics and "
                      "conserved quantities.",
                      "The error grows from %s in step %u to %s in step %u.", text_error(growth.first.cpu),
                      growth.first.step, text_error(growth.last.cpu), growth.last.step);
}

static bool is_zero_from_others(const struct observation *observation, size_t lane)
{
    bool is_new = observed_value(observation, -1, lane) == 0;
    for (int i = 0; is_new && i < observed_operand_count(observation); i++)
        is_new = isfinite(observed_value(observation, i, lane)) && observed_value(observation, i, lane) != 0;
    return is_new;
}

static bool underflows_to_zero(const struct observation *observation, size_t lane)
{
    const struct float_op *op = &observation->instruction->real;
    const char *function = op->function ? math_function_name(op->function) : "";
    return (op->code == FLOAT_MUL || op->code == FLOAT_DIV || op->code == FLOAT_CONVERT ||
            op->code == FLOAT_EX2 || g_str_has_prefix(function, "exp") || g_str_has_prefix(function, "pow") ||
            g_str_has_prefix(function, "erfc")) &&
           is_zero_from_others(observation, lane);
}

static bool cancels_to_zero(const struct observation *observation, size_t lane)
{
    enum float_opcode code = observation->instruction->real.code;
    return (code == FLOAT_ADD || code == FLOAT_SUB || code == FLOAT_FMA) &&
           is_zero_from_others(observation, lane);
}

/* Scaling helps against a zero that is an underflow, and not against one that is a difference. */
static bool blame_zero(struct study *study, struct cause *cause, GError **error)
{
    const struct simulation cpu = {.variant = HOST_BUILD, .label = "looking for the zero"};
    struct sighting underflow, cancellation = {0};
    if (!watch_for(study, cpu, underflows_to_zero, &underflow, error) ||
        (underflow.was_seen && !watch_for(study, cpu, cancels_to_zero, &cancellation, error)))
        return false;
    cause_explain(
        cause,
        !underflow.was_seen      ? REARRANGE
        : !cancellation.was_seen ? SCALE
                                 : "Use a wider type. Or else rearrange the formula if that zero is "
                                   "a difference, and scale the values if it is an underflow.",
        "The first arises at %s, from an operand that has become zero.", place_text(study->nonfinite_origin));
    return true;
}

static bool blame_nonfinite(struct study *study, struct ruin ruin, GError **error)
{
    if (!study->envelopes[ruin.array].cpu_mismatched || !study->nonfinite_origin.file)
        return true;
    cause_add_line(study, ruin.cause, study->nonfinite_origin);
    const char *place = place_text(study->nonfinite_origin);
    if (study->nonfinite_source == FROM_ZERO)
        return blame_zero(study, ruin.cause, error);
    if (study->nonfinite_source == FROM_OVERFLOW)
        cause_explain(ruin.cause, SCALE, "The first arises at %s.", place);
    else
        cause_explain(ruin.cause,
                      "Rearrange the formula so that rounding cannot take the operand there, or clamp it.",
                      "The first arises at %s, from an operand outside the function's domain.", place);
    return true;
}

bool test_conditioning(struct inquiry *inquiry, GError **error)
{
    enum { BRANCH_BUDGET = 10000000 };
    struct study *study = inquiry->study;
    if (!study->reference)
        return true;
    if (study_ruined_array(study) && !settle_reference(study, error))
        return false;
    struct ruin ruin = find_ruin(study);
    if (!ruin.cause && !study_has_instruction(study, is_decision))
        return true;
    struct cancellation cancellations[MOST_CANCELLATIONS] = {0};
    g_autoptr(GArray) partings = compare_decisions(
        inquiry, ruin.cause ? 0 : study_threads_for(study, BRANCH_BUDGET), cancellations, error);
    if (!partings || (ruin.cause && !blame_decision(inquiry, partings, ruin, error)))
        return false;
    if (ruin.cause && ruin.cause->remedy)
        return true;
    if (partings->len) {
        struct parting first = g_array_index(partings, struct parting, 0);
        study_note(study, "The CPU and the reference first branch differently%s at %s%s.",
                   study_step_text(study, first.launch), place_text(first.location),
                   ruin.cause ? "" : ", which does no harm here");
    }
    if (!ruin.cause)
        return true;
    if (!blame_nonfinite(study, ruin, error))
        return false;
    blame_growth(study, ruin);
    if (!blame_cancellation(inquiry, cancellations, ruin, error))
        return false;
    if (!ruin.cause->remedy)
        ruin.cause->remedy =
            g_strdup("Use compensated sums or a wider type on the lines that lose the most.");
    return true;
}
