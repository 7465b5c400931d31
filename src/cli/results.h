/* Sends the outcomes of `run`, `explain` and `report` to the terminal or JSON, and to JUnit. */
#pragma once

#include "cli/checks.h"

struct results;

struct results *results_open(const struct invocation *invocation, const char *command, GError **error);
/* Reads a dump and reports on it. */
bool results_add(struct results *results, const char *dump_path, GError **error);
/* Returns the status of the whole command and frees `results`. If *error is set, the command stopped early,
 * and JSON and JUnit say so. */
enum status results_close(struct results *results, GError **error);
