#include "report/run_plots.h"

#include "report/chart.h"
#include "report/map.h"
#include "report/run_report.h"
#include "report/terminal.h"
#include "stats/gap.h"

#include <math.h>

int run_plots_comparisons(const struct outcome *outcome, const struct measured_array *array,
                          struct plotted_comparison *comparisons)
{
    int count = 0;
    for (enum pairing pairing = 0; pairing < PAIRING_COUNT; pairing++) {
        bool says_nothing =
            pairing == DEVICE_VS_CPU && outcome->has_truth && !array->stats[pairing].differing;
        if (!outcome_shows(outcome, array, pairing) || says_nothing)
            continue;
        comparisons[count++] = outcome_comparison(outcome, array, pairing);
    }
    /* Where the two agree, one histogram stands for both. */
    if (outcome->has_truth && array->has[DEVICE_VS_CPU] && !array->stats[DEVICE_VS_CPU].differing &&
        count > 1) {
        comparisons[0].a = text_format("%s and CPU", comparisons[0].a);
        memmove(comparisons + 1, comparisons + 2, (size_t)(--count - 1) * sizeof *comparisons);
    }
    return count;
}

static void print_histograms(const struct outcome *outcome, const struct measured_array *array)
{
    struct plotted_comparison comparisons[PAIRING_COUNT];
    int count = run_plots_comparisons(outcome, array, comparisons);
    const struct shape *shape = &array->recorded->shape;
    histogram_print(comparisons, count);
    putchar('\n');
    histogram_print_figures(comparisons, count, shape->rank, shape->extent);
}

static void print_map(const struct outcome *outcome, const struct measured_array *array)
{
    const struct shape *shape = &array->recorded->shape;
    struct array_pair pair = pairing_arrays(array->recorded, outcome->main);
    struct plotted_comparison comparison = outcome_comparison(outcome, array, outcome->main);
    struct error_grid *map = map_new(shape->rank, shape->extent);
    errors_of_arrays(&pair, error_grid_add, map);
    map_finish(map, &comparison);
}

static double sample_error(const struct growth_sample *sample, enum pairing pairing)
{
    return pairing == DEVICE_VS_CPU      ? sample->device_vs_cpu
           : pairing == CPU_VS_REFERENCE ? sample->cpu
                                         : sample->device;
}

struct growth run_plots_growth(const struct outcome *outcome, const struct measured_array *array)
{
    static const enum pairing pairings[] = {DEVICE_VS_REFERENCE, CPU_VS_REFERENCE, DEVICE_VS_CPU};
    const char marks[] = {outcome->record->emulated ? 'd' : 'g', 'c', 'x'};
    const GArray *growth = array->recorded->growth;
    const struct growth_sample *samples = (const struct growth_sample *)growth->data;
    uint64_t *steps = g_new(uint64_t, growth->len);
    double *errors = g_new(double, G_N_ELEMENTS(pairings) * growth->len);
    struct growth result = {.steps = steps, .step_count = growth->len, .errors = errors};
    for (size_t which = 0; growth->len && which < G_N_ELEMENTS(pairings); which++) {
        double *curve = errors + which * growth->len;
        bool measured = false;
        for (guint i = 0; i < growth->len; i++) {
            steps[i] = samples[i].step;
            curve[i] = sample_error(&samples[i], pairings[which]);
            measured |= !isnan(curve[i]);
        }
        struct plotted_comparison names = outcome_comparison(outcome, NULL, pairings[which]);
        if (measured && outcome_shows(outcome, array, pairings[which]))
            result.curves[result.curve_count++] =
                (struct curve){comparison_title(&names), marks[which], curve};
    }
    return result;
}

static void print_growth(const struct outcome *outcome, const struct measured_array *array)
{
    struct growth growth = run_plots_growth(outcome, array);
    if (growth.curve_count) {
        print_wrapped(0, "Largest error at each step, rel. to max");
        chart_print(&growth);
    } else {
        print_wrapped(0, "Not sampled over time: no step() of the case covers this array.");
    }
    growth_clear(&growth);
}

void run_plots_print(const struct outcome *outcome, struct plot_choice choice)
{
    run_report_print_heading(outcome->record);
    for (guint i = 0; i < outcome->array_count; i++) {
        const struct measured_array *array = &outcome->arrays[i];
        const struct recorded_array *recorded = array->recorded;
        const char *title[] = {styled(STYLE_BOLD, escaped(recorded->name)),
                               text_format("%s %s", element_name(recorded->type),
                                           text_shape(recorded->shape.rank, recorded->shape.extent)),
                               NULL};
        putchar('\n');
        print_phrases(0, "   ", title);
        if (!array->has[outcome->main]) {
            print_wrapped(0, "Only one side ran, so there is no error to draw.");
            continue;
        }
        if (!choice.map && !choice.growth)
            print_histograms(outcome, array);
        if (choice.map)
            print_map(outcome, array);
        if (choice.map && choice.growth)
            putchar('\n');
        if (choice.growth)
            print_growth(outcome, array);
    }
}
