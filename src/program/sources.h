/* A program as the command line gives it: a command, or sources to build and their arguments. */
#pragma once

#include "base/settings.h"
#include "compile/toolkit.h"

struct program_spec {
    char *const *sources; /* `source_count` of them, or none */
    int source_count;
    char *const *arguments; /* ends with NULL; without sources, the first is the command */
};

/* Whether a word names a file that nvcc compiles. */
bool is_source_name(const char *word);
/* What messages and dumps call it: the stem of the first source or of a script, or the name of the command.
 */
char *program_spec_name(const struct program_spec *spec);
/* The command to run, after building the sources, if any, in the toolkit's scratch folder. */
char **program_spec_command(const struct program_spec *spec, const struct settings *settings,
                            const struct toolkit *toolkit, GError **error);
