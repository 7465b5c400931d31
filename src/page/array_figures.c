#include "page/array_figures.h"

#include "page/html.h"
#include "page/transcript.h"

void page_add_array(struct page *page, const struct array_figures *array)
{
    g_string_append_printf(
        page->html,
        "<div class=\"array\">\n<h3>%s <span class=\"dim\">%s</span></h3>\n<div class=\"figures\">\n",
        html_text(array->name), html_text(array->description));
    histogram_figure(page, array->name, array->comparisons, array->comparison_count);
    if (array->grid)
        map_figure(page, array->name, array->grid, &array->of_grid);
    if (array->growth && array->growth->curve_count)
        curve_figure(page, array->growth, growth_words(array->name, "step"));
    if (array->grid)
        profile_figure(page, array->name, array->grid, &array->of_grid);
    g_string_append(page->html,
                    "</div>\n<details><summary>Quantiles, bias and the worst element</summary>\n");
    transcript_begin(page, false);
    histogram_print_figures(array->comparisons, array->comparison_count, array->rank, array->extent);
    transcript_end();
    g_string_append(page->html, "</details>\n</div>\n");
}
