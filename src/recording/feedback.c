#include "recording/feedback.h"

#include "base/floats.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* One number of a launch, and the same number in the two launches before it. */
struct sequence {
    uint64_t now, last, before_last;
};

/* Whether the third follows the other two at an even step, but for rounding. */
static bool steps_evenly(double now, double last, double before_last, double epsilon)
{
    enum { ROUNDINGS = 4 };
    bool moves = fabs(now - last) > 16 * ROUNDINGS * epsilon * fabs(now);
    return moves && fabs(now - (2 * last - before_last)) <= ROUNDINGS * epsilon * fabs(now);
}

static bool repeats(struct sequence numbers)
{
    return numbers.now == numbers.last || numbers.now == numbers.before_last;
}

/* Small enough that it is no float's bits, or a converging float would pass for a counter. */
static bool is_counter(struct sequence numbers)
{
    enum { LARGEST_COUNT = 1 << 28 };
    bool counts =
        numbers.now == numbers.last + 1 || numbers.now - numbers.last == numbers.last - numbers.before_last;
    return counts && numbers.now < LARGEST_COUNT;
}

static bool is_predictable_half(struct sequence words, unsigned shift)
{
    struct sequence half = {(uint32_t)(words.now >> shift), (uint32_t)(words.last >> shift),
                            (uint32_t)(words.before_last >> shift)};
    return repeats(half) || is_counter(half) ||
           steps_evenly(f32_value(half.now), f32_value(half.last), f32_value(half.before_last), FLT_EPSILON);
}

/* The types of the parameters are not known, so a word may be a pointer, a double, or two narrower numbers.
 */
static bool is_predictable_word(struct sequence words, const struct interval_map *memory)
{
    if (repeats(words) || interval_holding(memory, words.now) ||
        steps_evenly(f64_value(words.now), f64_value(words.last), f64_value(words.before_last), DBL_EPSILON))
        return true;
    return is_predictable_half(words, 0) && is_predictable_half(words, 32);
}

/* Zero where there is no such launch, or no such word. */
static uint64_t word_of(const struct event *launch, size_t index)
{
    size_t size = 0;
    const uint8_t *bytes = launch ? g_bytes_get_data(launch->bytes, &size) : NULL;
    uint64_t word = 0;
    if (8 * index < size)
        memcpy(&word, bytes + 8 * index, MIN(sizeof word, size - 8 * index));
    return word;
}

static bool has_predictable_shape(const struct launch_history *history, const struct event *launch)
{
    if (!history->last)
        return true;
    const struct event *earlier = history->before_last ? history->before_last : history->last;
    struct sequence blocks = {launch_block_count(&launch->launch), launch_block_count(&history->last->launch),
                              launch_block_count(&earlier->launch)};
    return repeats(blocks) || is_counter(blocks);
}

bool launch_is_predictable(const struct launch_history *history, const struct event *launch,
                           const struct interval_map *memory)
{
    const struct event *earlier = history->before_last ? history->before_last : history->last;
    for (size_t i = 0; 8 * i < g_bytes_get_size(launch->bytes); i++)
        if (!is_predictable_word(
                (struct sequence){word_of(launch, i), word_of(history->last, i), word_of(earlier, i)},
                memory))
            return false;
    return has_predictable_shape(history, launch);
}

void launch_history_add(struct launch_history *history, const struct event *launch)
{
    g_clear_pointer(&history->before_last, event_free);
    history->before_last = history->last;
    history->last = event_copy(launch);
}

void launch_history_clear(struct launch_history *history)
{
    g_clear_pointer(&history->before_last, event_free);
    g_clear_pointer(&history->last, event_free);
}
