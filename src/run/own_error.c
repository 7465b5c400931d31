#include "run/own_error.h"

#include "replay/replay.h"
#include "result/kernel.h"
#include "run/collect.h"
#include "stats/array.h"

#include <math.h>
#include <string.h>

/* All chosen launches together may cost this share of the reference's work, or so many operations if that is
 * more. */
static const double SHARE_OF_WORK = 1.0 / 48, LEAST_WORK = 1e6;

/* What the CPU side learnt about a chosen launch. */
struct chosen_launch {
    GArray *visits; /* struct machine_visit; NULL while the launch has not run, or if it cannot be repeated */
    double work;
};

struct own_errors {
    struct lab *lab;
    const struct trace *trace;
    struct simulation reference;
    GArray *kernels;
    GHashTable *chosen; /* the number of the event -> struct chosen_launch */
    uint64_t launches, launches_noted;
    double work; /* of all launches */
};

static struct kernel_result *kernel_of(const struct own_errors *errors, const struct event *event)
{
    return &g_array_index(errors->kernels, struct kernel_result,
                          trace_kernel_of(errors->trace, &event->launch));
}

static void chosen_launch_free(void *data)
{
    struct chosen_launch *chosen = data;
    g_clear_pointer(&chosen->visits, g_array_unref);
    g_free(chosen);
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
            g_hash_table_insert(errors->chosen, GSIZE_TO_POINTER(at), g_new0(struct chosen_launch, 1));
    }
}

