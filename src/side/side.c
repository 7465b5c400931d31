#include "side/side.h"

#include "base/progress.h"
#include "budget/shares.h"
#include "budget/spot_checks.h"
#include "pairs/device.h"
#include "replay/replay.h"
#include "runner/collect.h"
#include "side/placement.h"
#include "side/snapshots.h"

#include <omp.h>

struct side {
    struct runner *runner;
    struct workload *workload;
    struct side_spec spec;
    struct replay replay;            /* owns its device */
    struct spot_checks *spot_checks; /* NULL unless they stand in for the device's own */
    enum keeping keeping;
    struct side_result *result;
    GArray *uncollected; /* unsigned: views, with the one that is read next at the end */
    const struct event *last_mark;
    struct progress *progress;
    GError *failure;
};

static int by_falling_read(const void *a, const void *b, void *trace)
{
    size_t x = trace_view(trace, *(const unsigned *)a)->read_at,
           y = trace_view(trace, *(const unsigned *)b)->read_at;
    return (x < y) - (x > y);
}

static struct side *side_on(struct runner *runner, struct workload *workload, struct side_spec spec,
                            struct device *device, const GPtrArray *images)
{
    const struct trace *trace = workload->trace;
    struct segment segment = {trace, 0, workload->event_limit ? workload->event_limit : trace->events->len,
                              spec.thread_limit};
    struct side *side = g_new(struct side, 1);
    *side = (struct side){.runner = runner,
                          .workload = workload,
                          .spec = spec,
                          .replay = replay_begin(segment, device, images, workload->in_order),
                          .keeping = spec.thread_limit ? KEEP_CHANGED : KEEP_COMPARED,
                          .result = side_result_new(trace),
                          .uncollected = g_array_new(FALSE, FALSE, sizeof(unsigned))};
    if (side->keeping == KEEP_COMPARED && !workload->compared) {
        side->keeping = KEEP_DECIDING;
        workload->compared = g_new0(bool, trace->views->len + 1);
    }
    for (unsigned index = trace->views->len; index-- > 0;)
        g_array_append_val(side->uncollected, index);
    g_array_sort_with_data(side->uncollected, by_falling_read, (void *)trace);
    return side;
}

struct side *side_new(struct runner *runner, struct workload *workload, struct side_spec spec, GError **error)
{
    struct placement placement;
    if (!place_side(runner, workload, &spec, &placement, error))
        return NULL;
    struct side *side = side_on(runner, workload, spec, placement.device, placement.images);
    if (placement.leaves_checks) {
        bool is_first = workload == runner->workload && side->keeping == KEEP_DECIDING;
        side->spot_checks =
            spot_checks_new(runner, workload, spec.machine,
                            runner->budget * (is_first ? SHARE_OF_CHECKS : SHARE_OF_EXPERIMENT));
        side->spec.launch_hook = spot_checks_hook(side->spot_checks);
        side->spec.machine.finds_unwritten = side->spec.stops_after_defect = false;
    }
    return side;
}

void side_free(struct side *side)
{
    if (!side)
        return;
    progress_finish(side->progress);
    side_result_free(side->result);
    device_free(side->replay.device);
    spot_checks_free(side->spot_checks);
    g_array_unref(side->uncollected);
    g_clear_error(&side->failure);
    g_free(side);
}

static struct machine *machine_of(const struct side *side)
{
    return side->replay.device->machine;
}

static bool has_found_defect(const struct side *side)
{
    g_autoptr(GArray) findings = machine_findings(machine_of(side));
    return findings->len && finding_is_defect(g_array_index(findings, struct finding, 0).kind);
}

/* Collects the views that are read before event `at`, or before an earlier one. */
static void collect_views(struct side *side, size_t at)
{
    GArray *left = side->uncollected;
    for (; left->len && !side->failure; g_array_set_size(left, left->len - 1)) {
        unsigned index = g_array_index(left, unsigned, left->len - 1);
        const struct view *view = trace_view(side->workload->trace, index);
        if (view->read_at > at)
            break;
        if (!view_exists_at(view, side->replay.next))
            continue;
        collect_view(side->workload, side->replay.device, side->keeping, index, side->result, &side->failure);
        uint64_t limit = side->spec.thread_limit;
        bool is_final = !limit || side->replay.threads < limit;
        if (side->spec.machine.finds_unwritten && is_final && side->workload->compared &&
            side->workload->compared[index])
            check_result(view, machine_of(side));
    }
}

/* Once a defect is known, a few more steps show what it does; thousands would add nothing. Those few all have
 * snapshots. No other side is past this step yet, so they all see the limit in time. */
static void end_step(struct side *side, size_t at)
{
    struct workload *workload = side->workload;
    unsigned step = ++side->result->steps, steps = workload->trace->steps;
    side->last_mark = trace_event(workload->trace, at);
    bool is_worth_cutting = !workload->step_limit && step + 2 * STEPS_AFTER_DEFECT <= steps;
    if (side->spec.stops_after_defect && is_worth_cutting && has_found_defect(side))
        workload->step_limit = step + STEPS_AFTER_DEFECT;

    unsigned limit = workload->step_limit;
    bool follows_defect = limit && step + STEPS_AFTER_DEFECT >= limit;
    if (side->spec.takes_snapshots && (follows_defect || step_has_snapshots(step, steps)))
        take_snapshots(side->result, side->replay.device, at, &side->failure);
    if (step == limit)
        side->replay.segment.end = at + 1;
}

