#include "page/figure.h"
#include "page/figures.h"

#include "base/text.h"

#include <math.h>

enum { SHADES = 8, LEGEND_WIDTH = 72, SWATCH = 14, MOST_STRETCH = 3, CELL_DIGITS = 3, FEWEST_ELEMENTS = 4 };

/* From pale to dark, so that they keep their order in grey. The last is for a mismatch. */
static const char *const colours[SHADES + 1] = {"#fbe9a0", "#fbcd73", "#f9ab5a", "#ee7f51", "#d25560",
                                                "#a63a73", "#70277b", "#39185f", "#00a8d6"};

struct error_grid *map_figure_grid(int rank, const uint64_t *extent)
{
    return error_grid_new(
        rank, extent, (struct grid_room){.rows = 64, .folded_rows = 7, .columns = 96, .profile_cells = 96});
}

/* Fills the plotting area, on white in either theme. Each shade is one path of horizontal strokes, one for
 * each run of cells, which takes a few bytes a cell. */
static void draw_cells(struct figure *figure, const _Atomic double *cells, int rows, int columns,
                       const struct shading *shading)
{
    const double width = figure->right - figure->left, height = figure->bottom - figure->top;
    figure_box(figure, figure->left, figure->top, width, height, "#fff", NULL);
    g_string_append_printf(figure->svg,
                           "<g transform=\"translate(%.1f %.1f) scale(%.4f %.4f) translate(0 .5)\" "
                           "fill=\"none\" shape-rendering=\"crispEdges\">\n",
                           figure->left, figure->top, width / columns, height / rows);
    for (int shade = 0; shade <= SHADES; shade++) {
        g_string_append_printf(figure->svg, "<path stroke=\"%s\" d=\"M0 0", colours[shade]);
        for (int row = 0, pen_x = 0, pen_y = 0; row < rows; row++) {
            const _Atomic double *line = cells + (size_t)row * (size_t)columns;
            for (int start = 0, end = 0; start < columns; start = ++end) {
                while (end < columns && line[end] > 0 && shade_of(shading, line[end]) == shade)
                    end++;
                if (end == start)
                    continue;
                g_string_append_printf(figure->svg, "m%d %dh%d", start - pen_x, row - pen_y, end - start);
                pen_x = end;
                pen_y = row;
            }
        }
        g_string_append(figure->svg, "\"/>\n");
    }
    g_string_append(figure->svg, "</g>\n");
}

static void draw_legend(struct figure *figure, double y, const struct shading *shading, double scale)
{
    const double x = FIGURE_WIDTH - LEGEND_WIDTH - 4;
    for (int shade = SHADES; shade >= 0; shade--) {
        bool is_mismatch = shade == SHADES;
        if (is_mismatch ? !shading->mismatch : shading->edge[shade] == 0)
            continue;
        figure_box(figure, x, y, SWATCH, LINE_HEIGHT, colours[shade], NULL);
        figure_text(figure, x + SWATCH + 4, y + FONT_SIZE, ANCHOR_START, 0,
                    is_mismatch ? "mismatch" : text_format("≤ %s", text_error(shading->edge[shade] / scale)));
        y += LINE_HEIGHT;
    }
    figure_box(figure, x, y, SWATCH, LINE_HEIGHT, "#fff", NULL);
    figure_text(figure, x + SWATCH + 4, y + FONT_SIZE, ANCHOR_START, 0, "none");
}

static void draw_ticks(struct figure *figure, const struct grid_axis *axis, bool is_vertical)
{
    for (uint64_t index = 0; index < axis->extent; index += tick_interval(axis->extent - 1)) {
        const double share = ((double)index + 0.5) / ((double)axis->step * axis->cells);
        const char *label = tick_label(index);
        if (is_vertical) {
            double y = figure->top + share * (figure->bottom - figure->top);
            figure_line(figure, figure->left - 3, y, figure->left, y, false);
            figure_text(figure, figure->left - 5, y + 4, ANCHOR_END, 0, label);
        } else {
            double x = figure->left + share * (figure->right - figure->left);
            figure_line(figure, x, figure->bottom, x, figure->bottom + 3, false);
            figure_text(figure, x, figure->bottom + LINE_HEIGHT, ANCHOR_MIDDLE, 0, label);
        }
    }
}

/* The first row and the first column hold the index at which each cell begins. */
static void add_grid_csv(struct figure *figure, const struct error_grid *grid, double scale)
{
    csv_text(figure, text_format("axis %d \\ axis %d", grid->down.axis, grid->across.axis));
    for (int column = 0; column < grid->across.cells; column++)
        csv_number(figure, column * (double)grid->across.step, WHOLE_DIGITS);
    csv_end_row(figure);
    for (int row = 0; row < grid->down.cells; row++) {
        csv_number(figure, row * (double)grid->down.step, WHOLE_DIGITS);
        for (int column = 0; column < grid->across.cells; column++)
            csv_number(figure, grid->cells[row * grid->across.cells + column] / scale, CELL_DIGITS);
        csv_end_row(figure);
    }
}

