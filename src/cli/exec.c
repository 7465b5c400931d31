#include "base/progress.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/program.h"
#include "cli/request.h"

#include <signal.h>
#include <sys/wait.h>

enum { OPTION_SIDE = OPTION_OWN, OPTION_TIMEOUT };

static const struct option_spec exec_options[] = {
    {OPTION_SIDE, "side", "SIDE", "whose arithmetic the kernels get: device (default), cpu or reference"},
    {OPTION_TIMEOUT, "timeout", "SECONDS", "end the program if it runs for longer"},
    {0},
};

static bool read_options(struct session_request *wanted, const struct invocation *invocation, GError **error)
{
    static const char *const sides[] = {
        [LEADING_DEVICE] = "device", [LEADING_CPU] = "cpu", [LEADING_REFERENCE] = "reference", NULL};
    int side = LEADING_DEVICE;
    for (int i = 0; i < invocation->option_count; i++) {
        const struct given_option *option = &invocation->options[i];
        if ((option->id == OPTION_SIDE && !option_choice(option, sides, &side, error)) ||
            (option->id == OPTION_TIMEOUT && !option_seconds(option, &wanted->timeout, error)))
            return false;
    }
    wanted->side = (enum leading_side)side;
    if (invocation->json)
        return fail(error, "exec prints no report, so it has no --json; 'fpcompare run' does");
    if (wanted->side == LEADING_REFERENCE && wanted->settings->reference == REFERENCE_NONE)
        return fail(error, "--side reference needs a reference, but --reference is none");
    return program_read(&wanted->program, invocation, error);
}

/* The program speaks for itself, unless it did not end by itself. */
static enum status conclude(const struct session *session, GError **error)
{
    const struct process_ending *ending = &session->ending;
    g_autofree char *failure = session_failure(session);
    if (ending->timed_out) {
        fail(error, "%s", failure);
        return STATUS_ERROR;
    }
    if (WIFSIGNALED(ending->status) && WTERMSIG(ending->status) != SIGPIPE)
        progress_note("%s", failure);
    else if (!failure && session->processes == 0)
        progress_note("%s never called CUDA", session->trace->name);
    if (ending->left_over > 0)
        progress_note("%s left %s running, now ended", session->trace->name,
                      text_counted(ending->left_over, "process", "processes"));
    return status_of_process(ending->status);
}

static enum status run(const struct invocation *invocation, GError **error)
{
    struct request request;
    struct session_request wanted = {.settings = &request.settings};
    struct session *session = NULL;
    if (request_read(&request, invocation, error) && read_options(&wanted, invocation, error))
        session = session_new(&wanted, error);
    enum status status = session && session_run(session, error) ? conclude(session, error) : STATUS_ERROR;
    session_free(session);
    request_clear(&request);
    return status;
}

const struct command exec_command = {
    .name = "exec",
    .operands = "{SOURCE... [-- ARGUMENT...] | -- COMMAND [ARGUMENT...]}",
    .summary = "run a CUDA program, with or without a GPU, in any side's arithmetic",
    .description = "Runs a whole program with its own standard streams, files and exit status, and prints no "
                   "report. Its kernels "
                   "run on the GPU, on the emulated device where there is none, as a CPU loop, or in high "
                   "precision. Give the "
                   "sources to build, or after '--' a command that was built with 'fpcompare nvcc'.\n"
                   "Exits 125 on an error of fpcompare's own.",
    .examples = "fpcompare exec heat.cu -- 256\n"
                "fpcompare exec --side reference -- ./solver -o exact.h5",
    .max_operands = OPERANDS_ANY,
    .error_status = STATUS_ERROR_BESIDE_PROGRAM,
    .options = {exec_options, side_options},
    .run = run,
};