static void run_event(struct side *side, size_t at)
{
    const struct launch_hook *hook = &side->spec.launch_hook;
    enum event_kind kind = trace_event(side->workload->trace, at)->kind;
    if (kind == EVENT_LAUNCH && hook->run)
        hook->run(hook->context, &side->replay, &side->failure);
    else if (replay_until(&side->replay, at + 1, &side->failure) && kind == EVENT_MARK)
        end_step(side, at);
}

/* Once double-double has left its range, MPFR takes over. A sampled run cannot afford that, and goes on. */
static bool is_in_vain(const struct side *side)
{
    bool may_be_replaced = !side->runner->is_sampled && side->runner->settings->reference != REFERENCE_NONE;
    return may_be_replaced && machine_of(side) && machine_left_range(machine_of(side));
}

static void advance(struct side *side, size_t end)
{
    struct replay *replay = &side->replay;
    const struct trace *trace = side->workload->trace;
    if (!side->progress)
        side->progress = progress_start(trace->events->len, "%s: %s", trace->name, side->spec.label);
    while (!side->failure && replay->next < end && !replay_is_over(replay) && !is_in_vain(side)) {
        size_t at = replay->next;
        collect_views(side, at);
        if (!side->failure)
            run_event(side, at);
        progress_advance(side->progress, 1);
    }
}

/* The trace is cut into stretches. The side behind gets each one as a task once the side ahead is through it,
 * so it always knows which kernels must keep their order and where the run ends, and never has to start
 * again. The dependence keeps its stretches in sequence. */
void side_run_ahead(struct side *ahead, struct side *behind)
{
    enum { STRETCHES = 48 };
    size_t events = ahead->workload->trace->events->len;
    for (size_t stretch = 1; stretch <= STRETCHES; stretch++) {
        size_t end = events * stretch / STRETCHES;
        /* A task of its own, or its launches would wait for the other side's tasks too. */
#pragma omp task if (false)
        advance(ahead, end);
        if (ahead->failure || has_found_defect(ahead))
            return;
        uint64_t loop_limit = runner_loop_limit_after(ahead->runner, machine_work(machine_of(ahead)));
#pragma omp task depend(inout : behind[0])
        {
            machine_limit_loops(machine_of(behind), loop_limit);
            advance(behind, end);
        }
    }
}

void side_abandon(struct side *side)
{
    machine_abandon(machine_of(side));
}

/* A failed assertion or an endless loop is often only the consequence. */
static void report_failure(const struct side *side, GError **error)
{
    g_assert(side->failure);
    g_autoptr(GArray) findings = machine_of(side) ? machine_findings(machine_of(side)) : NULL;
    const struct finding *first =
        findings && findings->len ? &g_array_index(findings, struct finding, 0) : NULL;
    if (!first || !(finding_is_defect(first->kind) || finding_is_suspect(first->kind))) {
        fail(error, "%s", side->failure->message);
        return;
    }
    g_autofree char *place = location_text(first->sites[0].location, first->kernel);
    fail(error, "%s. Before that, %s had %s", side->failure->message, place, finding_words(first->kind));
}

/* Rewritten PTX has no findings of its own, and does not print. */
static void take_pair_events(struct side *side)
{
    struct side_result *result = side->result;
    unsigned events = 0;
    pair_device_events(side->replay.device, &events, &side->failure);
    result->left_range = events & PAIR_OUT_OF_RANGE;
    result->has_underflowed = events & PAIR_UNDERFLOW;
    result->dropped_tail = events & PAIR_TAIL_DROPPED;
    result->findings = g_array_new(FALSE, FALSE, sizeof(struct finding));
    result->output = g_strdup("");
}

static void run_to_end(struct side *side)
{
    struct device *device = side->replay.device;
    struct side_result *result = side->result;
    if (device->machine)
        machine_limit_loops(device->machine, side->runner->loop_limit);
    advance(side, SIZE_MAX);
    if (!side->failure && device->methods->finish(device, &side->failure))
        collect_views(side, SIZE_MAX);
    if (side->last_mark)
        assign_snapshot_roles(result, side->last_mark);
    result->gpu_seconds = device->gpu_seconds;
    if (device->machine) {
        result->findings = machine_findings(device->machine);
        result->output = g_strdup(machine_output(device->machine));
        result->work = machine_work(device->machine);
        result->left_range = machine_left_range(device->machine);
    } else if (is_pair_device(device) && !side->failure) {
        take_pair_events(side);
    }
    if (side->spot_checks)
        spot_checks_finish(side->spot_checks, result);
}

struct side_result *side_finish(struct side *side, GError **error)
{
    if (omp_in_parallel()) {
        run_to_end(side);
    } else {
#pragma omp parallel
#pragma omp master
        run_to_end(side);
    }
    struct side_result *result = side->failure ? NULL : g_steal_pointer(&side->result);
    if (!result)
        report_failure(side, error);
    side_free(side);
    return result;
}

struct side_result *run_side(struct runner *runner, struct workload *workload, struct side_spec spec,
                             GError **error)
{
    struct side *side = side_new(runner, workload, spec, error);
    return side ? side_finish(side, error) : NULL;
}

struct side_result *run_on_device(struct runner *runner, struct workload *workload,
                                  struct arithmetic arithmetic, uint64_t seed, GError **error)
{
    return run_side(runner, workload, runner->gpu ? on_gpu(arithmetic) : emulation(arithmetic, seed), error);
}
