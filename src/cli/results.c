#include "cli/results.h"

#include "page/parting_page.h"
#include "page/run_page.h"
#include "report/parting_report.h"
#include "report/rank_report.h"
#include "report/run_report.h"
#include "report/terminal.h"

struct results {
    const char *command;
    struct tolerances tolerances;
    struct junit *junit;
    struct page *page;
    json_object *cases;   /* NULL without --json */
    GPtrArray *summaries; /* one for each dump so far */
    bool passed;
};

struct results *results_open(const struct invocation *invocation, const char *command, GError **error)
{
    struct results results = {.command = command, .passed = true};
    if (!checks_read_tolerances(invocation, &results.tolerances, error) ||
        !checks_open_page(invocation, false, &results.page, error) ||
        !checks_open_junit(invocation, text_format("fpcompare %s", command), &results.junit, error)) {
        tolerances_clear(&results.tolerances);
        page_finish(results.page, error);
        return NULL;
    }
    results.summaries = g_ptr_array_new();
    results.cases = invocation->json ? json_object_new_array() : NULL;
    return g_memdup2(&results, sizeof results);
}

/* Takes the outcome over. It is NULL after an error. */
static bool add_outcome(struct results *results, struct outcome *outcome)
{
    if (!outcome)
        return false;
    if (results->cases) {
        json_append(results->cases, run_report_json(outcome, false));
    } else {
        fputs(results->summaries->len ? "\n\n" : "", stdout);
        run_report_print(outcome);
        fflush(stdout);
    }
    page_add_run(results->page, outcome);
    run_report_junit(outcome, results->junit);
    g_ptr_array_add(results->summaries, (char *)run_report_summary(outcome));
    results->passed &= outcome_passes(outcome);
    outcome_free(outcome);
    return true;
}

bool results_add(struct results *results, const char *dump_path, GError **error)
{
    return add_outcome(results, outcome_read(dump_path, &results->tolerances, error));
}

bool results_add_record(struct results *results, struct record *record, const char *dump_path, GError **error)
{
    return add_outcome(results, outcome_new(record, dump_path, &results->tolerances, error));
}

static json_object *last_case(const struct results *results)
{
    return json_object_array_get_idx(results->cases, json_object_array_length(results->cases) - 1);
}

/* One dump at a time is in memory. The worst fails if any does, so it decides the status. */
bool results_add_ranks(struct results *results, const GArray *dumps, GError **error)
{
    struct rank_report *report = rank_report_new();
    bool good = true;
    for (guint i = 0; good && i < dumps->len; i++) {
        const struct rank_dump *dump = &g_array_index(dumps, struct rank_dump, i);
        struct outcome *outcome = outcome_read(dump->path, &results->tolerances, error);
        good = outcome != NULL;
        if (good)
            rank_report_add(report, dump->rank, outcome);
        g_clear_pointer(&outcome, outcome_free);
    }
    if (good && !results->cases) {
        fputs(results->summaries->len ? "\n\n" : "", stdout);
        rank_report_print(report);
    }
    if (good)
        page_add_ranks(results->page, report);
    good = good && results_add(results, rank_report_worst_dump(report), error);
    if (good && results->cases)
        rank_report_add_json(report, last_case(results));
    rank_report_free(report);
    return good;
}

void results_add_opaque(struct results *results, const char *name, const GArray *kernels)
{
    g_ptr_array_add(results->summaries, (char *)text_format("%s: not checked", escaped(name)));
    page_add_opaque(results->page, name, kernels);
    if (!results->cases) {
        opaque_kernels_print(kernels);
        return;
    }
    json_object *object = json_object_new_object();
    json_set_text(object, "name", name);
    json_set(object, "verdict", NULL);
    json_set(object, "kernels", opaque_kernels_json(kernels));
    json_append(results->cases, object);
}

void results_add_parting(struct results *results, const struct parting *parting, unsigned run,
                         bool is_verdict)
{
    const char *runs = text_format(
        parting->kind == PARTING_NONE ? "All %u runs of the program" : "Runs 1 and %u of the program", run);
    page_add_parting(results->page, "Repeated runs", parting, runs);
    if (is_verdict) {
        results->passed &= parting->kind == PARTING_NONE;
        junit_add(results->junit, "fpcompare", "repeat",
                  parting->kind == PARTING_NONE ? JUNIT_PASSED : JUNIT_FAILED, parting_summary(parting));
    }
    if (results->cases) {
        json_set(last_case(results), "first_difference", parting_json(parting));
        return;
    }
    putchar('\n');
    parting_print(parting, runs);
}

enum status results_close(struct results *results, GError **error)
{
    /* After a defect the arrays may be missing. */
    if (!*error && results->passed)
        tolerances_all_used(&results->tolerances, error);
    if (*error)
        junit_add(results->junit, "fpcompare", results->command, JUNIT_ERROR, (*error)->message);
    junit_finish(results->junit, *error ? NULL : error);
    page_finish(results->page, error);
    if (results->cases && results->summaries->len) {
        json_object *root = json_object_new_object();
        json_set(root, "cases", json_object_get(results->cases));
        if (*error)
            json_set_text(root, "error", (*error)->message);
        json_finish(root);
    }
    if (!results->cases && !*error && results->summaries->len > 1) {
        g_ptr_array_add(results->summaries, NULL);
        putchar('\n');
        print_phrases(0, "    ", (const char *const *)results->summaries->pdata);
    }
    enum status status = results->passed ? STATUS_SAME : STATUS_DIFFERENT;
    json_object_put(results->cases);
    tolerances_clear(&results->tolerances);
    g_ptr_array_unref(results->summaries);
    g_free(results);
    return status;
}
