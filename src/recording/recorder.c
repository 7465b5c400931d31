#include "recording/recorder.h"

#include "base/spool.h"
#include "device/gpu.h"
#include "recording/feedback.h"
#include "recording/last_reads.h"
#include "recording/launch_logger.h"
#include "recording/sources.h"
#include "recording/thinning.h"

#include <libdeflate.h>
#include <string.h>

/* How a side that follows the recording stands to the leader, in one allocation or variable. */
enum agreement {
    AGREES,       /* they hold the same bytes */
    HAS_OWN,      /* each holds its own results */
    LACKS_RESULT, /* the leader alone has run a launch that wrote it */
};

enum { SMALLEST_POOL = 1 << 26 };

struct recorded_kernel {
    unsigned number; /* in the recording's module, which lists only those that are recorded */
    bool is_listed, is_wanted;
    struct launch_history history;
};

struct recorder {
    const struct recorder_request *request;
    struct session *session;
    struct watch *watch;          /* NULL under our own runtime */
    struct launch_logger *logger; /* NULL unless a log is asked for */
    struct recording *recording;
    struct thinning thinning;
    GPtrArray *kernels;         /* by module: a GArray of struct recorded_kernel, by the program's numbers */
    struct interval_map memory; /* what is live; each value is an enum agreement */
    GHashTable *digests;        /* of the results that the host has read since the last restart */
    bool has_read_results, lacks_results;
    bool has_foreign_results; /* of an opaque kernel, or of the host in memory that it shares */
    uint64_t launches, recorded_launches;
    struct last_reads *last_reads; /* NULL unless they are asked for */
};

static uint64_t digest_of(GBytes *bytes)
{
    size_t size = 0;
    const void *data = g_bytes_get_data(bytes, &size);
    return (uint64_t)libdeflate_crc32((uint32_t)size, data, size) << 32 | libdeflate_adler32(1, data, size);
}

static enum agreement agreement_at(const struct recorder *recorder, uint64_t address)
{
    const struct interval *found = interval_holding(&recorder->memory, address);
    return found ? GPOINTER_TO_UINT(found->value) : AGREES;
}

static void set_agreement(struct recorder *recorder, uint64_t address, enum agreement agreement)
{
    struct interval *found = (struct interval *)interval_holding(&recorder->memory, address);
    if (found)
        found->value = GUINT_TO_POINTER(agreement);
    recorder->lacks_results |= agreement == LACKS_RESULT;
}

static void lower_agreement(struct recorder *recorder, uint64_t address, enum agreement agreement)
{
    set_agreement(recorder, address, MAX(agreement, agreement_at(recorder, address)));
}

static bool is_known(const struct recorder *recorder, const struct event *event)
{
    return trace_has_recent(recorder->recording->trace, event);
}

/* The bytes of a new event are copied to the spool. */
static void add(struct recorder *recorder, const struct event *event)
{
    g_autoptr(GBytes) spooled = NULL;
    if (event->bytes && !is_known(recorder, event))
        spooled = spool_bytes(g_bytes_get_data(event->bytes, NULL), g_bytes_get_size(event->bytes));
    struct event kept = *event;
    kept.bytes = spooled ? spooled : event->bytes;
    thinning_add(&recorder->thinning, recorder->recording->trace, &kept);
}

/* A pool of many gigabytes is mostly untouched. */
static uint64_t size_to_restart(const struct recorder *recorder, const struct interval *memory)
{
    enum { PAGE = 1 << 21 };
    if (!recorder->watch || memory->size < SMALLEST_POOL)
        return memory->size;
    return MIN(memory->size, (watch_memory_at(recorder->watch, memory->start).used_size / PAGE + 1) * PAGE);
}

/* Restarts every allocation whose agreement is `least` or worse. */
static bool restart_from(struct recorder *recorder, enum agreement least, GError **error)
{
    struct device *leader = recorder->session->leader->device;
    FOR_EACH_INTERVAL(interval, &recorder->memory)
    {
        enum agreement agreement = GPOINTER_TO_UINT(interval->value);
        if (agreement < least)
            continue;
        uint64_t size = size_to_restart(recorder, interval);
        const uint8_t *bytes = leader->methods->read(leader, interval->start, size, error);
        if (!bytes)
            return false;
        g_autoptr(GBytes) lent = g_bytes_new_static(bytes, size);
        add(recorder, &(struct event){.kind = EVENT_RESTART,
                                      .defines = agreement == LACKS_RESULT,
                                      .area = area_of_range(interval->start, size),
                                      .bytes = lent});
        set_agreement(recorder, interval->start, AGREES);
    }
    recorder->lacks_results = false;
    return true;
}

