#include "report/diff_report.h"

#include "report/table.h"
#include "report/terminal.h"

#include <inttypes.h>
#include <math.h>

enum { FILES_SHOWN = 24, NAMES_SHOWN = 12, HINT_NAMES_SHOWN = 4, ASIDES_SHOWN = 3 };

const char *diff_verdict_name(const struct diff_result *result)
{
    static const char *const names[] = {[DIFF_EQUAL] = "equal",
                                        [DIFF_WITHIN_TOLERANCE] = "within-tolerance",
                                        [DIFF_DIFFERENT] = "different",
                                        [DIFF_ERROR] = "error"};
    return names[diff_verdict(result)];
}

static const char *arrays_text(const struct diff_result *result, uint64_t count)
{
    return result->is_table  ? text_counted(count, "column", "columns")
           : result->is_text ? text_counted(count, "field", "fields")
                             : text_counted(count, "array", "arrays");
}

static uint64_t differences_in(const struct diff_result *result, enum topic topic)
{
    return result->topics[topic].fields + result->topics[topic].lines;
}

bool diff_has_asides(const struct diff_result *result)
{
    return differences_in(result, TOPIC_RESULT) &&
           differences_in(result, TOPIC_TIMING) + differences_in(result, TOPIC_BANNER);
}

static const char *values_text(const struct diff_result *result)
{
    const struct stats *totals = &result->totals;
    const char *text = text_format(
        "%s of %s in %s of %s", text_count(totals->differing), text_counted(totals->count, "value", "values"),
        text_count(result->data.differing), arrays_text(result, result->data.compared));
    const struct topic_counts *of_results = &result->topics[TOPIC_RESULT];
    /* A vast count of ULPs may be an element near zero, and says nothing by itself. */
    if (diff_has_asides(result) && of_results->max_norm_error > 0 && of_results->max_norm_error < INFINITY)
        text = text_format("%s, the results by at most %s of the largest value", text,
                           text_error(of_results->max_norm_error));
    else if (totals->max_ulp > 0 && totals->max_ulp < 1e6 && totals->format.precision)
        text = text_format("%s, by at most %s ULP", text, text_ulp(totals->max_ulp, true));
    else if (totals->max_abs > 0 && result->max_norm_error < INFINITY)
        text =
            text_format("%s, by at most %s of the largest value", text, text_error(result->max_norm_error));
    if (totals->nonfinite_mismatch)
        text = text_joined(text, text_format("%s NaN or infinite on one side",
                                             text_counted(totals->nonfinite_mismatch, "is", "are")));
    if (totals->failing && totals->failing < totals->differing)
        text = text_joined(
            text, text_format("%s beyond the tolerance", text_counted(totals->failing, "is", "are")));
    return text;
}

const char *diff_headline(const struct diff_result *result)
{
    static const char *const leads[] = {[DIFF_EQUAL] = "Equal",
                                        [DIFF_WITHIN_TOLERANCE] = "Within tolerance",
                                        [DIFF_DIFFERENT] = "Different",
                                        [DIFF_ERROR] = "Incomplete"};
    const char *text = "";
    if (result->error_count)
        text = text_format("%s could not be compared", text_counted(result->error_count, "thing", "things"));
    if (result->totals.differing)
        text = text_joined(text, values_text(result));
    if (result->difference_count)
        text = text_joined(text, text_format("%s of %s",
                                             text_counted(result->difference_count, "mismatch", "mismatches"),
                                             result->is_text ? "text" : "structure"));
    if (result->attributes.differing)
        text = text_joined(
            text, text_counted(result->attributes.differing, "attribute differs", "attributes differ"));
    if (!*text) {
        text = text_format("%s in %s", text_counted(result->totals.count, "value", "values"),
                           arrays_text(result, result->data.compared));
        if (result->attributes.compared)
            text = text_format("%s, and %s", text,
                               text_counted(result->attributes.compared, "attribute", "attributes"));
    }
    if (result->rounded_count && diff_verdict(result) < DIFF_DIFFERENT)
        text =
            text_joined(text, text_format("in %s, the wider of two float types was rounded to the narrower",
                                          arrays_text(result, result->rounded_count)));
    return text_format("%s: %s.", leads[diff_verdict(result)], text);
}

