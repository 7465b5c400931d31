#include "report/findings.h"

#include "report/quotation.h"
#include "report/table.h"
#include "report/terminal.h"
#include "result/listing.h"

#include <math.h>

/* What keeps a report to one screen. JSON has everything. */
enum {
    MAX_CAUSES = 5,
    MAX_ARRAYS_A_CAUSE = 6,
    MAX_LINES_A_CAUSE = 3,
    MAX_LINE_ERRORS = 3,
    NEGLIGIBLE_RATIO = 20, /* of the worst line's error to another's */
};

struct printed_findings findings_open(const struct record *record)
{
    return (struct printed_findings){record, g_hash_table_new(g_str_hash, g_str_equal)};
}

void findings_close(struct printed_findings *findings)
{
    g_hash_table_unref(findings->said);
}

static bool has_said(const struct printed_findings *findings, const char *text)
{
    return g_hash_table_contains(findings->said, text);
}

static void note_said(struct printed_findings *findings, const char *text)
{
    g_hash_table_add(findings->said, (char *)text);
}

static void print_bold_title(const char *title)
{
    print_title(styled(STYLE_BOLD, title));
}

/* A statement is shown whole the first time. After that, the named line is enough to recognise it. */
static void quote(struct printed_findings *findings, const char *figure, const struct source_line *line,
                  int place_width)
{
    struct quotation quotation = {.figure = figure,
                                  .line = line,
                                  .statement = record_statement_at(findings->record, line),
                                  .is_listed = record_find_listing(findings->record, line),
                                  .place_width = place_width};
    const char *start = source_place(&(struct source_line){line->file, quotation.statement.first_line, NULL});
    quotation.is_repeated = has_said(findings, start);
    note_said(findings, start);
    quotation_print(&quotation);
    g_strfreev(quotation.statement.lines);
}

static void print_cause_lines(struct printed_findings *findings, const GArray *lines)
{
    const guint most = rows_to_show(MAX_LINES_A_CAUSE), shown = lines->len > most + 1 ? most : lines->len;
    int width = 0;
    for (guint i = 0; i < shown; i++)
        width = MAX(width, text_width(escaped(source_place(&g_array_index(lines, struct source_line, i)))));
    for (guint i = 0; i < shown; i++)
        quote(findings, NULL, &g_array_index(lines, struct source_line, i), width);
    if (shown < lines->len)
        print_wrapped(
            2, styled(STYLE_DIM, text_format("and %u more lines; --json lists all", lines->len - shown)));
}

static const char *cause_title(const struct cause *cause)
{
    const char *title =
        styled(cause_is_defect(cause->kind) ? STYLE_BAD : STYLE_BOLD, cause_name(cause->kind));
    const char *arrays = text_first_few(cause->arrays, cause->arrays->len, MAX_ARRAYS_A_CAUSE);
    return *arrays ? text_format("%s in %s", title, escaped(arrays)) : title;
}

static void print_cause(struct printed_findings *findings, const struct cause *cause)
{
    print_title(cause_title(cause));
    print_cause_lines(findings, cause->lines);
    if (cause->evidence && *cause->evidence)
        print_wrapped(2, escaped(cause->evidence));
    if (cause->remedy && *cause->remedy && !has_said(findings, cause->remedy)) {
        print_wrapped(2, escaped(cause->remedy));
        note_said(findings, cause->remedy);
    }
}

void findings_print_causes(struct printed_findings *findings)
{
    const GArray *causes = findings->record->causes;
    const guint most = rows_to_show(MAX_CAUSES);
    guint count = 0;
    for (int defects = 1; defects >= 0; defects--) {
        for (guint i = 0; i < causes->len; i++) {
            const struct cause *cause = &g_array_index(causes, struct cause, i);
            if (cause->active && cause_is_defect(cause->kind) == defects && count++ < most)
                print_cause(findings, cause);
        }
    }
    if (count > most) {
        putchar('\n');
        print_wrapped(0, text_format("And %s; --json lists all.",
                                     text_counted(count - most, "more finding", "more findings")));
    }
}

