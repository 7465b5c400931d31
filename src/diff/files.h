/* Compares one pair of files, or of folders that stand for one file each, in the way that suits their
 * formats. */
#pragma once

#include "diff/result.h"

bool diff_files(const struct diff_inputs *inputs, const struct diff_options *options,
                struct diff_result *result, GError **error);
