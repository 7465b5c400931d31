#include "infer/usage.h"

#include "replay/replay.h"
#include "trace/query.h"

#include <string.h>

enum { MOST_ARGUMENTS = 64, MOST_EARLY_LOOKS = 2 };

/* What only the run itself needs to know about a usage. */
struct live_usage {
    struct usage *usage;
    bool has_new_tags;
    unsigned early_looks;
    GHashTable *known_reads; /* the bytes of each struct area in its `reads` */
};

static void live_usage_free(void *live)
{
    g_hash_table_unref(((struct live_usage *)live)->known_reads);
    g_free(live);
}

struct usage_survey {
    const struct trace *trace;
    const GPtrArray *images;
    struct device *device;
    struct machine *machine;
    GPtrArray *usages;
    struct interval_map live; /* struct live_usage */
    GHashTable
        *samples; /* NULL for a full run; else a kernel and its pointers, as GBytes -> what it visited */
};

static void usage_free(void *data)
{
    struct usage *usage = data;
    g_free(usage->tags);
    g_array_unref(usage->arguments);
    g_array_unref(usage->reads);
    g_free(usage);
}

static void begin_usage(struct usage_survey *survey, struct allocation allocation, size_t at)
{
    struct usage *usage = g_new(struct usage, 1);
    *usage = (struct usage){.allocation = allocation,
                            .origin = trace_event(survey->trace, at)->origin,
                            .exists_from = at + 1,
                            .freed_at = NEVER,
                            .overwritten_at = NEVER,
                            .arguments = g_array_new(FALSE, FALSE, sizeof(struct argument)),
                            .reads = g_array_new(FALSE, FALSE, sizeof(struct area)),
                            .read_at = NEVER};
    g_ptr_array_add(survey->usages, usage);
    struct live_usage *live = g_new0(struct live_usage, 1);
    live->usage = usage;
    live->known_reads =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    interval_map_insert(&survey->live, (struct interval){allocation.address, allocation.size, live});
}

static struct live_usage *live_at(const struct usage_survey *survey, uint64_t address)
{
    const struct interval *found = interval_holding(&survey->live, address);
    return found ? found->value : NULL;
}

static void take_tags(const struct usage_survey *survey, struct live_usage *live)
{
    const struct allocation *allocation = &live->usage->allocation;
    if (!live->has_new_tags)
        return;
    if (!live->usage->tags)
        live->usage->tags = g_malloc0(allocation->size / BYTES_A_TAG + 1);
    read_float_tags(survey->machine, allocation->address, allocation->size, live->usage->tags);
    live->has_new_tags = false;
}

/* The host is about to wipe the tags. A loop that does so again and again has little more to tell. */
static void take_tags_early(const struct usage_survey *survey, uint64_t address)
{
    struct live_usage *live = live_at(survey, address);
    if (live && live->has_new_tags && live->early_looks++ < MOST_EARLY_LOOKS)
        take_tags(survey, live);
}

static void note_result(struct live_usage *live)
{
    if (!live)
        return;
    live->has_new_tags = live->usage->is_written = true;
    live->usage->overwritten_at = NEVER;
}

static void note_argument(struct usage *usage, struct argument argument)
{
    for (guint i = 0; i < usage->arguments->len; i++) {
        struct argument *known = &g_array_index(usage->arguments, struct argument, i);
        if (known->offset == argument.offset && known->module == argument.module &&
            known->kernel == argument.kernel && known->parameter == argument.parameter) {
            known->has_sibling |= argument.has_sibling;
            return;
        }
    }
    if (usage->arguments->len < MOST_ARGUMENTS)
        g_array_append_val(usage->arguments, argument);
}

static bool has_sibling(const uint64_t *words, size_t count, uint64_t pointer,
                        const struct allocation *allocation)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] != pointer && words[i] - allocation->address < allocation->size)
            return true;
    return false;
}

