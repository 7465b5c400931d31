/* What `run` and `explain` share: from the command line, through a dump for each case, to the reports. */
#pragma once

#include "cli/cli.h"
#include "result/record.h"

struct runner;

/* It takes the runner over. */
typedef struct record *subject_command(struct runner *runner, GError **error);

/* `names` are Lua cases and recordings, and end with NULL; they are not used if the operands are a program.
 * Whatever can be checked is checked before the first case runs. */
enum status cases_run(const struct invocation *invocation, const char *command, char *const *names,
                      subject_command *study, GError **error);
