/* Lists of source lines, each with the weight that an experiment gives it. */
#pragma once

#include "machine.h"

struct weighted_line {
    struct location location;
    double weight;
};

/* Some neighbours in such a list. */
struct line_group {
    const struct weighted_line *lines;
    guint count;
};

GArray *lines_new(void);
/* The lines of the user's source on which an instruction passes the test, in the order of the kernels. */
GArray *lines_with(const GPtrArray *decoded_kernels, bool (*test)(const struct machine_instruction *));
/* Returns the line's entry, which it adds with weight 0 if there is none. */
struct weighted_line *lines_add(GArray *lines, struct location location);
/* The heaviest first. Lines of equal weight keep their order. */
void lines_sort(GArray *lines);
bool line_group_contains(struct line_group group, struct location location);

static inline struct line_group all_of(const GArray *lines)
{
    return (struct line_group){(const struct weighted_line *)(const void *)lines->data, lines->len};
}

static inline struct weighted_line *line_at(const GArray *lines, guint index)
{
    return &g_array_index(lines, struct weighted_line, index);
}
