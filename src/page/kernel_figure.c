#include "page/figure.h"
#include "page/figures.h"

#include "base/text.h"
#include "report/kernel_table.h"
#include "result/kernel.h"

#include <math.h>

enum { MOST_BARS = 60, PITCH = 20, BAR_HEIGHT = 12, NAME_ROOM = 150, LONGEST_NAME = 22, STUB = 6 };

static void add_csv(struct figure *figure, const GPtrArray *kernels)
{
    static const char *const headings[] = {"kernel", "launches", "max ULP", "error rel. to max"};
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        csv_text(figure, headings[i]);
    csv_end_row(figure);
    for (guint i = 0; i < kernels->len; i++) {
        const struct kernel_result *kernel = kernels->pdata[i];
        csv_text(figure, kernel->name);
        csv_number(figure, kernel->launches, WHOLE_DIGITS);
        csv_number(figure, kernel->measured_launches ? kernel->own_error.max_ulp : NAN, ERROR_DIGITS);
        csv_number(figure, kernel->measured_launches ? kernel->worst_error : NAN, ERROR_DIGITS);
        csv_end_row(figure);
    }
}

static void draw_kernel(struct figure *figure, const struct kernel_result *kernel, double y,
                        struct log_scale scale)
{
    const double error = kernel->worst_error, room = figure->right - figure->left - STUB;
    figure_text(figure, figure->left - 5, y + 4, ANCHOR_END, 0,
                text_clipped(text_escape(kernel_short_name(kernel->name), true), LONGEST_NAME));
    if (error > 0 && isfinite(error)) {
        figure_box(figure, figure->left, y - BAR_HEIGHT / 2.0, STUB + room * log_scale_share(scale, error),
                   BAR_HEIGHT, series_colour(0), text_format("%s: %s", kernel->name, text_error(error)));
        return;
    }
    const char *instead = error > 0 ? "NaN or inf" : "no error";
    figure_text(figure, figure->left + 5, y + 4, ANCHOR_START, 0,
                kernel->measured_launches ? instead : "not measured");
}

void kernel_figure(struct page *page, const GPtrArray *kernels)
{
    const guint shown = MIN(kernels->len, MOST_BARS);
    double least = INFINITY, most = 0;
    for (guint i = 0; i < shown; i++) {
        double error = ((const struct kernel_result *)kernels->pdata[i])->worst_error;
        if (error > 0 && isfinite(error)) {
            least = fmin(least, error);
            most = fmax(most, error);
        }
    }
    if (most == 0)
        return;
    const struct log_scale scale = log_scale_over(least, most);
    struct figure figure =
        figure_begin(shown < kernels->len ? text_format("The own error of the first %u kernels", shown)
                                          : "Each kernel's own error");
    figure.left = NAME_ROOM;
    figure.right -= STUB;
    figure.bottom = figure.top + PITCH * shown;
    figure_log_ticks(&figure, scale, false, figure.left + STUB, figure.right);
    for (guint i = 0; i < shown; i++)
        draw_kernel(&figure, kernels->pdata[i], figure.top + PITCH * (i + 0.5), scale);
    figure_axes(&figure, "error in one launch, rel. to max", figure.bottom + 2 * LINE_HEIGHT + 4, "");
    add_csv(&figure, kernels);
    figure_end(&figure, page, "kernels", figure.bottom + 3 * LINE_HEIGHT);
}
