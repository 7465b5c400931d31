/* The table of settings of `explain`, and what to do. */
#include "base/text.h"
#include "wording/explanation.h"
#include "wording/position.h"
#include "wording/wording.h"

#include <math.h>

/* The options that give these settings, such as "--nofma --tpb 32"; without the block size if it is the
 * chosen one. */
static const char *options_words(const struct record *record, struct arithmetic arithmetic)
{
    static const char *const flushing[] = {[FTZ_OFF] = "", [FTZ_F32] = " --ftz=f32", [FTZ_ALL] = " --ftz"};
    g_autoptr(GString) words = g_string_new(arithmetic.fma ? "" : " --nofma");
    g_string_append(words, flushing[arithmetic.ftz]);
    g_string_append(words, arithmetic.fast_math ? " --fast-math" : "");
    g_string_append(words, arithmetic.approximate_division ? " -prec-div=false" : "");
    g_string_append(words, arithmetic.approximate_sqrt ? " -prec-sqrt=false" : "");
    if (arithmetic.tpb != record->arithmetic.tpb)
        g_string_append_printf(words, " --tpb %u", arithmetic.tpb);
    return words->len > 0 ? text_format("%s", words->str + 1) : "nvcc's defaults";
}

static const struct setting_run *run_at(const struct record *record, guint index)
{
    return &g_array_index(record->explanation->runs, struct setting_run, index);
}

static const char *run_label(const struct record *record, const struct setting_run *run)
{
    switch (run->kind) {
    case RUN_CPU: return "CPU loop";
    case RUN_CHOSEN: return text_format("%s (as run)", options_words(record, run->arithmetic));
    case RUN_REPEAT: return "the same again";
    default: return options_words(record, run->arithmetic);
    }
}

/* Emulated block sizes that give the same bits share a row. On a GPU each has its own time. */
static bool share_row(const struct record *record, const struct setting_run *first,
                      const struct setting_run *next)
{
    bool are_other_sizes = first->kind == RUN_OTHER && first->arithmetic.tpb != record->arithmetic.tpb &&
                           next->arithmetic.tpb != record->arithmetic.tpb;
    return record->emulated && are_other_sizes && first->bits_class == next->bits_class;
}

static void fill_table(struct record *record)
{
    guint count = record->explanation->runs->len;
    for (guint i = 0; i < count;) {
        const struct setting_run *run = run_at(record, i++);
        const char *label = run_label(record, run);
        for (; i < count && share_row(record, run, run_at(record, i)); i++)
            label = text_format("%s, %u", label, run_at(record, i)->arithmetic.tpb);
        struct experiment row = {g_strdup(label), run->bits_class, run->error, run->gpu_seconds};
        g_array_append_val(record->experiments, row);
    }
}

static void advise_on_agreement(struct record *record)
{
    if (record->explanation->order_matters) {
        add_advice(record, "No setting makes the %s and the CPU agree bit for bit on every run.",
                   device_words(record));
        return;
    }
    if (record->verdict == VERDICT_IDENTICAL)
        return;
    for (guint i = 0; i < record->explanation->runs->len; i++) {
        const struct setting_run *run = run_at(record, i);
        if (run->kind != RUN_CPU && run->bits_class == 0) {
            add_advice(record, "With %s the %s matches, bit for bit, a CPU build with -ffp-contract=off.",
                       options_words(record, run->arithmetic), device_words(record));
            return;
        }
    }
    add_advice(record, "No setting makes the %s and the CPU agree bit for bit.", device_words(record));
}

/* Above `far`, an error is so large that the smaller of two is mere luck. */
static const char *nearer_words(const struct record *record, struct rms_errors errors, double far)
{
    const double CLEARLY = 1.1;
    if (fmin(errors.device, errors.cpu) >= far)
        return "Neither is near";
    if (errors.cpu > CLEARLY * errors.device)
        return text_format("The %s is nearer", device_words(record));
    return errors.device > CLEARLY * errors.cpu ? "The CPU is nearer" : "Both are about as near";
}

static void advise_on_nearness(struct record *record)
{
    struct rms_errors relative = record->explanation->relative_rms,
                      absolute = record->explanation->absolute_rms;
    const char *device = record->emulated ? "device" : "GPU";
    const char *exact = record->settling == SETTLING_LIMITED ? "the reference" : "the exact result";
    if (relative.is_measured)
        add_advice(record, "%s %s: RMS error %s (%s), %s (CPU), where they differ.",
                   nearer_words(record, relative, 0.01), exact, text_error(relative.device), device,
                   text_error(relative.cpu));
    if (absolute.is_measured)
        add_advice(record, "%s %s where that is zero: absolute RMS error %s (%s), %s (CPU).",
                   nearer_words(record, absolute, INFINITY), exact, text_error(absolute.device), device,
                   text_error(absolute.cpu));
}