/* The parameter that begins at this byte and is a pointer's size; G_MAXUINT inside a struct. */
static unsigned parameter_at(const struct ptx_function *kernel, size_t wanted)
{
    size_t offset = 0;
    for (guint i = 0; i < kernel->parameters->len; i++) {
        const struct ptx_variable *parameter = kernel->parameters->pdata[i];
        size_t align = MAX(parameter->align, 1);
        offset = (offset + align - 1) / align * align;
        if (offset == wanted && parameter->size == sizeof(uint64_t))
            return i;
        offset += parameter->size;
    }
    return G_MAXUINT;
}

static void note_arguments(const struct usage_survey *survey, const struct event *event)
{
    const struct launch *launch = &event->launch;
    const struct build *build = ((const struct image *)survey->images->pdata[launch->module])->build;
    const struct ptx_function *kernel =
        ptx_find_function(build->module, build->kernels->pdata[launch->kernel]);
    size_t size = 0;
    const uint64_t *words = g_bytes_get_data(event->bytes, &size);
    for (size_t i = 0; i < size / sizeof *words; i++) {
        const struct live_usage *live = live_at(survey, words[i]);
        if (!live)
            continue;
        const struct allocation *allocation = &live->usage->allocation;
        note_argument(live->usage,
                      (struct argument){words[i] - allocation->address, launch->module, launch->kernel,
                                        parameter_at(kernel, i * sizeof *words),
                                        has_sibling(words, size / sizeof *words, words[i], allocation)});
    }
}

static GBytes *kernel_and_pointers(const struct usage_survey *survey, const struct event *launch)
{
    size_t size = 0;
    const uint64_t *words = g_bytes_get_data(launch->bytes, &size);
    uint64_t *key = g_new0(uint64_t, size / sizeof *words + 1);
    key[0] = trace_kernel_of(survey->trace, &launch->launch);
    for (size_t i = 0; i < size / sizeof *words; i++)
        key[i + 1] = live_at(survey, words[i]) ? live_at(survey, words[i])->usage->exists_from + words[i] : 0;
    return g_bytes_new_take(key, (size / sizeof *words + 1) * sizeof *key);
}

/* Runs some blocks of the first launch with these arrays, which stands for the later ones. The blocks that
 * are left out may write to any array that the launch is given. */
static GArray *visits_of_sample(const struct usage_survey *survey, const struct event *launch)
{
    enum { BLOCKS = 64 };
    g_autoptr(GBytes) key = kernel_and_pointers(survey, launch);
    if (g_hash_table_contains(survey->samples, key))
        return g_array_ref(g_hash_table_lookup(survey->samples, key));
    uint64_t blocks[BLOCKS], all = launch_block_count(&launch->launch);
    struct launch_options some = {.block_limit = MIN(BLOCKS, all), .blocks = blocks};
    for (uint64_t i = 0; i < some.block_limit; i++)
        blocks[i] = i + 1 < some.block_limit ? i * (all / some.block_limit) : all - 1;
    replay_event(survey->device, launch, survey->images, some, NULL);
    GArray *visits = machine_visits(survey->machine);
    size_t size = 0;
    const uint64_t *words = g_bytes_get_data(launch->bytes, &size);
    for (size_t i = 0; i < size / sizeof *words; i++) {
        struct live_usage *given = live_at(survey, words[i]);
        if (given && !given->usage->is_written)
            note_result(given);
    }
    g_hash_table_insert(survey->samples, g_steal_pointer(&key), g_array_ref(visits));
    return visits;
}

static void note_launch(const struct usage_survey *survey, const struct event *event)
{
    g_autoptr(GArray) visits =
        survey->samples ? visits_of_sample(survey, event) : machine_visits(survey->machine);
    for (guint i = 0; i < visits->len; i++)
        if (g_array_index(visits, struct machine_visit, i).is_written)
            note_result(live_at(survey, g_array_index(visits, struct machine_visit, i).address));
    note_arguments(survey, event);
}

/* After a restart every side holds the leader's bytes, which would show no error. What the host reads then is
 * compared as it was just before the restart. */
