#include "defects/defects.h"
#include "trace/query.h"

/* Elements that hold only padding or an unset member are left out of the comparison, so the user should hear
 * of them. An array that began unwritten may simply not have been filled. */
static void count_left_out(struct study *study)
{
    FOR_EACH_COMPARED(index, study) {
        const struct view *array = trace_view(study->trace, index);
        const uint8_t *written = study->cpu->arrays[index].written;
        struct array_place left_out = {.name = g_intern_string(array->name)};
        bool is_of_interest = written && !view_starts_unwritten(study->trace, array);
        for (size_t i = 0; is_of_interest && i < array->count; i++)
            left_out.count += !written[i];
        if (left_out.count)
            g_array_append_val(study->record->defects->left_out, left_out);
    }
}

void recheck_findings(struct study *study)
{
    study->record->defects = defects_new();
    recheck_races(study);
    try_suspect_values(study->lab, study->lab->stage, (struct simulation){.variant = HOST_BUILD}, study->cpu);
    recheck_unoptimised(study);
    check_launch_limits(study);
    check_streams(study);
    if (!trial_finding(study->cpu, FINDING_UNWRITTEN))
        count_left_out(study);
    FOR_EACH_FINDING(finding, study->cpu) {
        if (finding->kind != FINDING_HARMLESS_RACE && !finding_is_suspect(finding->kind))
            continue;
        struct defect harmless = defect_of(study, finding);
        g_array_append_val(study->record->defects->harmless, harmless);
    }
}
