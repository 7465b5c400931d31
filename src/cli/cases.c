#include "cli/cases.h"

#include "case/case.h"
#include "cli/request.h"
#include "cli/results.h"
#include "dump/dump.h"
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
        for (guint array = 0; array < plan->arrays->len; array++)
            tolerances_for(&tolerances, g_array_index(plan->arrays, struct plan_array, array).name);
    }
    fine = fine && tolerances_all_used(&tolerances, error);
    tolerances_clear(&tolerances);
    return fine;
}

/* Cases from different folders can have one name; the later ones are numbered. */
static char *dump_path(const struct request *request, const struct plan *plan, const char *folder,
                       GPtrArray *taken)
{
    g_autofree char *stem = request_dump_stem(request, plan);
    g_autofree char *base = g_build_filename(folder, stem, NULL);
    char *path = g_strconcat(base, ".h5", NULL);
    for (int number = 2; g_ptr_array_find_with_equal_func(taken, path, g_str_equal, NULL); number++) {
        g_free(path);
        path = g_strdup_printf("%s.%d.h5", base, number);
    }
    return path;
}

static bool choose_dumps(const struct request *request, const GPtrArray *plans, GPtrArray *dumps,
                         GError **error)
{
    const char *output = request->output ? request->output : DEFAULT_FOLDER "/";
    bool is_folder = g_str_has_suffix(output, "/") || g_file_test(output, G_FILE_TEST_IS_DIR);
    if (!is_folder && plans->len > 1)
        return fail(error, "-o %s names one file, but %u cases run; name one case, or a folder ending in /",
                    output, plans->len);
    for (guint i = 0; i < plans->len; i++) {
        g_ptr_array_add(dumps,
                        is_folder ? dump_path(request, plans->pdata[i], output, dumps) : g_strdup(output));
        if (!dump_check(dumps->pdata[i], error))
            return false;
    }
    return true;
}

/* Finds what would spoil a run only after its long work, and fills `dumps` with a path for each case. */
static bool prepare(const struct invocation *invocation, const struct request *request, char *const *names,
                    GPtrArray *dumps, GError **error)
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
           check_tolerances(invocation, settings, plans, error) && choose_dumps(request, plans, dumps, error);
}

static bool run_to_dump(case_runner *runner, const char *name, const struct settings *settings,
                        const char *dump, GError **error)
{
    struct record *record = runner(name, settings, error);
    bool written = record && dump_write(record, dump, error);
    record_free(record);
    return written;
}

enum status cases_run(const struct invocation *invocation, const char *command, char *const *names,
                      case_runner *runner, GError **error)
{
    struct results *results = results_open(invocation, command, error);
    if (!results)
        return STATUS_ERROR;
    struct request request;
    g_autoptr(GPtrArray) dumps = g_ptr_array_new_with_free_func(g_free);
    bool going =
        request_read(&request, invocation, error) && prepare(invocation, &request, names, dumps, error);
    for (guint i = 0; going && i < dumps->len; i++)
        going = run_to_dump(runner, names[i], &request.settings, dumps->pdata[i], error) &&
                results_add(results, dumps->pdata[i], error);
    request_clear(&request);
    return results_close(results, error);
}
