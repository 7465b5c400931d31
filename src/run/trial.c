#include "run/trial.h"

#include <math.h>
#include <string.h>

static void sample_clear(void *sample)
{
    g_free(((struct sample *)sample)->values);
}

struct trial *trial_new(const struct trace *trace)
{
    struct trial *trial = g_new(struct trial, 1);
    *trial = (struct trial){.trace = trace,
                            .arrays = g_new0(struct array_values, trace->views->len),
                            .samples = g_array_new(FALSE, FALSE, sizeof(struct sample)),
                            .gpu_seconds = NAN};
    g_array_set_clear_func(trial->samples, sample_clear);
    return trial;
}

void trial_free(struct trial *trial)
{
    if (!trial)
        return;
    for (guint i = 0; i < trial->trace->views->len; i++) {
        g_free(trial->arrays[i].values);
        g_free(trial->arrays[i].residual);
        g_free(trial->arrays[i].written);
    }
    g_free(trial->arrays);
    g_array_unref(trial->samples);
    g_clear_pointer(&trial->findings, g_array_unref);
    g_free(trial->output);
    g_free(trial->checked_launches);
    g_free(trial);
}

const struct finding *trial_finding(const struct trial *trial, enum finding_kind kind)
{
    for (guint i = 0; trial->findings && i < trial->findings->len; i++)
        if (g_array_index(trial->findings, struct finding, i).kind == kind)
            return &g_array_index(trial->findings, struct finding, i);
    return NULL;
}

bool trial_has_defect(const struct trial *trial)
{
    for (enum finding_kind kind = 0; finding_is_defect(kind); kind++)
        if (trial_finding(trial, kind))
            return true;
    return false;
}

const struct array_values *trial_array(const struct trial *trial, const struct trace *trace, unsigned array)
{
    const struct view *wanted = trace_view(trace, array);
    if (trial->trace == trace)
        return trial->arrays[array].values ? &trial->arrays[array] : NULL;
    for (guint i = 0; i < trial->trace->views->len; i++) {
        const struct view *own = trace_view(trial->trace, i);
        if (trial->arrays[i].values && strcmp(own->name, wanted->name) == 0 && own->type == wanted->type &&
            own->shape.rank == wanted->shape.rank &&
            memcmp(own->shape.extent, wanted->shape.extent,
                   (size_t)own->shape.rank * sizeof *own->shape.extent) == 0)
            return &trial->arrays[i];
    }
    return NULL;
}

struct gap gap_between(const struct view *array, const struct array_values *a, const struct array_values *b)
{
    return gap_of(array->type, array->count, a, b);
}

struct gap gap_in(const struct trace *trace, unsigned array, const struct trial *a, const struct trial *b)
{
    const struct array_values *x = trial_array(a, trace, array), *y = trial_array(b, trace, array);
    return x && y ? gap_between(trace_view(trace, array), x, y) : (struct gap){0};
}

struct gap trial_gap(const struct trial *a, const struct trial *b, unsigned array)
{
    return gap_in(b->trace, array, a, b);
}

char *trial_digest(const struct trial *trial)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_MD5);
    for (guint i = 0; i < trial->trace->views->len; i++)
        if (trial->arrays[i].values)
            g_checksum_update(digest, trial->arrays[i].values,
                              (gssize)view_bytes(trace_view(trial->trace, i)));
    return g_strdup(g_checksum_get_string(digest));
}

GPtrArray *trial_differences(const struct trial *a, const struct trial *b)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < b->trace->views->len; i++)
        if (trial_gap(a, b, i).differing)
            g_ptr_array_add(names, (void *)trace_view(b->trace, i)->name);
    return names;
}

bool trials_agree(const struct trial *a, const struct trial *b)
{
    g_autoptr(GPtrArray) names = trial_differences(a, b);
    return names->len == 0;
}
