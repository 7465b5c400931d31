#include "run/trial.h"

#include "stats/array.h"

#include <float.h>
#include <math.h>
#include <string.h>

static void sample_clear(void *sample)
{
    g_free(((struct sample *)sample)->values);
}

struct trial *trial_new(const struct plan *plan, const struct trace *trace)
{
    struct trial *trial = g_new(struct trial, 1);
    *trial = (struct trial){.plan = plan,
                            .trace = trace,
                            .arrays = g_new0(struct trial_array, plan->arrays->len),
                            .samples = g_array_new(FALSE, FALSE, sizeof(struct sample)),
                            .gpu_seconds = NAN};
    g_array_set_clear_func(trial->samples, sample_clear);
    return trial;
}

void trial_free(struct trial *trial)
{
    if (!trial)
        return;
    for (guint i = 0; i < trial->plan->arrays->len; i++) {
        g_free(trial->arrays[i].values);
        g_free(trial->arrays[i].residual);
        g_free(trial->arrays[i].written);
    }
    g_free(trial->arrays);
    g_array_unref(trial->samples);
    g_clear_pointer(&trial->findings, g_array_unref);
    g_free(trial->output);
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

const struct trial_array *trial_array(const struct trial *trial, const struct plan *plan, unsigned array)
{
    const struct plan_array *wanted = plan_array(plan, array);
    if (trial->plan == plan)
        return trial->arrays[array].values ? &trial->arrays[array] : NULL;
    for (guint i = 0; i < trial->plan->arrays->len; i++) {
        const struct plan_array *own = plan_array(trial->plan, i);
        if (trial->arrays[i].values && strcmp(own->name, wanted->name) == 0 && own->type == wanted->type &&
            own->shape.rank == wanted->shape.rank &&
            memcmp(own->shape.extent, wanted->shape.extent,
                   (size_t)own->shape.rank * sizeof *own->shape.extent) == 0)
            return &trial->arrays[i];
    }
    return NULL;
}

int precision_of(enum element_type type)
{
    return element_is_float(type) ? element_format(type).precision : DBL_MANT_DIG;
}

double spacing_at(enum element_type type, double magnitude)
{
    if (!element_is_float(type))
        return 0;
    return ldexp(1, ilogb(fmax(magnitude, ldexp(1, element_format(type).emin))) + 1 - precision_of(type));
}

static double residual_at(enum element_type type, const struct trial_array *side, size_t index, double value)
{
    return side->residual ? side->residual[index] * spacing_at(type, fabs(value)) : 0;
}

struct gap gap_between(const struct plan_array *array, const struct trial_array *a,
                       const struct trial_array *b)
{
    enum { WORTH_THREADS = 1 << 16 };
    enum element_type type = array->type;
    size_t size = element_size(type);
    double largest = 0, scale = 0;

    uint64_t mismatched = 0, differing = 0;
#pragma omp parallel for if (array->count > WORTH_THREADS) reduction(max : largest, scale) reduction(+ : mismatched, differing)
    for (size_t i = 0; i < array->count; i++) {
        if ((a->written && !a->written[i]) || (b->written && !b->written[i]))
            continue;
        double x = element_value(type, a->values, i), y = element_value(type, b->values, i);
        bool differs =
            memcmp((const char *)a->values + i * size, (const char *)b->values + i * size, size) != 0 &&
            !(isnan(x) && isnan(y));
        differing += differs;
        scale = isfinite(y) ? MAX(scale, fabs(y)) : scale;
        if (!isfinite(x) || !isfinite(y)) {
            mismatched += differs;
            continue;
        }
        double distance = fabs(x - y + (residual_at(type, a, i, x) - residual_at(type, b, i, y)));

        /* Doubles cannot tell all 64-bit integers apart. */
        largest = MAX(largest, element_is_float(type) ? distance : MAX(distance, differs));
    }
    return (struct gap){largest, scale, mismatched, differing};
}

struct gap gap_in(const struct plan *plan, unsigned array, const struct trial *a, const struct trial *b)
{
    const struct trial_array *x = trial_array(a, plan, array), *y = trial_array(b, plan, array);
    return x && y ? gap_between(plan_array(plan, array), x, y) : (struct gap){0};
}

struct gap trial_gap(const struct trial *a, const struct trial *b, unsigned array)
{
    return gap_in(b->plan, array, a, b);
}

char *trial_digest(const struct trial *trial)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_MD5);
    for (guint i = 0; i < trial->plan->arrays->len; i++)
        if (trial->arrays[i].values)
            g_checksum_update(digest, trial->arrays[i].values,
                              (gssize)plan_array_bytes(plan_array(trial->plan, i)));
    return g_strdup(g_checksum_get_string(digest));
}

double gap_ratio(struct gap gap)
{
    return gap.mismatched ? INFINITY : gap.largest > 0 ? gap.largest / gap.scale : 0;
}

GPtrArray *trial_differences(const struct trial *a, const struct trial *b)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < b->plan->arrays->len; i++)
        if (trial_gap(a, b, i).differing)
            g_ptr_array_add(names, plan_array(b->plan, i)->name);
    return names;
}

bool trials_agree(const struct trial *a, const struct trial *b)
{
    g_autoptr(GPtrArray) names = trial_differences(a, b);
    return names->len == 0;
}
