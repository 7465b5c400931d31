#include "explain/lines.h"

GArray *lines_new(void)
{
    return g_array_new(false, false, sizeof(struct weighted_line));
}

struct weighted_line *lines_add(GArray *lines, struct location location)
{
    for (guint i = 0; i < lines->len; i++)
        if (location_equal(line_at(lines, i)->location, location))
            return line_at(lines, i);
    struct weighted_line line = {.location = location};
    g_array_append_val(lines, line);
    return line_at(lines, lines->len - 1);
}

GArray *lines_with(const GPtrArray *decoded_kernels, bool (*test)(const struct machine_instruction *))
{
    GArray *lines = lines_new();
    for (guint i = 0; i < decoded_kernels->len; i++) {
        const struct machine_kernel *decoded = decoded_kernels->pdata[i];
        FOR_EACH_KERNEL_CODE(instruction, decoded)
        if (instruction->location.file && test(instruction))
            lines_add(lines, instruction->location);
    }
    return lines;
}

static int by_falling_weight(const void *a, const void *b)
{
    double x = ((const struct weighted_line *)a)->weight, y = ((const struct weighted_line *)b)->weight;
    return (x < y) - (x > y);
}

void lines_sort(GArray *lines)
{
    g_array_sort(lines, by_falling_weight);
}

bool line_group_contains(struct line_group group, struct location location)
{
    for (guint i = 0; i < group.count; i++)
        if (location_equal(group.lines[i].location, location))
            return true;
    return false;
}
