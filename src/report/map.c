#include "report/map.h"

#include "report/terminal.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>

enum { MAX_ROWS = 32, MAX_FOLDED_ROWS = 16, MAX_CELL_WIDTH = 4, FRAME_WIDTH = 3, SHADES = 4 };

/* One direction of the picture. */
struct direction {
    int axis;
    uint64_t extent, stride; /* of that axis */
    uint64_t step;           /* positions along it that a cell covers */
    int cells;
};

struct map {
    int rank;
    bool folded; /* only one axis is long: its cells fill the rows one after another */
    struct direction down, across;
    int label_width, cell_width;
    _Atomic double *cells;
};

static uint64_t divide_up(uint64_t amount, uint64_t parts)
{
    return amount / parts + (amount % parts != 0);
}

/* The longest axis but `taken`; the later one of equals. */
static struct direction longest_axis(int rank, const uint64_t *extent, int taken)
{
    struct direction longest = {.axis = -1, .extent = 1, .stride = 1};
    uint64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; stride *= MAX(extent[axis], 1), axis--)
        if (axis != taken && extent[axis] > longest.extent)
            longest = (struct direction){.axis = axis, .extent = extent[axis], .stride = stride};
    return longest;
}

static void divide(struct direction *direction, uint64_t most_cells)
{
    direction->step = divide_up(direction->extent, most_cells);
    direction->cells = (int)divide_up(direction->extent, direction->step);
}

static void lay_out(struct map *map)
{
    uint64_t room = (uint64_t)(terminal.width - map->label_width - FRAME_WIDTH);
    if (map->folded) {
        uint64_t columns = UINT64_C(1) << (g_bit_storage(room) - 1); /* so that rows start at round indices */
        divide(&map->across, columns * MAX_FOLDED_ROWS);
        map->down.cells = (int)divide_up((uint64_t)map->across.cells, columns);
        map->across.cells = MIN(map->across.cells, (int)columns);
        map->down.step = map->across.step * columns;
    } else {
        divide(&map->down, MAX_ROWS);
        divide(&map->across, room);
    }
    /* A character is half as wide as it is high. */
    int square =
        map->folded || map->across.cells < 8 ? MAX_CELL_WIDTH : (int)(2 * map->across.step / map->down.step);
    map->cell_width = CLAMP(MIN(square, (int)room / map->across.cells), 1, MAX_CELL_WIDTH);
}

struct map *map_new(int rank, const uint64_t *extent)
{
    struct map *map = g_new0(struct map, 1);
    struct direction first = longest_axis(rank, extent, -1), second = longest_axis(rank, extent, first.axis);
    map->rank = rank;
    map->folded = second.axis < 0;
    map->down = first.axis < second.axis ? first : second;
    map->across = first.axis < second.axis ? second : first;
    map->label_width =
        text_width(text_format("%" PRIu64, (map->folded ? map->across : map->down).extent - 1));
    lay_out(map);
    map->cells = g_malloc0_n((size_t)map->down.cells * (size_t)map->across.cells, sizeof *map->cells);
    return map;
}

/* The cell of an element along one direction. Lowers *run to how many elements from there on share it. */
static uint64_t locate(const struct direction *direction, uint64_t index, uint64_t *run)
{
    if (direction->axis < 0)
        return 0;
    uint64_t position = index / direction->stride % direction->extent, cell = position / direction->step;
    uint64_t end = MIN((cell + 1) * direction->step, direction->extent);
    *run = MIN(*run, (end - position) * direction->stride - index % direction->stride);
    return cell;
}

void map_add(void *context, uint64_t first, const double *errors, size_t count)
{
    struct map *map = context;
    for (uint64_t at = 0, run; at < count; at += run) {
        run = count - at;
        uint64_t row = locate(&map->down, first + at, &run), column = locate(&map->across, first + at, &run);
        _Atomic double *cell = &map->cells[row * (uint64_t)map->across.cells + column];
        double largest = 0;
        for (uint64_t i = at; i < at + run; i++)
            largest = errors[i] > largest ? errors[i] : largest;
        for (double seen = *cell; largest > seen && !atomic_compare_exchange_weak(cell, &seen, largest);)
            continue;
    }
}

/* The largest error of each shade: even steps over a narrow range, else even ratios. */
struct shading {
    double edge[SHADES];
    bool mismatch;
};

static struct shading choose_shading(const struct map *map)
{
    struct shading shading = {0};
    double least = INFINITY, most = 0;
    for (int i = 0; i < map->down.cells * map->across.cells; i++) {
        double error = map->cells[i];
        shading.mismatch |= isinf(error);
        if (error > 0 && isfinite(error)) {
            least = fmin(least, error);
            most = fmax(most, error);
        }
    }
    for (int shade = 0; shade < SHADES && most > 0; shade++) {
        double below = (double)(SHADES - 1 - shade) / SHADES;
        shading.edge[shade] =
            most / least < 100 ? most * (1 - below) : most * pow(least, below) / pow(most, below);
    }
    return shading;
}

static const char *shade_text(const struct shading *shading, double error, int width)
{
    static const char *const marks[2][SHADES + 1] = {{".", ":", "*", "#", "X"}, {"░", "▒", "▓", "█", "X"}};
    static const enum style styles[] = {STYLE_ACCENT, STYLE_ACCENT, STYLE_WARNING, STYLE_WARNING, STYLE_BAD};
    int shade = 0;
    while (shade < SHADES && error > shading->edge[shade])
        shade++;
    const char *text = "";
    for (int i = 0; i < width; i++)
        text = text_format("%s%s", text, error > 0 ? marks[terminal.utf8][shade] : " ");
    return error > 0 ? styled(styles[shade], text) : text;
}

static const char *axes_text(const struct map *map)
{
    if (map->folded)
        return text_format("%s a cell, row after row", text_counted(map->across.step, "element", "elements"));
    return text_format("axis %d down, axis %d across, %" PRIu64 "x%" PRIu64 " a cell%s", map->down.axis,
                       map->across.axis, map->down.step, map->across.step,
                       map->rank > 2 ? ", the worst along the other axes" : "");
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

static void print_rows(const struct map *map, const struct shading *shading)
{
    const char *side = styled(STYLE_DIM, terminal.utf8 ? "│" : "|");
    const char *last = text_format("%" PRIu64, map->across.extent - 1);
    int width = map->across.cells * map->cell_width;
    if (!map->folded)
        printf("%*s  0%*s\n", map->label_width, "", MAX(width - 1, text_width(last) + 1), last);
    for (int row = 0; row < map->down.cells; row++) {
        printf("%*" PRIu64 " %s", map->label_width, (uint64_t)row * map->down.step, side);
        for (int column = 0; column < map->across.cells; column++)
            fputs(shade_text(shading, map->cells[row * map->across.cells + column], map->cell_width), stdout);
        puts(side);
    }
}

void map_finish(struct map *map, const struct comparison *comparison)
{
    double scale = comparison->stats->scale;
    const char *measure = text_format("%s, %s", comparison_title(comparison),
                                      scale > 0 ? "error rel. to max" : "absolute error");
    struct shading shading = choose_shading(map);
    if (shading.edge[SHADES - 1] == 0 && !shading.mismatch) {
        print_wrapped(0, text_format("%s: none anywhere", measure));
    } else {
        print_wrapped(0, text_format("%s; %s", measure, axes_text(map)));
        print_rows(map, &shading);
        print_legend(&shading, scale > 0 ? scale : 1);
    }
    map_free(map);
}

void map_free(struct map *map)
{
    g_free((void *)map->cells);
    g_free(map);
}