static const char *const MUTATION_WORDS[MUTATION_COUNT] = {
    [MUTATION_KEEP_NAN] = "keeps a NaN, which it now drops, as fmin and fmax do",
    [MUTATION_COMPARE_NAN] = "takes the other branch for a NaN",
    [MUTATION_COMPARE_EQUAL] = "takes the other branch for equal values, as with <= for <",
    [MUTATION_ROUND_DOWN] = "rounds down to an integer, as floor does",
    [MUTATION_ROUND_TO_ZERO] = "rounds to an integer towards zero, as a cast does",
    [MUTATION_ROUND_NEAREST] = "rounds to the nearest integer",
    [MUTATION_WIDEN_CONSTANT] = "has a double constant where it has a float one, as 0.1 for 0.1f",
    [MUTATION_SWAP_SUM] = "gives a term the other sign",
    [MUTATION_SWAP_EXTREME] = "swaps minimum and maximum",
    [MUTATION_DROP_TERM] = "leaves out a term",
    [MUTATION_DROP_FACTOR] = "leaves out a factor",
    [MUTATION_DROP_FUNCTION] = "leaves out a minus sign, an absolute value or a square root",
    [MUTATION_NEGATE] = "gives a value the other sign",
};

static void advise_on_lead(struct record *record, const struct lead *lead)
{
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    for (int i = 0; i < MAX_LEAD_LINES && lead->lines[i].file; i++)
        g_ptr_array_add(places, (void *)position_words(lead->lines[i]));
    const char *lines = text_listed(places);
    const char *end = places->len == 1 ? text_format(": %s", lead->lines[0].text) : ".";
    switch (lead->kind) {
    case LEAD_MUTATION:
        add_advice(record, "The kernel gives the expected %s if %s %s. Compare that line with your program%s",
                   lead->array, lines, MUTATION_WORDS[lead->mutation], end);
        break;
    case LEAD_SELECTIVE:
        add_advice(record,
                   "The elements of %s that differ, and few of the others, pass through %s. Compare that "
                   "with your program%s",
                   lead->array, lines, end);
        break;
    case LEAD_COMPUTING:
        add_advice(record,
                   "None of the small changes that were tried gives the expected %s. Compare your program "
                   "with what leads "
                   "up to %s%s",
                   lead->array, lines, end);
        break;
    case LEAD_STORING:
        add_advice(record,
                   "No floating-point operation was seen to reach the elements of %s that differ. Check the "
                   "indices, "
                   "the conditions and the values of the stores, as at %s%s",
                   lead->array, lines, end);
        break;
    }
}

/* After a defect that the checks found. */
static void advise_on_hidden_defect(struct record *record)
{
    const struct block_sweep *sweep = &record->explanation->sweep;
    bool has_other_sizes = sweep->invalid->len > 0 || !sweep->is_complete;
    if (sweep->clean->len > 0)
        add_advice(
            record,
            "With %s threads a block the checks find nothing, but that only hides the defect: it is back "
            "when the problem outgrows such a block, or no longer fits it.",
            sizes_words(sweep->clean));
    else if (has_other_sizes && record_find_cause(record, CAUSE_DATA_RACE))
        add_advice(record,
                   "Another block size is no cure: a larger block only hides a race, by making it rarer.");
}

void word_advice(struct record *record)
{
    const struct explanation *explanation = record->explanation;
    fill_table(record);
    for (guint i = 0; i < explanation->leads->len; i++)
        advise_on_lead(record, &g_array_index(explanation->leads, struct lead, i));
    bool passes = record->verdict == VERDICT_IDENTICAL || record->verdict == VERDICT_ROUNDING;
    bool device_has_lone_nan =
        record->verdict == VERDICT_UNEXPLAINED && record->nonfinite[NONFINITE_ON_DEVICE].array;
    if (passes || device_has_lone_nan) {
        advise_on_agreement(record);
        advise_on_nearness(record);
    } else if (record->verdict == VERDICT_DEFECT && !record_find_cause(record, CAUSE_BLOCK_SIZE)) {
        advise_on_hidden_defect(record);
    }
}
