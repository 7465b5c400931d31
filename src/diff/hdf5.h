/* Compares two HDF5 files with all that HDF5 has: groups, links, references and named types. */
#pragma once

#include "diff/result.h"

/* Fails if a file or a named object cannot be opened. What fails later is a finding. */
bool diff_hdf5(const struct diff_inputs *inputs, const struct diff_options *options,
               struct diff_result *result, GError **error);
