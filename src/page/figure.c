#include "page/figure.h"

#include "page/html.h"

#include <math.h>

/* Text cannot be measured here, so room is left for characters of this average width. */
static const double CHARACTER_WIDTH = 0.54 * FONT_SIZE;

struct figure figure_begin(const char *title)
{
    enum { LEFT = 62, RIGHT = 16, BOTTOM = 46, LONGEST_TITLE = 56 };
    struct figure figure = {g_string_new(NULL),   g_string_new(NULL), LEFT,
                            FIGURE_WIDTH - RIGHT, 2 * LINE_HEIGHT,    FIGURE_HEIGHT - BOTTOM};
    g_string_append_printf(figure.svg, "<text x=\"8\" y=\"%d\" font-weight=\"bold\">%s</text>\n",
                           LINE_HEIGHT + 2, html_text(text_clipped(text_escape(title, true), LONGEST_TITLE)));
    return figure;
}

void figure_end(struct figure *figure, struct page *page, const char *name, double height)
{
    g_autofree char *csv = g_markup_escape_text(figure->csv->str, -1);
    g_string_append_printf(
        page->html,
        "<figure data-name=\"%s\">\n<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\" "
        "viewBox=\"0 0 %d %.0f\" role=\"img\" aria-label=\"%s\" fill=\"currentColor\" "
        "font-family=\"Helvetica, Arial, sans-serif\" font-size=\"%d\">\n%s</svg>\n"
        "<pre hidden>%s</pre>\n</figure>\n",
        html_text(name), FIGURE_WIDTH, height, FIGURE_WIDTH, height, html_text(name), FONT_SIZE,
        figure->svg->str, csv);
    g_string_free(figure->svg, true);
    g_string_free(figure->csv, true);
}

static void add_markup(struct figure *figure, double x, double y, enum anchor anchor, int degrees,
                       const char *markup)
{
    static const char *const anchors[] = {"", " text-anchor=\"middle\"", " text-anchor=\"end\""};
    g_string_append_printf(figure->svg, "<text x=\"%.1f\" y=\"%.1f\"%s", x, y, anchors[anchor]);
    if (degrees)
        g_string_append_printf(figure->svg, " transform=\"rotate(%d %.1f %.1f)\"", -degrees, x, y);
    g_string_append_printf(figure->svg, ">%s</text>\n", markup);
}

void figure_text(struct figure *figure, double x, double y, enum anchor anchor, int degrees, const char *text)
{
    add_markup(figure, x, y, anchor, degrees, html_text(text));
}

void figure_box(struct figure *figure, double x, double y, double width, double height, const char *colour,
                const char *tip)
{
    g_string_append_printf(
        figure->svg, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\">%s</rect>\n", x,
        y, width, height, colour, tip ? text_format("<title>%s</title>", html_text(tip)) : "");
}

void figure_line(struct figure *figure, double x1, double y1, double x2, double y2, bool is_grid)
{
    g_string_append_printf(figure->svg,
                           "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"currentColor\" opacity=\"%s\"/>\n", x1,
                           y1, x2, y2, is_grid ? ".14" : ".6");
}

void figure_axes(struct figure *figure, const char *x_label, double x_label_y, const char *y_label)
{
    g_string_append_printf(
        figure->svg,
        "<path d=\"M%.1f %.1fH%.1fV%.1fH%.1fz\" fill=\"none\" stroke=\"currentColor\" opacity=\".6\"/>\n",
        figure->left, figure->top, figure->right, figure->bottom, figure->left);
    figure_text(figure, (figure->left + figure->right) / 2, x_label_y, ANCHOR_MIDDLE, 0, x_label);
    figure_text(figure, LINE_HEIGHT, (figure->top + figure->bottom) / 2, ANCHOR_MIDDLE, 90, y_label);
}

