#include "report/diff_report.h"

#include "report/histogram.h"
#include "report/map.h"
#include "report/terminal.h"

static void *start_map(int rank, const uint64_t *extent)
{
    return map_new(rank, extent);
}

static void drop_map(void *map)
{
    error_grid_free(map);
}

const struct error_sink diff_map_sink = {start_map, error_grid_add, drop_map};

static void print_plot(struct diff_array *array)
{
    const struct stats *stats = &array->tally.stats;
    const char *shape = array->origin == FROM_TEXT ? "by line" : text_shape(array->rank, array->extent);
    putchar('\n');
    print_phrases(0, "   ",
                  (const char *[]){styled(STYLE_BOLD, escaped(array->name)),
                                   text_format("%s %s", format_name(stats->format), shape), array->note,
                                   NULL});
    struct plotted_comparison comparison = {"A", "B", stats};
    if (array->errors) {
        map_finish(g_steal_pointer(&array->errors), &comparison);
        return;
    }
    histogram_print(&comparison, 1);
    putchar('\n');
    histogram_print_figures(&comparison, 1, array->rank, array->extent);
}

void diff_plots_print(const struct diff_inputs *inputs, const struct diff_result *result, guint most_arrays)
{
    diff_print_heading(inputs, result);
    diff_print_findings(result, false);
    for (guint i = 0; i < MIN(result->arrays->len, most_arrays); i++)
        print_plot(result->arrays->pdata[i]);
    if (result->data.compared > most_arrays) {
        putchar('\n');
        print_wrapped(0, text_format("These are the worst of %s arrays; name others to see them.",
                                     text_count(result->data.compared)));
    }
}