const char *diff_hint_text(const struct hint *hint)
{
    return text_format("In %s, %s", text_first_few(hint->names, hint->names->len, HINT_NAMES_SHOWN),
                       hint->sentence);
}

static enum style verdict_style(const struct diff_result *result)
{
    return diff_verdict(result) >= DIFF_DIFFERENT ? STYLE_BAD : STYLE_GOOD;
}

void diff_print_heading(const struct diff_inputs *inputs, const struct diff_result *result)
{
    const char *sides[SIDES + 1] = {NULL};
    for (int side = A; side < SIDES; side++)
        sides[side] = text_format("%s %s%s%s", styled(STYLE_BOLD, side == A ? "A" : "B"),
                                  escaped(inputs->path[side]), inputs->object[side] ? " " : "",
                                  inputs->object[side] ? escaped(inputs->object[side]) : "");
    print_phrases(0, "    ", sides);
    putchar('\n');
    print_wrapped(0, styled(verdict_style(result), diff_headline(result)));
}

static void print_nearer(const struct diff_result *result)
{
    const uint64_t *count = result->nearer_count;
    const char *text = "";
    if (count[NEARER_A])
        text = text_format("A is nearer the reference in %s", arrays_text(result, count[NEARER_A]));
    if (count[NEARER_B])
        text = text_joined(
            text, text_format("B is nearer the reference in %s", arrays_text(result, count[NEARER_B])));
    if (count[NEARER_NEITHER])
        text = text_joined(text, text_format("A and B are as near the reference in %s",
                                             arrays_text(result, count[NEARER_NEITHER])));
    if (count[NEARER_UNKNOWN])
        text = text_joined(text, text_format("The reference has no match for %s",
                                             arrays_text(result, count[NEARER_UNKNOWN])));
    if (*text)
        print_wrapped(0, text_format("%s.", text));
}

static void print_settings(const GPtrArray *settings)
{
    putchar('\n');
    if (!settings->len) {
        print_wrapped(0, "The two runs have the same settings.");
        return;
    }
    struct table *table = table_new(0);
    table_add_column(table, "setting", ALIGN_LEFT, 0);
    table_add_column(table, "A", ALIGN_LEFT, 0);
    table_add_column(table, "B", ALIGN_NOTE, 0);
    for (guint i = 0; i < settings->len; i++)
        for (char **part = settings->pdata[i]; *part; part++)
            table_add_cell(table, escaped(*part));
    table_finish(table);
}

static void print_parting(const struct diff_result *result)
{
    if (!result->parting_line[A] || !result->parting_line[B] || result->is_table)
        return;
    putchar('\n');
    print_wrapped(0, diff_has_asides(result) ? "The results first part here:" : "The two first part here:");
    for (int side = A; side < SIDES; side++)
        printf("  %c:%" PRIu64 "  %s\n", side == A ? 'A' : 'B', result->parting_line[side],
               escaped(result->parting_text[side]));
    if (result->failing_line > result->parting_line[A])
        print_wrapped(0, text_format("They first part beyond the tolerance at line %" PRIu64 ".",
                                     result->failing_line));
}

static void print_names(const char *lead, const GPtrArray *names, uint64_t count, bool verbose)
{
    if (names->len)
        print_hanging(lead, escaped(text_first_few(names, count, verbose ? names->len : NAMES_SHOWN)));
}

static void print_what_is_equal(const struct diff_result *result, bool verbose)
{
    uint64_t equal = result->data.compared - result->data.differing;
    if (diff_verdict(result) == DIFF_EQUAL || (!equal && !result->row_count))
        return;
    putchar('\n');
    if (!result->is_table) {
        print_wrapped(0, text_format("%s %s equal.", arrays_text(result, equal), equal == 1 ? "is" : "are"));
        return;
    }
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (guint i = 0; i < result->arrays->len; i++) {
        struct diff_array *array = result->arrays->pdata[i];
        if (!array->tally.stats.differing)
            g_ptr_array_add(columns, array->name);
    }
    print_wrapped(0, text_format("%s of %s moved.", text_count(result->moved_row_count),
                                 text_counted(result->row_count, "row", "rows")));
    print_names("Equal rows: ", result->still_rows, result->row_count - result->moved_row_count, verbose);
    print_names("Equal columns: ", columns, equal, verbose);
}

