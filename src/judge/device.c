/* Judges the device. Two questions are asked of each element.
 *
 * Is it correct? The emulated device is, since it runs the kernel as written; but a NaN that it alone has is
 * a failure all the same. A real GPU must lie within the errors of the emulation and of random rounding.
 *
 * Is its error only rounding? Flushing or fast math can lose all the digits of a small element. That is
 * explained, but the report must not call it rounding, nor the element near zero. */
#include "defects/defects.h"
#include "judge/judge.h"
#include "judge/outliers.h"
#include "rounding/envelope.h"

#include <math.h>

/* An element has strayed if it is this many times beyond rounding, and off by this share of its value. The
 * margin is wide so that one or two runs settle it, as every default run must afford them. */
static const double STRAY_MARGIN = 64, STRAY_SHARE = 0x1p-16;

/* A GPU that takes atomics in its own order needs a few runs each time, and a margin makes them fewer. */
static const double GPU_MARGIN = 3;
/* Among many millions of elements, the CPU's error is by chance far below the device's in some. Each further
 * run must clear those, and is as long as the device's. */
static const double SAMPLED_MARGIN = 1024;

static void find_in_device(struct outliers *outliers, struct analysis *analysis,
                           const struct side_result *peer, double least_share)
{
    g_array_set_size(outliers->list, 0);
    FOR_EACH_COMPARED(index, analysis) {
        bool is_float = element_is_float(trace_view(analysis->trace, index)->type);
        if (!analysis_array(analysis, index)->judgement.follows_order)
            outliers_find(outliers, analysis, index, &analysis->device->arrays[index],
                          peer ? &peer->arrays[index] : NULL, is_float ? least_share : 0);
    }
}

static bool drop_order_dependent(struct outliers *outliers, struct analysis *analysis, GError **error)
{
    if (outliers->list->len == 0)
        return true;
    if (!find_order_dependence(analysis, error))
        return false;
    FOR_EACH_COMPARED(index, analysis)
        if (analysis_array(analysis, index)->judgement.follows_order)
            outliers_drop_array(outliers, index);
    return true;
}

/* Rounding leaves few elements outlier. If a good share of an array is, its values may have changed places.
 */
static bool are_widespread(const struct outliers *outliers, const struct analysis *analysis)
{
    enum { SHARE = 16 };
    size_t in_array = 0;
    for (guint i = 0; i < outliers->list->len; i++) {
        unsigned array = outlier_at(outliers, i)->array;
        in_array = i > 0 && outlier_at(outliers, i - 1)->array == array ? in_array + 1 : 1;
        if (in_array * SHARE > trace_view(analysis->trace, array)->count)
            return true;
    }
    return false;
}

/* Fast intrinsics such as __sinf have only an absolute accuracy, and an atomic sum of floats flushes
 * subnormals. */
static bool may_lose_digits(const struct machine_instruction *instruction)
{
    const struct float_op *op = &instruction->real;
    if (instruction->kind == INSTRUCTION_ATOMIC)
        return instruction->atomic == ATOMIC_FLOAT && op->result.bits == 32;
    return instruction->kind == INSTRUCTION_FLOAT && op->function &&
           g_str_has_prefix(math_function_name(op->function), "__");
}

/* Whether what a thread gets from an atomic, or leaves there, can depend on who came first. */
static bool may_hand_out_places(const struct machine_instruction *instruction)
{
    if (instruction->kind != INSTRUCTION_ATOMIC)
        return instruction->is_ordered;
    return instruction->is_result_read || instruction->atomic == ATOMIC_EXCHANGE ||
           instruction->atomic == ATOMIC_COMPARE_AND_SWAP;
}

static bool cuts_corners(const struct analysis *analysis)
{
    const struct arithmetic *arithmetic = &analysis->record->arithmetic;
    return arithmetic->ftz != FTZ_OFF || arithmetic->fast_math || arithmetic->approximate_division ||
           arithmetic->approximate_sqrt || analysis_has_instruction(analysis, may_lose_digits);
}

/* If not, the device differs from the CPU only in contraction, its math library and the order of sums. All of
 * that is rounding, and no run is needed to show it. */
static bool may_stray(const struct analysis *analysis)
{
    return cuts_corners(analysis) || analysis_has_instruction(analysis, may_hand_out_places);
}

static bool find_strays(struct analysis *analysis, GError **error)
{
    enum { PATIENCE = 2 };
    if (!may_stray(analysis))
        return true;
    g_auto(outliers_t) strays = outliers_new(STRAY_MARGIN);
    find_in_device(&strays, analysis, NULL, STRAY_SHARE);
    /* Random rounding may shift a queue too, and would then pass for the cause. */
    if (are_widespread(&strays, analysis) && !drop_order_dependent(&strays, analysis, error))
        return false;
    outliers_try(&strays, analysis, widen_by_random_rounding, PATIENCE);
    if (!drop_order_dependent(&strays, analysis, error))
        return false;
    FOR_EACH_COMPARED(index, analysis)
        analysis_array(analysis, index)->device_beyond = outliers_marks(&strays, analysis, index);
    analysis->record->judgement.device_strays = strays.list->len;
    analysis->device_adds_error = strays.list->len > 0;
    return true;
}

