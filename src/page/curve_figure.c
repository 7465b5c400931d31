/* A logarithmic scale has no place for an error of zero or for a NaN, so those get a row below and above it.
 */
#include "page/figure.h"
#include "page/figures.h"

#include "base/text.h"

#include <math.h>

enum { MOST_POINTS = 500, MOST_DOTS = 40, EXTRA_ROW = 20 };

/* A long series is thinned: each point stands for `group` steps, at the last of them, with their largest
 * error. */
struct curve_plot {
    const struct growth *growth;
    size_t group, point_count;
    struct log_scale scale;
    bool has_scale, has_zero, has_infinite;
    double low_y, high_y; /* the ends of the scale */
};

static size_t last_step_of(const struct curve_plot *plot, size_t point)
{
    return MIN((point + 1) * plot->group, plot->growth->step_count) - 1;
}

static double error_at(const struct curve_plot *plot, int curve, size_t point)
{
    double largest = NAN;
    for (size_t step = point * plot->group; step <= last_step_of(plot, point); step++)
        largest = fmax(largest, plot->growth->curves[curve].errors[step]);
    return largest;
}

static struct curve_plot survey(const struct growth *growth)
{
    struct curve_plot plot = {growth, .group = (growth->step_count + MOST_POINTS - 1) / MOST_POINTS};
    plot.point_count = (growth->step_count + plot.group - 1) / plot.group;
    double least = INFINITY, most = 0;
    for (int curve = 0; curve < growth->curve_count; curve++) {
        for (size_t point = 0; point < plot.point_count; point++) {
            double error = error_at(&plot, curve, point);
            plot.has_zero |= error <= 0;
            plot.has_infinite |= error == INFINITY;
            if (error > 0 && isfinite(error)) {
                least = fmin(least, error);
                most = fmax(most, error);
            }
        }
    }
    plot.has_scale = most > 0;
    if (plot.has_scale)
        plot.scale = log_scale_over(least, most);
    return plot;
}

static double x_of(const struct figure *figure, const struct growth *growth, double step)
{
    enum { INSET = 8 };
    const double first = (double)growth->steps[0],
                 range = (double)growth->steps[growth->step_count - 1] - first;
    const double share = range > 0 ? CLAMP((step - first) / range, 0, 1) : 0.5;
    return figure->left + INSET + share * (figure->right - figure->left - 2 * INSET);
}

static double y_of(const struct curve_plot *plot, double error)
{
    if (error <= 0)
        return plot->low_y + EXTRA_ROW;
    if (isinf(error))
        return plot->high_y - EXTRA_ROW;
    return plot->low_y + (plot->high_y - plot->low_y) * log_scale_share(plot->scale, error);
}

/* Later curves are thinner, so that one which lies on another leaves it in sight. */
static void draw_curve(struct figure *figure, const struct curve_plot *plot, int curve)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GString) dots = g_string_new(NULL);
    for (size_t point = 0; point < plot->point_count; point++) {
        double error = error_at(plot, curve, point);
        if (isnan(error))
            continue;
        double x = x_of(figure, plot->growth, (double)plot->growth->steps[last_step_of(plot, point)]),
               y = y_of(plot, error);
        g_string_append_printf(line, "%c%.1f %.1f", line->len ? 'L' : 'M', x, y);
        if (plot->point_count <= MOST_DOTS)
            g_string_append_printf(dots, "M%.1f %.1fh.01", x, y);
    }
    const double width = plot->growth->curve_count > 1 ? 3.8 / (1 + curve) : 2;
    g_string_append_printf(
        figure->svg,
        "<g fill=\"none\" stroke=\"%s\" stroke-linecap=\"round\" stroke-linejoin=\"round\">"
        "<path stroke-width=\"%.1f\" d=\"%s\"/><path stroke-width=\"%.1f\" d=\"%s\"/></g>\n",
        series_colour(curve), width, line->str, width + 3, dots->str);
}

static void draw_step_ticks(struct figure *figure, const struct growth *growth)
{
    const uint64_t first = growth->steps[0], last = MAX(first, growth->steps[growth->step_count - 1]);
    const uint64_t interval = tick_interval(last - first);
    for (uint64_t step = (first + interval - 1) / interval * interval; step <= last; step += interval) {
        double x = x_of(figure, growth, (double)step);
        figure_line(figure, x, figure->bottom, x, figure->bottom + 3, false);
        figure_text(figure, x, figure->bottom + LINE_HEIGHT, ANCHOR_MIDDLE, 0, tick_label(step));
    }
}

static void draw_extra_row(struct figure *figure, double y, const char *label)
{
    figure_line(figure, figure->left, y, figure->right, y, true);
    figure_text(figure, figure->left - 5, y + 4, ANCHOR_END, 0, label);
}

static void add_csv(struct figure *figure, const struct curve_plot *plot, const char *unit,
                    const char *const *labels)
{
    const struct growth *growth = plot->growth;
    csv_text(figure, unit);
    for (int curve = 0; curve < growth->curve_count; curve++)
        csv_text(figure, growth->curves[curve].name);
    csv_end_row(figure);
    for (size_t point = 0; point < plot->point_count; point++) {
        if (labels)
            csv_text(figure, labels[last_step_of(plot, point)]);
        else
            csv_number(figure, (double)growth->steps[last_step_of(plot, point)], WHOLE_DIGITS);
        for (int curve = 0; curve < growth->curve_count; curve++)
            csv_number(figure, error_at(plot, curve, point), ERROR_DIGITS);
        csv_end_row(figure);
    }
}

struct curve_words growth_words(const char *subject, const char *unit)
{
    return (struct curve_words){.title = text_format("%s: how the error grows", subject),
                                .name = text_format("%s growth", subject),
                                .x_label = unit,
                                .y_label = "largest error, rel. to max"};
}

void curve_figure(struct page *page, const struct growth *growth, struct curve_words words)
{
    struct curve_plot plot = survey(growth);
    const char *names[MOST_CURVES];
    for (int curve = 0; curve < growth->curve_count; curve++)
        names[curve] = growth->curves[curve].name;
    struct figure figure = figure_begin(words.title);
    figure_legend(&figure, names, growth->curve_count);
    plot.low_y = figure.bottom - (plot.has_zero ? 1.5 * EXTRA_ROW : 0);
    plot.high_y = figure.top + (plot.has_infinite ? 1.5 * EXTRA_ROW : 0);
    if (plot.has_scale)
        figure_log_ticks(&figure, plot.scale, true, plot.low_y, plot.high_y);
    if (plot.has_zero)
        draw_extra_row(&figure, y_of(&plot, 0), "0");
    if (plot.has_infinite)
        draw_extra_row(&figure, y_of(&plot, INFINITY), "NaN, inf");
    draw_step_ticks(&figure, growth);
    figure_axes(&figure, words.x_label, FIGURE_HEIGHT - 6, words.y_label);
    for (int curve = 0; curve < growth->curve_count; curve++)
        draw_curve(&figure, &plot, curve);
    add_csv(&figure, &plot, words.x_label, words.step_names);
    figure_end(&figure, page, words.name, FIGURE_HEIGHT);
}
