/* Single datasets of HDF5 files, for the formats that point to them and for cases. */
#pragma once

#include "io/reader.h"

/* The message of an error begins with the path. */
struct reader *hdf5_open_array(const char *path, const char *name, GError **error);
