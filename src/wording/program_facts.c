#include "wording/program_facts.h"

#include "base/text.h"
#include "result/kernel.h"
#include "wording/wording.h"

static void add_to_headline(struct record *record, const char *sentence)
{
    g_autofree char *headline = record->headline;
    record->headline = g_strjoin(" ", headline ? headline : "", sentence, NULL);
}

static uint64_t opaque_launches(const struct record *record)
{
    uint64_t launches = 0;
    for (guint i = 0; i < record->kernels->len; i++) {
        const struct kernel_result *kernel = &g_array_index(record->kernels, struct kernel_result, i);
        launches += kernel->opaque ? kernel->launches : 0;
    }
    return launches;
}

static void word_coverage(struct record *record)
{
    uint64_t launches = 0, checked = 0;
    for (guint i = 0; i < record->kernels->len; i++) {
        launches += g_array_index(record->kernels, struct kernel_result, i).launches;
        checked += g_array_index(record->kernels, struct kernel_result, i).checked_launches;
    }
    uint64_t opaque = opaque_launches(record);
    launches -= opaque;
    if (record->program.is_filtered)
        add_to_headline(record, text_format("That covers only the %s that you chose.",
                                            text_counted(checked, "launch", "launches")));
    else if (!record->coverage.is_sampled && checked > 0 && checked < launches &&
             record->verdict != VERDICT_DEFECT)
        add_to_headline(record, text_format("That covers a sample of %s of the %s launches.",
                                            text_count(checked), text_count(launches)));
    if (opaque)
        add_to_headline(record,
                        text_format("%s not checked.", text_counted(opaque, "launch is opaque, and was",
                                                                    "launches are opaque, and were")));
}

static void word_round_trips(struct record *record)
{
    const struct program_facts *facts = &record->program;
    if (facts->is_live) {
        add_note(
            record,
            "The table compares runs of the program itself, one for each side. Its host code computes in "
            "its own types in all of them.");
        if (facts->arrays_not_live)
            add_note(record,
                     "%s not read at the same size in every run, so there the table shows the replay of the "
                     "device's.",
                     text_counted(facts->arrays_not_live, "array was", "arrays were"));
    } else if (facts->round_trips && opaque_launches(record) && record->verdict != VERDICT_DEFECT) {
        add_note(record, "After an opaque launch all sides start again from the GPU's results, so errors "
                         "were measured between such launches.");
    } else if (facts->round_trips && !facts->is_filtered && record->verdict != VERDICT_DEFECT) {
        add_note(
            record,
            "The host reads results and then sends new numbers, so errors were measured between such round "
            "trips, of which there %s. --live shows what they add up to.",
            facts->round_trips == 1 ? "is one" : text_format("are %s", text_count(facts->round_trips)));
    }
}

static void word_refusals(struct record *record)
{
    const struct refused_calls *first = &record->program.first_refused;
    if (!first->call)
        return;
    g_autofree char *place = location_text(first->origin, "an unknown line");
    add_note(record, "CUDA refused %s at %s with %s%s%s.", first->call, place, first->error,
             first->count > 1 ? text_format(", %s times", text_count(first->count)) : "",
             record->program.other_refusals
                 ? text_format(", and %s too",
                               text_counted(record->program.other_refusals, "other call", "other calls"))
                 : "");
}

void word_program_facts(struct record *record)
{
    if (!record->program.arguments)
        return;
    word_coverage(record);
    if (record->program.failure)
        add_to_headline(record, text_format("The program failed: %s.", record->program.failure));
    word_round_trips(record);
    word_refusals(record);
}
