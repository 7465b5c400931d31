/* The device runs with contraction and without. If that moves the bits, the lines are found in two stages.
 *
 * The two builds show where contraction happens: on the lines whose arithmetic has a larger share of fused
 * multiply-adds in the fused build. A share, unlike a count, does not change when a loop is unrolled further.
 *
 * The emulated device shows where it matters: it runs the fused build once for each such line, and takes that
 * line's fused multiply-adds apart. That goes too far on a line which has some in either build, as a call to
 * fma() or to a math function does. Such a line weighs no more than the difference that remains when all the
 * other lines are taken apart. */
#include "explain/contraction.h"

#include "analysis/observe.h"
#include "explain/evidence.h"
#include "explain/lines.h"

#include <math.h>

/* Floating-point operations for the runs of all the lines together. */
static const double BUDGET = 1e8;

static bool is_fma(const struct machine_instruction *instruction)
{
    return instruction->kind == INSTRUCTION_FLOAT && instruction->real.code == FLOAT_FMA;
}

static bool is_sum(const struct machine_instruction *instruction)
{
    return instruction->kind == INSTRUCTION_FLOAT &&
           (instruction->real.code == FLOAT_ADD || instruction->real.code == FLOAT_SUB);
}

static double share_of_fmas(const GPtrArray *decoded_kernels, struct location line)
{
    unsigned fused = 0, all = 0;
    for (guint i = 0; i < decoded_kernels->len; i++) {
        const struct machine_kernel *decoded = decoded_kernels->pdata[i];
        FOR_EACH_KERNEL_CODE(instruction, decoded)
        {
            if (!location_equal(instruction->location, line))
                continue;
            fused += is_fma(instruction);
            all += is_fma(instruction) || is_sum(instruction);
        }
    }
    return (double)fused / MAX(all, 1);
}

static bool is_taken_apart(void *lines, const struct machine_instruction *instruction)
{
    return is_fma(instruction) &&
           line_group_contains(*(const struct line_group *)lines, instruction->location);
}

static void take_apart(G_GNUC_UNUSED void *lines, const struct observation *observation)
{
    struct float_op multiply = observation->instruction->real, add = multiply;
    multiply.code = FLOAT_MUL;
    multiply.saturate = false;
    add.code = FLOAT_ADD;
    struct column product = observation->result, addend = observation->operands[2];
    observed_compute(observation, &multiply, product.bits, observation->operands);
    observed_compute(observation, &add, product.bits, (struct column[]){product, addend, addend, addend});
}

/* How far the fused build, with the lines taken apart, ends from `from`; 0 only if the bits are the same. The
 * first part of a run keeps all the arrays that it wrote, and they all count. */
static double distance_if_apart(struct analysis *analysis, struct side_spec fused, struct line_group lines,
                                const struct side_result *from)
{
    fused.machine.observer = take_apart;
    fused.machine.is_observed = is_taken_apart;
    fused.machine.observer_context = &lines;
    g_autoptr(side_result_t) result = run_side(analysis->runner, analysis->runner->workload, fused, NULL);
    if (!result)
        return INFINITY; /* the case no longer gets through */
    double distance = 0;
    for (unsigned index = 0; index < analysis->trace->views->len; index++) {
        struct gap gap = side_result_gap(result, from, index);
        if (gap.differing)
            distance = fmax(distance, fmax(gap_ratio(gap), G_MINDOUBLE));
    }
    return distance;
}

/* Weighs each line by how far its contraction moves the result. The first `separable` can be taken apart.
 * Returns whether that was seen over the whole run, so that a line of weight 0 plays no part. */
static bool weigh_lines(struct analysis *analysis, struct arithmetic with, struct arithmetic without,
                        GArray *lines, guint separable)
{
    struct side_spec fused = emulation(with, 0), apart = emulation(without, 0);
    fused.label = apart.label = "looking for the fused lines";
    fused.thread_limit = apart.thread_limit = analysis_threads_for(analysis, BUDGET / (lines->len + 3));
    g_autoptr(side_result_t) all_fused = run_side(analysis->runner, analysis->runner->workload, fused, NULL);
    if (!all_fused)
        return false;
    for (guint i = 0; i < lines->len; i++)
        line_at(lines, i)->weight =
            distance_if_apart(analysis, fused, (struct line_group){line_at(lines, i), 1}, all_fused);

    if (separable < lines->len) {
        g_autoptr(side_result_t) none_fused =
            run_side(analysis->runner, analysis->runner->workload, apart, NULL);
        if (!none_fused)
            return false;
        double remaining =
            distance_if_apart(analysis, fused, (struct line_group){line_at(lines, 0), separable}, none_fused);
        for (guint i = separable; i < lines->len; i++)
            line_at(lines, i)->weight = fmin(line_at(lines, i)->weight, remaining);
    }
    return fused.thread_limit == 0;
}

static void name_lines(struct analysis *analysis, struct cause *cause, struct arithmetic with,
                       struct arithmetic without)
{
    /* A GPU runs some builds that the executor cannot, and then the cause stands without lines. */
    const GPtrArray *fused =
        runner_decoded_kernels(analysis->runner, analysis->runner->workload, device_build(with), NULL);
    const GPtrArray *apart =
        runner_decoded_kernels(analysis->runner, analysis->runner->workload, device_build(without), NULL);
    if (!fused || !apart)
        return;
    g_autoptr(GArray) with_fma = lines_with(fused, is_fma), lines = lines_new();
    /* Only the CPU side's build tells the user's own sums from those inside a math function. */
    g_autoptr(GArray) with_sum = lines_with(analysis->decoded_kernels, is_sum);
    guint separable = 0;
    for (guint i = 0; i < with_fma->len; i++) {
        struct weighted_line line = *line_at(with_fma, i);
        double explicit_share = share_of_fmas(apart, line.location);
        if (explicit_share == 0)
            g_array_insert_val(lines, separable++, line);
        else if (share_of_fmas(fused, line.location) > explicit_share &&
                 line_group_contains(all_of(with_sum), line.location))
            g_array_append_val(lines, line);
    }

    bool is_whole = lines->len > 1 && !analysis->runner->is_sampled &&
                    weigh_lines(analysis, with, without, lines, separable);
    lines_sort(lines);
    bool knows_which_matter = is_whole && line_at(lines, 0)->weight > 0;
    while (knows_which_matter && line_at(lines, lines->len - 1)->weight == 0)
        g_array_set_size(lines, lines->len - 1);
    cause_add_lines(analysis, cause, lines);
}

bool test_contraction(struct device_runs *runs, GError **error)
{
    struct arithmetic with = runs->chosen, without = runs->chosen;
    with.fma = true;
    without.fma = false;
    /* Flushing FP64 gets in the way of contraction, so what it would do is tested without. */
    if (!runs->chosen.fma)
        with.ftz = without.ftz = FTZ_OFF;
    const struct side_result *fused = repeatable_device_with(runs, with, error);
    if (!fused)
        return false;
    const struct side_result *apart = repeatable_device_with(runs, without, error);
    if (!apart)
        return false;
    struct cause *cause = add_effect(runs->analysis, EFFECT_CONTRACTION, runs->chosen.fma, fused, apart);
    if (cause)
        name_lines(runs->analysis, cause, with, without);
    return true;
}
