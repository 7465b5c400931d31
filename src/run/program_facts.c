#include "run/program_facts.h"

#include "recording/recording.h"
#include "result/kernel.h"

#include <string.h>

/* Restarts that follow each other belong to one round trip. */
static unsigned count_round_trips(const struct trace *trace)
{
    unsigned count = 0;
    for (size_t at = 1; at < trace->events->len; at++)
        count += trace_event(trace, at)->kind == EVENT_RESTART &&
                 trace_event(trace, at - 1)->kind != EVENT_RESTART;
    return count;
}

/* The trace may hold only some of the launches that the program made. */
static void count_all_launches(const struct recording *recording, GArray *kernels)
{
    guint kernel = 0;
    for (guint module = 0; module < recording->codes->len; module++) {
        const GArray *launches = ((const struct recorded_code *)recording->codes->pdata[module])->launches;
        for (guint i = 0; i < launches->len; i++) {
            struct kernel_result *result = &g_array_index(kernels, struct kernel_result, kernel++);
            result->launches =
                (unsigned)CLAMP(g_array_index(launches, uint64_t, i), result->launches, G_MAXUINT);
        }
    }
}

static void add_opaque_kernels(const struct recording *recording, GArray *kernels)
{
    const GArray *opaque = recording->log->opaque_kernels;
    for (guint i = 0; i < opaque->len; i++) {
        const struct opaque_kernel *kernel = &g_array_index(opaque, struct opaque_kernel, i);
        struct kernel_result result = {.name = g_strdup(kernel->name),
                                       .launches = (unsigned)MIN(kernel->launches, G_MAXUINT),
                                       .opaque = true};
        g_array_append_val(kernels, result);
    }
}

/* A refused launch that went unnoticed is a defect, and is reported as one. */
static void note_refusals(const struct recording *recording, struct program_facts *facts)
{
    for (guint i = 0; i < recording->refusals->len; i++) {
        const struct refused_call *refusal = &g_array_index(recording->refusals, struct refused_call, i);
        if (refusal->unnoticed)
            continue;
        if (facts->first_refused.call)
            facts->other_refusals++;
        else
            facts->first_refused =
                (struct refused_calls){refusal->call, refusal->error, refusal->origin, refusal->count};
    }
}

/* NULL unless that run has read an allocation of the same name and size. */
static void *live_values(GHashTable *reads, const struct view *view, const struct allocation *allocation)
{
    GBytes *bytes = g_hash_table_lookup(reads, allocation->name);
    if (!bytes || g_bytes_get_size(bytes) != allocation->size)
        return NULL;
    return view_gather(view, (const uint8_t *)g_bytes_get_data(bytes, NULL) +
                                 (view->address - allocation->address));
}

static void replace(void **values, void *live)
{
    g_free(*values);
    *values = live;
}

/* The host gets the reference's values rounded to their types, so they have no residual. */
static bool take_live_values(const struct recording *recording, const struct view *view,
                             const struct allocation *allocation, struct recorded_array *array)
{
    g_autofree void *device = live_values(recording->last_reads, view, allocation);
    g_autofree void *cpu = live_values(recording->cpu_reads, view, allocation);
    g_autofree void *reference =
        recording->reference_reads ? live_values(recording->reference_reads, view, allocation) : NULL;
    if (!device || !cpu || (array->reference && !reference))
        return false;
    replace(&array->device, g_steal_pointer(&device));
    replace(&array->cpu, g_steal_pointer(&cpu));
    if (array->reference)
        replace(&array->reference, g_steal_pointer(&reference));
    if (array->residual)
        memset(array->residual, 0, view->count * sizeof *array->residual);
    return true;
}

/* Whether rounding explains the sides was judged between round trips, where it can be. The live values show
 * what it adds up to through the host's feedback, and can only take back a claim that the sides are
 * identical. */
static void use_live_runs(struct analysis *analysis, const struct recording *recording)
{
    struct record *record = analysis->record;
    FOR_EACH_COMPARED(index, analysis) {
        const struct view *view = trace_view(analysis->trace, index);
        struct allocation allocation = trace_allocation_of(analysis->trace, view);
        struct recorded_array *array = analysis_array(analysis, index);
        if (!take_live_values(recording, view, &allocation, array)) {
            record->program.arrays_not_live++;
            continue;
        }
        struct array_values cpu = {.values = array->cpu, .written = array->written};
        if (record->verdict == VERDICT_IDENTICAL &&
            gap_between(view, &(struct array_values){.values = array->device}, &cpu).differing)
            record->verdict = VERDICT_ROUNDING;
        if (array->reference &&
            gap_between(view, &(struct array_values){.values = array->reference}, &cpu).differing)
            record->judgement.cpu_equals_reference = false;
    }
}

void add_program_facts(struct analysis *analysis)
{
    const struct recording *recording = analysis->runner->subject->recording;
    struct program_facts *facts = &analysis->record->program;
    *facts = (struct program_facts){.arguments = g_strdup(recording->command),
                                    .output = g_strdup(recording->output),
                                    .failure = g_strdup(recording->failure),
                                    .round_trips = count_round_trips(recording->trace),
                                    .is_filtered = recording->is_filtered,
                                    .is_live = recording->cpu_reads != NULL};
    count_all_launches(recording, analysis->record->kernels);
    add_opaque_kernels(recording, analysis->record->kernels);
    note_refusals(recording, facts);
    if (facts->is_live)
        use_live_runs(analysis, recording);
}