/* Adds the elements that are NaN or infinite on the device, and finite on the CPU and in the truth. */
static void find_lone_nonfinite(struct outliers *outliers, const struct analysis *analysis, unsigned index)
{
    const struct view *array = trace_view(analysis->trace, index);
    const struct array_values *cpu = &analysis->cpu->arrays[index],
                              *truth = &analysis_truth(analysis)->arrays[index];
    bool has_any =
        element_is_float(array->type) && side_result_gap(analysis->device, analysis->cpu, index).mismatched;
    for (size_t i = 0; has_any && i < array->count; i++) {
        double value = element_value(array->type, analysis->device->arrays[index].values, i);
        if (isfinite(value) || (cpu->written && !cpu->written[i]))
            continue;
        if (isfinite(element_value(array->type, cpu->values, i)) &&
            isfinite(element_value(array->type, truth->values, i)))
            g_array_append_val(outliers->list, ((struct outlier){index, i, value, INFINITY}));
    }
}

static struct side_result *widen_by_emulation(struct analysis *analysis, struct arithmetic arithmetic,
                                              uint64_t seed, GError **error)
{
    struct side_result *result =
        run_side(analysis->runner, analysis->runner->workload, emulation(arithmetic, seed), error);
    if (result)
        widen_envelopes(analysis, result);
    return result;
}

/* The cheapest and likeliest explanations go first. Most often the GPU has the emulation's very bits. */
static bool explain_gpu(struct outliers *outliers, struct analysis *analysis, GError **error)
{
    find_in_device(outliers, analysis, NULL, 0);
    if (outliers->list->len == 0)
        return true;
    struct arithmetic arithmetic = analysis->record->arithmetic;
    /* The CPU's order of threads, since it is not yet known that another would move only the last bits. */
    g_autoptr(side_result_t) emulated = widen_by_emulation(analysis, arithmetic, 0, error);
    if (!emulated)
        return false;
    find_in_device(outliers, analysis, emulated, 0);
    outliers_try(outliers, analysis, widen_by_random_rounding, patience_for(analysis, RANDOM_ROUNDING_COST));
    if (!drop_order_dependent(outliers, analysis, error))
        return false;

    /* ptxas fuses more than its model does, and the GPU takes the atomics in an order of its own. */
    bool has_atomics = analysis_has_atomics(analysis);
    for (unsigned run = 1; run <= (has_atomics ? 2 * THREAD_ORDERS : 1) && outliers->list->len; run++) {
        arithmetic.fma = !arithmetic.fma;
        g_autoptr(side_result_t) other = widen_by_emulation(analysis, arithmetic, run, error);
        if (!other)
            return false;
        outliers_review(outliers, analysis);
    }
    if (has_atomics)
        outliers_try(outliers, analysis, widen_by_reordering, patience_for(analysis, REORDERING_COST));
    return true;
}

/* A sampled run cannot afford the emulation, so random rounding alone must explain the device. Where that
 * cuts corners there is nothing to hold it to, but for what find_strays reports. */
static bool explain_by_rounding(struct outliers *outliers, struct analysis *analysis, GError **error)
{
    enum { PATIENCE = 3 };
    if (cuts_corners(analysis))
        return true;
    find_in_device(outliers, analysis, NULL, 0);
    if (are_widespread(outliers, analysis) && !drop_order_dependent(outliers, analysis, error))
        return false;
    outliers_try(outliers, analysis, widen_by_random_rounding, PATIENCE);
    return drop_order_dependent(outliers, analysis, error);
}

static void record_failures(struct analysis *analysis, unsigned index, const struct outliers *failures)
{
    struct recorded_array *array = analysis_array(analysis, index);
    array->judgement.device = outliers_summary(failures, analysis, index);
    array->device_unexplained = array->judgement.device.count > 0;
    if (array->device_unexplained) {
        g_free(array->device_beyond);
        array->device_beyond = outliers_marks(failures, analysis, index);
    }
}

bool judge_device(struct analysis *analysis, GError **error)
{
    bool is_sampled = analysis->runner->is_sampled;
    g_auto(outliers_t) failures = outliers_new(is_sampled ? SAMPLED_MARGIN : GPU_MARGIN);
    if (!find_strays(analysis, error))
        return false;
    bool has_cpu_side_on_device = is_sampled && analysis->runner->rewriting;
    bool good = true;
    if (has_cpu_side_on_device)
        good = explain_by_rounding(&failures, analysis, error);
    else if (!analysis->record->emulated)
        good = explain_gpu(&failures, analysis, error);
    if (!good)
        return false;
    FOR_EACH_COMPARED(index, analysis) {
        record_failures(analysis, index, &failures);
        if (analysis_array(analysis, index)->device_unexplained)
            continue;
        g_auto(outliers_t) lone = outliers_new(1);
        find_lone_nonfinite(&lone, analysis, index);
        if (!drop_order_dependent(&lone, analysis, error))
            return false;
        record_failures(analysis, index, &lone);
    }
    return true;
}
