#include "side/own_error.h"

#include "budget/selection.h"
#include "stats/array.h"

#include <math.h>

/* All chosen launches together may cost this share of the reference's work, or so many operations if that is
 * more. */
static const double SHARE_OF_WORK = 1.0 / 48, LEAST_WORK = 1e6;

/* What the CPU side learnt about a chosen launch. */
struct noted_launch {
    bool can_be_repeated; /* false while it has not run */
    double work;
};

struct own_errors {
    struct runner *runner;
    const struct trace *trace;
    struct side_spec reference;
    GArray *kernels;
    GHashTable *chosen; /* the number of the event -> struct noted_launch */
    uint64_t launches, launches_noted;
    double work; /* of all launches */
};

static struct kernel_result *kernel_of(const struct own_errors *errors, const struct event *event)
{
    return &g_array_index(errors->kernels, struct kernel_result,
                          trace_kernel_of(errors->trace, &event->launch));
}

static void count_launches(struct own_errors *errors)
{
    const struct trace *trace = errors->trace;
    for (guint module = 0; module < trace->modules->len; module++) {
        const GPtrArray *names = trace_module(trace, module)->kernels;
        for (guint i = 0; i < names->len; i++)
            g_array_append_val(errors->kernels, ((struct kernel_result){.name = g_strdup(names->pdata[i])}));
    }
    for (size_t at = 0; at < trace->events->len; at++) {
        if (trace_event(trace, at)->kind == EVENT_LAUNCH) {
            kernel_of(errors, trace_event(trace, at))->launches++;
            errors->launches++;
        }
    }
}

/* The last launch stands for a developed state. The first and the middle one join it in a longer run. */
static bool is_chosen(unsigned ordinal, unsigned launches)
{
    enum { LONG_RUN = 8 };
    return ordinal + 1 == launches || (launches >= LONG_RUN && (ordinal == 0 || ordinal == launches / 2));
}

static void choose_launches(struct own_errors *errors)
{
    g_autofree unsigned *seen = g_new0(unsigned, errors->kernels->len + 1);
    for (size_t at = 0; at < errors->trace->events->len; at++) {
        const struct event *event = trace_event(errors->trace, at);
        if (event->kind != EVENT_LAUNCH)
            continue;
        unsigned ordinal = seen[trace_kernel_of(errors->trace, &event->launch)]++;
        if (is_chosen(ordinal, kernel_of(errors, event)->launches))
            g_hash_table_insert(errors->chosen, GSIZE_TO_POINTER(at), g_new0(struct noted_launch, 1));
    }
}

