#include "cli/recordings.h"

#include "base/memory.h"
#include "base/progress.h"
#include "cli/program.h"
#include "device/gpu.h"
#include "program/kept.h"

enum {
    OPTION_KERNEL = OPTION_PROGRAM,
    OPTION_LAUNCHES,
    OPTION_TIMEOUT,
    OPTION_WATCH,
    OPTION_NO_WATCH,
    OPTION_LIVE
};

const struct option_spec recording_options[] = {
    {OPTION_KERNEL, "kernel", "GLOB", "of a program, study only these kernels; the others still run"},
    {OPTION_LAUNCHES, "launches", "FIRST:LAST", "of a program, study only these launches, counted from 1"},
    {OPTION_TIMEOUT, "timeout", "SECONDS", "end the program if it runs for longer"},
    {OPTION_WATCH, "watch", NULL,
     "watch the program on its own GPU and CUDA runtime (the default with a GPU, unless fpcompare built it)"},
    {OPTION_NO_WATCH, "no-watch", NULL, "run the program on fpcompare's CUDA runtime"},
    {0},
};

const struct option_spec live_options[] = {
    {OPTION_LIVE, "live", NULL, "run the program itself once for each side, the device last"},
    {0},
};

bool refuse_program_options(const struct invocation *invocation, GError **error)
{
    for (int i = 0; i < invocation->option_count; i++)
        if (invocation->options[i].id >= OPTION_KERNEL && invocation->options[i].id <= OPTION_LIVE)
            return fail(error, "%s needs a program to run, not a case or a recording",
                        invocation->options[i].spelling);
    return true;
}

bool refuse_case_options(const struct request *request, GError **error)
{
    if (request->tpb_given)
        return fail(error, "a program chooses its own block sizes, so --tpb does not apply");
    return !*request->settings.parameters ||
           fail(error, "--set and --steps are for Lua cases; a program's arguments go after '--'");
}

static bool read_bound(const char *text, uint64_t *bound)
{
    return !*text || g_ascii_string_to_unsigned(text, 10, 1, G_MAXUINT64, bound, NULL);
}

static bool read_launches(const struct given_option *option, struct launch_filter *filter, GError **error)
{
    g_auto(GStrv) bounds = g_strsplit(option->value, ":", 2);
    filter->first = filter->last = 0;
    bool is_range = bounds[0] && read_bound(bounds[0], &filter->first) &&
                    read_bound(bounds[1] ? bounds[1] : bounds[0], &filter->last);
    return (is_range && (filter->last == 0 || filter->first <= filter->last)) ||
           fail(error, "%s wants FIRST:LAST, counted from 1, such as 10:20, 10: or :20; not '%s'",
                option->spelling, option->value);
}

static bool read_options(const struct invocation *invocation, struct recorder_request *wanted,
                         GPtrArray *kernels, GError **error)
{
    for (int i = 0; i < invocation->option_count; i++) {
        const struct given_option *option = &invocation->options[i];
        if (option->id == OPTION_KERNEL)
            g_ptr_array_add(kernels, option->value);
        wanted->keeps_last_reads |= option->id == OPTION_LIVE;
        if ((option->id == OPTION_LAUNCHES && !read_launches(option, &wanted->filter, error)) ||
            (option->id == OPTION_TIMEOUT && !option_seconds(option, &wanted->session.timeout, error)))
            return false;
    }
    g_ptr_array_add(kernels, NULL);
    wanted->filter.kernels = kernels->len > 1 ? (char *const *)kernels->pdata : NULL;
    if (wanted->keeps_last_reads && !wanted->session.settings->cpu)
        return fail(error, "--live compares the sides, and --no-cpu leaves only one");
    return program_read(&wanted->session.program, invocation, error);
}

