#include "cli/cases.h"

#include "case/case.h"
#include "cli/parting.h"
#include "cli/program.h"
#include "cli/recordings.h"
#include "cli/results.h"
#include "dump/place.h"
#include "io/h5.h"
#include "recording/file.h"
#include "run/run.h"
#include "subject/size.h"

/* One command's work. */
struct job {
    const struct invocation *invocation;
    struct request request;
    subject_command *command;
    struct results *results;
    GPtrArray *dumps;          /* the paths of those written so far */
    struct compiler *compiler; /* of the Lua cases; NULL before the first */
};

static void free_plan(void *plan)
{
    plan_free(plan);
}

static bool check_tolerances(const struct invocation *invocation, const struct settings *settings,
                             const GPtrArray *plans, bool knows_all_arrays, GError **error)
{
    struct tolerances tolerances = {0};
    bool fine = checks_read_tolerances(invocation, &tolerances, error);
    if (fine && tolerances_given(&tolerances) && !settings->cpu)
        fine = fail(error, "--no-cpu leaves nothing to compare with, so no tolerance applies");
    for (guint i = 0; i < plans->len; i++) {
        const struct plan *plan = plans->pdata[i];
        for (guint array = 0; array < plan->arrays->len; array++) {
            const GArray *views = plan_array(plan, array)->views;
            for (guint view = 0; view < views->len; view++)
                tolerances_for(&tolerances, g_array_index(views, struct view, view).name);
        }
    }
    fine = fine && (!knows_all_arrays || tolerances_all_used(&tolerances, error));
    tolerances_clear(&tolerances);
    return fine;
}

static bool check_dump(const struct request *request, const char *name, const GPtrArray *parameters,
                       GError **error)
{
    g_autofree char *stem = request_dump_stem(request, name, parameters);
    g_autofree char *path = request_path(request, stem, ".h5");
    return dump_check(path, error);
}

/* Any HDF5 file is taken for one, so that a dump or a damaged recording gets a message that fits. */
static bool names_recording(const char *name)
{
    return !case_is_built_in(name) && h5_has_signature(name);
}

/* Finds what would spoil a run only after its long work. Adds the outline of each Lua case to `plans`. */
static bool check_cases(const struct job *job, char *const *names, GPtrArray *plans, GError **error)
{
    const struct request *request = &job->request;
    const struct settings *settings = &request->settings;
    guint count = g_strv_length((char **)names);
    for (char *const *name = names; *name; name++) {
        if (names_recording(*name))
            continue;
        struct plan *plan = case_outline(*name, settings, error);
        if (!plan)
            return false;
        g_ptr_array_add(plans, plan);
        if (!case_check_block_size(plan, settings->arithmetic.tpb, error) ||
            !check_plan_size(plan, settings, error))
            return false;
    }
    if (!refuse_program_options(job->invocation, error) ||
        (plans->len == 0 && !refuse_case_options(request, error)) ||
        !case_check_parameters((const struct plan *const *)plans->pdata, plans->len, settings, error) ||
        !check_tolerances(job->invocation, settings, plans, plans->len == count, error))
        return false;
    if (!request_folder(request) && count > 1)
        return fail(error, "-o %s names one file, but %u cases run; name one case, or a folder ending in /",
                    request->output, count);
    for (guint i = 0; i < plans->len; i++) {
        const struct plan *plan = plans->pdata[i];
        if (!check_dump(request, plan->name, plan->parameters, error))
            return false;
    }
    return true;
}

/* `origin` is the file that is run, or NULL for a built-in case. */
static char *write_dump(struct job *job, struct record *record, const char *origin, GError **error)
{
    const struct request *request = &job->request;
    const char *folder = request_folder(request);
    g_autofree char *stem = request_dump_stem(request, record->name, record->parameters);
    if (folder)
        return dump_write_in(record, folder, stem, origin, job->dumps, error);
    return dump_write(record, request->output, error) ? g_strdup(request->output) : NULL;
}

/* `runner` is NULL if it could not be opened. A program that failed is an error, unless a defect explains it.
 */
static bool run_and_report(struct job *job, struct runner *runner, const char *origin, GError **error)
{
    struct record *record = runner ? job->command(runner, error) : NULL;
    if (!record)
        return false;
    char *dump = write_dump(job, record, origin, error);
    g_autofree char *failure = record->verdict == VERDICT_DEFECT ? NULL : g_strdup(record->program.failure);
    g_ptr_array_add(job->dumps, dump);
    if (!dump) {
        record_free(record);
        return false;
    }
    return results_add_record(job->results, record, dump, error) && (!failure || fail(error, "%s", failure));
}

/* Takes the recording over. `parting` is NULL unless the program was repeated; `run` is the last of those
 * runs. */
