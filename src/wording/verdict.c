#include "wording/verdict.h"

#include "base/text.h"
#include "wording/wording.h"

#include <math.h>

static const struct recorded_array *array_at(const struct record *record, guint index)
{
    return &g_array_index(record->arrays, struct recorded_array, index);
}

/* "y[3,2]" */
static const char *element_words(const struct recorded_array *array, uint64_t element)
{
    return text_format("%s%s", array->name, text_index(array->shape.rank, array->shape.extent, element));
}

/* "y[0..63,2]", with both ends included. */
static const char *box_words(const struct recorded_array *array, const struct outlier_summary *outliers)
{
    const char *ranges = "";
    for (int axis = 0; axis < array->shape.rank; axis++) {
        ranges = text_format("%s%s%" G_GUINT64_FORMAT, ranges, axis ? "," : "", outliers->lowest[axis]);
        if (outliers->highest[axis] > outliers->lowest[axis])
            ranges = text_format("%s..%" G_GUINT64_FORMAT, ranges, outliers->highest[axis]);
    }
    return text_format("%s[%s]", array->name, ranges);
}

/* With enough digits to tell it from its neighbours. */
static const char *value_words(const struct recorded_array *array, double value)
{
    if (isnan(value))
        return "NaN";
    bool is_narrow = element_is_float(array->type) && element_size(array->type) < sizeof(double);
    return is_narrow || isinf(value) ? text_format("%.9g", value) : text_double(value);
}

static const char *truth_words(const struct record *record)
{
    return record->reference == REFERENCE_NONE ? "the CPU" : "the reference";
}

/* "y[0,2] is 1.5 where the reference has 1.25, and rounding explains 1.2e-07." */
static const char *worst_words(const struct record *record, const struct recorded_array *array,
                               const struct outlier_summary *outliers)
{
    const char *element = element_words(array, outliers->worst), *value = value_words(array, outliers->value);
    bool is_finite = isfinite(outliers->value) && isfinite(outliers->truth);
    if (is_finite && outliers->nonfinite)
        return text_format("%s is %s where the kernel gives NaN or infinity.", element, value);
    const char *pair = text_format("%s is %s where %s has %s", element, value, truth_words(record),
                                   value_words(array, outliers->truth));
    return is_finite
               ? text_format("%s, and rounding explains a gap of %s.", pair, text_error(outliers->allowed))
               : text_format("%s.", pair);
}

static const char *where_words(const struct record *record, const struct recorded_array *array,
                               const struct outlier_summary *outliers)
{
    if (outliers->count == 1 && outliers->never_written)
        return text_format("No launch writes %s.", box_words(array, outliers));
    if (outliers->count == 1)
        return worst_words(record, array, outliers);
    const char *where =
        text_format("That holds for %s of its %s elements, within %s.", text_count(outliers->count),
                    text_count(shape_count(&array->shape)), box_words(array, outliers));
    if (outliers->never_written == outliers->count)
        return text_format("%s No launch writes them.", where);
    if (outliers->never_written)
        where = text_format("%s No launch writes %s of them.", where, text_count(outliers->never_written));
    return text_format("%s At worst, %s", where, worst_words(record, array, outliers));
}

static const char *device_failure(const struct record *record, const struct recorded_array *array)
{
    const struct outlier_summary *outliers = &array->judgement.device;
    const char *what =
        outliers->nonfinite == outliers->count && !isfinite(outliers->value)
            ? text_format("the %s alone has NaN or infinity in %s", device_words(record), array->name)
            : text_format("on the %s, %s is further from %s than rounding can take it", device_words(record),
                          array->name, truth_words(record));
    return text_format("Unexplained: %s. %s", what, where_words(record, array, outliers));
}

static const char *expected_failure(const struct record *record, const struct recorded_array *array)
{
    const struct outlier_summary *outliers = &array->judgement.expected;
    const char *what = outliers->never_written == outliers->count
                           ? "has values where the kernel leaves none"
                           : text_format("is further from %s than rounding can take it", truth_words(record));
    const char *conclusion = "The kernel and the program that wrote it compute different things.";
    if (record->judgement.rounding_is_unmeasured)
        conclusion =
            "But no run with random rounding got to its end, so rounding may do more than is known here.";
    else if (array->judgement.follows_order)
        conclusion = "It follows the order of atomics, but no order of its values matches either.";
    return text_format("Unexplained: the expected %s %s. %s %s", array->name, what,
                       where_words(record, array, outliers), conclusion);
}

