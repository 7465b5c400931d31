/* Loops that measure the arithmetic, such as `while (1 + e != 1) e /= 2`, have no exact result: each
 * precision gives its own. That result runs away to zero or infinity as the precision rises, so two
 * precisions can seem to agree on it, just as they do on an element that is zero by symmetry.
 *
 * Such a loop shows in the work, which grows with the precision, or in its test. But so does a sound loop
 * that sums a series until the sum stops changing, and the case may have a true zero beside it. So the
 * reference runs once more, with comparisons that see only rounded values. Loops then end where they do on
 * the CPU side. A true zero stays one, while a measure of the precision comes back to the CPU's value. */
#include "exact/reference.h"

#include <math.h>

static double extra_operations(const struct side_result *result, const struct side_result *base)
{
    return (double)result->work.float_operations - (double)base->work.float_operations;
}

/* The longest loop may be another one. Then the count of operations tells, by growing in step with the bits.
 */
static bool work_grows(const struct analysis *analysis, const struct side_result *repeat)
{
    const struct side_result *cpu = analysis->cpu, *reference = analysis->reference;
    double first_growth = extra_operations(reference, cpu),
           second_growth = extra_operations(repeat, reference);
    bool grows_in_step =
        first_growth > 0 && second_growth >= first_growth && second_growth <= 3 * first_growth;
    bool loop_grows = cpu->work.longest_loop < reference->work.longest_loop &&
                      reference->work.longest_loop < repeat->work.longest_loop;
    return grows_in_step || loop_grows;
}

static bool tests_precision(const struct machine_instruction *instruction)
{
    return instruction->kind == INSTRUCTION_FLOAT && instruction->real.tests_precision;
}

/* What elements do as the precision rises, as a set. */
enum trend { EXPLODES = 1, VANISHES = 2, COMES_BACK = 4 };

static double size_in(const struct side_result *result, unsigned index, size_t element)
{
    return fabs(element_value(trace_view(result->trace, index)->type, result->arrays[index].values, element));
}

/* `rounded` is the run with rounded comparisons, or NULL before it is made. */
static unsigned find_trends(const struct analysis *analysis, const struct side_result *repeat,
                            const struct side_result *rounded)
{
    const double ALIKE = 0x1p-4;
    unsigned trends = 0;
    FOR_EACH_COMPARED(index, analysis) {
        const struct view *array = trace_view(analysis->trace, index);
        for (size_t i = 0; element_is_float(array->type) && i < array->count; i++) {
            double on_cpu = size_in(analysis->cpu, index, i), repeated = size_in(repeat, index, i);
            if (isinf(repeated) && isfinite(on_cpu))
                trends |= EXPLODES;
            if (on_cpu == 0 || !(repeated < spacing_at(array->type, on_cpu)))
                continue;
            if (repeated < spacing_at(array->type, size_in(analysis->reference, index, i)))
                trends |= rounded && size_in(rounded, index, i) > ALIKE * on_cpu ? COMES_BACK : VANISHES;
        }
    }
    return trends;
}

static bool is_comparison(G_GNUC_UNUSED void *context, const struct machine_instruction *instruction)
{
    return instruction->kind == INSTRUCTION_FLOAT && instruction->real.code == FLOAT_COMPARE;
}

static void compare_rounded(G_GNUC_UNUSED void *context, const struct observation *seen)
{
    const struct number_system native = number_native();
    const struct float_op *op = &seen->instruction->real;
    native.select(&native, op)(&native, op, seen->lanes, seen->result, seen->operands);
}

bool measures_precision(struct analysis *analysis, const struct side_result *repeat)
{
    bool grows = work_grows(analysis, repeat);
    if (!grows && !analysis_has_instruction(analysis, tests_precision))
        return false;
    unsigned trends = find_trends(analysis, repeat, NULL);
    if (grows && (trends & EXPLODES))
        return true;
    if (!(trends & VANISHES))
        return false;

    struct side_spec spec = reference_spec(analysis);
    spec.machine.observer = compare_rounded;
    spec.machine.is_observed = is_comparison;
    g_autoptr(side_result_t) rounded = run_side(analysis->runner, analysis->runner->workload, spec, NULL);
    if (!rounded)
        return grows;
    /* A test such as `(1 + e) - 1 > 0` is not changed by that rounding, so its loop is as long as before. */
    bool still_grows = grows && 2 * extra_operations(rounded, analysis->cpu) >
                                    extra_operations(analysis->reference, analysis->cpu);
    return still_grows || (find_trends(analysis, repeat, rounded) & COMES_BACK);
}
