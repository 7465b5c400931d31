/* What `run` and `explain` share: from the command line, through a dump for each case, to the reports. */
#pragma once

#include "cli/cli.h"
#include "result/record.h"

struct lab;

/* It takes the lab over. */
typedef struct record *subject_runner(struct lab *lab, GError **error);

/* `names` are Lua cases and recordings, and end with NULL; they are not used if the operands are a program.
 * Whatever can be checked is checked before the first case runs. */
enum status cases_run(const struct invocation *invocation, const char *command, char *const *names,
                      subject_runner *runner, GError **error);
