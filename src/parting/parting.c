/* The launches of the two runs are paired in their order. An array's counterpart is the one that the same
 * parameter points into, or else the one that was allocated in the same turn. Either may mislead, since
 * threads allocate in any order and padding can hold stale pointers, so an array differs only if neither is
 * equal. */
#include "parting/parting.h"

/* One launch of one run. */
struct logged_launch_view {
    const struct launch_log *log;
    const struct logged_launch *launch;
    const struct logged_array *arrays;
    size_t array_count;
};

static struct logged_launch_view side_at(const struct launch_log *log, size_t index)
{
    struct logged_launch_view side = {.log = log, .launch = launch_log_at(log, index)};
    side.arrays = launch_log_arrays(log, index, &side.array_count);
    return side;
}

static const char *kernel_at(const struct launch_log *log, size_t index)
{
    return index < log->launches.len ? log->texts->pdata[launch_log_at(log, index)->kernel] : NULL;
}

static bool is_given_alike(const struct logged_array *a, const struct logged_array *b)
{
    return a->given_at != NOT_GIVEN && a->given_at == b->given_at;
}

/* NULL if there is none. */
static const struct logged_array *counterpart(const struct logged_array *array,
                                              struct logged_launch_view other)
{
    const struct logged_array *found = NULL;
    for (size_t i = 0; i < other.array_count; i++)
        if (is_given_alike(array, &other.arrays[i]) || (!found && array->number == other.arrays[i].number))
            found = &other.arrays[i];
    return found;
}

enum moment { BEFORE, AFTER };

static bool has_equal_counterpart(const struct logged_array *array, struct logged_launch_view other,
                                  enum moment moment)
{
    for (size_t i = 0; i < other.array_count; i++) {
        const struct logged_array *candidate = &other.arrays[i];
        bool is_equal = moment == BEFORE ? digests_equal(array->before, candidate->before)
                                         : digests_equal(array->after, candidate->after);
        if (is_equal && (is_given_alike(array, candidate) || array->number == candidate->number))
            return true;
    }
    return false;
}

/* The first array that `own` wrote and `other` did not leave the same, or NULL. */
static const struct logged_array *unlike_result(struct logged_launch_view own,
                                                struct logged_launch_view other)
{
    for (size_t i = 0; i < own.array_count; i++)
        if (own.arrays[i].is_written && !has_equal_counterpart(&own.arrays[i], other, AFTER))
            return &own.arrays[i];
    return NULL;
}

static enum inputs compare_inputs(struct logged_launch_view a, struct logged_launch_view b,
                                  const char **unlike)
{
    for (size_t i = 0; i < a.array_count; i++)
        if (counterpart(&a.arrays[i], b) && !has_equal_counterpart(&a.arrays[i], b, BEFORE)) {
            *unlike = a.log->texts->pdata[a.arrays[i].name];
            return INPUTS_UNLIKE_ARRAY;
        }
    if (a.launch->numbers != b.launch->numbers)
        return INPUTS_UNLIKE_NUMBERS;
    if (!digests_equal(a.launch->memory, b.launch->memory))
        return INPUTS_EQUAL_BUT_MEMORY;
    return a.launch->structs == b.launch->structs ? INPUTS_EQUAL : INPUTS_EQUAL_BUT_STRUCTS;
}

static bool is_opaque(const struct launch_log *log, const char *kernel)
{
    for (guint i = 0; i < log->opaque_kernels->len; i++)
        if (g_array_index(log->opaque_kernels, struct opaque_kernel, i).name == kernel)
            return true;
    return false;
}

static void describe_results(struct parting *parting, struct logged_launch_view a,
                             struct logged_launch_view b)
{
    const struct logged_array *in_a = unlike_result(a, b),
                              *in_b = in_a ? counterpart(in_a, b) : unlike_result(b, a);
    parting->kind = PARTING_RESULTS;
    parting->is_opaque = is_opaque(a.log, parting->kernels[0]);
    parting->inputs = compare_inputs(a, b, &parting->unlike_input);
    parting->array = in_a ? a.log->texts->pdata[in_a->name] : b.log->texts->pdata[in_b->name];
    parting->has_gap = in_a && in_b && in_a->values && in_b->values && in_a->size == in_b->size;
    if (parting->has_gap)
        parting->gap =
            value_gap_between(a.log->values->pdata[in_a->values], b.log->values->pdata[in_b->values],
                              in_a->size, (enum element_type)in_a->type);
}

static bool launch_alike(const struct launch_log *a, const struct launch_log *b, size_t index)
{
    return kernel_at(a, index) && kernel_at(a, index) == kernel_at(b, index);
}

static bool results_differ(const struct launch_log *a, const struct launch_log *b, size_t index)
{
    return unlike_result(side_at(a, index), side_at(b, index)) ||
           unlike_result(side_at(b, index), side_at(a, index));
}

static bool stops_early(const struct launch_log *log, size_t index)
{
    return index == log->launches.len && index < log->launch_count;
}

struct parting parting_find(const struct launch_log *a, const struct launch_log *b)
{
    size_t index = 0;
    while (launch_alike(a, b, index) && !results_differ(a, b, index))
        index++;
    struct parting parting = {.launch = index,
                              .launch_counts = {a->launch_count, b->launch_count},
                              .kernels = {kernel_at(a, index), kernel_at(b, index)}};
    if (stops_early(a, index) || stops_early(b, index))
        parting.kind = PARTING_UNKNOWN;
    if (parting.kind == PARTING_UNKNOWN || (!parting.kernels[0] && !parting.kernels[1]))
        return parting;
    const struct launch_log *going = parting.kernels[0] ? a : b;
    const struct logged_launch *launch = launch_log_at(going, index);
    parting.kind = PARTING_KERNELS;
    parting.launch = index + 1;
    parting.origin = (struct location){going->texts->pdata[launch->file], (int)launch->line};
    for (size_t i = 0; i <= index; i++)
        parting.launch_of_kernel += kernel_at(going, i) == kernel_at(going, index);
    if (!launch_alike(a, b, index))
        return parting;
    describe_results(&parting, side_at(a, index), side_at(b, index));
    for (index++; launch_alike(a, b, index); index++) {
        parting.later_launches++;
        parting.later_differing += results_differ(a, b, index);
    }
    return parting;
}
