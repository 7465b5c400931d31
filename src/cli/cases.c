#include "cli/cases.h"

#include "case/case.h"
#include "cli/request.h"
#include "cli/results.h"
#include "dump/place.h"
#include "run/run.h"

#define DEFAULT_FOLDER "fpcompare-out"

static void free_plan(void *plan)
{
    plan_free(plan);
}

static bool check_tolerances(const struct invocation *invocation, const struct settings *settings,
                             const GPtrArray *plans, GError **error)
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
    fine = fine && tolerances_all_used(&tolerances, error);
    tolerances_clear(&tolerances);
    return fine;
}

/* The folder for the dumps, or NULL if -o names a file. */
static const char *dump_folder(const struct request *request)
{
    const char *output = request->output ? request->output : DEFAULT_FOLDER "/";
    return g_str_has_suffix(output, "/") || g_file_test(output, G_FILE_TEST_IS_DIR) ? output : NULL;
}

static bool check_dumps(const struct request *request, const GPtrArray *plans, GPtrArray *stems,
                        GError **error)
{
    const char *folder = dump_folder(request);
    if (!folder && plans->len > 1)
        return fail(error, "-o %s names one file, but %u cases run; name one case, or a folder ending in /",
                    request->output, plans->len);
    for (guint i = 0; i < plans->len; i++) {
        g_ptr_array_add(stems, request_dump_stem(request, plans->pdata[i]));
        g_autofree char *name = g_strconcat(stems->pdata[i], ".h5", NULL);
        g_autofree char *path = folder ? g_build_filename(folder, name, NULL) : g_strdup(request->output);
        if (!dump_check(path, error))
            return false;
    }
    return true;
}

/* Finds what would spoil a run only after its long work, and fills `stems` with the name of each case's dump.
 */
static bool prepare(const struct invocation *invocation, const struct request *request, char *const *names,
                    GPtrArray *stems, GError **error)
{
    const struct settings *settings = &request->settings;
    g_autoptr(GPtrArray) plans = g_ptr_array_new_with_free_func(free_plan);
    for (char *const *name = names; *name; name++) {
        struct plan *plan = case_outline(*name, settings, error);
        if (!plan)
            return false;
        g_ptr_array_add(plans, plan);
        if (!case_check_block_size(plan, settings->arithmetic.tpb, error) ||
            !run_check_size(plan, settings, error))
            return false;
    }
    return case_check_parameters((const struct plan *const *)plans->pdata, plans->len, settings, error) &&
           check_tolerances(invocation, settings, plans, error) && check_dumps(request, plans, stems, error);
}

/* Returns the dump's path. */
static char *run_to_dump(case_runner *runner, const char *name, const struct request *request,
                         const char *stem, GPtrArray *taken, GError **error)
{
    struct record *record = runner(name, &request->settings, error);
    const char *folder = dump_folder(request);
    char *path = NULL;
    if (record && folder)
        path = dump_write_in(record, folder, stem, case_is_built_in(name) ? NULL : name, taken, error);
    else if (record && dump_write(record, request->output, error))
        path = g_strdup(request->output);
    record_free(record);
    return path;
}

enum status cases_run(const struct invocation *invocation, const char *command, char *const *names,
                      case_runner *runner, GError **error)
{
    struct results *results = results_open(invocation, command, error);
    if (!results)
        return STATUS_ERROR;
    struct request request;
    g_autoptr(GPtrArray) stems = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) dumps = g_ptr_array_new_with_free_func(g_free);
    bool going =
        request_read(&request, invocation, error) && prepare(invocation, &request, names, stems, error);
    for (guint i = 0; going && i < stems->len; i++) {
        char *dump = run_to_dump(runner, names[i], &request, stems->pdata[i], dumps, error);
        g_ptr_array_add(dumps, dump);
        going = dump && results_add(results, dump, error);
    }
    request_clear(&request);
    return results_close(results, error);
}
