/* Many right kernels give another exact result at every block size: one that writes a sum for each block,
 * say. So a difference alone is no bug. It is one when the other sizes vote for a single result, which shows
 * that the kernel is meant not to depend on the block size, and the chosen size stands alone against them. */
#include "explain/block_size.h"

#include "exact/exact.h"
#include "explain/evidence.h"
#include "explain/lines.h"

#include <math.h>

static bool is_written(const struct array_values *side, size_t index)
{
    return !side->written || side->written[index];
}

bool writes_other_elements(const struct analysis *analysis, unsigned array, const struct side_result *a,
                           const struct side_result *b)
{
    const struct array_values *x = side_result_array(a, analysis->trace, array),
                              *y = side_result_array(b, analysis->trace, array);
    for (size_t i = 0; x && y && i < trace_view(analysis->trace, array)->count; i++)
        if (is_written(x, i) != is_written(y, i))
            return true;
    return false;
}

bool exact_results_differ(const struct analysis *analysis, unsigned array, const struct side_result *a,
                          const struct side_result *b)
{
    const struct array_values *x = side_result_array(a, analysis->trace, array),
                              *y = side_result_array(b, analysis->trace, array);
    const struct view *described = trace_view(analysis->trace, array);
    /* An element that is zero but for rounding holds the reference's own, which is far below the CPU's. */
    double noise = 0x1p-20 * analysis->envelopes[array].cpu_error;
    if (!analysis->reference)
        noise = 0x1p-20 * spacing_at(described->type, analysis->envelopes[array].scale);
    if (!x || !y)
        return false;
    g_autofree double *distances = element_errors(described->type, described->count, x, y);
    for (size_t i = 0; i < described->count; i++) {
        double size = fabs(element_value(described->type, y->values, i));
        if (distances[i] > fmax(noise, spacing_at(described->type, size)))
            return true;
    }
    return writes_other_elements(analysis, array, a, b);
}

static bool holds_value(enum element_type type, const struct array_values *side, size_t index)
{
    return is_written(side, index) && element_value(type, side->values, index) != 0;
}

/* With a fixed grid and a small problem, large sizes leave the later blocks idle. They then agree on an array
 * with an element for each block, but its end is empty where a smaller size has values. */
static bool fills_more(const struct analysis *analysis, unsigned array, const struct side_result *chosen,
                       const struct side_result *other)
{
    const struct view *described = trace_view(analysis->trace, array);
    const struct array_values *theirs = side_result_array(other, analysis->trace, array);
    for (size_t i = described->count; i-- > 0 && !holds_value(described->type, theirs, i);)
        if (holds_value(described->type, &chosen->arrays[array], i))
            return true;
    return false;
}

static const struct exact_at_size *exact_at(const GArray *moved, guint index)
{
    return &g_array_index(moved, struct exact_at_size, index);
}

/* The sizes that have the candidate's result in the array. */
static GArray *sizes_agreeing(const struct analysis *analysis, unsigned array, const GArray *moved,
                              const struct side_result *candidate)
{
    GArray *sizes = g_array_new(false, false, sizeof(unsigned));
    for (guint i = 0; i < moved->len; i++) {
        const struct exact_at_size *other = exact_at(moved, i);
        if (side_result_array(other->result, analysis->trace, array) &&
            !exact_results_differ(analysis, array, other->result, candidate))
            g_array_append_val(sizes, other->tpb);
    }
    return sizes;
}

/* Three sizes carry the vote if they are the majority. Two could agree by chance, on the same dropped term,
 * so they must be unanimous, and either lie on both sides of the chosen size or be the only ones that the
 * case has. */
static bool carries_vote(const struct analysis *analysis, const GArray *agreeing)
{
    const struct block_sweep *sweep = &analysis->record->explanation->sweep;
    if (agreeing->len != 2)
        return agreeing->len > 2 && 2 * agreeing->len > sweep->clean->len;
    unsigned chosen = analysis->record->arithmetic.tpb;
    bool surround_chosen =
        (g_array_index(agreeing, unsigned, 0) < chosen) != (g_array_index(agreeing, unsigned, 1) < chosen);
    return sweep->clean->len == 2 && (surround_chosen || sweep->invalid->len == 0);
}

