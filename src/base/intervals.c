#include "base/intervals.h"

/* Each interval is its own key in the tree. */
static int by_start(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    const struct interval *x = a, *y = b;
    return (x->start > y->start) - (x->start < y->start);
}

struct interval_map interval_map_new(void)
{
    return (struct interval_map){g_tree_new_full(by_start, NULL, g_free, NULL)};
}

void interval_map_clear(struct interval_map *map, GDestroyNotify free_value)
{
    if (free_value)
        FOR_EACH_INTERVAL(interval, map)
    free_value(interval->value);
    g_clear_pointer(&map->tree, g_tree_destroy);
}

size_t interval_map_count(const struct interval_map *map)
{
    return (size_t)g_tree_nnodes(map->tree);
}

void interval_map_insert(struct interval_map *map, struct interval interval)
{
    g_tree_replace(map->tree, g_memdup2(&interval, sizeof interval), NULL);
}

void interval_map_remove(struct interval_map *map, uint64_t start)
{
    g_tree_remove(map->tree, &(struct interval){.start = start});
}

static const struct interval *interval_of(GTreeNode *node)
{
    return node ? g_tree_node_key(node) : NULL;
}

const struct interval *interval_from(const struct interval_map *map, uint64_t address)
{
    return interval_of(g_tree_lower_bound(map->tree, &(struct interval){.start = address}));
}

/* The last that starts at `address` or earlier. */
static const struct interval *interval_up_to(const struct interval_map *map, uint64_t address)
{
    GTreeNode *after = g_tree_upper_bound(map->tree, &(struct interval){.start = address});
    return interval_of(after ? g_tree_node_previous(after) : g_tree_node_last(map->tree));
}

const struct interval *interval_starting_at(const struct interval_map *map, uint64_t start)
{
    return interval_of(g_tree_lookup_node(map->tree, &(struct interval){.start = start}));
}

const struct interval *interval_holding(const struct interval_map *map, uint64_t address)
{
    const struct interval *interval = interval_up_to(map, address);
    return interval && address - interval->start < interval->size ? interval : NULL;
}

uint64_t interval_distance(const struct interval *interval, uint64_t address)
{
    if (address < interval->start)
        return interval->start - address;
    uint64_t offset = address - interval->start;
    return offset < interval->size ? 0 : offset - interval->size + 1;
}

const struct interval *interval_nearest(const struct interval_map *map, uint64_t address)
{
    const struct interval *below = interval_up_to(map, address), *above = interval_from(map, address);
    if (!below || !above)
        return below ? below : above;
    return interval_distance(below, address) <= interval_distance(above, address) ? below : above;
}

const struct interval *interval_overlapping(const struct interval_map *map, uint64_t start, uint64_t size)
{
    const struct interval *around = interval_holding(map, start), *above = interval_from(map, start);
    if (around)
        return around;
    return above && above->start - start < MAX(size, 1) ? above : NULL;
}

static uint64_t round_up(uint64_t value, uint64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* A wide gap keeps an overrun out of the neighbours, and leaves no doubt which interval it belongs to. The
 * gap falls with the square of the number of live intervals, so that all gaps together never take more than
 * half of the range: the sum of 32 / (64 + n)^2 over all n is about a half. */
static uint64_t gap_for(const struct address_allocator *allocator, size_t live)
{
    uint64_t crowd = 64 + live, room = allocator->end - allocator->start;
    return round_up(room / crowd * 32 / crowd + 1, allocator->alignment);
}

/* The search goes on from where the last one ended, and wraps round at the end of the range. A freed address
 * therefore stays invalid for as long as it can, and a use after its free is seen. */
uint64_t address_allocate(struct address_allocator *allocator, const struct interval_map *taken, size_t live,
                          uint64_t size)
{
    uint64_t gap = gap_for(allocator, live), room = allocator->end - allocator->start;
    if (size > room - 2 * gap)
        return 0;
    uint64_t with_gaps = size + 2 * gap, at = MAX(allocator->next, allocator->start);
    for (int laps = 0; laps < 2;) {
        const struct interval *obstacle = interval_overlapping(taken, at, with_gaps);
        if (at + with_gaps > allocator->end) {
            at = allocator->start;
            laps++;
        } else if (obstacle) {
            at = round_up(obstacle->start + MAX(obstacle->size, 1), allocator->alignment);
        } else {
            allocator->next = round_up(at + gap + MAX(size, 1), allocator->alignment);
            return at + gap;
        }
    }
    return 0;
}