static bool end_round_trip(struct recorder *recorder, GError **error)
{
    thinning_begin_stretch(&recorder->thinning, recorder->recording->trace);
    recorder->has_read_results = recorder->has_foreign_results = false;
    g_hash_table_remove_all(recorder->digests);
    return restart_from(recorder, HAS_OWN, error);
}

static struct recorded_kernel *kernel_of(const struct recorder *recorder, const struct launch *launch)
{
    return &g_array_index((GArray *)recorder->kernels->pdata[launch->module], struct recorded_kernel,
                          launch->kernel);
}

static bool is_next_in_range(const struct recorder *recorder)
{
    const struct launch_filter *filter = &recorder->request->filter;
    uint64_t number = recorder->launches + 1;
    return number >= filter->first && (filter->last == 0 || number <= filter->last);
}

/* Of the launch that comes next. */
static bool is_wanted(const struct recorder *recorder, const struct launch *launch)
{
    return launch->module != OPAQUE_MODULE && kernel_of(recorder, launch)->is_wanted &&
           is_next_in_range(recorder);
}

/* A few equal bytes, such as a zero, may match by chance, and then they are the host's own. */
static bool is_echo(const struct recorder *recorder, const struct event *write, uint64_t *digest)
{
    enum { SHORTEST_ECHO = 16 };
    size_t size = 0;
    const uint8_t *bytes = g_bytes_get_data(write->bytes, &size);
    if (size < SHORTEST_ECHO || g_hash_table_size(recorder->digests) == 0 || is_known(recorder, write) ||
        memcmp(bytes, bytes + sizeof(uint64_t), size - sizeof(uint64_t)) == 0)
        return false;
    *digest = digest_of(write->bytes);
    return g_hash_table_contains(recorder->digests, GSIZE_TO_POINTER(*digest));
}

/* Comes before the leader takes a write or a launch, while its memory is still that which the event starts
 * from. */
static bool before_event(void *context, const struct event *event, GError **error)
{
    struct recorder *recorder = context;
    uint64_t digest = 0;
    if (event->kind == EVENT_WRITE) {
        bool is_news =
            recorder->has_read_results && !is_known(recorder, event) && !is_echo(recorder, event, &digest);
        return !is_news || end_round_trip(recorder, error);
    }
    if (event->kind == EVENT_LAUNCH && recorder->logger)
        launch_logger_begin(recorder->logger);
    if (event->kind != EVENT_LAUNCH || !is_wanted(recorder, &event->launch))
        return true;
    const struct launch_history *history = &kernel_of(recorder, &event->launch)->history;
    if (recorder->has_foreign_results ||
        (recorder->has_read_results && !launch_is_predictable(history, event, &recorder->memory)))
        return end_round_trip(recorder, error);
    return !recorder->lacks_results || restart_from(recorder, LACKS_RESULT, error);
}

static bool matches_any(char *const *globs, const char *name)
{
    for (char *const *glob = globs; glob && *glob; glob++)
        if (g_pattern_match_simple(*glob, name))
            return true;
    return globs == NULL;
}

static void clear_kernel(void *kernel)
{
    launch_history_clear(&((struct recorded_kernel *)kernel)->history);
}

static void add_module(struct recorder *recorder, unsigned number)
{
    const struct loaded_module *loaded =
        &g_array_index(recorder->session->modules, struct loaded_module, number);
    const struct trace_module *original = trace_module(recorder->session->trace, number);
    g_assert(number == recorder->recording->codes->len);
    struct recorded_code *code = recording_add_code(recorder->recording, loaded->code->name);
    code->is_given = !loaded->code->is_kept;
    GArray *variables = trace_module(recorder->recording->trace, number)->variables;
    for (guint i = 0; i < original->variables->len; i++) {
        const struct module_variable *variable =
            &g_array_index(original->variables, struct module_variable, i);
        g_array_append_val(variables, *variable);
        g_ptr_array_add(code->variables, g_strdup(loaded->build->variables->pdata[i]));
        interval_map_insert(&recorder->memory, (struct interval){variable->address, variable->size, NULL});
    }
    GArray *kernels = g_array_new(FALSE, TRUE, sizeof(struct recorded_kernel));
    g_array_set_clear_func(kernels, clear_kernel);
    g_array_set_size(kernels, original->kernels->len);
    for (guint i = 0; i < kernels->len; i++)
        g_array_index(kernels, struct recorded_kernel, i).is_wanted =
            matches_any(recorder->request->filter.kernels, original->kernels->pdata[i]);
    g_ptr_array_add(recorder->kernels, kernels);
}

