#include "wording/nonfinite.h"

#include "base/text.h"
#include "wording/position.h"
#include "wording/wording.h"

static void note_without_origin(struct record *record, const struct nonfinite *found)
{
    if (found->source == SOURCE_INPUT)
        add_note(record, "No operation makes a NaN or an infinity; the input already holds some.");
    else if (found->source == SOURCE_OVERFLOW)
        add_note(record, "The exact %s is too large for its type.", found->array);
    else
        add_note(
            record,
            "No operation makes the NaN or infinity in %s: it is an argument, or a constant in the compiled "
            "code. The optimiser leaves such a NaN where a variable is read before it is written.",
            found->array);
}

static void note_origin(struct record *record, enum nonfinite_sides sides)
{
    static const char *const holders[NONFINITE_SIDES_COUNT] = {[NONFINITE_ON_CPU] = "",
                                                               [NONFINITE_ON_DEVICE] = " on the device alone",
                                                               [NONFINITE_IN_REFERENCE] =
                                                                   " in the reference alone",
                                                               [NONFINITE_IN_BOTH] = ""};
    const struct nonfinite *found = &record->nonfinite[sides];
    const char *value = found->is_nan ? "NaN" : "infinity";
    const char *origin =
        text_format("arises%s at %s: %s", step_words(found->origin.step), position_words(found->origin),
                    found->origin.text ? found->origin.text : "");
    if (sides != NONFINITE_IN_BOTH)
        add_note(record, "The first %s%s %s", value, holders[sides], origin);
    else if (found->source == SOURCE_OVERFLOW)
        add_note(record, "Even the reference's %s is not finite in the array's type. The first %s %s",
                 found->array, value, origin);
    else
        add_note(record,
                 "%s has NaN or infinity where the reference does too, so that is no matter of precision. "
                 "The first such %s %s",
                 found->array, value, origin);
}

void word_nonfinite(struct record *record)
{
    for (enum nonfinite_sides sides = 0; sides < NONFINITE_SIDES_COUNT; sides++) {
        const struct nonfinite *found = &record->nonfinite[sides];
        if (found->array && found->origin.line)
            note_origin(record, sides);
        else if (found->array)
            note_without_origin(record, found);
    }
}
