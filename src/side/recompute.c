#include "side/recompute.h"

#include "budget/excerpt.h"
#include "budget/selection.h"
#include "pairs/device.h"
#include "side/own_error.h"

#include <math.h>

/* Double-double has 53 bits more than its type. It must be this far below the last place, or else below the
 * error that the kernel's own types make on the same blocks, which shows how much these magnify. */
static const double AGREEMENT = 0x1p-20;
/* Where another order of threads moves a result by this share of its size, atomics hand out places. */
static const double MOVED_BY_ORDER = 0x1p-10;

struct recomputation {
    struct runner *runner;
    const struct trace *trace;
    const GPtrArray *images, *decoded_kernels;
    struct machine_options exact;
    GHashTable *chosen;
    bool *is_recomputed; /* by kernel */
    struct gpu_reference_facts facts;
    GArray *lost; /* struct finding, one for each line */
    GArray *kernels;
};

struct recomputation *recomputation_new(struct runner *runner, double seconds)
{
    const struct trace *trace = runner->workload->trace;
    const GPtrArray *decoded_kernels = runner_decoded_kernels(runner, runner->workload, HOST_BUILD, NULL);
    struct side_spec mpfr = {.numbers = NUMBERS_MPFR,
                             .precision = MAX(runner->settings->precision, 2 * DOUBLE_DOUBLE_BITS)};
    struct recomputation *self = g_new(struct recomputation, 1);
    *self = (struct recomputation){
        .runner = runner,
        .trace = trace,
        .images = runner_images(runner, runner->workload, HOST_BUILD, NULL),
        .decoded_kernels = decoded_kernels,
        .exact = {.numbers = numbers_for(&mpfr, decoded_kernels), .loop_limit = runner->loop_limit},
        .chosen = select_launches(trace, runner->costs, mpfr.precision, seconds),
        .lost = g_array_new(FALSE, FALSE, sizeof(struct finding)),
        .is_recomputed = g_new0(bool, trace->kernel_count + 1)};
    return self;
}

void recomputation_free(struct recomputation *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->chosen);
    g_array_unref(self->lost);
    g_free(self->is_recomputed);
    g_free(self);
}

/* A launch that was chosen. */
struct chosen_launch {
    const struct launch *launch;
    unsigned kernel;
    const struct machine_kernel *decoded;
    size_t block_count; /* 0 if it was not */
};

static struct chosen_launch next_launch(const struct recomputation *self, const struct replay *replay)
{
    const struct launch *launch = &trace_event(self->trace, replay->next)->launch;
    unsigned kernel = trace_kernel_of(self->trace, launch);
    return (struct chosen_launch){
        launch, kernel, self->decoded_kernels->pdata[kernel],
        GPOINTER_TO_SIZE(g_hash_table_lookup(self->chosen, GSIZE_TO_POINTER(replay->next)))};
}

/* The same blocks in the kernel's own types, and where they can be, in another order. */
static struct excerpt *run_plainly(const struct recomputation *self, struct excerpt_request request,
                                   const struct machine_kernel *decoded, GError **error)
{
    g_autoptr(GArray) reversed = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (guint i = request.blocks->len; i-- > 0;)
        g_array_append_val(reversed, g_array_index(request.blocks, uint64_t, i));
    request.options = (struct machine_options){
        .numbers = number_native(), .loop_limit = self->exact.loop_limit, .seed = decoded->has_ordered};
    if (!decoded->has_polling)
        request.blocks = reversed;
    return excerpt_run(&request, error);
}

static struct gap gap_of_plain(const struct excerpt *plain, const struct view *view,
                               const struct changed_elements *changed)
{
    size_t size = element_size(view->type);
    g_autofree uint8_t *values = g_malloc_n(changed->count, size);
    for (size_t i = 0; i < changed->count; i++)
        memcpy(values + i * size, machine_bytes(excerpt_machine(plain), changed->addresses[i], size, NULL),
               size);
    return gap_of(view->type, changed->count, &(struct array_values){.values = values}, &changed->excerpt);
}

static void compare_with_mpfr(struct recomputation *self, const struct chosen_launch *chosen,
                              const struct view *view, const struct changed_elements *changed,
                              struct gap plain)
{
    struct gpu_reference_facts *facts = &self->facts;
    bool follows_order =
        chosen->decoded->has_ordered && (plain.mismatched || plain.largest > MOVED_BY_ORDER * plain.scale);
    if (follows_order)
        return;
    struct gap gap = gap_of(view->type, changed->count, &changed->leader, &changed->excerpt);
    double last_place = spacing_at(view->type, gap.scale);
    double difference = gap.mismatched ? INFINITY : gap.largest / last_place;
    if ((gap.mismatched || gap.largest > AGREEMENT * fmax(last_place, plain.largest)) &&
        difference > facts->difference) {
        facts->difference = difference;
        facts->differing_kernel =
            trace_module(self->trace, chosen->launch->module)->kernels->pdata[chosen->launch->kernel];
        facts->differing_array = view->name;
    }
    facts->elements += changed->count;
}

