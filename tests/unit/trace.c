/* The placing of allocations, and the thinning of a trace with many restarts. */
#include "base/splitmix.h"
#include "recording/thinning.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* With sizes of up to a gigabyte the addresses run out several times, and the search wraps round. */
static void allocations_stay_apart(void **state)
{
    (void)state;
    enum { LIVE = 300, ROUNDS = 40000 };
    struct address_space space = address_space_new();
    uint64_t addresses[LIVE] = {0}, last = 0, wraps = 0;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t *address = &addresses[scramble(round) % LIVE], size = 1 + scramble(~round) % (1 << 30);
        address_space_give_back(&space, *address);
        *address = address_space_take(&space, size, NULL);
        assert_true(*address >= TRACE_FIRST_ADDRESS && *address + size <= TRACE_END_ADDRESS);
        assert_int_equal(*address % ALLOCATION_ALIGNMENT, 0);
        const uint64_t gap = UINT64_C(1) << 30;
        assert_null(interval_overlapping(&space.live, *address - gap, gap));
        assert_null(interval_overlapping(&space.live, *address + size, gap));
        wraps += *address < last;
        last = *address;
    }
    assert_true(wraps > 1);
    address_space_clear(&space);
}

enum { ARRAYS = 4, ARRAY_BYTES = 1024, STRETCHES = 400 };

static struct area area_of_array(uint64_t array)
{
    return area_of_range(TRACE_FIRST_ADDRESS + array * ALLOCATION_ALIGNMENT, ARRAY_BYTES);
}

/* The model of a program: each array holds one number, and a launch adds up all of them into one. A launch's
 * parameters are the array that it writes and the sum that it must find. */
static uint64_t sum_of(const uint64_t *arrays)
{
    uint64_t sum = 0;
    for (uint64_t i = 0; i < ARRAYS; i++)
        sum = scramble(sum + arrays[i]);
    return sum;
}

static void add_with_words(struct thinning *thinning, struct trace *trace, struct event event, uint64_t first,
                           uint64_t second)
{
    uint64_t words[ARRAY_BYTES / 8] = {first, second};
    g_autoptr(GBytes) bytes = g_bytes_new(words, event.kind == EVENT_LAUNCH ? 16 : sizeof words);
    event.bytes = bytes;
    thinning_add(thinning, trace, &event);
}

static void record_model(struct thinning *thinning, struct trace *trace, uint64_t seed)
{
    uint64_t arrays[ARRAYS] = {0};
    for (uint64_t stretch = 0; stretch < STRETCHES; stretch++) {
        bool is_written[ARRAYS] = {0};
        for (int step = 0; step < 3; step++) {
            uint64_t choice = seed = scramble(seed), array = choice % ARRAYS, sum = sum_of(arrays);
            bool is_launch = step == 0 || choice >> 32 & 1;
            arrays[array] = is_launch ? sum : choice;
            is_written[array] |= is_launch;
            if (is_launch)
                add_with_words(thinning, trace,
                               (struct event){.kind = EVENT_LAUNCH, .stream = (unsigned)stretch}, array, sum);
            else
                add_with_words(thinning, trace,
                               (struct event){.kind = EVENT_WRITE, .area = area_of_array(array)}, choice, 0);
        }
        thinning_begin_stretch(thinning, trace);
        for (uint64_t array = 0; array < ARRAYS; array++)
            if (is_written[array])
                add_with_words(thinning, trace,
                               (struct event){.kind = EVENT_RESTART, .area = area_of_array(array)},
                               arrays[array], 0);
    }
}

static void every_launch_that_is_kept_has_its_inputs(void **state)
{
    (void)state;
    const double budget = 100.0 * ARRAY_BYTES;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct trace *trace = trace_new("model");
        struct thinning thinning = thinning_new(budget);
        record_model(&thinning, trace, seed);
        uint64_t arrays[ARRAYS] = {0};
        bool is_kept[STRETCHES] = {0};
        unsigned kept = 0;
        for (size_t at = 0; at < trace->events->len; at++) {
            const struct event *event = trace_event(trace, at);
            const uint64_t *words = g_bytes_get_data(event->bytes, NULL);
            if (event->kind != EVENT_LAUNCH) {
                arrays[(event->area.address - TRACE_FIRST_ADDRESS) / ALLOCATION_ALIGNMENT] = words[0];
                continue;
            }
            assert_int_equal(sum_of(arrays), words[1]);
            arrays[words[0]] = words[1];
            kept += !is_kept[event->stream];
            is_kept[event->stream] = true;
        }
        assert_true(is_kept[0] && is_kept[STRETCHES - 1] && kept > 5 && kept < STRETCHES / 8);
        assert_true(thinning.held < 1.1 * budget);
        thinning_clear(&thinning);
        trace_free(trace);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocations_stay_apart),
        cmocka_unit_test(every_launch_that_is_kept_has_its_inputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
