#include "runner/side_result.h"

#include <math.h>
#include <string.h>

static void snapshot_clear(void *snapshot)
{
    g_free(((struct snapshot *)snapshot)->values);
}

struct side_result *side_result_new(const struct trace *trace)
{
    struct side_result *result = g_new(struct side_result, 1);
    *result = (struct side_result){.trace = trace,
                                   .arrays = g_new0(struct array_values, trace->views->len),
                                   .snapshots = g_array_new(FALSE, FALSE, sizeof(struct snapshot)),
                                   .gpu_seconds = NAN};
    g_array_set_clear_func(result->snapshots, snapshot_clear);
    return result;
}

void side_result_free(struct side_result *result)
{
    if (!result)
        return;
    for (guint i = 0; i < result->trace->views->len; i++) {
        g_free(result->arrays[i].values);
        g_free(result->arrays[i].residual);
        g_free(result->arrays[i].written);
    }
    g_free(result->arrays);
    g_array_unref(result->snapshots);
    g_clear_pointer(&result->findings, g_array_unref);
    g_free(result->output);
    g_free(result->checked_launches);
    g_free(result);
}

const struct finding *side_result_finding(const struct side_result *result, enum finding_kind kind)
{
    for (guint i = 0; result->findings && i < result->findings->len; i++)
        if (g_array_index(result->findings, struct finding, i).kind == kind)
            return &g_array_index(result->findings, struct finding, i);
    return NULL;
}

bool side_result_has_defect(const struct side_result *result)
{
    for (enum finding_kind kind = 0; finding_is_defect(kind); kind++)
        if (side_result_finding(result, kind))
            return true;
    return false;
}

const struct array_values *side_result_array(const struct side_result *result, const struct trace *trace,
                                             unsigned array)
{
    const struct view *wanted = trace_view(trace, array);
    if (result->trace == trace)
        return result->arrays[array].values ? &result->arrays[array] : NULL;
    for (guint i = 0; i < result->trace->views->len; i++) {
        const struct view *own = trace_view(result->trace, i);
        if (result->arrays[i].values && strcmp(own->name, wanted->name) == 0 && own->type == wanted->type &&
            own->shape.rank == wanted->shape.rank &&
            memcmp(own->shape.extent, wanted->shape.extent,
                   (size_t)own->shape.rank * sizeof *own->shape.extent) == 0)
            return &result->arrays[i];
    }
    return NULL;
}

struct gap gap_between(const struct view *array, const struct array_values *a, const struct array_values *b)
{
    return gap_of(array->type, array->count, a, b);
}

struct gap gap_in(const struct trace *trace, unsigned array, const struct side_result *a,
                  const struct side_result *b)
{
    const struct array_values *x = side_result_array(a, trace, array),
                              *y = side_result_array(b, trace, array);
    return x && y ? gap_between(trace_view(trace, array), x, y) : (struct gap){0};
}

struct gap side_result_gap(const struct side_result *a, const struct side_result *b, unsigned array)
{
    return gap_in(b->trace, array, a, b);
}

char *side_result_digest(const struct side_result *result)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_MD5);
    for (guint i = 0; i < result->trace->views->len; i++)
        if (result->arrays[i].values)
            g_checksum_update(digest, result->arrays[i].values,
                              (gssize)view_bytes(trace_view(result->trace, i)));
    return g_strdup(g_checksum_get_string(digest));
}

GPtrArray *side_result_differences(const struct side_result *a, const struct side_result *b)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < b->trace->views->len; i++)
        if (side_result_gap(a, b, i).differing)
            g_ptr_array_add(names, (void *)trace_view(b->trace, i)->name);
    return names;
}

bool side_results_agree(const struct side_result *a, const struct side_result *b)
{
    for (guint i = 0; i < b->trace->views->len; i++)
        if (side_result_gap(a, b, i).differing)
            return false;
    return true;
}
