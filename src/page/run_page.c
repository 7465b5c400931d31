#include "page/run_page.h"

#include "page/array_figures.h"
#include "page/html.h"
#include "page/source_view.h"
#include "page/transcript.h"
#include "report/array_table.h"
#include "report/kernel_table.h"
#include "report/run_plots.h"
#include "report/run_report.h"
#include "result/kernel.h"
#include "stats/gap.h"

static void add_kernels(struct page *page, const struct record *record)
{
    g_autoptr(GPtrArray) kernels = kernels_in_order(record);
    if (!kernels->len)
        return;
    const bool is_ordered = ((const struct kernel_result *)kernels->pdata[0])->first_launch > 0;
    page_begin_section(page, "Kernels");
    page_add_remark(page, is_ordered
                              ? "They stand in the order of their first launch, with any error of their own."
                              : "The errors are each kernel's own, in one launch.");
    g_string_append(page->html, "<div class=\"beside\">\n");
    transcript_begin(page, false);
    kernel_table_print(kernels);
    transcript_end();
    if (kernels->len > 1)
        kernel_figure(page, kernels);
    g_string_append(page->html, "</div>\n");
    page_end_section(page);
}

static void add_array(struct page *page, const struct outcome *outcome, const struct measured_array *array)
{
    const struct recorded_array *recorded = array->recorded;
    const struct shape *shape = &recorded->shape;
    /* Where the user's own result is what fails, that is the one to locate. */
    const bool expected_fails =
        recorded->expected_unexplained || outcome_beyond_tolerance(array, outcome->expected);
    const enum pairing mapped =
        expected_fails && array->has[outcome->expected] ? outcome->expected : outcome->main;
    struct array_pair pair = pairing_arrays(recorded, mapped);
    struct error_grid *grid = map_figure_grid(shape->rank, shape->extent);
    errors_of_arrays(&pair, error_grid_add, grid);
    struct plotted_comparison comparisons[PAIRING_COUNT];
    const int comparison_count = run_plots_comparisons(outcome, array, comparisons);
    struct growth growth = run_plots_growth(outcome, array);
    page_add_array(page,
                   &(struct array_figures){.name = recorded->name,
                                           .description = text_format("%s %s", element_name(recorded->type),
                                                                      text_shape(shape->rank, shape->extent)),
                                           .rank = shape->rank,
                                           .extent = shape->extent,
                                           .comparisons = comparisons,
                                           .comparison_count = comparison_count,
                                           .grid = grid,
                                           .of_grid = outcome_comparison(outcome, array, mapped),
                                           .growth = &growth});
    growth_clear(&growth);
    error_grid_free(grid);
}

static bool has_error_to_draw(const struct outcome *outcome, const struct measured_array *array)
{
    bool errs = false;
    for (enum pairing pairing = 0; pairing < PAIRING_COUNT; pairing++)
        errs |= outcome_shows(outcome, array, pairing) &&
                (array->stats[pairing].differing || array->stats[pairing].max_abs > 0);
    return errs && array->has[outcome->main];
}

static int worst_first(const void *a, const void *b, void *context)
{
    const struct outcome *outcome = context;
    const struct measured_array *x = *(const void *const *)a, *y = *(const void *const *)b;
    const int by_failure = (*array_complaint(outcome, y) != '\0') - (*array_complaint(outcome, x) != '\0');
    const double of_x = stats_max_norm_error(&x->stats[outcome->main]),
                 of_y = stats_max_norm_error(&y->stats[outcome->main]);
    return by_failure ? by_failure : (of_x < of_y) - (of_x > of_y);
}

static void add_arrays(struct page *page, const struct outcome *outcome)
{
    g_autoptr(GPtrArray) erring = g_ptr_array_new();
    for (guint i = 0; i < outcome->array_count; i++)
        if (has_error_to_draw(outcome, &outcome->arrays[i]))
            g_ptr_array_add(erring, &outcome->arrays[i]);
    if (!erring->len)
        return;
    g_ptr_array_sort_with_data(erring, worst_first, (void *)outcome);
    page_begin_section(page, "Arrays");
    if (erring->len > ARRAYS_DRAWN)
        page_add_remark(
            page,
            text_format("These are the worst %d of %s arrays with errors; 'fpcompare hist' draws any other.",
                        ARRAYS_DRAWN, text_count(erring->len)));
    for (guint i = 0; i < MIN(erring->len, ARRAYS_DRAWN); i++)
        add_array(page, outcome, erring->pdata[i]);
    page_end_section(page);
}

/* The end of it, where a program says how it fared. */
static void add_output(struct page *page, const char *output)
{
    enum { MOST_BYTES = 16 << 10 };
    const size_t skipped = MAX(strlen(output), MOST_BYTES) - MOST_BYTES;
    g_auto(GStrv) lines = g_strsplit(output + skipped, "\n", -1);
    g_string_append_printf(page->html, "<details><summary>%s the program printed</summary>\n<pre>",
                           skipped ? "The end of what" : "What");
    for (char **line = lines; *line; line++)
        g_string_append_printf(page->html, "%s%s", html_text(g_strdelimit(*line, "\t\r", ' ')),
                               line[1] ? "\n" : "");
    g_string_append(page->html, "</pre></details>\n");
}

static void add_setup(struct page *page, const struct outcome *outcome)
{
    const struct record *record = outcome->record;
    const char *const facts[][2] = {
        {"Source", record->source_path},
        {"Arguments", record->program.arguments},
        {"Failure", record->program.failure},
        {"Device", record->device_name},
        {"Driver", record->driver},
        {"Architecture", record->arch},
        {"Compiler", record->compiler},
        {"Flags", record->nvcc_flags},
        {"Dump", outcome->path},
    };
    page_begin_section(page, "Setup");
    g_string_append(page->html, "<dl>\n");
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        if (facts[i][1] && *facts[i][1])
            g_string_append_printf(page->html, "<dt>%s</dt><dd>%s</dd>\n", facts[i][0],
                                   html_text(facts[i][1]));
    g_string_append(page->html, "</dl>\n");
    if (record->program.output && *record->program.output)
        add_output(page, record->program.output);
    page_end_section(page);
}

void page_add_run(struct page *page, const struct outcome *outcome)
{
    if (!page)
        return;
    page_begin_report(page, text_format("%s: %s", outcome->record->name, run_report_result(outcome)));
    transcript_begin(page, true);
    run_report_print(outcome);
    transcript_end();
    add_kernels(page, outcome->record);
    add_arrays(page, outcome);
    page_add_source(page, outcome->record);
    add_setup(page, outcome);
    page_end_report(page);
}

void page_add_ranks(struct page *page, const struct rank_report *report)
{
    if (!page)
        return;
    page_begin_report(page, "All ranks");
    transcript_begin(page, false);
    rank_report_print(report);
    transcript_end();
    page_end_report(page);
}
