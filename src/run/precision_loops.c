/* Loops that measure the arithmetic, such as `while (1 + e != 1) e /= 2`, have no exact result: each
 * precision gives its own. That result runs away to zero or infinity as the precision rises, so two
 * precisions can seem to agree on it, just as they do on an element that is zero by symmetry.
 *
 * Such a loop shows in the work, which grows with the precision, or in its test. But so does a sound loop
 * that sums a series until the sum stops changing, and the case may have a true zero beside it. So the
 * reference runs once more, with comparisons that see only rounded values. Loops then end where they do on
 * the CPU side. A true zero stays one, while a measure of the precision comes back to the CPU's value. */
#include "run/reference.h"

#include <math.h>

static double extra_operations(const struct trial *trial, const struct trial *base)
{
    return (double)trial->work.float_operations - (double)base->work.float_operations;
}

/* The longest loop may be another one. Then the count of operations tells, by growing in step with the bits.
 */
static bool work_grows(const struct study *study, const struct trial *repeat)
{
    const struct trial *cpu = study->cpu, *reference = study->reference;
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

static double size_in(const struct trial *trial, unsigned index, size_t element)
{
    return fabs(element_value(trace_view(trial->trace, index)->type, trial->arrays[index].values, element));
}

/* `rounded` is the run with rounded comparisons, or NULL before it is made. */
static unsigned find_trends(const struct study *study, const struct trial *repeat,
                            const struct trial *rounded)
{
    const double ALIKE = 0x1p-4;
    unsigned trends = 0;
    FOR_EACH_COMPARED(index, study) {
        const struct view *array = trace_view(study->trace, index);
        for (size_t i = 0; element_is_float(array->type) && i < array->count; i++) {
            double on_cpu = size_in(study->cpu, index, i), repeated = size_in(repeat, index, i);
            if (isinf(repeated) && isfinite(on_cpu))
                trends |= EXPLODES;
            if (on_cpu == 0 || !(repeated < spacing_at(array->type, on_cpu)))
                continue;
            if (repeated < spacing_at(array->type, size_in(study->reference, index, i)))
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

bool measures_precision(struct study *study, const struct trial *repeat)
{
    bool grows = work_grows(study, repeat);
    if (!grows && !study_has_instruction(study, tests_precision))
        return false;
    unsigned trends = find_trends(study, repeat, NULL);
    if (grows && (trends & EXPLODES))
        return true;
    if (!(trends & VANISHES))
        return false;

    struct simulation simulation = reference_simulation(study);
    simulation.machine.observer = compare_rounded;
    simulation.machine.is_observed = is_comparison;
    g_autoptr(trial_t) rounded = simulate(study->lab, study->lab->stage, simulation, NULL);
    if (!rounded)
        return grows;
    /* A test such as `(1 + e) - 1 > 0` is not changed by that rounding, so its loop is as long as before. */
    bool still_grows =
        grows && 2 * extra_operations(rounded, study->cpu) > extra_operations(study->reference, study->cpu);
    return still_grows || (find_trends(study, repeat, rounded) & COMES_BACK);
}