/* A GPU that is not watched cannot tell what a launch wrote, so there it may be anything. */
static void note_writes(struct recorder *recorder, enum agreement agreement)
{
    const struct machine *machine = recorder->session->leader->device->machine;
    if (!machine) {
        FOR_EACH_INTERVAL(interval, &recorder->memory)
        if (!recorder->watch || watch_memory_at(recorder->watch, interval->start).is_written)
            lower_agreement(recorder, interval->start, agreement);
        return;
    }
    g_autoptr(GArray) visits = machine_visits(machine);
    for (guint i = 0; i < visits->len; i++)
        if (g_array_index(visits, struct machine_visit, i).is_written)
            lower_agreement(recorder, g_array_index(visits, struct machine_visit, i).address, agreement);
}

static void list_kernel(struct recorder *recorder, const struct launch *launch,
                        struct recorded_kernel *kernel)
{
    const struct loaded_module *loaded =
        &g_array_index(recorder->session->modules, struct loaded_module, launch->module);
    struct recorded_code *code = recorder->recording->codes->pdata[launch->module];
    kernel->number = code->kernels->len;
    kernel->is_listed = true;
    g_ptr_array_add(code->kernels, g_strdup(loaded->build->kernels->pdata[launch->kernel]));
    g_array_set_size(code->launches, code->kernels->len);
    g_ptr_array_add(trace_module(recorder->recording->trace, launch->module)->kernels,
                    trace_module(recorder->session->trace, launch->module)->kernels->pdata[launch->kernel]);
    thinning_note_new_kernel(&recorder->thinning);
}

static void add_launch(struct recorder *recorder, const struct event *event)
{
    struct recorded_kernel *kernel = kernel_of(recorder, &event->launch);
    const struct recorded_code *code = recorder->recording->codes->pdata[event->launch.module];
    bool is_recorded = is_wanted(recorder, &event->launch);
    recorder->launches++;
    recorder->recorded_launches += is_recorded;
    if (kernel->is_wanted && !kernel->is_listed)
        list_kernel(recorder, &event->launch, kernel);
    if (kernel->is_listed)
        g_array_index(code->launches, uint64_t, kernel->number)++;
    note_writes(recorder, is_recorded ? HAS_OWN : LACKS_RESULT);
    launch_history_add(&kernel->history, event);
    struct event renumbered = *event;
    renumbered.launch.kernel = kernel->number;
    if (is_recorded)
        add(recorder, &renumbered);
}

static const char *kernel_name(const struct recorder *recorder, const struct launch *launch)
{
    if (launch->module == OPAQUE_MODULE)
        return g_array_index(watch_opaque_kernels(recorder->watch), struct opaque_kernel, launch->kernel)
            .name;
    return trace_module(recorder->session->trace, launch->module)->kernels->pdata[launch->kernel];
}

static bool after_launch(struct recorder *recorder, const struct event *event, GError **error)
{
    const char *name = kernel_name(recorder, &event->launch);
    bool keeps_values = is_next_in_range(recorder) && matches_any(recorder->request->filter.kernels, name);
    if (event->launch.module == OPAQUE_MODULE) {
        recorder->launches++;
        recorder->has_foreign_results = true;
        note_writes(recorder, LACKS_RESULT);
    } else {
        add_launch(recorder, event);
    }
    return !recorder->logger || launch_logger_end(recorder->logger, event, name, keeps_values, error);
}