/* Returns the first failure, or NULL. The next few become notes. */
static const char *word_failures(struct record *record)
{
    enum { MOST = 5 };
    g_autoptr(GPtrArray) failures = g_ptr_array_new();
    for (guint i = 0; i < record->arrays->len; i++) {
        const struct recorded_array *array = array_at(record, i);
        if (array->device_unexplained)
            g_ptr_array_add(failures, (void *)device_failure(record, array));
        if (array->expected_unexplained)
            g_ptr_array_add(failures, (void *)expected_failure(record, array));
    }
    for (guint i = 1; i < MIN(failures->len, MOST); i++)
        add_note(record, "%s", (const char *)failures->pdata[i]);
    return failures->len ? failures->pdata[0] : NULL;
}

static const char *order_words(const struct record *record)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < record->arrays->len; i++)
        if (array_at(record, i)->judgement.follows_order)
            g_ptr_array_add(names, array_at(record, i)->name);
    bool is_one = names->len == 1;
    return text_format(
        "No defect, but %s %s on the order in which threads reach an atomic: that order changes even "
        "the exact result, so the device's values in %s were not judged.",
        text_listed(names), is_one ? "depends" : "depend", is_one ? "it" : "them");
}

static const char *pair_words(const struct record *record)
{
    const struct judgement *judgement = &record->judgement;
    const char *both = record->emulated ? "The emulated device and the CPU" : "GPU and CPU";
    if (record->verdict == VERDICT_IDENTICAL)
        return text_format("%s agree bit for bit.", both);
    if (judgement->device_strays == 0)
        return text_format("%s differ by rounding only.", both);
    return text_format(
        "%s differ by more than rounding in %s, by up to %s of an array's largest value. The device's own "
        "arithmetic accounts for that; `explain` says how.",
        both, text_counted(judgement->device_strays, "element", "elements"),
        text_error(judgement->device_distance));
}

static const char *agreement_words(const struct record *record)
{
    const struct judgement *judgement = &record->judgement;
    const char *exact = may_be_called_exact(record->settling) ? "the exact result" : "the reference";
    const char *pair = pair_words(record);
    for (enum nonfinite_sides sides = 0; sides < NONFINITE_SIDES_COUNT; sides++)
        if (record->nonfinite[sides].array && sides != NONFINITE_IN_REFERENCE)
            return text_format("%s But %s holds NaN or infinity.", pair, record->nonfinite[sides].array);
    if (judgement->array_losing_digits)
        return text_format("%s But rounding takes both far from %s: %s has lost more than half its digits.",
                           pair, exact, judgement->array_losing_digits);
    if (record->reference == REFERENCE_NONE || record->verdict != VERDICT_IDENTICAL)
        return pair;
    if (judgement->cpu_equals_reference)
        return text_format("%s Both give %s, correctly rounded.", pair, exact);
    return text_format("%s Both differ from %s by rounding only.", pair, exact);
}

static const char *headline_of(const struct record *record, const char *failure)
{
    if (failure)
        return failure;
    if (record->verdict == VERDICT_ORDER_DEPENDENT)
        return order_words(record);
    if (record->verdict != VERDICT_NONE)
        return agreement_words(record);
    if (record->arrays->len == 0)
        return "The checks found no defect. No launch wrote to any array, so there is nothing to compare.";
    return "The device ran alone, so there is no verdict.";
}

static void word_allowances(struct record *record, const struct recorded_array *array)
{
    const struct array_judgement *judgement = &array->judgement;
    if (judgement->is_permuted)
        add_note(record, "The expected %s holds the same values as the kernel's, in another order.",
                 array->name);
    if (judgement->reordered.count && !array->expected_unexplained)
        add_note(record,
                 "The expected %s matches only by an allowance for the order of summation, as if its program "
                 "added the same terms in one plain loop; %s %s it. Without it, %s",
                 array->name, text_counted(judgement->reordered.count, "element", "elements"),
                 judgement->reordered.count == 1 ? "needs" : "need",
                 worst_words(record, array, &judgement->reordered));
}

