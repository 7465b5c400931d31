#include "explain/explain.h"
#include "cli/cases.h"
#include "cli/checks.h"
#include "cli/commands.h"
#include "cli/recordings.h"

static enum status explain(const struct invocation *invocation, GError **error)
{
    return cases_run(invocation, "explain", invocation->operands, explain_subject, error);
}

const struct command explain_command = {
    .name = "explain",
    .operands = "{CASE... | PROGRAM}",
    .summary = "name the cause of a difference, and say whether it is a bug",
    .description =
        "Runs a case or a program as 'run' does, then changes one thing at a time to name each cause of a "
        "difference. Shows which settings give the same bits, which source lines lose accuracy, and "
        "what tolerance rounding needs.\n"
        "Exits 1 on a defect, on a difference that no experiment explains, or beyond a tolerance.",
    .examples = "fpcompare explain -- ./solver input.cfg\n"
                "fpcompare explain column\n"
                "fpcompare explain ibm --set spread=racy",
    .min_operands = 1,
    .max_operands = OPERANDS_ANY,
    .options = {request_options, recording_options, live_options, check_options},
    .run = explain,
};