static void add_read(struct recorder *recorder, const struct event *event)
{
    enum agreement agreement = agreement_at(recorder, event->area.address);
    struct event read = *event;
    read.bytes = NULL;
    read.digest = event->bytes ? digest_of(event->bytes) : 0;
    if (agreement == HAS_OWN) {
        recorder->has_read_results = true;
        g_hash_table_add(recorder->digests, GSIZE_TO_POINTER(read.digest));
    }
    if (agreement != LACKS_RESULT)
        add(recorder, &read);
}

static void add_write(struct recorder *recorder, const struct event *event)
{
    /* A restart is due anyway, and fetches the bytes if a recorded launch ever follows. So a long run of
     * opaque kernels keeps no uploads. */
    if (recorder->has_foreign_results && agreement_at(recorder, event->area.address) != HAS_OWN) {
        set_agreement(recorder, event->area.address, LACKS_RESULT);
        return;
    }
    struct event write = *event;
    if (is_echo(recorder, event, &write.digest)) {
        write.kind = EVENT_ECHO;
        write.bytes = NULL;
        lower_agreement(recorder, write.area.address, HAS_OWN);
    } else {
        write.digest = 0;
    }
    add(recorder, &write);
}

static bool after_event(void *context, const struct event *event, GError **error)
{
    struct recorder *recorder = context;
    if (recorder->last_reads)
        last_reads_note(recorder->last_reads, recorder->session->trace, event);
    if (recorder->logger)
        launch_logger_note(recorder->logger, event);
    switch (event->kind) {
    case EVENT_LAUNCH: return after_launch(recorder, event, error);
    case EVENT_RESTART:
        recorder->has_foreign_results = true;
        lower_agreement(recorder, event->area.address, LACKS_RESULT);
        return true;
    case EVENT_READ: add_read(recorder, event); return true;
    case EVENT_WRITE: add_write(recorder, event); return true;
    case EVENT_MODULE: add_module(recorder, event->module); break;
    case EVENT_ALLOCATE:
        interval_map_insert(&recorder->memory,
                            (struct interval){event->allocation.address, event->allocation.size, NULL});
        break;
    case EVENT_FREE: interval_map_remove(&recorder->memory, event->freed); break;
    case EVENT_COPY:
        /* Its target is restarted in any case, so that thinning can leave the copy out. */
        lower_agreement(recorder, event->copy.to.address,
                        MAX(HAS_OWN, agreement_at(recorder, event->copy.from.address)));
        break;
    default: break;
    }
    add(recorder, event);
    return true;
}

/* The driver's new memory was zeroed, so that is what an allocation starts with if its writers are not all
 * known. */
static bool starts_zeroed(const struct recorder *recorder, const struct allocation *allocation)
{
    bool has_gaps = recorder->recorded_launches < recorder->launches || recorder->thinning.stride > 1;
    bool is_restarted_in_part = allocation->size >= SMALLEST_POOL && has_gaps;
    return allocation->is_zeroed || is_restarted_in_part ||
           watch_may_have_missed_writes(recorder->watch, allocation->number);
}

/* Where no launch is recorded, nothing needs the events at all. */
static void settle_watched_events(const struct recorder *recorder)
{
    struct trace *trace = recorder->recording->trace;
    struct trace *settled = trace_new(trace->name);
    for (guint at = 0; at < trace->events->len && recorder->recorded_launches > 0; at++) {
        struct event event = *trace_event(trace, at);
        if (event.kind == EVENT_ALLOCATE)
            event.allocation.is_zeroed = starts_zeroed(recorder, &event.allocation);
        trace_add(settled, &event);
    }
    trace_replace_events(trace, settled);
}

/* `stop` is the error with which we ended the run, or NULL. */
static void describe_run(const struct recorder *recorder, const GError *stop)
{
    const struct session *session = recorder->session;
    const struct launch_filter *filter = &recorder->request->filter;
    struct recording *recording = recorder->recording;
    recording_number_kernels(recording);
    recording->arithmetic = session->request.settings->arithmetic;
    recording->arithmetic.tpb = 0;
    for (guint i = 0; i < recording->codes->len; i++) {
        struct recorded_code *code = recording->codes->pdata[i];
        code->live = g_steal_pointer(&g_array_index(session->modules, struct loaded_module, i).code);
        if (code->kernels->len)
            recording->arithmetic = program_module_arithmetic(code->live, recording->arithmetic);
    }
    recording->is_filtered = filter->kernels || filter->first || filter->last;
    recording->command = g_strjoinv(" ", (char **)session->request.program.arguments);
    recording->output = g_strdup(session->output->str);
    recording->failure = stop ? g_strdup(stop->message) : session_failure(session);
    recording->was_interrupted = stop || session->ending.interruption != 0;
    g_array_append_vals(recording->refusals, session->refusals->data, session->refusals->len);
    recording->log->launch_count = recorder->launches;
    if (recorder->watch) {
        const GArray *opaque = watch_opaque_kernels(recorder->watch);
        g_array_append_vals(recording->log->opaque_kernels, opaque->data, opaque->len);
        settle_watched_events(recorder);
    }
    collect_sources(recording, session);
}

