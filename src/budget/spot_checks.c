#include "budget/spot_checks.h"

#include "budget/excerpt.h"
#include "budget/selection.h"
#include "finding/consequences.h"

/* What the checks have seen of one kernel. */
struct kernel_tally {
    unsigned checked_launches;
    double threads;           /* of all its launches */
    struct machine_work work; /* of the checked blocks */
};

struct spot_checks {
    struct runner *runner;
    struct workload *workload;
    struct machine_options options;
    const GPtrArray *images, *decoded_kernels;
    GHashTable *chosen;
    GArray *findings;
    struct kernel_tally *kernels;
    uint64_t launches; /* so far */
    struct launch_count checked;
    uint64_t precision_to_keep_terms;

    /* A device does not tell which bytes have been written, but the trace shows allocations that nothing can
     * have. */
    struct interval_map unwritten; /* the value is the allocation's number */
    size_t followed;               /* the events that are accounted for there */
};

struct spot_checks *spot_checks_new(struct runner *runner, struct workload *workload,
                                    struct machine_options options, double seconds)
{
    struct spot_checks *checks = g_new(struct spot_checks, 1);
    *checks =
        (struct spot_checks){.runner = runner,
                             .workload = workload,
                             .options = options,
                             .images = runner_images(runner, workload, HOST_BUILD, NULL),
                             .decoded_kernels = runner_decoded_kernels(runner, workload, HOST_BUILD, NULL),
                             .chosen = select_launches(workload->trace, runner->costs, 0, seconds),
                             .findings = g_array_new(FALSE, FALSE, sizeof(struct finding)),
                             .kernels = g_new0(struct kernel_tally, workload->trace->kernel_count + 1),
                             .unwritten = interval_map_new()};
    checks->options.numbers = number_native();
    checks->options.loop_limit = runner->loop_limit;
    checks->options.is_strict = runner->settings->strict;
    return checks;
}

void spot_checks_free(struct spot_checks *checks)
{
    if (!checks)
        return;
    g_hash_table_unref(checks->chosen);
    g_array_unref(checks->findings);
    interval_map_clear(&checks->unwritten, NULL);
    g_free(checks->kernels);
    g_free(checks);
}

static void may_write_near(struct spot_checks *checks, uint64_t address)
{
    const struct interval *nearest = interval_nearest(&checks->unwritten, address);
    if (nearest && interval_distance(nearest, address) < ALLOCATION_ALIGNMENT)
        interval_map_remove(&checks->unwritten, nearest->start);
}

static void follow_launch(struct spot_checks *checks, const struct event *event)
{
    const struct machine_kernel *decoded =
        checks->decoded_kernels->pdata[trace_kernel_of(checks->workload->trace, &event->launch)];
    size_t size = 0;
    const uint64_t *words = g_bytes_get_data(event->bytes, &size);
    for (size_t i = 0; i < size / sizeof *words; i++)
        if (decoded->written_parameters >> MIN(i, 63) & 1)
            may_write_near(checks, words[i]);
    if (decoded->writes_elsewhere) {
        interval_map_clear(&checks->unwritten, NULL);
        checks->unwritten = interval_map_new();
    }
}

static void follow_event(struct spot_checks *checks, const struct event *event)
{
    const struct allocation *allocation = &event->allocation;
    switch (event->kind) {
    case EVENT_ALLOCATE:
        if (!allocation->is_zeroed && allocation->size)
            interval_map_insert(&checks->unwritten, (struct interval){allocation->address, allocation->size,
                                                                      GINT_TO_POINTER(allocation->number)});
        break;
    case EVENT_FREE: may_write_near(checks, event->freed); break;
    case EVENT_WRITE:
    case EVENT_RESTART: may_write_near(checks, event->area.address); break;
    case EVENT_COPY: may_write_near(checks, event->copy.to.address); break;
    case EVENT_FILL: may_write_near(checks, event->fill.area.address); break;
    case EVENT_LAUNCH: follow_launch(checks, event); break;
    default: break;
    }
}

/* The set of the numbers of allocations that are still unwritten before an event. */
static GHashTable *unwritten_before(struct spot_checks *checks, size_t at)
{
    for (; checks->followed < at; checks->followed++)
        follow_event(checks, trace_event(checks->workload->trace, checks->followed));
    GHashTable *numbers = g_hash_table_new(NULL, NULL);
    FOR_EACH_INTERVAL(interval, &checks->unwritten)
    g_hash_table_add(numbers, interval->value);
    return numbers;
}

static bool is_known(const GArray *findings, const struct finding *finding)
{
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *known = &g_array_index(findings, struct finding, i);
        if (known->kind == finding->kind && known->kernel == finding->kernel &&
            known->place.name == finding->place.name &&
            location_equal(known->sites[0].location, finding->sites[0].location) &&
            location_equal(known->sites[1].location, finding->sites[1].location))
            return true;
    }
    return false;
}

