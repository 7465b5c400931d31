/* The headline and the notes of `explain`. */
#include "wording/explanation.h"

#include "base/text.h"
#include "wording/position.h"
#include "wording/wording.h"

static void set_headline(struct record *record, const char *headline)
{
    g_free(record->headline);
    record->headline = g_strdup(headline);
}

/* "fused multiply-adds and their math libraries" */
static const char *reasons_words(const struct record *record)
{
    static const char *const words[CAUSE_KIND_COUNT] = {[CAUSE_FTZ] = "subnormals flushed to zero",
                                                        [CAUSE_SUMMATION_ORDER] = "the order of sums",
                                                        [CAUSE_MATH_LIBRARY] = "their math libraries",
                                                        [CAUSE_FMA] = "fused multiply-adds",
                                                        [CAUSE_TENSOR_CORES] = "the sums of tensor cores"};
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    for (guint i = 0; i < record->causes->len; i++) {
        const struct cause *cause = &g_array_index(record->causes, struct cause, i);
        if (cause->active && words[cause->kind])
            g_ptr_array_add(reasons, (void *)words[cause->kind]);
    }
    return text_listed(reasons);
}

/* The sentences after the headline's first, each with a space before it. */
static const char *warning_words(const struct record *record)
{
    const struct accuracy_loss *loss = &record->explanation->loss;
    const char *words = "";
    if (loss->kind == LOSS_HIDDEN_SINGULARITY)
        words =
            text_format(" The problem is ill-conditioned: rounding hides a singularity in %s.", loss->array);
    else if (loss->kind != LOSS_NONE)
        words = text_format(" The problem is ill-conditioned: rounding ruins %s on %s.", loss->array,
                            loss->spares_device ? "the CPU" : "both");
    for (enum nonfinite_sides sides = 0; sides < NONFINITE_SIDES_COUNT; sides++)
        if (record->nonfinite[sides].array && sides != NONFINITE_IN_REFERENCE)
            return text_format("%s %s holds NaN or infinity.", words, record->nonfinite[sides].array);
    return words;
}

/* Where the experiments have nothing to add, the headline is that of `run`. */
static void word_headline(struct record *record)
{
    const struct explanation *explanation = record->explanation;
    const struct cause *block_size = record_find_cause(record, CAUSE_BLOCK_SIZE);
    const char *device = device_words(record);
    bool has_loss = explanation->loss.kind != LOSS_NONE;
    if (block_size)
        set_headline(
            record,
            text_format(
                "Defect: with %u threads a block the kernel computes another %s than at other block sizes.",
                record->arithmetic.tpb, text_listed(block_size->arrays)));
    else if (explanation->has_remainder)
        set_headline(
            record,
            text_format("Unexplained: the %s and the CPU differ %s, and no experiment accounts for that.",
                        device, distance_words(explanation->remainder)));
    else if (record->verdict == VERDICT_ROUNDING)
        set_headline(record,
                     text_format("%s: the %s and the CPU differ because of %s.%s",
                                 record->judgement.device_strays || has_loss ? "No defect"
                                                                             : "Rounding only, no defect",
                                 device, reasons_words(record), warning_words(record)));
    else if (record->verdict == VERDICT_IDENTICAL && has_loss)
        set_headline(record,
                     text_format("The %s and the CPU agree bit for bit.%s", device, warning_words(record)));
}

static void note_divergence(struct record *record)
{
    const struct explanation *explanation = record->explanation;
    struct position first = explanation->first_divergence;
    if (first.line && !explanation->loss.branch.file)
        add_note(record, "The CPU and the reference first branch differently%s at %s%s.",
                 step_words(first.step), position_words(first),
                 explanation->loss.kind == LOSS_NONE ? ", which does no harm here" : "");
}

static void note_ranking(struct record *record)
{
    const struct ranking *ranking = &record->explanation->ranking;
    if (ranking->outcome == RANKING_NEEDS_REFERENCE)
        add_note(record,
                 "Lines are not ranked by the accuracy that they lose, since that needs a reference.");
    if (ranking->outcome == RANKING_NO_ERROR)
        add_note(record,
                 "No line is ranked for lost accuracy, since the CPU's result equals the reference's.");
    if (ranking->outcome == RANKING_ONLY_ZEROS)
        add_note(record, "No line is ranked for lost accuracy, since the CPU errs only in arrays whose exact "
                         "value is zero.");
    if (ranking->outcome == RANKING_FALLS_SHORT)
        add_note(
            record,
            "No single line accounts for the CPU's error of %s: it takes the rounding of several together.",
            text_error(ranking->cpu_error));
    if (ranking->grouped_lines > 0)
        add_note(record,
                 "To save time, %u lines were only ranked together with others. They bring in an error of %s "
                 "in all.",
                 ranking->grouped_lines, text_error(ranking->grouped_error));
    if (ranking->failed_lines > 0)
        add_note(record,
                 "%s could not be ranked, since the case does not get through when only part of it rounds.",
                 text_counted(ranking->failed_lines, "line", "lines"));
}

static void note_block_sizes(struct record *record)
{
    const struct block_sweep *sweep = &record->explanation->sweep;
    unsigned largest_valid = record->arithmetic.tpb, smallest_invalid = UINT_MAX;
    for (guint i = 0; i < sweep->clean->len; i++)
        largest_valid = MAX(largest_valid, g_array_index(sweep->clean, unsigned, i));
    for (guint i = 0; i < sweep->invalid->len; i++)
        smallest_invalid = MIN(smallest_invalid, g_array_index(sweep->invalid, unsigned, i));

    /* A size that was left out is not known to be valid. */
    if (sweep->invalid->len > 0 && sweep->is_complete && smallest_invalid > largest_valid)
        add_note(record, "The case is valid up to %u threads a block, not with %s.", largest_valid,
                 sizes_words(sweep->invalid));
    else if (sweep->invalid->len > 0)
        add_note(record, "The case is valid at this block size, but not with %s threads a block.",
                 sizes_words(sweep->invalid));
    if (sweep->dependent->len == 0)
        return;
    bool are_exceptions = sweep->differing->len < sweep->clean->len;
    add_note(record,
             "The computation itself depends on the block size: even the reference moves with it, in %s%s.",
             text_listed(sweep->dependent),
             are_exceptions ? text_format(", with %s threads a block", sizes_words(sweep->differing)) : "");
}

void word_explanation(struct record *record)
{
    if (!record->explanation)
        return;
    word_explained_causes(record);
    word_headline(record);
    word_advice(record);
    note_divergence(record);
    note_ranking(record);
    if (record->verdict != VERDICT_DEFECT)
        note_block_sizes(record);
}