void findings_print_latent_causes(const struct record *record)
{
    bool titled = false;
    for (guint i = 0; i < record->causes->len; i++) {
        const struct cause *cause = &g_array_index(record->causes, struct cause, i);
        if (cause->active)
            continue;
        if (!titled)
            print_bold_title("Other settings would bring in");
        titled = true;
        const char *text = escaped(cause->evidence ? cause->evidence : "");
        if (cause->lines->len)
            text = text_format("%s (%s)", text,
                               escaped(source_place(&g_array_index(cause->lines, struct source_line, 0))));
        print_hanging(text_format("  %s: ", cause_name(cause->kind)), text);
    }
}

/* A, B, ... in the order in which the classes first appear. */
static const char *class_letter(GArray *seen, unsigned bits_class)
{
    guint index = 0;
    while (index < seen->len && g_array_index(seen, unsigned, index) != bits_class)
        index++;
    if (index == seen->len)
        g_array_append_val(seen, bits_class);
    return index < 26 ? text_format("%c", 'A' + index) : text_format("%c%u", 'A' + index % 26, index / 26);
}

/* The block size at the end of a label such as "--nofma --tpb 32", or NULL. */
static const char *block_size_of(const struct experiment *row)
{
    const char *space = row->label ? strrchr(row->label, ' ') : NULL;
    return space && g_ascii_string_to_unsigned(space + 1, 10, 1, G_MAXUINT, NULL, NULL) ? space + 1 : NULL;
}

/* Whether a row only adds one more block size with bits of its own, and no time, to those before it. */
static bool continues(const struct experiment *first, const struct experiment *row, const GArray *seen)
{
    const char *size = block_size_of(first), *next = block_size_of(row);
    for (guint i = 0; i < seen->len; i++)
        if (g_array_index(seen, unsigned, i) == row->bits_class)
            return false;
    return size && next && size - first->label == next - row->label && isnan(row->gpu_seconds) &&
           strncmp(first->label, row->label, (size_t)(size - first->label)) == 0;
}

/* Adds the row at `first`, with those that continue it. Returns the row after them. */
static const struct experiment *add_experiments(struct table *table, const struct record *record,
                                                const struct experiment *first, GArray *seen)
{
    const struct experiment *end =
        &g_array_index(record->experiments, struct experiment, record->experiments->len);
    const struct experiment *row = first + 1;
    bool fresh = continues(first, first, seen);
    const char *label = first->label ? first->label : "", *from = class_letter(seen, first->bits_class),
               *to = NULL;
    double error = first->error;
    for (; fresh && row < end && continues(first, row, seen); row++) {
        label = text_format("%s, %s", label, block_size_of(row));
        to = class_letter(seen, row->bits_class);
        error = fmax(error, row->error);
    }
    table_add_cell(table, escaped(label));
    table_add_cell(table, styled(STYLE_ACCENT, to ? text_format("%s to %s", from, to) : from));
    table_add_cell(table, isnan(error) || record->order_dependent
                              ? ""
                              : text_format("%s%s", to ? "up to " : "", text_error(error)));
    table_add_cell(table, isnan(first->gpu_seconds) ? "" : text_seconds(first->gpu_seconds));
    return row;
}

/* Where atomics give every run bits of its own and about the same error, the advice says all there is. */
static bool experiments_tell(const struct record *record)
{
    enum { ABOUT_THE_SAME = 10 };
    const struct experiment *rows = (const struct experiment *)record->experiments->data;
    for (guint i = 0; i < record->experiments->len; i++) {
        bool tells = !record->advice->len || !isnan(rows[i].gpu_seconds);
        for (guint j = 0; j < record->experiments->len; j++)
            tells |= i != j && (rows[i].bits_class == rows[j].bits_class ||
                                rows[i].error > ABOUT_THE_SAME * rows[j].error);
        if (tells)
            return true;
    }
    return false;
}

