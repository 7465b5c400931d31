#include "report/error_grid.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>

static uint64_t divide_up(uint64_t amount, uint64_t parts)
{
    return amount / parts + (amount % parts != 0);
}

static struct grid_axis axis_at(int rank, const uint64_t *extent, int axis)
{
    uint64_t stride = 1;
    for (int later = axis + 1; later < rank; later++)
        stride *= MAX(extent[later], 1);
    return (struct grid_axis){.axis = axis, .extent = extent[axis], .stride = stride};
}

/* The longest axis but `taken`; the later one of equals. */
static struct grid_axis longest_axis(int rank, const uint64_t *extent, int taken)
{
    struct grid_axis longest = {.axis = -1, .extent = 1, .stride = 1};
    for (int axis = rank - 1; axis >= 0; axis--)
        if (axis != taken && extent[axis] > longest.extent)
            longest = axis_at(rank, extent, axis);
    return longest;
}

static struct error_grid choose_axes(int rank, const uint64_t *extent)
{
    struct grid_axis first = longest_axis(rank, extent, -1), second = longest_axis(rank, extent, first.axis);
    return (struct error_grid){.folded = second.axis < 0,
                               .down = first.axis < second.axis ? first : second,
                               .across = first.axis < second.axis ? second : first};
}

uint64_t error_grid_last_label(int rank, const uint64_t *extent)
{
    struct error_grid grid = choose_axes(rank, extent);
    return (grid.folded ? grid.across : grid.down).extent - 1;
}

static void divide(struct grid_axis *axis, int most_cells)
{
    axis->step = divide_up(axis->extent, (uint64_t)most_cells);
    axis->cells = (int)divide_up(axis->extent, axis->step);
}

static void fold(struct error_grid *grid, struct grid_room room)
{
    int columns = 1 << (g_bit_storage((gulong)room.columns) - 1); /* so that rows start at round indices */
    divide(&grid->across, columns * room.folded_rows);
    grid->down.cells = (grid->across.cells + columns - 1) / columns;
    grid->across.cells = MIN(grid->across.cells, columns);
    grid->down.step = grid->across.step * (uint64_t)columns;
}

struct error_grid *error_grid_new(int rank, const uint64_t *extent, struct grid_room room)
{
    struct error_grid grid = choose_axes(rank, extent);
    if (grid.folded) {
        fold(&grid, room);
    } else {
        divide(&grid.down, room.rows);
        divide(&grid.across, room.columns);
    }
    grid.cells = g_malloc0_n((size_t)grid.down.cells * (size_t)grid.across.cells, sizeof *grid.cells);
    grid.profiles = g_new(struct profile, (size_t)rank);
    for (int axis = 0; axis < rank; axis++) {
        if (extent[axis] < 2 || axis == grid.down.axis || axis == grid.across.axis)
            continue;
        struct profile *profile = &grid.profiles[grid.profile_count++];
        profile->along = axis_at(rank, extent, axis);
        divide(&profile->along, room.profile_cells);
        profile->cells = g_malloc0_n((size_t)profile->along.cells, sizeof *profile->cells);
    }
    return g_memdup2(&grid, sizeof grid);
}

void error_grid_free(struct error_grid *grid)
{
    for (int i = 0; i < grid->profile_count; i++)
        g_free((void *)grid->profiles[i].cells);
    g_free(grid->profiles);
    g_free((void *)grid->cells);
    g_free(grid);
}

/* The cell of an element along one axis. Lowers *run to how many elements from there on share it. */
static uint64_t locate(const struct grid_axis *axis, uint64_t index, uint64_t *run)
{
    if (axis->axis < 0)
        return 0;
    uint64_t position = index / axis->stride % axis->extent, cell = position / axis->step;
    uint64_t end = MIN((cell + 1) * axis->step, axis->extent);
    *run = MIN(*run, (end - position) * axis->stride - index % axis->stride);
    return cell;
}

static void raise_cell(_Atomic double *cell, const double *errors, uint64_t count)
{
    double largest = 0;
    for (uint64_t i = 0; i < count; i++)
        largest = errors[i] > largest ? errors[i] : largest;
    for (double seen = *cell; largest > seen && !atomic_compare_exchange_weak(cell, &seen, largest);)
        continue;
}

/* A short axis is often the last, where each element has another cell than the one before. So only the first
 * element is located, and the walk then goes from cell to cell without dividing. */
static void add_to_profile(struct profile *profile, uint64_t first, const double *errors, size_t count)
{
    const struct grid_axis *along = &profile->along;
    uint64_t run = count, cell = locate(along, first, &run);
    for (uint64_t at = 0; at < count;) {
        raise_cell(&profile->cells[cell], errors + at, run);
        at += run;
        cell = cell + 1 < (uint64_t)along->cells ? cell + 1 : 0;
        run = MIN(count - at, MIN(along->step, along->extent - cell * along->step) * along->stride);
    }
}