struct own_errors *own_errors_new(struct runner *runner, const struct side_spec *reference, GArray *kernels)
{
    struct own_errors *errors = g_new(struct own_errors, 1);
    *errors = (struct own_errors){.runner = runner,
                                  .trace = runner->workload->trace,
                                  .reference = reference ? *reference : (struct side_spec){0},
                                  .kernels = kernels,
                                  .chosen = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    count_launches(errors);
    if (reference && errors->launches > 1)
        choose_launches(errors);
    return errors;
}

void own_errors_free(struct own_errors *errors)
{
    g_hash_table_unref(errors->chosen);
    g_free(errors);
}

/* Another device cannot be given what earlier launches have left in a variable that the trace does not know.
 */
static bool rests_on_hidden_state(const struct machine *machine)
{
    g_autoptr(GArray) visits = machine_visits(machine);
    for (guint i = 0; i < visits->len; i++) {
        const struct machine_visit *visit = &g_array_index(visits, struct machine_visit, i);
        if (machine_chose_address(visit->address) &&
            machine_range(machine, visit->address, visit->size).is_changed)
            return true;
    }
    return false;
}

static bool note_launch(void *context, struct replay *replay, GError **error)
{
    struct own_errors *errors = context;
    const struct machine *machine = replay->device->machine;
    size_t at = replay->next;
    double work_before = errors->work;
    if (!replay_until(replay, at + 1, error))
        return false;
    errors->work = work_in(machine_work(machine));
    kernel_of(errors, trace_event(errors->trace, at))->checked_launches++;
    bool is_first = errors->launches_noted++ == 0;

    struct noted_launch *chosen = g_hash_table_lookup(errors->chosen, GSIZE_TO_POINTER(at));
    if (chosen)
        *chosen =
            (struct noted_launch){is_first || !rests_on_hidden_state(machine), errors->work - work_before};
    return true;
}

struct launch_hook own_errors_noting(struct own_errors *errors)
{
    return (struct launch_hook){note_launch, errors};
}

static void add_own_error(struct kernel_result *kernel, const struct view *view,
                          const struct array_pair *pair)
{
    struct stats stats = stats_of_arrays(pair, NO_TOLERANCE);
    double error = stats.nonfinite_mismatch ? INFINITY : stats_max_norm_error(&stats);
    /* An array that is exactly zero has no size that its error could be measured against. */
    bool has_scale = stats.nonfinite_mismatch || stats.scale > 0;
    if (has_scale && error > kernel->worst_error) {
        kernel->worst_error = error;
        g_free(kernel->worst_array);
        kernel->worst_array = g_strdup(view->name);
    }
    stats_merge(&kernel->own_error, &stats);
}

bool measure_own_error(struct kernel_result *kernel, struct replay *device,
                       const struct excerpt_request *request, bool has_all_inputs, GError **error)
{
    const struct trace *trace = device->segment.trace;
    bool is_whole = request->blocks->len == launch_block_count(&trace_event(trace, device->next)->launch);
    g_autoptr(excerpt_t) exact = excerpt_run(request, error);
    bool good = exact && replay_until(device, device->next + 1, error), has_measured = false;
    /* The reference takes its own branches, and may fail or stray where the device does not. */
    if (!good || !excerpt_is_sound(exact) || (excerpt_lacks_input(exact) && !has_all_inputs))
        return good;
    for (guint index = 0; good && index < trace->views->len; index++) {
        const struct view *view = trace_view(trace, index);
        struct changed_elements changed;
        good = excerpt_changes(exact, view, is_whole, &changed, error);
        if (good && changed.count)
            add_own_error(kernel, view,
                          &(struct array_pair){.type = view->type,
                                               .count = changed.count,
                                               .a = changed.leader.values,
                                               .b = changed.excerpt.values,
                                               .residual = changed.excerpt.residual});
        has_measured |= changed.count > 0;
        changed_elements_clear(&changed);
    }
    kernel->measured_launches += has_measured;
    return good;
}

/* Blocks that never meet can be sampled. Otherwise it is all or nothing. */
static uint64_t affordable_blocks(const struct own_errors *errors, const struct noted_launch *chosen,
                                  const struct machine_kernel *decoded, const struct launch *launch)
{
    enum { OVERDRAFT = 8, ENOUGH_THREADS = 1 << 12, MOST_THREADS = 1 << 16 };
    uint64_t all = launch_block_count(launch), size = launch_block_size(launch);
    /* More would show little more, and the excerpt's memory grows with its work. */
    double enough = CLAMP((double)(all * size) * LEAST_WORK / chosen->work, ENOUGH_THREADS, MOST_THREADS);
    double budget = fmax(LEAST_WORK, SHARE_OF_WORK * errors->work) / g_hash_table_size(errors->chosen);
    if (decoded->has_atomic || decoded->has_ordered)
        return chosen->work <= OVERDRAFT * budget ? all : 0;
    return MIN((uint64_t)ceil((double)all * fmin(budget / chosen->work, 1)), (uint64_t)enough / size);
}

static bool measure_launch(void *context, struct replay *replay, GError **error)
{
    struct own_errors *errors = context;
    struct runner *runner = errors->runner;
    size_t at = replay->next;
    const struct event *event = trace_event(errors->trace, at);
    const struct noted_launch *chosen = g_hash_table_lookup(errors->chosen, GSIZE_TO_POINTER(at));
    if (!chosen || !chosen->can_be_repeated || chosen->work == 0)
        return replay_until(replay, at + 1, error);
    const GPtrArray *decoded_kernels =
        runner_decoded_kernels(runner, runner->workload, errors->reference.variant, NULL);
    const struct machine_kernel *decoded =
        decoded_kernels->pdata[trace_kernel_of(errors->trace, &event->launch)];
    uint64_t count = affordable_blocks(errors, chosen, decoded, &event->launch);
    if (count == 0)
        return replay_until(replay, at + 1, error);

    g_autoptr(GArray) blocks = select_spread(&event->launch, count);
    struct excerpt_request request = {
        .leader = replay,
        .images = runner_images(runner, runner->workload, errors->reference.variant, NULL),
        .options = {.numbers = numbers_for(&errors->reference, decoded_kernels),
                    .loop_limit = runner->loop_limit},
        .blocks = blocks};
    return measure_own_error(kernel_of(errors, event), replay, &request, true, error);
}

struct launch_hook own_errors_measuring(struct own_errors *errors)
{
    return (struct launch_hook){measure_launch, errors};
}

void own_errors_from_sides(struct own_errors *errors, const struct side_result *device,
                           const struct side_result *reference)
{
    for (guint k = 0; errors->launches == 1 && k < errors->kernels->len; k++) {
        struct kernel_result *kernel = &g_array_index(errors->kernels, struct kernel_result, k);
        for (guint i = 0; kernel->launches && i < errors->trace->views->len; i++) {
            const struct view *view = trace_view(errors->trace, i);
            const struct array_values *exact = &reference->arrays[i];
            if (!exact->residual || !device->arrays[i].values)
                continue;
            kernel->measured_launches = 1;
            add_own_error(kernel, view,
                          &(struct array_pair){.type = view->type,
                                               .count = view->count,
                                               .a = device->arrays[i].values,
                                               .b = exact->values,
                                               .residual = exact->residual,
                                               .written = exact->written});
        }
    }
}