static bool compare_views(struct recomputation *self, const struct chosen_launch *chosen,
                          const struct excerpt *exact, const struct excerpt *plain, GError **error)
{
    bool good = true;
    for (guint index = 0; good && index < self->trace->views->len; index++) {
        const struct view *view = trace_view(self->trace, index);
        struct changed_elements changed;
        good = excerpt_changes(exact, view, true, &changed, error);
        if (good && changed.count)
            compare_with_mpfr(self, chosen, view, &changed, gap_of_plain(plain, view, &changed));
        changed_elements_clear(&changed);
    }
    return good;
}

static void note_lost_precision(struct recomputation *self, const struct excerpt *exact)
{
    g_autoptr(GArray) findings = machine_findings(excerpt_machine(exact));
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        bool is_new = finding->kind == FINDING_LOST_PRECISION;
        for (guint k = 0; is_new && k < self->lost->len; k++)
            is_new = !location_equal(g_array_index(self->lost, struct finding, k).sites[0].location,
                                     finding->sites[0].location);
        if (is_new)
            g_array_append_val(self->lost, *finding);
    }
}

void recomputation_take_findings(const struct recomputation *self, GArray *findings)
{
    g_array_append_vals(findings, self->lost->data, self->lost->len);
}

static bool launch_part(struct replay *replay, struct block_window window, GError **error)
{
    const struct event *event = trace_event(replay->segment.trace, replay->next);
    struct launch_options options = {
        .keeps_order = &replay->keeps_order[trace_kernel_of(replay->segment.trace, &event->launch)]};
    return pair_device_choose_blocks(replay->device, window, error) &&
           replay_event(replay->device, event, replay->images, options, error);
}

/* The reference runs the sampled blocks first and by themselves, which is one of the orders that a GPU may
 * take. So the two can be compared even where all blocks add to the same elements. */
static bool check_reference_launch(void *context, struct replay *replay, GError **error)
{
    struct recomputation *self = context;
    struct chosen_launch chosen = next_launch(self, replay);
    bool cannot_be_split =
        chosen.decoded->has_polling && chosen.block_count < launch_block_count(chosen.launch);
    if (chosen.block_count == 0 || cannot_be_split)
        return replay_until(replay, replay->next + 1, error);
    g_autoptr(GArray) blocks =
        select_stretch(chosen.launch, chosen.decoded, chosen.block_count, replay->next);
    struct excerpt_request request = {.leader = replay,
                                      .leader_has_host_build = true,
                                      .images = self->images,
                                      .options = self->exact,
                                      .blocks = blocks};
    g_autoptr(excerpt_t) exact = excerpt_run(&request, error);
    g_autoptr(excerpt_t) plain = exact ? run_plainly(self, request, chosen.decoded, error) : NULL;
    if (!plain)
        return false;
    if (!excerpt_is_sound(exact) || excerpt_lacks_input(exact))
        return replay_until(replay, replay->next + 1, error);

    note_lost_precision(self, exact);
    self->is_recomputed[chosen.kernel] = true;
    self->facts.recomputed.launches++;
    self->facts.recomputed.blocks += blocks->len;
    struct block_window sampled = {g_array_index(blocks, uint64_t, 0), blocks->len, true}, others = sampled;
    others.runs_inside = false;
    return launch_part(replay, sampled, error) && compare_views(self, &chosen, exact, plain, error) &&
           pair_device_choose_blocks(replay->device, others, error) &&
           replay_until(replay, replay->next + 1, error) &&
           pair_device_choose_blocks(replay->device, (struct block_window){0}, error);
}

struct launch_hook recomputation_of_reference(struct recomputation *self)
{
    return (struct launch_hook){check_reference_launch, self};
}

struct gpu_reference_facts recomputation_facts(const struct recomputation *self)
{
    struct gpu_reference_facts facts = self->facts;
    for (size_t at = 0; at < self->trace->events->len; at++) {
        const struct event *event = trace_event(self->trace, at);
        unsigned kernel = event->kind == EVENT_LAUNCH ? trace_kernel_of(self->trace, &event->launch) : 0;
        if (event->kind == EVENT_LAUNCH && !self->is_recomputed[kernel] &&
            self->runner->costs[kernel].work > 0)
            facts.unchecked_kernel =
                trace_module(self->trace, event->launch.module)->kernels->pdata[event->launch.kernel];
    }
    return facts;
}

/* The device runs all its blocks at once, so where they meet in atomics it is all or nothing. */
static bool measure_device_launch(void *context, struct replay *replay, GError **error)
{
    struct recomputation *self = context;
    struct chosen_launch chosen = next_launch(self, replay);
    bool is_whole = chosen.block_count == launch_block_count(chosen.launch);
    if (chosen.block_count == 0 || (!is_whole && (chosen.decoded->has_atomic || chosen.decoded->has_ordered)))
        return replay_until(replay, replay->next + 1, error);
    g_autoptr(GArray) blocks = select_spread(chosen.launch, chosen.block_count);
    struct excerpt_request request = {
        .leader = replay, .images = self->images, .options = self->exact, .blocks = blocks};
    return measure_own_error(&g_array_index(self->kernels, struct kernel_result, chosen.kernel), replay,
                             &request, false, error);
}

struct launch_hook recomputation_of_device(struct recomputation *self, GArray *kernels)
{
    self->kernels = kernels;
    return (struct launch_hook){measure_device_launch, self};
}