void findings_print_experiments(const struct record *record)
{
    if (!experiments_tell(record))
        return;
    print_bold_title("Results by setting (same letter, same bits)");
    struct table *table = table_new(2);
    table_add_column(table, "setting", ALIGN_LEFT, 0);
    table_add_column(table, "bits", ALIGN_LEFT, 0);
    table_add_column(table, record->errors_are_absolute ? "absolute error" : "error rel. to max", ALIGN_RIGHT,
                     0);
    table_add_column(table, "GPU time", ALIGN_RIGHT, 1);
    g_autoptr(GArray) seen = g_array_new(false, false, sizeof(unsigned));
    const struct experiment *rows = (const struct experiment *)record->experiments->data;
    for (const struct experiment *row = rows; row < rows + record->experiments->len;)
        row = add_experiments(table, record, row, seen);
    table_finish(table);
}

void findings_print_line_errors(struct printed_findings *findings)
{
    const struct record *record = findings->record;
    guint shown = record->order_dependent ? 0 : MIN(record->line_errors->len, rows_to_show(MAX_LINE_ERRORS));
    const struct line_error *rows = (const struct line_error *)record->line_errors->data;
    while (shown > 1 && NEGLIGIBLE_RATIO * rows[shown - 1].error < rows[0].error)
        shown--;
    int width = 0;
    for (guint i = 0; i < shown; i++)
        width = MAX(width, text_width(escaped(source_place(&rows[i].line))));
    if (shown)
        print_bold_title(text_format("Where accuracy is lost (each line's own error, %s)",
                                     record->errors_are_absolute ? "absolute" : "rel. to max"));
    for (guint i = 0; i < shown; i++)
        quote(findings, text_error(rows[i].error), &rows[i].line, width);
}

/* Rounds the bound up to two digits. */
static void add_tolerance(GPtrArray *flags, const char *option, const struct recorded_array *array,
                          double bound)
{
    if (!isfinite(bound))
        return;
    const char *digits = bound > 0 ? text_format("%.1e", bound) : "0";
    double rounded = strtod(digits, NULL);
    if (rounded < bound)
        digits = text_format("%.1e", rounded + pow(10, floor(log10(bound)) - 1));
    g_autoptr(GString) glob = g_string_new(NULL);
    for (const char *at = array->name; *at; at++)
        g_string_append_printf(glob, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    g_ptr_array_add(flags, (void *)option);
    g_ptr_array_add(flags, (void *)text_format("%s=%s", glob->str, digits));
}

GPtrArray *findings_tolerance_flags(const struct record *record)
{
    GPtrArray *flags = g_ptr_array_new();
    for (guint i = 0; i < record->arrays->len && !record->order_dependent; i++) {
        const struct recorded_array *array = &g_array_index(record->arrays, struct recorded_array, i);
        add_tolerance(flags, "--rtol", array, array->rtol);
        add_tolerance(flags, "--atol", array, array->atol);
    }
    return flags;
}

/* Long lines end with a backslash, so that they can still be pasted. */
static void print_tolerances(const struct record *record)
{
    int column = 0;
    g_autoptr(GPtrArray) flags = findings_tolerance_flags(record);
    for (guint i = 0; i < flags->len; i += 2) {
        const char *option = flags->pdata[i], *bound = flags->pdata[i + 1];
        const char *flag = text_format("%s %s", option, escaped(text_shell_word(bound)));
        if (column == 0) {
            print_bold_title("Tolerances that cover rounding, for fpcompare diff");
        } else if (column + text_width(flag) + 3 > terminal.width) {
            puts(" \\");
            column = 0;
        }
        printf("%s%s", column ? " " : "  ", flag);
        column += text_width(flag) + (column ? 1 : 2);
    }
    if (column)
        putchar('\n');
}

void findings_print_advice(struct printed_findings *findings)
{
    const GPtrArray *advice = findings->record->advice;
    for (guint i = 0, printed = 0; i < advice->len; i++) {
        if (has_said(findings, advice->pdata[i]))
            continue;
        if (printed++ == 0)
            print_bold_title("What to do");
        print_hanging("  - ", escaped(advice->pdata[i]));
        note_said(findings, advice->pdata[i]);
    }
    print_tolerances(findings->record);
}
