/* A plot in SVG, with its numbers as CSV. The SVG stands alone, black on white, when the page's script saves
 * it; within the page its text and lines take the page's colour. The texts that these take are raw. */
#pragma once

#include "page/page.h"

#include <stdint.h>

enum { FIGURE_WIDTH = 420, FIGURE_HEIGHT = 330, FONT_SIZE = 12, LINE_HEIGHT = 16 };

struct figure {
    GString *svg, *csv;
    double left, right, top, bottom; /* the edges of the plotting area */
};

/* Draws the title, and leaves the usual margins. */
struct figure figure_begin(const char *title);
/* Adds it to the page, and frees it. `name` names the saved files. */
void figure_end(struct figure *figure, struct page *page, const char *name, double height);

enum anchor { ANCHOR_START, ANCHOR_MIDDLE, ANCHOR_END };

/* The text's baseline passes through (x, y), turned anticlockwise by `degrees`. */
void figure_text(struct figure *figure, double x, double y, enum anchor anchor, int degrees,
                 const char *text);
/* `tip`, which may be NULL, appears under the pointer. */
void figure_box(struct figure *figure, double x, double y, double width, double height, const char *colour,
                const char *tip);
/* A thin line, which is faint if it belongs to the grid. */
void figure_line(struct figure *figure, double x1, double y1, double x2, double y2, bool is_grid);
/* The frame of the plotting area, with a label at its left and one whose baseline is at `x_label_y`. */
void figure_axes(struct figure *figure, const char *x_label, double x_label_y, const char *y_label);
/* Names the series in rows above the plotting area, which it moves down. */
void figure_legend(struct figure *figure, const char *const *names, int count);
/* Colours that stay apart in both themes, and for colour-blind readers. */
const char *series_colour(int series);

/* The distance between the ticks of a linear axis: 1, 2 or 5 times a power of ten. */
uint64_t tick_interval(uint64_t range);
const char *tick_label(uint64_t value);

/* A logarithmic scale from one power of ten to another. */
struct log_scale {
    int low, high;
};

/* The least scale that holds these positive, finite values. */
struct log_scale log_scale_over(double least, double most);
/* From 0 at the low end to 1 at the high one. */
double log_scale_share(struct log_scale scale, double value);
/* Draws the labels and grid lines of a scale that runs from the coordinate `from` to `to`. */
void figure_log_ticks(struct figure *figure, struct log_scale scale, bool is_vertical, double from,
                      double to);

/* These add a field to the last row of the CSV. A NaN is an empty one. */
void csv_text(struct figure *figure, const char *text);
void csv_number(struct figure *figure, double value, int digits);
void csv_end_row(struct figure *figure);
