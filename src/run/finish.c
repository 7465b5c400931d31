/* Ends a study: its sides' arrays and samples go into the record. */
#include "result/kernel.h"
#include "result/listing.h"
#include "run/program_facts.h"
#include "run/study.h"
#include "wording/wording.h"

#include <math.h>

static double sample_gap(const struct trial *a, const struct trial *b, guint index)
{
    if (!a || !b || index >= a->samples->len || index >= b->samples->len)
        return NAN;
    const struct sample *x = &g_array_index(a->samples, struct sample, index);
    const struct sample *y = &g_array_index(b->samples, struct sample, index);
    struct view shape = {.type = ELEMENT_F64, .count = x->count};
    return gap_ratio(gap_between(&shape, &(struct array_values){.values = x->values},
                                 &(struct array_values){.values = y->values}));
}

struct growth_sample study_growth(const struct study *study, guint sample)
{
    return (struct growth_sample){g_array_index(study->device->samples, struct sample, sample).step,
                                  sample_gap(study->device, study->reference, sample),
                                  sample_gap(study->cpu, study->reference, sample),
                                  sample_gap(study->device, study->cpu, sample)};
}

static void move_array(struct study *study, unsigned index)
{
    struct recorded_array *array = study_array(study, index);
    const struct view *source = trace_view(study->trace, index);
    array->device = g_steal_pointer(&study->device->arrays[index].values);
    array->written = g_steal_pointer(&(study->cpu ? study->cpu : study->device)->arrays[index].written);
    if (study->cpu)
        array->cpu = g_steal_pointer(&study->cpu->arrays[index].values);
    if (study->reference) {
        array->reference = g_steal_pointer(&study->reference->arrays[index].values);
        array->residual = g_steal_pointer(&study->reference->arrays[index].residual);
    }
    if (source->expected && !study->lab->stage->step_limit && !study->lab->stage->event_limit)
        array->expected = g_memdup2(source->expected, view_bytes(source));
}

static void note_first_launches(const struct study *study)
{
    GArray *kernels = study->record->kernels;
    unsigned launches = 0;
    for (size_t at = 0; kernels->len && at < study->trace->events->len; at++) {
        const struct event *event = trace_event(study->trace, at);
        if (event->kind != EVENT_LAUNCH)
            continue;
        launches++;
        struct kernel_result *kernel =
            &g_array_index(kernels, struct kernel_result, trace_kernel_of(study->trace, &event->launch));
        if (!kernel->first_launch)
            kernel->first_launch = launches;
    }
}

static char *read_source(void *context, const char *file)
{
    struct subject *subject = context;
    return subject->methods->source_text(subject, file);
}

static void study_free(struct study *study)
{
    guint count = study->trace->views->len;
    trial_free(study->cpu);
    trial_free(study->device);
    trial_free(study->reference);
    trial_free(study->stand_in);
    lab_close(study->lab);
    for (guint i = 0; i < count; i++)
        g_free(study->envelopes[i].spread);
    g_free(study->envelopes);
    g_free(study);
}

struct record *study_finish(struct study *study)
{
    for (guint i = 0; i < study->device->samples->len; i++) {
        unsigned index = g_array_index(study->device->samples, struct sample, i).array;
        struct growth_sample growth = study_growth(study, i);
        if (study->lab->stage->compared[index])
            g_array_append_val(study_array(study, index)->growth, growth);
    }
    FOR_EACH_COMPARED(index, study)
        move_array(study, index);
    if (study->lab->subject->recording)
        add_program_facts(study);
    struct record *record = study->record;
    note_first_launches(study);
    record_add_listings(record, read_source, study->lab->subject);
    study_free(study);
    word_record(record);
    return record;
}

struct record *study_abandon(struct study *study)
{
    record_free(study->record);
    study_free(study);
    return NULL;
}
