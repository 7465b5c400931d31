#include "cli/parting.h"

#include "base/progress.h"
#include "cli/checks.h"
#include "cli/recordings.h"
#include "page/parting_page.h"
#include "recording/file.h"
#include "report/parting_report.h"
#include "report/terminal.h"

bool names_recordings(const struct invocation *invocation)
{
    return is_recording(invocation->operands[0]) || is_recording(invocation->operands[1]);
}

static bool check_command_line(const struct invocation *invocation, bool *is_quiet, GError **error)
{
    char *const *paths = invocation->operands;
    for (int i = 0; i < 2; i++)
        if (!is_recording(paths[i]))
            return fail(error, "%s is a recording, and can be compared only with another; %s is none",
                        paths[!i], paths[i]);
    if (invocation->operand_count > 2)
        return fail(error, "two recordings are compared whole, so '%s' does not apply", paths[2]);
    for (int i = 0; i < invocation->option_count; i++) {
        const struct given_option *option = &invocation->options[i];
        *is_quiet |= option->id == 'q';
        if (option->id != 'q' && option->id != OPTION_JUNIT && option->id != OPTION_HTML)
            return fail(error,
                        "recordings are compared bit by bit through their hashes, so %s does not apply",
                        option->spelling);
    }
    return true;
}

static struct recording *read_with_log(const char *path, GError **error)
{
    struct recording *recording = recording_read(path, error);
    if (recording && recording->log->launches.len == 0) {
        fail(error, "%s has no hashes of launches; make it with 'fpcompare record'", path);
        g_clear_pointer(&recording, recording_free);
    }
    if (recording && recording->failure)
        progress_note("In %s, %s.", escaped(path), escaped(recording->failure));
    return recording;
}

static bool is_settled(const struct parting *parting, GError **error)
{
    return parting->kind != PARTING_UNKNOWN || fail(error,
                                                    "the runs agree in their first %s, and the later ones "
                                                    "were not hashed; use a shorter run, or --watch on a GPU",
                                                    text_counted(parting->launch, "launch", "launches"));
}

static void print_json(char *const *paths, const struct parting *parting)
{
    json_object *root = json_object_new_object();
    json_set_text(root, "a", paths[0]);
    json_set_text(root, "b", paths[1]);
    json_set_flag(root, "equal", parting->kind == PARTING_NONE);
    json_set(root, "launches", json_counts(parting->launch_counts, 2));
    json_set(root, "first_difference", parting_json(parting));
    json_finish(root);
}

enum status diff_recordings(const struct invocation *invocation, GError **error)
{
    char *const *paths = invocation->operands;
    bool is_quiet = false;
    struct junit *junit = NULL;
    struct page *page = NULL;
    if (!check_command_line(invocation, &is_quiet, error) ||
        !checks_open_page(invocation, false, &page, error) ||
        !checks_open_junit(invocation, "fpcompare diff", &junit, error)) {
        page_finish(page, error);
        return STATUS_ERROR;
    }
    g_autoptr(recording_t) a = read_with_log(paths[0], error);
    g_autoptr(recording_t) b = a ? read_with_log(paths[1], error) : NULL;
    struct parting parting = b ? parting_find(a->log, b->log) : (struct parting){0};
    if (!b || !is_settled(&parting, error)) {
        junit_add(junit, "fpcompare", "diff", JUNIT_ERROR, (*error)->message);
        junit_finish(junit, NULL);
        page_finish(page, error);
        return STATUS_ERROR;
    }
    if (invocation->json)
        print_json(paths, &parting);
    else if (!is_quiet)
        parting_print(&parting, text_format("%s and %s", escaped(paths[0]), escaped(paths[1])));
    bool is_same = parting.kind == PARTING_NONE;
    junit_add(junit, "fpcompare", "diff", is_same ? JUNIT_PASSED : JUNIT_FAILED, parting_summary(&parting));
    junit_finish(junit, error);
    page_add_parting(page, text_format("%s against %s", paths[0], paths[1]), &parting, "The two runs");
    page_finish(page, error);
    return is_same ? STATUS_SAME : STATUS_DIFFERENT;
}

/* `launch` is the one whose values are kept, or 0 for the first few. */
static struct launch_log *log_of_run(const struct invocation *invocation, const struct request *request,
                                     unsigned repetition, uint64_t launch, GError **error)
{
    g_autoptr(recording_t) recording = record_from_command_line(
        invocation, request, (struct recording_purpose){true, repetition, launch}, error);
    if (recording && recording->was_interrupted) {
        fail(error, "%s", recording->failure);
        return NULL;
    }
    if (recording && recording->failure)
        progress_note("This time, %s.", escaped(recording->failure));
    return recording ? g_steal_pointer(&recording->log) : NULL;
}

/* Runs the program twice more, for the values of the one launch. Those runs may part elsewhere, or not at
 * all. */
static bool fetch_values(const struct invocation *invocation, const struct request *request,
                         unsigned repetition, struct parting *parting, GError **error)
{
    progress_note("The program runs twice more, for the values of launch %s:", text_count(parting->launch));
    struct launch_log *a = log_of_run(invocation, request, 0, parting->launch, error);
    struct launch_log *b = a ? log_of_run(invocation, request, repetition, parting->launch, error) : NULL;
    struct parting again = b ? parting_find(a, b) : (struct parting){0};
    if (again.has_gap && again.launch == parting->launch)
        *parting = again;
    bool has_run = b != NULL;
    launch_log_free(a);
    launch_log_free(b);
    return has_run;
}

bool repeat_program(const struct invocation *invocation, const struct request *request,
                    const struct recording *first, struct parting *parting, unsigned *run, GError **error)
{
    *parting = (struct parting){.kind = PARTING_NONE};
    for (*run = 1; *run < request->settings.repeat && parting->kind == PARTING_NONE; ++*run) {
        progress_note("Run %u of the program:", *run + 1);
        struct launch_log *log = log_of_run(invocation, request, *run, 0, error);
        if (!log)
            return false;
        *parting = parting_find(first->log, log);
        launch_log_free(log);
    }
    bool lacks_values = parting->kind == PARTING_RESULTS && !parting->has_gap;
    return is_settled(parting, error) &&
           (!lacks_values || fetch_values(invocation, request, *run - 1, parting, error));
}
