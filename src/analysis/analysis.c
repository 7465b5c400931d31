/* What the parts of an analysis ask of it. */
#include "analysis/analysis.h"

#include "budget/shares.h"
#include "result/statement.h"

#include <math.h>

struct recorded_array *analysis_array(const struct analysis *analysis, unsigned index)
{
    guint place = 0;
    for (unsigned earlier = 0; earlier < index; earlier++)
        place += analysis->runner->workload->compared[earlier];
    return &g_array_index(analysis->record->arrays, struct recorded_array, place);
}

const struct side_result *analysis_truth(const struct analysis *analysis)
{
    return analysis->reference ? analysis->reference : analysis->cpu;
}

double analysis_distance(const struct analysis *analysis, const struct side_result *a,
                         const struct side_result *b)
{
    double worst = 0;
    FOR_EACH_COMPARED(index, analysis)
        if (!analysis->envelopes[index].is_zero)
            worst = fmax(worst, gap_ratio(gap_in(analysis->trace, index, a, b)));
    return worst;
}

double analysis_error(const struct analysis *analysis, const struct side_result *result)
{
    return analysis->reference ? analysis_distance(analysis, result, analysis->reference) : NAN;
}

bool analysis_has_instruction(const struct analysis *analysis,
                              bool (*test)(const struct machine_instruction *))
{
    FOR_EACH_KERNEL_INSTRUCTION(instruction, analysis)
        if (test(instruction))
            return true;
    return false;
}

static bool depends_on_order(const struct machine_instruction *instruction)
{
    return instruction->kind == INSTRUCTION_ATOMIC || instruction->is_ordered;
}

bool analysis_has_atomics(const struct analysis *analysis)
{
    return analysis_has_instruction(analysis, depends_on_order);
}

double work_of(const struct side_result *result)
{
    return work_in(result->work);
}

uint64_t analysis_threads_for(const struct analysis *analysis, double budget)
{
    const double OPERATIONS_A_SECOND = 1e7;
    double work = work_of(analysis->cpu);
    if (analysis->runner->is_sampled)
        budget =
            fmin(budget, fmin(OPERATIONS_A_SECOND * SHARE_OF_EXPERIMENT * analysis->runner->budget, work));
    else if (work <= budget)
        return 0;
    work = fmax(work, 1);
    return (uint64_t)((double)analysis->cpu->work.threads * budget / work) + 1;
}

struct source_line analysis_source_line(const struct analysis *analysis, struct location location)
{
    struct subject *subject = analysis->runner->subject;
    g_autofree char *text = location.file ? subject->methods->source_text(subject, location.file) : NULL;
    return (struct source_line){g_strdup(location.file), location.line, line_in_text(text, location.line)};
}

void cause_add_line(const struct analysis *analysis, struct cause *cause, struct location location)
{
    if (!location.file)
        return;
    for (guint i = 0; i < cause->lines->len; i++) {
        const struct source_line *line = &g_array_index(cause->lines, struct source_line, i);
        if (line->number == location.line && g_str_equal(line->file, location.file))
            return;
    }
    struct source_line line = analysis_source_line(analysis, location);
    g_array_append_val(cause->lines, line);
}

void cause_add_array(struct cause *cause, const char *name)
{
    if (!g_ptr_array_find_with_equal_func(cause->arrays, name, g_str_equal, NULL))
        g_ptr_array_add(cause->arrays, g_strdup(name));
}

unsigned analysis_step_of(const struct analysis *analysis, uint64_t launch)
{
    return 1 + trace_steps_within(analysis->trace, launch ? trace_find_launch(analysis->trace, launch) : 0);
}

static double snapshot_gap(const struct side_result *a, const struct side_result *b, guint index)
{
    if (!a || !b || index >= a->snapshots->len || index >= b->snapshots->len)
        return NAN;
    const struct snapshot *x = &g_array_index(a->snapshots, struct snapshot, index);
    const struct snapshot *y = &g_array_index(b->snapshots, struct snapshot, index);
    struct view shape = {.type = ELEMENT_F64, .count = x->count};
    return gap_ratio(gap_between(&shape, &(struct array_values){.values = x->values},
                                 &(struct array_values){.values = y->values}));
}

struct growth_sample analysis_growth(const struct analysis *analysis, guint snapshot)
{
    return (struct growth_sample){g_array_index(analysis->device->snapshots, struct snapshot, snapshot).step,
                                  snapshot_gap(analysis->device, analysis->reference, snapshot),
                                  snapshot_gap(analysis->cpu, analysis->reference, snapshot),
                                  snapshot_gap(analysis->device, analysis->cpu, snapshot)};
}
