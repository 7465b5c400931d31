#include "wording/reference_facts.h"

#include "base/text.h"
#include "wording/wording.h"

static const char *kernel_line_words(struct kernel_line line)
{
    return line_words(&(struct source_line){.file = (char *)line.file, .number = line.number});
}

static void note_takeover(struct record *record)
{
    static const char *const reasons[] = {
        [TAKEOVER_FAILED] = "that did not get through the case",
        [TAKEOVER_FIRST_STEP_DIFFERS] = "it differed from MPFR in the first step",
        [TAKEOVER_OUT_OF_RANGE] = "a value left its range",
        [TAKEOVER_TOO_FEW_BITS] = "106 bits are too few for this case",
        [TAKEOVER_ABSORBED_TERM] = "it lost a small term that a result depends on",
        [TAKEOVER_SAMPLE_DIFFERS] = "it differed from MPFR on sampled blocks",
        [TAKEOVER_TAIL_DROPPED] = "a value was stored where it has no room for further digits",
    };
    enum takeover takeover = record->reference_facts.takeover;
    if (takeover != TAKEOVER_NONE)
        add_note(record, "MPFR took over from double-double, since %s.", reasons[takeover]);
    if (record->reference_facts.unmet_need != TAKEOVER_NONE)
        add_note(record,
                 "The reference in double-double is not exact, since %s. MPFR would take over in a run that "
                 "fits --budget.",
                 reasons[record->reference_facts.unmet_need]);
    if (record->reference_facts.has_underflowed)
        add_note(record,
                 "Some values fell below 1e-291, where the reference has no more digits than a double. A "
                 "result that scales them up again is not exact.");
}

static void note_absorbed_terms(struct record *record)
{
    const struct absorbed_terms *absorbed = &record->reference_facts.absorbed;
    if (absorbed->reach == REACHES_NOTHING)
        return;
    if (absorbed->reach == REACH_NOT_TRIED) {
        add_note(record,
                 "Some terms are too small for the reference's %u bits. They may be only rounding noise, but "
                 "a case this long is not checked for that; MPFR at 256 bits keeps them.",
                 record->precision);
        return;
    }
    const char *effect = text_format("%s depends on it", absorbed->array ? absorbed->array : "the result");
    if (absorbed->reach == REACHES_SMALL_ELEMENTS)
        effect =
            text_format("%" G_GUINT64_FORMAT " of the smallest elements of %s may have no right digit there",
                        absorbed->elements, absorbed->array);
    add_note(record,
             "At %s a term is too small even for the reference's %u bits, and %s. A higher --precision "
             "keeps such terms.",
             kernel_line_words(absorbed->line), record->precision, effect);
}

static void note_rounded_lines(struct record *record)
{
    const struct reference_facts *facts = &record->reference_facts;
    if (!facts->rounded_line_count)
        return;
    g_autoptr(GString) places = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(facts->rounded_line_count, MOST_ROUNDED_LINES); i++)
        g_string_append_printf(places, "%s%s", i ? ", " : "", kernel_line_words(facts->rounded_lines[i]));
    add_note(
        record,
        "At %s%s the kernel works on a float's bits, so there the reference had to use the rounded value.",
        places->str, facts->rounded_line_count > MOST_ROUNDED_LINES ? " and elsewhere" : "");
}

void word_reference_facts(struct record *record)
{
    const struct reference_facts *facts = &record->reference_facts;
    note_takeover(record);
    note_absorbed_terms(record);
    if (facts->follows_precision)
        add_note(record, "A loop runs until it has used up the precision, so its result measures the "
                         "arithmetic, and has no exact value.");
    note_rounded_lines(record);
    if (facts->has_inlined_math)
        add_note(record,
                 "This PTX seems to have math functions inlined. The reference runs their code without "
                 "rounding, so it is only as exact as they are, which for most is an ULP or two.");
    if (facts->has_own_defect)
        add_note(record, "The reference took a branch of its own that left an array's bounds or a barrier, "
                         "so it may not be exact.");
}
