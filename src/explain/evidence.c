#include "explain/evidence.h"

#include "explain/lines.h"

#include <math.h>

struct distance distance_between(const struct analysis *analysis, const struct side_result *a,
                                 const struct side_result *b)
{
    double relative = 0, absolute = 0;
    FOR_EACH_COMPARED(index, analysis) {
        const struct envelope *envelope = &analysis->envelopes[index];
        struct gap gap = gap_in(analysis->trace, index, a, b);
        gap.scale = fmax(gap.scale, envelope->scale);
        bool has_no_scale = envelope->is_zero || gap.scale == 0;
        if (has_no_scale && !gap.mismatched)
            absolute = fmax(absolute, gap.largest);
        else
            relative = fmax(relative, gap_ratio(gap));
    }
    if (relative == 0 && absolute > 0)
        return (struct distance){.size = absolute, .is_absolute = true};
    return (struct distance){.size = relative};
}

struct cause *find_or_add_cause(struct record *record, enum cause_kind kind)
{
    struct cause *known = record_find_cause(record, kind);
    return known ? known : record_add_cause(record, kind);
}

struct cause *add_effect(struct analysis *analysis, enum effect_kind kind, bool is_active,
                         const struct side_result *a, const struct side_result *b)
{
    g_autoptr(GPtrArray) moved = side_result_differences(a, b);
    if (moved->len == 0)
        return NULL;
    struct record *record = analysis->record;
    struct effect *effect = &record->explanation->effects[kind];
    if (!effect->is_found)
        *effect = (struct effect){.is_found = true, .distance = distance_between(analysis, a, b)};

    struct cause *cause = find_or_add_cause(record, effect_cause(kind));
    cause->active |= is_active;
    for (guint i = 0; i < moved->len; i++)
        cause_add_array(cause, moved->pdata[i]);
    return cause;
}

void cause_add_lines(const struct analysis *analysis, struct cause *cause, const GArray *lines)
{
    for (guint i = 0; i < lines->len && cause->lines->len < MAX_CAUSE_LINES; i++)
        cause_add_line(analysis, cause, line_at(lines, i)->location);
}

void cause_add_lines_of(const struct analysis *analysis, struct cause *cause,
                        bool (*test)(const struct machine_instruction *))
{
    g_autoptr(GArray) lines = lines_with(analysis->decoded_kernels, test);
    cause_add_lines(analysis, cause, lines);
}

bool test_against_cpu(struct analysis *analysis, enum effect_kind kind, struct side_spec changed,
                      bool (*is_affected)(const struct machine_instruction *), GError **error)
{
    if (!analysis_has_instruction(analysis, is_affected))
        return true;
    g_autoptr(side_result_t) result = run_side(analysis->runner, analysis->runner->workload, changed, error);
    if (!result)
        return false;
    struct cause *cause = add_effect(analysis, kind, true, result, analysis->cpu);
    if (cause)
        cause_add_lines_of(analysis, cause, is_affected);
    return true;
}
