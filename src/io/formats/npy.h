/* One array in NumPy's format, which is also each member of an npz archive. */
#pragma once

#include "io/reader.h"

/* Reads the header at `*offset`, and moves that to the end of the array. */
struct reader *npy_open(struct source *source, uint64_t *offset, GError **error);