/* Keeps the array's proportions, unless it would become a sliver. */
static void fit_area(struct figure *figure, const struct error_grid *grid)
{
    const double width = figure->right - figure->left, height = figure->bottom - figure->top;
    const double aspect =
        CLAMP((double)grid->across.extent / (double)grid->down.extent, 2.0 / MOST_STRETCH, MOST_STRETCH);
    figure->right = figure->left + fmin(width, height * aspect);
    figure->bottom = figure->top + fmin(height, width / aspect);
}

static struct figure begin_map(const char *title, const struct shading *shading,
                               const struct plotted_comparison *comparison)
{
    struct figure figure = figure_begin(title);
    figure_text(&figure, 8, figure.top + 4, ANCHOR_START, 0, error_grid_measure(comparison));
    figure.top += LINE_HEIGHT;
    figure.left += 8;
    figure.right -= LEGEND_WIDTH;
    draw_legend(&figure, figure.top, shading, error_grid_scale(comparison));
    return figure;
}

static const char *axis_label(const struct grid_axis *axis)
{
    const char *name = text_format("axis %d", axis->axis);
    return axis->step > 1 ? text_format("%s (the worst of %s a cell)", name, text_count(axis->step)) : name;
}

/* The cells of a folded grid lie in the order of the elements. */
static void add_curve(struct page *page, const char *subject, const struct error_grid *grid,
                      const struct plotted_comparison *comparison)
{
    const uint64_t step = grid->across.step, count = (grid->across.extent + step - 1) / step;
    struct growth curve = {.steps = g_new(uint64_t, count),
                           .step_count = count,
                           .errors = g_new(double, count),
                           .curve_count = 1};
    curve.curves[0] = (struct curve){.name = error_grid_measure(comparison), .errors = curve.errors};
    for (uint64_t cell = 0; cell < count; cell++) {
        curve.steps[cell] = cell * step;
        curve.errors[cell] = grid->cells[cell] / error_grid_scale(comparison);
    }
    curve_figure(
        page, &curve,
        (struct curve_words){
            .title = text_format("%s: where the errors are", subject),
            .name = text_format("%s map", subject),
            .x_label = "index",
            .y_label = step > 1 ? text_format("the worst of each %s elements", text_count(step)) : "error"});
    growth_clear(&curve);
}

void map_figure(struct page *page, const char *subject, const struct error_grid *grid,
                const struct plotted_comparison *comparison)
{
    const struct shading shading = error_grid_shading(grid, SHADES);
    const bool has_no_shape = grid->folded && grid->across.extent < FEWEST_ELEMENTS;
    if (shading_is_blank(&shading) || has_no_shape)
        return;
    if (grid->folded) {
        add_curve(page, subject, grid, comparison);
        return;
    }
    struct figure figure = begin_map(text_format("%s: where the errors are", subject), &shading, comparison);
    fit_area(&figure, grid);
    draw_cells(&figure, grid->cells, grid->down.cells, grid->across.cells, &shading);
    draw_ticks(&figure, &grid->down, true);
    draw_ticks(&figure, &grid->across, false);
    figure_axes(&figure, axis_label(&grid->across), figure.bottom + 2 * LINE_HEIGHT + 2,
                axis_label(&grid->down));
    add_grid_csv(&figure, grid, error_grid_scale(comparison));
    figure_end(&figure, page, text_format("%s map", subject), FIGURE_HEIGHT);
}

void profile_figure(struct page *page, const char *subject, const struct error_grid *grid,
                    const struct plotted_comparison *comparison)
{
    enum { STRIP_HEIGHT = 28, PITCH = 76 };
    bool are_all_even = true;
    for (int i = 0; i < grid->profile_count; i++)
        are_all_even &= profile_is_even(&grid->profiles[i]);
    if (are_all_even)
        return;
    const struct shading shading = profiles_shading(grid, SHADES);
    struct figure figure = begin_map(text_format("%s: along the other axes", subject), &shading, comparison);
    csv_text(&figure, "axis");
    csv_text(&figure, "index");
    csv_text(&figure, error_grid_measure(comparison));
    csv_end_row(&figure);
    for (const struct profile *profile = grid->profiles; profile < grid->profiles + grid->profile_count;
         profile++) {
        figure.bottom = figure.top + STRIP_HEIGHT;
        draw_cells(&figure, profile->cells, 1, profile->along.cells, &shading);
        draw_ticks(&figure, &profile->along, false);
        figure_axes(&figure, text_format("axis %d: %s", profile->along.axis, profile_summary(profile)),
                    figure.bottom + 2 * LINE_HEIGHT, "");
        figure.top += PITCH;
        for (int cell = 0; cell < profile->along.cells; cell++) {
            csv_number(&figure, profile->along.axis, WHOLE_DIGITS);
            csv_number(&figure, cell * (double)profile->along.step, WHOLE_DIGITS);
            csv_number(&figure, profile->cells[cell] / error_grid_scale(comparison), ERROR_DIGITS);
            csv_end_row(&figure);
        }
    }
    figure_end(&figure, page, text_format("%s other axes", subject),
               fmax(figure.top, (SHADES + 6) * LINE_HEIGHT));
}