void error_grid_add(void *context, uint64_t first, const double *errors, size_t count)
{
    struct error_grid *grid = context;
    for (uint64_t at = 0, run; at < count; at += run) {
        run = count - at;
        uint64_t row = locate(&grid->down, first + at, &run),
                 column = locate(&grid->across, first + at, &run);
        raise_cell(&grid->cells[row * (uint64_t)grid->across.cells + column], errors + at, run);
    }
    for (int i = 0; i < grid->profile_count; i++)
        add_to_profile(&grid->profiles[i], first, errors, count);
}

struct error_range {
    double least, most; /* of the finite errors above 0 */
    bool mismatch;
};

static void widen(struct error_range *range, const _Atomic double *cells, int count)
{
    for (int i = 0; i < count; i++) {
        double error = cells[i];
        range->mismatch |= isinf(error);
        if (error > 0 && isfinite(error)) {
            range->least = fmin(range->least, error);
            range->most = fmax(range->most, error);
        }
    }
}

static struct error_range range_of_profiles(const struct error_grid *grid)
{
    struct error_range range = {.least = INFINITY};
    for (int i = 0; i < grid->profile_count; i++)
        widen(&range, grid->profiles[i].cells, grid->profiles[i].along.cells);
    return range;
}

/* The shades are even steps over a narrow range, and else even ratios. */
static struct shading shading_over(struct error_range range, int count)
{
    g_assert(count <= MOST_SHADES);
    struct shading shading = {.count = count, .mismatch = range.mismatch};
    const double least = range.least, most = range.most;
    for (int shade = 0; shade < count && most > 0; shade++) {
        double below = (double)(count - 1 - shade) / count;
        shading.edge[shade] =
            most / least < 100 ? most * (1 - below) : most * pow(least, below) / pow(most, below);
    }
    return shading;
}

struct shading error_grid_shading(const struct error_grid *grid, int count)
{
    struct error_range range = range_of_profiles(grid);
    widen(&range, grid->cells, grid->down.cells * grid->across.cells);
    return shading_over(range, count);
}

struct shading profiles_shading(const struct error_grid *grid, int count)
{
    return shading_over(range_of_profiles(grid), count);
}

int shade_of(const struct shading *shading, double error)
{
    int shade = 0;
    while (shade < shading->count && error > shading->edge[shade])
        shade++;
    return shade;
}

bool shading_is_blank(const struct shading *shading)
{
    return shading->edge[shading->count - 1] == 0 && !shading->mismatch;
}

double error_grid_scale(const struct plotted_comparison *comparison)
{
    return comparison->stats->scale > 0 ? comparison->stats->scale : 1;
}

const char *error_grid_measure(const struct plotted_comparison *comparison)
{
    return text_format("%s, %s", comparison_title(comparison),
                       comparison->stats->scale > 0 ? "error rel. to max" : "absolute error");
}

const char *error_grid_layout(const struct error_grid *grid)
{
    if (grid->folded)
        return text_format("%s a cell, row after row",
                           text_counted(grid->across.step, "element", "elements"));
    return text_format("axis %d down, axis %d across, %" PRIu64 "x%" PRIu64 " a cell%s", grid->down.axis,
                       grid->across.axis, grid->down.step, grid->across.step,
                       grid->profile_count ? ", the worst along the other axes" : "");
}

bool profile_is_even(const struct profile *profile)
{
    enum { ABOUT_EVEN = 4 }; /* the ratio of the largest error to the least */
    double least = INFINITY, most = 0;
    for (int cell = 0; cell < profile->along.cells; cell++) {
        least = fmin(least, profile->cells[cell]);
        most = fmax(most, profile->cells[cell]);
    }
    return most <= ABOUT_EVEN * least;
}

const char *profile_summary(const struct profile *profile)
{
    if (profile_is_even(profile))
        return "about even";
    const struct grid_axis *along = &profile->along;
    int worst = 0;
    for (int cell = 0; cell < along->cells; cell++)
        worst = profile->cells[cell] > profile->cells[worst] ? cell : worst;
    double next = 0;
    for (int cell = 0; cell < along->cells; cell++)
        next = cell == worst ? next : fmax(next, profile->cells[cell]);
    uint64_t first = (uint64_t)worst * along->step, last = MIN(first + along->step, along->extent) - 1;
    const char *place = first == last ? text_format("index %" PRIu64, first)
                                      : text_format("indices %" PRIu64 " to %" PRIu64, first, last);
    if (next == 0)
        return text_format("only at %s", place);
    const double ratio = profile->cells[worst] / next;
    return isfinite(ratio) ? text_format("largest at %s, %s times the next", place, text_error(ratio))
                           : text_format("a mismatch at %s", place);
}