/* A few of the topic's differing fields and lines. */
static const char *examples_of(const struct diff_result *result, enum topic topic)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < result->arrays->len; i++) {
        struct diff_array *array = result->arrays->pdata[i];
        if (array->topic == topic && array->tally.stats.differing)
            g_ptr_array_add(names, (char *)text_format("\"%s\"", array->name));
    }
    for (guint i = 0; i < result->findings->len; i++) {
        struct diff_finding *finding = result->findings->pdata[i];
        if (finding->topic == topic)
            g_ptr_array_add(names, finding->name);
    }
    return names->len
               ? text_format(": %s", text_first_few(names, differences_in(result, topic), ASIDES_SHOWN))
               : "";
}

/* Timings and banners are only summed up where results differ too. */
static void print_asides(const struct diff_result *result, bool verbose)
{
    static const char *const leads[] = {[TOPIC_TIMING] = "Timings", [TOPIC_BANNER] = "Banners"};
    if (verbose || (!differences_in(result, TOPIC_TIMING) && !differences_in(result, TOPIC_BANNER)))
        return;
    putchar('\n');
    for (enum topic topic = TOPIC_TIMING; topic < TOPIC_COUNT && diff_has_asides(result); topic++)
        if (differences_in(result, topic))
            print_wrapped(0,
                          escaped(text_format("%s differ in %s%s.", leads[topic],
                                              text_counted(differences_in(result, topic), "place", "places"),
                                              examples_of(result, topic))));
    print_wrapped(0,
                  text_format("%s --only picks results, and --ignore skips lines.",
                              diff_has_asides(result) ? "These count too, and -v shows them."
                                                      : "All that differs looks like timings and banners."));
}

static void print_hints(const struct diff_result *result)
{
    for (guint i = 0; i < result->hints->len; i++) {
        fputs(i ? "" : "\n", stdout);
        print_wrapped(0, escaped(diff_hint_text(result->hints->pdata[i])));
    }
}

static void print_details(const struct diff_result *result, bool verbose)
{
    if (result->settings)
        print_settings(result->settings);
    print_parting(result);
    diff_print_findings(result, verbose);
    diff_print_arrays(result, verbose);
    print_asides(result, verbose);
    print_what_is_equal(result, verbose);
    print_hints(result);
    for (guint i = 0; i < result->notes->len; i++) {
        fputs(i ? "" : "\n", stdout);
        print_wrapped(0, escaped(result->notes->pdata[i]));
    }
}

static void add_file_row(struct table *table, const struct diff_result *file)
{
    const struct diff_array *worst =
        file->totals.differing && file->arrays->len ? file->arrays->pdata[0] : NULL;
    const struct diff_finding *finding = file->findings->len ? file->findings->pdata[0] : NULL;
    table_add_cell(table, escaped(file->name));
    table_add_cell(table, styled(verdict_style(file), diff_verdict_name(file)));
    table_add_cell(table, worst ? text_count(file->totals.differing) : "");
    table_add_cell(table, worst ? text_ulp(file->totals.max_ulp, true) : "");
    table_add_cell(table, worst ? text_error(file->max_norm_error) : "");
    table_add_cell(table, !finding ? worst ? escaped(worst->name) : ""
                          : finding->kind == FINDING_ERROR || g_str_equal(finding->name, file->name)
                              ? escaped(finding->message)
                              : escaped(text_format("%s: %s", finding->name, finding->message)));
}

/* A long series is thinned out, but keeps its ends and the file that first fails. */
static void print_series(const GPtrArray *differing, guint failing, bool verbose)
{
    struct table *table = table_new(0);
    table_add_column(table, "file", ALIGN_LEFT, 0);
    table_add_column(table, "verdict", ALIGN_LEFT, 0);
    table_add_column(table, "differing", ALIGN_RIGHT, 1);
    table_add_column(table, "max ULP", ALIGN_RIGHT, 2);
    table_add_column(table, "rel. to max", ALIGN_RIGHT, 0);
    table_add_column(table, "worst", ALIGN_NOTE, 0);
    guint step = verbose ? 1 : (differing->len + FILES_SHOWN - 1) / FILES_SHOWN, shown = 0;
    for (guint i = 0; i < differing->len; i++) {
        if (i % step == 0 || i + 1 == differing->len || i == failing) {
            add_file_row(table, differing->pdata[i]);
            shown++;
        }
    }
    putchar('\n');
    table_finish(table);
    if (shown < differing->len)
        print_wrapped(0, text_format("%u of these %u files are shown; -v shows all.", shown, differing->len));
}

