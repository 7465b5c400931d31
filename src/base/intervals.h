/* Ranges of addresses that do not overlap, each with a value, and the policy by which new ones are placed. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct interval {
    uint64_t start, size;
    void *value;
};

struct interval_map {
    GTree *tree;
};

/* Hands out addresses in [start, end), each a multiple of `alignment`. It starts with `next` at zero. */
struct address_allocator {
    uint64_t start, end, alignment;
    uint64_t next;
};

struct interval_map interval_map_new(void);
/* `free_value` may be NULL. */
void interval_map_clear(struct interval_map *map, GDestroyNotify free_value);
size_t interval_map_count(const struct interval_map *map);
/* Takes the place of an interval with the same start. */
void interval_map_insert(struct interval_map *map, struct interval interval);
void interval_map_remove(struct interval_map *map, uint64_t start);

/* These return NULL if there is none. An interval stays where it is until it is removed. */
const struct interval *interval_holding(const struct interval_map *map, uint64_t address);
const struct interval *interval_starting_at(const struct interval_map *map, uint64_t start);
const struct interval *interval_nearest(const struct interval_map *map, uint64_t address);
const struct interval *interval_overlapping(const struct interval_map *map, uint64_t start, uint64_t size);
/* The first that starts at `address` or later. */
const struct interval *interval_from(const struct interval_map *map, uint64_t address);

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the name
#define FOR_EACH_INTERVAL(interval, map) \
    for (const struct interval *interval = interval_from(map, 0); interval; \
         (interval) = interval_from(map, (interval)->start + 1))
// NOLINTEND(bugprone-macro-parentheses)

/* The number of bytes by which an address misses an interval; 0 if it lies inside. */
uint64_t interval_distance(const struct interval *interval, uint64_t address);

/* An address for `size` bytes that is far from all of `taken`, which holds `live` of this allocator's
 * intervals; or 0 if there is no room. The caller inserts the new interval. */
uint64_t address_allocate(struct address_allocator *allocator, const struct interval_map *taken, size_t live,
                          uint64_t size);
