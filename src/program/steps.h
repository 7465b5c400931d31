/* What nvcc will do for a command line, as its option --dryrun tells. Asking nvcc spares us a second
 * reading of its options, option files and environment variables. */
#pragma once

#include "base/error.h"

/* The files that nvcc makes of one CUDA source, when it is told to keep them. */
struct source_steps {
    char *source;   /* as the command line spells it */
    char **command; /* cicc and its options for the best architecture, less the names of files */
    char *preprocessed, *module_id, *ptx, *fatbin;
    char *output; /* the object, archive, library or program that is left with this source's code */
};

struct steps {
    GPtrArray *sources;         /* struct source_steps, for those that become host objects */
    GPtrArray *library_folders; /* the toolkit's */
    bool links;
};

/* `command` is nvcc and its arguments. If nvcc rejects them, there are no steps. An `environment` of NULL is
 * ours. */
bool steps_ask(struct steps *steps, char *const *command, char **environment, GError **error);
void steps_clear(struct steps *steps);
