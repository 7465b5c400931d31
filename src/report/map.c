#include "report/map.h"

#include "report/terminal.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_ROWS = 32, MAX_FOLDED_ROWS = 16, MAX_CELL_WIDTH = 4, FRAME_WIDTH = 3, SHADES = 4 };
enum { PROFILE_WIDTH = 32 };

static int label_width(uint64_t last_label)
{
    return text_width(text_format("%" PRIu64, last_label));
}

struct error_grid *map_new(int rank, const uint64_t *extent)
{
    int columns = terminal.width - label_width(error_grid_last_label(rank, extent)) - FRAME_WIDTH;
    return error_grid_new(rank, extent,
                          (struct grid_room){MAX_ROWS, MAX_FOLDED_ROWS, columns, PROFILE_WIDTH});
}

/* A character is half as wide as it is high. */
static int cell_width(const struct error_grid *grid, int room)
{
    bool has_no_shape = grid->folded || grid->across.cells < 8;
    uint64_t square = has_no_shape ? MAX_CELL_WIDTH : 2 * grid->across.step / grid->down.step;
    return (int)CLAMP(MIN(square, (uint64_t)(room / grid->across.cells)), 1, MAX_CELL_WIDTH);
}

static const char *shade_text(const struct shading *shading, double error, int width)
{
    static const char *const marks[2][SHADES + 1] = {{".", ":", "*", "#", "X"}, {"░", "▒", "▓", "█", "X"}};
    static const enum style styles[] = {STYLE_ACCENT, STYLE_ACCENT, STYLE_WARNING, STYLE_WARNING, STYLE_BAD};
    int shade = shade_of(shading, error);
    const char *text = "";
    for (int i = 0; i < width; i++)
        text = text_format("%s%s", text, error > 0 ? marks[terminal.utf8][shade] : " ");
    return error > 0 ? styled(styles[shade], text) : text;
}

static void print_legend(const struct shading *shading, double scale)
{
    const char *phrases[SHADES + 3] = {"blank: none"};
    int count = 1;
    for (int shade = 0; shade < SHADES && shading->edge[shade] > 0; shade++)
        phrases[count++] = text_format("%s <= %s", shade_text(shading, shading->edge[shade], 2),
                                       text_error(shading->edge[shade] / scale));
    if (shading->mismatch)
        phrases[count] = text_format("%s NaN, inf or unlike", shade_text(shading, INFINITY, 1));
    print_phrases(0, "   ", phrases);
}

static void print_rows(const struct error_grid *grid, const struct shading *shading)
{
    const char *side = styled(STYLE_DIM, terminal.utf8 ? "│" : "|");
    const char *last = text_format("%" PRIu64, grid->across.extent - 1);
    const int margin = label_width((grid->folded ? grid->across : grid->down).extent - 1);
    const int width = cell_width(grid, terminal.width - margin - FRAME_WIDTH);
    if (!grid->folded)
        printf("%*s  0%*s\n", margin, "", MAX(grid->across.cells * width - 1, text_width(last) + 1), last);
    for (int row = 0; row < grid->down.cells; row++) {
        printf("%*" PRIu64 " %s", margin, (uint64_t)row * grid->down.step, side);
        for (int column = 0; column < grid->across.cells; column++)
            fputs(shade_text(shading, grid->cells[row * grid->across.cells + column], width), stdout);
        puts(side);
    }
}

static void print_profile(const struct profile *profile, const struct shading *shading)
{
    const char *strip = "";
    for (int cell = 0; cell < profile->along.cells; cell++)
        strip = text_format(
            "%s%s", strip,
            shade_text(shading, profile->cells[cell], MIN(PROFILE_WIDTH / profile->along.cells, 2)));
    const char *phrases[] = {
        text_format("along axis %d, 0 to %" PRIu64 ":", profile->along.axis, profile->along.extent - 1),
        text_format("[%s]", strip), profile_summary(profile), NULL};
    print_phrases(0, " ", phrases);
}

void map_finish(struct error_grid *grid, const struct plotted_comparison *comparison)
{
    struct shading shading = error_grid_shading(grid, SHADES);
    if (shading_is_blank(&shading)) {
        print_wrapped(0, text_format("%s: none anywhere", error_grid_measure(comparison)));
    } else {
        print_wrapped(0, text_format("%s; %s", error_grid_measure(comparison), error_grid_layout(grid)));
        print_rows(grid, &shading);
        for (int i = 0; i < grid->profile_count; i++)
            print_profile(&grid->profiles[i], &shading);
        print_legend(&shading, error_grid_scale(comparison));
    }
    error_grid_free(grid);
}
