#include "report/run_report.h"

#include "report/array_table.h"
#include "report/findings.h"
#include "report/kernel_table.h"
#include "report/quotation.h"
#include "report/terminal.h"
#include "result/kernel.h"

#include <math.h>

static const char *device_phrase(const struct record *record)
{
    if (record->emulated)
        return "emulated device";
    return escaped(record->device_name ? record->device_name : "GPU");
}

static const char *reference_phrase(const struct record *record)
{
    if (record->reference == REFERENCE_NONE || record->order_dependent)
        return "no reference";
    const char *kind = record->reference == REFERENCE_MPFR ? text_format("MPFR %u bits", record->precision)
                                                           : "double-double";
    if (record->reference == REFERENCE_GPU)
        kind = record->emulated ? "double-double on the emulated device" : "double-double on the GPU";
    if (record->reference == REFERENCE_GPU && record->settling == SETTLING_NOT_TRIED)
        return text_format("reference %s, checked against MPFR on a sample", kind);
    switch (record->settling) {
    case SETTLING_SETTLED: return text_format("reference %s, confirmed at twice the precision", kind);
    case SETTLING_UNSETTLED: return text_format("reference %s, NOT SETTLED", kind);
    case SETTLING_LIMITED: return text_format("reference %s, with a limit that a note gives", kind);
    default: return text_format("reference %s, not repeated at twice the precision", kind);
    }
}

static const char *parameters_phrase(const struct record *record)
{
    const char *text = "";
    for (guint i = 0; i < record->parameters->len; i++)
        text = text_format("%s%s%s", text, i ? " " : "", escaped(record->parameters->pdata[i]));
    return text;
}

static const char *environment_phrase(const struct record *record)
{
    const char *flags = record->environment_flags;
    return flags && *flags ? text_format("from the environment: %s", escaped(flags)) : "";
}

/* A program chooses the size of each launch itself. */
static const char *block_phrase(const struct record *record)
{
    if (record->arithmetic.tpb)
        return text_format("%s a block", text_counted(record->arithmetic.tpb, "thread", "threads"));
    uint64_t launches = 0;
    for (guint i = 0; i < record->kernels->len; i++)
        launches += g_array_index(record->kernels, struct kernel_result, i).launches;
    return text_counted(launches, "launch", "launches");
}

void run_report_print_heading(const struct record *record)
{
    static const char *const ftz[] = {[FTZ_OFF] = "off", [FTZ_F32] = "for f32", [FTZ_ALL] = "on"};
    const struct arithmetic *arithmetic = &record->arithmetic;
    const char *what[] = {
        text_format("%s   %s,", styled(STYLE_BOLD, escaped(record->name)), device_phrase(record)),
        text_format("FMA %s,", arithmetic->fma ? "on" : "off"),
        text_format("FTZ %s,", ftz[arithmetic->ftz]),
        arithmetic->fast_math ? "fast math," : "",
        arithmetic->approximate_division ? "approximate division," : "",
        arithmetic->approximate_sqrt ? "approximate square root," : "",
        block_phrase(record),
        NULL,
    };
    const char *how[] = {
        styled(STYLE_DIM, parameters_phrase(record)),
        styled(STYLE_DIM, environment_phrase(record)),
        styled(record->settling == SETTLING_UNSETTLED ? STYLE_WARNING : STYLE_DIM, reference_phrase(record)),
        isnan(record->gpu_seconds)
            ? ""
            : styled(STYLE_DIM, text_format("GPU time %s", text_seconds(record->gpu_seconds))),
        NULL,
    };
    print_phrases(0, " ", what);
    print_phrases(0, "   ", how);
}

static const char *headline_of(const struct record *record)
{
    return record->headline ? record->headline : text_format("Verdict: %s.", verdict_name(record->verdict));
}

static void print_tolerance_verdict(const struct outcome *outcome, enum pairing pairing)
{
    uint64_t beyond = 0, near_zero = 0, judged = 0;
    for (guint i = 0; i < outcome->array_count; i++) {
        const struct measured_array *array = &outcome->arrays[i];
        if (!tolerance_given(array->tolerance) || !array->has[pairing])
            continue;
        judged++;
        beyond += outcome_beyond_tolerance(array, pairing);
        near_zero += array->stats[pairing].near_zero_failing;
    }
    if (!judged)
        return;
    struct plotted_comparison names = outcome_comparison(outcome, NULL, pairing);
    const char *pair = text_format("%s against %s", names.a, names.b);
    if (beyond)
        print_wrapped(0, styled(STYLE_BAD, text_format("Beyond the tolerance: %s, %s.",
                                                       text_counted(beyond, "element", "elements"), pair)));
    else
        print_wrapped(
            0, text_format("Within the tolerance: %s, %s.",
                           judged == outcome->array_count
                               ? "every array"
                               : text_format("%s that it covers", text_counted(judged, "array", "arrays")),
                           pair));
    if (near_zero)
        print_wrapped(0, text_format("%s of them %s near zero, where only --atol is a fair test.",
                                     text_count(near_zero), near_zero == 1 ? "is" : "are"));
}