/* Of a run that another side leads, only what the host reads is wanted. */
static GHashTable *reads_when_led_by(enum leading_side side, struct recorder_request wanted, GError **error)
{
    const char *words = side == LEADING_CPU ? "the CPU side" : "the reference";
    progress_note("The program runs on %s:", words);
    wanted.session.side = side;
    wanted.filter = (struct launch_filter){.last = 1};
    g_autoptr(recording_t) recording = record_program(&wanted, error);
    if (!recording)
        g_prefix_error(error, "on %s, ", words);
    else if (recording->failure)
        progress_note("On %s, %s.", words, recording->failure);
    if (recording && recording->was_interrupted) {
        fail(error, "%s", recording->failure);
        return NULL;
    }
    return recording ? g_steal_pointer(&recording->last_reads) : NULL;
}

static struct recording *record_each_side(const struct recorder_request *wanted, GError **error)
{
    bool has_reference = wanted->session.settings->reference != REFERENCE_NONE;
    g_autoptr(GHashTable) reference =
        has_reference ? reads_when_led_by(LEADING_REFERENCE, *wanted, error) : NULL;
    g_autoptr(GHashTable) cpu =
        reference || !has_reference ? reads_when_led_by(LEADING_CPU, *wanted, error) : NULL;
    if (!cpu)
        return NULL;
    progress_note("The program runs on the device:");
    struct recording *recording = record_program(wanted, error);
    if (recording) {
        recording->cpu_reads = g_steal_pointer(&cpu);
        recording->reference_reads = g_steal_pointer(&reference);
    }
    return recording;
}

static bool is_built_by_us(const struct program_spec *program)
{
    g_autofree char *path = program->source_count ? NULL : g_find_program_in_path(program->arguments[0]);
    return program->source_count || (path && program_keeps_files(path));
}

static bool changes_arithmetic(const struct settings *settings)
{
    return !settings->arithmetic.fma || settings->arithmetic.ftz != FTZ_OFF || settings->arithmetic.fast_math;
}

/* Our own runtime sees more, such as the order of streams, so it serves the programs that were built for it.
 * Two runs on a GPU are compared by watching, since that hashes their memory where it lies. */
static bool choose_watching(const struct invocation *invocation, struct recorder_request *wanted,
                            GError **error)
{
    const struct settings *settings = wanted->session.settings;
    bool prefers_watching = settings->repeat > 1 && !changes_arithmetic(settings);
    int choice = 0;
    for (int i = 0; i < invocation->option_count; i++)
        if (invocation->options[i].id == OPTION_WATCH || invocation->options[i].id == OPTION_NO_WATCH)
            choice = invocation->options[i].id;
    wanted->is_watched = choice == OPTION_WATCH;
    if (wanted->is_watched && wanted->keeps_last_reads)
        return fail(error, "--live needs fpcompare's own CUDA runtime, so it cannot go with --watch");
    if (choice || wanted->keeps_last_reads || settings->device == DEVICE_EMULATED ||
        (!prefers_watching && is_built_by_us(&wanted->session.program)))
        return true;
    return gpu_check_capacity(settings->gpu_index, "", 0, &wanted->is_watched, error);
}

struct recording *record_from_command_line(const struct invocation *invocation, const struct request *request,
                                           struct recording_purpose purpose, GError **error)
{
    static const double SHARE_OF_MEMORY = 1.0 / 8, LARGEST_BUDGET = 1e9;
    g_autoptr(GPtrArray) kernels = g_ptr_array_new();
    struct recorder_request wanted = {.session = {.settings = &request->settings, .keeps_output = true},
                                      .budget = MIN(SHARE_OF_MEMORY * memory_limit(), LARGEST_BUDGET)};
    if (!read_options(invocation, &wanted, kernels, error) || !choose_watching(invocation, &wanted, error))
        return NULL;
    if (wanted.is_watched && purpose.logs_launches && changes_arithmetic(&request->settings)) {
        fail(error, "a watched program runs as it was built, so --nofma, --ftz and --fast-math cannot change "
                    "its own results; build it with such flags, or give them to 'run' on its recording");
        return NULL;
    }
    wanted.logs_launches = purpose.logs_launches;
    wanted.session.repetition = purpose.repetition;
    if (purpose.only_launch) {
        wanted.filter = (struct launch_filter){.first = purpose.only_launch, .last = purpose.only_launch};
        wanted.keeps_last_reads = false;
    }
    return wanted.keeps_last_reads ? record_each_side(&wanted, error) : record_program(&wanted, error);
}
