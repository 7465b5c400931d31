#include "budget/selection.h"

#include "base/splitmix.h"

#include <math.h>

/* Setting an excerpt up, and waiting for the device. */
static const double SECONDS_A_LAUNCH = 5e-3;

enum {
    LAUNCHES_A_SECOND =
        10,            /* for each kernel, however little they cost; past that, more blocks are worth more */
    FEWEST_BLOCKS = 8, /* for the checks, since races between blocks need neighbours */
    OVERDRAFT = 4,
};

/* The events of each kernel's launches. */
static GPtrArray *launches_by_kernel(const struct trace *trace)
{
    GPtrArray *kernels = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (unsigned kernel = 0; kernel < trace->kernel_count; kernel++)
        g_ptr_array_add(kernels, g_array_new(FALSE, FALSE, sizeof(size_t)));
    for (size_t at = 0; at < trace->events->len; at++)
        if (trace_event(trace, at)->kind == EVENT_LAUNCH)
            g_array_append_val(kernels->pdata[trace_kernel_of(trace, &trace_event(trace, at)->launch)], at);
    return kernels;
}

/* One from each of `count` equal parts. A fixed place in the part could miss every other step of a time loop.
 */
static guint place_in_part(guint part, guint count, guint launches)
{
    if (part == 0 || part + 1 == count)
        return part == 0 ? 0 : launches - 1;
    uint64_t begin = (uint64_t)part * launches / count, end = (uint64_t)(part + 1) * launches / count;
    return (guint)(begin + scramble(part) % (end - begin));
}

static void select_of_kernel(const struct trace *trace, const GArray *launches, double seconds_a_thread,
                             bool insists, double seconds, GHashTable *chosen)
{
    const struct launch *first = &trace_event(trace, g_array_index(launches, size_t, 0))->launch;
    double seconds_a_block = seconds_a_thread * (double)launch_block_size(first);
    if (!insists && seconds_a_block > OVERDRAFT * MAX(seconds, 1))
        return;
    double least = SECONDS_A_LAUNCH + seconds_a_block * (double)MIN(FEWEST_BLOCKS, launch_block_count(first));
    double most_launches = MAX(2, ceil(LAUNCHES_A_SECOND * seconds));
    double fewest_launches = 2 * least <= MAX(seconds, 0.1) ? 2 : 1;
    guint count = (guint)MIN(CLAMP(seconds / least, fewest_launches, most_launches), launches->len);
    for (guint part = 0; part < count; part++) {
        size_t at = g_array_index(launches, size_t, place_in_part(part, count, launches->len));
        const struct launch *launch = &trace_event(trace, at)->launch;
        double each = seconds_a_thread * (double)launch_block_size(launch);
        double fewest = CLAMP(OVERDRAFT * MAX(seconds, 0.1) / each, 1, FEWEST_BLOCKS);
        double blocks = MIN(MAX(seconds / count / each, fewest), (double)launch_block_count(launch));
        g_hash_table_insert(chosen, GSIZE_TO_POINTER(at), GSIZE_TO_POINTER((size_t)blocks));
    }
}

/* Half of the time goes to the kernels in equal shares, and half by how much of the run each is. */
GHashTable *select_launches(const struct trace *trace, const struct kernel_cost *costs, unsigned precision,
                            double seconds)
{
    GHashTable *chosen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) kernels = launches_by_kernel(trace);
    double launched_kernels = 0, all_launches = 0;
    for (guint kernel = 0; kernel < kernels->len; kernel++) {
        launched_kernels += ((const GArray *)kernels->pdata[kernel])->len > 0;
        all_launches += ((const GArray *)kernels->pdata[kernel])->len;
    }
    for (guint kernel = 0; kernel < kernels->len; kernel++) {
        const GArray *launches = kernels->pdata[kernel];
        double share = (1 / launched_kernels + launches->len / all_launches) / 2;
        if (launches->len)
            select_of_kernel(trace, launches, excerpt_seconds(&costs[kernel], precision), precision == 0,
                             share * seconds, chosen);
    }
    return chosen;
}

/* Adds those of the blocks [first, first + count) that come after all so far, and exist. */
static void add_stretch(GArray *blocks, uint64_t first, uint64_t count, uint64_t all)
{
    uint64_t next = blocks->len ? g_array_index(blocks, uint64_t, blocks->len - 1) + 1 : 0;
    for (uint64_t block = MAX(first, next); block < MIN(first + count, all); block++)
        g_array_append_val(blocks, block);
}

GArray *select_stretch(const struct launch *launch, const struct machine_kernel *decoded, uint64_t count,
                       uint64_t seed)
{
    GArray *blocks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t all = launch_block_count(launch);
    add_stretch(blocks, decoded->has_polling ? 0 : scramble(seed) % (all - count + 1), count, all);
    return blocks;
}

GArray *select_blocks(const struct launch *launch, const struct machine_kernel *decoded, uint64_t count,
                      uint64_t seed)
{
    uint64_t all = launch_block_count(launch), row = launch->grid[0], plane = row * launch->grid[1];
    if (count == all || count < 2 || decoded->has_polling)
        return select_stretch(launch, decoded, count, seed);
    uint64_t rows = MIN(launch->grid[1], 2), planes = MIN(launch->grid[2], 2),
             at_each_end = MAX(count / 8, 1);
    uint64_t width = MAX((count - 2 * at_each_end) / (rows * planes), 2);
    if (width >= row) {
        width *= rows;
        rows = 1;
    }
    uint64_t extent = (planes - 1) * plane + (rows - 1) * row + width;
    uint64_t corner = extent < all ? scramble(seed) % (all - extent + 1) : 0;

    GArray *blocks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    add_stretch(blocks, 0, at_each_end, all);
    for (uint64_t z = 0; z < planes; z++)
        for (uint64_t y = 0; y < rows; y++)
            add_stretch(blocks, corner + z * plane + y * row, width, all);
    add_stretch(blocks, all - at_each_end, at_each_end, all);
    return blocks;
}

/* A stretch from each of some equal parts of the grid. A fixed place in the part could fall on the same edge
 * of every row. */
GArray *select_spread(const struct launch *launch, uint64_t count)
{
    enum { MOST_PARTS = 16 };
    GArray *blocks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t all = launch_block_count(launch), parts = count == all ? 1 : MIN(count, MOST_PARTS);
    for (uint64_t part = 0; part < parts; part++)
        add_stretch(blocks, part * (all / parts) + scramble(part) % (all / parts - count / parts + 1),
                    count / parts, all);
    return blocks;
}
