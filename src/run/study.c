/* What the parts of a study ask of it. */
#include "run/study.h"

#include "base/text.h"
#include "run/scale.h"

#include <math.h>

struct recorded_array *study_array(const struct study *study, unsigned index)
{
    guint place = 0;
    for (unsigned earlier = 0; earlier < index; earlier++)
        place += study->lab->stage->compared[earlier];
    return &g_array_index(study->record->arrays, struct recorded_array, place);
}

const struct trial *study_truth(const struct study *study)
{
    return study->reference ? study->reference : study->cpu;
}

double study_distance(const struct study *study, const struct trial *a, const struct trial *b)
{
    double worst = 0;
    FOR_EACH_COMPARED(index, study)
        if (!study->envelopes[index].is_zero)
            worst = fmax(worst, gap_ratio(gap_in(study->trace, index, a, b)));
    return worst;
}

double study_error(const struct study *study, const struct trial *trial)
{
    return study->reference ? study_distance(study, trial, study->reference) : NAN;
}

const char *study_device_word(const struct study *study)
{
    return study->record->emulated ? "emulated device" : "GPU";
}

bool study_has_instruction(const struct study *study, bool (*test)(const struct machine_instruction *))
{
    FOR_EACH_KERNEL_INSTRUCTION(instruction, study)
        if (test(instruction))
            return true;
    return false;
}

static bool depends_on_order(const struct machine_instruction *instruction)
{
    return instruction->kind == INSTRUCTION_ATOMIC || instruction->is_ordered;
}

bool study_has_atomics(const struct study *study)
{
    return study_has_instruction(study, depends_on_order);
}

double work_of(const struct trial *trial)
{
    return work_in(trial->work);
}

uint64_t study_threads_for(const struct study *study, double budget)
{
    const double OPERATIONS_A_SECOND = 1e7;
    double work = work_of(study->cpu);
    if (study->lab->is_sampled)
        budget = fmin(budget, fmin(OPERATIONS_A_SECOND * SHARE_OF_EXPERIMENT * study->lab->budget, work));
    else if (work <= budget)
        return 0;
    work = fmax(work, 1);
    return (uint64_t)((double)study->cpu->work.threads * budget / work) + 1;
}

struct source_line study_source_line(const struct study *study, struct location location)
{
    return (struct source_line){g_strdup(location.file), location.line,
                                study->lab->subject->methods->source_line(study->lab->subject, location)};
}

void cause_add_line(const struct study *study, struct cause *cause, struct location location)
{
    if (!location.file)
        return;
    for (guint i = 0; i < cause->lines->len; i++) {
        const struct source_line *line = &g_array_index(cause->lines, struct source_line, i);
        if (line->number == location.line && g_str_equal(line->file, location.file))
            return;
    }
    struct source_line line = study_source_line(study, location);
    g_array_append_val(cause->lines, line);
}

void cause_add_array(struct cause *cause, const char *name)
{
    if (!g_ptr_array_find_with_equal_func(cause->arrays, name, g_str_equal, NULL))
        g_ptr_array_add(cause->arrays, g_strdup(name));
}

const char *place_text(struct location location)
{
    g_autofree char *text = location_text(location, "a line of CUDA's own code");
    return text_format("%s", text);
}

unsigned study_step_of(const struct study *study, uint64_t launch)
{
    return 1 + trace_steps_within(study->trace, launch ? trace_find_launch(study->trace, launch) : 0);
}
