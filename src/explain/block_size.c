/* Many right kernels give another exact result at every block size: one that writes a sum for each block,
 * say. So a difference alone is no bug. It is one when the other sizes vote for a single result, which shows
 * that the kernel is meant not to depend on the block size, and the chosen size stands alone against them. */
#include "explain/block_size.h"

#include "explain/evidence.h"
#include "explain/lines.h"

#include <math.h>

static bool is_written(const struct array_values *side, size_t index)
{
    return !side->written || side->written[index];
}

bool writes_other_elements(const struct study *study, unsigned array, const struct trial *a,
                           const struct trial *b)
{
    const struct array_values *x = trial_array(a, study->trace, array),
                              *y = trial_array(b, study->trace, array);
    for (size_t i = 0; x && y && i < trace_view(study->trace, array)->count; i++)
        if (is_written(x, i) != is_written(y, i))
            return true;
    return false;
}

bool exact_results_differ(const struct study *study, unsigned array, const struct trial *a,
                          const struct trial *b)
{
    const struct array_values *x = trial_array(a, study->trace, array),
                              *y = trial_array(b, study->trace, array);
    const struct view *described = trace_view(study->trace, array);
    /* An element that is zero but for rounding holds the reference's own, which is far below the CPU's. */
    double noise = 0x1p-20 * study->envelopes[array].cpu_error;
    if (!study->reference)
        noise = 0x1p-20 * spacing_at(described->type, study->envelopes[array].scale);
    if (!x || !y)
        return false;
    g_autofree double *distances = element_errors(described->type, described->count, x, y);
    for (size_t i = 0; i < described->count; i++) {
        double size = fabs(element_value(described->type, y->values, i));
        if (distances[i] > fmax(noise, spacing_at(described->type, size)))
            return true;
    }
    return writes_other_elements(study, array, a, b);
}

static bool holds_value(enum element_type type, const struct array_values *side, size_t index)
{
    return is_written(side, index) && element_value(type, side->values, index) != 0;
}

/* With a fixed grid and a small problem, large sizes leave the later blocks idle. They then agree on an array
 * with an element for each block, but its end is empty where a smaller size has values. */
static bool fills_more(const struct study *study, unsigned array, const struct trial *chosen,
                       const struct trial *other)
{
    const struct view *described = trace_view(study->trace, array);
    const struct array_values *theirs = trial_array(other, study->trace, array);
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
static GArray *sizes_agreeing(const struct study *study, unsigned array, const GArray *moved,
                              const struct trial *candidate)
{
    GArray *sizes = g_array_new(false, false, sizeof(unsigned));
    for (guint i = 0; i < moved->len; i++) {
        const struct exact_at_size *other = exact_at(moved, i);
        if (trial_array(other->trial, study->trace, array) &&
            !exact_results_differ(study, array, other->trial, candidate))
            g_array_append_val(sizes, other->tpb);
    }
    return sizes;
}

/* Three sizes carry the vote if they are the majority. Two could agree by chance, on the same dropped term,
 * so they must be unanimous, and either lie on both sides of the chosen size or be the only ones that the
 * case has. */
static bool carries_vote(const struct study *study, const GArray *agreeing)
{
    const struct block_sweep *sweep = &study->record->explanation->sweep;
    if (agreeing->len != 2)
        return agreeing->len > 2 && 2 * agreeing->len > sweep->clean->len;
    unsigned chosen = study->record->arithmetic.tpb;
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
static bool agree_trivially(const struct study *study, const GArray *agreeing)
{
    uint64_t fewest = UINT64_MAX, most = 0;
    for (guint i = 0; i < agreeing->len; i++) {
        uint64_t blocks =
            blocks_launched(lab_stage(study->lab, g_array_index(agreeing, unsigned, i), NULL)->trace);
        fewest = MIN(fewest, blocks);
        most = MAX(most, blocks);
    }
    return fewest == most && most < blocks_launched(study->trace);
}

/* Whether any other size has the chosen size's result in the array. */
static bool has_support(const struct study *study, unsigned array, const GArray *moved,
                        const struct trial *chosen)
{
    g_autoptr(GArray) supporters = sizes_agreeing(study, array, moved, chosen);
    return supporters->len > 0 || moved->len < study->record->explanation->sweep.clean->len;
}

/* Names the lines that divide the block size, since a remainder is what gets lost. If there are none, it
 * names all that read it. */
static void name_lines(const struct study *study, struct cause *cause)
{
    g_autoptr(GArray) reading = lines_new(), dividing = lines_new();
    for (guint i = 0; i < study->programs->len; i++) {
        const struct machine_kernel *program = study->programs->pdata[i];
        FOR_EACH_KERNEL_CODE(instruction, program)
        if (instruction->reads_block_size)
            lines_add(instruction->kind == INSTRUCTION_DIVISION ? dividing : reading, instruction->location);
    }
    cause_add_lines(study, cause, dividing->len > 0 ? dividing : reading);
}

static void add_array(struct study *study, unsigned array, const GArray *agreeing, struct distance distance)
{
    struct record *record = study->record;
    struct block_sweep *sweep = &record->explanation->sweep;
    struct cause *cause = find_or_add_cause(record, CAUSE_BLOCK_SIZE);
    if (sweep->agreeing->len == 0) {
        g_array_append_vals(sweep->agreeing, agreeing->data, agreeing->len);
        sweep->distance = distance;
        cause->active = true;
        name_lines(study, cause);
    }
    const char *name = g_intern_string(trace_view(study->trace, array)->name);
    cause_add_array(cause, name);
    g_ptr_array_remove(sweep->dependent, (void *)name);
}

static void judge_array(struct study *study, unsigned array, const GArray *moved, const struct trial *chosen)
{
    if (has_support(study, array, moved, chosen))
        return;
    for (guint i = 0; i < moved->len; i++) {
        const struct trial *candidate = exact_at(moved, i)->trial;
        if (!trial_array(candidate, study->trace, array))
            continue;
        g_autoptr(GArray) agreeing = sizes_agreeing(study, array, moved, candidate);
        if (!carries_vote(study, agreeing) || agree_trivially(study, agreeing) ||
            fills_more(study, array, chosen, candidate))
            continue;
        struct gap gap = gap_in(study->trace, array, chosen, candidate);
        struct distance distance = {gap.scale > 0 ? gap_ratio(gap) : gap.largest, gap.scale == 0};
        add_array(study, array, agreeing, distance);
        return;
    }
}

void judge_block_size(struct study *study, const GArray *moved)
{
    const struct trial *chosen = study_exact(study, NULL);
    g_assert(chosen); /* the other sizes were compared with it */
    FOR_EACH_COMPARED(index, study)
        judge_array(study, index, moved, chosen);
}
