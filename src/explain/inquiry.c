#include "explain/inquiry.h"

#include <math.h>

static bool same_arithmetic(struct arithmetic a, struct arithmetic b)
{
    return a.fma == b.fma && a.ftz == b.ftz && a.fast_math == b.fast_math && a.tpb == b.tpb;
}

static const struct trial *find_row(const GArray *rows, struct arithmetic arithmetic)
{
    for (guint i = 0; i < rows->len; i++)
        if (same_arithmetic(g_array_index(rows, struct row, i).arithmetic, arithmetic))
            return g_array_index(rows, struct row, i).trial;
    return NULL;
}

static const struct trial *add_row(struct inquiry *inquiry, struct arithmetic arithmetic, bool is_repeat,
                                   GError **error)
{
    struct lab *lab = inquiry->study->lab;
    struct stage *stage = lab_stage(lab, arithmetic.tpb, error);
    struct row row = {arithmetic, is_repeat,
                      stage ? run_on_device(lab, stage, arithmetic, 1 + inquiry->rows->len, error) : NULL};
    if (row.trial)
        g_array_append_val(inquiry->rows, row);
    return row.trial;
}

const struct trial *device_with(struct inquiry *inquiry, struct arithmetic arithmetic, GError **error)
{
    const struct trial *known = find_row(inquiry->rows, arithmetic);
    return known ? known : add_row(inquiry, arithmetic, false, error);
}

const struct trial *device_again(struct inquiry *inquiry, GError **error)
{
    return add_row(inquiry, inquiry->chosen, true, error);
}

const struct trial *steady_device_with(struct inquiry *inquiry, struct arithmetic arithmetic, GError **error)
{
    const struct trial *trial = device_with(inquiry, arithmetic, error);
    if (!trial || !inquiry->order_matters)
        return trial;
    if ((trial = find_row(inquiry->steady, arithmetic)))
        return trial;
    struct lab *lab = inquiry->study->lab;
    struct row row = {arithmetic, false, simulate(lab, lab->stage, emulation(arithmetic, 0), error)};
    if (row.trial)
        g_array_append_val(inquiry->steady, row);
    return row.trial;
}

static struct cause *find_cause(const struct record *record, enum cause_kind kind, bool active)
{
    for (guint i = 0; i < record->causes->len; i++) {
        struct cause *cause = &g_array_index(record->causes, struct cause, i);
        if (cause->kind == kind && cause->active == active)
            return cause;
    }
    return NULL;
}

struct cause *cause_if_moved(struct inquiry *inquiry, enum cause_kind kind, bool active,
                             const struct trial *a, const struct trial *b)
{
    g_autoptr(GPtrArray) names = trial_differences(a, b);
    if (names->len == 0)
        return NULL;
    struct record *record = inquiry->study->record;
    /* One entry a cause: a second experiment adds to what is already known to be at work. */
    struct cause *cause = find_cause(record, kind, true);
    cause = cause ? cause : find_cause(record, kind, false);
    cause = cause ? cause : record_add_cause(record, kind);
    cause->active |= active;
    for (guint i = 0; i < names->len; i++)
        cause_add_array(cause, names->pdata[i]);
    return cause;
}

void cause_explain(struct cause *cause, const char *remedy, const char *evidence_format, ...)
{
    va_list arguments;
    va_start(arguments, evidence_format);
    g_autofree char *evidence = g_strdup_vprintf(evidence_format, arguments), *earlier = cause->evidence;
    va_end(arguments);
    cause->evidence = earlier ? g_strconcat(earlier, " ", evidence, NULL) : g_strdup(evidence);
    if (!cause->remedy)
        cause->remedy = g_strdup(remedy);
}

const char *distance_text(const struct inquiry *inquiry, const struct trial *a, const struct trial *b)
{
    double ratio = study_distance(inquiry->study, a, b);
    return isinf(ratio) ? "as far as to NaN or infinity"
           : ratio > 0  ? text_format("by up to %s of the largest value", text_error(ratio))
                        : "around zero";
}

const char *options_text(const struct inquiry *inquiry, struct arithmetic arithmetic)
{
    const char *text =
        text_format("%s%s%s%s", arithmetic.fma ? "" : " --nofma",
                    arithmetic.ftz == FTZ_ALL   ? " --ftz"
                    : arithmetic.ftz == FTZ_F32 ? " --ftz=f32"
                                                : "",
                    arithmetic.fast_math ? " --fast-math" : "",
                    arithmetic.tpb != inquiry->chosen.tpb ? text_format(" --tpb %u", arithmetic.tpb) : "");
    return *text ? text + 1 : "nvcc's defaults";
}

void cause_add_lines_of(const struct inquiry *inquiry, struct cause *cause,
                        bool (*test)(const struct instruction *))
{
    enum { MOST_LINES = 8 };
    FOR_EACH_KERNEL_INSTRUCTION(instruction, inquiry->study)
        if (cause->lines->len < MOST_LINES && test(instruction))
            cause_add_line(inquiry->study, cause, instruction->location);
}

struct stats stats_against_truth(const struct study *study, const struct trial *trial, unsigned index)
{
    const struct plan_array *array = plan_array(study->plan, index);
    const struct trial_array *own = trial_array(trial, study->plan, index),
                             *truth = &study_truth(study)->arrays[index];
    if (!own)
        return (struct stats){0};
    struct array_pair pair = {array->type,   array->count,    own->values,
                              truth->values, truth->residual, truth->written};
    return stats_of_arrays(&pair, NO_TOLERANCE);
}

bool is_among(const GPtrArray *names, const char *name)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *)names, name, g_str_equal, NULL);
}

void inquiry_advise(struct inquiry *inquiry, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(inquiry->study->record->advice, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}
