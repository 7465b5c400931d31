#include "report/chart.h"

#include "report/terminal.h"

#include <math.h>

enum { HEIGHT = 12, LABEL_WIDTH = 8, MAX_COLUMNS_A_STEP = 6, OVERLAP = '*' };
/* Rows from the top: infinite errors, the scale, and no error. */
enum { ROW_INFINITE, ROW_TOP, ROW_BOTTOM = ROW_TOP + HEIGHT - 1, ROW_ZERO, ROW_COUNT };

struct chart {
    const uint64_t *steps;
    size_t step_count;
    double low, high; /* log10 of the errors on the bottom and top rows */
    int width;
    char *marks[ROW_COUNT];
};

static void choose_scale(struct chart *chart, const struct curve *curves, int curve_count)
{
    chart->low = INFINITY;
    chart->high = -INFINITY;
    for (int curve = 0; curve < curve_count; curve++) {
        for (size_t i = 0; i < chart->step_count; i++) {
            double power = log10(curves[curve].errors[i]);
            if (isfinite(power)) {
                chart->low = fmin(chart->low, power);
                chart->high = fmax(chart->high, power);
            }
        }
    }
    /* At least a decade, so that noise does not look like growth. */
    double margin = isfinite(chart->high) ? fmax(0, 1 - (chart->high - chart->low)) / 2 : 0;
    chart->low -= margin;
    chart->high += margin;
}

static int row_of(const struct chart *chart, double error)
{
    if (error <= 0 || isinf(error))
        return error <= 0 ? ROW_ZERO : ROW_INFINITE;
    return ROW_TOP + (int)round((chart->high - log10(error)) / (chart->high - chart->low) * (HEIGHT - 1));
}

static int column_of(const struct chart *chart, size_t index)
{
    double first = (double)chart->steps[0], range = (double)chart->steps[chart->step_count - 1] - first;
    double along = range > 0 ? ((double)chart->steps[index] - first) / range : 0;
    return (int)round(CLAMP(along, 0, 1) * (chart->width - 1));
}

static void plot(struct chart *chart, const struct curve *curve)
{
    double largest = NAN;
    for (size_t i = 0; i < chart->step_count; i++) {
        int column = column_of(chart, i);
        largest = fmax(largest, curve->errors[i]);
        if (isnan(largest) || (i + 1 < chart->step_count && column_of(chart, i + 1) == column))
            continue;
        char *mark = &chart->marks[row_of(chart, largest)][column];
        *mark = (char)(*mark == ' ' ? curve->mark : OVERLAP);
        largest = NAN;
    }
}

static const char *row_label(const struct chart *chart, int row)
{
    if (row == ROW_INFINITE || row == ROW_ZERO)
        return row == ROW_ZERO ? "0" : "NaN, inf";
    if (row != ROW_BOTTOM && (row - ROW_TOP) % 4 != 0)
        return "";
    return text_format("%.1e",
                       pow(10, chart->high - (chart->high - chart->low) * (row - ROW_TOP) / (HEIGHT - 1)));
}

static void print_rows(struct chart *chart)
{
    for (int row = 0; row < ROW_COUNT; row++) {
        const char *marks = g_strchomp(chart->marks[row]);
        bool on_scale = row >= ROW_TOP && row <= ROW_BOTTOM && isfinite(chart->high);
        if (on_scale || *marks)
            printf("%*s %s%s\n", LABEL_WIDTH, row_label(chart, row), terminal.utf8 ? "│" : "|",
                   styled(STYLE_ACCENT, marks));
    }
    printf("%*s %s", LABEL_WIDTH, "", terminal.utf8 ? "└" : "+");
    for (int column = 0; column < chart->width; column++)
        fputs(terminal.utf8 ? "─" : "-", stdout);
    const char *first = text_count(chart->steps[0]), *last = text_count(chart->steps[chart->step_count - 1]);
    printf("\n%*s  %s", LABEL_WIDTH, "step", first);
    if (chart->step_count > 1)
        printf(" %*s", MAX(0, chart->width - text_width(first) - 1), last);
    putchar('\n');
}

void growth_clear(struct growth *growth)
{
    g_free(growth->steps);
    g_free(growth->errors);
}

void chart_print(const struct growth *growth)
{
    const struct curve *curves = growth->curves;
    const int curve_count = growth->curve_count;
    struct chart chart = {.steps = growth->steps, .step_count = growth->step_count};
    chart.width = (int)MIN((size_t)terminal.width - LABEL_WIDTH - 2, chart.step_count * MAX_COLUMNS_A_STEP);
    for (int row = 0; row < ROW_COUNT; row++)
        chart.marks[row] = g_strnfill((gsize)chart.width, ' ');
    choose_scale(&chart, curves, curve_count);
    g_autofree const char **legend = g_new0(const char *, (gsize)curve_count + 2);
    for (int curve = 0; curve < curve_count; curve++) {
        plot(&chart, &curves[curve]);
        legend[curve] = text_format("%c %s", curves[curve].mark, curves[curve].name);
    }
    legend[curve_count] = curve_count > 1 ? "* several" : NULL;
    print_rows(&chart);
    print_phrases(LABEL_WIDTH + 2, "   ", legend);
    for (int row = 0; row < ROW_COUNT; row++)
        g_free(chart.marks[row]);
}
