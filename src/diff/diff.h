/* Compares two files of arrays, dumps, texts or folders. */
#pragma once

#include "diff/result.h"

/* Returns NULL when the comparison cannot begin. Whatever cannot be read after that is a finding. */
struct diff_result *diff_compare(const struct diff_inputs *inputs, const struct diff_options *options,
                                 GError **error);
/* Whether a path is read as arrays: a file or folder of a known format, or one that --raw applies to. */
bool diff_reads_as_arrays(const char *path, const struct diff_options *options);
/* As suggest(), among the arrays of A. */
char *diff_suggest(const struct diff_inputs *inputs, const char *name);
