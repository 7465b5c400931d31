/* What `run` and `explain` share: from the command line, through a dump for each case, to the reports. */
#pragma once

#include "cli/cli.h"
#include "result/record.h"

typedef struct record *case_runner(const char *name, const struct settings *settings, GError **error);

/* `names` ends with NULL. Whatever can be checked is checked before the first case runs. */
enum status cases_run(const struct invocation *invocation, const char *command, char *const *names,
                      case_runner *runner, GError **error);
