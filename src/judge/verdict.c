/* The verdict, its words, and how far the device side can be trusted. */
#include "base/text.h"
#include "run/study.h"

#include <float.h>
#include <math.h>

void note_trust(struct study *study)
{
    if (!study->record->emulated || (study->cpu && trial_has_defect(study->cpu)))
        return;
    struct lab *lab = study->lab;
    const GPtrArray *programs = lab_programs(lab, lab->stage, device_build(study->record->arithmetic), NULL);
    bool is_fused = false, has_atomics = false;
    for (guint i = 0; i < programs->len; i++) {
        const struct program *program = programs->pdata[i];
        is_fused |= program->is_fused;
        FOR_EACH_INSTRUCTION(instruction, program->instructions)
            has_atomics |= instruction->code == OP_ATOMIC &&
                           (instruction->atomic != ATOMIC_INTEGER || instruction->result != NO_SLOT);
    }
    const struct finding *approximate = trial_finding(study->device, FINDING_APPROXIMATE);
    const char *order = has_atomics ? ", given the same order of atomics" : "";
    if (approximate)
        study_note(study,
                   "The emulation may not be bit-exact: %s runs %s, for which NVIDIA gives only an error "
                   "bound. It is modelled on an H100.",
                   place_text(approximate->sites[0].location), approximate->sites[0].opcode);
    else if (is_fused)
        study_note(study,
                   "The emulation models which products ptxas fuses, so it may not be bit-exact; with "
                   "--nofma it is%s.",
                   order);
    else
        study_note(study, "The emulation is bit-exact: a GPU gives the same bits%s.", order);
}

static const char *unexplained_words(const struct study *study)
{
    const char *truth = study->reference ? "the reference" : "the CPU";
    FOR_EACH_COMPARED(index, study) {
        const struct recorded_array *array = study_array(study, index);
        if (array->device_unexplained && study->order_changes_truth)
            return text_format(
                "%s depends on the order in which threads reach an atomic, and by more than rounding: "
                "that order changes even the exact result.",
                array->name);
        if (array->device_unexplained)
            return text_format("Unexplained: on the %s, %s is further from %s than rounding can take it.",
                               study_device_word(study), array->name, truth);
        if (array->expected_unexplained)
            return text_format("Unexplained: the expected %s is further from %s than rounding can take it. "
                               "The kernel and the program that wrote it compute different things.",
                               array->name, truth);
    }
    return NULL;
}

double study_ruin(const struct study *study, unsigned index)
{
    enum { SUBNORMAL_STEPS = 1024 };
    const struct envelope *envelope = &study->envelopes[index];
    enum element_type type = plan_array(study->plan, index)->type;
    if (envelope->is_zero || envelope->cpu_error == 0)
        return 0;
    /* Values that fade into the subnormals lose digits, but only as they cease to matter. */
    double most_digits = fmax((type == ELEMENT_F32 ? 0x1p-12 : 0x1p-20) * envelope->scale,
                              SUBNORMAL_STEPS * spacing_at(type, 0));
    /* A count is off by one whenever a value falls on the edge of its bin. */
    return envelope->cpu_error / (element_is_float(type) ? most_digits : fmax(0.05 * envelope->scale, 1));
}

const char *study_ruined_array(const struct study *study)
{
    const char *ruined = NULL;
    double worst = 1;
    FOR_EACH_COMPARED(index, study) {
        if (study_ruin(study, index) > worst) {
            worst = study_ruin(study, index);
            ruined = plan_array(study->plan, index)->name;
        }
    }
    return ruined;
}

static const char *agreement_words(const struct study *study, bool identical)
{
    const char *device = study->record->emulated ? "The emulated device" : "GPU";
    const char *cpu = study->record->emulated ? "the CPU" : "CPU";
    const char *exact = study->record->settling == SETTLING_UNSETTLED ? "the reference" : "the exact result";
    const char *ruined = study_ruined_array(study);
    const char *both =
        identical ? text_format("%s and %s agree bit for bit.", device, cpu)
        : study->device_adds_error
            ? text_format("%s and %s differ by up to %s of an array's largest value. The device's own "
                          "arithmetic accounts for that; `explain` says how.",
                          device, cpu, text_error(study_distance(study, study->device, study->cpu)))
            : text_format("%s and %s differ by rounding only.", device, cpu);
    if (study->nonfinite_array)
        return text_format("%s But %s holds NaN or infinity.", both, study->nonfinite_array);
    if (ruined)
        return text_format("%s But rounding takes both far from %s: %s has lost more than half its digits.",
                           both, exact, ruined);
    if (!study->reference || !identical)
        return both;
    return text_format("%s %s", both,
                       trials_agree(study->cpu, study->reference)
                           ? text_format("Both give %s, correctly rounded.", exact)
                           : text_format("Both differ from %s by rounding only.", exact));
}

void give_verdict(struct study *study)
{
    struct record *record = study->record;
    if (study->cpu && trial_has_defect(study->cpu)) {
        record->verdict = VERDICT_DEFECT;
        return;
    }
    const char *words = "The device ran alone, so there is no verdict.",
               *unexplained = study->cpu ? unexplained_words(study) : NULL;
    record->verdict = VERDICT_NONE;
    if (unexplained) {
        record->verdict = VERDICT_UNEXPLAINED;
        words = unexplained;
    } else if (study->cpu) {
        bool identical = trials_agree(study->device, study->cpu) && record->distinct_results <= 1;
        record->verdict = identical ? VERDICT_IDENTICAL : VERDICT_ROUNDING;
        words = agreement_words(study, identical);
    }
    record->headline = g_strdup(words);
}
