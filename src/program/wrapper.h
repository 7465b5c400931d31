/* Runs nvcc so that fpcompare can later run what it builds. */
#pragma once

#include "compile/scratch.h"

/* `command` is nvcc and its arguments, which are run in the current folder. *status is nvcc's wait status.
 * With `messages` NULL nvcc has our standard streams; otherwise that is set to what it printed. */
bool wrapper_run(const struct scratch *scratch, char *const *command, int *status, char **messages,
                 GError **error);

/* Writes a file in the scratch folder that only includes `source`, and returns its path. It has a plain
 * name, with `number` in it and `extension` at its end. */
char *wrapper_alias(const struct scratch *scratch, const char *source, unsigned number, const char *extension,
                    GError **error);