static void word_loose_tolerance(struct record *record, const struct recorded_array *array)
{
    const struct array_judgement *judgement = &array->judgement;
    if (judgement->tolerance_exceeds_values)
        add_advice(record, "The tolerance for %s is larger than its values, so it would pass a real bug too.",
                   array->name);
    else
        add_advice(
            record,
            "The tolerance for %s would pass an error of 1%% or more in %s, such as %s, so it could pass "
            "a real bug too. A case with expect() judges each element by its own rounding.",
            array->name, text_counted(judgement->unguarded, "element", "elements"),
            element_words(array, judgement->first_unguarded));
}

/* The first few get a sentence each, and the rest one together. */
static void word_loose_tolerances(struct record *record)
{
    enum { MOST_SENTENCES = 3 };
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    unsigned count = 0;
    for (guint i = 0; i < record->arrays->len; i++) {
        const struct recorded_array *array = array_at(record, i);
        if (array->judgement.unguarded == 0)
            continue;
        if (count++ < MOST_SENTENCES)
            word_loose_tolerance(record, array);
        else
            g_ptr_array_add(others, array->name);
    }
    if (others->len)
        add_advice(record, "The tolerance for %s could pass a real bug too.", text_listed(others));
}

static void word_emulation(struct record *record)
{
    const struct emulation_facts *facts = &record->judgement.emulation;
    const char *place = line_words(&(struct source_line){.file = (char *)facts->file, .number = facts->line});
    const char *order = facts->has_atomics ? ", given the same order of atomics" : "";
    switch (facts->fidelity) {
    case FIDELITY_NOT_ASSESSED: break;
    case FIDELITY_HARDWARE_STATE:
        add_note(record, "A GPU may give other results: a kernel reads %s, which the emulation makes up.",
                 facts->culprit);
        break;
    case FIDELITY_HEAP:
        add_note(
            record,
            "A GPU may give other results: %s calls malloc, and a GPU's heap has other addresses and, by "
            "default, only 8 MB.",
            place);
        break;
    case FIDELITY_ADDRESSES:
        add_note(record, "A GPU may give other results: %s holds addresses, which differ from run to run.",
                 facts->culprit);
        break;
    case FIDELITY_UNDEFINED:
        add_note(record, "A GPU may give other results: CUDA does not define what happens at %s.", place);
        break;
    case FIDELITY_APPROXIMATE:
        add_note(
            record,
            "The emulation may not be bit-exact: %s runs %s, for which NVIDIA gives only an error bound. It "
            "is modelled on an H100.",
            place, facts->culprit);
        break;
    case FIDELITY_TENSOR_CORES:
        add_note(record,
                 "The emulation may not be bit-exact: %s uses tensor cores, whose rounding NVIDIA leaves "
                 "open. It is modelled on an H100.",
                 place);
        break;
    case FIDELITY_FUSED:
        add_note(
            record,
            "The emulation models which products ptxas fuses, so it may not be bit-exact; with --nofma it "
            "needs no such model.");
        break;
    case FIDELITY_OTHER_ARCH:
        add_note(record, "The emulation is modelled on an H100, and has not been compared with a GPU of %s.",
                 record->arch);
        break;
    case FIDELITY_EXACT:
        add_note(record, "The emulation is bit-exact: a GPU gives the same bits%s.", order);
        break;
    }
}

void word_verdict(struct record *record)
{
    const struct judgement *judgement = &record->judgement;
    const char *failure = word_failures(record);
    if (!record->headline)
        record->headline = g_strdup(headline_of(record, failure));
    for (guint i = 0; i < record->arrays->len; i++)
        word_allowances(record, array_at(record, i));
    word_loose_tolerances(record);
    if (judgement->steps_after_defect)
        add_note(record, "The case has %s; it was stopped %u after the first defect.",
                 text_counted(judgement->planned_steps, "step", "steps"), judgement->steps_after_defect);
    if (judgement->spares_gpu)
        add_note(
            record,
            "The GPU was not used, since this defect can hang or fault it; --force runs it all the same.");
    word_emulation(record);
}
