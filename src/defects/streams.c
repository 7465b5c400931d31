/* Finds races between streams, and between the host and a stream.
 *
 * Where a trace has work that nothing orders, it is replayed once more to learn which bytes each launch
 * reaches. Every piece of work is then compared with the earlier pieces that its stream has not waited for.
 * Two of them race if they reach the same byte, one writes it, and they are not both atomic. */
#include "defects/defects.h"
#include "defects/stream_order.h"
#include "replay/replay.h"

#include <string.h>

/* A launch, a copy, or another event that reaches memory. */
struct memory_work {
    const struct event *event;
    uint64_t number;              /* in its stream, from 1 */
    GArray *ranges[MACHINE_USES]; /* struct address_range, ascending */
};

struct stream_check {
    struct analysis *analysis;
    struct stream_order order;
    GQueue *pending; /* by stream: its struct memory_work that the host has not waited for, oldest first */
    struct interval_map allocations; /* struct allocation, of those that are live */
};

static void work_free(void *data)
{
    struct memory_work *work = data;
    for (int use = 0; use < MACHINE_USES; use++)
        g_array_unref(work->ranges[use]);
    g_free(work);
}

static void add_area(GArray *ranges, struct area area)
{
    for (uint64_t row = 0; row < area.rows && area.row_size; row++) {
        struct address_range range = {area.address + row * area.pitch,
                                      area.address + row * area.pitch + area.row_size};
        g_array_append_val(ranges, range);
    }
}

static int by_address(const void *a, const void *b)
{
    const struct address_range *x = a, *y = b;
    return (x->begin > y->begin) - (x->begin < y->begin);
}

/* Call once the machine has run the event. */
static struct memory_work *work_new(const struct stream_check *check, const struct event *event,
                                    struct machine *machine)
{
    struct memory_work *work = g_new(struct memory_work, 1);
    *work = (struct memory_work){.event = event,
                                 .number = stream_knows(&check->order, event->stream, event->stream)};
    for (int use = 0; use < MACHINE_USES; use++)
        work->ranges[use] = g_array_new(FALSE, FALSE, sizeof(struct address_range));
    const struct interval *freed = NULL;
    switch (event->kind) {
    case EVENT_LAUNCH: machine_take_footprint(machine, work->ranges); break;
    case EVENT_READ: add_area(work->ranges[USE_READ], event->area); break;
    case EVENT_WRITE: add_area(work->ranges[USE_WRITE], event->area); break;
    case EVENT_FILL: add_area(work->ranges[USE_WRITE], event->fill.area); break;
    case EVENT_COPY:
        add_area(work->ranges[USE_READ], event->copy.from);
        add_area(work->ranges[USE_WRITE], event->copy.to);
        break;
    default:
        freed = interval_starting_at(&check->allocations, event->freed);
        add_area(work->ranges[USE_WRITE], area_of_range(event->freed, freed ? freed->size : 0));
        break;
    }
    for (int use = 0; use < MACHINE_USES; use++)
        g_array_sort(work->ranges[use], by_address);
    return work;
}

/* Finds the lowest address that two ascending lists share. */
static bool find_overlap(const GArray *a, const GArray *b, uint64_t *address)
{
    for (guint i = 0, k = 0; i < a->len && k < b->len;) {
        struct address_range x = g_array_index(a, struct address_range, i),
                             y = g_array_index(b, struct address_range, k);
        *address = MAX(x.begin, y.begin);
        if (*address < MIN(x.end, y.end))
            return true;
        if (x.end <= y.end)
            i++;
        else
            k++;
    }
    return false;
}

static bool uses_conflict(enum machine_use a, enum machine_use b)
{
    bool one_writes = a == USE_WRITE || a == USE_ATOMIC_WRITE || b == USE_WRITE || b == USE_ATOMIC_WRITE;
    return one_writes && !(a >= USE_ATOMIC_READ && b >= USE_ATOMIC_READ);
}

static struct place place_of(const struct stream_check *check, uint64_t address)
{
    const struct interval *holder = interval_holding(&check->allocations, address);
    struct place place = {.space = SPACE_GLOBAL, .name = "a variable", .array = -1, .size = 1};
    if (holder) {
        const struct allocation *allocation = holder->value;
        place.name = allocation->name;
        place.array = allocation->number;
        place.offset = (int64_t)(address - holder->start);
        place.capacity = holder->size;
    }
    return place;
}

static void describe_work(const struct stream_check *check, const struct memory_work *work,
                          enum machine_use use, struct site *site, struct stream_work *facts)
{
    static const enum access_kind accesses[MACHINE_USES] = {ACCESS_READ, ACCESS_WRITE, ACCESS_READ,
                                                            ACCESS_ATOMIC};
    const struct event *event = work->event;
    *site = (struct site){.location = event->origin, .opcode = "", .access = accesses[use]};
    *facts = (struct stream_work){.kind = WORK_COPY, .stream = event->stream};
    if (event->kind == EVENT_LAUNCH) {
        facts->kind = WORK_LAUNCH;
        facts->kernel =
            trace_module(check->analysis->trace, event->launch.module)->kernels->pdata[event->launch.kernel];
    } else if (event->kind == EVENT_FILL) {
        facts->kind = WORK_FILL;
    } else if (event->kind == EVENT_FREE) {
        facts->kind = WORK_FREE;
    }
}