/* The place of the first pair of files with a verdict in this range, or the number of files. */
static guint first_with(const GPtrArray *files, enum diff_verdict least, enum diff_verdict most)
{
    for (guint i = 0; i < files->len; i++) {
        const struct diff_result *file = files->pdata[i];
        if (!file->one_sided && diff_verdict(file) >= least && diff_verdict(file) <= most)
            return i;
    }
    return files->len;
}

static const char *file_name(const GPtrArray *files, guint index)
{
    return escaped(((const struct diff_result *)files->pdata[index])->name);
}

static void print_folders(const struct diff_result *result, bool verbose)
{
    g_autoptr(GPtrArray) differing = g_ptr_array_new();
    for (guint i = 0; i < result->files->len; i++)
        if (diff_verdict(result->files->pdata[i]) != DIFF_EQUAL)
            g_ptr_array_add(differing, result->files->pdata[i]);
    guint count = differing->len, equal = result->files->len - count;
    guint first = first_with(differing, DIFF_WITHIN_TOLERANCE, DIFF_DIFFERENT);
    guint failing = first_with(differing, DIFF_DIFFERENT, DIFF_DIFFERENT);
    const char *text =
        text_format("%s of %s %s equal.", text_count(equal),
                    text_counted(result->files->len, "file", "files"), equal == 1 ? "is" : "are");
    if (first < count)
        text =
            text_format("%s The runs first part at %s%s.", text, file_name(differing, first),
                        failing < count && failing != first
                            ? text_format(", and beyond the tolerance at %s", file_name(differing, failing))
                            : "");
    print_wrapped(0, text);
    if (count)
        print_series(differing, failing, verbose);
    for (guint i = 0; i < count; i++) {
        const struct diff_result *file = differing->pdata[i];
        if ((verbose || i == (failing < count ? failing : first)) &&
            (file->arrays->len || file->findings->len > 1 || file->hints->len)) {
            putchar('\n');
            print_wrapped(
                0, text_format("%s  %s", styled(STYLE_BOLD, escaped(file->name)), diff_headline(file)));
            print_details(file, verbose);
        }
    }
}

void diff_report_print(const struct diff_inputs *inputs, const struct diff_result *result, bool verbose)
{
    diff_print_heading(inputs, result);
    print_nearer(result);
    (result->files ? print_folders : print_details)(result, verbose);
}

static void add_to_junit(struct junit *junit, const char *group, const struct diff_result *result)
{
    for (guint i = 0; i < result->findings->len; i++) {
        const struct diff_finding *finding = result->findings->pdata[i];
        junit_add(junit, group, finding->name, finding->kind == FINDING_ERROR ? JUNIT_ERROR : JUNIT_FAILED,
                  finding->message);
    }
    for (guint i = 0; i < result->arrays->len; i++) {
        const struct diff_array *array = result->arrays->pdata[i];
        const struct stats *stats = &array->tally.stats;
        junit_add(junit, group, array->name, stats->failing ? JUNIT_FAILED : JUNIT_PASSED,
                  text_format("%" PRIu64 " of %" PRIu64 " values fail; max %s ULP, max abs %s",
                              stats->failing, stats->count, text_ulp(stats->max_ulp, true),
                              text_error(stats->max_abs)));
    }
    if (!result->findings->len && !result->arrays->len)
        junit_add(junit, group, "contents", JUNIT_PASSED, diff_headline(result));
}

void diff_report_junit(const struct diff_inputs *inputs, const struct diff_result *result,
                       struct junit *junit)
{
    if (junit && !result->files)
        add_to_junit(junit, inputs->path[A], result);
    for (guint i = 0; junit && result->files && i < result->files->len; i++) {
        const struct diff_result *file = result->files->pdata[i];
        add_to_junit(junit, file->name, file);
    }
}
