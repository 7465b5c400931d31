#include "defects/defects.h"
#include "trace/query.h"

/* Elements that hold only padding or an unset member are left out of the comparison, so the user should hear
 * of them. An array that began unwritten may simply not have been filled. */
static void count_left_out(struct analysis *analysis)
{
    FOR_EACH_COMPARED(index, analysis) {
        const struct view *array = trace_view(analysis->trace, index);
        const uint8_t *written = analysis->cpu->arrays[index].written;
        struct array_place left_out = {.name = g_intern_string(array->name)};
        bool is_of_interest = written && !view_starts_unwritten(analysis->trace, array);
        for (size_t i = 0; is_of_interest && i < array->count; i++)
            left_out.count += !written[i];
        if (left_out.count)
            g_array_append_val(analysis->record->defects->left_out, left_out);
    }
}

/* Beside a true race in the same kernel and variable, the occurrences that had an excuse belong to the same
 * mistake. */
static bool has_race_there(const struct side_result *cpu, const struct finding *excused)
{
    FOR_EACH_FINDING(finding, cpu)
        if (finding->kind == FINDING_RACE && finding->kernel == excused->kernel &&
            finding->place.name == excused->place.name)
            return true;
    return false;
}

void recheck_findings(struct analysis *analysis)
{
    analysis->record->defects = defects_new();
    recheck_races(analysis);
    try_suspect_values(analysis->runner, analysis->runner->workload,
                       (struct side_spec){.variant = HOST_BUILD}, analysis->cpu);
    recheck_unoptimised(analysis);
    check_launch_limits(analysis);
    check_streams(analysis);
    if (!side_result_finding(analysis->cpu, FINDING_UNWRITTEN))
        count_left_out(analysis);
    FOR_EACH_FINDING(finding, analysis->cpu) {
        bool is_harmless = finding->kind == FINDING_HARMLESS_RACE && !has_race_there(analysis->cpu, finding);
        if (!is_harmless && !finding_is_suspect(finding->kind))
            continue;
        struct defect harmless = defect_of(analysis, finding);
        g_array_append_val(analysis->record->defects->harmless, harmless);
    }
}
