#include "wording/coverage.h"

#include "base/text.h"
#include "result/kernel.h"
#include "wording/wording.h"

static void name_unchecked_kernels(struct record *record)
{
    for (guint i = 0; !record->coverage.stopped_at && i < record->kernels->len; i++) {
        const struct kernel_result *kernel = &g_array_index(record->kernels, struct kernel_result, i);
        if (kernel->launches && !kernel->checked_launches && !kernel->opaque)
            add_note(record, "No launch of %s was checked, since a sample of its blocks cannot run alone.",
                     kernel->name);
    }
}

void word_coverage(struct record *record)
{
    const struct coverage *coverage = &record->coverage;
    if (!coverage->is_sampled)
        return;
    g_autofree char *headline = record->headline;
    record->headline = g_strdup_printf(
        "%s The checks saw a sample: %" G_GUINT64_FORMAT " of %s, and %s of all blocks.", headline,
        coverage->checked.launches, text_counted(coverage->all.launches, "launch", "launches"),
        text_percent(coverage->checked.blocks, coverage->all.blocks));
    add_note(record,
             "The whole run would not fit --budget %g. A defect outside the sample is missed, and a read of "
             "unwritten global memory is seen only in an array that nothing has written at all.",
             coverage->budget);
    name_unchecked_kernels(record);
    if (coverage->stopped_at)
        add_note(record,
                 "The run was stopped before launch %" G_GUINT64_FORMAT
                 ", where the sample showed the defect.",
                 coverage->stopped_at);
    else if (coverage->has_cpu_side_on_device)
        add_note(record,
                 "The CPU side's values come from the %s, which ran its arithmetic with correctly rounded "
                 "math functions.",
                 device_words(record));
    if (coverage->untried_suspects)
        add_note(record,
                 "The sample has %s that may or may not change the result, such as a race on a flag. It "
                 "takes a run "
                 "without --budget to tell.",
                 text_counted(coverage->untried_suspects, "access", "accesses"));
    if (coverage->has_untraced_nonfinite)
        add_note(record, "Some results are NaN or infinite. The first of them arises too late in the run to "
                         "be traced within --budget.");
}

void word_gpu_reference(struct record *record)
{
    const struct gpu_reference_facts *facts = &record->reference_facts.on_gpu;
    if (record->reference != REFERENCE_GPU)
        return;
    if (facts->differing_kernel)
        add_note(record,
                 "MPFR disagrees with the reference on sampled blocks of %s, by %.2g ULP of the largest "
                 "value of %s.",
                 facts->differing_kernel, facts->difference, facts->differing_array);
    else if (facts->elements)
        add_note(record, "MPFR recomputed %s in %s of the reference, and agreed on all %s.",
                 text_counted(facts->recomputed.blocks, "block", "blocks"),
                 text_counted(facts->recomputed.launches, "launch", "launches"),
                 text_counted(facts->elements, "value", "values"));
    if (facts->unchecked_kernel)
        add_note(record,
                 "MPFR did not check the reference in %s: its blocks take too long, or cannot run alone.",
                 facts->unchecked_kernel);
}