static void look_for_consequences(GArray *findings, struct excerpt_request request)
{
    request.options.seed = 1;
    g_autoptr(excerpt_t) lockstep = excerpt_run(&request, NULL);
    if (!lockstep || excerpt_failure(lockstep))
        return;
    g_autoptr(GArray) others = machine_findings(excerpt_machine(lockstep));
    mark_consequences_of_races(findings, others);
}

/* Returns whether any of them is a defect. */
static bool take_findings(struct spot_checks *checks, const struct excerpt *excerpt,
                          const struct excerpt_request *request)
{
    g_autoptr(GArray) findings = machine_findings(excerpt_machine(excerpt));
    if (race_may_have_consequences(findings))
        look_for_consequences(findings, *request);
    bool has_defect = false;
    for (guint i = 0; i < findings->len; i++) {
        struct finding finding = g_array_index(findings, struct finding, i);
        finding.launch = checks->launches;
        has_defect |= finding_is_defect(finding.kind);
        if (!is_known(checks->findings, &finding))
            g_array_append_val(checks->findings, finding);
    }
    return has_defect;
}

static void count_checked(struct spot_checks *checks, struct kernel_tally *kernel,
                          const struct excerpt *excerpt, guint blocks)
{
    struct machine_work work = machine_work(excerpt_machine(excerpt));
    kernel->checked_launches++;
    kernel->work.threads += work.threads;
    kernel->work.float_operations += work.float_operations;
    kernel->work.math_calls += work.math_calls;
    kernel->work.longest_loop = MAX(kernel->work.longest_loop, work.longest_loop);
    checks->precision_to_keep_terms = MAX(checks->precision_to_keep_terms, work.precision_to_keep_terms);
    checks->checked.launches++;
    checks->checked.blocks += blocks;
}

static bool check_launch(void *context, struct replay *replay, GError **error)
{
    struct spot_checks *checks = context;
    size_t at = replay->next,
           count = GPOINTER_TO_SIZE(g_hash_table_lookup(checks->chosen, GSIZE_TO_POINTER(at)));
    const struct launch *launch = &trace_event(checks->workload->trace, at)->launch;
    unsigned number = trace_kernel_of(checks->workload->trace, launch);
    checks->launches++;
    checks->kernels[number].threads += (double)launch_block_count(launch) * (double)launch_block_size(launch);
    if (count == 0)
        return replay_until(replay, at + 1, error);

    /* Blocks that signal each other may read what blocks outside the sample write, or wait for them in vain.
     */
    const struct machine_kernel *decoded = checks->decoded_kernels->pdata[number];
    g_autoptr(GArray) blocks = select_blocks(launch, decoded, count, at);
    bool misses_partners = decoded->has_ordered && blocks->len < launch_block_count(launch);
    g_autoptr(GHashTable) unwritten = misses_partners ? NULL : unwritten_before(checks, at);
    struct excerpt_request request = {.leader = replay,
                                      .leader_has_host_build = true,
                                      .images = checks->images,
                                      .options = checks->options,
                                      .blocks = blocks,
                                      .unwritten = unwritten};
    g_autoptr(excerpt_t) excerpt = excerpt_run(&request, error);
    if (!excerpt)
        return false;
    const GError *failure = excerpt_failure(excerpt);
    if (excerpt_lacks_input(excerpt) || (failure && misses_partners && decoded->has_polling))
        return replay_until(replay, at + 1, error);

    count_checked(checks, &checks->kernels[number], excerpt, blocks->len);
    if (take_findings(checks, excerpt, &request)) {
        replay->segment.end = checks->workload->event_limit = at;
        return true;
    }
    return failure ? fail(error, "%s", failure->message) : replay_until(replay, at + 1, error);
}

struct launch_hook spot_checks_hook(struct spot_checks *checks)
{
    return (struct launch_hook){check_launch, checks};
}

static int by_kind(const void *a, const void *b)
{
    return (int)((const struct finding *)a)->kind - (int)((const struct finding *)b)->kind;
}

void spot_checks_finish(struct spot_checks *checks, struct side_result *result)
{
    g_array_sort(checks->findings, by_kind);
    g_clear_pointer(&result->findings, g_array_unref);
    result->findings = g_array_ref(checks->findings);
    result->checked = checks->checked;
    result->checked_launches = g_new0(unsigned, checks->workload->trace->kernel_count + 1);
    result->work = (struct machine_work){.precision_to_keep_terms = checks->precision_to_keep_terms};
    for (unsigned number = 0; number < checks->workload->trace->kernel_count; number++) {
        const struct kernel_tally *kernel = &checks->kernels[number];
        double scale = kernel->threads / (double)MAX(kernel->work.threads, 1);
        result->checked_launches[number] = kernel->checked_launches;
        result->work.threads += (uint64_t)kernel->threads;
        result->work.float_operations += (uint64_t)(scale * (double)kernel->work.float_operations);
        result->work.math_calls += (uint64_t)(scale * (double)kernel->work.math_calls);
        result->work.longest_loop = MAX(result->work.longest_loop, kernel->work.longest_loop);
    }
}