const char *series_colour(int series)
{
    static const char *const colours[] = {"#1f7fc4", "#e69f00", "#009e73", "#cc79a7", "#8c8c8c"};
    return colours[series % (int)G_N_ELEMENTS(colours)];
}

void figure_legend(struct figure *figure, const char *const *names, int count)
{
    enum { MARGIN = 8, SWATCH = 10, GAP = 4 };
    double x = MARGIN, y = figure->top + GAP;
    for (int series = 0; series < count; series++) {
        double width = SWATCH + GAP + CHARACTER_WIDTH * text_width(names[series]);
        if (x + width > FIGURE_WIDTH) {
            x = MARGIN;
            y += LINE_HEIGHT;
        }
        figure_box(figure, x, y - SWATCH + 1, SWATCH, SWATCH, series_colour(series), NULL);
        figure_text(figure, x + SWATCH + GAP, y, ANCHOR_START, 0, names[series]);
        x += width + MARGIN;
    }
    figure->top = y + FONT_SIZE;
}

uint64_t tick_interval(uint64_t range)
{
    enum { MOST_INTERVALS = 5 };
    uint64_t interval = 1;
    for (int turn = 0; range / interval > MOST_INTERVALS; turn++)
        interval = turn % 3 == 1 ? interval / 2 * 5 : interval * 2;
    return interval;
}

const char *tick_label(uint64_t value)
{
    enum { LONGEST = 999999 };
    return value > LONGEST ? text_format("%.3g", (double)value) : text_count(value);
}

struct log_scale log_scale_over(double least, double most)
{
    g_assert(least > 0 && least <= most && isfinite(most));
    int low = (int)floor(log10(least)), high = (int)ceil(log10(most));
    return (struct log_scale){low, MAX(high, low + 1)};
}

double log_scale_share(struct log_scale scale, double value)
{
    return (log10(value) - scale.low) / (scale.high - scale.low);
}

static const char *power_markup(int power)
{
    if (power >= 0 && power <= 2)
        return text_format("%.0f", pow(10, power));
    return text_format("10<tspan dy=\"-5\" font-size=\"9\">%s%d</tspan>", power < 0 ? "−" : "", abs(power));
}

void figure_log_ticks(struct figure *figure, struct log_scale scale, bool is_vertical, double from, double to)
{
    enum { MOST_TICKS = 7 };
    const int decades = scale.high - scale.low, step = (decades + MOST_TICKS - 1) / MOST_TICKS;
    for (int power = scale.high; power >= scale.low; power -= step) {
        double at = from + (to - from) * (power - scale.low) / decades;
        if (is_vertical) {
            figure_line(figure, figure->left, at, figure->right, at, true);
            add_markup(figure, figure->left - 5, at + 4, ANCHOR_END, 0, power_markup(power));
        } else {
            figure_line(figure, at, figure->top, at, figure->bottom, true);
            add_markup(figure, at, figure->bottom + LINE_HEIGHT + 2, ANCHOR_MIDDLE, 0, power_markup(power));
        }
    }
}

static GString *next_field(struct figure *figure)
{
    bool starts_row = !figure->csv->len || figure->csv->str[figure->csv->len - 1] == '\n';
    return g_string_append(figure->csv, starts_row ? "" : ",");
}

/* A spreadsheet would run a name such as =cmd() as a formula, unless an apostrophe comes first. */
void csv_text(struct figure *figure, const char *text)
{
    g_autoptr(GString) field = g_string_new(text_escape(text, true));
    g_string_replace(field, "\"", "\"\"", 0);
    g_string_append_printf(next_field(figure), "\"%s%s\"", *text && strchr("=+-@", *text) ? "'" : "",
                           field->str);
}

void csv_number(struct figure *figure, double value, int digits)
{
    GString *csv = next_field(figure);
    if (!isnan(value))
        g_string_append_printf(csv, "%.*g", digits, value);
}

void csv_end_row(struct figure *figure)
{
    g_string_append_c(figure->csv, '\n');
}
