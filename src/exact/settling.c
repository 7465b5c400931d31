/* The reference checks itself by running again at twice the precision. If the results differ, the repeat
 * becomes the reference and is checked in turn.
 *
 * Agreement is hard to judge for an array that is zero, or that shrinks as the precision grows. It may be
 * zero by symmetry, and hold only rounding; or its true values may lie deeper still. A third run decides
 * that, at a precision so high that mere rounding is below the smallest number of any type. */
#include "exact/reference.h"

#include <math.h>

enum { DECISIVE_PRECISION = 2048 };

/* Two results agree if they are no further apart than this share of a last place. */
static const double AGREEMENT = 0x1p-20;

static bool agrees_in_own_digits(enum element_type type, struct gap gap)
{
    return !gap.mismatched && gap.largest <= AGREEMENT * spacing_at(type, gap.scale);
}

bool references_agree(const struct analysis *analysis, const struct side_result *a,
                      const struct side_result *b)
{
    for (guint index = 0; index < analysis->trace->views->len; index++) {
        const struct view *array = trace_view(analysis->trace, index);
        const struct array_values *x = &a->arrays[index], *y = &b->arrays[index];
        if (!x->values || !y->values)
            continue;
        struct gap gap = gap_between(array, x, y);
        bool is_below_cpu_error = element_is_float(array->type) && !gap.mismatched &&
                                  gap.largest <= AGREEMENT * AGREEMENT * analysis->envelopes[index].cpu_error;
        if (!agrees_in_own_digits(array->type, gap) && !is_below_cpu_error)
            return false;
    }
    return true;
}

/* Whether agreement with the repeat leaves a doubt: an array is zero or still shrinks; or the CPU has a NaN
 * or an infinity there, which hides absorbed terms from absorption.c. */
static bool leaves_doubt(const struct analysis *analysis, const struct side_result *repeat)
{
    FOR_EACH_COMPARED(index, analysis) {
        enum element_type type = trace_view(analysis->trace, index)->type;
        struct gap gap = side_result_gap(analysis->reference, repeat, index);
        bool may_be_zero = gap.scale == 0 || !agrees_in_own_digits(type, gap);
        if (element_is_float(type) && (may_be_zero || analysis->envelopes[index].cpu_mismatched))
            return true;
    }
    return false;
}

/* Whether each array has the digits of the decisive run, or is zero there. */
static bool is_borne_out(const struct analysis *analysis, const struct side_result *decisive)
{
    FOR_EACH_COMPARED(index, analysis) {
        struct gap gap = side_result_gap(analysis->reference, decisive, index);
        if (gap.scale > 0 && !agrees_in_own_digits(trace_view(analysis->trace, index)->type, gap))
            return false;
    }
    return references_agree(analysis, analysis->reference, decisive);
}

/* An array that has kept its digits at a higher precision is not zero, however far off the CPU is. */
static void mark_nonzero_arrays(struct analysis *analysis, const struct side_result *higher)
{
    FOR_EACH_COMPARED(index, analysis) {
        struct gap gap = side_result_gap(analysis->reference, higher, index);
        if (gap.scale > 0 && agrees_in_own_digits(trace_view(analysis->trace, index)->type, gap))
            analysis->envelopes[index].is_zero = false;
    }
}

struct precision_check {
    struct analysis *analysis;
    double zero_budget;
    struct side_result *decisive; /* NULL until it is needed */
};

/* Judges the reference by its repeat at `precision`, and sets the facts. */
static bool judge_repeat(struct precision_check *check, const struct side_result *repeat, unsigned precision,
                         GError **error)
{
    struct analysis *analysis = check->analysis;
    struct reference_facts *facts = &analysis->record->reference_facts;
    bool agrees = references_agree(analysis, analysis->reference, repeat);
    bool may_follow_precision = agrees && measures_precision(analysis, repeat);
    bool is_doubtful = agrees && (may_follow_precision || leaves_doubt(analysis, repeat));

    const struct side_result *decisive = precision >= DECISIVE_PRECISION ? repeat : check->decisive;
    if (is_doubtful && !decisive && is_affordable(analysis, DECISIVE_PRECISION, check->zero_budget)) {
        decisive = check->decisive = run_mpfr(analysis, DECISIVE_PRECISION, error);
        if (!decisive)
            return false;
    }
    if (is_doubtful && decisive)
        agrees = is_borne_out(analysis, decisive);
    facts->has_unproven_zero = is_doubtful && !decisive;
    facts->follows_precision = agrees && may_follow_precision;
    facts->is_confirmed = agrees && !facts->follows_precision;
    facts->is_unsettled = !facts->is_confirmed;
    if (facts->is_confirmed)
        mark_nonzero_arrays(analysis, repeat);
    return true;
}

static bool raise_until_settled(struct precision_check *check, GError **error)
{
    struct analysis *analysis = check->analysis;
    const struct reference_facts *facts = &analysis->record->reference_facts;
    do {
        unsigned higher = next_precision(analysis, analysis->record->precision);
        /* One repeat of the reference that the user asked for is always worth its time. */
        bool is_first =
            !facts->is_unsettled && analysis->record->precision <= analysis->runner->settings->precision;
        if (higher > MAX_PRECISION || !(is_first || is_affordable(analysis, higher, SETTLING_BUDGET)))
            return true;
        g_autoptr(side_result_t) repeat = run_mpfr(analysis, higher, error);
        if (!repeat || !judge_repeat(check, repeat, higher, error))
            return false;
        if (!facts->is_confirmed && !facts->follows_precision)
            adopt_reference(analysis, g_steal_pointer(&repeat), REFERENCE_MPFR, higher);
    } while (!facts->is_confirmed && !facts->follows_precision);
    return true;
}

bool check_reference(struct analysis *analysis, double zero_budget, GError **error)
{
    struct precision_check check = {.analysis = analysis, .zero_budget = zero_budget};
    bool is_done = raise_until_settled(&check, error);
    side_result_free(check.decisive);
    return is_done;
}

enum settling settling_of(const struct reference_facts *facts)
{
    if (facts->is_unsettled || facts->absorbed.reach == REACHES_ARRAY)
        return SETTLING_UNSETTLED;
    if (facts->on_gpu.unchecked_kernel || facts->has_inlined_math || facts->has_own_defect ||
        facts->has_underflowed || facts->absorbed.reach != REACHES_NOTHING)
        return SETTLING_LIMITED;
    return facts->is_confirmed ? SETTLING_SETTLED : SETTLING_NOT_TRIED;
}
