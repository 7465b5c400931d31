/* Whether terms that are too small for the reference reach a result.
 *
 * Repeating the reference at a higher precision cannot tell, since that may absorb the same term and agree.
 * So the CPU side runs once more, and wherever the reference would absorb a term, the term is magnified to a
 * few ULPs of the kernel's own type. Mostly the results then move by a few ULPs too, and the true terms,
 * which are smaller by all the reference's further bits, are of no account. But an element that moves a great
 * deal, or that is itself next to nothing, is made of what was absorbed. */
#include "exact/reference.h"
#include "number/numbers.h"

#include <math.h>

/* In powers of two: how far below an error another may be and not count, and how far above to be no rounding.
 */
enum { NEGLIGIBLE = -20, GROSS = 10 };

/* In floating-point operations. A longer case is not run again for terms that may be only rounding noise. */
static const double LONGEST_CASE_FOR_NOISE = 3e8;

struct magnifier {
    unsigned precision;
    GMutex lock;
    bool has_magnified;
    struct location first_line;
};

static bool can_absorb(G_GNUC_UNUSED void *context, const struct machine_instruction *instruction)
{
    return machine_computes_floats(instruction) && operation_can_absorb(&instruction->real);
}

static void magnify(void *context, const struct observation *seen)
{
    struct magnifier *magnifier = context;
    const struct machine_instruction *instruction = seen->instruction;
    if (!magnify_absorbed_terms(&instruction->real, magnifier->precision, seen->lanes, seen->result,
                                seen->operands))
        return;
    g_mutex_lock(&magnifier->lock);
    if (!magnifier->has_magnified || instruction->location.line < magnifier->first_line.line)
        magnifier->first_line = instruction->location;
    magnifier->has_magnified = true;
    g_mutex_unlock(&magnifier->lock);
}

/* One element on three runs. */
struct element_values {
    double reference, cpu, magnified;
};

static enum absorbed_reach reach_in_element(enum element_type type, const struct envelope *envelope,
                                            unsigned precision, struct element_values values)
{
    if (values.magnified == values.cpu || (isnan(values.magnified) && isnan(values.cpu)))
        return REACHES_NOTHING;
    double movement =
        fabs(values.magnified - values.cpu) / (double)largest_magnification(element_scalar_type(type));
    double rounding_in_array = fmax(envelope->cpu_error, spacing_at(type, envelope->scale));
    /* A branch, an integer or a NaN does not move in proportion to the term. */
    if (!(movement <= ldexp(rounding_in_array, GROSS)))
        return REACHES_ARRAY;

    long double true_effect = ldexpl(movement, precision_of(ELEMENT_F64) - (int)precision);
    double rounding = fmax(fabs(values.cpu - values.reference), spacing_at(type, fabs(values.reference)));
    if (true_effect <= ldexpl(rounding, NEGLIGIBLE))
        return REACHES_NOTHING;
    return true_effect > ldexpl(envelope->cpu_error, NEGLIGIBLE) ? REACHES_ARRAY : REACHES_SMALL_ELEMENTS;
}

static struct absorbed_terms reach_in_array(const struct analysis *analysis,
                                            const struct side_result *magnified, unsigned index,
                                            unsigned precision)
{
    const struct view *array = trace_view(analysis->trace, index);
    const struct array_values *cpu = &analysis->cpu->arrays[index];
    struct absorbed_terms terms = {.array = g_intern_string(array->name)};
    for (size_t i = 0; i < array->count; i++) {
        if (cpu->written && !cpu->written[i])
            continue;
        struct element_values values = {
            element_value(array->type, analysis->reference->arrays[index].values, i),
            element_value(array->type, cpu->values, i),
            element_value(array->type, magnified->arrays[index].values, i)};
        enum absorbed_reach reach =
            reach_in_element(array->type, &analysis->envelopes[index], precision, values);
        terms.reach = MAX(terms.reach, reach);
        terms.elements += reach != REACHES_NOTHING;
    }
    return terms;
}

struct absorbed_terms find_absorbed_terms(struct analysis *analysis, unsigned precision)
{
    struct absorbed_terms worst = {.reach = REACHES_NOTHING};
    uint64_t needed = analysis->cpu->work.precision_to_keep_terms;
    if (needed <= precision)
        return worst;
    /* Beside double-double, one more run of the CPU side is a good part of the time. */
    if (needed <= PRECISION_FOR_SQUARED_NOISE && work_of(analysis->cpu) > LONGEST_CASE_FOR_NOISE)
        return (struct absorbed_terms){.reach = REACH_NOT_TRIED};
    struct magnifier magnifier = {.precision = precision};
    g_mutex_init(&magnifier.lock);
    struct side_spec spec = {
        .label = "CPU, with small terms magnified",
        .variant = HOST_BUILD,
        .machine = {.observer = magnify, .is_observed = can_absorb, .observer_context = &magnifier}};
    g_autoptr(side_result_t) magnified = run_side(analysis->runner, analysis->runner->workload, spec, NULL);
    g_mutex_clear(&magnifier.lock);

    /* A run that fails only now has taken a branch that such a term decides. */
    if (!magnified)
        worst.reach = REACHES_ARRAY;
    FOR_EACH_COMPARED(index, analysis) {
        if (!magnified || !magnifier.has_magnified)
            break;
        struct absorbed_terms terms = reach_in_array(analysis, magnified, index, precision);
        if (terms.reach > worst.reach)
            worst = terms;
    }
    worst.line = (struct kernel_line){magnifier.first_line.file, magnifier.first_line.line};
    return worst;
}