static void note_read(const struct usage_survey *survey, const struct event *event, size_t at)
{
    const struct live_usage *live = live_at(survey, event->area.address);
    struct usage *usage = live ? live->usage : NULL;
    if (!usage || !usage->is_written || event->area.row_size == 0)
        return;
    usage->read_at = MIN(at, usage->overwritten_at);
    if (g_hash_table_add(live->known_reads, g_bytes_new(&event->area, sizeof event->area)))
        g_array_append_val(usage->reads, event->area);
}

static void before_event(struct usage_survey *survey, const struct event *event, size_t at)
{
    struct live_usage *live = NULL;
    switch (event->kind) {
    case EVENT_RESTART:
        live = live_at(survey, event->area.address);
        if (live)
            live->usage->overwritten_at = MIN(live->usage->overwritten_at, at);
        take_tags_early(survey, event->area.address);
        break;
    case EVENT_WRITE: take_tags_early(survey, event->area.address); break;
    case EVENT_FILL: take_tags_early(survey, event->fill.area.address); break;
    case EVENT_READ: note_read(survey, event, at); break;
    case EVENT_FREE:
        live = interval_starting_at(&survey->live, event->freed)->value;
        take_tags(survey, live);
        live->usage->freed_at = at;
        interval_map_remove(&survey->live, event->freed);
        live_usage_free(live);
        break;
    default: break;
    }
}

static void after_event(struct usage_survey *survey, const struct event *event, size_t at)
{
    if (event->kind == EVENT_ALLOCATE) {
        begin_usage(survey, event->allocation, at);
    } else if (event->kind == EVENT_MODULE) {
        const GArray *variables = trace_module(survey->trace, event->module)->variables;
        for (guint i = 0; i < variables->len; i++)
            if (machine_bytes(survey->machine, g_array_index(variables, struct module_variable, i).address,
                              g_array_index(variables, struct module_variable, i).size, NULL))
                begin_usage(survey,
                            allocation_of_variable(&g_array_index(variables, struct module_variable, i)), at);
    } else if (event->kind == EVENT_LAUNCH) {
        note_launch(survey, event);
    } else if (event->kind == EVENT_COPY) {
        const struct live_usage *source = live_at(survey, event->copy.from.address);
        if (source && source->usage->is_written)
            note_result(live_at(survey, event->copy.to.address));
    }
}

static void run_survey(struct usage_survey *survey)
{
    const struct trace *trace = survey->trace;
    g_autofree bool *keeps_order = g_new0(bool, trace->kernel_count + 1);
    struct replay replay = replay_begin((struct segment){.trace = trace, .end = trace->events->len},
                                        survey->device, survey->images, keeps_order);
    for (size_t at = 0; at < trace->events->len; at++) {
        before_event(survey, trace_event(trace, at), at);
        if (survey->samples && trace_event(trace, at)->kind == EVENT_LAUNCH)
            replay.next++;
        else if (!replay_until(&replay, at + 1, NULL))
            break;
        after_event(survey, trace_event(trace, at), at);
    }
    FOR_EACH_INTERVAL(interval, &survey->live)
    take_tags(survey, interval->value);
}

GPtrArray *find_usage(const struct trace *trace, const GPtrArray *images, struct survey_limits limits)
{
    enum { MOST_THREADS_IN_FULL = 1 << 23 };
    bool samples =
        limits.may_sample && trace_threads_within(trace, trace->events->len) > MOST_THREADS_IN_FULL;
    g_autoptr(GHashTable) visits = g_hash_table_new_full(
        g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, (GDestroyNotify)g_array_unref);
    struct device *device = executor_new(
        &(struct machine_options){.numbers = tagging_numbers(), .loop_limit = limits.loop_limit});
    struct usage_survey survey = {trace,
                                  images,
                                  device,
                                  device->machine,
                                  g_ptr_array_new_with_free_func(usage_free),
                                  interval_map_new(),
                                  samples ? visits : NULL};
#pragma omp parallel
#pragma omp master
    run_survey(&survey);
    interval_map_clear(&survey.live, live_usage_free);
    device_free(device);
    return survey.usages;
}
