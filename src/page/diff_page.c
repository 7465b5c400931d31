#include "page/diff_page.h"

#include "base/text.h"
#include "page/array_figures.h"
#include "page/transcript.h"
#include "report/diff_report.h"

#include <math.h>
#include <stdatomic.h>

/* Which arrays are the worst is known only at the end, so each has a grid for as long as the result keeps it.
 * To bound the memory, an array that starts while this many cells are in use gets none. */
enum { MOST_CELLS = 32 << 20 };
static atomic_int cells_in_use;
/* A grid needs every element to be read, also where a vast dataset was never written. */
static const double MOST_ELEMENTS = 0x1p34;

static void *start_grid(int rank, const uint64_t *extent)
{
    double elements = 1;
    for (int axis = 0; axis < rank; axis++)
        elements *= (double)extent[axis];
    if (cells_in_use > MOST_CELLS || elements > MOST_ELEMENTS)
        return NULL;
    struct error_grid *grid = map_figure_grid(rank, extent);
    cells_in_use += grid->down.cells * grid->across.cells;
    return grid;
}

static void add_to_grid(void *grid, uint64_t first, const double *errors, size_t count)
{
    if (grid)
        error_grid_add(grid, first, errors, count);
}

static void drop_grid(void *started)
{
    struct error_grid *grid = started;
    cells_in_use -= grid->down.cells * grid->across.cells;
    error_grid_free(grid);
}

const struct error_sink page_map_sink = {start_grid, add_to_grid, drop_grid};

/* The table and the worst element say all there is about a value or two. A double's ULPs say nothing about
 * text that has few digits. */
static bool is_worth_drawing(const struct diff_array *array)
{
    const struct stats *stats = &array->tally.stats;
    const bool has_ulps = array->last_digits == 0 && !array->whole_numbers;
    return has_ulps && stats->differing && stats->count > 2 && array->origin != FROM_ATTRIBUTE &&
           array->topic == TOPIC_RESULT;
}

static void add_array(struct page *page, const struct diff_array *array)
{
    const struct plotted_comparison comparison = {"A", "B", &array->tally.stats};
    const char *shape = array->origin == FROM_TEXT ? "by line" : text_shape(array->rank, array->extent);
    page_add_array(page, &(struct array_figures){.name = array->name,
                                                 .description = text_format(
                                                     "%s %s", format_name(comparison.stats->format), shape),
                                                 .rank = array->rank,
                                                 .extent = array->extent,
                                                 .comparisons = &comparison,
                                                 .comparison_count = 1,
                                                 .grid = array->errors,
                                                 .of_grid = comparison});
}

static void add_arrays(struct page *page, const struct diff_result *result)
{
    g_autoptr(GPtrArray) drawn = g_ptr_array_new();
    for (guint i = 0; i < result->arrays->len && drawn->len < ARRAYS_DRAWN; i++)
        if (is_worth_drawing(result->arrays->pdata[i]))
            g_ptr_array_add(drawn, result->arrays->pdata[i]);
    if (!drawn->len)
        return;
    page_begin_section(page, "Arrays");
    if (result->name)
        page_add_remark(page, text_format("These are the arrays of %s.", result->name));
    if (drawn->len == ARRAYS_DRAWN && result->data.differing > ARRAYS_DRAWN)
        page_add_remark(page,
                        text_format("These are the worst %d of the %s that differ; --only picks others.",
                                    ARRAYS_DRAWN, text_count(result->data.differing)));
    for (guint i = 0; i < drawn->len; i++)
        add_array(page, drawn->pdata[i]);
    page_end_section(page);
}

/* The files of two folders are usually the time steps of two runs. */
static void add_series(struct page *page, const GPtrArray *files)
{
    struct growth growth = {.steps = g_new(uint64_t, files->len),
                            .step_count = files->len,
                            .errors = g_new(double, files->len),
                            .curve_count = 1};
    growth.curves[0] = (struct curve){.name = "A vs B", .errors = growth.errors};
    g_autofree const char **names = g_new(const char *, files->len);
    for (guint i = 0; i < files->len; i++) {
        const struct diff_result *file = files->pdata[i];
        names[i] = file->name;
        growth.steps[i] = i + 1;
        growth.errors[i] = file->totals.count ? file->max_norm_error : NAN;
        if (file->totals.nonfinite_mismatch)
            growth.errors[i] = INFINITY;
    }
    page_begin_section(page, "Series");
    page_add_remark(page,
                    text_format("The files are counted from %s to %s.", names[0], names[files->len - 1]));
    struct curve_words words = growth_words("Files", "file");
    words.step_names = names;
    curve_figure(page, &growth, words);
    page_end_section(page);
    growth_clear(&growth);
}

/* The first file whose values fail, or else the first in which any differ. NULL if there is neither. */
static const struct diff_result *file_to_draw(const GPtrArray *files)
{
    const struct diff_result *differing = NULL;
    for (guint i = 0; i < files->len; i++) {
        const struct diff_result *file = files->pdata[i];
        if (file->totals.failing)
            return file;
        if (file->totals.differing && !differing)
            differing = file;
    }
    return differing;
}

void page_add_diff(struct page *page, const struct diff_inputs *inputs, const struct diff_result *result,
                   bool verbose)
{
    if (!page)
        return;
    page_begin_report(page, text_format("%s against %s", inputs->path[A], inputs->path[B]));
    transcript_begin(page, true);
    diff_report_print(inputs, result, verbose);
    transcript_end();
    const struct diff_result *drawn = result->files ? file_to_draw(result->files) : result;
    if (drawn && result->files && result->files->len > 1)
        add_series(page, result->files);
    if (drawn)
        add_arrays(page, drawn);
    page_end_report(page);
}