struct own_errors *own_errors_new(struct lab *lab, const struct simulation *reference, GArray *kernels)
{
    struct own_errors *errors = g_new(struct own_errors, 1);
    *errors = (struct own_errors){.lab = lab,
                                  .trace = lab->stage->trace,
                                  .reference = reference ? *reference : (struct simulation){0},
                                  .kernels = kernels,
                                  .chosen = g_hash_table_new_full(NULL, NULL, NULL, chosen_launch_free)};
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
static bool rests_on_hidden_state(const struct machine *machine, const GArray *visits)
{
    for (guint i = 0; i < visits->len; i++) {
        const struct machine_visit *visit = &g_array_index(visits, struct machine_visit, i);
        if (!is_trace_address(visit->address) &&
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

    struct chosen_launch *chosen = g_hash_table_lookup(errors->chosen, GSIZE_TO_POINTER(at));
    if (chosen) {
        *chosen = (struct chosen_launch){machine_visits(machine), errors->work - work_before};
        if (!is_first && rests_on_hidden_state(machine, chosen->visits))
            g_clear_pointer(&chosen->visits, g_array_unref);
    }
    return true;
}

struct launch_hook own_errors_noting(struct own_errors *errors)
{
    return (struct launch_hook){note_launch, errors};
}

void add_own_error(struct kernel_result *kernel, const struct view *view, const struct array_pair *pair)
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

/* One chosen launch, repeated in the reference's numbers. */
struct repetition {
    struct device *leader, *follower;
    struct segment segment;
    GHashTable *before; /* the struct view of floats that the launch may write -> its elements before it */
};

/* Blocks that never meet can be sampled. Otherwise it is all or nothing, and false means nothing. */
static bool fit_to_budget(const struct own_errors *errors, const struct chosen_launch *chosen,
                          const struct machine_kernel *program, struct segment *segment)
{
    enum { OVERDRAFT = 8 };
    double budget = fmax(LEAST_WORK, SHARE_OF_WORK * errors->work) / g_hash_table_size(errors->chosen);
    if (chosen->work <= budget)
        return true;
    if (program->has_atomic || program->has_ordered)
        return chosen->work <= OVERDRAFT * budget;
    const struct launch *launch = &trace_event(errors->trace, segment->begin)->launch;
    double threads = (double)launch_block_count(launch) * (double)launch_block_size(launch);
    segment->thread_limit = (uint64_t)ceil(threads * budget / chosen->work);
    segment->spreads_blocks = true;
    return true;
}

static void keep_elements_before(const struct trace *trace, struct repetition *repetition,
                                 const struct machine_visit *visit, const uint8_t *memory)
{
    for (guint i = 0; i < trace->views->len; i++) {
        const struct view *view = trace_view(trace, i);
        uint64_t offset = view->address - visit->address;
        bool lies_within = offset < visit->size && view_extent(view) <= visit->size - offset;
        if (lies_within && element_is_float(view->type) && view_exists_at(view, repetition->segment.begin))
            g_hash_table_insert(repetition->before, (void *)view, view_gather(view, memory + offset));
    }
}

/* A module's variable is there already; anything else that the launch reaches is an allocation. */
static bool copy_inputs(const struct trace *trace, const GArray *visits, struct repetition *repetition,
                        GError **error)
{
    struct device *leader = repetition->leader, *follower = repetition->follower;
    for (guint i = 0; i < visits->len; i++) {
        const struct machine_visit *visit = &g_array_index(visits, struct machine_visit, i);
        if (!is_trace_address(visit->address))
            continue;
        struct allocation allocation = {.address = visit->address,
                                        .size = visit->size,
                                        .name = "an input",
                                        .number = (int)i,
                                        .is_zeroed = true};
        bool is_variable = follower->methods->read(follower, visit->address, visit->size, NULL) != NULL;
        const uint8_t *memory = leader->methods->read(leader, visit->address, visit->size, error);
        if (!memory || (!is_variable && !follower->methods->allocate(follower, &allocation, error)) ||
            !follower->methods->write(follower, visit->address, memory, visit->size, error))
            return false;
        if (visit->is_written)
            keep_elements_before(trace, repetition, visit, memory);
    }
    return true;
}

/* Of a sample of blocks, only the elements that they changed can be compared. */
static uint8_t *changed_elements(const struct view *view, const struct repetition *repetition,
                                 const struct array_values *device, const struct array_values *exact)
{
    const uint8_t *before = g_hash_table_lookup(repetition->before, view);
    size_t size = element_size(view->type);
    bool is_whole = repetition->segment.thread_limit == 0;
    uint8_t *changed = g_new(uint8_t, view->count);
    for (size_t i = 0; i < view->count; i++) {
        size_t at = i * size;
        bool on_reference =
            exact->residual[i] != 0 || memcmp(before + at, (char *)exact->values + at, size) != 0;
        changed[i] =
            on_reference || (is_whole && memcmp(before + at, (char *)device->values + at, size) != 0);
    }
    return changed;
}

static bool compare_view(struct kernel_result *kernel, const struct view *view,
                         const struct repetition *repetition, GError **error)
{
    struct device *devices[] = {repetition->leader, repetition->follower};
    struct array_values results[2] = {0};
    bool good = true;
    for (int i = 0; good && i < 2; i++) {
        const uint8_t *memory =
            devices[i]->methods->read(devices[i], view->address, view_extent(view), error);
        good = memory != NULL;
        if (good)
            results[i] = read_view(view, devices[i], memory);
    }
    if (good) {
        g_autofree uint8_t *changed = changed_elements(view, repetition, &results[0], &results[1]);
        add_own_error(kernel, view,
                      &(struct array_pair){.type = view->type,
                                           .count = view->count,
                                           .a = results[0].values,
                                           .b = results[1].values,
                                           .residual = results[1].residual,
                                           .written = changed});
    }
    for (int i = 0; i < 2; i++) {
        g_free(results[i].values);
        g_free(results[i].residual);
        g_free(results[i].written);
    }
    return good;
}

/* The reference takes its own branches, and may fail or stray where the device does not. Then it measures
 * nothing. */
static bool follow(struct own_errors *errors, const struct repetition *repetition, const GPtrArray *images)
{
    struct replay replay =
        replay_begin(repetition->segment, repetition->follower, images, errors->lab->stage->in_order);
    const struct machine *machine = repetition->follower->machine;
    if (!replay_until(&replay, SIZE_MAX, NULL) || machine_left_range(machine))
        return false;
    g_autoptr(GArray) findings = machine_findings(machine);
    return findings->len == 0 || !finding_is_defect(g_array_index(findings, struct finding, 0).kind);
}

static bool repeat_launch(struct own_errors *errors, const struct chosen_launch *chosen,
                          struct replay *replay, struct repetition *repetition, GError **error)
{
    const struct trace *trace = errors->trace;
    const struct event *event = trace_event(trace, replay->next);
    const GPtrArray *images = lab_images(errors->lab, errors->lab->stage, errors->reference.variant, NULL);
    if (!repetition->follower->methods->load(repetition->follower, images->pdata[event->launch.module],
                                             error) ||
        !copy_inputs(trace, chosen->visits, repetition, error) ||
        !replay_until(replay, replay->next + 1, error))
        return false;
    if (g_hash_table_size(repetition->before) == 0 || !follow(errors, repetition, images))
        return true;
    struct kernel_result *kernel = kernel_of(errors, event);
    kernel->measured_launches++;
    for (guint i = 0; i < trace->views->len; i++)
        if (g_hash_table_contains(repetition->before, trace_view(trace, i)) &&
            !compare_view(kernel, trace_view(trace, i), repetition, error))
            return false;
    return true;
}

static bool measure_launch(void *context, struct replay *replay, GError **error)
{
    struct own_errors *errors = context;
    size_t at = replay->next;
    const struct chosen_launch *chosen = g_hash_table_lookup(errors->chosen, GSIZE_TO_POINTER(at));
    if (!chosen || !chosen->visits || chosen->work == 0)
        return replay_until(replay, at + 1, error);
    const GPtrArray *programs =
        lab_programs(errors->lab, errors->lab->stage, errors->reference.variant, NULL);
    const struct machine_kernel *program =
        programs->pdata[trace_kernel_of(errors->trace, &trace_event(errors->trace, at)->launch)];
    struct segment segment = {.trace = errors->trace, .begin = at, .end = at + 1};
    if (!fit_to_budget(errors, chosen, program, &segment))
        return replay_until(replay, at + 1, error);

    struct machine_options options = {.numbers = numbers_for(&errors->reference, programs),
                                      .loop_limit = errors->lab->loop_limit};
    g_autoptr(GHashTable) before = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct repetition repetition = {replay->device, executor_new(&options), segment, before};
    bool good = repeat_launch(errors, chosen, replay, &repetition, error);
    device_free(repetition.follower);
    return good;
}

struct launch_hook own_errors_measuring(struct own_errors *errors)
{
    return (struct launch_hook){measure_launch, errors};
}

void own_errors_from_sides(struct own_errors *errors, const struct trial *device,
                           const struct trial *reference)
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