static bool has_launches(const struct recorder *recorder, GError **error)
{
    const struct recording *recording = recorder->recording;
    const char *name = recording->trace->name;
    if (recorder->recorded_launches > 0 || recording->refusals->len > 0 ||
        recording->log->opaque_kernels->len > 0)
        return true;
    bool has_gpu = true;
    if (recorder->watch && recorder->session->processes == 0)
        gpu_check_capacity(recorder->request->session.settings->gpu_index, "", 0, &has_gpu, NULL);
    if (!has_gpu)
        return fail(
            error,
            "--watch needs a GPU, and this machine has none; without --watch, %s runs on the emulated device",
            name);
    if (recording->failure)
        return fail(error, "%s, before it launched %s", recording->failure,
                    recorder->launches ? "a kernel that was asked for" : "any kernel");
    if (recorder->launches > 0)
        return fail(error,
                    "none of the %" G_GUINT64_FORMAT
                    " launches of %s is among those that --kernel and --launches name",
                    recorder->launches, name);
    return fail(error, "%s never %s, so there is nothing to compare", name,
                recorder->session->processes ? "launched a kernel" : "called CUDA");
}

static uint64_t value_budget(const struct launch_filter *filter)
{
    enum { USUAL = 1 << 24, OF_CHOSEN_LAUNCHES = 1 << 30 };
    return filter->kernels || filter->first || filter->last ? OF_CHOSEN_LAUNCHES : USUAL;
}

struct recording *record_program(const struct recorder_request *request, GError **error)
{
    struct recorder recorder = {.request = request};
    struct session_request with_sinks = request->session;
    with_sinks.forewarning = before_event;
    with_sinks.sink = after_event;
    with_sinks.context = &recorder;
    /* A watched program has the GPU to itself. */
    struct settings settings = *request->session.settings;
    settings.device = request->is_watched ? DEVICE_EMULATED : settings.device;
    with_sinks.settings = &settings;
    recorder.session = session_new(&with_sinks, error);
    if (!recorder.session)
        return NULL;
    recorder.recording = recording_new(recorder.session->trace->name);
    recorder.thinning = thinning_new(request->budget);
    recorder.kernels = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    recorder.memory = interval_map_new();
    recorder.digests = g_hash_table_new(NULL, NULL);
    recorder.last_reads = request->keeps_last_reads ? last_reads_new() : NULL;
    recorder.watch = request->is_watched ? watch_new(recorder.session) : NULL;
    if (request->logs_launches)
        recorder.logger = launch_logger_new(recorder.recording->log, recorder.session, recorder.watch,
                                            value_budget(&request->filter));
    g_autoptr(GError) stop = NULL;
    bool has_run = recorder.watch ? watch_run(recorder.watch, &stop) : session_run(recorder.session, &stop);
    if (recorder.last_reads)
        recorder.recording->last_reads = last_reads_finish(recorder.last_reads);
    bool is_worth_keeping = has_run || (recorder.recorded_launches > 0 && !request->keeps_last_reads);
    if (is_worth_keeping)
        describe_run(&recorder, stop);
    else
        g_propagate_error(error, g_steal_pointer(&stop));
    if (!is_worth_keeping || !has_launches(&recorder, error))
        g_clear_pointer(&recorder.recording, recording_free);
    session_free(recorder.session);
    watch_free(recorder.watch);
    launch_logger_free(recorder.logger);
    thinning_clear(&recorder.thinning);
    g_ptr_array_unref(recorder.kernels);
    interval_map_clear(&recorder.memory, NULL);
    g_hash_table_unref(recorder.digests);
    return recorder.recording;
}
