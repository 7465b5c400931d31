/* Every command, in the order of --help. X(name) stands for `name_command`, defined in name.c. */
#pragma once

#include "cli/cli.h"

#define COMMANDS(X) \
    X(run) X(explain) X(record) X(exec) X(nvcc) X(diff) X(report) X(hist) X(ulp) X(list) X(init)

#define AS_DECLARATION(name) extern const struct command name##_command;
COMMANDS(AS_DECLARATION)
#undef AS_DECLARATION

/* Whether a word is nvcc's name or path, as a launcher gets it. `word` may be NULL. */
bool names_nvcc(const char *word);
