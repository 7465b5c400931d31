/* Runs nvcc so that fpcompare can later run what it builds. */
#pragma once

#include "compile/scratch.h"

/* `command` is nvcc and its arguments. It runs in the current folder with our standard streams, and *status
 * is its wait status. */
bool wrapper_run(const struct scratch *scratch, char *const *command, int *status, GError **error);
/* The same in the manner of scratch_run. The command must name its files by their full paths. */
bool wrapper_run_quietly(const struct scratch *scratch, char *const *command, char **complaint,
                         GError **error);

/* Writes a file in the scratch folder that has `macros` and includes `source`, and returns its path. It has a
 * plain name, with `number` in it and `extension` at its end. */
char *wrapper_alias(const struct scratch *scratch, const char *source, unsigned number, const char *extension,
                    const char *macros, GError **error);