static uint64_t blocks_launched(const struct trace *trace)
{
    uint64_t blocks = 0;
    for (size_t at = 0; at < trace->events->len; at++) {
        const struct event *event = trace_event(trace, at);
        if (event->kind == EVENT_LAUNCH)
            blocks += (uint64_t)event->launch.grid[0] * event->launch.grid[1] * event->launch.grid[2];
    }
    return blocks;
}

/* Sizes that each hold the whole problem in one block agree on anything, even on a result that is meant to be
 * relative to its block. They show as sizes that all launch equally few blocks, fewer than the chosen one. */
static bool agree_trivially(const struct analysis *analysis, const GArray *agreeing)
{
    uint64_t fewest = UINT64_MAX, most = 0;
    for (guint i = 0; i < agreeing->len; i++) {
        uint64_t blocks = blocks_launched(
            runner_workload(analysis->runner, g_array_index(agreeing, unsigned, i), NULL)->trace);
        fewest = MIN(fewest, blocks);
        most = MAX(most, blocks);
    }
    return fewest == most && most < blocks_launched(analysis->trace);
}

/* Whether any other size has the chosen size's result in the array. */
static bool has_support(const struct analysis *analysis, unsigned array, const GArray *moved,
                        const struct side_result *chosen)
{
    g_autoptr(GArray) supporters = sizes_agreeing(analysis, array, moved, chosen);
    return supporters->len > 0 || moved->len < analysis->record->explanation->sweep.clean->len;
}

/* Names the lines that divide the block size, since a remainder is what gets lost. If there are none, it
 * names all that read it. */
static void name_lines(const struct analysis *analysis, struct cause *cause)
{
    g_autoptr(GArray) reading = lines_new(), dividing = lines_new();
    for (guint i = 0; i < analysis->decoded_kernels->len; i++) {
        const struct machine_kernel *decoded = analysis->decoded_kernels->pdata[i];
        FOR_EACH_KERNEL_CODE(instruction, decoded)
        if (instruction->reads_block_size)
            lines_add(instruction->kind == INSTRUCTION_DIVISION ? dividing : reading, instruction->location);
    }
    cause_add_lines(analysis, cause, dividing->len > 0 ? dividing : reading);
}

static void add_array(struct analysis *analysis, unsigned array, const GArray *agreeing,
                      struct distance distance)
{
    struct record *record = analysis->record;
    struct block_sweep *sweep = &record->explanation->sweep;
    struct cause *cause = find_or_add_cause(record, CAUSE_BLOCK_SIZE);
    if (sweep->agreeing->len == 0) {
        g_array_append_vals(sweep->agreeing, agreeing->data, agreeing->len);
        sweep->distance = distance;
        cause->active = true;
        name_lines(analysis, cause);
    }
    const char *name = g_intern_string(trace_view(analysis->trace, array)->name);
    cause_add_array(cause, name);
    g_ptr_array_remove(sweep->dependent, (void *)name);
}

static void judge_array(struct analysis *analysis, unsigned array, const GArray *moved,
                        const struct side_result *chosen)
{
    if (has_support(analysis, array, moved, chosen))
        return;
    for (guint i = 0; i < moved->len; i++) {
        const struct side_result *candidate = exact_at(moved, i)->result;
        if (!side_result_array(candidate, analysis->trace, array))
            continue;
        g_autoptr(GArray) agreeing = sizes_agreeing(analysis, array, moved, candidate);
        if (!carries_vote(analysis, agreeing) || agree_trivially(analysis, agreeing) ||
            fills_more(analysis, array, chosen, candidate))
            continue;
        struct gap gap = gap_in(analysis->trace, array, chosen, candidate);
        struct distance distance = {gap.scale > 0 ? gap_ratio(gap) : gap.largest, gap.scale == 0};
        add_array(analysis, array, agreeing, distance);
        return;
    }
}

void judge_block_size(struct analysis *analysis, const GArray *moved)
{
    const struct side_result *chosen = exact_result(analysis, NULL);
    g_assert(chosen); /* the other sizes were compared with it */
    FOR_EACH_COMPARED(index, analysis)
        judge_array(analysis, index, moved, chosen);
}