static void print_verdict(const struct outcome *outcome)
{
    static const enum style styles[] = {
        [VERDICT_IDENTICAL] = STYLE_GOOD,          [VERDICT_ROUNDING] = STYLE_GOOD,
        [VERDICT_ORDER_DEPENDENT] = STYLE_WARNING, [VERDICT_DEFECT] = STYLE_BAD,
        [VERDICT_UNEXPLAINED] = STYLE_BAD,         [VERDICT_NONE] = STYLE_BOLD};
    const struct record *record = outcome->record;
    bool is_tolerated = record->verdict == VERDICT_UNEXPLAINED && outcome_verdict_passes(outcome);
    print_wrapped(
        0, styled(is_tolerated ? STYLE_WARNING : styles[record->verdict], escaped(headline_of(record))));
    print_tolerance_verdict(outcome, outcome->main);
    print_tolerance_verdict(outcome, outcome->expected);
    if (is_tolerated)
        print_wrapped(
            0, "The tolerance that you gave takes the place of rounding, so the expected arrays pass.");
    if (record->settling == SETTLING_UNSETTLED && outcome->has_truth)
        print_wrapped(0, styled(STYLE_WARNING, "The reference may need more digits than it has, so errors "
                                               "against it are only a guide."));
    if (record->repeat > 1 && record->distinct_results > 1)
        print_wrapped(0, text_format("%u repeats gave %u different results.", record->repeat,
                                     record->distinct_results));
    else if (record->repeat > 1 && record->distinct_results == 1)
        print_wrapped(0, text_format("%u repeats gave the same bits.", record->repeat));
}

void run_report_print(const struct outcome *outcome)
{
    const struct record *record = outcome->record;
    struct printed_findings findings = findings_open(record);
    run_report_print_heading(record);
    putchar('\n');
    print_verdict(outcome);
    findings_print_causes(&findings);
    if (outcome->array_count) {
        if (terminal.medium)
            print_title("Each array");
        putchar('\n');
        array_table_print(outcome);
    }
    if (!terminal.medium)
        kernel_table_print_worst(record);
    findings_print_experiments(record);
    findings_print_latent_causes(record);
    findings_print_line_errors(&findings);
    findings_print_advice(&findings);
    findings_close(&findings);
    putchar('\n');
    for (guint i = 0; i < record->notes->len; i++)
        print_hanging("Note: ", escaped(record->notes->pdata[i]));
    if (!terminal.medium)
        printf("%s\n", styled(STYLE_DIM, text_format("Dump: %s", escaped(outcome->path))));
}

const char *run_report_result(const struct outcome *outcome)
{
    static const char *const words[] = {[VERDICT_IDENTICAL] = "identical",
                                        [VERDICT_ROUNDING] = "rounding only",
                                        [VERDICT_ORDER_DEPENDENT] = "order-dependent",
                                        [VERDICT_DEFECT] = "defect",
                                        [VERDICT_UNEXPLAINED] = "unexplained",
                                        [VERDICT_NONE] = "no verdict"};
    const struct record *record = outcome->record;
    bool passes = outcome_passes(outcome);
    const char *result = words[record->verdict];
    if (!passes && outcome_verdict_passes(outcome))
        result = "beyond the tolerance";
    else if (passes && record->verdict == VERDICT_UNEXPLAINED)
        result = "within the tolerance";
    return result;
}

const char *run_report_summary(const struct outcome *outcome)
{
    return text_format("%s: %s", escaped(outcome->record->name),
                       styled(outcome_passes(outcome) ? STYLE_GOOD : STYLE_BAD, run_report_result(outcome)));
}

static const char *verdict_message(const struct record *record)
{
    const char *message = headline_of(record);
    for (guint i = 0; i < record->causes->len; i++) {
        const struct cause *cause = &g_array_index(record->causes, struct cause, i);
        if (cause->active && cause_is_defect(cause->kind) && cause->lines->len)
            message = text_format("%s [%s at %s]", message, cause_name(cause->kind),
                                  source_place(&g_array_index(cause->lines, struct source_line, 0)));
    }
    return message;
}

void run_report_junit(const struct outcome *outcome, struct junit *junit)
{
    const struct record *record = outcome->record;
    enum junit_outcome result = outcome_verdict_passes(outcome) ? JUNIT_PASSED : JUNIT_FAILED;
    junit_add(junit, record->name, "verdict", record->verdict == VERDICT_NONE ? JUNIT_SKIPPED : result,
              verdict_message(record));
    for (guint i = 0; i < outcome->array_count; i++) {
        const struct measured_array *array = &outcome->arrays[i];
        const struct stats *stats = &array->stats[outcome->main];
        const char *name = text_format("array %s", array->recorded->name);
        const char *complaint = array_complaint(outcome, array);
        if (*complaint)
            junit_add(junit, record->name, name, JUNIT_FAILED,
                      text_format("%s (max %s ULP, %s of the largest value)", complaint,
                                  text_ulp(stats->max_ulp, !stats->fractional),
                                  text_error(stats_max_norm_error(stats))));
        else if (record->verdict == VERDICT_DEFECT || record->verdict == VERDICT_NONE)
            junit_add(junit, record->name, name, JUNIT_SKIPPED, "not judged: see the verdict");
        else
            junit_add(junit, record->name, name, JUNIT_PASSED, NULL);
    }
}