static bool analyse_recording(struct job *job, struct recording *recording, const char *origin,
                              const struct parting *parting, unsigned run, GError **error)
{
    g_autoptr(recording_t) owned = recording;
    const GArray *opaque = recording->log->opaque_kernels;
    bool is_all_opaque = opaque->len > 0 && recording->trace->events->len == 0;
    if (is_all_opaque)
        results_add_opaque(job->results, recording->trace->name, opaque);
    else if (!run_and_report(
                 job, runner_open_recording(g_steal_pointer(&owned), origin, &job->request.settings, error),
                 origin, error))
        return false;
    if (parting)
        results_add_parting(job->results, parting, run, is_all_opaque);
    if (is_all_opaque && recording->failure)
        return fail(error, "%s", recording->failure);
    return !is_all_opaque || parting ||
           fail(error,
                "%s has no launch with PTX%s, so nothing can be compared with a CPU; --repeat 2 on the "
                "program finds the first launch that is not reproducible",
                recording->trace->name, recording->is_filtered ? " among those that were asked for" : "");
}

/* The builds of the `next` case, unless that is NULL, are made while this one runs. */
static bool run_case(struct job *job, const char *name, const struct plan *next, GError **error)
{
    const struct settings *settings = &job->request.settings;
    struct runner *runner = runner_open_case(name, settings, &job->compiler, error);
    if (runner && next) {
        prepare_analysis(runner);
        g_autoptr(GArray) variants = analysis_variants(settings);
        for (guint i = 0; i < variants->len; i++)
            compiler_start(job->compiler, next, &g_array_index(variants, struct variant, i));
    }
    return run_and_report(job, runner, case_is_built_in(name) ? NULL : name, error);
}

static bool run_recording(struct job *job, const char *name, GError **error)
{
    g_autoptr(recording_t) recording = recording_read(name, error);
    if (!recording || !check_dump(&job->request, recording->trace->name, NULL, error))
        return false;
    return analyse_recording(job, g_steal_pointer(&recording), name, NULL, 0, error);
}

static void run_cases(struct job *job, char *const *names, GError **error)
{
    g_autoptr(GPtrArray) outlines = g_ptr_array_new_with_free_func(free_plan);
    bool going = check_cases(job, names, outlines, error);
    for (char *const *name = names; going && *name; name++) {
        if (names_recording(*name)) {
            going = run_recording(job, *name, error);
            continue;
        }
        if (outlines->len > 0)
            g_ptr_array_remove_index(outlines, 0);
        going = run_case(job, *name, outlines->len > 0 ? outlines->pdata[0] : NULL, error);
    }
    g_clear_pointer(&job->compiler, compiler_free);
}

/* The user who interrupts a program wants no long analysis of it, but may want what it has done. */
static void keep_interrupted(const struct job *job, const struct recording *recording, GError **error)
{
    const struct request *request = &job->request;
    g_autofree char *stem = request_dump_stem(request, recording->trace->name, NULL);
    g_autofree char *beside = request_path(request, stem, "");
    g_autofree char *path = g_strconcat(beside, ".recording.h5", NULL);
    if (recording_write(recording, request->settings.arch, path, error))
        fail(error, "%s; 'fpcompare run %s' studies what it did until then", recording->failure, path);
}

static void run_program(struct job *job, GError **error)
{
    const struct request *request = &job->request;
    g_autoptr(GPtrArray) no_plans = g_ptr_array_new();
    struct program_spec program;
    if (!program_read(&program, job->invocation, error) || !refuse_case_options(request, error) ||
        !check_tolerances(job->invocation, &request->settings, no_plans, false, error))
        return;
    request_take_rank(&job->request);
    g_autofree char *name = program_spec_name(&program);
    bool repeats = request->settings.repeat > 1;
    g_autoptr(recording_t) recording =
        check_dump(request, name, NULL, error)
            ? record_from_command_line(job->invocation, request,
                                       (struct recording_purpose){.logs_launches = repeats}, error)
            : NULL;
    const char *origin = job->invocation->operands[0];
    struct parting parting;
    unsigned run = 0;
    if (recording && recording->was_interrupted)
        keep_interrupted(job, recording, error);
    else if (recording &&
             (!repeats || repeat_program(job->invocation, request, recording, &parting, &run, error)))
        analyse_recording(job, g_steal_pointer(&recording), origin, repeats ? &parting : NULL, run, error);
}

enum status cases_run(const struct invocation *invocation, const char *command, char *const *names,
                      subject_command *study, GError **error)
{
    g_autoptr(GPtrArray) dumps = g_ptr_array_new_with_free_func(g_free);
    struct job job = {invocation, .command = study, .results = results_open(invocation, command, error),
                      .dumps = dumps};
    if (!job.results)
        return STATUS_ERROR;
    bool is_read = request_read(&job.request, invocation, error);
    if (is_read && g_str_equal(command, "explain") && !job.request.settings.cpu)
        fail(error, "--no-cpu leaves nothing to explain; use 'fpcompare run' to dump the GPU's result alone");
    else if (is_read && names_program(invocation))
        run_program(&job, error);
    else if (is_read)
        run_cases(&job, names, error);
    request_clear(&job.request);
    return results_close(job.results, error);
}
