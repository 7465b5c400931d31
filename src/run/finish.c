/* Ends an analysis: its sides' arrays and snapshots go into the record. */
#include "result/kernel.h"
#include "result/listing.h"
#include "run/program_facts.h"
#include "run/run.h"
#include "wording/wording.h"

#include <math.h>

static void move_array(struct analysis *analysis, unsigned index)
{
    struct recorded_array *array = analysis_array(analysis, index);
    const struct view *source = trace_view(analysis->trace, index);
    array->device = g_steal_pointer(&analysis->device->arrays[index].values);
    array->written =
        g_steal_pointer(&(analysis->cpu ? analysis->cpu : analysis->device)->arrays[index].written);
    if (analysis->cpu)
        array->cpu = g_steal_pointer(&analysis->cpu->arrays[index].values);
    if (analysis->reference) {
        array->reference = g_steal_pointer(&analysis->reference->arrays[index].values);
        array->residual = g_steal_pointer(&analysis->reference->arrays[index].residual);
    }
    if (source->expected && !analysis->runner->workload->step_limit &&
        !analysis->runner->workload->event_limit)
        array->expected = g_memdup2(source->expected, view_bytes(source));
}

static void note_first_launches(const struct analysis *analysis)
{
    GArray *kernels = analysis->record->kernels;
    unsigned launches = 0;
    for (size_t at = 0; kernels->len && at < analysis->trace->events->len; at++) {
        const struct event *event = trace_event(analysis->trace, at);
        if (event->kind != EVENT_LAUNCH)
            continue;
        launches++;
        struct kernel_result *kernel =
            &g_array_index(kernels, struct kernel_result, trace_kernel_of(analysis->trace, &event->launch));
        if (!kernel->first_launch)
            kernel->first_launch = launches;
    }
}

static char *read_source(void *context, const char *file)
{
    struct subject *subject = context;
    return subject->methods->source_text(subject, file);
}

static void analysis_free(struct analysis *analysis)
{
    guint count = analysis->trace->views->len;
    side_result_free(analysis->cpu);
    side_result_free(analysis->device);
    side_result_free(analysis->reference);
    side_result_free(analysis->substitute);
    runner_close(analysis->runner);
    for (guint i = 0; i < count; i++)
        g_free(analysis->envelopes[i].spread);
    g_free(analysis->envelopes);
    g_free(analysis);
}

struct record *finish_analysis(struct analysis *analysis)
{
    for (guint i = 0; i < analysis->device->snapshots->len; i++) {
        unsigned index = g_array_index(analysis->device->snapshots, struct snapshot, i).array;
        struct growth_sample growth = analysis_growth(analysis, i);
        if (analysis->runner->workload->compared[index])
            g_array_append_val(analysis_array(analysis, index)->growth, growth);
    }
    FOR_EACH_COMPARED(index, analysis)
        move_array(analysis, index);
    if (analysis->runner->subject->recording)
        add_program_facts(analysis);
    struct record *record = analysis->record;
    note_first_launches(analysis);
    record_add_listings(record, read_source, analysis->runner->subject);
    analysis_free(analysis);
    word_record(record);
    return record;
}

struct record *abandon_analysis(struct analysis *analysis)
{
    record_free(analysis->record);
    analysis_free(analysis);
    return NULL;
}
