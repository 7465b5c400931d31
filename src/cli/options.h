/* From the words of a command line to an invocation. */
#pragma once

#include "cli/cli.h"

enum { OPTION_JSON = OPTION_COMMON, OPTION_THREADS, OPTION_COLOR };

/* The options that every command takes. */
extern const struct option_spec common_options[];

/* Appends to `given` (struct given_option) and `operands`. argv[0] is the command's name.
 * *before_dashes is as in struct invocation. */
bool options_parse(const struct command *command, int argc, char **argv, GArray *given, GPtrArray *operands,
                   int *before_dashes, GError **error);

bool option_has_letter(const struct option_spec *spec);
bool option_value_is_optional(const struct option_spec *spec);
