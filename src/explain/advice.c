/* The table of settings, and what to do. */
#include "explain/inquiry.h"

#include <math.h>

static void add_experiment(struct inquiry *inquiry, GPtrArray *classes, const char *label,
                           const struct trial *trial)
{
    guint bits_class = 0;
    while (bits_class < classes->len && !trials_agree(trial, classes->pdata[bits_class]))
        bits_class++;
    if (bits_class == classes->len)
        g_ptr_array_add(classes, (void *)trial);
    struct experiment experiment = {g_strdup(label), bits_class, study_error(inquiry->study, trial),
                                    trial->gpu_seconds};
    g_array_append_val(inquiry->study->record->experiments, experiment);
}

static const struct row *row_at(const struct inquiry *inquiry, guint index)
{
    return &g_array_index(inquiry->rows, struct row, index);
}

void fill_table(struct inquiry *inquiry)
{
    g_autoptr(GPtrArray) classes = g_ptr_array_new();
    add_experiment(inquiry, classes, "CPU loop", inquiry->study->cpu);
    for (guint i = 0; i < inquiry->rows->len; i++) {
        const struct row *row = row_at(inquiry, i);
        const char *label = options_text(inquiry, row->arithmetic);
        /* Emulated block sizes that give the same bits share a row; on a GPU each has its own time. */
        while (inquiry->study->record->emulated && row->arithmetic.tpb != inquiry->chosen.tpb &&
               i + 1 < inquiry->rows->len && row_at(inquiry, i + 1)->arithmetic.tpb != inquiry->chosen.tpb &&
               trials_agree(row_at(inquiry, i + 1)->trial, row->trial))
            label = text_format("%s, %u", label, row_at(inquiry, ++i)->arithmetic.tpb);
        add_experiment(inquiry, classes,
                       row->is_repeat ? "the same again"
                       : i == 0       ? text_format("%s (as run)", label)
                                      : label,
                       row->trial);
    }
}

static void advise_on_agreement(struct inquiry *inquiry)
{
    struct study *study = inquiry->study;
    if (study->record->verdict == VERDICT_IDENTICAL && !inquiry->order_matters)
        return;
    for (guint i = 0; i < inquiry->rows->len && !inquiry->order_matters; i++) {
        if (trials_agree(row_at(inquiry, i)->trial, study->cpu)) {
            inquiry_advise(inquiry,
                           "With %s the %s matches, bit for bit, a CPU build with -ffp-contract=off.",
                           options_text(inquiry, row_at(inquiry, i)->arithmetic), study_device_word(study));
            return;
        }
    }
    inquiry_advise(inquiry, "No setting makes the %s and the CPU agree bit for bit%s.",
                   study_device_word(study), inquiry->order_matters ? " on every run" : "");
}

/* The L2 error of each array relative to its own norm, and the mean square of those. */
static double rms_error(const struct study *study, const struct trial *trial)
{
    double sum = 0, arrays = 0;
    FOR_EACH_COMPARED(index, study) {
        struct stats stats = stats_against_truth(study, trial, index);
        if (study->envelopes[index].is_zero || stats.scale == 0)
            continue;
        sum += stats.nonfinite_mismatch ? INFINITY : pow(stats_l2_error(&stats), 2);
        arrays++;
    }
    return sqrt(sum / fmax(arrays, 1));
}

static void advise_on_nearness(struct inquiry *inquiry)
{
    const double CLEARLY = 1.1, NOISE = 0.01;
    struct study *study = inquiry->study;
    if (!study->reference || study->record->settling == SETTLING_UNSETTLED ||
        trials_agree(study->device, study->cpu))
        return;
    double device = rms_error(study, study->device), cpu = rms_error(study, study->cpu);
    const char *nearer = fmin(device, cpu) > NOISE ? "Neither is near the exact result"
                         : cpu > CLEARLY * device
                             ? text_format("The %s is nearer the exact result", study_device_word(study))
                         : device > CLEARLY * cpu ? "The CPU is nearer the exact result"
                                                  : "Both are about as near the exact result";
    inquiry_advise(inquiry, "%s: RMS error %s (%s), %s (CPU).", nearer, text_error(device),
                   study->record->emulated ? "device" : "GPU", text_error(cpu));
}

/* Where every element is right to about as many digits as the largest, a bound relative to each one is
 * as safe as one for the whole array, and does not wave the small ones through. NaN where it is not. */
static double worst_relative_error(const struct inquiry *inquiry, unsigned index)
{
    enum { ABOUT_AS_MANY = 16 };
    const struct study *study = inquiry->study;
    const struct envelope *envelope = &study->envelopes[index];
    double worst = envelope->error / envelope->scale, limit = fmin(ABOUT_AS_MANY * worst, 1e-3);
    if (inquiry->order_matters || !element_is_float(plan_array(study->plan, index)->type))
        return NAN;
    for (guint i = 0; i <= inquiry->rows->len; i++) {
        struct stats stats = stats_against_truth(
            study, i < inquiry->rows->len ? row_at(inquiry, i)->trial : study->cpu, index);
        worst = stats.near_zero ? INFINITY : fmax(worst, stats.max_rel);
    }
    return worst <= limit ? worst : NAN;
}

/* Two results may each be off by the most that was seen, in opposite ways; the rest of the margin is for
 * what was not seen. */
static void suggest_tolerances(struct inquiry *inquiry)
{
    enum { MARGIN = 8 };
    struct study *study = inquiry->study;
    for (guint i = 0; i < inquiry->rows->len; i++)
        widen_envelopes(study, row_at(inquiry, i)->trial);
    FOR_EACH_COMPARED(index, study) {
        const struct envelope *envelope = &study->envelopes[index];
        struct recorded_array *array = study_array(study, index);
        array->rtol = MARGIN * worst_relative_error(inquiry, index);
        array->atol = isnan(array->rtol) ? MARGIN * envelope->error : NAN;
        if (!envelope->is_zero && envelope->scale > 0 && array->atol >= envelope->scale)
            inquiry_advise(inquiry,
                           "The tolerance for %s is larger than its values, so it would pass a real bug too.",
                           array->name);
    }
}

void give_advice(struct inquiry *inquiry)
{
    advise_on_agreement(inquiry);
    advise_on_nearness(inquiry);
    suggest_tolerances(inquiry);
}