static bool is_reported(const struct side_result *cpu, struct location a, struct location b)
{
    FOR_EACH_FINDING(known, cpu) {
        struct location x = known->sites[0].location, y = known->sites[1].location;
        bool same_lines =
            (location_equal(x, a) && location_equal(y, b)) || (location_equal(x, b) && location_equal(y, a));
        if (known->kind == FINDING_STREAM_RACE && same_lines)
            return true;
    }
    return false;
}

static void compare(const struct stream_check *check, const struct memory_work *earlier,
                    const struct memory_work *later)
{
    if (is_reported(check->analysis->cpu, earlier->event->origin, later->event->origin))
        return;
    for (enum machine_use a = 0; a < MACHINE_USES; a++) {
        for (enum machine_use b = 0; b < MACHINE_USES; b++) {
            uint64_t address = 0;
            if (!uses_conflict(a, b) || !find_overlap(earlier->ranges[a], later->ranges[b], &address))
                continue;
            struct finding race = {.kind = FINDING_STREAM_RACE, .place = place_of(check, address)};
            describe_work(check, earlier, a, &race.sites[0], &race.work[0]);
            describe_work(check, later, b, &race.sites[1], &race.work[1]);
            g_array_append_val(check->analysis->cpu->findings, race);
            return;
        }
    }
}

static bool does_the_same(const struct memory_work *a, const struct memory_work *b)
{
    bool same = location_equal(a->event->origin, b->event->origin);
    for (int use = 0; same && use < MACHINE_USES; use++) {
        const GArray *x = a->ranges[use], *y = b->ranges[use];
        same = x->len == y->len &&
               (!x->len || memcmp(x->data, y->data, x->len * sizeof(struct address_range)) == 0);
    }
    return same;
}

/* Whatever races with a piece of work also races with a later one of its stream that does the same. Dropping
 * the earlier one keeps a loop's queue as short as one round of it. */
static void enqueue(GQueue *queue, struct memory_work *work)
{
    enum { LONGEST_ROUND = 256 };
    GList *link = queue->tail;
    for (int looked = 0; link && looked < LONGEST_ROUND; looked++, link = link->prev) {
        if (does_the_same(link->data, work)) {
            work_free(link->data);
            g_queue_delete_link(queue, link);
            break;
        }
    }
    g_queue_push_tail(queue, work);
}

static void check_work(struct stream_check *check, struct memory_work *work)
{
    unsigned stream = work->event->stream;
    for (unsigned other = 0; other < check->order.stream_count; other++) {
        GQueue *queue = &check->pending[other];
        uint64_t done = stream_knows(&check->order, HOST_STREAM, other),
                 awaited = stream_knows(&check->order, stream, other);
        while (queue->head && ((const struct memory_work *)queue->head->data)->number <= done)
            work_free(g_queue_pop_head(queue));
        for (const GList *link = queue->tail;
             link && ((const struct memory_work *)link->data)->number > awaited; link = link->prev)
            compare(check, link->data, work);
    }
    enqueue(&check->pending[stream], work);
}

static void follow_allocations(struct stream_check *check, const struct event *event)
{
    if (event->kind == EVENT_ALLOCATE)
        interval_map_insert(
            &check->allocations,
            (struct interval){event->allocation.address, event->allocation.size, (void *)&event->allocation});
    else if (event->kind == EVENT_FREE)
        interval_map_remove(&check->allocations, event->freed);
}

static void replay_and_check(struct stream_check *check, struct replay *replay)
{
    while (!replay_is_over(replay)) {
        const struct event *event = trace_event(check->analysis->trace, replay->next);
        if (!replay_until(replay, replay->next + 1, NULL))
            return;
        if (stream_order_step(&check->order, event))
            check_work(check, work_new(check, event, replay->device->machine));
        follow_allocations(check, event);
    }
}

void check_streams(struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    if (!trace_has_concurrent_work(trace))
        return;
    struct runner *runner = analysis->runner;
    struct stream_check check = {
        .analysis = analysis, .order = stream_order_new(trace), .allocations = interval_map_new()};
    check.pending = g_new0(GQueue, check.order.stream_count);
    struct machine_options options = {
        .numbers = number_native(), .keeps_footprints = true, .loop_limit = runner->loop_limit};
    struct segment segment = {.trace = trace,
                              .end = trace->events->len,
                              .thread_limit = analysis_threads_for(analysis, LONG_RUN_WORK)};
    struct replay replay =
        replay_begin(segment, executor_new(&options),
                     runner_images(runner, runner->workload, HOST_BUILD, NULL), runner->workload->in_order);
    replay_and_check(&check, &replay);

    device_free(replay.device);
    for (unsigned stream = 0; stream < check.order.stream_count; stream++)
        g_queue_clear_full(&check.pending[stream], work_free);
    g_free(check.pending);
    interval_map_clear(&check.allocations, NULL);
    stream_order_clear(&check.order);
}
